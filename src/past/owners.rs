//! Which workload each pod belonged to, by its owners and never by its name. Dead pods count too.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::try_join_all;

use super::facts::{CONTROLLER_OWNER, Fact, JOB_OWNER, OWN_WORKLOAD, POD_OWNER, REPLICASET_OWNER};
use super::reader::{Plan, Reader};
use crate::model::meta::Key;
use crate::model::series::{Series, Window};
use crate::model::workload::Workload;
use crate::sources::prometheus::PrometheusError;

const OWNER_LABELS: &[&str] = &["owner_kind", "owner_name", "owner_is_controller"];
const FACTS: [(Fact, &[&str]); 5] = [
    (POD_OWNER, OWNER_LABELS),
    (REPLICASET_OWNER, OWNER_LABELS),
    (JOB_OWNER, OWNER_LABELS),
    (CONTROLLER_OWNER, OWNER_LABELS),
    (OWN_WORKLOAD, &["workload_kind", "workload", "revision"]),
];
/// The controllers that have owners of their own, each with the fact that names them.
const PARENTS: [(&str, Fact); 3] = [
    ("ReplicaSet", REPLICASET_OWNER),
    ("Job", JOB_OWNER),
    ("ReplicationController", CONTROLLER_OWNER),
];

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

/// What one namespace's series said so far. It is much smaller than they are, which counts with a CronJob's many pods.
#[derive(Default)]
struct Links {
    /// By kube-state-metrics. None for a pod that has none.
    controllers: BTreeMap<String, Option<Workload>>,
    /// By kind, then by name. None for one that is known to have no owner.
    parents: BTreeMap<&'static str, BTreeMap<String, Option<Workload>>>,
    /// With its revision, by the labels of memgap's series, which guess a Job's CronJob from its name.
    labelled: BTreeMap<String, (Workload, Option<String>)>,
}

impl Owners {
    pub async fn load(reader: Reader<'_>, window: Window) -> Result<Self, PrometheusError> {
        let mut namespaces: BTreeMap<String, Links> = BTreeMap::new();
        let step = window.equal_step();
        for window in window.step_ends(step).split(step, 1) {
            let read =
                |(fact, labels)| reader.read(fact, Plan::ever(labels, window.reaching_back(step)));
            let answers = try_join_all(FACTS.map(read)).await?;
            for ((fact, _), answer) in FACTS.into_iter().zip(answers) {
                for series in &answer {
                    let links = namespaces.entry(series.label("namespace").to_owned());
                    links.or_default().add(fact, series);
                }
            }
        }
        let mut owners = Self::default();
        for (namespace, links) in namespaces {
            for (Workload { kind, name }, pods) in links.resolve() {
                owners.pods.insert((namespace.clone(), kind, name), pods);
            }
        }
        Ok(owners)
    }

    /// In the order of their names.
    pub fn pods_of(&self, namespace: &str, kind: &str, name: &str) -> &[OwnedPod] {
        let key = (namespace.to_owned(), kind.to_owned(), name.to_owned());
        self.pods.get(&key).map_or(&[], Vec::as_slice)
    }

    /// Each workload, with its namespace and its pods.
    pub fn workloads(&self) -> impl Iterator<Item = (&str, Workload, &[OwnedPod])> {
        self.pods.iter().map(|((namespace, kind, name), pods)| {
            (
                namespace.as_str(),
                Workload::named(kind, name),
                pods.as_slice(),
            )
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
    fn add(&mut self, fact: Fact, series: &Series) {
        let name = series.label(fact.subject);
        if fact == POD_OWNER {
            add_owner(&mut self.controllers, name, series);
        } else if let Some((kind, _)) = PARENTS.into_iter().find(|(_, own)| *own == fact) {
            add_owner(self.parents.entry(kind).or_default(), name, series);
        } else if !series.label("workload").is_empty() {
            let (named, revision) = self.labelled.entry(name.to_owned()).or_default();
            *named = Workload::named(series.label("workload_kind"), series.label("workload"));
            let own_revision = series.labels.get("revision").map(str::to_owned);
            *revision = own_revision.or(revision.take());
        }
    }

    fn resolve(mut self) -> BTreeMap<Workload, Vec<OwnedPod>> {
        let mut workloads: BTreeMap<Workload, Vec<OwnedPod>> = BTreeMap::new();
        for (name, controller) in self.controllers {
            let own = controller.unwrap_or_else(|| Workload::named("Pod", &name));
            let labelled = self.labelled.remove(&name).map(|(named, _)| named);
            let parent = match self.parents.get(own.kind.as_str()) {
                Some(all) => all.get(&own.name).cloned().unwrap_or(labelled),
                None if PARENTS.iter().any(|(kind, _)| *kind == own.kind) => {
                    labelled.or_else(|| own.parent_by_name())
                }
                None => None,
            };
            let pods = workloads.entry(parent.unwrap_or_else(|| own.clone()));
            let revision = own.name;
            pods.or_default().push(OwnedPod { name, revision });
        }
        for (name, (named, revision)) in self.labelled {
            let revision = revision.unwrap_or_else(|| named.name.clone());
            let pods = workloads.entry(named).or_default();
            pods.push(OwnedPod { name, revision });
        }
        for pods in workloads.values_mut() {
            pods.sort_by(|a, b| a.name.cmp(&b.name));
        }
        workloads
    }
}

fn add_owner(owners: &mut BTreeMap<String, Option<Workload>>, name: &str, series: &Series) {
    let known = owners.entry(name.to_owned()).or_default();
    *known = controller(series).or(known.take());
}

fn controller(series: &Series) -> Option<Workload> {
    let kind = series.label("owner_kind");
    // A static pod's mirror is owned by its node.
    if matches!(kind, "" | "<none>" | "Node") || series.label("owner_is_controller") == "false" {
        return None;
    }
    Some(Workload::named(kind, series.label("owner_name")))
}
