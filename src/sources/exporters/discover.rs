//! Finds the pods of memgap's DaemonSet.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::client::{Access, Exporter};
use super::error::SearchError;
use crate::model::meta::Meta;
use crate::model::pod::Phase;
use crate::model::workload::Workload;
use crate::sources::kubernetes::api::{Api, Query, Resource};

const EXPORTER_LABELS: &str =
    "app.kubernetes.io/name=memgap,app.kubernetes.io/component=node-exporter";
const DEFAULT_PORT: u16 = 10078;

/// One for each of `nodes`, or if that is None, for each node that has an exporter pod.
pub async fn in_cluster(
    api: &Api,
    namespace: Option<&str>,
    nodes: Option<BTreeSet<String>>,
) -> Result<Vec<Exporter>, SearchError> {
    let mut pods = daemon_pods(api, namespace).await?;
    // During a rollout a node has two, and the later in this order wins.
    pods.sort_by_key(|pod| (pod.is_running(), !pod.is_terminating()));
    let by_node: BTreeMap<&String, &ExporterPod> =
        pods.iter().map(|pod| (&pod.spec.node_name, pod)).collect();
    let nodes = nodes.unwrap_or_else(|| by_node.keys().map(|&node| node.clone()).collect());

    let mut exporters = Vec::new();
    for name in nodes.into_iter().filter(|name| !name.is_empty()) {
        let pod = by_node.get(&name);
        exporters.push(Exporter {
            access: pod.map_or(Access::NotRunning, |pod| pod.access()),
            client: api.client.clone(),
            name,
        });
    }
    Ok(exporters)
}

/// Anyone can put the labels on a pod, so they alone don't make it an exporter.
async fn daemon_pods(api: &Api, namespace: Option<&str>) -> Result<Vec<ExporterPod>, SearchError> {
    let query = Query::all(Resource::pods())
        .within(namespace)
        .with_labels(EXPORTER_LABELS);
    let listed = api.list::<ExporterPod>(&query).await;
    let mut pods = listed.map_err(SearchError::CannotList)?;
    pods.retain(|pod| Workload::of(&pod.metadata).kind == "DaemonSet");

    // The pods of a DaemonSet that was just removed are no second installation.
    let lasting = pods.iter().filter(|pod| !pod.is_terminating());
    let namespaces: BTreeSet<String> = lasting.map(|pod| pod.metadata.namespace.clone()).collect();
    match namespaces.len() {
        0 => return Err(SearchError::NoneInstalled),
        1 => pods.retain(|pod| namespaces.contains(&pod.metadata.namespace)),
        _ => return Err(SearchError::SeveralNamespaces(Vec::from_iter(namespaces))),
    }
    Ok(pods)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExporterPod {
    metadata: Meta,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: String,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    ports: Vec<Port>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Port {
    name: String,
    container_port: u16,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: Phase,
}

impl ExporterPod {
    fn is_running(&self) -> bool {
        self.status.phase == Phase::Running
    }

    fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    fn port(&self) -> u16 {
        let mut ports = self.spec.containers.iter().flat_map(|each| &each.ports);
        let named = ports.find(|port| port.name == "metrics");
        named.map_or(DEFAULT_PORT, |port| port.container_port)
    }

    fn access(&self) -> Access {
        if !self.is_running() {
            return Access::NotRunning;
        }
        Access::PodProxy {
            namespace: self.metadata.namespace.clone(),
            pod: self.metadata.name.clone(),
            port: self.port(),
        }
    }
}
