//! Adds what the flight recorder has of a pod's recent past to a report that was just read.

use super::growth::growth;
use super::plot::Plot;
use super::pod_record::PodRecord;
use super::sample::{Level, Sample};
use crate::memory::container::{Absence, ContainerReport};
use crate::memory::pod::PodReport;

/// The page draws a small chart of each container's past.
const HISTORY_COLUMNS: usize = 60;

/// How much of the past a report should have. Each has all of the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    /// Only what a metric shows.
    Scrape,
    /// Growth, and the deaths in the pods' status.
    Risks,
    /// Each container's samples.
    History,
}

pub struct Recent<'a> {
    pub(super) record: &'a PodRecord,
    pub now: i64,
    /// In seconds, for the recent maxima.
    pub window: i64,
    pub detail: Detail,
}

impl Recent<'_> {
    pub fn add_to(&self, pod: &mut PodReport) {
        for container in &mut pod.containers {
            self.add_maxima(container);
            if self.detail >= Detail::Risks {
                self.add_growth(container);
            }
            if self.detail >= Detail::History {
                container.lifetime.history = self.history(&container.container).map(Box::new);
            }
        }
        self.add_completed(pod);
        if let Some(limit) = pod.lifetime.pod_level_limit_bytes
            && pod.lifetime.unreclaimable_bytes.is_some()
            && self.detail >= Detail::Risks
        {
            pod.lifetime.growth = growth(&self.record.own.ring, self.now, Some(limit));
        }
    }

    /// An earlier run counts too, so that the rise before a kill stays in sight after the restart.
    fn add_maxima(&self, container: &mut ContainerReport) {
        let since = self.now - self.window;
        let runs = self.record.runs_of(&container.container);
        let levels = runs.clone().filter_map(|run| run.highest(since, self.now));
        let highest = levels.reduce(Level::higher);
        let wss = highest.map(|level| level.kubelet_wss.bytes());
        let unreclaimable = highest.map(|level| level.unreclaimable.bytes());
        let lifetime = &mut container.lifetime;
        if let Some(memory) = &container.memory {
            let fresh = memory.unreclaimable_bytes;
            lifetime.kubelet_wss_recent_max_bytes = wss.max(Some(memory.kubelet_wss_bytes));
            lifetime.unreclaimable_recent_max_bytes = fresh.and(fresh.max(unreclaimable));
        } else if container.absence == Some(Absence::NotRunning) {
            let peaks = runs.filter(|run| run.ended >= Some(since));
            let peaks = peaks.filter_map(|run| run.peak);
            let freed = peaks.clone().map(|peak| peak.freed).max();
            lifetime.kubelet_wss_recent_max_bytes = wss.max(freed);
            lifetime.unreclaimable_recent_max_bytes = unreclaimable.max(freed);
            lifetime.ended_peak_bytes = peaks.map(|peak| peak.with_cache).max();
        }
    }

    fn add_growth(&self, container: &mut ContainerReport) {
        let last = self.record.runs_of(&container.container).next_back();
        if let Some(run) = last.filter(|run| run.ended.is_none() && container.memory.is_some()) {
            container.lifetime.growth = growth(&run.cgroup.ring, self.now, container.limit_bytes);
        }
    }

    /// An init container or a job can start and end between two scrapes.
    fn add_completed(&self, pod: &mut PodReport) {
        for name in self.record.pod.containers.iter().map(|each| &each.name) {
            let is_listed = pod.containers.iter().any(|each| each.container == *name);
            if is_listed || self.record.runs_of(name).next().is_none() {
                continue;
            }
            let mut completed = ContainerReport::new(name, None, None, Err(Absence::NotRunning));
            self.add_maxima(&mut completed);
            pod.completed.push(completed);
        }
    }

    fn history(&self, container: &str) -> Option<Plot> {
        let runs = self.record.runs_of(container);
        let runs: Vec<Vec<Sample>> = runs
            .map(|run| run.cgroup.ring.samples_until(run.ended.unwrap_or(self.now)))
            .collect();
        Plot::of(&runs, 0, self.now, HISTORY_COLUMNS)
    }
}
