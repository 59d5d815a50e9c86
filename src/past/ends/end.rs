//! How one run of a container, or a whole pod, came to an end.

use jiff::Timestamp;

use crate::memory::oom::incident::Scope;
use crate::model::series::timestamp;
use crate::model::units::Bytes;

#[derive(Clone, Debug, PartialEq)]
pub struct End {
    /// Empty for an eviction.
    pub container: String,
    /// When it happened or, where no series has that, the first scrape that showed it.
    pub millis: i64,
    pub cause: Cause,
    /// Empty if unknown.
    pub node: String,
    /// Those of the time, and not what they were raised to afterwards.
    pub request: Option<Bytes>,
    pub limit: Option<Bytes>,
    /// For a kill at the limit of the whole pod.
    pub pods_limit: Option<Bytes>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    OomKill {
        scope: Scope,
        /// False if only memgap's count tells of it, so that the container may have lived on.
        is_in_status: bool,
    },
    /// A restart that no series calls an OOM kill.
    Exit {
        /// Empty if unknown.
        reason: String,
        code: Option<i32>,
    },
    Eviction {
        /// False if only kube-state-metrics tells of it, which doesn't say what the node was short of.
        is_for_memory: bool,
    },
}

impl End {
    /// To the second, as a pod's status has it.
    pub fn time(&self) -> Timestamp {
        timestamp(self.millis - self.millis % 1000)
    }
}
