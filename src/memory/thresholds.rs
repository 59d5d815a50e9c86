//! The judgements that the commands, the page and the alert rules must agree on.

use crate::model::heap::Heap;
use crate::model::units::Bytes;

/// What a pod exceeds for this share of the time is a peak, and not its usual use.
const PEAK_SHARE: f64 = 0.01;
/// In a short history, so is what it exceeds for this long, up to a quarter of the time.
const PEAK_SECONDS: f64 = 300.0;
/// Of the limit.
pub const NEAR_LIMIT: f64 = 0.9;
/// Of a node's memory. With less left it is near eviction, though nothing grows.
pub const NEAR_EVICTION: f64 = 0.05;
/// From this rate, a container reads back the cache that its limit forced out. It is about 4Mi a second.
pub const REREAD_PAGES_PER_SECOND: u32 = 1000;
/// Of the working set.
const MUCH_CACHE: f64 = 0.25;
/// Between the figure of a pod and that of its main container, in percentage points.
const DILUTING_POINTS: u128 = 5;
/// What a JVM or Node.js usually holds outside its heap.
const FACTOR_BESIDE_HEAP: f64 = 1.25;
const MIN_ROOM_BESIDE_HEAP: Bytes = Bytes::mib(128);

pub fn is_near_limit(used: Bytes, limit: Bytes) -> bool {
    used.as_f64() >= NEAR_LIMIT * limit.as_f64()
}

pub fn is_much_cache(cache: Bytes, working_set: Bytes) -> bool {
    cache > Bytes::ZERO && cache >= working_set.times(MUCH_CACHE)
}

/// Whether sidecars hide how full the main container is. Both are percentages of the request.
pub fn is_diluted(main_alone: i128, whole_pod: i128) -> bool {
    main_alone.abs_diff(whole_pod) >= DILUTING_POINTS
}

/// A kill hides how much was wanted, so this is a limit under which to find that out.
pub fn size_after_kill(limit: Bytes) -> Bytes {
    round_up(limit.times(1.25).max(limit + Bytes::mib(100)))
}

/// The kubelet goes by the whole pod, which holds a little more than its containers.
pub fn request_after_eviction(usage: Bytes) -> Bytes {
    round_up(usage.times(1.1))
}

/// A limit for a full heap and the rest of its process. None for a heap that is a share of the limit.
pub fn size_around_heap(heap: Heap) -> Option<Bytes> {
    let size = heap.max_bytes(None)?;
    Some(round_up(match heap {
        Heap::GoMemLimit(_) => heap.least_limit()?.times(1.05),
        _ => size
            .times(FACTOR_BESIDE_HEAP)
            .max(size + MIN_ROOM_BESIDE_HEAP),
    }))
}

/// To one of sixteen steps in each doubling, so that figures read well and small changes don't move them.
pub fn round_up(amount: Bytes) -> Bytes {
    let step = (1 << amount.0.max(1).ilog2()) / 16;
    let step = u64::max(step, Bytes::mib(1).0);
    Bytes(amount.0.div_ceil(step).saturating_mul(step))
}

/// The share of so many seconds for which a pod stays within its usual use.
pub fn usual_share(seconds: i64) -> f64 {
    1.0 - (PEAK_SECONDS / seconds.max(1) as f64).clamp(PEAK_SHARE, 0.25)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: &str = include_str!("../../deploy/prometheus/rules.yaml");

    /// The number that follows `before` in an alert's rule.
    fn threshold(alert: &str, before: &str) -> f64 {
        let (_, rest) = RULES.split_once(&format!("- alert: {alert}\n")).unwrap();
        let rule = rest.split("\n  - ").next().unwrap();
        let (_, after) = rule.split_once(before).unwrap();
        after.split_whitespace().next().unwrap().parse().unwrap()
    }

    #[test]
    fn the_alerts_judge_as_the_commands_do() {
        let near = threshold("MemgapUnreclaimableNearLimit", "limit:ratio > ");
        let reread = threshold("MemgapCacheThrashing", "refaults_total[5m])) > ");
        let rss = threshold("MemgapHPAScaledByCache", "rss_request:ratio < ");
        let left = threshold("MemgapNodeNearEviction", "< ");
        assert_eq!((near, left), (NEAR_LIMIT, NEAR_EVICTION));
        assert_eq!(reread, f64::from(REREAD_PAGES_PER_SECOND));
        assert_eq!(1.0 - rss, MUCH_CACHE);
    }
}
