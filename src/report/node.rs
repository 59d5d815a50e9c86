//! A node's room and its evictions, in words. The terminal and the page share them.

use super::units::{bytes, bytes_at_least, count, names};
use crate::memory::eviction::ThresholdSource;
use crate::memory::node::{NodeReport, Outlook};
use crate::memory::placement::{AtMaximum, Candidate, Placement};
use crate::memory::pod::Evictable;
use crate::memory::room::{Resizing, Room};
use crate::memory::working_set::{Filler, Place, WorkingSet};
use crate::model::pod::Resize;
use crate::model::units::Bytes;
use crate::sources::fleet::NodeView;

pub fn lacking_figures(pods: &[String]) -> Option<String> {
    if pods.is_empty() {
        return None;
    }
    let pods = names(pods);
    Some(format!(
        "there are no figures for {pods}, which may go sooner than any that is listed"
    ))
}

/// Why the eviction order is unknown, or incomplete.
pub fn order_fault(node: &NodeView) -> Option<String> {
    match &node.measured {
        Ok(measured) => lacking_figures(&measured.unranked),
        Err(reason) => Some(reason.to_string()),
    }
}

pub fn reason_for_rank(pod: &Evictable) -> String {
    let Some(above) = pod.above_request_bytes else {
        return "has not started, and the kubelet takes pods with no figures first".to_owned();
    };
    let distance = bytes(Bytes::of_difference(above));
    let side = if above > 0 { "above" } else { "below" };
    let usage = match pod.request_bytes {
        None | Some(Bytes::ZERO) => format!("uses {distance} with no request"),
        Some(request) => format!("{distance} {side} its request of {}", bytes(request)),
    };
    match pod.priority {
        0 => usage,
        priority => format!("{usage}, at priority {priority}"),
    }
}

pub fn headroom(report: &NodeReport) -> Option<String> {
    let signal = report.nearest_signal()?;
    let threshold = bytes(signal.threshold_bytes);
    let threshold = match report.threshold_source {
        Some(ThresholdSource::Derived) => threshold,
        Some(ThresholdSource::Assumed) => {
            format!("taken to be {threshold}, the kubelet's default (--eviction-threshold sets it)")
        }
        Some(ThresholdSource::Flag) | None => format!("taken to be {threshold}"),
    };
    let available = bytes(signal.available_bytes);
    let figures = format!(
        "{} is {available}, and its threshold is {threshold}",
        signal.signal
    );
    Some(match report.outlook()? {
        Outlook::Evicting => format!("The kubelet is evicting: {figures}."),
        Outlook::EvictionAfter(left) => {
            format!("Eviction starts after {} more: {figures}.", bytes(left))
        }
        Outlook::OomKillAfter(left) => format!(
            "Ordinary memory ends first, after {} more, and then the kernel's OOM killer acts before any eviction: \
             {figures}. Before 1.37 the kubelet counts the node's {} of huge pages as available.",
            bytes(left),
            bytes(report.room.huge_pages_bytes.unwrap_or_default())
        ),
    })
}

/// Why a node takes no new pods, as in "cordoned and under MemoryPressure".
pub fn closed_because(room: &Room) -> Option<String> {
    let mut reasons = Vec::new();
    if room.unschedulable {
        reasons.push("cordoned".to_owned());
    }
    for condition in &room.conditions {
        let under = if condition.ends_with("Pressure") {
            "under "
        } else {
            ""
        };
        reasons.push(format!("{under}{condition}"));
    }
    (!reasons.is_empty()).then(|| reasons.join(" and "))
}

pub fn filler_name(filler: Filler) -> &'static str {
    match filler {
        Filler::Rss => "RSS",
        Filler::ActiveCache => "active page cache",
        Filler::Shmem => "shared memory",
        Filler::Other => "other memory",
    }
}

pub fn largest_filler(working_set: &WorkingSet) -> String {
    let (place, filler, size) = working_set.largest();
    let place = match place {
        Place::Node => "",
        Place::InPods => " in the pods",
        Place::OutsidePods => " outside the pods",
    };
    let remark = match filler {
        Filler::ActiveCache => " The kernel could free that, but the kubelet counts it as used.",
        _ => "",
    };
    format!(
        "The largest part of its working set is {} of {}{place}.{remark}",
        bytes(size),
        filler_name(filler)
    )
}

