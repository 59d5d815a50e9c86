//! Finds each metric's values in the files, and says what stands in for those that are missing.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Namespace, belongs};
use crate::cluster::hpa::{Metric, Source};
use crate::cluster::pod::{Phase, Pod, Readiness};
use crate::cluster::usage::{MetricValue, PodMetrics};
use crate::cluster::workload::Workload;
use crate::gather::Usage;
use crate::hpa::evidence::{Evidence, no_values};
use crate::hpa::situation::Situation;

impl Namespace<'_> {
    pub(super) fn fill(&self, mut situation: Situation, usage: &Usage<'_>) -> Situation {
        let hpa = Arc::clone(&situation.hpa);
        let has_pods = !situation.pods.is_empty();
        let mut metrics = usage.of(&situation);
        if !has_pods {
            let selector = situation.scale.as_ref().ok().and_then(|scale| scale.selector.as_ref());
            metrics = usage.strays.iter().copied().filter(|stray| belongs(&stray.metadata, &hpa, selector)).collect();
            metrics.sort_by_key(|each| &each.metadata.name);
        }
        for metric in &hpa.metrics {
            let evidence = self.evidence(&situation, metric, &metrics);
            let replicas = situation.scale.as_ref().map_or(0, |scale| scale.status_replicas);
            let replicas = hpa.status.as_ref().and_then(|status| status.current_replicas).unwrap_or(replicas);
            let (evidence, stand_in) = match (evidence, Evidence::of_status(metric, replicas)) {
                (None, Some(reported)) => (Ok(reported), Some("value")),
                (None, None) => (
                    Err(format!("{} in the input: add them with -f, or give --usage", no_values(&metric.source))),
                    None,
                ),
                (Some(Ok(samples)), Some(Evidence::Percentage { pods, utilization, .. }))
                    if !has_pods && situation.template.is_none() =>
                {
                    (Ok(Evidence::Percentage { pods, utilization, average: samples.average_usage() }), Some("request"))
                }
                (Some(evidence), _) => (evidence, None),
            };
            let note = |lack| {
                format!(
                    "The input has no {lack} for {}, so the figure in the HPA's status stands in.",
                    metric.source.name()
                )
            };
            situation.assumptions.extend(stand_in.map(note));
            situation.evidence.push(evidence);
        }
        if situation.scale.as_ref().is_ok_and(|scale| scale.selector.is_none()) && (has_pods || !metrics.is_empty()) {
            let note = format!(
                "{} {} is not in the input, so its pods are told by their names.",
                hpa.target.kind, hpa.target.name
            );
            situation.assumptions.push(note);
        }
        if !has_pods && situation.evidence.iter().any(Result::is_ok) {
            situation.assumptions.push("The input has no pods, so all are taken to be ready.".to_owned());
        }
        situation
    }

    /// None if the files have no value for the metric.
    fn evidence(
        &self,
        situation: &Situation,
        metric: &Metric,
        metrics: &[&PodMetrics],
    ) -> Option<Result<Evidence, String>> {
        let source = &metric.source;
        let or_supposed = |names: Vec<&String>| -> Vec<Arc<Pod>> {
            if situation.pods.is_empty() {
                names.into_iter().map(|name| supposed_pod(situation, name)).collect()
            } else {
                situation.pods.clone()
            }
        };
        let is_here = |value: &&MetricValue| ["", self.name].contains(&value.described_object.namespace.as_str());
        let custom = self.custom.iter().filter(is_here).filter(|value| value.is_named(source.name()));
        let values: Vec<MetricValue> = match source {
            Source::Resource { .. } => {
                let pods = or_supposed(metrics.iter().map(|each| &each.metadata.name).collect());
                return (!metrics.is_empty())
                    .then(|| Evidence::of_resource(source, &pods, metrics, self.now, self.version));
            }
            Source::Unknown(name) => {
                return Some(Err(format!("the metric has the type {name:?}, and no block of that name")));
            }
            Source::Pods(_) => {
                let is_ours =
                    |name: &str| situation.pods.is_empty() || situation.pods.iter().any(|pod| pod.name == name);
                custom
                    .filter(|value| value.described_object.kind == "Pod" && is_ours(&value.described_object.name))
                    .cloned()
                    .collect()
            }
            Source::Object(_, object) => custom.filter(|value| value.describes(object)).take(1).cloned().collect(),
            Source::External(wanted) => {
                // Some adapters apply the selector and return no labels.
                let is_selected = |value: &&MetricValue| {
                    value
                        .metric_labels
                        .as_ref()
                        .is_none_or(|labels| labels.is_empty() || wanted.selector.matches(labels))
                };
                self.external.iter().filter(|value| value.is_named(&wanted.name)).filter(is_selected).cloned().collect()
            }
        };
        let pods = or_supposed(values.iter().map(|value| &value.described_object.name).collect());
        let evidence = (!values.is_empty()).then(|| Evidence::of_values(source, &pods, &values, self.version))?;
        Some(match (evidence, &situation.scale) {
            (Ok(total @ Evidence::Total { .. }), Ok(scale)) if situation.pods.is_empty() => {
                Ok(total.spread(source, scale.replicas))
            }
            (evidence, _) => evidence,
        })
    }
}

/// A ready pod that has long been running, made from the template if there is one.
fn supposed_pod(situation: &Situation, name: &str) -> Arc<Pod> {
    let target = &situation.hpa.target;
    Arc::new(Pod {
        name: name.to_owned(),
        workload: Workload { kind: target.kind.clone(), name: target.name.clone() },
        phase: Phase::Running,
        start_time: Some(Timestamp::UNIX_EPOCH),
        ready: Some(Readiness { is_ready: Some(true), since: Timestamp::UNIX_EPOCH }),
        ..situation.template.as_deref().cloned().unwrap_or_default()
    })
}
