//! The objects beside an HPA that change what it sees or does.

use jiff::Timestamp;

use super::hpa::{Hpa, Reference};
use super::meta::Labels;
use super::pod::{Pod, Role};
use super::resources::{Amounts, Resource};
use super::scale::Scalable;
use super::units::Bytes;

/// A workload as it is declared, whatever its kind.
#[derive(Clone, Debug)]
pub struct WorkloadManifest {
    pub scalable: Scalable,
    pub template: Option<Pod>,
    /// An Argo Rollout's `workloadRef`: the workload whose template it runs.
    pub workload_ref: Option<Reference>,
    /// The replicas that each `kubectl apply` of it sets.
    pub pinned_replicas: Option<i32>,
}

impl WorkloadManifest {
    pub fn template_labels(&self) -> Option<&Labels> {
        Some(&self.template.as_ref()?.labels)
    }
}

#[derive(Clone, Debug)]
pub struct Vpa {
    pub namespace: String,
    pub name: String,
    pub target: Reference,
    /// False in the update mode `Off`, in which it only recommends.
    pub is_on: bool,
    pub container_policies: Vec<VpaContainerPolicy>,
}

#[derive(Clone, Debug)]
pub struct VpaContainerPolicy {
    /// A name, or `*` for those that have no policy of their own.
    pub container: String,
    pub controlled: Vec<Resource>,
    pub min_allowed: Amounts,
}

impl Vpa {
    /// Whether it sets this container's request.
    pub fn controls(&self, container: &str, resource: Resource) -> bool {
        let policy = self.policy_of(container);
        self.is_on && policy.is_none_or(|policy| policy.controlled.contains(&resource))
    }

    pub fn min_allowed_memory(&self, container: &str) -> Option<Bytes> {
        self.policy_of(container)?.min_allowed.memory_bytes()
    }

    fn policy_of(&self, container: &str) -> Option<&VpaContainerPolicy> {
        self.policy_named(container)
            .or_else(|| self.policy_named("*"))
    }

    fn policy_named(&self, name: &str) -> Option<&VpaContainerPolicy> {
        self.container_policies
            .iter()
            .find(|policy| policy.container == name)
    }
}

#[derive(Clone, Debug, Default)]
pub struct LimitRange {
    pub namespace: String,
    pub name: String,
    pub container: Bounds,
    pub pod: Bounds,
}

/// One item of a LimitRange, with the API server's defaults filled in.
#[derive(Clone, Copy, Debug, Default)]
pub struct Bounds {
    pub min: Amounts,
    pub max: Amounts,
    pub default_limit: Amounts,
    pub default_request: Amounts,
    pub max_limit_request_ratio: Amounts,
}

impl LimitRange {
    /// Does to a template what admission does to its pods. Returns the containers that gained a request.
    pub fn apply_defaults(&self, pod: &mut Pod) -> Vec<String> {
        let mut defaulted = Vec::new();
        for container in pod
            .containers
            .iter_mut()
            .filter(|container| container.role != Role::Ephemeral)
        {
            let (own, default) = (container.requests, self.container.default_request);
            let gains_cpu = own.cpu.is_none() && default.cpu.is_some();
            let gains_memory = own.memory.is_none() && default.memory.is_some();
            if gains_cpu || gains_memory {
                defaulted.push(container.name.clone());
            }
            container.requests = own.or(default);
            let default_limit = self.container.default_limit.memory_bytes();
            container.limit_bytes = container.limit_bytes.or(default_limit);
            container.spec_limit_bytes = container.spec_limit_bytes.or(default_limit);
        }
        defaulted
    }
}

/// KEDA's autoscaler. KEDA moves the target between 0 and 1 itself, and leaves the rest to an HPA that it makes.
#[derive(Clone, Debug)]
pub struct ScaledObject {
    pub name: String,
    pub min_replica_count: i32,
    /// The HPA that KEDA makes of it.
    pub hpa: Hpa,
}

/// An Event about an HPA.
#[derive(Clone, Debug)]
pub struct HpaEvent {
    /// None if it is about something else after all.
    pub hpa: Option<String>,
    pub time: Option<Timestamp>,
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
    pub count: u32,
}
