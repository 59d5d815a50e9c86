//! A pod's request, which the scheduler, the kubelet and the HPA each count in their own way.

use crate::model::pod::{Container, Granted, Pod, Resize, Role};
use crate::model::resources::Resource::{self, Cpu, Memory};
use crate::model::units::{Bytes, Milli};

/// How the scheduler counts a pod whose containers' old and new sizes differ.
#[derive(Clone, Copy, Debug, Default)]
pub enum ResizeRule {
    /// The sum of each container's largest size.
    #[default]
    SumOfLargest,
    /// The largest of the pod's sums, so that moving memory between its containers costs nothing.
    LargestOfSums,
}

impl ResizeRule {
    pub fn of_version(minor: Option<u16>) -> Self {
        if minor >= Some(37) {
            Self::LargestOfSums
        } else {
            Self::SumOfLargest
        }
    }
}

/// What the scheduler sets aside. During a resize that is the largest of the old and new sizes.
pub fn scheduled_bytes(pod: &Pod, rule: ResizeRule) -> Bytes {
    let request = scheduled_pod_level(pod).or_else(|| match rule {
        ResizeRule::SumOfLargest => sum_of_largest(pod),
        ResizeRule::LargestOfSums => largest_sum(pod),
    });
    (request.unwrap_or_default() + overhead(pod, Memory)).bytes()
}

/// What the scheduler sets aside for a pod that is yet to be placed, or for a template.
pub fn spec_bytes(pod: &Pod) -> Bytes {
    in_spec(pod, Memory).bytes()
}

fn scheduled_pod_level(pod: &Pod) -> Option<Milli> {
    let wanted = pod_level(pod, Memory)?;
    largest_size(pod, Some(wanted), granted_to_pod(pod))
}

fn largest_size(pod: &Pod, wanted: Option<Milli>, granted: Granted) -> Option<Milli> {
    if granted.applied.is_none() {
        return wanted;
    }
    unless_infeasible(pod, wanted)
        .max(granted.applied)
        .max(granted.allocated)
}

fn sum_of_largest(pod: &Pod) -> Option<Milli> {
    aggregate(pod, |container| {
        let wanted = container.requests.get(Memory);
        if !container.role.is_lasting() {
            return wanted;
        }
        largest_size(pod, wanted, container.granted)
    })
}

fn granted_to_pod(pod: &Pod) -> Granted {
    pod.granted.as_deref().copied().unwrap_or_default()
}

fn largest_sum(pod: &Pod) -> Option<Milli> {
    let wanted = |container: &Container| unless_infeasible(pod, container.requests.get(Memory));
    let allocated = |container: &Container| container.granted.allocated.or(wanted(container));
    let applied = |container: &Container| container.granted.applied.or(allocated(container));
    aggregate(pod, wanted)
        .max(aggregate(pod, allocated))
        .max(aggregate(pod, applied))
}

/// A size that the node can never give is not set aside.
fn unless_infeasible(pod: &Pod, wanted: Option<Milli>) -> Option<Milli> {
    if pod.resize == Some(Resize::Infeasible) {
        return None;
    }
    wanted
}

/// What eviction compares the working set with: what the kubelet has admitted. None if the pod asks for no memory.
pub fn eviction_bytes(pod: &Pod) -> Option<Bytes> {
    let request = if pod.pod_level.is_some() {
        admitted_pod_level(pod)?
    } else {
        aggregate(pod, |each| {
            each.granted.allocated.or(each.requests.get(Memory))
        })?
    };
    if request == Milli::ZERO {
        return Some(Bytes::ZERO);
    }
    Some((request + overhead(pod, Memory)).bytes())
}

fn admitted_pod_level(pod: &Pod) -> Option<Milli> {
    let wanted = pod_level(pod, Memory)?;
    match pod.resize {
        Some(Resize::Deferred | Resize::Infeasible) => {
            granted_to_pod(pod).allocated.or(Some(wanted))
        }
        Some(Resize::InProgress) | None => Some(wanted),
    }
}

/// What the HPA controller's version lets count.
#[derive(Clone, Copy, Debug)]
pub struct HpaRules {
    pub counts_sidecars: bool,
    pub counts_pod_level: bool,
}

impl HpaRules {
    /// A cluster that admits sidecars or pod-level resources by default also counts them.
    pub const CURRENT: Self = Self {
        counts_sidecars: true,
        counts_pod_level: true,
    };
}

/// The one that fails the HPA's whole metric.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContainerInPod {
    pub pod: String,
    pub container: String,
}

impl ContainerInPod {
    pub fn new(pod: &str, container: &str) -> Self {
        Self {
            pod: pod.to_owned(),
            container: container.to_owned(),
        }
    }
}

/// The containers whose requests the HPA adds up, running or not. `only` is a ContainerResource metric's.
pub fn hpa_containers<'a>(
    pod: &'a Pod,
    only: Option<&'a str>,
    rules: HpaRules,
) -> impl Iterator<Item = &'a Container> {
    pod.containers.iter().filter(move |container| {
        let counts = match container.role {
            Role::Regular => true,
            Role::Sidecar => rules.counts_sidecars,
            Role::Init | Role::Ephemeral => false,
        };
        counts && only.is_none_or(|name| name == container.name)
    })
}

