//! One OOM kill, however many processes died in it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::plot::Plot;
use super::sample::Sample;
use super::subject::Subject;
use crate::model::heap::Heap;
use crate::model::pod::{Container, Pod};
use crate::model::program::HiddenIn;
use crate::model::units::Bytes;

/// Whose limit was reached.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    ContainerLimit,
    PodLimit,
    Node,
    #[default]
    #[serde(other)]
    Unknown,
}

/// How the memory got there.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Startup,
    Spike,
    Growth,
    #[default]
    #[serde(other)]
    Unknown,
}

/// A kind of memory that the kernel can't reclaim, or not in time.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Rss,
    Shmem,
    Kernel,
    Socket,
    /// Dirty pages and those under writeback.
    Unwritten,
    #[serde(other)]
    Other,
}

/// What is known of a kill, in few enough bytes to go with every container's report.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(default, rename_all = "camelCase")]
pub struct Kill {
    pub time: Timestamp,
    pub scope: Scope,
    pub shape: Shape,
    /// The part that grew most.
    pub part: Option<Part>,
    /// The pod's if that is the scope, and otherwise the container's.
    pub limit_bytes: Option<Bytes>,
    /// How long the container had run.
    pub age_seconds: Option<u32>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Incident {
    /// With no container's name where nothing told which of the pod's it was.
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(flatten)]
    pub kill: Kill,
    /// False where only the pod's status tells of it.
    pub is_recorded: bool,
    pub request_bytes: Option<Bytes>,
    /// Unreclaimable memory before the rise that ended in the kill.
    pub before_bytes: Option<Bytes>,
    /// For the shape `growth`.
    pub bytes_per_second: Option<f64>,
    /// For the scope `pod_limit`: shared memory that earlier containers left in the pod.
    pub leftover_bytes: Option<Bytes>,
    /// The limit before it was lowered to the one that killed, unless that one has killed too.
    pub earlier_limit_bytes: Option<Bytes>,
    /// The lowest limit in its workload's pods now, if that is higher than the one that killed.
    pub later_limit_bytes: Option<Bytes>,
    pub heap: Option<Heap>,
    pub hidden_settings: Option<HiddenIn>,
    pub may_swap: bool,
    /// Whether the container ran on without the process. None for the first seconds.
    pub survived: Option<bool>,
    /// The runtime's id for the run that it happened in.
    #[serde(skip)]
    pub run_id: Option<String>,
    /// The oldest first. Under a pod-level limit that was reached, they are the whole pod's.
    pub samples: Vec<Sample>,
}

/// Incidents by scope.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(default, rename_all = "camelCase")]
pub struct Counts {
    pub container_limit: u32,
    pub pod_limit: u32,
    pub node: u32,
    pub unknown: u32,
}

impl Incident {
    /// With no samples, and nothing that is read from them.
    pub fn new(pod: &Pod, container: Option<&Container>, kill: Kill) -> Self {
        Self {
            subject: Subject::of(pod, container.map_or("", |each| &each.name)),
            kill,
            request_bytes: container.and_then(|each| each.requests.memory_bytes()),
            heap: container.and_then(|each| each.heap),
            hidden_settings: container.and_then(|each| each.hidden_settings),
            ..Self::default()
        }
    }

    /// All of the samples, or for a spike only the last two minutes.
    pub fn plot(&self, columns: usize) -> Option<Plot> {
        let from = match self.kill.shape {
            Shape::Spike => self.kill.time.as_second() - 120,
            Shape::Startup | Shape::Growth | Shape::Unknown => 0,
        };
        Plot::until_the_last(&self.samples, from, columns)
    }

    /// The same container, in any pod of the workload.
    pub fn is_of_the_program_of(&self, other: &Self) -> bool {
        let (own, theirs) = (&self.subject, &other.subject);
        let is_sibling = !own.workload.is_empty() && own.is_replica_of(theirs);
        is_sibling || self.has_the_victim_of(other)
    }

    pub fn has_the_victim_of(&self, other: &Self) -> bool {
        self.subject.key() == other.subject.key()
    }
}

impl Scope {
    pub const ALL: [Self; 4] = [
        Self::ContainerLimit,
        Self::PodLimit,
        Self::Node,
        Self::Unknown,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::ContainerLimit => "container_limit",
            Self::PodLimit => "pod_limit",
            Self::Node => "node",
            Self::Unknown => "unknown",
        }
    }
}

impl Shape {
    /// In a container's first seconds, every kill is one at start-up.
    pub fn by_age_alone(seconds: Option<i64>) -> Self {
        match seconds {
            Some(..=15) => Self::Startup,
            Some(_) | None => Self::Unknown,
        }
    }
}

impl Counts {
    pub fn get(&self, scope: Scope) -> u32 {
        match scope {
            Scope::ContainerLimit => self.container_limit,
            Scope::PodLimit => self.pod_limit,
            Scope::Node => self.node,
            Scope::Unknown => self.unknown,
        }
    }

    pub fn add(&mut self, scope: Scope) {
        let count = match scope {
            Scope::ContainerLimit => &mut self.container_limit,
            Scope::PodLimit => &mut self.pod_limit,
            Scope::Node => &mut self.node,
            Scope::Unknown => &mut self.unknown,
        };
        *count = count.saturating_add(1);
    }

    pub fn total(&self) -> u32 {
        let counts = Scope::ALL.map(|scope| self.get(scope));
        counts.into_iter().fold(0, u32::saturating_add)
    }
}
