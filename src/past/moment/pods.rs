//! The pods of one moment, rebuilt from their series as the API would have given them.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::figures::{Measured, OLDEST_SAMPLE};
use crate::model::meta::Key;
use crate::model::pod::Role;
use crate::model::quantity::Quantity;
use crate::model::resources::Requirements;
use crate::model::series::Window;
use crate::model::workload::Workload;
use crate::past::facts::{self, Fact};
use crate::past::owners::Owners;
use crate::past::pod::{self, ContainerPast};
use crate::past::reader::{Plan, Reader};
use crate::past::table::{Row, Table};
use crate::sources::prometheus::{Function, PrometheusError, Sampling};

/// Prometheus's own: a sample that is older says nothing of the moment.
pub const LOOKBACK: Duration = Duration::from_secs(300);
const FACTS: [Fact; 44] = [
    facts::POD_OWNER,
    facts::NODE,
    facts::PHASE,
    facts::READINESS,
    facts::READY_TIME,
    facts::POD_STARTED,
    facts::POD_DELETED,
    facts::CONTAINER_INFO,
    facts::REQUEST,
    facts::LIMIT,
    facts::INIT_INFO,
    facts::CPU_REQUEST,
    facts::RESTARTS,
    facts::WAITING,
    facts::TERMINATED,
    facts::LAST_END_REASON,
    facts::LAST_END_TIME,
    facts::CPU,
    facts::WORKING_SET,
    facts::RSS,
    facts::CACHE,
    facts::USAGE,
    facts::SWAP,
    facts::RUN_STARTED,
    facts::OWN_WORKING_SET,
    facts::OWN_RSS,
    facts::OWN_WSS,
    facts::OWN_CACHE,
    facts::OWN_INACTIVE_FILE,
    facts::OWN_PARTS,
    facts::OWN_UNRECLAIMABLE,
    facts::OWN_HIGH_WATER_MARK,
    facts::OWN_SWAP,
    facts::OWN_KILLED_PROCESSES,
    facts::OWN_REQUEST,
    facts::OWN_LIMIT,
    facts::OWN_WORKING_SET_SPIKE,
    facts::OWN_UNRECLAIMABLE_SPIKE,
    facts::OWN_POD_WORKING_SET,
    facts::OWN_POD_REQUEST,
    facts::OWN_POD_LIMIT,
    facts::OWN_POD_LEVEL_LIMIT,
    facts::OWN_POD_UNOWNED,
    facts::OWN_POD_UNRECLAIMABLE,
];

pub struct Pods {
    pub table: Table,
    workloads: HashMap<Key, Workload>,
    moment: Timestamp,
}

#[derive(Clone, Copy)]
pub struct PastPod<'a> {
    pub key: &'a Key,
    pub row: &'a Row,
    all: &'a Pods,
}

impl Pods {
    pub async fn load(reader: Reader<'_>, moment: Timestamp) -> Result<Self, PrometheusError> {
        let instant = Window::instant(moment);
        let last_rate = Sampling::Steps {
            function: Function::LastRate,
            step: LOOKBACK,
            range: LOOKBACK,
        };
        let plan = |fact| match fact {
            facts::WORKING_SET => Plan::new(Sampling::Raw, instant.reaching_back(OLDEST_SAMPLE)),
            facts::CPU => Plan::new(last_rate, instant),
            _ => Plan::new(Sampling::Newest, instant),
        };
        let (table, owners) = tokio::try_join!(
            reader.table(&FACTS, plan),
            Owners::load(reader, instant.reaching_back(LOOKBACK)),
        )?;
        Ok(Self {
            workloads: owners.by_pod(),
            table,
            moment,
        })
    }

    /// cAdvisor's series outlast their pod, so they alone don't make one.
    pub fn iter(&self) -> impl Iterator<Item = PastPod<'_>> {
        let proofs = [facts::POD_OWNER, facts::PHASE, facts::OWN_WORKING_SET];
        let rows = self.table.rows();
        rows.filter(move |(_, row)| proofs.iter().any(|&fact| row.has(fact)))
            .map(|(key, row)| PastPod {
                key,
                row,
                all: self,
            })
    }
}

/// Series have no pod labels. These stand in for them, so that a target selects the pods that it owns.
pub fn owner_labels(kind: &str, name: &str) -> Value {
    json!({"workload_kind": kind, "workload": name})
}