/// What the HPA divides one pod's usage by. Mirrors `calculateRequests`. A pod without `container` requests 0.
/// The error is the first container that has no request.
pub fn hpa_request(
    pod: &Pod,
    resource: Resource,
    container: Option<&str>,
    rules: HpaRules,
) -> Result<Milli, ContainerInPod> {
    if rules.counts_pod_level && container.is_none() && has_pod_level_requests(pod) {
        return Ok(in_spec(pod, resource));
    }
    let counted = hpa_containers(pod, container, rules);
    let requests = counted.map(|each| {
        let request = each.requests.get(resource);
        request.ok_or_else(|| ContainerInPod::new(&pod.name, &each.name))
    });
    requests.sum()
}

fn has_pod_level_requests(pod: &Pod) -> bool {
    pod_level(pod, Cpu).is_some() || pod_level(pod, Memory).is_some()
}

/// The effective request by the spec alone.
fn in_spec(pod: &Pod, resource: Resource) -> Milli {
    let request = pod_level(pod, resource).or_else(|| of_containers(pod, resource));
    request.unwrap_or_default() + overhead(pod, resource)
}

fn overhead(pod: &Pod, resource: Resource) -> Milli {
    pod.overhead.get(resource).unwrap_or_default()
}

/// With the default that the API server gives a pod that has pod-level limits, which a template in a file lacks.
fn pod_level(pod: &Pod, resource: Resource) -> Option<Milli> {
    let own = pod.pod_level.as_ref()?;
    let request = own.requests.get(resource);
    if request.is_some() || own.limits.is_empty() {
        return request;
    }
    of_containers(pod, resource).or(own.limits.get(resource))
}

fn of_containers(pod: &Pod, resource: Resource) -> Option<Milli> {
    aggregate(pod, |container| container.requests.get(resource))
}

fn aggregate(pod: &Pod, request: impl Fn(&Container) -> Option<Milli>) -> Option<Milli> {
    most_at_once(pod.containers.iter().map(|each| (each.role, request(each))))
}

/// The most that containers ask for at one time: an init container runs beside the sidecars before it.
pub fn most_at_once(requests: impl Iterator<Item = (Role, Option<Milli>)>) -> Option<Milli> {
    let mut lasting = Milli::ZERO;
    let mut peak = None;
    for (role, request) in requests.filter(|&(role, _)| role != Role::Ephemeral) {
        let Some(request) = request else {
            continue;
        };
        peak = peak.max(Some(lasting + request));
        if role.is_lasting() {
            lasting += request;
        }
    }
    peak
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn requests(spec: Value, status: Value) -> (u64, Option<u64>) {
        let pod = serde_json::from_value(json!({"spec": spec, "status": status})).unwrap();
        (
            scheduled_bytes(&pod, ResizeRule::default()).0,
            eviction_bytes(&pod).map(|bytes| bytes.0),
        )
    }

    fn asks(name: &str, memory: u64) -> Value {
        let policy = if name == "sidecar" { "Always" } else { "" };
        json!({"name": name, "restartPolicy": policy, "resources": {"requests": {"memory": memory}}})
    }

    #[test]
    fn an_init_container_counts_with_the_sidecars_before_it() {
        let with = |init: [Value; 2]| {
            requests(
                json!({"initContainers": init, "containers": [asks("app", 50)]}),
                json!({}),
            )
        };
        assert_eq!(
            with([asks("init", 300), asks("sidecar", 200)]),
            (300, Some(300))
        );
        assert_eq!(
            with([asks("sidecar", 200), asks("init", 300)]),
            (500, Some(500))
        );
    }

    #[test]
    fn eviction_adds_overhead_only_to_a_request() {
        let with = |app: Value| {
            requests(
                json!({"overhead": {"memory": 7}, "containers": [app]}),
                json!({}),
            )
        };
        assert_eq!(with(asks("app", 50)), (57, Some(57)));
        assert_eq!(with(json!({"name": "app"})), (7, None));
    }

    #[test]
    fn eviction_ignores_containers_once_anything_is_set_for_the_pod() {
        let with = |own: Value| {
            requests(
                json!({"resources": own, "containers": [asks("app", 50)]}),
                json!({}),
            )
        };
        assert_eq!(with(json!({"requests": {"memory": 80}})), (80, Some(80)));
        assert_eq!(with(json!({"requests": {"cpu": 1}})), (50, None));
        assert_eq!(with(json!({"limits": {"memory": 90}})), (50, Some(50)));
    }

    #[test]
    fn a_pending_resize_counts_for_the_scheduler_unless_it_is_infeasible() {
        let during = |reason: &str| {
            let old = json!({"name": "app", "allocatedResources": {"memory": 50}, "resources": {"requests": {"memory": 50}}});
            let status = json!({"containerStatuses": [old], "conditions": [{"type": "PodResizePending", "reason": reason}]});
            requests(json!({"containers": [asks("app", 900)]}), status)
        };
        assert_eq!(during("Deferred"), (900, Some(50)));
        assert_eq!(during("Infeasible"), (50, Some(50)));
    }
}
