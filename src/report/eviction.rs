//! Why a pod was evicted, and what would have spared it.

use super::oom::rate;
use super::units::{bytes, bytes_at_least};
use crate::memory::oom::eviction::{Eviction, NodeThen, Turn};

/// Pods that hold less than this share of allocatable memory can't have brought on an eviction by themselves.
const FULL: f64 = 0.9;

/// Its use against its request, why it went first, and what filled the node, as far as each is known.
pub fn cause(eviction: &Eviction) -> String {
    let mut sentences = vec![usage(eviction)];
    sentences.extend(turn(eviction));
    sentences.extend(eviction.node_then.as_ref().map(filling));
    sentences.join(" ")
}

fn usage(eviction: &Eviction) -> String {
    let lead = if eviction.is_resource_unknown {
        "The kubelet evicted this pod. The store doesn't say whether its node was short of memory or of disk."
    } else {
        "The node ran short of memory, and the kubelet evicted this pod."
    };
    let Some(usage) = eviction.usage_bytes else {
        return lead.to_owned();
    };
    let against = match eviction.request_bytes {
        Some(request) => format!("against a request of {}", bytes(request)),
        None => "with no request".to_owned(),
    };
    let growing = match eviction.bytes_per_second {
        Some(speed) => format!(", and was growing by {}", rate(speed)),
        None => String::new(),
    };
    format!("{lead} It used {} {against}{growing}.", bytes(usage))
}

fn turn(eviction: &Eviction) -> Option<String> {
    let turn = eviction.node_then.as_ref().map(|node| node.turn);
    let reason = match turn.unwrap_or_default() {
        Turn::OnlyOneAboveRequest => "no other pod was above its request".to_owned(),
        Turn::FurthestAboveRequest => "no other pod was as far above its request".to_owned(),
        Turn::LowestPriority => format!(
            "its priority of {} was the lowest among the pods above their request",
            eviction.priority?
        ),
        Turn::NoneAboveRequest => {
            "no pod was above its request, and then priority and nearness to it decide".to_owned()
        }
        Turn::Unknown => {
            eviction.request_to_spare()?;
            return Some("Pods above their request go first.".to_owned());
        }
    };
    Some(format!("It went first because {reason}."))
}

fn filling(node: &NodeThen) -> String {
    let largest = node.largest_pods.iter().map(|each| {
        let usage = bytes(each.kubelet_wss_bytes);
        format!("{}/{} ({usage})", each.namespace, each.pod)
    });
    let largest = largest.collect::<Vec<_>>().join(", ");
    let (held, allocatable) = (node.pods_bytes, node.allocatable_bytes);
    let of = allocatable.map_or_else(String::new, |all| format!(" of {} allocatable", bytes(all)));
    let sentence = format!(
        "The pods held {}{of}, the largest being {largest}.",
        bytes(held)
    );
    if allocatable.is_some_and(|all| held < all.times(FULL)) {
        return format!(
            "{sentence} So memory outside the pods took the rest, or the kubelet has a soft threshold."
        );
    }
    sentence
}

pub fn remedy(eviction: &Eviction) -> String {
    let Some(enough) = eviction.request_to_spare() else {
        let advice = match eviction.usage_bytes {
            Some(_) => "It was within its request, so a higher one would not help",
            None => "Check that its request covers what it uses",
        };
        return format!("{advice}. `memgap node` shows what fills the node.");
    };
    let size = bytes_at_least(enough);
    let node = eviction.node_then.as_ref();
    let request = match node.and_then(|node| node.largest_request_bytes) {
        Some(room) if enough > room => format!(
            "To be spared it needed a request of {size}, and the node had room for {}: it needs a larger node, or less memory.",
            bytes(room)
        ),
        Some(_) => format!("A request of {size} would have spared it, and fits on that node."),
        None => format!(
            "A request of {size} would have spared it: `memgap node --fit {size}` says whether that fits."
        ),
    };
    if eviction.bytes_per_second.is_none() {
        return request;
    }
    format!(
        "Look for a leak, or a cache with no bound: while it grows, no request is enough. {request}"
    )
}
