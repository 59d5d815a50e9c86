//! One container's request and limit, before the rules for its pod.

use super::demand::{Confidence, Demand};
use super::spec::{ContainerSpec, Policy, Reason, Settings, Sizing};
use crate::model::heap::Heap;
use crate::model::units::Bytes;

const MIN_REQUEST: Bytes = Bytes::mib(8);
/// A share of a tiny peak would not hold a probe's process or a `kubectl exec`.
const MIN_ROOM_UNDER_LIMIT: Bytes = Bytes::mib(16);
/// A saving is worth a rollout only if it is over both of these.
const MIN_SAVING: Bytes = Bytes::mib(32);
const MIN_SAVING_SHARE: f64 = 0.1;
/// A request may be short by the smaller of these, since a working set with cache wanders by a few Mi.
const MAX_SHORTFALL: Bytes = Bytes::mib(8);
const MAX_SHORTFALL_SHARE: f64 = 0.2;
const FACTOR_AFTER_KILL: f64 = 1.25;
const MIN_RAISE_AFTER_KILL: Bytes = Bytes::mib(100);
/// For a container that keeps rereading its files. It follows what can't be reclaimed, never the limit,
/// so a cache that fills any limit can't push it up again.
const FACTOR_FOR_REREAD_CACHE: f64 = 1.5;
/// What a JVM or Node.js usually holds outside its heap.
const FACTOR_BESIDE_HEAP: f64 = 1.25;
const MIN_ROOM_BESIDE_HEAP: Bytes = Bytes::mib(128);

/// The amount to set, and the least that today's may be and still be left alone.
#[derive(Clone, Copy, Debug, Default)]
struct Want {
    least: Bytes,
    ideal: Bytes,
}

pub fn size(spec: &ContainerSpec, demand: Option<&Demand>, policy: Policy) -> Sizing {
    let mut reasons = findings(spec, demand);
    let settings = match demand {
        Some(demand) if demand.leak_per_day.is_none() => {
            let mut for_limit = Vec::new();
            let limit = advised_limit(spec, demand, policy, &mut for_limit);
            let request = advised_request(spec, demand, limit, policy, &mut reasons);
            reasons.append(&mut for_limit);
            Settings { request, limit }
        }
        // More room would only put off a leak's kill, and less would bring it closer.
        _ => spec.settings,
    };
    Sizing { settings, reasons }
}

/// Up to the next of sixteen steps in each doubling, as in 256Mi, 272Mi and 288Mi.
pub fn round_up(amount: Bytes) -> Bytes {
    let step = (1 << amount.0.max(1).ilog2()) / 16;
    let step = u64::max(step, Bytes::mib(1).0);
    Bytes(amount.0.div_ceil(step).saturating_mul(step))
}

/// What holds whatever the advice is.
fn findings(spec: &ContainerSpec, demand: Option<&Demand>) -> Vec<Reason> {
    let mut reasons = Vec::new();
    match demand {
        None => reasons.push(Reason::NoSamples),
        Some(demand) => {
            if let Some(per_day) = demand.leak_per_day {
                reasons.push(Reason::Leak { per_day });
            }
            if demand.kills > 0 {
                reasons.push(Reason::Killed {
                    times: demand.kills,
                    limit: demand.fatal_limit,
                });
            }
        }
    }
    if let (Some(heap), Some(limit)) = (spec.program.heap, spec.settings.limit)
        && !heap.fits(limit)
    {
        reasons.push(Reason::HeapDoesNotFit(heap));
    }
    reasons
}

fn advised_limit(
    spec: &ContainerSpec,
    demand: &Demand,
    policy: Policy,
    reasons: &mut Vec<Reason>,
) -> Option<Bytes> {
    let today = spec.settings.limit;
    let (want, reason) = limit_needs(spec, demand, policy)
        .into_iter()
        .reduce(larger_need)?;
    reasons.extend(reason);
    if demand.rereads_cache {
        reasons.push(Reason::RereadsCache);
    }
    if demand.may_hide_shared_memory && demand.is_cache_heavy() {
        let cache = demand.peak_cache();
        reasons.push(Reason::SharedMemoryHidden { cache });
    }

    let limit = want.settle(today);

    // To set a limit where there is none is to lower it.
    if today.is_some_and(|today| limit >= today) {
        return Some(limit);
    }
    let Some(objection) = against_lowering(spec, demand) else {
        return Some(limit);
    };
    if today.is_none() {
        reasons.retain(|reason| !matches!(reason, Reason::LimitCoversPeak { .. }));
    }
    reasons.push(objection);
    today
}

fn against_lowering(spec: &ContainerSpec, demand: &Demand) -> Option<Reason> {
    if demand.confidence == Confidence::Low {
        return Some(Reason::TooLittleHistory);
    }
    if let Some(heap) = spec.program.heap.filter(|heap| heap.follows_limit()) {
        // A lower limit would shrink the heap, and the past says nothing about a smaller one.
        return Some(Reason::HeapBoundsLimit(heap));
    }
    (demand.kills > 0 && demand.fatal_limit.is_none()).then_some(Reason::PeakUnknown)
}

