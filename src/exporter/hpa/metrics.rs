//! What `serve-hpa` exports: `memgap_hpa_*`.

use std::fmt;
use std::iter::once;

use prometheus_client::encoding::DescriptorEncoder;

use super::watcher::Progress;
use crate::exporter::metrics::family::{Family, Label, Sink, counter, encode, gauge};
use crate::exporter::metrics::health;
use crate::hpa::controller::observation::NoValue;
use crate::hpa::controller::outcome::Hold;
use crate::hpa::controller::replica_calculator::{Proposal, Sums};
use crate::hpa::explain::summary::{HpaSummary, MetricSummary};
use crate::model::hpa::{Current, Metric, Rules, Target};
use crate::model::resources::Resource;
use crate::model::units::Milli;
use crate::model::words::key;
use crate::sources::kubernetes::watch::Health;

#[rustfmt::skip]
pub const FAMILIES: &[Family<HpaSummary>] = &[
    gauge("memgap_hpa_min_replicas", "The HPA's minReplicas.",
        |summary, out| out.put(Some(summary.hpa.min_replicas))),
    gauge("memgap_hpa_max_replicas", "The HPA's maxReplicas.",
        |summary, out| out.put(Some(summary.hpa.max_replicas))),
    gauge("memgap_hpa_current_replicas", "The replicas in the target's spec.",
        |summary, out| out.put(summary.decision.replicas.map(|replicas| replicas.current))),
    gauge("memgap_hpa_desired_replicas", "The replicas after the next sync, if usage has been steady and nothing scaled lately.",
        |summary, out| out.put(summary.decision.replicas.map(|replicas| replicas.desired))),
    gauge("memgap_hpa_lowest_desired_replicas", "The fewest that the controller's hidden history allows after the next sync.",
        |summary, out| out.put(summary.decision.replicas.map(|replicas| replicas.lowest))),
    gauge("memgap_hpa_highest_desired_replicas", "The most that the controller's hidden history allows after the next sync.",
        |summary, out| out.put(summary.decision.replicas.map(|replicas| replicas.highest))),
    gauge("memgap_hpa_status_current_replicas", "The replicas that the controller found at its last sync.",
        |summary, out| out.put(summary.hpa.current_replicas())),
    gauge("memgap_hpa_status_desired_replicas", "The replicas that the controller chose at its last sync.",
        |summary, out| out.put(summary.hpa.desired_replicas())),
    gauge("memgap_hpa_status_outside_range", "Whether desiredReplicas in the HPA's status is outside that range.",
        |summary, out| out.put(summary.decision.disagrees_with(&summary.hpa))),
    gauge("memgap_hpa_held", "Whether this reason keeps the replicas from following the metrics.",
        held),
    gauge("memgap_hpa_last_scale_timestamp_seconds", "When the HPA last scaled its target.",
        |summary, out| out.put(summary.hpa.last_scale_time().map(|time| time.as_second()))),
    gauge("memgap_hpa_behavior_set", "Whether the HPA has a behavior field. Without one, other limits apply.",
        |summary, out| out.put(Some(summary.hpa.behavior.is_some()))),
    gauge("memgap_hpa_behavior_window_seconds", "The stabilization window in the HPA's behavior.",
        |summary, out| each_direction(summary, out, |rules| Some(rules.window_seconds? as f64))),
    gauge("memgap_hpa_behavior_tolerance_ratio", "The tolerance in the HPA's behavior.",
        |summary, out| each_direction(summary, out, |rules| Some(rules.tolerance?.as_f64()))),
    gauge("memgap_hpa_behavior_policy", "The value of a scaling policy in the HPA's behavior, in pods or percent.",
        policies),
];

#[rustfmt::skip]
pub const METRIC_FAMILIES: &[Family<HpaSummary>] = &[
    gauge("memgap_hpa_metric_value", "The metric's value, in its target's terms. A utilization of 1 means 100%.",
        |summary, out| each_metric(summary, out, |row| row.in_terms_of_target(row.proposal.ok()?.current))),
    gauge("memgap_hpa_metric_target", "The metric's target.",
        |summary, out| each_metric(summary, out, MetricRow::target)),
    gauge("memgap_hpa_metric_cpu_request_cores", "For a utilization of CPU, the mean request of the pods that were measured.",
        |summary, out| each_metric(summary, out, MetricRow::cpu_request)),
    gauge("memgap_hpa_metric_proposed_replicas", "The replicas that this metric asks for, before any limit.",
        |summary, out| each_metric(summary, out, |row| Some(row.proposal.ok()?.replicas.max(0).into()))),
    gauge("memgap_hpa_metric_scale_in_threshold", "The highest value at which this metric asks for fewer replicas.",
        |summary, out| each_metric(summary, out, |row| row.in_terms_of_target(row.summary.thresholds.scale_in?))),
    gauge("memgap_hpa_metric_scale_out_threshold", "The lowest value at which this metric asks for more replicas.",
        |summary, out| each_metric(summary, out, |row| row.in_terms_of_target(row.summary.thresholds.scale_out?))),
    gauge("memgap_hpa_metric_failed", "Whether the HPA gets no value for the metric, which blocks scaling in.",
        |summary, out| each_metric(summary, out, MetricRow::failed)),
    gauge("memgap_hpa_metric_observed", "Whether memgap read the metric itself. If not, it goes by the HPA's status.",
        |summary, out| each_metric(summary, out, |row| Some(row.summary.is_observed.into()))),
];