impl<'a> PastPod<'a> {
    pub fn measured(self, container: &'a str) -> Measured<'a> {
        Measured {
            row: self.row,
            container,
        }
    }

    pub fn object(self) -> Value {
        let Workload { kind, name } = self.workload();
        let (sidecars, regular) = self.containers();
        let with_node = [facts::OWN_WORKING_SET, facts::NODE, facts::REQUEST];
        let started = self.row.time(facts::POD_STARTED, &[]).unwrap_or_default();
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "namespace": self.key.0,
                "name": self.key.1,
                "labels": owner_labels(&kind, &name),
                "ownerReferences": [{"kind": kind, "name": name, "controller": true}],
                "deletionTimestamp": self.row.time(facts::POD_DELETED, &[]),
            },
            "spec": {
                "nodeName": self.row.label(&with_node, "node"),
                "initContainers": Value::from_iter(sidecars.iter().map(|name| self.spec(name))),
                "containers": Value::from_iter(regular.iter().map(|name| self.spec(name))),
                "resources": self.pod_level_resources(),
            },
            "status": {
                "phase": self.phase(),
                "startTime": started,
                "conditions": [self.readiness(started)],
                "containerStatuses": Value::from_iter(sidecars.iter().chain(&regular).map(|name| self.status(name))),
            },
        })
    }

    /// None if nothing was measured, as metrics-server would have it.
    pub fn metrics(self) -> Option<Value> {
        let (sidecars, regular) = self.containers();
        let mut containers = Vec::new();
        for name in sidecars.into_iter().chain(regular) {
            let measured = self.measured(name);
            if let Some(figures) = measured.figures()
                && self.is_running(name)
            {
                let cpu = measured.cores().and_then(Quantity::nearest);
                let usage = json!({"cpu": cpu, "memory": figures.kubelet_wss_bytes});
                containers.push(json!({"name": name, "usage": usage}));
            }
        }
        if containers.is_empty() {
            return None;
        }
        let Workload { kind, name } = self.workload();
        Some(json!({
            "apiVersion": "metrics.k8s.io/v1beta1",
            "kind": "PodMetrics",
            "metadata": {"namespace": self.key.0, "name": self.key.1, "labels": owner_labels(&kind, &name)},
            "timestamp": self.all.moment,
            "window": "15s",
            "containers": containers,
        }))
    }

    /// Whether one of its containers has only cAdvisor's figures.
    pub fn lacks_parts(self) -> bool {
        let (sidecars, regular) = self.containers();
        let mut running = sidecars
            .union(&regular)
            .filter(|name| self.is_running(name));
        running.any(|name| self.measured(name).is_by_cadvisor())
    }

    pub fn workload(self) -> Workload {
        let known = self.all.workloads.get(self.key).cloned();
        known.unwrap_or_else(|| Workload {
            kind: "Pod".to_owned(),
            name: self.key.1.clone(),
        })
    }

    /// The native sidecars and the regular ones. Other init containers have ended, or the pod is still pending.
    fn containers(self) -> (BTreeSet<&'a str>, BTreeSet<&'a str>) {
        let named = |role| {
            let all = pod::containers(self.row).filter(|each| each.role() == role);
            all.map(|each| each.name).collect()
        };
        (named(Role::Sidecar), named(Role::Regular))
    }

    fn spec(self, name: &str) -> Value {
        let container = ContainerPast {
            name,
            pod: self.row,
        };
        let Requirements { requests, limits } = container.resources();
        json!({
            "name": name,
            "restartPolicy": (container.role() == Role::Sidecar).then_some("Always"),
            "resources": {
                "requests": {"cpu": requests.cpu, "memory": requests.memory},
                "limits": {"memory": limits.memory},
            },
        })
    }

    /// Only memgap's series tell of them. Its request for a pod is a pod-level one if no container has any.
    fn pod_level_resources(self) -> Value {
        let limit = self.row.bytes(facts::OWN_POD_LEVEL_LIMIT, &[]);
        let mut request = self.row.bytes(facts::OWN_POD_REQUEST, &[]);
        if limit.is_none() && self.row.has(facts::OWN_REQUEST) {
            request = None;
        }
        json!({"requests": {"memory": request}, "limits": {"memory": limit}})
    }

    fn phase(self) -> &'a str {
        let phase = self.row.state(facts::PHASE, &[], "phase");
        phase.unwrap_or("Running")
    }

    fn readiness(self, started: Timestamp) -> Value {
        let status = match self.row.state(facts::READINESS, &[], "condition") {
            Some("false") => "False",
            Some("unknown") => "Unknown",
            _ => "True",
        };
        let since = self.row.time(facts::READY_TIME, &[]).unwrap_or(started);
        json!({"type": "Ready", "status": status, "lastTransitionTime": since})
    }

    fn is_running(self, container: &str) -> bool {
        let has_stopped = |fact| self.reason(fact, container).is_some();
        self.phase() == "Running" && !has_stopped(facts::WAITING) && !has_stopped(facts::TERMINATED)
    }

    fn status(self, container: &str) -> Value {
        let own = [("container", container)];
        let state = match self.reason(facts::TERMINATED, container) {
            Some(reason) => json!({"terminated": {"reason": reason}}),
            None if self.is_running(container) => json!({"running": {}}),
            None => json!({"waiting": {"reason": self.reason(facts::WAITING, container)}}),
        };
        let ended = self.row.time(facts::LAST_END_TIME, &own);
        let last = self.reason(facts::LAST_END_REASON, container);
        json!({
            "name": container,
            "containerID": container,
            "restartCount": self.row.value(facts::RESTARTS, &own).map(|count| count as u32),
            "state": state,
            "lastState": {"terminated": last.map(|reason| json!({"reason": reason, "finishedAt": ended}))},
        })
    }

    fn reason(self, fact: Fact, container: &str) -> Option<&'a str> {
        self.row.state(fact, &[("container", container)], "reason")
    }
}
