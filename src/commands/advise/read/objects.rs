//! The objects that advice is about, and those that bound it, from the API or from files.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::de::{self, DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::placement::{Host, Placement};
use super::quota::{self, Quota, Surge};
use super::{annotations, manifest};
use crate::commands::advise::manifest::{
    HPA, HPA_KIND, Kind, Manifest, SCALED_OBJECT, SCALED_OBJECT_KIND, WORKLOAD_KINDS, at,
    pod_spec_keys,
};
use crate::commands::advise::sizing::bound::{OptOut, OwnBounds};
use crate::model::declared::{Declared, DeclaredPod};
use crate::model::hpa::Hpa;
use crate::model::meta::Labels;
use crate::model::neighbours::{LimitRange, ScaledObject, Vpa};
use crate::model::node::Node;
use crate::model::units::Bytes;
use crate::model::workload::Workload;
use crate::sources::files::error::FileError;
use crate::sources::files::{Document, Documents};
use crate::sources::kubernetes::api::{Api, ApiError, Cause, Query, Resource};
use crate::sources::kubernetes::decode::drop_nulls;

/// Namespace, kind and name. A manifest may leave the namespace empty.
type Key = (String, String, String);

#[derive(Default)]
pub struct Objects {
    workloads: BTreeMap<Key, WorkloadObject>,
    /// Those in files that nothing owns.
    bare_pods: BTreeMap<Key, Declared>,
    /// HPAs and ScaledObjects.
    autoscalers: BTreeMap<Key, Arc<Manifest>>,
    hpas: Vec<Hpa>,
    vpas: Vec<Vpa>,
    limit_ranges: Vec<LimitRange>,
    quotas: Vec<Quota>,
    hosts: Vec<Host>,
    /// The kinds of which every object is known, so that one which is missing has been deleted.
    listed: BTreeSet<&'static str>,
    /// Lists that were refused, and that the advice does without.
    pub unread: Vec<ApiError>,
}

pub struct WorkloadObject {
    pub declared: Declared,
    pub manifest: Arc<Manifest>,
    pub own_bounds: Result<OwnBounds, OptOut>,
    pub replicas: Option<u64>,
    pub surge: Surge,
    pub quota_scopes: Labels,
    placement: Placement,
}

/// An object as the model has it, and as it is written.
struct Whole<T>(T, Value);

impl Objects {
    pub fn from_documents(documents: &Documents) -> Result<Self, FileError> {
        let mut objects = Self::default();
        for document in documents.iter() {
            objects.add_document(document)?;
        }
        Ok(objects)
    }

    pub fn uses(kind: &str) -> bool {
        let others = [
            HPA,
            SCALED_OBJECT,
            "VerticalPodAutoscaler",
            "LimitRange",
            "ResourceQuota",
            "Node",
        ];
        others.contains(&kind) || Kind::named(kind).is_some()
    }

