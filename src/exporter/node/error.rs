//! Why a node can't be surveyed.

use std::path::PathBuf;
use std::time::Duration;

use crate::model::words::{in_namespace, names};

#[derive(Debug, thiserror::Error)]
pub enum ObjectsError {
    #[error("the cluster has no node {0}: give --node-name as `kubectl get nodes` spells it")]
    NoSuchNode(String),
    #[error("there is no Pod in the input: save some with `kubectl get pods -A -o json`")]
    NoPods,
    #[error(
        "there is no pod or workload {name}{}, and no kill of one is remembered: check the name{}",
        in_namespace(.namespace), if .namespace.is_some() { ", or give -n or -A" } else { "" }
    )]
    NoSuchPod {
        namespace: Option<String>,
        name: String,
    },
    #[error("no pod in the input is on node {chosen}; they are on: {}", names(.nodes))]
    NoPodOnNode { chosen: String, nodes: Vec<String> },
    #[error(
        "the pods in the input are on {} nodes, such as {}: choose one with --node-name",
        .0.len(), first_few(.0)
    )]
    SeveralNodes(Vec<String>),
}

#[derive(Debug, thiserror::Error)]
#[error("reading cgroups took more than {patience:.1?}{}", how_far(.reading))]
pub struct SurveyTimeout {
    pub patience: Duration,
    /// The cgroup that was being read at the end.
    pub reading: Option<PathBuf>,
}

fn first_few(nodes: &[String]) -> String {
    nodes[..nodes.len().min(5)].join(", ")
}

fn how_far(reading: &Option<PathBuf>) -> String {
    let Some(path) = reading else {
        return String::new();
    };
    format!(
        ", and has got as far as {}. If it stays there, look for a hung task in the node's kernel log",
        path.display()
    )
}