/// Each thing that the limit must hold, with the reason to give if it is the largest.
fn limit_needs(
    spec: &ContainerSpec,
    demand: &Demand,
    policy: Policy,
) -> Vec<(Want, Option<Reason>)> {
    let today = spec.settings.limit;
    let mut needs = vec![working_set_need(demand, today, policy)];

    let peak = demand.peak_unreclaimable;
    let firm = Want::limit_over(peak, policy);
    // A heap that takes nearly all of any limit would grow into a higher one too.
    let heap_would_follow = matches!((spec.program.heap, today),
        (Some(heap), Some(limit)) if heap.least_limit().is_none() && !heap.fits(limit));
    if today.is_some_and(|today| today < firm.least) && !heap_would_follow {
        needs.push((firm, Some(Reason::LimitTooClose { peak })));
    }
    if demand.rereads_cache {
        let with_cache = peak.times(FACTOR_FOR_REREAD_CACHE);
        needs.push((Want::limit_over(with_cache, policy), None));
    }
    if let Some(usage) = demand.scales_at.or(demand.may_scale_at) {
        let reason = Reason::LimitCoversScalePoint { usage };
        needs.push((Want::limit_over(usage, policy), Some(reason)));
    }
    if let Some(fatal) = demand.fatal_limit {
        let factor = FACTOR_AFTER_KILL.max(policy.limit_factor());
        let least = fatal.times(factor).max(fatal + MIN_RAISE_AFTER_KILL);
        needs.push((Want::new(least, least), None));
    }
    if let Some(heap) = spec.program.heap {
        let reason = Some(Reason::HeapBoundsLimit(heap));
        needs.extend(Want::around_heap(heap).map(|want| (want, reason)));
    }
    needs
}

/// Cache that levels off under the limit is cache that the workload uses. Cache that reaches the limit would
/// reach a higher one too, so it keeps the limit and never raises it.
fn working_set_need(
    demand: &Demand,
    today: Option<Bytes>,
    policy: Policy,
) -> (Want, Option<Reason>) {
    let want = Want::limit_over(demand.peak_working_set, policy);
    let covers_peak = Reason::LimitCoversPeak {
        peak: demand.peak_working_set,
        cache: demand.peak_cache(),
    };
    match today {
        Some(today)
            if demand.is_cache_heavy() && (today < want.least || demand.is_shaped_by(today)) =>
        {
            let unreclaimable = demand.peak_unreclaimable;
            let reason = Reason::CacheFillsLimit { unreclaimable };
            let unchanged = Want {
                least: today,
                ideal: today,
            };
            (unchanged, Some(reason))
        }
        Some(today) => (want.at_most(today), Some(covers_peak)),
        None => (want, Some(covers_peak)),
    }
}

fn larger_need(a: (Want, Option<Reason>), b: (Want, Option<Reason>)) -> (Want, Option<Reason>) {
    let want = Want {
        least: a.0.least.max(b.0.least),
        ideal: a.0.ideal.max(b.0.ideal),
    };
    (want, if b.0.ideal > a.0.ideal { b.1 } else { a.1 })
}

fn advised_request(
    spec: &ContainerSpec,
    demand: &Demand,
    limit: Option<Bytes>,
    policy: Policy,
    reasons: &mut Vec<Reason>,
) -> Option<Bytes> {
    let today = spec.settings.request;
    // It was killed before any scrape caught it.
    if demand.usual == Bytes::ZERO {
        return today;
    }
    let (usual, reason) = match demand.scales_at {
        Some(usage) if usage > demand.usual => (usage, Reason::RequestCoversScalePoint { usage }),
        _ => (
            demand.usual,
            Reason::RequestCoversUsual {
                usual: demand.usual,
            },
        ),
    };
    reasons.push(reason);
    let want = Want::request_over(usual, policy);
    let request = want.settle(today).min(limit.unwrap_or(Bytes(u64::MAX)));
    if Some(request) == today && request > want.ideal {
        reasons.push(Reason::TooSmallToLower);
    }
    if Some(request) == today && (want.least..usual).contains(&request) {
        reasons.push(Reason::TooSmallToRaise);
    }
    Some(request)
}

impl Want {
    fn new(least: Bytes, ideal: Bytes) -> Self {
        Self {
            least,
            ideal: round_up(ideal),
        }
    }

    fn request_over(usual: Bytes, policy: Policy) -> Self {
        let shortfall = MAX_SHORTFALL.min(usual.times(MAX_SHORTFALL_SHARE));
        Self::new(
            usual.saturating_sub(shortfall),
            usual.times(policy.request_factor()).max(MIN_REQUEST),
        )
    }

    /// A limit with half of the headroom left is not yet worth raising.
    fn limit_over(peak: Bytes, policy: Policy) -> Self {
        let ideal = peak.times(policy.limit_factor());
        Self::new(
            peak.times(1.0 + policy.headroom / 2.0),
            ideal.max(peak + MIN_ROOM_UNDER_LIMIT),
        )
    }

    fn around_heap(heap: Heap) -> Option<Self> {
        let (size, least) = (heap.max_bytes(None)?, heap.least_limit()?);
        let ideal = match heap {
            Heap::GoMemLimit(_) => least.times(1.05),
            _ => size
                .times(FACTOR_BESIDE_HEAP)
                .max(size + MIN_ROOM_BESIDE_HEAP),
        };
        Some(Self::new(least, ideal))
    }

    fn at_most(self, most: Bytes) -> Self {
        Self {
            least: self.least.min(most),
            ideal: self.ideal.min(most),
        }
    }

    /// Today's amount, unless it is too little or well above what is wanted.
    fn settle(self, today: Option<Bytes>) -> Bytes {
        let Some(today) = today else {
            return self.ideal;
        };
        let saving = today.saturating_sub(self.ideal);
        let is_worth_saving = saving >= MIN_SAVING.max(today.times(MIN_SAVING_SHARE));
        if today < self.least || is_worth_saving {
            return self.ideal;
        }
        today
    }
}
