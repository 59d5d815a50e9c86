//! All that is known of one workload.

use std::ops::Range;

use super::past::Past;
use crate::commands::advise::sizing::bounds::Surroundings;
use crate::commands::advise::sizing::demand::Demand;
use crate::commands::advise::sizing::observed::Observed;
use crate::commands::advise::sizing::spec::{PodSpec, Policy, Settings};
use crate::hpa::controller::flags::{Flags, Tolerances};
use crate::model::history::grid::Grid;
use crate::model::hpa::Hpa;

/// The rest may be gaps in the store.
const ALWAYS_SHARE: f64 = 0.9;
const EDGE_SHARE: f64 = 0.005;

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
    pub has_charts: bool,
}

impl Case<'_> {
    pub fn demands(&self, frames: Range<usize>) -> Vec<Option<Demand>> {
        let all = self.observed.iter().zip(&self.pod.containers);
        all.map(|(&observed, spec)| Demand::of(observed?, frames.clone(), self.pod, spec))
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

    /// The whole window, unless it began in it and has run ever since.
    pub fn lifetime(&self) -> Range<usize> {
        let since_first = self.span().start..self.grid.len();
        let running = since_first.clone().filter(|&frame| self.runs_at(frame));
        if running.count() as f64 >= since_first.len() as f64 * ALWAYS_SHARE {
            return since_first;
        }
        self.grid.frames()
    }

    /// Time with no pod counts as 0.
    pub fn mean_pods(&self, frames: Range<usize>) -> f64 {
        let of_container = |observed: &&Observed| -> f64 {
            let runs = observed.runs.iter();
            runs.map(|run| run.seconds_in(&frames)).sum()
        };
        let all = self.observed.iter().flatten().map(of_container);
        let mean = all.fold(0.0, f64::max) / self.grid.seconds_in(frames.len().max(1)) as f64;
        // The ends of a window and of a run fall between scrapes, so pods that always ran come out a little short.
        if mean >= mean.ceil() * (1.0 - EDGE_SHARE) {
            return mean.ceil();
        }
        mean
    }

    /// The share of its running time in which some pod was over the request, for the container where that is largest.
    pub fn time_above_request(&self, settings: &[Settings], frames: Range<usize>) -> Option<f64> {
        let running = frames.clone().filter(|&frame| self.runs_at(frame)).count();
        let above = self.containers(settings).map(|(observed, settings)| {
            let steps = observed.steps(frames.clone());
            steps
                .filter(|(_, step)| Some(step.working_set()) > settings.request)
                .count()
        });
        (running > 0).then_some(above.max()? as f64 / running as f64)
    }

    /// Those that were seen, each with its entry of `settings`.
    pub fn containers(&self, settings: &[Settings]) -> impl Iterator<Item = (&Observed, Settings)> {
        let pairs = self.observed.iter().zip(settings);
        pairs.filter_map(|(&observed, &settings)| Some((observed?, settings)))
    }

    fn runs_at(&self, frame: usize) -> bool {
        let mut observed = self.observed.iter().flatten();
        observed.any(|observed| observed.step(frame).is_some())
    }
}
