//! The few figures of a container's past that its size follows from.

use std::ops::Range;

use super::leak;
use super::observed::{Observed, Step};
use crate::model::units::Bytes;

const USUAL_QUANTILE: f64 = 0.99;
const DAY_SECONDS: i64 = 86_400;
/// Less an hour, so that a week's window counts as a week whenever its scrapes fell.
const WEEK_SECONDS: i64 = 7 * DAY_SECONDS - 3600;
/// A container that was caught less often than this has probably not shown its peak.
const MIN_STEPS: usize = 12;
const MIN_REREADING_SHARE: f64 = 0.05;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// Under a day.
    #[default]
    Low,
    /// Under a week, so that a weekly peak may be missing.
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Demand {
    /// The working set that the busiest pod stayed within for 99% of the time.
    pub usual: Bytes,
    /// The same for half of the time.
    pub median: Bytes,
    pub peak_working_set: Bytes,
    pub peak_unreclaimable: Bytes,
    pub peak_with_all_cache: Bytes,
    pub may_hide_shared_memory: bool,
    pub rereads_cache: bool,
    pub kills: usize,
    /// The highest limit at which it was killed.
    pub fatal_limit: Option<Bytes>,
    pub leak_per_day: Option<Bytes>,
    /// The working set that it reaches before its HPA adds a pod.
    pub scales_at: Option<Bytes>,
    /// The same where history can't tell that it ever will. Only the limit allows for it.
    pub may_scale_at: Option<Bytes>,
    pub confidence: Confidence,
}

impl Demand {
    /// None if `frames` hold neither a sample nor a kill.
    pub fn of(observed: &Observed, frames: Range<usize>) -> Option<Self> {
        let steps: Vec<Step> = observed
            .steps(frames.clone())
            .map(|(_, step)| step)
            .collect();
        let kills: Vec<_> = observed.kills_in(frames.clone()).collect();
        if steps.is_empty() && kills.is_empty() {
            return None;
        }
        let mut working_sets: Vec<Bytes> = steps.iter().map(|step| step.working_set()).collect();
        let unreclaimable = steps.iter().map(|step| step.unreclaimable());
        let with_all_cache = steps.iter().map(|step| step.with_all_cache());
        let rereading = steps.iter().filter(|step| step.rereads_cache).count();
        let hiding = steps.iter().filter(|step| step.may_hide_shared_memory);
        let span = observed.span(frames.clone()).unwrap_or_default();
        Some(Self {
            usual: quantile(&mut working_sets, USUAL_QUANTILE),
            median: quantile(&mut working_sets, 0.5),
            peak_working_set: quantile(&mut working_sets, 1.0),
            peak_unreclaimable: unreclaimable.max().unwrap_or_default(),
            peak_with_all_cache: with_all_cache.max().unwrap_or_default(),
            // A new pod often reaches cAdvisor a scrape before it reaches memgap.
            may_hide_shared_memory: hiding.count() * 2 > steps.len(),
            rereads_cache: rereading as f64 > steps.len() as f64 * MIN_REREADING_SHARE,
            kills: kills.len(),
            fatal_limit: kills.iter().filter_map(|kill| kill.limit).max(),
            leak_per_day: leak::growth_per_day(&observed.lives, observed.grid, frames.end),
            scales_at: None,
            may_scale_at: None,
            confidence: confidence(observed.grid.seconds_in(span.len()), steps.len()),
        })
    }

    /// If each pod held `extra` more.
    pub fn plus(self, extra: Bytes) -> Self {
        Self {
            usual: self.usual + extra,
            peak_working_set: self.peak_working_set + extra,
            peak_unreclaimable: self.peak_unreclaimable + extra,
            ..self
        }
    }

    pub fn peak_cache(&self) -> Bytes {
        self.peak_working_set
            .saturating_sub(self.peak_unreclaimable)
    }

    /// At a limit, the kernel keeps up to half of the cache inactive however often it is read. So a working set that
    /// has about half of the room for cache, or more, was set by the limit and would follow a lower one down.
    pub fn is_shaped_by(&self, limit: Bytes) -> bool {
        let room = limit.saturating_sub(self.peak_unreclaimable);
        self.peak_with_all_cache >= limit.times(0.9) && self.peak_cache() >= room.times(0.45)
    }

    /// Whether enough of the working set is cache to change the advice.
    pub fn is_cache_heavy(&self) -> bool {
        self.peak_cache() > self.peak_working_set.times(0.1)
    }
}

fn confidence(seconds: i64, steps: usize) -> Confidence {
    if seconds < DAY_SECONDS || steps < MIN_STEPS {
        return Confidence::Low;
    }
    if seconds < WEEK_SECONDS {
        return Confidence::Medium;
    }
    Confidence::High
}

fn quantile(values: &mut [Bytes], share: f64) -> Bytes {
    let Some(last) = values.len().checked_sub(1) else {
        return Bytes::ZERO;
    };
    let rank = (last as f64 * share).ceil() as usize;
    *values.select_nth_unstable(rank).1
}
