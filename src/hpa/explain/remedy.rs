//! What brings an HPA that memory keeps at its maximum back to its minimum.

use std::sync::Arc;

use super::console::Console;
use super::decision::Decision;
use super::levers::{request_for, writable};
use super::line::{MetricLine, lines};
use super::pod_findings::{fullest, sums_by_container};
use super::projection::project;
use super::situation::Situation;
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::MetricValues;
use crate::hpa::freeing::{HEADROOM_PERCENT, share_of_target_that_scales_in};
use crate::hpa::spread::Spread;
use crate::memory::figures::Part;
use crate::memory::thresholds::is_much_cache;
use crate::model::hpa::{Metric, Target};
use crate::model::pod::{Container, Pod};
use crate::model::resources::Resource;
use crate::model::units::{Bytes, Milli};

pub struct Remedy {
    /// Which of the HPA's metrics it is about.
    pub metric: usize,
    pub usage_per_pod: Milli,
    pub is_above_request: bool,
    pub wrong_metric: WrongMetric,
    /// None where the target is an amount, or no request would do.
    pub resize: Option<NewSizes>,
    /// The other way: today's request with this target.
    pub target: Target,
    /// Where it then settles. Another metric or a policy can keep that above the minimum.
    pub replicas: i32,
}

/// The evidence that more pods won't lower the figure, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WrongMetric {
    CacheFillsTheLimit,
    /// The metric with this index shows that the pods are idle.
    IdlePods(usize),
    /// Only that it is at its maximum and still wants no fewer.
    Likely,
}