#[rustfmt::skip]
pub const PASS_FAMILIES: &[Family<Progress>] = &[
    gauge("memgap_hpa_pass_duration_seconds", "How long the last sync of all HPAs took.",
        |progress, out| out.put(progress.last_sync.as_ref().map(|sync| sync.duration.as_secs_f64()))),
    gauge("memgap_hpa_pass_timestamp_seconds", "When the last sync ended. The other series are from then.",
        |progress, out| out.put(progress.last_sync.as_ref().map(|sync| sync.ended.as_second()))),
    counter("memgap_hpa_sync_errors", "Requests of a sync that failed, by the API that is to blame.",
        sync_errors),
];

pub fn write(
    encoder: &mut DescriptorEncoder<'_>,
    progress: &Progress,
    watches: &[Health],
) -> fmt::Result {
    let summaries = progress.last_sync.iter().flat_map(|sync| &sync.hpas);
    let labelled = summaries.map(|summary| (labels(summary), summary));
    encode(encoder, FAMILIES, labelled.clone())?;
    encode(encoder, METRIC_FAMILIES, labelled)?;
    encode(encoder, PASS_FAMILIES, once(([], progress)))?;
    health::write(encoder, "", watches)
}

fn labels(HpaSummary { hpa, .. }: &HpaSummary) -> [Label<'_>; 4] {
    [
        ("namespace", &hpa.namespace),
        ("horizontalpodautoscaler", &hpa.name),
        ("workload_kind", &hpa.target.kind),
        ("workload", &hpa.target.name),
    ]
}

fn held(summary: &HpaSummary, out: &mut Sink<'_>) -> fmt::Result {
    for (hold, label) in Hold::LABELS {
        out.put_with(
            &[("reason", label)],
            Some(summary.decision.is_held_by(hold)),
        )?;
    }
    Ok(())
}

fn sync_errors(progress: &Progress, out: &mut Sink<'_>) -> fmt::Result {
    for ((api, reason), &count) in &progress.errors {
        out.put_with(&[("api", api), ("reason", reason)], Some(count))?;
    }
    Ok(())
}

fn directions(summary: &HpaSummary) -> impl Iterator<Item = (&'static str, &Rules)> {
    summary
        .hpa
        .behavior
        .iter()
        .flat_map(|behavior| [("up", &behavior.up), ("down", &behavior.down)])
}

fn each_direction(
    summary: &HpaSummary,
    out: &mut Sink<'_>,
    value: fn(&Rules) -> Option<f64>,
) -> fmt::Result {
    for (direction, rules) in directions(summary) {
        out.put_with(&[("direction", direction)], value(rules))?;
    }
    Ok(())
}

fn policies(summary: &HpaSummary, out: &mut Sink<'_>) -> fmt::Result {
    for (direction, rules) in directions(summary) {
        for (index, policy) in rules.policies.iter().enumerate() {
            let (index, period) = (index.to_string(), policy.period_seconds.to_string());
            let labels = [
                ("direction", direction),
                ("policy_index", &index),
                ("select_policy", &key(rules.select)),
                ("type", &key(policy.unit)),
                ("period_seconds", &period),
            ];
            out.put_with(&labels, Some(policy.value))?;
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct MetricRow<'a> {
    metric: &'a Metric,
    proposal: Result<&'a Proposal, &'a NoValue>,
    summary: &'a MetricSummary,
}

fn each_metric<'a>(
    summary: &'a HpaSummary,
    out: &mut Sink<'_>,
    value: fn(MetricRow<'a>) -> Option<f64>,
) -> fmt::Result {
    let metrics = summary
        .hpa
        .metrics
        .iter()
        .zip(&summary.decision.proposals)
        .zip(&summary.metrics);
    for (index, ((metric, proposal), summary)) in metrics.enumerate() {
        // Two metrics can differ in their selectors alone, and the index keeps their series apart.
        let index = index.to_string();
        let labels = [
            ("metric_index", index.as_str()),
            ("metric", metric.source.name()),
            ("metric_type", metric.source.type_name()),
            ("target_type", metric.target.map_or("", Target::type_name)),
            ("container", metric.source.container().unwrap_or_default()),
        ];
        out.put_with(
            &labels,
            value(MetricRow {
                metric,
                proposal: proposal.as_ref(),
                summary,
            }),
        )?;
    }
    Ok(())
}

impl MetricRow<'_> {
    fn target(self) -> Option<f64> {
        Some(match self.metric.target? {
            Target::Utilization(percent) => f64::from(percent) / 100.0,
            Target::AverageValue(amount) | Target::Value(amount) => amount.units(),
        })
    }

    fn cpu_request(self) -> Option<f64> {
        let Sums { pods, request, .. } = self.proposal.ok()?.calculator.measured;
        let is_of_cpu = self.metric.source.resource() == Some(Resource::Cpu);
        (is_of_cpu && request > Milli::ZERO).then(|| request.units() / pods as f64)
    }

    /// Absent where neither memgap nor the HPA's status can tell.
    fn failed(self) -> Option<f64> {
        match self.proposal {
            Ok(_) => Some(0.0),
            Err(NoValue::Failed(_)) => Some(1.0),
            Err(NoValue::Unobserved(_)) => None,
        }
    }

    fn in_terms_of_target(self, current: Current) -> Option<f64> {
        let amount = match self.metric.target? {
            Target::Utilization(_) => return Some(f64::from(current.average_utilization?) / 100.0),
            Target::AverageValue(_) => current.average_value,
            Target::Value(_) => current.value,
        };
        Some(amount?.milli_value().units())
    }
}
