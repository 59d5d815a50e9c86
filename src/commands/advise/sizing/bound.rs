//! What can keep a figure from being what its past calls for.

use crate::model::units::Bytes;

pub const ADVISE: &str = "memgap/advise";
pub const MIN_REQUEST: &str = "memgap/min-request";
pub const MAX_REQUEST: &str = "memgap/max-request";
pub const MAX_LIMIT: &str = "memgap/max-limit";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    LimitRange(String),
    PodLevel,
    /// The most that any of its nodes can allocate.
    Node(Bytes),
    /// The least that any of a DaemonSet's nodes can allocate.
    SmallestNode(Bytes),
    Quota(String),
    Annotation(&'static str),
}

/// From a workload's annotations.
#[derive(Clone, Copy, Debug, Default)]
pub struct OwnBounds {
    pub min_request: Option<Bytes>,
    pub max_request: Option<Bytes>,
    pub max_limit: Option<Bytes>,
}

/// Why its annotations leave a workload as it is. One that can't be read was still meant to bound it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OptOut {
    Off,
    Unreadable {
        annotation: &'static str,
        text: String,
    },
    MinAboveMax,
}
