//! What the busiest pod used over some frames.

use std::ops::Range;

use super::observed::{Observed, Step};
use crate::memory::thresholds::{is_much_cache, is_near_limit, usual_share};
use crate::model::units::Bytes;

const MIN_REREADING_SHARE: f64 = 0.05;
/// A log that nothing reads leaves less than this in the working set.
const MIN_CACHE_IN_USE: Bytes = Bytes::mib(32);

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    /// The working set that it stayed within for 99% of the time.
    pub usual: Bytes,
    pub usual_unreclaimable: Bytes,
    pub median: Bytes,
    pub peak_working_set: Bytes,
    pub peak_unreclaimable: Bytes,
    pub peak_with_all_cache: Bytes,
    pub may_hide_shared_memory: bool,
    pub rereads_cache: bool,
}

impl Usage {
    /// All is 0 if `frames` have no sample.
    pub fn of(observed: &Observed, frames: Range<usize>) -> Self {
        let steps: Vec<Step> = observed.steps(frames).map(|(_, step)| step).collect();
        let all = |figure: fn(Step) -> Bytes| steps.iter().copied().map(figure);
        let mut working_sets: Vec<Bytes> = all(Step::working_set).collect();
        let mut unreclaimable: Vec<Bytes> = all(Step::unreclaimable).collect();
        let rereading = steps.iter().filter(|step| step.rereads_cache).count();
        let hiding = steps.iter().filter(|step| step.may_hide_shared_memory);
        let usual_share = usual_share(observed.grid.seconds_in(steps.len()));
        Self {
            usual: quantile(&mut working_sets, usual_share),
            usual_unreclaimable: quantile(&mut unreclaimable, usual_share),
            median: quantile(&mut working_sets, 0.5),
            peak_working_set: all(Step::working_set).max().unwrap_or_default(),
            peak_unreclaimable: all(Step::unreclaimable).max().unwrap_or_default(),
            peak_with_all_cache: all(Step::with_all_cache).max().unwrap_or_default(),
            // A new pod often reaches cAdvisor a scrape before it reaches memgap.
            may_hide_shared_memory: hiding.count() * 2 > steps.len(),
            rereads_cache: rereading as f64 > steps.len() as f64 * MIN_REREADING_SHARE,
        }
    }

    /// If each pod held `extra` more.
    pub fn plus(self, extra: Bytes) -> Self {
        Self {
            usual: self.usual + extra,
            usual_unreclaimable: self.usual_unreclaimable + extra,
            peak_working_set: self.peak_working_set + extra,
            peak_unreclaimable: self.peak_unreclaimable + extra,
            peak_with_all_cache: self.peak_with_all_cache + extra,
            ..self
        }
    }

    pub fn without_cache(self) -> Self {
        Self {
            usual: self.usual_unreclaimable,
            median: self.median.min(self.usual_unreclaimable),
            peak_working_set: self.peak_unreclaimable,
            ..self
        }
    }

    /// The cache in its working set.
    pub fn peak_cache(&self) -> Bytes {
        self.peak_working_set
            .saturating_sub(self.peak_unreclaimable)
    }

    /// Whether enough of the working set is cache to change the advice.
    pub fn is_cache_heavy(&self) -> bool {
        is_much_cache(self.peak_cache(), self.peak_working_set)
    }

    pub fn uses_cache(&self) -> bool {
        self.is_cache_heavy() || self.peak_cache() >= MIN_CACHE_IN_USE
    }

    /// Such cache would fill another limit too. It counts whether it is in the working set or not, since the kernel
    /// keeps half of it out at a limit, and with MGLRU nearly all.
    pub fn has_cache_that_fills(&self, limit: Bytes) -> bool {
        let peak = self.peak_with_all_cache.max(self.peak_working_set);
        let cache = peak.saturating_sub(self.peak_unreclaimable);
        is_near_limit(peak, limit) && cache >= limit.times(0.1)
    }
}

/// 0 if there are none.
pub fn quantile(values: &mut [Bytes], share: f64) -> Bytes {
    let Some(last) = values.len().checked_sub(1) else {
        return Bytes::ZERO;
    };
    let rank = (last as f64 * share).ceil() as usize;
    *values.select_nth_unstable(rank).1
}
