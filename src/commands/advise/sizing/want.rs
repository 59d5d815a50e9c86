//! An amount to set, and when today's is near enough to be left alone.

use super::spec::Policy;
use crate::memory::thresholds::{NEAR_LIMIT, round_up};
use crate::model::units::Bytes;

const MIN_REQUEST: Bytes = Bytes::mib(8);
/// A share of a tiny peak would not hold a probe's process or a `kubectl exec`.
const MIN_ROOM_UNDER_LIMIT: Bytes = Bytes::mib(16);
const MIN_RAISE_OVER_LEAST: f64 = 1.05;
/// A saving is worth a rollout only if it is over both of these.
const MIN_SAVING: Bytes = Bytes::mib(32);
const MIN_SAVING_SHARE: f64 = 0.1;
/// A request may be short by the smaller of these, since a working set with cache wanders by a few Mi.
const MAX_SHORTFALL: Bytes = Bytes::mib(8);
const MAX_SHORTFALL_SHARE: f64 = 0.2;
/// A pod far above its request is the first to be evicted, however seldom it is there.
const REQUEST_SHARE_OF_PEAK: f64 = 2.0 / 3.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Want {
    /// Today's amount is raised if it is under this.
    pub least: Bytes,
    pub ideal: Bytes,
}

impl Want {
    pub fn new(least: Bytes, ideal: Bytes) -> Self {
        Self {
            least,
            ideal: round_up(ideal),
        }
    }

    pub fn exactly(amount: Bytes) -> Self {
        Self {
            least: amount,
            ideal: amount,
        }
    }

    pub fn request_over(usual: Bytes, policy: Policy) -> Self {
        let shortfall = MAX_SHORTFALL.min(usual.times(MAX_SHORTFALL_SHARE));
        Self::new(
            usual.saturating_sub(shortfall),
            usual.times(policy.request_factor()).max(MIN_REQUEST),
        )
    }

    pub fn request_under_peak(peak: Bytes) -> Self {
        let share = peak.times(REQUEST_SHARE_OF_PEAK);
        Self::new(share.times(1.0 - MIN_SAVING_SHARE), share)
    }

    /// A limit is raised once the peak is near it or half of the headroom is gone, and then far enough to stay.
    pub fn limit_over(peak: Bytes, policy: Policy) -> Self {
        let least = peak.times((1.0 / NEAR_LIMIT).max(1.0 + policy.headroom / 2.0));
        let ideal = (peak.times(policy.limit_factor())).max(least.times(MIN_RAISE_OVER_LEAST));
        Self::new(least, ideal.max(peak + MIN_ROOM_UNDER_LIMIT))
    }
}

pub fn is_worth_cutting(today: Bytes, to: Bytes) -> bool {
    today.saturating_sub(to) >= MIN_SAVING.max(today.times(MIN_SAVING_SHARE))
}
