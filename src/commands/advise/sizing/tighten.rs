//! `--limits tighten`: how far a limit may fall, and all that forbids it.

use super::demand::Demand;
use super::reason::{Objection, Reason};
use super::spec::{ContainerSpec, PodSpec};
use super::want::is_worth_cutting;
use crate::memory::thresholds::round_up;
use crate::model::units::Bytes;

const FACTOR_OVER_PEAK: f64 = 2.0;
const LEAST_SHARE_KEPT: f64 = 0.5;

/// None to leave it alone. `floor` is what the other rules for a limit call for.
pub fn lowered(
    pod: &PodSpec,
    spec: &ContainerSpec,
    demand: &Demand,
    floor: Bytes,
    reasons: &mut Vec<Reason>,
) -> Option<Bytes> {
    let today = spec.settings.limit;
    let high_water_mark = demand.evidence.high_water_mark.unwrap_or_default();
    let peak = demand.whole.peak_working_set.max(high_water_mark);
    let kept = today.unwrap_or_default().times(LEAST_SHARE_KEPT);
    let limit = round_up(peak.times(FACTOR_OVER_PEAK).max(kept).max(floor));

    let objections = objections(pod, spec, demand, limit);
    if !objections.is_empty() {
        reasons.extend(objections.into_iter().map(Reason::NotTightened));
        return None;
    }
    if today.is_some_and(|today| !is_worth_cutting(today, limit)) {
        reasons.push(Reason::TightEnough { peak });
        return None;
    }
    reasons.push(Reason::Tightened { peak });
    Some(limit)
}

fn objections(
    pod: &PodSpec,
    spec: &ContainerSpec,
    demand: &Demand,
    limit: Bytes,
) -> Vec<Objection> {
    let (program, evidence) = (&spec.program, &demand.evidence);
    let fills = match spec.settings.limit {
        Some(today) => demand.current.has_cache_that_fills(today),
        None => demand.whole.uses_cache(),
    };
    let heap = program.heap.filter(|heap| heap.follows_limit());
    // What a program was told to hold is a peak that it hasn't reached yet.
    let stated = program.stated_size.clone();
    let stated = stated.filter(|size| limit < size.bytes.times(FACTOR_OVER_PEAK));
    let by_node = demand
        .deaths
        .all()
        .any(|each| each.cause.is_shortage_on_node());
    let is_unsettled = demand.trend.is_some() || by_node || demand.deaths.harmful_limit.is_some();
    [
        evidence.lack.map(Objection::Lacks),
        (!evidence.has_start).then_some(Objection::NoStart),
        (!evidence.can_show_kills).then_some(Objection::KillsUnseen),
        (!pod.has_manifest).then_some(Objection::NoManifest),
        heap.map(Objection::HeapFollows),
        demand.has_followed_limit.then_some(Objection::HasFollowed),
        (fills || demand.whole.rereads_cache).then_some(Objection::Cache),
        stated.map(Objection::StatedSize),
        is_unsettled.then_some(Objection::PeakUnknown),
    ]
    .into_iter()
    .flatten()
    .collect()
}
