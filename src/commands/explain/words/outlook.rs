//! What has happened to an HPA and its pods lately, and what comes next.

use jiff::Timestamp;

use crate::hpa::controller::outcome::Hold;
use crate::hpa::explain::explanation::Explanation;
use crate::hpa::explain::projection::ProjectedStep;
use crate::memory::container::ContainerReport;
use crate::model::neighbours::HpaEvent;
use crate::model::units::Bytes;
use crate::report::units::{bytes, count, seconds};

pub fn projection(explanation: &Explanation) -> Option<String> {
    let projection = &explanation.projection;
    let (start, last) = (explanation.decision.replicas?, projection.steps.last()?);
    let steps: Vec<String> = projection
        .steps
        .iter()
        .map(|each| step(explanation, each))
        .collect();
    let end = if !projection.settles {
        "and so on"
    } else if last.replicas == explanation.situation.hpa.max_replicas {
        "and there it stays, at maxReplicas"
    } else {
        "and there it stays"
    };
    let model = if explanation.situation.hpa.memory_metric().is_some() {
        "Each pod is taken to keep its memory, as most do, so more pods don't bring the figure down."
    } else {
        "The total load is taken to stay, and to spread evenly over the pods."
    };
    Some(format!(
        "From {}: {}, {end}. {model}",
        count(start.current, "replica"),
        steps.join(", ")
    ))
}

fn step(explanation: &Explanation, step: &ProjectedStep) -> String {
    let replicas = step.replicas;
    if !step.after.is_zero() {
        format!("{replicas} after {}", seconds(step.after.as_secs()))
    } else if explanation.decision.is_held_by(Hold::Window) {
        format!("{replicas} once the window has passed")
    } else {
        format!("{replicas} at the next sync")
    }
}

/// The last scale time and the recent events.
pub fn lately(explanation: &Explanation) -> Vec<String> {
    let situation = &explanation.situation;
    let last_scale = situation.hpa.last_scale_time();
    let last_scale =
        last_scale.map(|time| format!("It last scaled {}.", when(time, situation.now)));
    let events = situation.neighbours.events.iter();
    let events = events.map(|each| event(each, situation.now));
    last_scale.into_iter().chain(events).collect()
}

fn event(event: &HpaEvent, now: Option<Timestamp>) -> String {
    let kind = if event.is_warning { "Warning" } else { "Event" };
    let time = event
        .time
        .map(|time| format!(" {}", when(time, now)))
        .unwrap_or_default();
    let repeats = if event.count > 1 {
        format!(", {} times", event.count)
    } else {
        String::new()
    };
    format!("{kind} {}{time}{repeats}: {}", event.reason, event.message)
}

fn when(time: Timestamp, now: Option<Timestamp>) -> String {
    match now {
        Some(now) if now >= time => format!(
            "at {time} ({} ago)",
            seconds(now.duration_since(time).as_secs())
        ),
        _ => format!("at {time}"),
    }
}

/// Whether a container has more to show than its peak.
pub fn is_troubled(container: &ContainerReport) -> bool {
    let lifetime = &container.lifetime;
    let swap = container.memory.and_then(|memory| memory.swap_bytes);
    lifetime.down.is_some()
        || lifetime.known_ooms() > 0
        || lifetime.restarts > Some(0)
        || swap > Some(Bytes::ZERO)
}

pub fn highest_peak(explanation: &Explanation) -> Option<String> {
    let containers = explanation.containers.iter();
    let (peak, pod, container) = containers
        .filter_map(|(pod, each)| Some((each.memory?.peak_bytes?, pod, each)))
        .max_by_key(|(peak, ..)| *peak)?;
    Some(format!(
        "No container has restarted, been OOM-killed or swapped. The highest peak, with page cache, is {} in container {} of {pod}.",
        bytes(peak),
        container.container
    ))
}
