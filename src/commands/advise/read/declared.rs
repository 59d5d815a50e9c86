//! What the pods of a template get, once the API server has admitted them.

use crate::commands::advise::sizing::spec::{ContainerSpec, PodSpec, Settings};
use crate::model::declared::Declared;
use crate::model::neighbours::LimitRange;
use crate::model::resources::{Requirements, Resource};

impl Declared {
    /// As its pods come out of the API server's defaults and of admission.
    pub fn pod_spec(&self, limit_ranges: &[LimitRange]) -> PodSpec {
        let mut containers = Vec::new();
        let mut is_guaranteed = true;
        for container in &self.containers {
            let resources = admitted(container.resources, limit_ranges);
            is_guaranteed &= has_equal_requests_and_limits(resources);
            containers.push(ContainerSpec {
                name: container.name.clone(),
                role: container.role,
                settings: memory_of(resources),
                program: container.program.clone(),
                set_by: None,
            });
        }
        let pod_level = memory_of(self.pod_level);
        PodSpec {
            containers,
            // Where the pod has resources of its own, those alone decide its class.
            is_guaranteed: is_guaranteed && pod_level == Settings::default(),
            pod_level,
            ..PodSpec::default()
        }
    }
}

fn admitted(mut resources: Requirements, limit_ranges: &[LimitRange]) -> Requirements {
    resources.requests = resources.requests.or(resources.limits);
    for range in limit_ranges {
        resources.requests = resources.requests.or(range.container.default_request);
        resources.limits = resources.limits.or(range.container.default_limit);
    }
    resources
}

fn has_equal_requests_and_limits(resources: Requirements) -> bool {
    [Resource::Cpu, Resource::Memory]
        .into_iter()
        .all(|resource| {
            let limit = resources.limits.get(resource);
            limit.is_some_and(|limit| limit.0 > 0) && limit == resources.requests.get(resource)
        })
}

/// 0 counts as none.
fn memory_of(resources: Requirements) -> Settings {
    let [request, limit] = [resources.requests, resources.limits]
        .map(|amounts| amounts.memory_bytes().filter(|bytes| bytes.0 > 0));
    Settings { request, limit }
}
