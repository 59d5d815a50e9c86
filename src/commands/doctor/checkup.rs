//! What `memgap doctor` asks of a cluster. It makes the commands' own requests, each for one object at most.

use serde::de::IgnoredAny;

use crate::memory::node::NodeReport;
use crate::model::node::Node;
use crate::sources::exporters::error::Silent;
use crate::sources::kubernetes::api::{Api, ApiError, Cause, Query, Resource};
use crate::sources::kubernetes::watch;

/// What a user's commands list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listed {
    Pods,
    Nodes,
    Hpas,
    PodMetrics,
}

pub enum Reach {
    Cluster,
    Namespace(String),
}

/// One of the requests that `serve` makes.
pub struct Attempt {
    pub verb: &'static str,
    pub resource: Resource,
    pub outcome: Result<(), ApiError>,
}

pub struct ExporterAccess {
    pub attempts: Vec<Attempt>,
    pub node_is_unknown: bool,
}

#[derive(Default)]
pub struct ExporterRoll {
    pub answered: usize,
    /// Nodes with running containers that have no figures.
    pub with_unread_containers: Vec<String>,
    pub silent: Vec<Silent>,
}

impl Listed {
    pub const ALL: [Self; 4] = [Self::Pods, Self::Nodes, Self::Hpas, Self::PodMetrics];

    pub fn resource(self) -> Resource {
        match self {
            Self::Pods => Resource::pods(),
            Self::Nodes => Resource::nodes(),
            Self::Hpas => Resource::hpas(),
            Self::PodMetrics => Resource::pod_metrics(),
        }
    }

    /// In the whole cluster, or else in the context's namespace.
    pub async fn reach(self, api: &Api) -> Result<Reach, ApiError> {
        match self.list_one(api, None).await {
            Err(error) if error.cause == Cause::Forbidden && self != Self::Nodes => {
                let namespace = api.client.default_namespace();
                self.list_one(api, Some(namespace)).await?;
                Ok(Reach::Namespace(namespace.to_owned()))
            }
            outcome => outcome.map(|_| Reach::Cluster),
        }
    }

    async fn list_one(self, api: &Api, namespace: Option<&str>) -> Result<IgnoredAny, ApiError> {
        let resource = self.resource();
        let path = format!("{}?limit=1", resource.path(namespace));
        api.get(&path, "list", &resource).await
    }
}

impl ExporterAccess {
    pub async fn of(api: &Api, node: &str) -> Self {
        let (pods, nodes) = (
            Query::pods_on(node),
            Query::named(Resource::nodes(), Some(node)),
        );
        let listed_pods = api.list::<IgnoredAny>(&pods).await;
        let listed_nodes = api.list::<Node>(&nodes).await;
        let node_is_unknown = listed_nodes.as_ref().is_ok_and(Vec::is_empty);
        let outcomes = [
            ("list", &pods, listed_pods.map(drop)),
            ("watch", &pods, watch::try_once(api, &pods).await),
            ("list", &nodes, listed_nodes.map(drop)),
            ("watch", &nodes, watch::try_once(api, &nodes).await),
        ];
        let attempts = outcomes.map(|(verb, query, outcome)| Attempt {
            verb,
            resource: query.resource.clone(),
            outcome,
        });
        Self {
            attempts: attempts.into(),
            node_is_unknown,
        }
    }
}

impl ExporterRoll {
    pub fn add(&mut self, report: &NodeReport) {
        self.answered += 1;
        let mut containers = report.containers();
        if containers.any(|(_, each)| each.is_running() && each.memory.is_none()) {
            self.with_unread_containers.push(report.node.clone());
        }
    }
}
