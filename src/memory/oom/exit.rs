//! A container's end that nobody reported as an OOM kill, and that memory may have caused all the same.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::subject::Subject;
use crate::model::pod::{Container, KILLED_EXIT_CODE, Pod, Probe};
use crate::model::units::Bytes;

/// The kubelet makes up the code 137 for a container that it has lost, as when the node restarts.
const LOST: &str = "ContainerStatusUnknown";

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OtherExit {
    #[serde(flatten)]
    pub subject: Subject,
    pub time: Option<Timestamp>,
    pub exit_code: Option<i32>,
    /// The likeliest cause. None for a failure that nothing ties to memory.
    pub suspect: Option<Suspect>,
    /// Whether the kernel's counters show that it killed nothing in the pod.
    pub is_oom_ruled_out: bool,
    pub restarts: Option<u32>,
    pub limit_bytes: Option<Bytes>,
    /// For the suspect `lowered_limit`: the figure to go back to.
    pub earlier_limit_bytes: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Suspect {
    LivenessProbe,
    StartupProbe,
    LoweredLimit,
    /// A runtime that finds the cgroup already gone reports an OOM kill as a plain error.
    UnreportedOomKill,
    Signal,
    /// A store doesn't know of probes.
    #[serde(other)]
    Unknown,
}

impl OtherExit {
    /// The last run of each container, if it failed. A pod that is being stopped is killed by the kubelet itself.
    pub fn in_status(pod: &Pod) -> impl Iterator<Item = Self> {
        let is_stopped = pod.terminating || pod.is_disrupted;
        let containers = pod.containers.iter().filter(move |_| !is_stopped);
        containers.filter_map(|container| Self::of(pod, container))
    }

    fn of(pod: &Pod, container: &Container) -> Option<Self> {
        let ended = container.terminations().next()?;
        if ended.exit_code? == 0 || ended.is_oom() || ended.reason == LOST {
            return None;
        }
        let suspect = ended.was_killed().then_some(match container.probe {
            Some(Probe::Liveness) => Suspect::LivenessProbe,
            Some(Probe::Startup) => Suspect::StartupProbe,
            None => Suspect::UnreportedOomKill,
        });
        Some(Self {
            subject: Subject::of(pod, &container.name),
            time: ended.finished_at,
            exit_code: ended.exit_code,
            suspect,
            restarts: Some(container.restarts),
            limit_bytes: container.limit_bytes,
            ..Self::default()
        })
    }

    /// None unless it failed. `reason` is empty where the store has only the restart.
    pub fn in_store(
        subject: Subject,
        time: Timestamp,
        reason: &str,
        exit_code: Option<i32>,
        limit_bytes: Option<Bytes>,
    ) -> Option<Self> {
        let has_failed = exit_code != Some(0) && !["Completed", LOST].contains(&reason);
        has_failed.then(|| Self {
            subject,
            time: Some(time),
            exit_code,
            suspect: (exit_code == Some(KILLED_EXIT_CODE)).then_some(Suspect::Unknown),
            limit_bytes,
            ..Self::default()
        })
    }

    pub fn rule_out_oom(&mut self) {
        self.is_oom_ruled_out = true;
        if self.suspect == Some(Suspect::UnreportedOomKill) {
            self.suspect = Some(Suspect::Signal);
        }
    }

    pub fn may_follow_a_lowered_limit(&self) -> bool {
        self.limit_bytes.is_some() && self.earlier_limit_bytes.is_none()
    }
}
