//! A workload's pod template, as its manifest has it.

use serde::Deserialize;
use serde_json::Value;

use crate::commands::advise::sizing::spec::{ContainerSpec, PodSpec, Settings};
use crate::model::heap::Heap;
use crate::model::hpa::Reference;
use crate::model::meta::Meta;
use crate::model::neighbours::LimitRange;
use crate::model::pod::Role;
use crate::model::resources::{Requirements, Resource};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Wire")]
pub struct Declared {
    pub namespace: String,
    pub name: String,
    pub containers: Vec<DeclaredContainer>,
    pub pod_level: Requirements,
    /// An Argo Rollout's `workloadRef`: the workload whose template it runs.
    pub workload_ref: Option<Reference>,
}

#[derive(Clone, Debug)]
pub struct DeclaredContainer {
    pub name: String,
    pub role: Role,
    pub resources: Requirements,
    pub heap: Option<Heap>,
}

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
                heap: container.heap,
                set_by: None,
            });
        }
        let pod_level = memory_of(self.pod_level);
        PodSpec {
            containers,
            // Where the pod has resources of its own, those alone decide its class.
            is_guaranteed: is_guaranteed && pod_level == Settings::default(),
            pod_level,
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

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    metadata: Meta,
    spec: WorkloadSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WorkloadSpec {
    template: Option<Template>,
    /// A CronJob's.
    job_template: Option<Box<Wire>>,
    workload_ref: Option<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    spec: TemplateSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TemplateSpec {
    init_containers: Vec<WireContainer>,
    containers: Vec<WireContainer>,
    resources: Requirements,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireContainer {
    name: String,
    restart_policy: String,
    resources: Requirements,
    // Manifests often have numbers here, where the API server would want text.
    command: Vec<Value>,
    args: Vec<Value>,
    env: Vec<Variable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variable {
    name: String,
    value: Value,
}

impl From<Wire> for Declared {
    fn from(Wire { metadata, spec }: Wire) -> Self {
        let of_job = spec.job_template.and_then(|job| job.spec.template);
        let pod = spec.template.or(of_job).unwrap_or_default().spec;
        let mut containers = Vec::new();
        for container in pod.init_containers {
            let role = match container.restart_policy.as_str() {
                "Always" => Role::Sidecar,
                _ => Role::Init,
            };
            containers.push(container.with_role(role));
        }
        for container in pod.containers {
            containers.push(container.with_role(Role::Regular));
        }
        Self {
            namespace: metadata.namespace,
            name: metadata.name,
            containers,
            pod_level: pod.resources,
            workload_ref: spec.workload_ref,
        }
    }
}

impl WireContainer {
    fn with_role(self, role: Role) -> DeclaredContainer {
        let words = self.command.iter().chain(&self.args);
        let env = self.env.iter();
        let heap = Heap::find(
            words.filter_map(Value::as_str),
            env.filter_map(|variable| Some((variable.name.as_str(), variable.value.as_str()?))),
        );
        DeclaredContainer {
            name: self.name,
            role,
            resources: self.resources,
            heap,
        }
    }
}
