//! All that is known of one workload.

use std::ops::Range;

use super::past::Past;
use crate::commands::advise::sizing::bounds::Surroundings;
use crate::commands::advise::sizing::demand::Demand;
use crate::commands::advise::sizing::observed::Observed;
use crate::commands::advise::sizing::spec::{PodSpec, Policy};
use crate::hpa::controller::flags::{Flags, Tolerances};
use crate::model::history::grid::Grid;
use crate::model::hpa::Hpa;

pub struct Case<'a> {
    pub pod: &'a PodSpec,
    pub grid: Grid,
    /// One for each of the pod's containers.
    pub observed: Vec<Option<&'a Observed>>,
    pub surroundings: &'a Surroundings,
    pub policy: Policy,
    pub flags: &'a Flags,
    pub hpa: Option<&'a Hpa>,
    /// Only for an HPA with a memory metric, and only if the store has its series.
    pub past: Option<Past<'a>>,
}

impl Case<'_> {
    pub fn demands(&self, frames: Range<usize>) -> Vec<Option<Demand>> {
        let all = self.observed.iter();
        all.map(|observed| Demand::of((*observed)?, frames.clone()))
            .collect()
    }

    pub fn tolerances(&self) -> Tolerances {
        self.flags
            .tolerances_for(self.hpa.unwrap_or(&Hpa::default()))
    }

    /// From the first frame in which any container was seen to the last.
    pub fn span(&self) -> Range<usize> {
        let observed = self.observed.iter().flatten();
        observed
            .filter_map(|observed| observed.span(self.grid.frames()))
            .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
            .unwrap_or_default()
    }

    pub fn pods_at(&self, frame: usize) -> Option<u16> {
        let observed = self.observed.iter().flatten();
        let steps = observed.filter_map(|observed| observed.step(frame));
        steps.map(|step| step.pods).max()
    }

    /// While it runs.
    pub fn mean_pods(&self, frames: Range<usize>) -> Option<f64> {
        let (mut total, mut count) = (0.0, 0.0);
        for pods in frames.filter_map(|frame| self.pods_at(frame)) {
            total += f64::from(pods);
            count += 1.0;
        }
        (count > 0.0).then(|| total / count)
    }
}
