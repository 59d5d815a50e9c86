//! Containers' reports as far as a pod's spec and status tell them.

use super::lifetime::ContainerLifetime;
use crate::memory::container::{Absence, ContainerReport};
use crate::memory::figures::Figures;
use crate::memory::pod::{PodCgroup, PodReport};
use crate::model::pod::{Container, Pod};

pub fn container(container: &Container, memory: Result<Figures, Absence>) -> ContainerReport {
    let request = container.requests.memory_bytes();
    let lifetime = ContainerLifetime::from_status(container);
    let killed_at = lifetime.last_oom.as_ref().map(|kill| kill.time);
    ContainerReport {
        last_oom_timestamp_seconds: killed_at.map(|time| time.as_second()),
        lifetime,
        ..ContainerReport::new(&container.name, request, container.limit_bytes, memory)
    }
}

/// None unless it was killed for memory, or should be running.
pub fn stopped_container(pod: &Pod, stopped: &Container) -> Option<ContainerReport> {
    let has_failed = stopped.terminations().next().is_some() && !stopped.is_done();
    let should_run = !pod.is_finished() && (stopped.role.is_lasting() || has_failed);
    if !should_run && stopped.last_oom().is_none() {
        return None;
    }
    Some(container(stopped, Err(Absence::NotRunning)))
}

/// `figures` gives those of a running container, by its name.
pub fn containers(
    pod: &Pod,
    figures: impl Fn(&str) -> Result<Figures, Absence>,
) -> Vec<ContainerReport> {
    let reports = pod.containers.iter().filter_map(|each| {
        if each.running_id.is_some() && !pod.is_finished() {
            return Some(container(each, figures(&each.name)));
        }
        stopped_container(pod, each)
    });
    reports.collect()
}

/// For a pod whose cgroups are out of reach.
pub fn pod(pod: &Pod) -> PodReport {
    let containers = containers(pod, |_| Err(Absence::Unreadable));
    let mut report = PodReport::new(pod, PodCgroup::Unreadable, containers, None);
    report.lifetime.pod_level_limit_bytes = pod.pod_level_limit();
    report
}
