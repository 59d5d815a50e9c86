//! Node reports for a cluster whose exporters are missing or out of reach, from what Kubernetes itself measures.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use crate::inputs::flags::scope::WantedPods;
use crate::memory::container::Absence;
use crate::memory::figures::{Figures, Parts};
use crate::memory::node::NodeReport;
use crate::memory::oom::PodLifetime;
use crate::memory::oom::status;
use crate::memory::pod::{PodCgroup, PodReport};
use crate::model::meta::Key;
use crate::model::pod::Pod;
use crate::model::units::Bytes;
use crate::model::usage::PodMetrics;
use crate::sources::exporters::error::{Silence, Silent};
use crate::sources::kubelet::{self, ContainerStats, StatsSummary};
use crate::sources::kubernetes::api::{Api, ApiError, Cause, Query, Resource};

pub enum Fallback {
    /// RSS and the working set.
    Kubelets { silent: Vec<Silent> },
    /// The working set alone, and why the kubelets gave nothing.
    MetricsApi { kubelets: ApiError },
}

#[derive(Debug, thiserror::Error)]
pub enum FallbackError {
    #[error(transparent)]
    Pods(ApiError),
    #[error("neither the kubelets ({kubelets}) nor the metrics API ({metrics}) can stand in")]
    Usage {
        kubelets: ApiError,
        metrics: ApiError,
    },
}

/// What was measured in one pod.
#[derive(Default)]
struct PodFigures {
    pod_wss: Option<Bytes>,
    containers: HashMap<String, Figures>,
}

type Samples = HashMap<Key, PodFigures>;
type PodsByNode = BTreeMap<String, Vec<Pod>>;

/// `timeout` is how long a kubelet may take.
pub async fn each_report(
    api: &Api,
    wanted: &WantedPods<'_>,
    timeout: Duration,
    mut on_report: impl FnMut(NodeReport),
) -> Result<Fallback, FallbackError> {
    let pods = pods_by_node(api, wanted)
        .await
        .map_err(FallbackError::Pods)?;
    let kubelets = match from_kubelets(&api.with_timeout(timeout), &pods, &mut on_report).await {
        Ok(silent) => return Ok(Fallback::Kubelets { silent }),
        Err(error) => error,
    };
    let samples = match from_metrics_api(api, wanted).await {
        Ok(samples) => samples,
        Err(metrics) => return Err(FallbackError::Usage { kubelets, metrics }),
    };
    let by_name = |pod: &Pod| samples.get(&(pod.namespace.clone(), pod.name.clone()));
    for (node, pods) in &pods {
        on_report(report(node, "metrics-api", pods, by_name));
    }
    Ok(Fallback::MetricsApi { kubelets })
}

fn query(resource: Resource, wanted: &WantedPods<'_>) -> Query {
    let query = Query::all(resource).within(wanted.namespace);
    match wanted.selector {
        Some(selector) => query.with_labels(selector),
        None => query,
    }
}

async fn pods_by_node(api: &Api, wanted: &WantedPods<'_>) -> Result<PodsByNode, ApiError> {
    let mut query = query(Resource::pods(), wanted);
    if let Some(node) = wanted.node {
        query = query.with_fields(format!("spec.nodeName={node}"));
    }
    let mut by_node = PodsByNode::new();
    let add = |pod: Pod| by_node.entry(pod.node.clone()).or_default().push(pod);
    api.list_each(&query, add).await?;
    by_node.remove("");
    Ok(by_node)
}

