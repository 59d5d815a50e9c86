//! One pod that holds far more than the others, as a leader or the agent on a large node does.

use std::ops::Range;
use std::sync::Arc;

use super::observed::Observed;
use super::run::Run;
use crate::model::units::{Bytes, DAY_SECONDS};

const FACTOR: f64 = 2.0;
const MIN_DIFFERENCE: Bytes = Bytes::mib(64);
/// Each step keeps its peak, so in fewer a spike or two pass for the usual level.
const MIN_STEPS: usize = 6;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outlier {
    pub pod: Arc<str>,
    pub usual: Bytes,
    pub other_pods: usize,
    /// The highest working set of any of them.
    pub others_peak: Bytes,
}

impl Outlier {
    /// Among the pods that run at the end of `frames`.
    pub fn of(observed: &Observed, frames: Range<usize>) -> Option<Self> {
        let end = observed.span(frames)?.end;
        let running = observed.runs_in(end.saturating_sub(2)..end);
        let levels: Vec<(&Run, f64)> = running
            .filter_map(|run| Some((run, run.usual_level()?)))
            .collect();
        let &(top, level) = levels.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        // A younger pod may only be still warming up.
        let least_age = top.seconds.min(DAY_SECONDS as f64) / 2.0;
        let others = levels
            .iter()
            .filter(|(run, _)| run.pod != top.pod && run.seconds >= least_age);
        let next = others.clone().map(|&(_, level)| level).reduce(f64::max)?;
        let is_far_above = level >= (next * FACTOR).max(next + MIN_DIFFERENCE.as_f64());
        let others_peak = others.clone().map(|(run, _)| run.peak_working_set).max()?;
        (is_far_above && top.frames.len() >= MIN_STEPS).then(|| Self {
            pod: top.pod.clone(),
            usual: Bytes(level as u64),
            other_pods: others.count(),
            others_peak,
        })
    }
}
