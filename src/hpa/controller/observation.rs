//! What the controller sees at one sync, and why it may see no value for a metric.

use std::error::Error;
use std::sync::Arc;

use serde::Serialize;

use crate::memory::requests::ContainerInPod;
use crate::model::units::Milli;

#[derive(Clone, Copy, Debug)]
pub struct Observation<'a> {
    /// From the spec of the target's scale. The controller calls it the current replicas.
    pub replicas: i32,
    pub status_replicas: i32,
    pub selection: Selection,
    /// One for each of the HPA's metrics.
    pub readings: &'a [MetricReading],
}

/// What the selector in the target's scale is like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    Valid,
    Invalid,
    /// Another HPA selects one of the same pods.
    Ambiguous,
}

pub type MetricReading = Result<MetricValues, NoValue>;

#[derive(Clone, Debug)]
pub enum MetricValues {
    Pods(Vec<PodValue>),
    /// Only a percentage, as the HPA's status gives it, and perhaps the mean usage.
    Percentage {
        pods: i32,
        utilization: i32,
        average: Option<Milli>,
    },
    /// One value for the whole workload.
    Total {
        value: Milli,
        ready_pods: i32,
    },
}

/// One pod as the controller sees it for one metric.
#[derive(Clone, Debug)]
pub struct PodValue {
    /// None for a pod that is supposed.
    pub name: Option<String>,
    /// How many pods it stands for. More than one only for pods that are supposed.
    pub copies: i32,
    pub group: Group,
    pub usage: Option<Milli>,
    pub request: Result<Milli, NoValue>,
    /// For the reader. The controller goes by the sums above.
    pub containers: Vec<ContainerValue>,
}

#[derive(Clone, Debug)]
pub struct ContainerValue {
    pub name: String,
    pub usage: Option<Milli>,
    pub request: Option<Milli>,
}

/// The sets that `groupPods` returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    Ready,
    /// It has no sample.
    Missing,
    /// Pending, or for CPU, still starting.
    Unready,
    /// Terminating or failed.
    Ignored,
    /// A sample for a pod that the controller doesn't know.
    Unknown,
}

#[derive(Clone, Debug)]
pub enum NoValue {
    /// The controller fails here too.
    Failed(MetricFailure),
    /// memgap couldn't look, which says nothing of the controller.
    Unobserved(Unobserved),
}

/// An error of a source, which this layer passes on without knowing its type.
pub type SourceError = Arc<dyn Error + Send + Sync>;

#[derive(Clone, Debug)]
pub enum MetricFailure {
    UnknownType(String),
    UnknownResource(String),
    InvalidTarget,
    NoPods,
    NoValues,
    NoReadyPods,
    MissingRequest(ContainerInPod),
    ZeroRequest,
    ContainerNotInPod(ContainerInPod),
    ContainerNotInMetrics(ContainerInPod),
    /// The metrics API answered with an error that isn't about memgap.
    Api(SourceError),
    /// The HPA's own status says so.
    Reported(String),
}

#[derive(Clone, Debug)]
pub enum Unobserved {
    NoUsageInInput,
    NoRequestInInput,
    /// The status has a percentage, and the question needs an amount.
    OnlyAPercentage,
    /// The target's replicas and pods are unknown.
    NoTarget,
    /// A request failed for want of a right, of time or of a connection.
    Unreadable(SourceError),
    /// The first list of pods is not in.
    PodsNotListed,
    /// The target has no replicas.
    NotAskedAtZero,
    /// Each request to an adapter may reach a backend that is billed.
    AdapterNotAsked,
}

impl From<MetricFailure> for NoValue {
    fn from(failure: MetricFailure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Unobserved> for NoValue {
    fn from(unobserved: Unobserved) -> Self {
        Self::Unobserved(unobserved)
    }
}

impl NoValue {
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed(_))
    }
}

impl PodValue {
    /// `copies` ready pods with no name.
    pub fn supposed(copies: i32, usage: Milli, request: Result<Milli, NoValue>) -> Self {
        Self {
            name: None,
            copies,
            group: Group::Ready,
            usage: Some(usage),
            request,
            containers: Vec::new(),
        }
    }
}

impl MetricValues {
    /// So many supposed pods, all with the same figures.
    pub fn alike(pods: i32, usage: Milli, request: Result<Milli, NoValue>) -> Self {
        Self::Pods(vec![PodValue::supposed(pods, usage, request)])
    }

    pub fn pods(&self) -> &[PodValue] {
        match self {
            Self::Pods(pods) => pods,
            Self::Percentage { .. } | Self::Total { .. } => &[],
        }
    }

    /// The mean over the ready pods.
    pub fn average_usage(&self) -> Option<Milli> {
        match self {
            Self::Percentage { average, .. } => *average,
            Self::Pods(_) | Self::Total { .. } => self.ready_mean(|pod| pod.usage),
        }
    }

    pub fn average_request(&self) -> Result<Milli, NoValue> {
        let request = match *self {
            Self::Percentage { utilization: 0, .. } | Self::Total { .. } => None,
            Self::Percentage {
                utilization,
                average,
                ..
            } => average.map(|average| average * 100 / utilization.into()),
            Self::Pods(ref pods) => {
                if let Some(error) = pods.iter().find_map(|pod| pod.request.as_ref().err()) {
                    return Err(error.clone());
                }
                self.ready_mean(|pod| pod.request.as_ref().ok().copied())
            }
        };
        request.ok_or(Unobserved::NoRequestInInput.into())
    }

    /// The sum of an amount over the ready pods, and their number. None if there is no such pod.
    pub fn ready_sum(
        &self,
        amount_of: impl Fn(&PodValue) -> Option<Milli>,
    ) -> Option<(Milli, i128)> {
        let (mut sum, mut count) = (Milli::ZERO, 0);
        for pod in self.pods().iter().filter(|pod| pod.group == Group::Ready) {
            if let Some(amount) = amount_of(pod) {
                sum += amount * pod.copies.into();
                count += i128::from(pod.copies);
            }
        }
        (count > 0).then_some((sum, count))
    }

    fn ready_mean(&self, amount_of: impl Fn(&PodValue) -> Option<Milli>) -> Option<Milli> {
        self.ready_sum(amount_of).map(|(sum, count)| sum / count)
    }
}
