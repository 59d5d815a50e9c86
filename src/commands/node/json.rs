//! `memgap node -o json`. Nodes are made as they are written, so that they are never all held twice.

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use crate::memory::placement::{Autoscaled, Candidate, PendingPod, Placement};
use crate::memory::pod::Evictable;
use crate::model::units::Bytes;
use crate::report::node::{self as words};
use crate::sources::fleet::{Fleet, NodeView};

pub struct Nodes<'a> {
    pub fleet: &'a Fleet,
    pub request: Option<Bytes>,
}

/// An iterator that is written as a list.
struct Lazily<I>(I);

impl<I: Iterator<Item = Value> + Clone> Serialize for Lazily<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

impl Serialize for Nodes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (fleet, candidates) = (self.fleet, self.fleet.candidates());
        let nodes = fleet.nodes.iter().map(|each| node(each, self.request));
        let pending = fleet.pending.iter().map(|pod| pending(pod, &candidates));
        let workloads = fleet
            .autoscaled
            .iter()
            .map(|each| workload(each, &candidates));

        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("nodes", &Lazily(nodes))?;
        map.serialize_entry("pendingPods", &Lazily(pending))?;
        map.serialize_entry("workloads", &Lazily(workloads))?;
        map.end()
    }
}

fn node(node: &NodeView, request: Option<Bytes>) -> Value {
    let (room, report) = (&node.room, node.report());
    json!({
        "name": node.name,
        "capacityBytes": room.capacity_bytes,
        "hugePagesBytes": room.huge_pages_bytes,
        "reservedBytes": room.reserved_bytes(),
        "allocatableBytes": room.allocatable_bytes,
        "requestedBytes": room.requested_bytes,
        "largestRequestBytes": room.largest_request_bytes(),
        "newNodeLargestRequestBytes": room.new_node_largest_request_bytes(),
        "unschedulable": room.unschedulable,
        "conditions": room.conditions,
        "resizes": room.resizes,
        "fit": request.and_then(|request| room.fit(request)),
        "workingSet": report.and_then(|report| report.working_set),
        "signals": report.map_or(&[][..], |report| &report.signals),
        "thresholdSource": report.and_then(|report| report.threshold_source),
        "ordinaryAvailableBytes": report.and_then(|report| report.ordinary_available_bytes),
        "evictionOrder": node.eviction_order().iter().map(evictable).collect::<Value>(),
        "evictions": node.evictions,
        "evictionOrderError": words::order_fault(node),
    })
}

fn evictable(pod: &Evictable) -> Value {
    json!({
        "namespace": pod.namespace,
        "pod": pod.pod,
        "reason": words::reason_for_rank(pod),
        "priority": pod.priority,
        "kubeletWssBytes": pod.kubelet_wss_bytes,
        "requestBytes": pod.request_bytes,
        "secondsToEviction": pod.risk.as_ref().and_then(|risk| risk.seconds),
    })
}

fn pending(pod: &PendingPod, nodes: &[Candidate<'_>]) -> Value {
    let placement = Placement::of(pod.request_bytes, nodes);
    json!({
        "namespace": pod.namespace,
        "pod": pod.pod,
        "requestBytes": pod.request_bytes,
        "fits": placement.fits(),
        "fitsNewNode": placement.fits_new_node(),
        "reason": words::pending_verdict(&placement),
    })
}

fn workload(workload: &Autoscaled, nodes: &[Candidate<'_>]) -> Value {
    let maximum = workload.at_maximum(nodes);
    json!({
        "namespace": workload.namespace,
        "workloadKind": workload.workload_kind,
        "workload": workload.workload,
        "maxReplicas": workload.max_replicas,
        "placedPods": workload.placed_pods,
        "requestBytes": workload.request_bytes,
        "roomForPods": maximum.room_for_pods,
        "fits": maximum.fits,
    })
}
