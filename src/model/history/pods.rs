//! A workload's pods over time, one by one and summed up by container. Memory is in bytes and CPU in cores.

use std::ops::Range;

use crate::model::history::track::Track;
use crate::model::resources::Resource;

/// The two parts of a working set that cAdvisor's series tell. The others are named by the `part` label of memgap's.
pub const RSS: &str = "rss";
/// Without memgap's series, all of the working set that isn't RSS.
pub const CACHE: &str = "cache";

#[derive(Clone, Debug, Default)]
pub struct PodHistory {
    /// The frame of the first of `states`.
    pub first_frame: usize,
    pub states: Vec<PodState>,
    /// When it was created, in Unix seconds and oldest first. A StatefulSet's pod comes back under its name.
    pub creations: Vec<i64>,
    /// One for each of the history's containers.
    pub usage: Vec<Usage>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PodState {
    /// Not there, finished, or in a gap.
    #[default]
    Absent,
    Pending,
    /// Running, but not ready.
    Unready,
    Ready,
    Terminating,
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub cpu: Track,
    pub working_set: Track,
}

/// One container of the pod template.
#[derive(Clone, Debug, Default)]
pub struct ContainerHistory {
    pub name: String,
    /// The means over the ready pods.
    pub mean: Usage,
    /// The means over the ready pods, which add up to the working set. Empty if the store has no RSS.
    pub parts: Vec<(String, Track)>,
    /// The highest in any pod, between frames too.
    pub peak_working_set: Track,
    /// The same for what only an OOM kill can free. Without memgap's series it is a lower bound.
    pub peak_unreclaimable: Track,
    pub resources: Resources,
}

/// The means over the pods that have one, which differ during a rollout.
#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub cpu_request: Track,
    pub memory_request: Track,
    pub memory_limit: Track,
}

impl PodHistory {
    /// When the pod that had this name at `second` was created.
    pub fn created_by(&self, second: i64) -> i64 {
        let earlier = self.creations.partition_point(|&time| time <= second);
        let creation = self.creations.get(earlier.saturating_sub(1));
        creation.copied().unwrap_or(second)
    }

    pub fn frames(&self) -> Range<usize> {
        self.first_frame..self.first_frame + self.states.len()
    }

    pub fn state(&self, frame: usize) -> PodState {
        let index = frame.checked_sub(self.first_frame);
        index
            .and_then(|index| self.states.get(index).copied())
            .unwrap_or_default()
    }
}

impl PodState {
    /// Whether the pod is one of its workload's replicas.
    pub fn is_replica(self) -> bool {
        matches!(self, Self::Pending | Self::Unready | Self::Ready)
    }
}

impl Usage {
    pub fn of(&self, resource: Resource) -> &Track {
        match resource {
            Resource::Cpu => &self.cpu,
            Resource::Memory => &self.working_set,
        }
    }
}

impl ContainerHistory {
    pub fn usage(&self, resource: Resource) -> &Track {
        self.mean.of(resource)
    }

    /// A request or a limit that was added or taken away is a change too.
    pub fn kept_its_sizes(&self) -> bool {
        let (sizes, used) = (&self.resources, &self.mean.working_set);
        let is_kept = |size: &Track| {
            let was_always_set = || used.iter().all(|(frame, _)| size.get(frame).is_some());
            size.is_empty() || (size.is_level() && was_always_set())
        };
        [
            &sizes.cpu_request,
            &sizes.memory_request,
            &sizes.memory_limit,
        ]
        .into_iter()
        .all(is_kept)
    }

    /// A rollout can add a container, or take one away.
    pub fn exists_at(&self, frame: usize) -> bool {
        let tracks = [
            &self.mean.working_set,
            &self.resources.memory_request,
            &self.resources.cpu_request,
        ];
        tracks.iter().any(|track| track.get(frame).is_some())
    }
}

impl Resources {
    pub fn request(&self, resource: Resource) -> &Track {
        match resource {
            Resource::Cpu => &self.cpu_request,
            Resource::Memory => &self.memory_request,
        }
    }

    /// A limit of 0 is none.
    pub fn limit_at(&self, frame: usize) -> Option<f64> {
        self.memory_limit.get(frame).filter(|&limit| limit > 0.0)
    }

    pub fn request_mut(&mut self, resource: Resource) -> &mut Track {
        match resource {
            Resource::Cpu => &mut self.cpu_request,
            Resource::Memory => &mut self.memory_request,
        }
    }
}