    fn add_document(&mut self, document: &Document) -> Result<(), FileError> {
        match document.kind.as_str() {
            HPA => self.add_hpa(Whole::of(document)?),
            SCALED_OBJECT => self.add_scaled_object(Whole::of(document)?),
            "VerticalPodAutoscaler" => self.vpas.push(document.decode()?),
            "Pod" => self.add_pod(document.decode()?),
            "LimitRange" => self.limit_ranges.push(document.decode()?),
            "ResourceQuota" => self.add_quota(Whole::of(document)?),
            "Node" => self.add_node(Whole::of(document)?),
            kind if Kind::named(kind).is_some() => self.add_workload(kind, Whole::of(document)?),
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
        let of_kind = |kind: Kind| within(kind.group, kind.version, kind.plural);
        for kind in WORKLOAD_KINDS {
            let add = |objects: &mut Self, whole| objects.add_workload(kind.name, whole);
            objects.list(api, kind.name, of_kind(kind), add).await?;
        }
        objects
            .list(api, HPA, of_kind(HPA_KIND), Self::add_hpa)
            .await?;
        let query = of_kind(SCALED_OBJECT_KIND);
        objects
            .list(api, SCALED_OBJECT, query, Self::add_scaled_object)
            .await?;
        let query = within("autoscaling.k8s.io", "v1", "verticalpodautoscalers");
        let add = |objects: &mut Self, vpa| objects.vpas.push(vpa);
        objects
            .list(api, "VerticalPodAutoscaler", query, add)
            .await?;
        let add = |objects: &mut Self, range| objects.limit_ranges.push(range);
        objects
            .list(api, "LimitRange", within("", "v1", "limitranges"), add)
            .await?;
        let query = within("", "v1", "resourcequotas");
        objects
            .list(api, "ResourceQuota", query, Self::add_quota)
            .await?;
        objects
            .list(api, "Node", Query::all(Resource::nodes()), Self::add_node)
            .await?;
        Ok(objects)
    }

    async fn list<T: DeserializeOwned>(
        &mut self,
        api: &Api,
        kind: &'static str,
        query: Query,
        add: impl Fn(&mut Self, T),
    ) -> Result<(), ApiError> {
        match api.list_each(&query, |object| add(self, object)).await {
            Ok(_) => self.listed.extend([kind]),
            // Its custom resource isn't installed.
            Err(error) if error.cause == Cause::NotFound => {}
            Err(error) if error.cause == Cause::Forbidden => self.unread.push(error),
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn add_workload(&mut self, kind: &str, Whole(declared, object): Whole<Declared>) {
        let keys = pod_spec_keys(kind);
        let template = at(&object, &keys[..keys.len() - 1]);
        let replicas = object["spec"]["replicas"].as_u64();
        let workload = WorkloadObject {
            declared,
            manifest: Arc::new(manifest::of_workload(kind, &object)),
            own_bounds: annotations::own_bounds(&object, template),
            replicas: replicas.or(object["status"]["desiredNumberScheduled"].as_u64()),
            surge: Surge::of(kind, &object["spec"]),
            quota_scopes: quota::scopes_of(&template["spec"]),
            placement: Placement::of(&template["spec"]),
        };
        self.workloads.insert(key_of(&workload.manifest), workload);
    }

    fn add_pod(&mut self, DeclaredPod(pod): DeclaredPod) {
        if pod.metadata.owner_references.is_empty() {
            let key = key(&pod.metadata.namespace, "Pod", &pod.metadata.name);
            self.bare_pods.insert(key, pod);
        }
    }

    fn add_hpa(&mut self, Whole(hpa, object): Whole<Hpa>) {
        self.add_autoscaler(manifest::of_hpa(&hpa, &object));
        self.hpas.insert(0, hpa);
    }

    fn add_scaled_object(&mut self, Whole(scaled, object): Whole<ScaledObject>) {
        self.add_autoscaler(manifest::of_scaled_object(&object));
        // After the HPAs, so that one which KEDA really made is found first.
        self.hpas.push(scaled.hpa);
    }

    fn add_autoscaler(&mut self, manifest: Manifest) {
        self.autoscalers
            .insert(key_of(&manifest), Arc::new(manifest));
    }

    fn add_quota(&mut self, Whole(_, object): Whole<IgnoredAny>) {
        self.quotas.push(Quota::of(&object));
    }

    fn add_node(&mut self, Whole(node, object): Whole<Node>) {
        let allocatable = node.status.allocatable.memory;
        self.hosts
            .extend(allocatable.map(|bytes| Host::of(&object, bytes)));
    }

    pub fn is_listed(&self, kind: &str) -> bool {
        self.listed.contains(kind)
    }

    pub fn knows_workloads(&self) -> bool {
        !self.listed.is_empty() || !self.workloads.is_empty()
    }

    pub fn workload(&self, namespace: &str, kind: &str, name: &str) -> Option<&WorkloadObject> {
        find(&self.workloads, namespace, kind, name)
    }

    /// The workload's own object, or the one that a Rollout refers to.
    pub fn template_of(&self, namespace: &str, workload: &Workload) -> Option<&WorkloadObject> {
        let own = self.workload(namespace, &workload.kind, &workload.name)?;
        match &own.declared.workload_ref {
            Some(owner) => self.workload(namespace, &owner.kind, &owner.name),
            None => Some(own).filter(|own| !own.declared.containers.is_empty()),
        }
    }

    pub fn bare_pod(&self, namespace: &str, workload: &Workload) -> Option<&Declared> {
        find(&self.bare_pods, namespace, &workload.kind, &workload.name)
    }

    pub fn workloads_in(&self, namespace: &str) -> impl Iterator<Item = &WorkloadObject> {
        let all = self.workloads.values();
        all.filter(move |each| is_in(&each.manifest.namespace, namespace))
    }

    pub fn autoscaler(&self, namespace: &str, kind: &str, name: &str) -> Option<Arc<Manifest>> {
        find(&self.autoscalers, namespace, kind, name).cloned()
    }

    pub fn manifests(&self) -> Vec<Arc<Manifest>> {
        let workloads = self.workloads.values().map(|each| &each.manifest);
        workloads
            .chain(self.autoscalers.values())
            .cloned()
            .collect()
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

    pub fn quotas(&self, namespace: &str) -> impl Iterator<Item = &Quota> {
        self.quotas
            .iter()
            .filter(move |quota| is_in(&quota.namespace, namespace))
    }

    /// What each node that its pods can run on can allocate.
    pub fn nodes_for(&self, template: Option<&WorkloadObject>) -> impl Iterator<Item = Bytes> {
        let hosts = self.hosts.iter();
        hosts
            .filter(move |host| template.is_none_or(|object| object.placement.allows(host)))
            .map(|host| host.allocatable)
    }
}

impl<T: DeserializeOwned> Whole<T> {
    fn of(document: &Document) -> Result<Self, FileError> {
        Ok(Self(document.decode()?, document.decode()?))
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Whole<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut object = Value::deserialize(deserializer)?;
        drop_nulls(&mut object);
        let model = serde_path_to_error::deserialize(&object).map_err(de::Error::custom)?;
        Ok(Self(model, object))
    }
}

fn key(namespace: &str, kind: &str, name: &str) -> Key {
    (namespace.to_owned(), kind.to_owned(), name.to_owned())
}

fn key_of(manifest: &Manifest) -> Key {
    key(&manifest.namespace, &manifest.kind, &manifest.name)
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
