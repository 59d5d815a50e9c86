//! The HPAs of one moment and their targets, rebuilt from their series as the API would have given them.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::pods::owner_labels;
use crate::model::history::BehaviorOrigin;
use crate::model::hpa::{Hpa, Metric, Reference};
use crate::model::meta::Key;
use crate::model::series::Series;
use crate::past::behavior;
use crate::past::facts::{self, Fact};
use crate::past::history::listing::target_of;
use crate::past::history::objects;
use crate::past::hpa_metric::MetricKey;
use crate::past::reader::Reader;
use crate::past::table::{Row, last_value};
use crate::sources::kubernetes::metric_specs;
use crate::sources::prometheus::PrometheusError;

const FACTS: [Fact; 19] = [
    facts::DEPLOYMENT_PODS,
    facts::HPA_INFO,
    facts::HPA_MIN,
    facts::HPA_MAX,
    facts::HPA_TARGET,
    facts::HPA_VALUE,
    facts::HPA_CURRENT,
    facts::HPA_DESIRED,
    facts::HPA_CONDITION,
    facts::OWN_HPA_MIN,
    facts::OWN_HPA_MAX,
    facts::OWN_HPA_CURRENT,
    facts::OWN_HPA_TARGET,
    facts::OWN_HPA_VALUE,
    facts::OWN_HPA_LAST_SCALE,
    facts::OWN_BEHAVIOR_SET,
    facts::OWN_BEHAVIOR_WINDOW,
    facts::OWN_BEHAVIOR_POLICY,
    facts::OWN_BEHAVIOR_TOLERANCE,
];

#[derive(Default)]
pub struct Autoscalers {
    /// The HPAs and their targets.
    pub objects: Vec<Value>,
    pub behaviors: Vec<BehaviorOrigin>,
    /// The namespaces and names of the targets that scale on CPU.
    pub on_cpu: HashSet<Key>,
}

impl Autoscalers {
    /// `today` is the HPAs as they are now.
    pub async fn load(
        reader: Reader<'_>,
        moment: Timestamp,
        today: &[Hpa],
    ) -> Result<Self, PrometheusError> {
        let replicas = facts::SPEC_REPLICAS.map(|(_, fact)| fact);
        let mut table = reader.at(&[&FACTS[..], &replicas].concat(), moment).await?;
        table.drop_stray_containers();

        let mut all = Self::default();
        for (key @ (namespace, name), row) in table.rows() {
            let today = objects::find(today, namespace, name);
            let info = row
                .one(facts::HPA_INFO, &[])
                .or(row.one(facts::OWN_HPA_MAX, &[]));
            let target = info.map(target_of).or(today.map(|hpa| hpa.target.clone()));
            let target = target.unwrap_or_default();
            let Some(mut hpa) = hpa(key, row, &target, today) else {
                continue;
            };
            let periods = behavior::periods(row);
            hpa["spec"]["behavior"] = match periods.last() {
                Some(period) => json!(period.behavior),
                None => json!(today.map(|hpa| &hpa.behavior)),
            };
            all.behaviors.push(behavior::origin(&periods, today));
            if metric_targets(row)
                .iter()
                .any(|series| MetricKey::of(series).name == "cpu")
            {
                all.on_cpu.insert((namespace.clone(), target.name.clone()));
            }
            let of_target = table.row(namespace, &target.name);
            all.objects
                .extend(workload(namespace, &target, of_target, row));
            all.objects.push(hpa);
        }
        Ok(all)
    }
}

fn workload(namespace: &str, target: &Reference, own: &Row, hpa: &Row) -> Option<Value> {
    let Reference { kind, name, .. } = target;
    let mut kinds = facts::SPEC_REPLICAS.into_iter();
    let in_spec = kinds.find_map(|(of, fact)| count(own, &[fact]).filter(|_| of == kind));
    let pods = count(own, &[facts::DEPLOYMENT_PODS]).filter(|_| kind == "Deployment");
    let replicas = in_spec.or(count(hpa, &[facts::OWN_HPA_CURRENT, facts::HPA_CURRENT]))?;
    Some(json!({
        "kind": kind,
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": owner_labels(kind, name)}},
        "status": {"replicas": pods.unwrap_or(replicas)},
    }))
}

