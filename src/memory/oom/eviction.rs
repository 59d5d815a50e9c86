//! One pod that the kubelet evicted for memory.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::exit::OtherExit;
use super::plot::Plot;
use super::sample::Sample;
use super::subject::Subject;
use crate::memory::thresholds::request_after_eviction;
use crate::model::pod::{Container, Pod};
use crate::model::units::Bytes;

/// A pod that is being stopped can give back its memory for this many seconds before it is gone.
pub const STOPPING: i64 = 60;
const BETWEEN_SCRAPES: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Eviction {
    /// With the container that was furthest above its request, where that is known.
    #[serde(flatten)]
    pub subject: Subject,
    pub time: Option<Timestamp>,
    /// A store may show an eviction and not whether it was for memory, disk or processes.
    pub is_resource_unknown: bool,
    /// That container's working set.
    pub usage_bytes: Option<Bytes>,
    pub request_bytes: Option<Bytes>,
    pub limit_bytes: Option<Bytes>,
    pub priority: Option<i32>,
    /// If it was growing steadily.
    pub bytes_per_second: Option<f64>,
    /// None unless the flight recorder saw it happen.
    pub node_then: Option<NodeThen>,
    /// The container's, the oldest first.
    pub samples: Vec<Sample>,
}

/// The node just before an eviction.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeThen {
    pub turn: Turn,
    pub allocatable_bytes: Option<Bytes>,
    /// The working set of all pods.
    pub pods_bytes: Bytes,
    /// The largest first.
    pub largest_pods: Vec<PodUsage>,
    /// The largest request that the evicted container could have had there.
    pub largest_request_bytes: Option<Bytes>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodUsage {
    pub namespace: String,
    pub pod: String,
    pub kubelet_wss_bytes: Bytes,
}

/// Which of the kubelet's rules put the pod first.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Turn {
    OnlyOneAboveRequest,
    FurthestAboveRequest,
    LowestPriority,
    NoneAboveRequest,
    /// By the recorder's figures another pod was first. The kubelet's are up to 20 s older.
    #[default]
    #[serde(other)]
    Unknown,
}

impl Eviction {
    /// None unless the pod was evicted for memory.
    pub fn in_status(pod: &Pod) -> Option<Self> {
        let evicted = pod.evicted.as_ref()?;
        let named = evicted.usages.iter().filter_map(|(name, usage)| {
            let container = pod.containers.iter().find(|each| each.name == *name)?;
            Some((container, *usage))
        });
        let eviction = Self {
            subject: Subject::of(pod, ""),
            time: evicted.time,
            priority: Some(pod.priority),
            ..Self::default()
        };
        Some(eviction.blaming_one_of(named))
    }

    /// Takes the container that was furthest above its request.
    pub(super) fn blaming_one_of<'a>(
        mut self,
        usages: impl Iterator<Item = (&'a Container, Bytes)>,
    ) -> Self {
        let request = |container: &Container| container.requests.memory_bytes();
        let furthest = usages.max_by_key(|(container, usage)| {
            usage.signed() - request(container).unwrap_or_default().signed()
        });
        if let Some((container, usage)) = furthest {
            self.subject.container.clone_from(&container.name);
            self.usage_bytes = Some(usage);
            self.request_bytes = request(container);
            self.limit_bytes = container.limit_bytes;
        }
        self
    }

    /// The kubelet takes the pods that are above their request first. None if this one is not known to have been.
    pub fn request_to_spare(&self) -> Option<Bytes> {
        let usage = self.usage_bytes?;
        let enough = request_after_eviction(usage);
        let is_above_request = usage > self.request_bytes.unwrap_or_default();
        // The API refuses a request above the limit.
        is_above_request.then(|| self.limit_bytes.map_or(enough, |limit| enough.min(limit)))
    }

    /// A StatefulSet's pod keeps its name, so the time counts too.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let (namespace, pod) = (&other.subject.namespace, &other.subject.pod);
        let times = self.time.zip(other.time);
        self.subject.is_in_pod(namespace, pod) && times.is_none_or(|(one, other)| one == other)
    }

    /// The kubelet kills the containers of a pod that it evicts.
    pub fn has_caused(&self, exit: &OtherExit) -> bool {
        let times = self.time.zip(exit.time);
        exit.subject
            .is_in_pod(&self.subject.namespace, &self.subject.pod)
            && times.is_some_and(|(own, its)| own.duration_since(its).abs() <= BETWEEN_SCRAPES)
    }

    pub fn plot(&self, columns: usize) -> Option<Plot> {
        Plot::until_the_last(&self.samples, 0, columns)
    }
}
