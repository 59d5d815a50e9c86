//! Gives series back with the labels that their exporters wrote.
//!
//! A scrape that doesn't honour labels puts the exporter's own namespace and pod on each series, and moves the series'
//! to `exported_*`. Azure may return any label's value in lower case.

use futures_util::future::LocalBoxFuture;
use tokio::sync::OnceCell;

use super::error::{Notice, Origin, PrometheusError};
use super::matcher::Matcher;
use super::query::{Aggregate, Function, Query, Sampling};
use super::recording::{aggregated, combined};
use super::store::{Answer, Store};
use crate::model::series::{Series, Window};
use crate::model::units::DAY;

/// Those that scrape targets usually have, and where each is moved to.
const MOVED_LABELS: [(&str, &str); 4] = [
    ("namespace", "exported_namespace"),
    ("pod", "exported_pod"),
    ("container", "exported_container"),
    ("node", "exported_node"),
];
/// One of each exporter, and of each job that kube-state-metrics may be split into.
const PROBED_METRICS: [&str; 5] = [
    "container_memory_working_set_bytes",
    "kube_pod_owner",
    "kube_horizontalpodautoscaler_spec_max_replicas",
    "memgap_container_kubelet_wss_bytes",
    "memgap_hpa_max_replicas",
];
const KINDS: &[&str] = &[
    "CloneSet",
    "CronJob",
    "DaemonSet",
    "Deployment",
    "DeploymentConfig",
    "Job",
    "Node",
    "Pod",
    "ReplicaSet",
    "ReplicationController",
    "Rollout",
    "StatefulSet",
];
/// The labels whose values have capitals. The names of objects never do.
#[rustfmt::skip]
const CAPITALISED: [(&str, &[&str]); 11] = [
    ("owner_kind", KINDS),
    ("scaletargetref_kind", KINDS),
    ("workload_kind", KINDS),
    ("phase", &["Failed", "Pending", "Running", "Succeeded", "Unknown"]),
    ("reason", &["Completed", "CrashLoopBackOff", "Error", "Evicted", "OOMKilled"]),
    ("restart_policy", &["Always"]),
    ("condition", &["AbleToScale", "ScaledToZero", "ScalingActive"]),
    ("metric_type", &["ContainerResource", "External", "Object", "Pods", "Resource"]),
    ("target_type", &["AverageValue", "Utilization", "Value"]),
    ("type", &["Percent", "Pods"]),
    ("select_policy", &["Disabled", "Max", "Min"]),
];

pub struct Relabelled<S> {
    store: S,
    has_moved_labels: OnceCell<bool>,
}

impl<S: Store> Relabelled<S> {
    pub fn new(store: S) -> Self {
        Self {
            store,
            has_moved_labels: OnceCell::new(),
        }
    }

    async fn answer(&self, query: &Query, window: Window) -> Answer {
        let probe = || self.probe(window.reaching_back(DAY));
        let mut query = query.clone();
        if *self.has_moved_labels.get_or_try_init(probe).await? {
            query.selectors = query.selectors.iter().flat_map(in_each_place).collect();
        }
        if let Some((_, labels)) = &mut query.grouping {
            let moved = MOVED_LABELS
                .iter()
                .filter(|(label, _)| labels.contains(label));
            labels.extend(Vec::from_iter(moved.map(|(_, moved)| *moved)));
        }
        let mut answer = self.store.read(&query, window).await?;
        let restored = answer
            .iter_mut()
            .map(restore_labels)
            .filter(|&was| was)
            .count();
        match query.grouping {
            // The exporter's own labels kept apart what belongs together.
            Some((aggregate, _)) if restored > 0 => {
                let combine = |values: &[f64]| match aggregate {
                    Aggregate::Count => values.iter().sum(),
                    _ => aggregated(aggregate, values),
                };
                Ok(combined(answer, |_| true, combine))
            }
            _ => Ok(answer),
        }
    }

    async fn probe(&self, window: Window) -> Result<bool, PrometheusError> {
        let moved = |metric| self.matcher(metric).not_equal("exported_namespace", "");
        let query = Query::new(
            PROBED_METRICS.map(moved),
            Sampling::each(DAY, Function::Count),
        );
        let query = query.by(Aggregate::Count, &[]);
        Ok(!self
            .store
            .read(&query, window.step_ends(DAY))
            .await?
            .is_empty())
    }
}

impl<S: Store> Store for Relabelled<S> {
    fn origin(&self) -> &Origin {
        self.store.origin()
    }

    fn matcher(&self, metric: &str) -> Matcher {
        self.store.matcher(metric)
    }

    fn read<'a>(&'a self, query: &'a Query, window: Window) -> LocalBoxFuture<'a, Answer> {
        Box::pin(self.answer(query, window))
    }

    fn note(&self, notice: Notice) {
        self.store.note(notice);
    }

    fn notices(&self) -> Vec<Notice> {
        self.store.notices()
    }
}

/// For the series that kept their labels, those that lost their namespace, and those that lost their pod too.
fn in_each_place(selector: &Matcher) -> [Matcher; 3] {
    let [(namespace, moved_namespace), (pod, moved_pod), ..] = MOVED_LABELS;
    let moved = selector.clone().renamed(namespace, moved_namespace);
    let moved = moved.not_equal(moved_namespace, "");
    [
        selector.clone().equal(moved_namespace, ""),
        moved.clone().equal(moved_pod, ""),
        moved.renamed(pod, moved_pod).not_equal(moved_pod, ""),
    ]
}

/// Returns whether any had to be.
fn restore_labels(series: &mut Series) -> bool {
    let labels = series.labels.iter();
    if labels.clone().all(|label| as_written(label).is_none()) {
        return false;
    }
    let intact = labels.clone().filter(|&label| as_written(label).is_none());
    series.labels = intact.chain(labels.filter_map(as_written)).collect();
    true
}

/// None for a label that is so already.
fn as_written<'a>((name, value): (&'a str, &'a str)) -> Option<(&'a str, &'a str)> {
    if let Some((label, _)) = MOVED_LABELS.iter().find(|(_, moved)| *moved == name) {
        return Some((label, value));
    }
    let (_, words) = CAPITALISED.iter().find(|(label, _)| *label == name)?;
    let word = *words.iter().find(|word| word.eq_ignore_ascii_case(value))?;
    (word != value).then_some((name, word))
}