fn hpa(
    (namespace, name): &Key,
    row: &Row,
    target: &Reference,
    today: Option<&Hpa>,
) -> Option<Value> {
    let targets = metric_targets(row).into_iter();
    let mut metrics = Vec::from_iter(targets.filter_map(|series| metric(row, series, today)));
    let current = metrics
        .iter()
        .filter_map(|metric| Some(metric_specs::status(&metric.source, metric.reported?)));
    let current = Value::from_iter(current);
    if metrics.is_empty() {
        metrics = today.map(|hpa| hpa.metrics.clone()).unwrap_or_default();
    }
    Some(json!({
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {
            "scaleTargetRef": target,
            "minReplicas": count(row, &[facts::HPA_MIN, facts::OWN_HPA_MIN]),
            "maxReplicas": count(row, &[facts::HPA_MAX, facts::OWN_HPA_MAX])?,
            "metrics": metric_specs::v2(&metrics),
        },
        "status": {
            "currentReplicas": count(row, &[facts::HPA_CURRENT]),
            "desiredReplicas": count(row, &[facts::HPA_DESIRED]),
            "lastScaleTime": row.time(facts::OWN_HPA_LAST_SCALE, &[]),
            "currentMetrics": current,
            "conditions": conditions(row),
        },
    }))
}

/// One series for each metric. memgap's own are preferred, since they have the metrics' kinds and their order.
fn metric_targets(row: &Row) -> Vec<&Series> {
    let mut targets = Vec::from_iter(match row.of(facts::OWN_HPA_TARGET) {
        [] => row.of(facts::HPA_TARGET),
        own => own,
    });
    let identity = |series| {
        let index = Series::label(series, "metric_index").parse::<u32>().ok();
        (index, MetricKey::of(series))
    };
    targets.sort_by_key(|series| identity(series));
    targets.dedup_by_key(|series| identity(series));
    targets
}

fn metric(row: &Row, target: &Series, today: Option<&Hpa>) -> Option<Metric> {
    let key = MetricKey::of(target);
    let in_status = row
        .of(facts::HPA_VALUE)
        .iter()
        .find(|series| MetricKey::of(series) == key);
    let own = row.one(
        facts::OWN_HPA_VALUE,
        &[("metric_index", target.label("metric_index"))],
    );
    let value = in_status.or(own).and_then(last_value);
    Some(Metric {
        reported: value.map(|value| key.current(value)),
        ..key.metric(target.label("metric_type"), last_value(target)?, today)
    })
}

/// The series have no reason and no message, so these say only which condition it was.
fn conditions(row: &Row) -> Vec<Value> {
    let mut conditions = Vec::new();
    if row.state(
        facts::HPA_CONDITION,
        &[("condition", "ScaledToZero")],
        "status",
    ) == Some("true")
    {
        conditions.push(json!({"type": "ScaledToZero", "status": "True"}));
    }
    // At 0 replicas, ScalingActive is false because the HPA is off.
    if count(row, &[facts::HPA_CURRENT]) == Some(0) {
        return conditions;
    }
    for condition in ["AbleToScale", "ScalingActive"] {
        if row.state(facts::HPA_CONDITION, &[("condition", condition)], "status") == Some("false") {
            let message = format!("{condition}=False");
            conditions.push(json!({"type": condition, "reason": "Failed", "message": message}));
        }
    }
    conditions
}

/// From the first of these facts that the store has.
fn count(row: &Row, facts: &[Fact]) -> Option<i32> {
    let value = facts.iter().find_map(|&fact| row.value(fact, &[]))?;
    Some(value as i32)
}
