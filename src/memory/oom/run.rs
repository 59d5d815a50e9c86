//! One run of a container, which has a cgroup and an id of its own.

use super::cgroup_record::Trail;
use super::sample::Level;
use crate::model::units::Bytes;

/// The status of an eviction is written up to this many seconds after the kubelet began to stop the pod.
const STOPPING: i64 = 10;

#[derive(Default)]
pub(super) struct Run {
    pub id: String,
    /// None until the status names it.
    pub name: Option<String>,
    pub trail: Trail,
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
        self.trail.ring.highest(from, to)
    }

    /// Just before a pod was stopped at `second`.
    pub fn working_set_at(&self, second: i64) -> Option<Bytes> {
        Some(self.highest(second - STOPPING, second)?.kubelet_wss.bytes())
    }

    pub fn last_second_before_the_fall(&self, second: i64) -> Option<i64> {
        let to = self.ended.map_or(second, |ended| ended.min(second));
        (second - STOPPING..=to)
            .filter_map(|at| Some((self.trail.ring.level_at(at)?.kubelet_wss, at)))
            .max()
            .map(|(_, at)| at)
    }

    /// A dead container's cgroup can stay for a while, with its cache.
    pub fn has_processes(&self) -> bool {
        let rss = self.trail.latest.unwrap_or_default().rss;
        self.ended.is_none() && rss.bytes() > Bytes::ZERO
    }
}
