//! What the reports of a container, a pod and a node say of the past.
//!
//! `top -A` reads these from every node, so what is empty is left out of the JSON, and samples are never in it.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};

use super::eviction::Eviction;
use super::exit::OtherExit;
use super::incident::{Counts, Incident, Kill, Shape};
use super::plot::Plot;
use super::tally::Tally;
use crate::memory::figures::unreclaimable;
use crate::model::cgroup::GroupReading;
use crate::model::heap::Heap;
use crate::model::pod::{Container, Pod, Termination};
use crate::model::program::HiddenIn;
use crate::model::units::Bytes;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerLifetime {
    /// None with no cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restarts: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub down: Option<Box<Down>>,
    /// The recorder's, or else what the pod's status knows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_oom: Option<Box<Kill>>,
    /// Since the exporter started. None until the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ooms: Option<Counts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubelet_wss_recent_max_bytes: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreclaimable_recent_max_bytes: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growth: Option<Growth>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap: Option<Heap>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hidden_settings: Option<HiddenIn>,
    /// At its limit it swaps first, and is killed only when its swap is full too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub may_swap: bool,
    #[serde(skip)]
    pub limit_hits: Option<u64>,
    #[serde(skip)]
    pub refaults: Option<u64>,
    /// The highest usage of a run that has just ended, as its pod's cgroup kept it.
    #[serde(skip)]
    pub ended_peak_bytes: Option<Bytes>,
    /// The last hour at most, up to now. Only the page asks for it.
    #[serde(skip)]
    pub history: Option<Box<Plot>>,
}

/// Why a container is not running.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Down {
    /// As kubectl shows it: CrashLoopBackOff, OOMKilled, ContainerCreating and so on. It may be empty.
    pub reason: String,
    /// How its last run ended, such as OOMKilled or Error.
    pub last_reason: Option<String>,
    pub exit_code: Option<i32>,
    pub since: Option<Timestamp>,
}

/// Steady growth of unreclaimable memory.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
pub struct Growth {
    pub bytes_per_second: f64,
    /// How far back it was measured.
    pub over_seconds: u32,
    /// How far ahead it can be trusted.
    pub horizon_seconds: u64,
    /// None with no limit, and past the horizon.
    pub seconds_to_limit: Option<u64>,
}

/// The kubelet will evict this pod if the node goes on filling, or with a little more.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EvictionRisk {
    /// The one that will be furthest above its request.
    pub container: String,
    /// What the node has left now.
    pub headroom_bytes: Bytes,
    /// None if nothing grows steadily.
    pub seconds: Option<u64>,
    pub pods_before: usize,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodLifetime {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peak_bytes: Option<Bytes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreclaimable_bytes: Option<Bytes>,
    /// The limit in `spec.resources`. Without one, the cgroup's limit is only the sum of the containers'.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pod_level_limit_bytes: Option<Bytes>,
    /// Only under a pod-level limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub growth: Option<Growth>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eviction_risk: Option<Box<EvictionRisk>>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeLifetime {
    /// When the flight recorder started. None if it is off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recording_since: Option<Timestamp>,
    /// What the recorder saw, the newest first, in pods that are gone too.
    #[serde(skip)]
    pub incidents: Vec<Arc<Incident>>,
    #[serde(
        skip_serializing_if = "Vec::is_empty",
        serialize_with = "without_samples"
    )]
    pub evictions: Vec<Arc<Eviction>>,
    /// Every failed run, whether or not it has a suspect.
    #[serde(skip)]
    pub exits: Vec<OtherExit>,
    /// In pods that are gone too.
    #[serde(skip)]
    pub tallies: Vec<Tally>,
    /// Rounds of sampling so far.
    #[serde(skip)]
    pub rounds: Option<u64>,
}

impl NodeLifetime {
    /// The deaths that the pod's status tells of.
    pub fn add_status(&mut self, pod: &Pod) {
        if let Some(eviction) = Eviction::in_status(pod)
            && !self.evictions.iter().any(|each| each.is_same_as(&eviction))
        {
            self.evictions.push(Arc::new(eviction));
        }
        self.exits.extend(OtherExit::in_status(pod));
    }
}

fn without_samples<S: Serializer>(all: &[Arc<Eviction>], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(all.iter().map(|eviction| Eviction {
        samples: Vec::new(),
        ..Eviction::clone(eviction)
    }))
}

impl ContainerLifetime {
    /// What the pod's spec and status tell, with no recorder.
    pub fn from_status(container: &Container) -> Self {
        let last_oom = container.last_oom();
        let last_oom = last_oom.and_then(|ended| kill_in_status(container, ended));
        Self {
            restarts: Some(container.restarts),
            down: Down::of(container).map(Box::new),
            last_oom: last_oom.map(Box::new),
            heap: container.heap,
            hidden_settings: container.hidden_settings,
            ..Self::default()
        }
    }

    /// How many kills are known: the recorder's count, or the one in the pod's status.
    pub fn known_ooms(&self) -> u32 {
        let recorded = self.ooms.map_or(0, |counts| counts.total());
        recorded.max(self.last_oom.is_some().into())
    }

    pub fn seconds_to_limit(&self) -> Option<u64> {
        self.growth?.seconds_to_limit
    }
}

impl PodLifetime {
    pub fn of(pod: &Pod, cgroup: Option<GroupReading>) -> Self {
        Self {
            peak_bytes: cgroup.and_then(|cgroup| cgroup.peak),
            unreclaimable_bytes: cgroup.and_then(|cgroup| unreclaimable(&cgroup.usage)),
            pod_level_limit_bytes: pod.pod_level_limit(),
            ..Self::default()
        }
    }

    pub fn eviction_risk_of(&self, container: &str) -> Option<&EvictionRisk> {
        let risk = self.eviction_risk.as_deref();
        risk.filter(|risk| risk.container == container)
    }
}

impl Down {
    fn of(container: &Container) -> Option<Self> {
        let stops = container.stops.as_ref()?;
        let reason = match (&stops.waiting, &stops.current) {
            (Some(waiting), _) => waiting,
            (None, Some(ended)) => &ended.reason,
            (None, None) => return None,
        };
        let last = container.terminations().next();
        Some(Self {
            reason: reason.clone(),
            last_reason: last.map(|ended| ended.reason.clone()),
            exit_code: last.and_then(|ended| ended.exit_code),
            since: last.and_then(|ended| ended.finished_at),
        })
    }
}

/// A status doesn't say whose limit it was. It does show a kill in the first seconds.
fn kill_in_status(container: &Container, ended: &Termination) -> Option<Kill> {
    let time = ended.finished_at?;
    let age = ended
        .started_at
        .map(|started| time.as_second() - started.as_second());
    Some(Kill {
        time,
        shape: Shape::by_age_alone(age),
        limit_bytes: container.limit_bytes,
        age_seconds: age.and_then(|age| u32::try_from(age).ok()),
        ..Kill::default()
    })
}
