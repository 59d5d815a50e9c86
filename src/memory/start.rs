//! A running container's start, with what else a history needs of it where there is no kube-state-metrics.

use jiff::Timestamp;

use crate::model::pod::{Phase, Pod, Role};

/// The labels that name a pod's template: of a Deployment, a Rollout, a StatefulSet or DaemonSet, a Job, and a
/// DeploymentConfig.
const REVISION_LABELS: [&str; 5] = [
    "pod-template-hash",
    "rollouts-pod-template-hash",
    "controller-revision-hash",
    "job-name",
    "deployment",
];

#[derive(Clone, Debug)]
pub struct Start {
    pub time: Timestamp,
    pub role: &'static str,
    pub pod_state: &'static str,
    /// Empty for a pod with no controller.
    pub revision: Box<str>,
}

impl Start {
    pub fn of(pod: &Pod, container: &str) -> Option<Self> {
        let container = pod.containers.iter().find(|each| each.name == container)?;
        let revision = REVISION_LABELS
            .iter()
            .find_map(|&label| pod.labels.get(label));
        Some(Self {
            time: container.running_since.filter(|_| !pod.is_finished())?,
            role: match container.role {
                Role::Regular => "regular",
                Role::Sidecar => "sidecar",
                Role::Init => "init",
                Role::Ephemeral => "ephemeral",
            },
            pod_state: match pod.ready.and_then(|ready| ready.is_ready) {
                _ if pod.terminating => "terminating",
                _ if pod.phase == Phase::Pending => "pending",
                Some(true) => "ready",
                _ => "unready",
            },
            revision: revision.map_or("", String::as_str).into(),
        })
    }
}
