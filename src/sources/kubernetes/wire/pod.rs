//! A pod as the API writes it. Fields that aren't named here are skipped without being stored.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

use super::pod_spec::{Container, PodSpec};
use crate::model::condition::Condition;
use crate::model::evicted::Evicted;
use crate::model::meta::Meta;
use crate::model::pod::{self as model, Granted, Phase, Readiness, Resize, Role, Stops};
use crate::model::resources::{Amounts, Requirements, Resource};
use crate::model::workload::Workload;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Pod {
    metadata: Meta,
    spec: PodSpec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Phase,
    reason: Option<String>,
    message: Option<String>,
    start_time: Option<Timestamp>,
    conditions: Vec<Condition>,
    /// Before 1.33, in place of the two conditions.
    resize: String,
    resources: Option<Requirements>,
    allocated_resources: Amounts,
    init_container_statuses: Vec<ContainerStatus>,
    container_statuses: Vec<ContainerStatus>,
    ephemeral_container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: String,
    #[serde(rename = "containerID")]
    container_id: String,
    restart_count: u32,
    state: State,
    last_state: State,
    resources: Option<Requirements>,
    allocated_resources: Amounts,
}

#[derive(Default, Deserialize)]
struct State {
    waiting: Option<Waiting>,
    running: Option<Running>,
    terminated: Option<Terminated>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Waiting {
    reason: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Running {
    started_at: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terminated {
    #[serde(rename = "containerID")]
    container_id: String,
    reason: String,
    exit_code: Option<i32>,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
}

impl<'de> Deserialize<'de> for model::Pod {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Pod::deserialize(deserializer).map(Self::from)
    }
}

impl From<Pod> for model::Pod {
    fn from(pod: Pod) -> Self {
        let (metadata, spec, status) = (pod.metadata, pod.spec, pod.status);
        let pod_level = spec.resources;
        let sets_pod_level = !(pod_level.requests.is_empty() && pod_level.limits.is_empty());
        let granted = granted(status.allocated_resources, status.resources);
        Self {
            workload: Workload::of(&metadata),
            is_static: metadata.annotations.mirror.is_some(),
            is_helm_hook: metadata.annotations.helm_hook.is_some(),
            cgroup_uid: metadata.annotations.mirror.unwrap_or(metadata.uid),
            namespace: metadata.namespace,
            name: metadata.name,
            resource_version: metadata.resource_version,
            labels: Arc::new(metadata.labels),
            terminating: metadata.deletion_timestamp.is_some(),
            is_disrupted: status.reason.is_some() || status.disruption().is_some(),
            evicted: status.evicted().map(Box::new),
            containers: containers(&spec, &status),
            node: spec.node_name,
            priority: spec.priority,
            pod_level: sets_pod_level.then(|| Box::new(pod_level)),
            granted: (granted != Granted::default()).then(|| Box::new(granted)),
            overhead: spec.overhead,
            phase: status.phase,
            start_time: status.start_time,
            ready: status.condition("Ready").map(|ready| Readiness {
                is_ready: ready.status,
                since: ready.last_transition_time.unwrap_or_default(),
            }),
            resize: status.resize(),
        }
    }
}

impl Status {
    fn condition(&self, name: &str) -> Option<&Condition> {
        self.conditions.iter().find(|each| each.r#type == name)
    }

    fn disruption(&self) -> Option<&Condition> {
        let condition = self.condition("DisruptionTarget");
        condition.filter(|each| each.is_true())
    }

    /// Before 1.26 there is no condition of its own, and the pod stopped being ready at that time.
    fn evicted(&self) -> Option<Evicted> {
        let disruption = self.disruption();
        let time = disruption.or(self.condition("Ready"));
        let time = time.and_then(|condition| condition.last_transition_time);
        let in_condition = disruption.map(|condition| &condition.message);
        let mut messages = self.message.iter().chain(in_condition);
        messages.find_map(|message| Evicted::from_message(message, time))
    }

    fn of_container(&self, name: &str) -> Option<&ContainerStatus> {
        self.container_statuses
            .iter()
            .chain(&self.init_container_statuses)
            .chain(&self.ephemeral_container_statuses)
            .find(|status| status.name == name)
    }

    fn resize(&self) -> Option<Resize> {
        let state = match self.condition("PodResizePending") {
            Some(pending) => pending.reason.as_str(),
            None if self.condition("PodResizeInProgress").is_some() => "InProgress",
            None => self.resize.as_str(),
        };
        match state {
            "Deferred" => Some(Resize::Deferred),
            "Infeasible" => Some(Resize::Infeasible),
            "InProgress" => Some(Resize::InProgress),
            _ => None,
        }
    }
}

impl ContainerStatus {
    fn running_id(&self) -> Option<String> {
        let is_running = self.state.waiting.is_none() && self.state.terminated.is_none();
        let id = without_runtime(&self.container_id);
        (is_running && !id.is_empty()).then(|| id.to_owned())
    }

    fn stops(&self) -> Option<Box<Stops>> {
        let stops = Stops {
            waiting: self.state.waiting.as_ref().map(|w| w.reason.clone()),
            current: self.state.termination(),
            previous: self.last_state.termination(),
        };
        let has_any =
            stops.waiting.is_some() || stops.current.is_some() || stops.previous.is_some();
        has_any.then(|| Box::new(stops))
    }
}

impl State {
    fn termination(&self) -> Option<model::Termination> {
        let ended = self.terminated.as_ref()?;
        Some(model::Termination {
            id: without_runtime(&ended.container_id).to_owned(),
            reason: ended.reason.clone(),
            exit_code: ended.exit_code,
            // A container that failed to start has the year 1970 here.
            started_at: ended.started_at.filter(|time| time.as_second() > 0),
            finished_at: ended.finished_at,
        })
    }
}

/// The id in `containerd://ID`.
fn without_runtime(id: &str) -> &str {
    id.rsplit_once("://").map_or(id, |(_, id)| id)
}

fn granted(allocated: Amounts, applied: Option<Requirements>) -> Granted {
    Granted {
        allocated: allocated.get(Resource::Memory),
        applied: applied.and_then(|applied| applied.requests.get(Resource::Memory)),
    }
}

fn containers(spec: &PodSpec, status: &Status) -> Vec<model::Container> {
    let no_status = ContainerStatus::default();
    let mut containers: Vec<model::Container> = Vec::with_capacity(spec.declared().count());
    for (role, spec) in spec.declared() {
        // Only a hand-written file can repeat a name, and a repeat would double a series.
        if containers.iter().all(|earlier| earlier.name != spec.name) {
            let status = status.of_container(&spec.name).unwrap_or(&no_status);
            containers.push(container(role, spec, status));
        }
    }
    containers
}

fn container(role: Role, spec: &Container, status: &ContainerStatus) -> model::Container {
    let resources = spec.resources;
    let program = spec.program();
    let granted = granted(status.allocated_resources, status.resources);
    model::Container {
        name: spec.name.clone(),
        role,
        // The API server does the same when it admits a pod, so this matters only for files.
        requests: resources.requests.or(resources.limits),
        limit_bytes: status.resources.unwrap_or(resources).memory_limit(),
        spec_limit_bytes: resources.memory_limit(),
        granted,
        heap: program.heap,
        hidden_settings: program.hidden_settings,
        probe: spec.probe(),
        running_id: status.running_id(),
        running_since: status.state.running.as_ref().and_then(|r| r.started_at),
        restarts: status.restart_count,
        stops: status.stops(),
    }
}
