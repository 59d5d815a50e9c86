//! The Node and the pods that a survey covers: fixed, or kept current by two watches.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::error::ObjectsError;
use crate::model::node::Node;
use crate::model::pod::Pod;
use crate::sources::files::Documents;
use crate::sources::kubernetes::api::{Api, ApiError, Query, Resource};
use crate::sources::kubernetes::watch::{Health, Watched};

#[derive(Clone, Default)]
pub struct NodeObjects {
    pub node: Option<Arc<Node>>,
    pub pods: Vec<Arc<Pod>>,
}

#[derive(Clone)]
pub enum Objects {
    /// No cluster: the machine's own cgroups stand for containers.
    None,
    Fixed(NodeObjects),
    Watched {
        nodes: Watched<Node>,
        pods: Watched<Pod>,
    },
}

impl Objects {
    pub fn watch(api: &Api, node: &str) -> Self {
        let nodes =
            Watched::<Node>::start(api.clone(), Query::named(Resource::nodes(), Some(node)));
        let (watched, warning) = (nodes.clone(), ObjectsError::NoSuchNode(node.to_owned()));
        tokio::spawn(async move {
            if watched.first_list().await.is_empty() {
                tracing::warn!("{warning}");
            }
        });
        Self::Watched {
            nodes,
            pods: Watched::start(api.clone(), Query::pods_on(node)),
        }
    }

    /// Lists once. The Node is optional, as it is for the exporter, so a failure to read it comes with the result.
    pub async fn list(api: &Api, name: &str) -> Result<(Self, Option<ApiError>)> {
        let pods = api.list(&Query::pods_on(name)).await?;
        let nodes = api.list(&Query::named(Resource::nodes(), Some(name))).await;
        let (node, failure) = match nodes {
            Ok(mut nodes) => (
                Some(
                    nodes
                        .pop()
                        .ok_or_else(|| ObjectsError::NoSuchNode(name.to_owned()))?,
                ),
                None,
            ),
            Err(error) => (None, Some(error)),
        };
        Ok((Self::Fixed(NodeObjects { node, pods }), failure))
    }

    /// Returns the name of the node too, which is `chosen` or else the one that the pods are on.
    pub fn from_documents(documents: &Documents, chosen: Option<&str>) -> Result<(String, Self)> {
        let mut pods: Vec<Arc<Pod>> = documents.parse_all("Pod")?;
        let nodes: Vec<Arc<Node>> = documents.parse_all("Node")?;
        let name = choose_node(&pods, chosen)?;
        pods.retain(|pod| pod.node == name);
        let node = nodes.into_iter().find(|node| node.metadata.name == name);
        Ok((name, Self::Fixed(NodeObjects { node, pods })))
    }

    /// False until the first list of pods is in.
    pub fn is_ready(&self) -> bool {
        match self {
            Self::Watched { pods, .. } => pods.is_listed(),
            Self::None | Self::Fixed(_) => true,
        }
    }

    pub fn current(&self) -> Option<NodeObjects> {
        match self {
            Self::None => None,
            Self::Fixed(objects) => Some(objects.clone()),
            Self::Watched { nodes, pods } => {
                let (nodes, pods) = (nodes.objects(), pods.objects()?);
                // A node that doesn't exist has no figures, rather than figures of 0.
                if pods.is_empty() && nodes.as_ref().is_some_and(Vec::is_empty) {
                    return None;
                }
                let node = nodes.and_then(|mut nodes| nodes.pop());
                Some(NodeObjects { node, pods })
            }
        }
    }

    /// The last state of the pods that went since the last call. A StatefulSet deletes an evicted pod at once.
    /// Those that went after `current` was taken wait for the next call.
    pub fn take_deleted(&self, current: &[Arc<Pod>]) -> Vec<Arc<Pod>> {
        let is_gone = |pod: &Pod| current.iter().all(|each| each.cgroup_uid != pod.cgroup_uid);
        match self {
            Self::Watched { pods, .. } => pods.take_deleted(is_gone),
            Self::None | Self::Fixed(_) => Vec::new(),
        }
    }

    pub fn health(&self) -> Vec<Health> {
        match self {
            Self::Watched { nodes, pods } => vec![nodes.health(), pods.health()],
            Self::None | Self::Fixed(_) => Vec::new(),
        }
    }
}

fn choose_node(pods: &[Arc<Pod>], chosen: Option<&str>) -> Result<String, ObjectsError> {
    if pods.is_empty() {
        return Err(ObjectsError::NoPods);
    }
    let mut names: BTreeSet<&str> = pods.iter().map(|pod| pod.node.as_str()).collect();
    names.remove("");
    let mut nodes: Vec<String> = names.iter().map(|&name| name.to_owned()).collect();
    match chosen {
        Some(name) if names.contains(name) => Ok(name.to_owned()),
        Some(name) => Err(ObjectsError::NoPodOnNode {
            chosen: name.to_owned(),
            nodes,
        }),
        None if nodes.len() > 1 => Err(ObjectsError::SeveralNodes(nodes)),
        None => Ok(nodes.pop().unwrap_or_default()),
    }
}
