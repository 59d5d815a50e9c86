//! The objects that advice is about, and those that bound it, from the API or from files.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::declared::Declared;
use crate::model::hpa::Hpa;
use crate::model::neighbours::{LimitRange, ScaledObject, Vpa};
use crate::model::node::Node;
use crate::model::units::Bytes;
use crate::sources::files::error::FileError;
use crate::sources::files::{Document, Documents};
use crate::sources::kubernetes::api::{Api, ApiError, Cause, Query, Resource};

pub const ROLLOUT: &str = "Rollout";
pub const SCALED_OBJECT: &str = "ScaledObject";
/// The kinds whose template can be patched: kind, group, version and plural.
pub const WORKLOAD_KINDS: [[&str; 4]; 5] = [
    ["Deployment", "apps", "v1", "deployments"],
    ["StatefulSet", "apps", "v1", "statefulsets"],
    ["DaemonSet", "apps", "v1", "daemonsets"],
    ["CronJob", "batch", "v1", "cronjobs"],
    [ROLLOUT, "argoproj.io", "v1alpha1", "rollouts"],
];

/// Namespace, kind and name. A manifest may leave the namespace empty.
type Key = (String, String, String);

#[derive(Default)]
pub struct Objects {
    workloads: BTreeMap<Key, Declared>,
    /// Custom resources whole, since a patch has to repeat their lists.
    custom: BTreeMap<Key, Value>,
    hpas: Vec<Hpa>,
    vpas: Vec<Vpa>,
    limit_ranges: Vec<LimitRange>,
    pub largest_node: Option<Bytes>,
    /// The kinds of which every object is known, so that one which is missing has been deleted.
    listed: BTreeSet<&'static str>,
    /// Lists that were refused, and that the advice does without.
    pub unread: Vec<ApiError>,
}

impl Objects {
    pub fn from_documents(documents: &Documents) -> Result<Self, FileError> {
        let mut objects = Self::default();
        for document in documents.iter() {
            objects.add_document(document)?;
        }
        Ok(objects)
    }

    fn add_document(&mut self, document: &Document) -> Result<(), FileError> {
        let kind = document.kind.as_str();
        if matches!(kind, ROLLOUT | SCALED_OBJECT) {
            self.add_custom(kind, document.decode()?);
        }
        match kind {
            "HorizontalPodAutoscaler" => self.hpas.insert(0, document.decode()?),
            // After the HPAs, so that one which KEDA really made is found first.
            SCALED_OBJECT => self.hpas.push(document.decode::<ScaledObject>()?.hpa),
            "VerticalPodAutoscaler" => self.vpas.push(document.decode()?),
            "LimitRange" => self.limit_ranges.push(document.decode()?),
            "Node" => self.add_node(&document.decode()?),
            _ if WORKLOAD_KINDS.iter().any(|[known, ..]| *known == kind) => {
                self.add_workload(kind, document.decode()?);
            }
            _ => {}
        }
        Ok(())
    }

    /// One list for each kind, whatever the number of namespaces.
    pub async fn from_api(api: &Api, namespace: Option<&str>) -> Result<Self, ApiError> {
        let mut objects = Self::default();
        let within = |group, version, plural| {
            Query::all(Resource::new(group, version, plural)).within(namespace)
        };
        for [kind, group, version, plural] in WORKLOAD_KINDS {
            let query = within(group, version, plural);
            for declared in objects.list(api, kind, &query).await? {
                objects.add_workload(kind, declared);
            }
            if kind == ROLLOUT {
                objects.list_custom(api, kind, &query).await?;
            }
        }
        let query = within("keda.sh", "v1alpha1", "scaledobjects");
        objects.list_custom(api, SCALED_OBJECT, &query).await?;
        let query = Query::all(Resource::hpas()).within(namespace);
        objects.hpas = objects.list(api, "HorizontalPodAutoscaler", &query).await?;
        let query = within("autoscaling.k8s.io", "v1", "verticalpodautoscalers");
        objects.vpas = objects.list(api, "VerticalPodAutoscaler", &query).await?;
        let query = within("", "v1", "limitranges");
        objects.limit_ranges = objects.list(api, "LimitRange", &query).await?;
        for node in objects
            .list(api, "Node", &Query::all(Resource::nodes()))
            .await?
        {
            objects.add_node(&node);
        }
        Ok(objects)
    }

