//! Whom a death or a risk is about.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::meta::Labels;
use crate::model::pod::Pod;

/// A container, or with no container's name, a pod.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subject {
    pub node: String,
    pub namespace: String,
    pub pod: String,
    pub workload_kind: String,
    pub workload: String,
    pub container: String,
    pub labels: Arc<Labels>,
}

impl Subject {
    pub fn of(pod: &Pod, container: &str) -> Self {
        Self {
            node: pod.node.clone(),
            namespace: pod.namespace.clone(),
            pod: pod.name.clone(),
            workload_kind: pod.workload.kind.clone(),
            workload: pod.workload.name.clone(),
            container: container.to_owned(),
            labels: Arc::clone(&pod.labels),
        }
    }

    pub fn key(&self) -> [&str; 3] {
        [&self.namespace, &self.pod, &self.container]
    }

    /// Whether it is the same container, in any pod of the workload.
    pub fn is_replica_of(&self, other: &Self) -> bool {
        self.workload == other.workload
            && self.container == other.container
            && self.namespace == other.namespace
            && self.workload_kind == other.workload_kind
    }

    pub fn is_in_workload_of(&self, pod: &Pod) -> bool {
        self.workload == pod.workload.name
            && self.workload_kind == pod.workload.kind
            && self.namespace == pod.namespace
    }

    pub fn is_in_pod(&self, namespace: &str, name: &str) -> bool {
        self.pod == name && self.namespace == namespace
    }
}
