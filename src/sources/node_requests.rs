//! Counts each node's requests pod by pod, from files or from the API, and holds none of the pods.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::files::Documents;
use super::files::error::FileError;
use super::fleet::{Fleet, NodeView, Unmeasured};
use super::kubernetes::api::{Api, ApiError, Query, Resource};
use crate::memory::oom::eviction::Eviction;
use crate::memory::placement::{Autoscaled, PendingPod};
use crate::memory::requests;
use crate::memory::room::Room;
use crate::model::hpa::Hpa;
use crate::model::neighbours::WorkloadManifest;
use crate::model::node::Node;
use crate::model::pod::Pod;

/// Namespace, kind and name.
type WorkloadKey = (String, String, String);

#[derive(Default)]
struct NodeRequests {
    rooms: BTreeMap<String, Room>,
    /// By node.
    evictions: BTreeMap<String, Vec<Arc<Eviction>>>,
    pending: Vec<PendingPod>,
    autoscaled: BTreeMap<WorkloadKey, Autoscaled>,
}

pub fn of_files(documents: &Documents) -> Result<Fleet, FileError> {
    let mut counted = NodeRequests::default();
    let has_pods = documents.iter().any(|document| document.kind == "Pod");
    for node in documents.parse_all::<Node>("Node")? {
        let room = Room::from(&node);
        let room = if has_pods { room.with_no_pods() } else { room };
        counted.rooms.insert(node.metadata.name, room);
    }
    for document in documents.of_kind("HorizontalPodAutoscaler") {
        match document.decode() {
            Ok(hpa) => counted.add_hpa(&hpa),
            // It says nothing of the nodes, so it costs only itself.
            Err(error) => tracing::warn!(%error, "left out an HPA"),
        }
    }
    for document in documents.of_kind("Pod") {
        counted.add_pod(&document.decode()?);
    }
    // New pods are made from the template, whatever the running ones request.
    for document in documents.iter() {
        let key = key(&document.namespace, &document.kind, &document.name);
        if let Some(autoscaled) = counted.autoscaled.get_mut(&key)
            && let Some(template) = document.decode::<WorkloadManifest>()?.template
        {
            autoscaled.request_bytes = Some(requests::spec_bytes(&template));
        }
    }
    Ok(counted.finish(Unmeasured::OnlyObjects))
}

/// Of one node, or of all.
pub async fn of_cluster(api: &Api, only: Option<&str>) -> Result<Fleet, ApiError> {
    let mut counted = NodeRequests::default();
    let add_node = |node: Node| {
        let room = Room::from(&node).with_no_pods();
        counted.rooms.insert(node.metadata.name, room);
    };
    api.list_each(&Query::named(Resource::nodes(), only), add_node)
        .await?;

    let pod_queries = match only {
        // Pending pods are on no node.
        Some(node) => vec![Query::pods_on(node), Query::pods_on("")],
        None => {
            let hpas = Query::all(Resource::hpas());
            if let Err(error) = api.list_each(&hpas, |hpa| counted.add_hpa(&hpa)).await {
                tracing::debug!(%error, "the workloads' maximums are left out");
            }
            vec![Query::all(Resource::pods())]
        }
    };
    for query in &pod_queries {
        api.list_each(query, |pod| counted.add_pod(&pod)).await?;
    }
    Ok(counted.finish(Unmeasured::NoReply))
}

impl NodeRequests {
    fn add_hpa(&mut self, hpa: &Hpa) {
        let key = key(&hpa.namespace, &hpa.target.kind, &hpa.target.name);
        let autoscaled = Autoscaled {
            namespace: key.0.clone(),
            workload_kind: hpa.target.kind.clone(),
            workload: hpa.target.name.clone(),
            max_replicas: u64::try_from(hpa.max_replicas).unwrap_or(0),
            placed_pods: 0,
            request_bytes: None,
        };
        self.autoscaled.insert(key, autoscaled);
    }

    fn add_pod(&mut self, pod: &Pod) {
        if let Some(room) = self.rooms.get_mut(&pod.node) {
            room.add(pod);
        }
        if let Some(eviction) = Eviction::in_status(pod) {
            let of_its_node = self.evictions.entry(pod.node.clone()).or_default();
            of_its_node.push(Arc::new(eviction));
        }
        if !pod.is_staying() {
            return;
        }
        let key = key(&pod.namespace, &pod.workload.kind, &pod.workload.name);
        if let Some(autoscaled) = self.autoscaled.get_mut(&key) {
            autoscaled.placed_pods += u64::from(!pod.node.is_empty());
            autoscaled.request_bytes = autoscaled
                .request_bytes
                .max(Some(requests::spec_bytes(pod)));
        }
        if pod.node.is_empty() {
            self.pending.push(PendingPod {
                namespace: key.0,
                pod: pod.name.clone(),
                request_bytes: requests::spec_bytes(pod),
            });
        }
    }

    fn finish(mut self, reason: Unmeasured) -> Fleet {
        let nodes = self.rooms.into_iter().map(|(name, room)| NodeView {
            evictions: self.evictions.remove(&name).unwrap_or_default(),
            name,
            room,
            measured: Err(reason.clone()),
        });
        Fleet {
            nodes: nodes.collect(),
            pending: self.pending,
            autoscaled: self.autoscaled.into_values().collect(),
        }
    }
}

/// A manifest often leaves its namespace to kubectl.
fn key(namespace: &str, kind: &str, name: &str) -> WorkloadKey {
    let namespace = if namespace.is_empty() {
        "default"
    } else {
        namespace
    };
    (namespace.to_owned(), kind.to_owned(), name.to_owned())
}

/// None for a user who may not list nodes.
pub async fn node_names(api: &Api) -> Option<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    let add = |node: Node| {
        names.insert(node.metadata.name);
    };
    api.list_each(&Query::all(Resource::nodes()), add)
        .await
        .ok()?;
    Some(names)
}
