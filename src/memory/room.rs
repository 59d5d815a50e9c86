//! What the scheduler can still place on a node. It goes by requests alone.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::requests;
use crate::cluster::node::Node;
use crate::cluster::pod::Pod;

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Room {
    pub capacity_bytes: Option<u64>,
    pub allocatable_bytes: Option<u64>,
    pub requested_bytes: Option<u64>,
    /// The part of `requested_bytes` that a new node of this kind starts with: DaemonSet and static pods.
    pub daemon_requested_bytes: Option<u64>,
    pub unschedulable: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fit {
    pub request_bytes: u64,
    pub fits: bool,
    pub short_by_bytes: u64,
    pub fits_new_node: bool,
    pub new_node_short_by_bytes: u64,
}

impl Room {
    pub fn of(node: Option<&Node>, pods: &[Arc<Pod>]) -> Self {
        let requested = |counts: fn(&Pod) -> bool| {
            let counted = pods.iter().filter(|pod| !pod.is_finished() && counts(pod));
            Some(counted.map(|pod| requests::scheduled_bytes(pod)).fold(0, u64::saturating_add))
        };
        Self {
            capacity_bytes: node.and_then(|node| node.status.capacity.memory_bytes()),
            allocatable_bytes: node.and_then(|node| node.status.allocatable.memory_bytes()),
            requested_bytes: requested(|_| true),
            daemon_requested_bytes: requested(|pod| pod.is_static || pod.workload.kind == "DaemonSet"),
            unschedulable: node.is_some_and(|node| node.spec.unschedulable),
        }
    }

    pub fn reserved_bytes(&self) -> Option<u64> {
        Some(self.capacity_bytes?.saturating_sub(self.allocatable_bytes?))
    }

    pub fn largest_request_bytes(&self) -> Option<u64> {
        Some(self.allocatable_bytes?.saturating_sub(self.requested_bytes.unwrap_or(0)))
    }

    pub fn new_node_largest_request_bytes(&self) -> Option<u64> {
        Self { requested_bytes: self.daemon_requested_bytes, ..*self }.largest_request_bytes()
    }

    pub fn fit(&self, request_bytes: u64) -> Option<Fit> {
        let short_by_bytes = request_bytes.saturating_sub(self.largest_request_bytes()?);
        let new_node_short_by_bytes = request_bytes.saturating_sub(self.new_node_largest_request_bytes()?);
        Some(Fit {
            request_bytes,
            fits: short_by_bytes == 0,
            short_by_bytes,
            fits_new_node: new_node_short_by_bytes == 0,
            new_node_short_by_bytes,
        })
    }
}
