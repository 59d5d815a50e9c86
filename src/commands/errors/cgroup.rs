//! Words for what can go wrong in reading a node's cgroups, and in finding its pods.

use std::error::Error;
use std::fmt::{self, Display, Formatter};

use crate::exporter::node::error::{ObjectsError, SurveyTimeout};
use crate::report::units::names;
use crate::sources::cgroup::error::{ParseError, ReadError, TreeError, TreeFault};

impl Display for TreeError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "cannot read cgroups in {} (--path.cgroup must be the host's /sys/fs/cgroup, or a copy): ",
            self.path.display()
        )?;
        match &self.cause {
            TreeFault::Unreadable(error) => error.fmt(f),
            TreeFault::NoMemoryController => f.write_str(
                "the memory controller is not in its cgroup.controllers. On a hybrid host give the directory above; \
                 otherwise boot with cgroup_enable=memory",
            ),
            TreeFault::NotCgroups => f.write_str(
                "it has neither cgroup.controllers (v2) nor memory/memory.usage_in_bytes (v1)",
            ),
        }
    }
}

impl Error for TreeError {}

impl Display for ReadError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gone => f.write_str("the cgroup is gone"),
            Self::Unreadable { path, cause } => {
                write!(f, "cannot read {}: {cause}", path.display())
            }
            Self::Malformed { path, cause } => {
                write!(f, "cannot parse {}: {cause}", path.display())
            }
            Self::Hung { path } => write!(
                f,
                "a read of {} hangs: look for a hung task in the node's kernel log",
                path.display()
            ),
        }
    }
}

impl Display for ParseError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotText => f.write_str("it is not text"),
            Self::NoKnownKey => f.write_str("it has none of the keys of a memory.stat file"),
            Self::Line(line) => write!(f, "{line:?} is not a key and a whole number"),
            Self::Number(text) => write!(f, "{text:?} is not a whole number"),
        }
    }
}

impl Display for SurveyTimeout {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "reading cgroups took more than {:.1?}", self.patience)?;
        let Some(path) = &self.reading else {
            return Ok(());
        };
        write!(
            f,
            ", and has got as far as {}. If it stays there, look for a hung task in the node's kernel log",
            path.display()
        )
    }
}

impl Display for ObjectsError {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchNode(name) => write!(
                f,
                "the cluster has no node {name}: give --node-name as `kubectl get nodes` spells it"
            ),
            Self::NoPods => f.write_str(
                "there is no Pod in the input: save some with `kubectl get pods -A -o json`",
            ),
            Self::NoSuchPod {
                namespace: Some(namespace),
                name,
            } => write!(
                f,
                "there is no pod {name} in namespace {namespace}, and no kill of one is remembered: check the name, or give -n or -A"
            ),
            Self::NoSuchPod {
                namespace: None,
                name,
            } => write!(
                f,
                "there is no pod {name}, and no kill of one is remembered: check the name"
            ),
            Self::NoPodOnNode { chosen, nodes } => write!(
                f,
                "no pod in the input is on node {chosen}; they are on: {}",
                names(nodes)
            ),
            Self::SeveralNodes(nodes) => write!(
                f,
                "the pods in the input are on {} nodes, such as {}: choose one with --node-name",
                nodes.len(),
                nodes[..nodes.len().min(5)].join(", ")
            ),
        }
    }
}

impl Error for ObjectsError {}