pub struct NewSizes {
    pub place: SizedPart,
    pub request: Bytes,
    /// None if it has no limit.
    pub limit: Option<Bytes>,
    pub raises_limit: bool,
    /// The usage is near the old limit and may be cache, which would grow into the new one.
    pub may_be_cache: bool,
    /// By all the replicas' requests, after the change and now.
    pub reserved: Bytes,
    pub reserved_today: Bytes,
    /// A LimitRange that allows less, with its maximum.
    pub refused_by: Option<(String, Bytes)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SizedPart {
    Container(String),
    /// `spec.resources`.
    PodLevel,
    /// The pods' containers are unknown, so it is their sum.
    WholePod,
}

/// None unless memory alone keeps the HPA at its maximum.
pub fn find(
    situation: &Situation,
    decision: &Decision,
    console: Option<&Console>,
    flags: &Flags,
) -> Option<Remedy> {
    let hpa = &situation.hpa;
    let current = decision.replicas?.current;
    decision.leading?;
    if current < hpa.max_replicas || hpa.max_replicas <= hpa.min_replicas {
        return None;
    }
    let all: Vec<MetricLine<'_>> = lines(situation, decision, flags).collect();
    let index = all.iter().position(|line| {
        line.metric.source.is_memory()
            && line
                .proposal
                .is_ok_and(|proposal| proposal.replicas >= current)
    })?;
    let line = all[index];
    let values = line.values?;
    let usage_per_pod = values.average_usage()?;
    let with_headroom = usage_per_pod * (100 + HEADROOM_PERCENT) / 100;
    let share = share_of_target_that_scales_in(hpa.min_replicas, flags.tolerances_for(hpa));
    let wrong_metric = wrong_metric(&all, line, console, current);

    let target = match line.metric.target? {
        Target::Utilization(_) => {
            let percent = with_headroom.percent_of(values.average_request().ok()?)? + 1;
            Target::Utilization((percent as f64 / share).ceil() as i32)
        }
        _ => Target::AverageValue(writable(
            line.metric,
            Milli((with_headroom.0 as f64 / share) as i128),
        )),
    };
    let mut retargeted = situation.clone();
    Arc::make_mut(&mut retargeted.hpa)
        .metrics
        .get_mut(index)?
        .target = Some(target);
    let mut replicas = settles_at(&retargeted, current, flags);

    let mut resize = None;
    if let Some(Target::Utilization(percent)) = line.metric.target {
        let pod_request = request_for(
            line.metric,
            with_headroom,
            (f64::from(percent) * share) as i32,
        )?;
        let mut resized = situation.clone();
        let reading = MetricValues::alike(current, usage_per_pod, Ok(pod_request));
        *resized.readings.get_mut(index)? = Ok(reading);
        replicas = settles_at(&resized, current, flags);
        resize = resize_to(line, pod_request, console.is_some(), [current, replicas]);
    }
    // Another metric, one with no value or a policy would keep them all, so the change would only cost memory.
    if replicas >= current {
        return None;
    }
    // Cache would grow into a higher limit, and the figure with it.
    if wrong_metric == WrongMetric::CacheFillsTheLimit
        && resize.as_ref().is_some_and(|resize| resize.raises_limit)
    {
        resize = None;
    }
    let is_above_request = values
        .average_request()
        .is_ok_and(|request| usage_per_pod > request);
    Some(Remedy {
        metric: index,
        usage_per_pod,
        is_above_request,
        wrong_metric,
        resize,
        target,
        replicas,
    })
}

fn settles_at(situation: &Situation, current: i32, flags: &Flags) -> i32 {
    let projection = project(situation, Spread::usual_for, flags);
    match projection.steps.last() {
        // A slow policy takes more steps than one projection has.
        Some(last) if !projection.settles && last.replicas < current => {
            let later = situation
                .clone()
                .with_replicas(last.replicas, Spread::usual_for);
            settles_at(&later, last.replicas, flags)
        }
        Some(last) => last.replicas,
        None => current,
    }
}

fn wrong_metric(
    all: &[MetricLine<'_>],
    memory: MetricLine<'_>,
    console: Option<&Console>,
    current: i32,
) -> WrongMetric {
    if is_near_limit(memory) && console.is_some_and(has_much_cache) {
        return WrongMetric::CacheFillsTheLimit;
    }
    let idle = all.iter().position(|line| {
        !line.metric.source.is_memory()
            && line
                .proposal
                .is_ok_and(|proposal| proposal.replicas <= current / 2)
    });
    idle.map_or(WrongMetric::Likely, WrongMetric::IdlePods)
}

fn is_near_limit(line: MetricLine<'_>) -> bool {
    fullest(line).is_some_and(|fullest| fullest.is_near())
}

fn has_much_cache(console: &Console) -> bool {
    let cache = console.per_pod.parts.get(Part::ActiveCache).unwrap_or(0);
    let working_set = console
        .per_pod
        .used
        .map_or(Bytes::ZERO, |used| used.kubelet_wss);
    is_much_cache(Bytes::of_difference(cache.max(0)), working_set)
}

/// `replicas` are those of today and those after the change.
fn resize_to(
    line: MetricLine<'_>,
    pod_request: Milli,
    parts_are_known: bool,
    replicas: [i32; 2],
) -> Option<NewSizes> {
    let old_pod_request = line.values?.average_request().ok()?;
    let spec = line.situation.typical_spec();
    let (place, old_request, old_limit) = match spec {
        Some(pod) if let Some(request) = pod_level_request(pod, line.metric) => {
            (SizedPart::PodLevel, request, pod.pod_level_limit())
        }
        Some(pod) => {
            let container = main_container(pod, line)?;
            let request = container.requests.get(Resource::Memory)?;
            (
                SizedPart::Container(container.name.clone()),
                request,
                container.limit_bytes,
            )
        }
        None => (SizedPart::WholePod, old_pod_request, None),
    };
    let request = writable(line.metric, old_request + pod_request - old_pod_request);
    // A limit that equals the request stays equal to it, so a Guaranteed pod stays Guaranteed.
    let limit = old_limit.map(|limit| limit.max(request.bytes()));
    let raises_limit = limit > old_limit;
    let new_pod_request = old_pod_request - old_request + request;
    Some(NewSizes {
        refused_by: refusing_limit_range(line.situation, &place, limit.unwrap_or(request.bytes())),
        place,
        request: request.bytes(),
        limit,
        raises_limit,
        may_be_cache: raises_limit && !parts_are_known && is_near_limit(line),
        reserved_today: (old_pod_request * replicas[0].into()).bytes(),
        reserved: (new_pod_request * replicas[1].into()).bytes(),
    })
}

fn pod_level_request(pod: &Pod, metric: &Metric) -> Option<Milli> {
    let request = pod.pod_level.as_ref()?.requests.get(Resource::Memory);
    request.filter(|_| metric.source.container().is_none())
}

/// The one that uses most, or where only the pod's usage is known, the one that requests most.
fn main_container<'a>(pod: &'a Pod, line: MetricLine<'a>) -> Option<&'a Container> {
    let sums = sums_by_container(line);
    line.counted_in(pod).max_by_key(|container| {
        let usage = sums.get(container.name.as_str()).map(|&(usage, _)| usage);
        (usage, container.requests.get(Resource::Memory))
    })
}

fn refusing_limit_range(
    situation: &Situation,
    place: &SizedPart,
    size: Bytes,
) -> Option<(String, Bytes)> {
    for range in situation.neighbours.limit_ranges.iter() {
        let of_container = match place {
            SizedPart::Container(_) => range.container.max.memory_bytes(),
            SizedPart::PodLevel | SizedPart::WholePod => None,
        };
        let maximum = [of_container, range.pod.max.memory_bytes()]
            .into_iter()
            .flatten()
            .min();
        if let Some(maximum) = maximum.filter(|&maximum| maximum < size) {
            return Some((range.name.clone(), maximum));
        }
    }
    None
}
