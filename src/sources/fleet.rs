//! Each node's room, and of its report only what concerns eviction.

use std::sync::Arc;

use super::exporters::error::{SearchError, Silence};
use crate::memory::node::NodeReport;
use crate::memory::oom::eviction::Eviction;
use crate::memory::placement::{Autoscaled, Candidate, PendingPod};
use crate::memory::pod::Evictable;
use crate::memory::room::Room;

#[derive(Default)]
pub struct Fleet {
    /// In order of name.
    pub nodes: Vec<NodeView>,
    pub pending: Vec<PendingPod>,
    pub autoscaled: Vec<Autoscaled>,
}

pub struct NodeView {
    pub name: String,
    pub room: Room,
    /// For memory: what the pods' status and the exporter know of.
    pub evictions: Vec<Arc<Eviction>>,
    pub measured: Result<Box<NodeFigures>, Unmeasured>,
}

pub struct NodeFigures {
    /// Without its pods, which would take a gigabyte in a large cluster.
    pub report: NodeReport,
    pub eviction_order: Vec<Evictable>,
    pub unranked: Vec<String>,
}

/// Why there are no figures from a node's cgroups.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Unmeasured {
    #[error("it is an estimate")]
    Estimate,
    #[error("it needs the node's cgroups, so add --path.cgroup")]
    OnlyObjects,
    #[error("no exporter answered for it")]
    NoReply,
    #[error("--fit doesn't wait for exporters, so leave it out to get the order")]
    NotAwaited,
    #[error(transparent)]
    Silent(Silence),
    #[error(transparent)]
    NotFound(Arc<SearchError>),
}

impl Fleet {
    pub fn candidates(&self) -> Vec<Candidate<'_>> {
        let nodes = self.nodes.iter();
        nodes.map(|node| (node.name.as_str(), &node.room)).collect()
    }

    pub fn node_mut(&mut self, name: &str) -> Option<&mut NodeView> {
        let found = self
            .nodes
            .binary_search_by(|node| node.name.as_str().cmp(name));
        self.nodes.get_mut(found.ok()?)
    }

    /// A node that is known already keeps its room.
    pub fn add(&mut self, mut report: NodeReport) {
        let mut evictions = std::mem::take(&mut report.lifetime.evictions);
        match self
            .nodes
            .binary_search_by(|node| node.name.cmp(&report.node))
        {
            Ok(index) => {
                let node = &mut self.nodes[index];
                node.evictions
                    .retain(|known| !evictions.iter().any(|each| each.is_same_as(known)));
                node.evictions.append(&mut evictions);
                node.measured = Ok(NodeFigures::of(report));
            }
            Err(index) => {
                let node = NodeView {
                    name: report.node.clone(),
                    room: report.room.clone(),
                    evictions,
                    measured: Ok(NodeFigures::of(report)),
                };
                self.nodes.insert(index, node);
            }
        }
    }

    /// Gives the reason for each node that has no figures yet.
    pub fn explain_the_unmeasured(&mut self, reason: &Unmeasured) {
        for node in self.nodes.iter_mut().filter(|node| node.measured.is_err()) {
            node.measured = Err(reason.clone());
        }
    }
}

impl NodeView {
    pub fn report(&self) -> Option<&NodeReport> {
        Some(&self.measured.as_ref().ok()?.report)
    }

    pub fn eviction_order(&self) -> &[Evictable] {
        match &self.measured {
            Ok(measured) => &measured.eviction_order,
            Err(_) => &[],
        }
    }
}

impl NodeFigures {
    fn of(mut report: NodeReport) -> Box<Self> {
        let order = report.eviction_order().into_iter().map(Evictable::from);
        let eviction_order = order.collect();
        let unranked = report.unranked();
        report.pods = Vec::new();
        Box::new(Self {
            report,
            eviction_order,
            unranked,
        })
    }
}
