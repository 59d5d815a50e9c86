//! Adds what the flight recorder saw to an eviction: the victim's samples, and the other pods at that moment.

use std::cmp::Reverse;

use super::eviction::{Eviction, NodeThen, PodUsage, Turn};
use super::growth::trends;
use super::pod_record::PodRecord;
use crate::memory::eviction::{self, Standing};
use crate::memory::requests;
use crate::memory::room::Room;
use crate::model::node::Node;
use crate::model::pod::Pod;
use crate::model::units::Bytes;

const LARGEST_PODS: usize = 3;
/// In seconds.
const LAST_STALL: i64 = 30;

/// `victim` is among `all`, and its record still has the pod as it was before the eviction.
pub fn add<'a>(
    mut eviction: Eviction,
    reported_at: i64,
    victim: &PodRecord,
    all: impl Iterator<Item = &'a PodRecord>,
    node: Option<&Node>,
) -> Eviction {
    // The status has the time at which the pod had stopped, which on a starved node is well after it was chosen.
    let runs = victim.runs.iter();
    let Some((_, second)) = runs
        .filter_map(|run| run.before_the_fall(reported_at))
        .max()
    else {
        return eviction;
    };
    let Some(own_usage) = victim.working_set_at(second) else {
        return eviction;
    };
    // The kubelet names only those that were above their request.
    if eviction.usage_bytes.is_none() {
        let containers = victim.pod.containers.iter();
        eviction = eviction.blaming_one_of(containers.filter_map(|container| {
            let mut runs = victim.runs_of(&container.name).rev();
            Some((container, runs.find_map(|run| run.working_set_at(second))?))
        }));
    }
    if let Some(run) = victim.runs_of(&eviction.subject.container).next_back() {
        // A node that is nearly full slows the pod down, and being stopped ends its growth.
        let mut ends = (second - LAST_STALL..=second).rev();
        let trend = ends.find_map(|end| trends(&run.cgroup.ring, end).next());
        eviction.bytes_per_second = trend.map(|trend| trend.bytes_per_second.round());
        eviction.samples = run.cgroup.ring.samples_until(second);
    }

    let mut room = Room::of(node, &[]);
    let mut others = Vec::new();
    for record in all.filter(|record| record.pod.cgroup_uid != victim.pod.cgroup_uid) {
        room.add(&record.pod);
        others.extend(Some(&*record.pod).zip(record.working_set_at(second)));
    }
    let own_request = requests::spec_bytes(&victim.pod);
    let siblings = own_request.saturating_sub(eviction.request_bytes.unwrap_or_default());
    let turn = turn((&victim.pod, own_usage), &others);
    let mut pods = others;
    pods.push((&victim.pod, own_usage));
    pods.sort_by_key(|&(_, usage)| Reverse(usage));
    let largest = pods.iter().take(LARGEST_PODS);
    eviction.node_then = Some(NodeThen {
        turn,
        allocatable_bytes: room.allocatable_bytes,
        pods_bytes: pods.iter().map(|&(_, usage)| usage).sum(),
        largest_pods: largest.map(|&(pod, usage)| usage_of(pod, usage)).collect(),
        largest_request_bytes: room
            .largest_request_bytes()
            .map(|free| free.saturating_sub(siblings)),
    });
    eviction
}

fn usage_of(pod: &Pod, kubelet_wss_bytes: Bytes) -> PodUsage {
    PodUsage {
        namespace: pod.namespace.clone(),
        pod: pod.name.clone(),
        kubelet_wss_bytes,
    }
}

fn turn(victim: (&Pod, Bytes), others: &[(&Pod, Bytes)]) -> Turn {
    let standing = |&(pod, usage): &(&Pod, Bytes)| {
        let standing = Standing::of(Some(usage), requests::eviction_bytes(pod));
        (pod.priority, standing)
    };
    let (priority, own) = standing(&victim);
    let evictable = others.iter().filter(|(pod, _)| !eviction::is_exempt(pod));
    let rivals: Vec<(i32, Standing)> = evictable
        .map(standing)
        .filter(|(_, rival)| rival.is_above_request())
        .collect();
    let is_further = |rival: &Standing| rival.above_request_bytes > own.above_request_bytes;
    let is_before = |(theirs, rival): &(i32, Standing)| {
        *theirs < priority || (*theirs == priority && is_further(rival))
    };
    match (own.is_above_request(), rivals.is_empty()) {
        (false, true) => Turn::NoneAboveRequest,
        (true, true) => Turn::OnlyOneAboveRequest,
        (false, false) => Turn::Unknown,
        _ if rivals.iter().any(is_before) => Turn::Unknown,
        _ if rivals.iter().any(|(_, rival)| is_further(rival)) => Turn::LowestPriority,
        _ => Turn::FurthestAboveRequest,
    }
}
