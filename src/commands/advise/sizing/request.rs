//! A container's request. It rises on today's evidence, and falls only to what the whole window allows.

use super::demand::Demand;
use super::reason::{Basis, Objection, Reason};
use super::spec::{ContainerSpec, Policy};
use super::trend::Trend;
use super::usage::Usage;
use super::want::{Want, is_worth_cutting};
use crate::memory::thresholds::request_after_eviction;
use crate::model::units::Bytes;

/// With fewer other pods than this, sizing all for the largest costs little.
const MIN_OTHER_PODS: usize = 2;

/// `limit` is the advised one.
pub fn advised(
    spec: &ContainerSpec,
    demand: &Demand,
    limit: Option<Bytes>,
    policy: Policy,
    reasons: &mut Vec<Reason>,
) -> Option<Bytes> {
    let today = spec.settings.request;
    let within_limit = |request: Bytes| request.min(limit.unwrap_or(request));
    // Under a limit that kills it, it can't show what it needs.
    let harms = [demand.deaths.harmful_request, demand.deaths.harmful_limit];
    let before = harms
        .into_iter()
        .filter_map(|harm| harm?.before.request)
        .max();
    // It was killed before any scrape caught it, or its program would follow the request anywhere.
    if demand.whole.usual == Bytes::ZERO || spec.program.follows_request {
        reasons.extend(
            spec.program
                .follows_request
                .then_some(Reason::FollowsRequest),
        );
        return before.map(within_limit).max(today);
    }

    let mut needs = needs_today(spec, demand, limit, policy, reasons);
    needs.extend(before.map(|request| (Want::exactly(request), Basis::BeforeChange(request))));
    let is_short = needs.iter().any(|(want, _)| today < Some(want.least));
    if is_short {
        let (want, basis) = largest(needs)?;
        reasons.push(Reason::RequestRaised(basis));
        return Some(within_limit(want.ideal)).max(today);
    }

    let (today, (enough_today, basis)) = (today?, largest(needs.clone())?);
    if !is_worth_cutting(today, enough_today.ideal) {
        reasons.push(Reason::RequestFits(basis));
        return Some(within_limit(today));
    }
    let (want, basis) = largest(needs_ever(spec, demand, policy, needs))?;
    let needed_more =
        (!is_worth_cutting(today, want.ideal)).then_some(Objection::NeededMore(basis));
    if let Some(objection) = against_cutting(spec, demand).or(needed_more) {
        reasons.push(Reason::RequestNotCut(objection));
        return Some(within_limit(today));
    }
    reasons.push(Reason::RequestCut(basis));
    Some(within_limit(want.ideal))
}

fn needs_today(
    spec: &ContainerSpec,
    demand: &Demand,
    limit: Option<Bytes>,
    policy: Policy,
    reasons: &mut Vec<Reason>,
) -> Vec<(Want, Basis)> {
    let today = spec.settings;
    let has_boundless_cache = demand.current.uses_cache()
        && (today.limit).is_none_or(|limit| demand.current.has_cache_that_fills(limit));
    if has_boundless_cache {
        let unreclaimable = demand.current.peak_unreclaimable;
        reasons.push(Reason::CacheFillsAnyRoom { unreclaimable });
        reasons
            .extend((demand.current.may_hide_shared_memory).then_some(Reason::SharedMemoryHidden));
    }
    let counted = |usage: Usage| match has_boundless_cache {
        true => usage.without_cache(),
        false => usage,
    };

    let mut needs = Vec::new();
    let outlier = demand.outlier.as_ref();
    if let Some(outlier) = outlier.filter(|outlier| outlier.other_pods >= MIN_OTHER_PODS) {
        let peak = outlier.others_peak;
        needs.push((Want::request_over(peak, policy), Basis::OtherPods(peak)));
    } else {
        let usage = counted(demand.coming());
        needs.extend(for_usage(usage, policy));
        let with_heap = usage.usual + larger_heap(spec, limit);
        needs.push((
            Want::request_over(with_heap, policy),
            Basis::LargerHeap(with_heap),
        ));
        let now = counted(demand.now).median;
        needs.push((Want::request_over(now, policy), Basis::Now(now)));
        let mut kills = demand.deaths.at_limit.iter();
        if let Some(fatal) = today.limit
            && kills.any(|kill| kill.limit.is_none_or(|limit| limit == fatal))
        {
            needs.push((Want::request_under_peak(fatal), Basis::Peak(fatal)));
        }
    }
    if let Some(usage) = demand.scales_at {
        needs.push((Want::request_over(usage, policy), Basis::ScalePoint(usage)));
    }
    let by_node = demand.deaths.by_node.iter();
    if let Some(peak) = by_node.filter_map(|death| death.peak).max() {
        let ideal = request_after_eviction(peak).max(Want::request_over(peak, policy).ideal);
        needs.push((Want::new(peak, ideal), Basis::BeforeDeath(peak)));
    }
    needs
}

/// Today's needs, and those of the whole window with all of its cache.
fn needs_ever(
    spec: &ContainerSpec,
    demand: &Demand,
    policy: Policy,
    today: Vec<(Want, Basis)>,
) -> Vec<(Want, Basis)> {
    let mut needs = Vec::from(for_usage(demand.whole, policy));
    needs.extend(today);
    let now = demand.now.peak_working_set;
    needs.push((Want::request_over(now, policy), Basis::Now(now)));
    if let Some(size) = spec.program.stated_size.as_ref().map(|size| size.bytes) {
        needs.push((Want::request_over(size, policy), Basis::Stated(size)));
    }
    if let Some(fatal) = demand.deaths.fatal_limit() {
        needs.push((Want::request_under_peak(fatal), Basis::Peak(fatal)));
    }
    needs
}

fn for_usage(usage: Usage, policy: Policy) -> [(Want, Basis); 2] {
    let (usual, peak) = (usage.usual, usage.peak_working_set);
    [
        (Want::request_over(usual, policy), Basis::Usual(usual)),
        (Want::request_under_peak(peak), Basis::Peak(peak)),
    ]
}

/// The first of equals.
fn largest(needs: Vec<(Want, Basis)>) -> Option<(Want, Basis)> {
    needs.into_iter().rev().max_by_key(|(want, _)| want.ideal)
}

/// How much more a heap that follows the limit may hold under the advised one.
fn larger_heap(spec: &ContainerSpec, limit: Option<Bytes>) -> Bytes {
    let size = |limit| spec.program.heap?.max_bytes(limit);
    let both = size(limit).zip(size(spec.settings.limit));
    both.map_or(Bytes::ZERO, |(advised, today)| {
        advised.saturating_sub(today)
    })
}

fn against_cutting(spec: &ContainerSpec, demand: &Demand) -> Option<Objection> {
    if let Some(lack) = demand.evidence.lack {
        return Some(Objection::Lacks(lack));
    }
    if (demand.deaths.all()).any(|death| death.cause.is_shortage_on_node()) {
        return Some(Objection::NodeRanOut);
    }
    let heap_fills = matches!(demand.trend, Some(Trend::HeapFills { .. }));
    if heap_fills || demand.is_losing_pods || demand.deaths.harmful_limit.is_some() {
        return Some(Objection::PeakUnknown);
    }
    // On a fuller node that cache would be reclaimed, and no figure says how much of it the program needs.
    let limit = spec.settings.limit;
    let fills = limit.is_some_and(|limit| demand.current.has_cache_that_fills(limit));
    (fills && demand.current.uses_cache()).then_some(Objection::Cache)
}