    async fn list<T: DeserializeOwned>(
        &mut self,
        api: &Api,
        kind: &'static str,
        query: &Query,
    ) -> Result<Vec<T>, ApiError> {
        match api.list(query).await {
            Ok((all, _)) => {
                self.listed.insert(kind);
                Ok(all)
            }
            // Its custom resource isn't installed.
            Err(error) if error.cause == Cause::NotFound => Ok(Vec::new()),
            Err(error) if error.cause == Cause::Forbidden => {
                self.unread.push(error);
                Ok(Vec::new())
            }
            Err(error) => Err(error),
        }
    }

    async fn list_custom(
        &mut self,
        api: &Api,
        kind: &'static str,
        query: &Query,
    ) -> Result<(), ApiError> {
        if kind == ROLLOUT && !self.is_listed(kind) {
            return Ok(());
        }
        for object in self.list(api, kind, query).await? {
            self.add_custom(kind, object);
        }
        Ok(())
    }

    fn add_workload(&mut self, kind: &str, declared: Declared) {
        let key = key(&declared.metadata.namespace, kind, &declared.metadata.name);
        self.workloads.insert(key, declared);
    }

    fn add_custom(&mut self, kind: &str, mut object: Value) {
        let [namespace, name] = ["namespace", "name"]
            .map(|field| object["metadata"][field].as_str().unwrap_or_default());
        let key = key(namespace, kind, name);
        self.custom
            .extend(object.get_mut("spec").map(|spec| (key, spec.take())));
    }

    fn add_node(&mut self, node: &Node) {
        self.largest_node = self.largest_node.max(node.status.allocatable.memory);
    }

    pub fn is_listed(&self, kind: &str) -> bool {
        self.listed.contains(kind)
    }

    pub fn workload(&self, namespace: &str, kind: &str, name: &str) -> Option<&Declared> {
        find(&self.workloads, namespace, kind, name)
    }

    /// The `spec` of a Rollout or a ScaledObject.
    pub fn custom_spec(&self, namespace: &str, kind: &str, name: &str) -> Option<&Value> {
        find(&self.custom, namespace, kind, name)
    }

    pub fn hpa_of(&self, namespace: &str, kind: &str, name: &str) -> Option<&Hpa> {
        self.hpas.iter().find(|hpa| {
            is_in(&hpa.namespace, namespace) && hpa.target.kind == kind && hpa.target.name == name
        })
    }

    pub fn vpa_of(&self, namespace: &str, kind: &str, name: &str) -> Option<&Vpa> {
        self.vpas.iter().find(|vpa| {
            let is_its = vpa.target.kind == kind && vpa.target.name == name;
            vpa.is_on && is_its && is_in(&vpa.namespace, namespace)
        })
    }

    pub fn limit_ranges(&self, namespace: &str) -> Vec<LimitRange> {
        let ranges = self.limit_ranges.iter();
        ranges
            .filter(|range| is_in(&range.namespace, namespace))
            .cloned()
            .collect()
    }
}

fn key(namespace: &str, kind: &str, name: &str) -> Key {
    (namespace.to_owned(), kind.to_owned(), name.to_owned())
}

fn find<'a, T>(
    map: &'a BTreeMap<Key, T>,
    namespace: &str,
    kind: &str,
    name: &str,
) -> Option<&'a T> {
    map.get(&key(namespace, kind, name))
        .or_else(|| map.get(&key("", kind, name)))
}

fn is_in(own: &str, namespace: &str) -> bool {
    own.is_empty() || own == namespace
}