/// An error if no kubelet answers.
async fn from_kubelets(
    api: &Api,
    pods: &PodsByNode,
    mut on_report: impl FnMut(NodeReport),
) -> Result<Vec<Silent>, ApiError> {
    let nodes: Vec<String> = pods.keys().cloned().collect();
    let mut failures: Vec<(String, ApiError)> = Vec::new();
    // One goes first, so that a user without the RBAC rule isn't refused once for each node.
    let (first, others) = nodes.split_at(nodes.len().min(1));
    for batch in [first, others] {
        let on_reply = |node: &str, reply: Result<StatsSummary, ApiError>| match reply {
            Ok(summary) => {
                let samples = samples_by_uid(summary);
                let by_uid = |pod: &Pod| samples.get(&pod.cgroup_uid);
                on_report(report(node, "kubelet", &pods[node], by_uid));
            }
            Err(error) => failures.push((node.to_owned(), error)),
        };
        kubelet::each_summary(api, batch, on_reply).await;
        if let Some((node, error)) = failures.first()
            && (failures.len() == nodes.len()
                || first.contains(node) && error.cause == Cause::Forbidden)
        {
            return Err(error.clone());
        }
    }
    failures.sort_by(|a, b| a.0.cmp(&b.0));
    let silent = failures.into_iter().map(|(node, error)| Silent {
        node,
        error: Silence::Kubelet(error),
    });
    Ok(silent.collect())
}

/// A StatefulSet's pod has the name of the one before it, which the kubelet may still list.
fn samples_by_uid(summary: StatsSummary) -> HashMap<String, PodFigures> {
    let mut samples = HashMap::new();
    for pod in summary.pods {
        let sample = PodFigures {
            pod_wss: pod.memory.working_set_bytes,
            containers: pod
                .containers
                .into_iter()
                .filter_map(named_figures)
                .collect(),
        };
        samples.insert(pod.pod_ref.uid, sample);
    }
    samples
}

fn named_figures(stats: ContainerStats) -> Option<(String, Figures)> {
    let (wss, rss) = (stats.memory.working_set_bytes?, stats.memory.rss_bytes);
    let parts = rss.map(|rss| Parts::default().completed(wss, rss));
    let figures = Figures {
        kubelet_wss_bytes: wss,
        rss_bytes: rss,
        non_rss_bytes: parts.unwrap_or_default(),
        swap_bytes: stats.swap.swap_usage_bytes,
        ..Figures::default()
    };
    Some((stats.name, figures))
}

async fn from_metrics_api(api: &Api, wanted: &WantedPods<'_>) -> Result<Samples, ApiError> {
    let mut samples = Samples::new();
    let add = |metrics: PodMetrics| {
        let key = (metrics.metadata.namespace, metrics.metadata.name);
        let sample = samples.entry(key).or_default();
        for container in metrics.containers {
            if let Some(kubelet_wss_bytes) = container.usage.memory_bytes() {
                let figures = Figures {
                    kubelet_wss_bytes,
                    ..Figures::default()
                };
                sample.containers.insert(container.name, figures);
            }
        }
    };
    api.list_each(&query(Resource::pod_metrics(), wanted), add)
        .await?;
    Ok(samples)
}

fn report<'a>(
    node: &str,
    source: &str,
    pods: &[Pod],
    sample_of: impl Fn(&Pod) -> Option<&'a PodFigures>,
) -> NodeReport {
    let unsampled = PodFigures::default();
    let reports = pods
        .iter()
        .map(|pod| pod_report(pod, sample_of(pod).unwrap_or(&unsampled)));
    NodeReport {
        node: node.to_owned(),
        source: source.to_owned(),
        pods: reports.collect(),
        ..NodeReport::default()
    }
}

fn pod_report(pod: &Pod, sample: &PodFigures) -> PodReport {
    let figures = |name: &str| sample.containers.get(name).copied();
    let containers = status::containers(pod, |name| figures(name).ok_or(Absence::NoSample));
    let mut report = PodReport {
        lifetime: PodLifetime::of(pod, None),
        ..PodReport::new(pod, PodCgroup::Missing, containers, None)
    };
    // The kubelet samples a pod and its containers at different times, so nothing is made of their difference.
    report.kubelet_wss_bytes = sample.pod_wss;
    report
}
