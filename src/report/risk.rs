//! What is about to be killed or evicted, and what to change.

use super::heap;
use super::oom::{self, SLOW_DISK, rate};
use super::units::{bytes, count, percent, roughly};
use crate::memory::oom::report::OomReport;
use crate::memory::oom::risk::Risk;
use crate::model::units::Bytes;

pub fn cause(risk: &Risk) -> String {
    match (risk.eviction_headroom_bytes, risk.limit_bytes) {
        (Some(headroom), _) => of_eviction(risk, headroom),
        (None, limit) => of_a_kill(risk, limit.unwrap_or_default()),
    }
}

fn of_a_kill(risk: &Risk, limit: Bytes) -> String {
    let is_pod = risk.subject.container.is_empty();
    let state = format!(
        "{} {} that can't be reclaimed, {} of its limit of {}",
        if is_pod { "The pod holds" } else { "It holds" },
        bytes(risk.unreclaimable_bytes),
        percent(risk.unreclaimable_limit_ratio.unwrap_or_default()),
        bytes(limit)
    );
    let fate = match (risk.may_swap, is_pod) {
        (true, _) => "it starts to swap",
        (false, true) => "one of its containers is killed",
        (false, false) => "it is killed",
    };
    if let (Some(speed), Some(left)) = (risk.bytes_per_second, risk.seconds_to_limit) {
        let (speed, left) = (rate(speed), roughly(left));
        return format!("{state}. At {speed}, {fate} in about {left}.");
    }
    match (risk.unwritten_bytes, risk.recent_max_bytes) {
        (Some(unwritten), _) => format!(
            "{state}, and {} of unwritten pages that are dirty or under writeback. If the disk doesn't take them in \
             time, {fate}.",
            bytes(unwritten)
        ),
        (None, Some(highest)) => format!("{state}, but has just spiked to {}.", bytes(highest)),
        (None, None) => format!("{state}. With a little more, {fate}."),
    }
}

fn of_eviction(risk: &Risk, headroom: Bytes) -> String {
    let usage = risk.kubelet_wss_bytes.unwrap_or(risk.unreclaimable_bytes);
    let against = match risk.request_bytes {
        Some(request) => format!("against a request of {}", bytes(request)),
        None => "with no request".to_owned(),
    };
    let limit = match risk.limit_bytes {
        None => ", and has no limit".to_owned(),
        Some(limit) if limit > usage + headroom => {
            format!(", and the node can't honour its limit of {}", bytes(limit))
        }
        Some(_) => String::new(),
    };
    let node = match headroom {
        Bytes::ZERO => "The kubelet is evicting".to_owned(),
        left => format!("The node is {} from eviction", bytes(left)),
    };
    let turn = match risk.pods_evicted_before.unwrap_or(0) {
        0 => "first".to_owned(),
        others => format!("after {}", count(others as u64, "other")),
    };
    let when = match (risk.seconds_to_eviction, risk.bytes_per_second) {
        (None | Some(0), _) => String::new(),
        (Some(left), Some(speed)) => format!(
            " It grows by {}, and is evicted in about {}.",
            rate(speed),
            roughly(left)
        ),
        (Some(left), None) => format!(" Others grow, so it is evicted in about {}.", roughly(left)),
    };
    let usage = bytes(usage);
    format!("It uses {usage} {against}{limit}. {node}, and this pod goes {turn}.{when}")
}

pub fn remedy(report: &OomReport, risk: &Risk) -> String {
    if risk.is_of_eviction() {
        return against_eviction(risk).to_owned();
    }
    if risk.unwritten_bytes.is_some() && risk.seconds_to_limit.is_none() {
        return SLOW_DISK.to_owned();
    }
    let limit = risk.limit_bytes.unwrap_or_default();
    if let Some(remedy) = heap::remedy(risk.heap, risk.hidden_settings, limit) {
        return remedy;
    }
    if let Some(kill) = report.telling_kill(risk.subject.key())
        && risk.seconds_to_limit.is_none()
    {
        return oom::remedy(report, kill);
    }
    match (risk.seconds_to_limit, risk.may_swap) {
        (Some(_), _) => {
            "Unless it is warming up, look for a leak. A restart or a higher limit buys time."
        }
        (None, true) => "Raise the limit if swapping slows it down.",
        (None, false) => "Raise the limit. `memgap advise` sizes it from the workload's past.",
    }
    .to_owned()
}

fn against_eviction(risk: &Risk) -> &'static str {
    if risk.bytes_per_second.is_some() {
        "Unless it is warming up, look for a leak. A restart buys time. Then give it a request that covers what it \
         needs, and a limit near that."
    } else if risk.kubelet_wss_bytes > risk.request_bytes {
        "Move it or another pod off the node. Then raise its request to what it uses, so that the scheduler leaves \
         room for it."
    } else {
        "It is within its request. `memgap node` shows what fills the node."
    }
}
