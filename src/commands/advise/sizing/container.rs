//! One container's request and limit, before the rules for its pod.

use super::demand::Demand;
use super::reason::{Reason, Sizing};
use super::spec::{ContainerSpec, PodSpec, Policy, Settings};
use super::{limit, request};
use crate::model::program::HiddenIn;

pub fn size(
    pod: &PodSpec,
    spec: &ContainerSpec,
    demand: Option<&Demand>,
    policy: Policy,
) -> Sizing {
    let mut reasons = findings(spec, demand);
    let settings = match demand {
        Some(demand) if !is_left_to_leak(demand) => {
            let mut for_limit = Vec::new();
            let limit = limit::advised(pod, spec, demand, policy, &mut for_limit);
            let request = request::advised(spec, demand, limit, policy, &mut reasons);
            reasons.append(&mut for_limit);
            Settings { request, limit }
        }
        _ => spec.settings,
    };
    Sizing { settings, reasons }
}

/// More room would only put off a leak's kill, and less would bring it closer. But a harmful change is still undone.
fn is_left_to_leak(demand: &Demand) -> bool {
    demand.leak_per_day().is_some() && demand.deaths.harmful_limit.is_none()
}

/// What holds whatever the advice is.
fn findings(spec: &ContainerSpec, demand: Option<&Demand>) -> Vec<Reason> {
    let mut reasons = demand.map_or_else(|| vec![Reason::NoSamples], findings_in_past);
    if let (Some(heap), Some(limit)) = (spec.program.heap, spec.settings.limit)
        && !heap.fits(limit)
    {
        reasons.push(Reason::HeapDoesNotFit(heap));
    }
    let is_in_trouble =
        demand.is_some_and(|it| it.trend.is_some() || !it.deaths.at_limit.is_empty());
    let hidden = spec
        .program
        .hidden_settings
        .filter(|&place| is_in_trouble || place == HiddenIn::ConfigMap);
    reasons.extend(hidden.map(Reason::HeapMayBeHidden));
    reasons
}

fn findings_in_past(demand: &Demand) -> Vec<Reason> {
    let deaths = &demand.deaths;
    let of =
        |all: &[_], reason: fn(Vec<_>) -> Reason| (!all.is_empty()).then(|| reason(all.to_vec()));
    let is_undone = demand.leak_per_day().is_some() && !is_left_to_leak(demand);
    [
        deaths.harmful_limit.map(Reason::HarmfulLimit),
        deaths.harmful_request.map(Reason::HarmfulRequest),
        demand.trend.filter(|_| !is_undone).map(Reason::Trend),
        of(&deaths.at_limit, Reason::Killed),
        of(&deaths.by_node, Reason::NodeRanOut),
        of(&deaths.outgrown, Reason::KilledAtLowerLimit),
        of(&deaths.stopped, Reason::DeathsStopped),
        demand.outlier.clone().map(Reason::Outlier),
        demand.current_since.map(Reason::DifferentUntil),
    ]
    .into_iter()
    .flatten()
    .collect()
}
