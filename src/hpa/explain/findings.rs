//! The things in and around a workload that bend an HPA's figure, each by name.

use crate::model::condition::Condition;
use crate::model::quantity::MemoryTypo;
use crate::model::units::{Bytes, Milli};
use crate::model::workload::Workload;

#[derive(Debug)]
pub enum Finding {
    NoRequest {
        resource: String,
        container: String,
        pods: Vec<String>,
    },
    ForeignPods(Vec<String>),
    /// Finished pods that the selector matches and the target doesn't own.
    FinishedForeignPods(Vec<String>),
    /// The container that uses most is at `alone` percent, and the `others` make it `together`.
    Dilution {
        resource: String,
        main: String,
        others: Vec<String>,
        alone: i128,
        together: i128,
    },
    Surge {
        pods: i32,
        replicas: i32,
    },
    Rivals(Vec<String>),
    /// In a container's request, or with no container, in the HPA's target.
    Typo {
        container: Option<String>,
        typo: MemoryTypo,
    },
    /// The true percentage doesn't fit in the controller's 32 bits.
    PercentOverflow {
        resource: String,
        percent: i128,
        wrapped: i32,
    },
    NearLimit {
        pod: Option<String>,
        container: Option<String>,
        usage: Bytes,
        limit: Bytes,
        percent: i128,
    },
    /// A pod reaches its limit before the mean reaches the value that scales out.
    ThresholdAboveLimit {
        threshold: Milli,
        limit: Bytes,
    },
    /// Only a what-if or a file that was never applied can have one.
    RequestAboveLimit {
        request: Bytes,
        limit: Bytes,
    },
    OwnToleranceIgnored,
    NoSuchContainer(String),
    UnknownFields(Vec<String>),
    /// What the controller itself says is wrong.
    Reported(Condition),
    OwnedByKeda(String),
    /// A ScaledObject has the same target, and doesn't own this HPA.
    SecondAutoscaler(String),
    Vpa {
        name: String,
        resource: String,
        moved: Option<MovedRequest>,
    },
    HelmHooks(Vec<String>),
    OverlappingWorkloads(Vec<Workload>),
    PinnedReplicas(i32),
}

/// Each pod's request in the template, and in the pods that run.
#[derive(Debug)]
pub struct MovedRequest {
    pub declared: Milli,
    pub actual: Milli,
    pub is_memory: bool,
}
