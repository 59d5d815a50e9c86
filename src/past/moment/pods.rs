//! The pods of one moment, rebuilt from their series as the API would have given them.

use std::collections::{BTreeSet, HashMap};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::figures::Measured;
use super::names;
use super::table::{Row, Table};
use crate::model::meta::Key;
use crate::model::workload::Workload;
use crate::past::history::owners::Owners;
use crate::sources::prometheus::{Prometheus, PrometheusError};

const FROM_STATE_METRICS: [&str; 18] = [
    names::POD_OWNER,
    names::POD_INFO,
    names::POD_PHASE,
    names::POD_READY,
    names::POD_READY_TIME,
    names::POD_STARTED,
    names::POD_DELETED,
    names::CONTAINER_INFO,
    names::REQUESTS,
    names::LIMITS,
    names::INIT_INFO,
    names::INIT_REQUESTS,
    names::INIT_LIMITS,
    names::RESTARTS,
    names::WAITING,
    names::TERMINATED,
    names::LAST_TERMINATED,
    names::LAST_TERMINATED_TIME,
];
const FROM_CADVISOR: [&str; 6] = [
    names::WORKING_SET,
    names::RSS,
    names::CACHE,
    names::USAGE,
    names::SWAP,
    names::CONTAINER_STARTED,
];
const FROM_MEMGAP: [&str; 20] = [
    names::MEMGAP_KUBELET_WSS,
    names::MEMGAP_RSS,
    names::MEMGAP_WSS,
    names::MEMGAP_CACHE,
    names::MEMGAP_INACTIVE_FILE,
    names::MEMGAP_PARTS,
    names::MEMGAP_UNRECLAIMABLE,
    names::MEMGAP_PEAK,
    names::MEMGAP_SWAP,
    names::MEMGAP_OOM_KILLS,
    names::MEMGAP_REQUEST,
    names::MEMGAP_LIMIT,
    names::MEMGAP_WORKING_SET_SPIKE,
    names::MEMGAP_UNRECLAIMABLE_SPIKE,
    names::MEMGAP_POD,
    names::MEMGAP_POD_REQUEST,
    names::MEMGAP_POD_LIMIT,
    names::MEMGAP_POD_LEVEL_LIMIT,
    names::MEMGAP_POD_UNOWNED,
    names::MEMGAP_POD_UNRECLAIMABLE,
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
    pub async fn load(
        store: &Prometheus,
        namespace: Option<&str>,
        moment: Timestamp,
    ) -> Result<Self, PrometheusError> {
        let plain = |metric| store.matcher(metric).in_namespace(namespace).to_string();
        let cadvisor = |metric| store.containers(metric).in_namespace(namespace).to_string();
        let mut queries = vec![
            (
                names::SAMPLE_TIME,
                format!("timestamp({})", cadvisor(names::WORKING_SET)),
            ),
            (
                names::CPU_CORES,
                format!("irate({}[5m])", cadvisor(names::CPU_SECONDS)),
            ),
        ];
        queries.extend(FROM_STATE_METRICS.map(|metric| (metric, plain(metric))));
        queries.extend(FROM_MEMGAP.map(|metric| (metric, plain(metric))));
        queries.extend(FROM_CADVISOR.map(|metric| (metric, cadvisor(metric))));
        let parents = [names::REPLICASET_OWNER, names::JOB_OWNER].map(plain);
        let (table, replica_sets, jobs) = tokio::try_join!(
            Table::at(store, moment, "pod", queries),
            store.instant(&parents[0], moment),
            store.instant(&parents[1], moment),
        )?;

        let pod_owners = table
            .rows()
            .flat_map(|(_, row)| row.all(names::POD_OWNER, &[]));
        let pod_owners: Vec<_> = pod_owners.cloned().collect();
        let owners = Owners::from_series(&pod_owners, &replica_sets, &jobs);
        Ok(Self {
            workloads: workloads_by_pod(&owners),
            table,
            moment,
        })
    }

    /// cAdvisor's series outlast their pod, so they alone don't make one.
    pub fn iter(&self) -> impl Iterator<Item = PastPod<'_>> {
        let proofs = [
            names::POD_OWNER,
            names::POD_PHASE,
            names::MEMGAP_KUBELET_WSS,
        ];
        let rows = self.table.rows();
        rows.filter(move |(_, row)| proofs.iter().any(|metric| row.has(metric)))
            .map(|(key, row)| PastPod {
                key,
                row,
                all: self,
            })
    }
}

