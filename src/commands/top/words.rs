//! The words at the end of a row of `top`, and under its table.

use jiff::Timestamp;

use super::fallback::Fallback;
use super::summary::health::RowHealth;
use super::summary::rows::{NoHpaView, Row};
use crate::memory::oom::risk::Risk;
use crate::model::units::Bytes;
use crate::report::units::{bytes, count, percent, roughly};
use crate::report::{gap, oom};
use crate::sources::kubernetes::api::Cause;

pub const LEGEND: &str = "Kubernetes acts on HPA, which is the kubelet's working set (KUBELET-WSS) / request. \
                          CONSOLE is RSS / limit.";
/// Every pod has a little that is in no container: its pause process, and the runtime's monitor.
const SMALLEST_LEFTOVER: Bytes = Bytes::mib(8);

/// Why the views differ, after why the HPA's is missing if it is.
pub fn cause(row: &Row) -> Option<String> {
    row.totals.used?;
    let cause = gap::cause(&row.totals);
    if row.views().kubelet_wss_request_ratio.is_some() {
        return cause;
    }
    let lack = match &row.no_hpa_view {
        None => "no request".to_owned(),
        Some(NoHpaView::RequestIsOnThePod) => "request is on the pod".to_owned(),
        Some(NoHpaView::MissingRequest { container }) => format!("no request in {container}"),
        Some(NoHpaView::NotCounted) => {
            "not counted: pending, terminating or not all measured".to_owned()
        }
    };
    Some(match cause {
        Some(cause) => format!("{lack}; {cause}"),
        None => lack,
    })
}

/// What is wrong, the worst first. A recording has no `now`.
pub fn notes(row: &Row, now: Option<Timestamp>) -> Vec<String> {
    let health = &row.health;
    let mut notes = Vec::new();
    notes.extend(down(row));
    notes.extend(health.at_risk.as_deref().and_then(eviction));
    notes.extend(kills(health, now));
    if let Some(restarts @ 1..) = health.restarts {
        notes.push(count(restarts, "restart"));
    }
    if let Some(ratio) = health.unreclaimable_limit_ratio
        && health.is_near_limit()
    {
        notes.push(format!("at {} of its limit", percent(ratio)));
    }
    if let Some(unwritten) = health.at_risk.as_ref().and_then(|it| it.unwritten_bytes) {
        notes.push(format!(
            "at its limit with {} not yet on disk",
            bytes(unwritten)
        ));
    }
    if let Some(seconds) = health.seconds_to_limit {
        notes.push(format!("reaches its limit in {}", roughly(seconds)));
    }
    if let Some(peak) = health.peak_bytes
        && health.was_killed()
    {
        // A container's peak dies with it. A pod's covers the kill.
        let is_new_run = row.container.is_some() && health.restarts > Some(0);
        let since = if is_new_run { " since restart" } else { "" };
        notes.push(format!("peak{since} {}", bytes(peak)));
    }
    if let Some(swap @ Bytes(1..)) = health.swap_bytes {
        notes.push(format!("{} in swap", bytes(swap)));
    }
    notes.extend(leftover(row));
    notes
}

fn eviction(risk: &Risk) -> Option<String> {
    Some(
        match (risk.eviction_headroom_bytes?, risk.seconds_to_eviction) {
            (Bytes::ZERO, _) => "about to be evicted".to_owned(),
            (_, Some(seconds)) => format!("evicted in {}", roughly(seconds)),
            (headroom, None) => format!("{} from eviction", bytes(headroom)),
        },
    )
}

fn down(row: &Row) -> Option<String> {
    let who = match row.health.down_containers {
        0 => return None,
        _ if row.container.is_some() => "down".to_owned(),
        number => format!("{} down", count(number, "container")),
    };
    Some(match row.health.down.as_deref().map(oom::down) {
        Some(reason) => format!("{who}: {reason}"),
        None => who,
    })
}

fn kills(health: &RowHealth, now: Option<Timestamp>) -> Option<String> {
    let processes = health.killed_processes.unwrap_or(0);
    let what = match (processes, health.ooms) {
        (0, 0) => return None,
        (0, 1) => "OOM-killed".to_owned(),
        (0, times) => format!("OOM-killed {times} times"),
        (1, _) => "1 process OOM-killed".to_owned(),
        (processes, _) => format!("{processes} processes OOM-killed"),
    };
    let (Some(now), Some(then)) = (now, health.last_oom_seconds) else {
        return Some(what);
    };
    let age = roughly(now.as_second().saturating_sub(then).max(0).unsigned_abs());
    let last = if health.ooms > 1 { "last " } else { "" };
    Some(format!("{what} ({last}{age} ago)"))
}

fn leftover(row: &Row) -> Option<String> {
    let (all, unowned) = (row.pod_wss?, row.unowned?);
    // Over a large workload, the pause processes alone add up.
    if unowned < SMALLEST_LEFTOVER || unowned.0 < all.0 / 10 {
        return None;
    }
    let holder = if row.pod.is_some() {
        "the pod holds"
    } else {
        "its pods hold"
    };
    Some(format!(
        "{holder} {}, of which {} was left by an earlier container",
        bytes(all),
        bytes(unowned)
    ))
}

/// Where the figures came from, and what exporters would add. `lack` says why none were read.
pub fn fallback(fallback: &Fallback, lack: &str) -> [String; 2] {
    let adds =
        "the parts that cause the gap, unreclaimable memory, peaks, and the cause of each OOM kill";
    let source = match fallback {
        Fallback::Kubelets { .. } => format!(
            "These figures are the kubelets', up to 30 s old. memgap's DaemonSet would add {adds}."
        ),
        Fallback::MetricsApi { kubelets } => {
            let why = match kubelets.cause {
                Cause::Forbidden => "RBAC forbids get on nodes/proxy".to_owned(),
                _ => kubelets.to_string(),
            };
            format!(
                "These figures are the metrics API's, which has only the working set. The kubelets would add RSS \
                 ({why}). memgap's DaemonSet would add RSS, {adds}."
            )
        }
    };
    [source, format!("No exporter was read: {lack}.")]
}