pub fn resize(resizing: &Resizing) -> String {
    let state = match resizing.state {
        Resize::Deferred => "is pending until the node has room (Deferred)",
        Resize::Infeasible => "is infeasible: the kubelet will not grant it on this node",
        Resize::InProgress => "is in progress",
    };
    format!(
        "The resize of {}/{} to a request of {} {state}. The scheduler counts {} for it.",
        resizing.namespace,
        resizing.pod,
        bytes(resizing.wanted_bytes),
        bytes(resizing.counted_bytes)
    )
}

/// What follows the name of a request or of a pod, as in "fits on 1 of 2 nodes: n1".
pub fn verdict(placement: &Placement<'_>) -> String {
    if placement.known_nodes == 0 {
        return "may or may not fit: no node's allocatable memory is known".to_owned();
    }
    if !placement.open.is_empty() {
        let open = node_names(&placement.open);
        if placement.fits().is_none() {
            return format!("may fit on {open}, if the pods there leave room: the input has none");
        }
        let all = count(placement.known_nodes as u64, "node");
        return format!("fits on {} of {all}: {open}", placement.open.len());
    }
    if let Some(((node, room), fit)) = placement.nearest {
        let at_least = if room.requested_bytes.is_none() {
            "at least "
        } else {
            ""
        };
        let short = bytes_at_least(fit.short_by_bytes);
        return format!("does not fit: it misses by {at_least}{short} on {node}");
    }
    match placement.closed[..] {
        [(node, room)] => {
            let reason = closed_because(room).unwrap_or_default();
            format!("can't be scheduled: {node} has room, but is {reason}")
        }
        _ => "fits on no node that takes pods".to_owned(),
    }
}

/// The nodes that have room but take no pods, a sentence for each reason.
pub fn closed_nodes(placement: &Placement<'_>) -> Vec<String> {
    let closed = placement.closed.iter().copied();
    let (cordoned, troubled): (Vec<_>, Vec<_>) = closed.partition(|(_, room)| room.unschedulable);
    let mut sentences = Vec::new();
    if !cordoned.is_empty() {
        sentences.push(format!(
            "There is room on cordoned nodes, which take no new pods: {}.",
            node_names(&cordoned)
        ));
    }
    if !troubled.is_empty() {
        let troubled = troubled.iter();
        let described =
            troubled.map(|(node, room)| format!("{node} ({})", room.conditions.join(", ")));
        sentences.push(format!(
            "A node's condition taints it, so that only pods which tolerate the taint are placed on {}.",
            names(&described.collect::<Vec<_>>())
        ));
    }
    sentences
}

/// Whether a cluster autoscaler helps. None if it isn't needed.
pub fn new_node(placement: &Placement<'_>) -> Option<String> {
    if !placement.open.is_empty() {
        return None;
    }
    let ((node, room), fit) = placement.best_new?;
    let size = bytes(room.new_node_largest_request_bytes()?);
    let (when, would) = match room.daemon_requested_bytes {
        Some(_) => ("after", "would"),
        None => ("before", "may"),
    };
    let has = format!("A new node like {node} has {size} {when} its DaemonSet and static pods");
    if fit.fits_new_node {
        return Some(format!(
            "{has}, so it {would} fit there, and a cluster autoscaler can add one."
        ));
    }
    Some(format!(
        "{has}, which is {} too little. That is why a cluster autoscaler won't add one.",
        bytes_at_least(fit.new_node_short_by_bytes)
    ))
}

pub fn pending_verdict(placement: &Placement<'_>) -> String {
    let remark = match (placement.fits(), placement.fits_new_node()) {
        (Some(true), _) => ". Look at its CPU, taints and affinity",
        (Some(false), Some(true)) => ". It would fit on a new node",
        (Some(false), Some(false)) => ". It would not fit on a new node either",
        _ => "",
    };
    format!("{}{remark}", verdict(placement))
}

pub fn maximum_verdict(maximum: &AtMaximum) -> String {
    if maximum.more_pods == 0 {
        return "is at its maximum".to_owned();
    }
    let verdict = match (maximum.fits, maximum.room_for_pods) {
        (Some(true), _) => "fits",
        (Some(false), _) => "does not fit",
        (None, Some(_)) => "may fit, if other pods leave room",
        (None, None) => return "unknown: there is no pod or template with a request".to_owned(),
    };
    match maximum.room_for_pods {
        Some(room) => format!(
            "{verdict}: it needs {}, and there is room for {room}",
            count(maximum.more_pods, "more pod")
        ),
        None => verdict.to_owned(),
    }
}

fn node_names(nodes: &[Candidate<'_>]) -> String {
    let all: Vec<&str> = nodes.iter().map(|&(name, _)| name).collect();
    names(&all)
}
