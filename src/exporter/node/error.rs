//! Why a node can't be surveyed.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug)]
pub enum ObjectsError {
    NoSuchNode(String),
    NoPods,
    NoSuchPod {
        namespace: Option<String>,
        name: String,
    },
    NoPodOnNode {
        chosen: String,
        nodes: Vec<String>,
    },
    SeveralNodes(Vec<String>),
}

#[derive(Debug)]
pub struct SurveyTimeout {
    pub patience: Duration,
    /// The cgroup that was being read at the end.
    pub reading: Option<PathBuf>,
}
