//! Why there is no advice.

use crate::model::series::Window;
use crate::model::words::{in_namespace, names};
use crate::sources::prometheus::PrometheusError;

#[derive(Debug, thiserror::Error)]
pub enum AdviseError {
    #[error(transparent)]
    Prometheus(Box<PrometheusError>),
    /// Containers have usage, but nothing says whose they are.
    #[error(
        "Prometheus has containers' memory but no kube_pod_owner, which tells each pod's workload. \
         Have it scrape kube-state-metrics, or memgap's exporters"
    )]
    NoOwners,
    #[error(
        "nothing ran in the namespace {0} in this window: name another with -n, or take all with -A"
    )]
    EmptyNamespace(String),
    #[error(
        "--selector needs the workloads' labels, which the series don't have. Give access to the cluster, or the \
         manifests with -f"
    )]
    NoLabels,
    #[error("--repo is only for a diff, so add -o diff")]
    RepositoryWithoutDiff,
    #[error(
        "the kustomizations in --repo list each other too many times over. Name a folder further down"
    )]
    TangledRepository,
    #[error(
        "there is no workload {name}{} that has samples from {:.0} to {:.0} and still exists. \
         Check the name and --namespace{}",
        in_namespace(.namespace), .window.start, .window.end, others(.known)
    )]
    NoSuchWorkload {
        name: String,
        namespace: Option<String>,
        known: Vec<String>,
        window: Window,
    },
}

impl From<PrometheusError> for AdviseError {
    fn from(error: PrometheusError) -> Self {
        Self::Prometheus(Box::new(error))
    }
}

fn others(known: &[String]) -> String {
    match known {
        [] => String::new(),
        _ => format!(". There are {}", names(known)),
    }
}
