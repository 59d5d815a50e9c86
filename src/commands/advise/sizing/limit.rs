//! A container's limit. It rises on today's evidence. A lower one frees no memory, so only `tighten` lowers it.

use super::demand::Demand;
use super::reason::Reason;
use super::spec::{ContainerSpec, Limits, PodSpec, Policy};
use super::tighten;
use super::trend::Trend;
use super::want::Want;
use crate::memory::thresholds::{size_after_kill, size_around_heap};
use crate::model::heap::Heap;
use crate::model::units::Bytes;

/// For a container that keeps rereading its files. It follows what can't be reclaimed, never the limit,
/// so a cache that fills any limit can't push it up again.
const FACTOR_FOR_REREAD_CACHE: f64 = 1.5;

pub fn advised(
    pod: &PodSpec,
    spec: &ContainerSpec,
    demand: &Demand,
    policy: Policy,
    reasons: &mut Vec<Reason>,
) -> Option<Bytes> {
    let today = spec.settings.limit;
    let raised = today.and_then(|today| raised(spec, demand, today, policy, reasons));
    match (policy.limits, raised) {
        (Limits::Keep, Some(needed)) => {
            reasons.push(Reason::LimitKept { needed });
            today
        }
        (_, Some(_)) => raised,
        (Limits::Tighten, None) => {
            let floor = floor(spec, demand, policy);
            tighten::lowered(pod, spec, demand, floor, reasons).or(today)
        }
        (Limits::Raise | Limits::Keep, None) => today,
    }
}

/// None if today's is enough.
fn raised(
    spec: &ContainerSpec,
    demand: &Demand,
    today: Bytes,
    policy: Policy,
    reasons: &mut Vec<Reason>,
) -> Option<Bytes> {
    let heap = spec.program.heap;
    // A limit that worked is better than any estimate.
    if let Some(before) = demand
        .deaths
        .harmful_limit
        .and_then(|harm| harm.before.limit)
    {
        let for_heap = heap
            .and_then(around_heap)
            .filter(|want| before < want.least);
        return Some(for_heap.map_or(before, |want| want.ideal));
    }
    let mut wants = Vec::from_iter(heap.and_then(around_heap));
    // Such a heap takes too much of any limit.
    let is_hopeless = heap.is_some_and(|heap| heap.least_limit().is_none() && !heap.fits(today));
    if !demand.deaths.at_limit.is_empty() && !is_hopeless {
        // A limit may have been lowered since, and no advice may stay under one that has killed.
        let fatal = demand.deaths.at_limit.iter().filter_map(|kill| kill.limit);
        wants.push(after_kill(fatal.fold(today, Bytes::max), policy));
    }

    let peak = demand.current.peak_unreclaimable;
    let is_too_close = today < Want::limit_over(peak, policy).least;
    // Memory that follows the limit would be as close to a higher one.
    if heap.is_some_and(Heap::follows_limit) || demand.has_followed_limit {
        reasons.extend(is_too_close.then_some(Reason::FillsAnyLimit { peak }));
    } else {
        reasons.extend(is_too_close.then_some(Reason::LimitTooClose { peak }));
        let coming = demand.coming().peak_unreclaimable;
        let want = Want::limit_over(coming, policy);
        if matches!(demand.trend, Some(Trend::Growth { .. })) && today < want.least {
            reasons.push(Reason::OutgrowsLimit { peak: coming });
        }
        wants.push(want);
    }
    if demand.current.rereads_cache {
        reasons.push(Reason::RereadsCache);
        wants.push(for_reread_cache(peak, policy));
    }
    let unmet = wants.into_iter().filter(|want| today < want.least);
    unmet.map(|want| want.ideal).max()
}

/// What anything in the whole window calls for, so that a lower limit is never raised again on the same past.
fn floor(spec: &ContainerSpec, demand: &Demand, policy: Policy) -> Bytes {
    let point = demand.may_scale_at;
    let wants = [
        spec.program.heap.and_then(around_heap),
        (demand.deaths.fatal_limit()).map(|fatal| after_kill(fatal, policy)),
        point.map(|usage| Want::limit_over(usage, policy)),
        Some(Want::limit_over(demand.whole.peak_working_set, policy)),
    ];
    let ideals = wants.into_iter().flatten().map(|want| want.ideal);
    ideals.max().unwrap_or_default()
}

fn after_kill(fatal: Bytes, policy: Policy) -> Want {
    let least = size_after_kill(fatal).max(fatal.times(policy.limit_factor()));
    Want::new(least, least)
}

fn for_reread_cache(unreclaimable: Bytes, policy: Policy) -> Want {
    Want::limit_over(unreclaimable.times(FACTOR_FOR_REREAD_CACHE), policy)
}

fn around_heap(heap: Heap) -> Option<Want> {
    Some(Want::new(heap.least_limit()?, size_around_heap(heap)?))
}
