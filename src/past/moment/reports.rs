//! The reports that the exporters would have given at one moment.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::deaths::Deaths;
use super::pods::{PastPod, Pods};
use crate::memory::container::{Absence, ContainerReport};
use crate::memory::node::NodeReport;
use crate::memory::oom::incident::Incident;
use crate::memory::oom::limit_change::note_raised_limits;
use crate::memory::oom::status;
use crate::memory::pod::{PodCgroup, PodReport};
use crate::model::pod::{Container, Phase, Pod};
use crate::past::facts;
use crate::sources::kubernetes::decode;

pub const SOURCE: &str = "prometheus";

/// In the order of the nodes' names.
pub fn of(pods: &Pods, mut deaths: Deaths) -> Vec<NodeReport> {
    let killed = HashSet::<&str>::from_iter(deaths.kills.iter().map(|it| &*it.subject.workload));
    let mut replicas = Vec::new();
    let mut nodes: BTreeMap<String, NodeReport> = BTreeMap::new();
    for past in pods.iter() {
        let pod = match decode::from_value(past.object()) {
            // Its owners are known, so nothing is guessed from their names.
            Ok(pod) => Pod {
                workload: past.workload(),
                ..pod
            },
            Err(undecodable) => {
                let error = undecodable.to_string();
                tracing::warn!(
                    pod = past.key.1,
                    error,
                    "leaving out a pod whose series make no sense"
                );
                continue;
            }
        };
        // One that has no node yet is in no exporter's report either.
        if pod.node.is_empty() && pod.phase == Phase::Pending {
            continue;
        }
        node_named(&mut nodes, &pod.node)
            .pods
            .push(pod_report(&pod, past));
        if killed.contains(&*pod.workload.name) {
            replicas.push(pod);
        }
    }
    note_raised_limits(&mut deaths.kills, &replicas);
    for incident in deaths.kills {
        add_incident(node_named(&mut nodes, &incident.subject.node), incident);
    }
    for eviction in deaths.evictions {
        let node = node_named(&mut nodes, &eviction.subject.node);
        node.lifetime.evictions.push(Arc::new(eviction));
    }
    for exit in deaths.exits {
        let node = node_named(&mut nodes, &exit.subject.node);
        node.lifetime.exits.push(exit);
    }
    nodes.into_values().collect()
}

fn node_named<'a>(nodes: &'a mut BTreeMap<String, NodeReport>, name: &str) -> &'a mut NodeReport {
    nodes.entry(name.to_owned()).or_insert_with(|| NodeReport {
        node: name.to_owned(),
        source: SOURCE.to_owned(),
        ..NodeReport::default()
    })
}

fn pod_report(pod: &Pod, past: PastPod<'_>) -> PodReport {
    let containers = pod.containers.iter();
    let containers = containers.filter_map(|container| container_report(pod, container, past));
    let mut report = PodReport::new(pod, PodCgroup::Missing, containers.collect(), None);
    let bytes = |fact| past.row.bytes(fact, &[]);
    report.labels = Arc::default();
    report.kubelet_wss_bytes = bytes(facts::OWN_POD_WORKING_SET);
    report.limit_bytes = bytes(facts::OWN_POD_LIMIT);
    report.unowned_bytes = bytes(facts::OWN_POD_UNOWNED);
    report.lifetime.unreclaimable_bytes = bytes(facts::OWN_POD_UNRECLAIMABLE);
    report.lifetime.pod_level_limit_bytes = pod.pod_level_limit();
    report
}

fn container_report(
    pod: &Pod,
    container: &Container,
    past: PastPod<'_>,
) -> Option<ContainerReport> {
    let own = [("container", container.name.as_str())];
    let mut report = if container.running_id.is_some() {
        let figures = past.measured(&container.name).figures();
        status::container(container, figures.ok_or(Absence::NoSample))
    } else {
        status::stopped_container(pod, container)?
    };
    // A status keeps its last kill however old that is. Those of the window are added later.
    report.last_oom_timestamp_seconds = None;
    let lifetime = &mut report.lifetime;
    lifetime.last_oom = None;
    lifetime.restarts = past
        .row
        .value(facts::RESTARTS, &own)
        .map(|count| count as u32);
    lifetime.kubelet_wss_recent_max_bytes = past.row.bytes(facts::OWN_WORKING_SET_SPIKE, &own);
    lifetime.unreclaimable_recent_max_bytes = past.row.bytes(facts::OWN_UNRECLAIMABLE_SPIKE, &own);
    Some(report)
}

fn add_incident(node: &mut NodeReport, incident: Arc<Incident>) {
    let mut pods = node.pods.iter_mut();
    let pod = pods
        .find(|pod| pod.pod == incident.subject.pod && pod.namespace == incident.subject.namespace);
    let mut containers = pod.into_iter().flat_map(|pod| &mut pod.containers);
    if let Some(victim) = containers.find(|each| each.container == incident.subject.container) {
        let is_newest = victim.lifetime.ooms.is_none();
        if is_newest {
            victim.last_oom_timestamp_seconds = Some(incident.kill.time.as_second());
            victim.lifetime.last_oom = Some(Box::new(incident.kill));
        }
        let counts = victim.lifetime.ooms.get_or_insert_default();
        counts.add(incident.kill.scope);
    }
    node.lifetime.incidents.push(incident);
}
