//! The Node and the pods that a survey covers: fixed, or kept current by two watches.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use crate::cluster::api::{Api, ApiError, Query, Resource};
use crate::cluster::files::Documents;
use crate::cluster::node::Node;
use crate::cluster::pod::Pod;
use crate::cluster::watch::{Health, Watched};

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
        Self::Watched {
            nodes: Watched::start(api.clone(), Query::named(Resource::nodes(), Some(node))),
            pods: Watched::start(api.clone(), Query::pods_on(node)),
        }
    }

    /// Lists once. The Node is optional, as it is for the exporter.
    pub async fn list(api: &Api, node: &str) -> Result<Self, ApiError> {
        let (pods, _) = api.list(&Query::pods_on(node)).await?;
        let nodes = api.list(&Query::named(Resource::nodes(), Some(node))).await;
        Ok(Self::Fixed(NodeObjects { node: nodes.ok().and_then(|(mut nodes, _)| nodes.pop()), pods }))
    }

    /// Returns the name of the node too, which is `chosen` or else the one that the pods are on.
    pub fn from_documents(documents: &Documents, chosen: Option<&str>) -> Result<(String, Self)> {
        let mut pods: Vec<Arc<Pod>> = documents.parse_all("Pod")?;
        let nodes: Vec<Arc<Node>> = documents.parse_all("Node")?;
        ensure!(!pods.is_empty(), "there is no Pod in the input: save some with `kubectl get pods -A -o json`");
        let names: BTreeSet<&str> = pods.iter().map(|pod| pod.node.as_str()).filter(|name| !name.is_empty()).collect();
        let listed = || names.iter().take(5).copied().collect::<Vec<_>>().join(", ");
        let name = match chosen {
            Some(name) if !names.contains(name) => {
                bail!("no pod in the input is on node {name}; they are on: {}", listed())
            }
            Some(name) => name,
            None if names.len() > 1 => {
                bail!(
                    "the pods in the input are on {} nodes, such as {}: choose one with --node-name",
                    names.len(),
                    listed()
                )
            }
            None => names.first().copied().unwrap_or_default(),
        }
        .to_owned();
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
                Some(NodeObjects { node: nodes.objects().and_then(|mut nodes| nodes.pop()), pods: pods.objects()? })
            }
        }
    }

    pub fn health(&self) -> Vec<Health> {
        match self {
            Self::Watched { nodes, pods } => vec![nodes.health(), pods.health()],
            Self::None | Self::Fixed(_) => Vec::new(),
        }
    }
}
