//! Which workload each pod belonged to, by its owners and never by its name. Dead pods count too.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::metrics;
use crate::model::series::{Series, Window};
use crate::model::workload::Workload;
use crate::sources::prometheus::{Prometheus, PrometheusError};

/// Few steps make a small answer, and a store may refuse to look back much further in one.
const LONGEST_STEP: Duration = Duration::from_secs(86_400);

#[derive(Debug, Default)]
pub struct Owners {
    /// By namespace, and the kind and name of the workload.
    pods: BTreeMap<(String, String, String), Vec<OwnedPod>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnedPod {
    pub name: String,
    /// Its own controller, such as a ReplicaSet, which may be the workload itself.
    pub controller: Workload,
}

impl Owners {
    /// From kube-state-metrics, or without it from the labels of memgap's series.
    pub async fn load(
        store: &Prometheus,
        namespace: Option<&str>,
        window: Window,
    ) -> Result<Self, PrometheusError> {
        let owners = |metric, name| {
            let labels = format!("{name},owner_kind,owner_name,owner_is_controller");
            ever_seen(store, metric, labels, namespace, window)
        };
        let (pods, replica_sets, jobs) = tokio::try_join!(
            owners(metrics::POD_OWNER, "pod"),
            owners(metrics::REPLICASET_OWNER, "replicaset"),
            owners(metrics::JOB_OWNER, "job_name"),
        )?;
        if !pods.is_empty() {
            return Ok(Self::from_series(&pods, &replica_sets, &jobs));
        }

        let labels = "pod,workload_kind,workload".to_owned();
        let mut owners = Self::default();
        for pod in ever_seen(store, metrics::MEMGAP_POD, labels, namespace, window).await? {
            let workload = workload(pod.label("workload_kind"), pod.label("workload"));
            owners.add(&pod, workload.clone(), workload);
        }
        Ok(owners)
    }

    pub fn from_series(pods: &[Series], replica_sets: &[Series], jobs: &[Series]) -> Self {
        let mut parents = HashMap::new();
        for (kind, label, all) in [
            ("ReplicaSet", "replicaset", replica_sets),
            ("Job", "job_name", jobs),
        ] {
            for series in all {
                if let Some(parent) = controller(series) {
                    let key = (series.label("namespace"), kind, series.label(label));
                    parents.insert(key, parent);
                }
            }
        }

        let mut owners = Self::default();
        for pod in pods {
            // A pod's other owners have series of their own.
            if pod.label("owner_is_controller") == "false" {
                continue;
            }
            let own = controller(pod).unwrap_or_else(|| workload("Pod", pod.label("pod")));
            let key = (pod.label("namespace"), own.kind.as_str(), own.name.as_str());
            let top = parents.get(&key).unwrap_or(&own).clone();
            owners.add(pod, top, own);
        }
        owners
    }

    fn add(&mut self, pod: &Series, workload: Workload, controller: Workload) {
        let namespace = pod.label("namespace").to_owned();
        let name = pod.label("pod").to_owned();
        let pods = self.pods.entry((namespace, workload.kind, workload.name));
        let pods = pods.or_default();
        if let Err(index) = pods.binary_search_by(|pod| pod.name.cmp(&name)) {
            pods.insert(index, OwnedPod { name, controller });
        }
    }

    /// In the order of their names.
    pub fn pods_of(&self, namespace: &str, kind: &str, name: &str) -> &[OwnedPod] {
        let key = (namespace.to_owned(), kind.to_owned(), name.to_owned());
        self.pods.get(&key).map_or(&[], Vec::as_slice)
    }

    /// Each workload, with its namespace and its pods.
    pub fn workloads(&self) -> impl Iterator<Item = (&str, Workload, &[OwnedPod])> {
        self.pods.iter().map(|((namespace, kind, name), pods)| {
            (namespace.as_str(), workload(kind, name), pods.as_slice())
        })
    }
}

/// The series that a metric had at any time in a window, reduced to `namespace` and some labels.
pub async fn ever_seen(
    store: &Prometheus,
    metric: &str,
    labels: String,
    namespace: Option<&str>,
    window: Window,
) -> Result<Vec<Series>, PrometheusError> {
    // Equal steps, so that the first doesn't reach back before the window.
    let seconds = window.length().as_secs().max(1);
    let steps = seconds.div_ceil(LONGEST_STEP.as_secs());
    let step = Duration::from_secs(seconds.div_ceil(steps));
    let seen = store.matcher(metric).in_namespace(namespace).peak(step);
    let query = format!("max by (namespace,{labels}) ({seen})");
    store.stepped(&query, window.step_ends(step), step).await
}

fn controller(series: &Series) -> Option<Workload> {
    let kind = series.label("owner_kind");
    // A static pod's mirror is owned by its node.
    if matches!(kind, "" | "<none>" | "Node") || series.label("owner_is_controller") == "false" {
        return None;
    }
    Some(workload(kind, series.label("owner_name")))
}

fn workload(kind: &str, name: &str) -> Workload {
    Workload {
        kind: kind.to_owned(),
        name: name.to_owned(),
    }
}
