//! One run of a container, which has a cgroup and an id of its own.

use super::cgroup_record::CgroupRecord;
use super::eviction::STOPPING;
use super::sample::{Kib, Level};
use crate::model::units::{Bytes, HOUR_SECONDS};

#[derive(Default)]
pub(super) struct Run {
    pub id: String,
    /// None until the status names it.
    pub name: Option<String>,
    pub cgroup: CgroupRecord,
    pub started: Option<i64>,
    pub ended: Option<i64>,
    /// Shared memory that was in the pod, and in none of its containers, when this one was found.
    pub leftover: Bytes,
    /// The highest usage of the pod's cgroup until this one was found.
    pub pod_peak_before: Option<Bytes>,
    /// Once it has ended, if it raised the pod's peak.
    pub peak: Option<Peak>,
}

/// What a run's own cgroup can no longer tell, and its samples may have missed.
#[derive(Clone, Copy)]
pub(super) struct Peak {
    pub with_cache: Bytes,
    /// The part that went with its processes.
    pub freed: Bytes,
}

impl Run {
    /// None if it wasn't running in that time.
    pub fn highest(&self, from: i64, to: i64) -> Option<Level> {
        let to = self.ended.map_or(to, |ended| ended.min(to));
        self.cgroup.ring.highest(from, to)
    }

    pub fn working_set_at(&self, second: i64) -> Option<Bytes> {
        Some(self.highest(second, second)?.kubelet_wss.bytes())
    }

    /// Its highest working set while it was being stopped, at the latest until `second`, and the last time that held.
    pub fn before_the_fall(&self, second: i64) -> Option<(Kib, i64)> {
        let to = self.ended.map_or(second, |ended| ended.min(second));
        let working_set = |at| Some((self.cgroup.ring.level_at(at)?.kubelet_wss, at));
        (to - STOPPING..=to).filter_map(working_set).max()
    }

    /// A dead container's cgroup can stay for a while, with its cache.
    pub fn has_processes(&self) -> bool {
        self.ended.is_none() && self.cgroup.has_rss
    }
}

/// A short run's peak falls between samples and goes with its cgroup. The pod's cgroup keeps it.
pub(super) fn note_pods_peak(runs: &mut [Run], peak: Bytes, usage_now: Bytes, now: i64) {
    for index in 0..runs.len() {
        let before = *runs[index].pod_peak_before.get_or_insert(peak);
        let run = &runs[index];
        if run.ended != Some(now) || run.peak.is_some() || peak <= before {
            continue;
        }
        let from = run.started.unwrap_or(now - HOUR_SECONDS);
        let others = runs.iter().filter(|other| other.id != run.id);
        let others = others.filter_map(|other| other.highest(from, now));
        let with_cache = peak.saturating_sub(others.map(|it| it.kubelet_wss.bytes()).sum());
        let freed = with_cache.min(peak.saturating_sub(usage_now));
        runs[index].peak = Some(Peak { with_cache, freed });
    }
}
