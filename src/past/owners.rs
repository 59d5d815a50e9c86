//! Which workload each pod belonged to, by its owners and never by its name. Dead pods count too.

use std::collections::{BTreeMap, HashMap};

use super::facts::{CONTROLLER_OWNER, JOB_OWNER, OWN_WORKLOAD, POD_OWNER, REPLICASET_OWNER};
use super::reader::{Plan, Reader};
use crate::model::meta::Key;
use crate::model::series::{Series, Window};
use crate::model::workload::Workload;
use crate::sources::prometheus::PrometheusError;

const OWNER_LABELS: &[&str] = &["owner_kind", "owner_name", "owner_is_controller"];

#[derive(Debug, Default)]
pub struct Owners {
    /// By namespace, and the kind and name of the workload.
    pods: BTreeMap<(String, String, String), Vec<OwnedPod>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OwnedPod {
    pub name: String,
    /// The name of its own controller: a ReplicaSet, a Job or the workload itself.
    pub revision: String,
}

/// What the series said so far. It is much smaller than they are, which counts with a CronJob's many pods.
#[derive(Default)]
struct Links {
    /// By kube-state-metrics. A pod that has none is its own.
    controllers: HashMap<Key, Workload>,
    /// By kind, then by namespace and name. None for one that is known to have no owner.
    parents: HashMap<&'static str, HashMap<Key, Option<Workload>>>,
    /// By the labels of memgap's series, which guess a Job's CronJob from its name.
    labelled: HashMap<Key, Workload>,
    /// By the same.
    revisions: HashMap<Key, String>,
}

impl Owners {
    pub async fn load(reader: Reader<'_>, window: Window) -> Result<Self, PrometheusError> {
        let mut links = Links::default();
        let step = window.equal_step();
        for window in window.step_ends(step).split(step, 1) {
            let plan = |labels| Plan::ever(labels, window.reaching_back(step));
            let (pods, replica_sets, jobs, controllers, labelled) = tokio::try_join!(
                reader.read(POD_OWNER, plan(OWNER_LABELS)),
                reader.read(REPLICASET_OWNER, plan(OWNER_LABELS)),
                reader.read(JOB_OWNER, plan(OWNER_LABELS)),
                reader.read(CONTROLLER_OWNER, plan(OWNER_LABELS)),
                reader.read(
                    OWN_WORKLOAD,
                    plan(&["workload_kind", "workload", "revision"])
                ),
            )?;
            links.add_pods(&pods, &labelled);
            links.add_parents("ReplicaSet", REPLICASET_OWNER.subject, &replica_sets);
            links.add_parents("Job", JOB_OWNER.subject, &jobs);
            links.add_parents(
                "ReplicationController",
                CONTROLLER_OWNER.subject,
                &controllers,
            );
        }
        Ok(links.resolve())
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

    /// By each pod's namespace and name.
    pub fn by_pod(&self) -> HashMap<Key, Workload> {
        let mut workloads = HashMap::new();
        for (namespace, workload, pods) in self.workloads() {
            for pod in pods {
                workloads.insert((namespace.to_owned(), pod.name.clone()), workload.clone());
            }
        }
        workloads
    }
}

impl Links {
    fn add_pods(&mut self, pods: &[Series], labelled: &[Series]) {
        for pod in pods {
            let own = self.controllers.entry(key(pod, "pod"));
            let own = own.or_insert_with(|| workload("Pod", pod.label("pod")));
            if let Some(controller) = controller(pod) {
                *own = controller;
            }
        }
        for pod in labelled {
            let named = workload(pod.label("workload_kind"), pod.label("workload"));
            if !named.name.is_empty() {
                self.labelled.insert(key(pod, "pod"), named);
            }
            if let Some(revision) = pod.labels.get("revision") {
                self.revisions.insert(key(pod, "pod"), revision.to_owned());
            }
        }
    }

    fn add_parents(&mut self, kind: &'static str, label: &str, all: &[Series]) {
        let parents = self.parents.entry(kind).or_default();
        for series in all {
            let parent = parents.entry(key(series, label)).or_default();
            *parent = controller(series).or(parent.take());
        }
    }

    fn resolve(mut self) -> Owners {
        let mut owners = Owners::default();
        let mut add = |(namespace, name): Key, workload: Workload, revision: String| {
            let pods = owners.pods.entry((namespace, workload.kind, workload.name));
            pods.or_default().push(OwnedPod { name, revision });
        };
        for (pod, own) in self.controllers {
            let labelled = self.labelled.remove(&pod);
            let parents = self.parents.get(own.kind.as_str());
            let parent =
                parents.and_then(|all| match all.get(&(pod.0.clone(), own.name.clone())) {
                    Some(known) => known.clone(),
                    None => labelled.or_else(|| all.is_empty().then(|| own.parent_by_name())?),
                });
            add(pod, parent.unwrap_or_else(|| own.clone()), own.name);
        }
        for (pod, workload) in self.labelled {
            let revision = self.revisions.remove(&pod);
            add(pod, workload.clone(), revision.unwrap_or(workload.name));
        }
        for pods in owners.pods.values_mut() {
            pods.sort_by(|a, b| a.name.cmp(&b.name));
        }
        owners
    }
}

fn key(series: &Series, label: &str) -> Key {
    let [namespace, name] = ["namespace", label].map(|label| series.label(label).to_owned());
    (namespace, name)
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