pub fn workloads_by_pod(owners: &Owners) -> HashMap<Key, Workload> {
    let mut workloads = HashMap::new();
    for (namespace, workload, pods) in owners.workloads() {
        for pod in pods {
            workloads.insert((namespace.to_owned(), pod.name.clone()), workload.clone());
        }
    }
    workloads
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
            second: self.all.moment.as_second(),
        }
    }

    pub fn object(self) -> Value {
        let Workload { kind, name } = self.workload();
        let (sidecars, regular) = self.containers();
        let with_node = [names::MEMGAP_KUBELET_WSS, names::POD_INFO, names::REQUESTS];
        let started = self.row.time(names::POD_STARTED, &[]).unwrap_or_default();
        json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {
                "namespace": self.key.0,
                "name": self.key.1,
                "labels": owner_labels(&kind, &name),
                "ownerReferences": [{"kind": kind, "name": name, "controller": true}],
                "deletionTimestamp": self.row.time(names::POD_DELETED, &[]),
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
                let cpu = measured.cores().map(quantity);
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
        if let Some(workload) = self.all.workloads.get(self.key) {
            return workload.clone();
        }
        let label = |label| self.row.label(&[names::MEMGAP_KUBELET_WSS], label);
        Workload {
            kind: label("workload_kind").unwrap_or("Pod").to_owned(),
            name: label("workload").unwrap_or(&self.key.1).to_owned(),
        }
    }

    /// The native sidecars and the regular ones. Other init containers have ended, or the pod is still pending.
    fn containers(self) -> (BTreeSet<&'a str>, BTreeSet<&'a str>) {
        let mut regular = BTreeSet::new();
        for metric in [
            names::RESTARTS,
            names::REQUESTS,
            names::LIMITS,
            names::MEMGAP_KUBELET_WSS,
        ] {
            regular.extend(
                self.row
                    .all(metric, &[])
                    .iter()
                    .map(|series| series.label("container")),
            );
        }
        let mut sidecars = BTreeSet::new();
        for init in self.row.all(names::INIT_INFO, &[]) {
            let name = init.label("container");
            regular.remove(name);
            if init.label("restart_policy") == "Always" {
                sidecars.insert(name);
            }
        }
        (sidecars, regular)
    }

    fn spec(self, container: &str) -> Value {
        let requests = [names::REQUESTS, names::INIT_REQUESTS];
        let limits = [names::LIMITS, names::INIT_LIMITS];
        let own = [("container", container)];
        let amount = |metrics: [&str; 2], resource| {
            let filter = [own[0], ("resource", resource)];
            metrics
                .iter()
                .find_map(|metric| self.row.value(metric, &filter))
        };
        let request = amount(requests, "memory").or(self.row.value(names::MEMGAP_REQUEST, &own));
        // memgap has the limit in effect, which trails the spec during a resize.
        let limit = self
            .row
            .value(names::MEMGAP_LIMIT, &own)
            .or(amount(limits, "memory"));
        json!({
            "name": container,
            "restartPolicy": self.row.one(names::INIT_INFO, &own).map(|_| "Always"),
            "resources": {
                "requests": {"cpu": amount(requests, "cpu").map(quantity), "memory": request.map(quantity)},
                "limits": {"memory": limit.map(quantity)},
            },
        })
    }

    /// Only memgap's series tell of them. Its request for a pod is a pod-level one if no container has any.
    fn pod_level_resources(self) -> Value {
        let limit = self.row.bytes(names::MEMGAP_POD_LEVEL_LIMIT, &[]);
        let mut request = self.row.bytes(names::MEMGAP_POD_REQUEST, &[]);
        if limit.is_none() && self.row.has(names::MEMGAP_REQUEST) {
            request = None;
        }
        json!({"requests": {"memory": request}, "limits": {"memory": limit}})
    }

    fn phase(self) -> &'a str {
        let phase = self.row.state(names::POD_PHASE, &[], "phase");
        phase.unwrap_or("Running")
    }

    fn readiness(self, started: Timestamp) -> Value {
        let status = match self.row.state(names::POD_READY, &[], "condition") {
            Some("false") => "False",
            Some("unknown") => "Unknown",
            _ => "True",
        };
        let since = self.row.time(names::POD_READY_TIME, &[]).unwrap_or(started);
        json!({"type": "Ready", "status": status, "lastTransitionTime": since})
    }

    fn is_running(self, container: &str) -> bool {
        let has_stopped = |metric| self.reason(metric, container).is_some();
        self.phase() == "Running" && !has_stopped(names::WAITING) && !has_stopped(names::TERMINATED)
    }

    fn status(self, container: &str) -> Value {
        let own = [("container", container)];
        let state = match self.reason(names::TERMINATED, container) {
            Some(reason) => json!({"terminated": {"reason": reason}}),
            None if self.is_running(container) => json!({"running": {}}),
            None => json!({"waiting": {"reason": self.reason(names::WAITING, container)}}),
        };
        let ended = self.row.time(names::LAST_TERMINATED_TIME, &own);
        let last = self.reason(names::LAST_TERMINATED, container);
        json!({
            "name": container,
            "containerID": container,
            "restartCount": self.row.value(names::RESTARTS, &own).map(|count| count as u32),
            "state": state,
            "lastState": {"terminated": last.map(|reason| json!({"reason": reason, "finishedAt": ended}))},
        })
    }

    fn reason(self, metric: &str, container: &str) -> Option<&'a str> {
        self.row
            .state(metric, &[("container", container)], "reason")
    }
}

/// To the nano, which is a quantity's own precision.
pub fn quantity(value: f64) -> String {
    let text = format!("{value:.9}");
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
