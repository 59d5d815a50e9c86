//! A pod, reduced to what the kubelet's, the scheduler's and the HPA's arithmetic need.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::evicted::Evicted;
use crate::model::heap::Heap;
use crate::model::hpa::Reference;
use crate::model::meta::Labels;
use crate::model::program::HiddenIn;
use crate::model::resources::{Amounts, Requirements};
use crate::model::units::{Bytes, Milli};
use crate::model::workload::Workload;

/// 128 plus SIGKILL, which is how a shell and the runtimes report that signal.
pub const KILLED_EXIT_CODE: i32 = 137;

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    /// The UID in the pod's cgroup path, which for a static pod isn't the one in the API.
    pub cgroup_uid: String,
    pub resource_version: String,
    pub labels: Arc<Labels>,
    pub workload: Workload,
    pub node: String,
    pub phase: Phase,
    pub terminating: bool,
    /// Whether it was stopped from outside: evicted, preempted, or shut down with its node.
    pub is_disrupted: bool,
    /// Only for memory.
    pub evicted: Option<Box<Evicted>>,
    pub is_static: bool,
    pub is_helm_hook: bool,
    pub priority: i32,
    pub start_time: Option<Timestamp>,
    pub ready: Option<Readiness>,
    /// Init containers in their order, then the others.
    pub containers: Vec<Container>,
    /// `spec.resources`, where it sets anything.
    pub pod_level: Option<Box<Requirements>>,
    /// What the pod's own status says of its pod-level memory request.
    pub granted: Option<Box<Granted>>,
    pub overhead: Amounts,
    pub resize: Option<Resize>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
pub enum Phase {
    Pending,
    Running,
    Succeeded,
    Failed,
    #[default]
    #[serde(other)]
    Unknown,
}

/// The Ready condition.
#[derive(Clone, Copy, Debug)]
pub struct Readiness {
    /// None when the condition is Unknown.
    pub is_ready: Option<bool>,
    pub since: Timestamp,
}

/// An in-place resize that the kubelet has not finished.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Resize {
    Deferred,
    Infeasible,
    InProgress,
}

/// The memory request in a status, which trails the spec during a resize.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Granted {
    /// What the kubelet has admitted.
    pub allocated: Option<Milli>,
    /// What the runtime has applied.
    pub applied: Option<Milli>,
}

#[derive(Clone, Debug, Default)]
pub struct Container {
    pub name: String,
    pub role: Role,
    /// From the spec.
    pub requests: Amounts,
    /// The limit in effect, which trails the spec during a resize.
    pub limit_bytes: Option<Bytes>,
    pub spec_limit_bytes: Option<Bytes>,
    pub granted: Granted,
    /// The most that a language runtime may take, by the command and the environment.
    pub heap: Option<Heap>,
    pub hidden_settings: Option<HiddenIn>,
    pub probe: Option<Probe>,
    /// The runtime's id, while the container runs.
    pub running_id: Option<String>,
    pub running_since: Option<Timestamp>,
    pub restarts: u32,
    /// None for the usual container, which runs and has never stopped.
    pub stops: Option<Box<Stops>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    Init,
    /// An init container with `restartPolicy: Always`.
    Sidecar,
    #[default]
    Regular,
    Ephemeral,
}

/// A probe whose failure has the kubelet kill the container.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    Liveness,
    Startup,
}

/// What a container's status says of the times when it was not running.
#[derive(Clone, Debug, Default)]
pub struct Stops {
    /// The reason in `state.waiting`, such as CrashLoopBackOff.
    pub waiting: Option<String>,
    /// `state.terminated`.
    pub current: Option<Termination>,
    /// `lastState.terminated`.
    pub previous: Option<Termination>,
}

#[derive(Clone, Debug, Default)]
pub struct Termination {
    /// The runtime's id, or empty where the status has none.
    pub id: String,
    pub reason: String,
    pub exit_code: Option<i32>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

impl Role {
    /// Whether the container runs, with its request, for the pod's whole life.
    pub fn is_lasting(self) -> bool {
        matches!(self, Self::Sidecar | Self::Regular)
    }
}

impl Termination {
    pub fn is_same_as(&self, other: &Self) -> bool {
        if self.id.is_empty() || other.id.is_empty() {
            return self.finished_at == other.finished_at;
        }
        self.id == other.id
    }

    pub fn is_oom(&self) -> bool {
        self.reason == "OOMKilled"
    }

    /// A runtime that finds the cgroup already gone reports an OOM kill as a plain error with this code.
    pub fn was_killed(&self) -> bool {
        self.exit_code == Some(KILLED_EXIT_CODE)
    }
}

impl Container {
    /// The newest first. A status holds at most two.
    pub fn terminations(&self) -> impl Iterator<Item = &Termination> {
        self.stops
            .iter()
            .flat_map(|stops| stops.current.iter().chain(&stops.previous))
    }

    pub fn last_oom(&self) -> Option<&Termination> {
        self.terminations().find(|ended| ended.is_oom())
    }

    /// Whether it has ended and will not be started again while its pod runs.
    pub fn is_done(&self) -> bool {
        let Some(ended) = self.stops.as_ref().and_then(|stops| stops.current.as_ref()) else {
            return false;
        };
        match self.role {
            Role::Init => ended.exit_code.unwrap_or(0) == 0,
            Role::Ephemeral => true,
            Role::Sidecar | Role::Regular => false,
        }
    }
}

impl Pod {
    pub fn is_finished(&self) -> bool {
        matches!(self.phase, Phase::Succeeded | Phase::Failed)
    }

    /// Neither finished nor being stopped.
    pub fn is_staying(&self) -> bool {
        !self.terminating && !self.is_finished()
    }

    /// For want of a selector: by its owner, or for a pod that was saved without one, by its name.
    pub fn seems_part_of(&self, target: &Reference) -> bool {
        match self.workload.kind.as_str() {
            "Pod" => target.could_have_named(&self.name),
            kind => kind == target.kind && self.workload.name == target.name,
        }
    }

    pub fn running_containers(&self) -> impl Iterator<Item = (&Container, &str)> {
        let containers = if self.is_finished() {
            &[]
        } else {
            &self.containers[..]
        };
        containers
            .iter()
            .filter_map(|container| Some((container, container.running_id.as_deref()?)))
    }

    /// The memory limit in `spec.resources`, which all of the containers share.
    pub fn pod_level_limit(&self) -> Option<Bytes> {
        self.pod_level.as_ref()?.memory_limit()
    }
}
