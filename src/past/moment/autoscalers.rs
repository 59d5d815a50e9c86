//! The HPAs of one moment and their targets, rebuilt from their series as the API would have given them.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::hpa_metrics;
use super::pods::{owner_labels, quantity};
use crate::model::meta::Key;
use crate::past::facts::{self, Fact};
use crate::past::reader::Reader;
use crate::past::table::{Row, Table, last_value};
use crate::sources::kubernetes::decode::text_at;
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

pub struct Autoscalers {
    /// The HPAs and their targets.
    pub table: Table,
}

/// Where an HPA's `behavior` came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BehaviorFrom {
    Series,
    Today,
    Nowhere,
}

#[derive(Default)]
pub struct Rebuilt {
    pub objects: Vec<Value>,
    pub behaviors: Vec<BehaviorFrom>,
    /// The namespaces and names of the targets that scale on CPU.
    pub on_cpu: HashSet<Key>,
}

impl Autoscalers {
    pub async fn load(reader: Reader<'_>, moment: Timestamp) -> Result<Self, PrometheusError> {
        let replicas = facts::SPEC_REPLICAS.map(|(_, fact)| fact);
        let mut table = reader.at(&[&FACTS[..], &replicas].concat(), moment).await?;
        table.drop_stray_containers();
        Ok(Self { table })
    }

    /// `today` is the HPAs as they are now. A manifest may name no namespace.
    pub fn rebuild(&self, today: &[Value]) -> Rebuilt {
        let mut specs: HashMap<Key, &Value> = HashMap::new();
        for hpa in today {
            let key = (
                text_at(hpa, "/metadata/namespace"),
                text_at(hpa, "/metadata/name"),
            );
            specs.insert(key, &hpa["spec"]);
        }
        let mut rebuilt = Rebuilt::default();
        for (key, row) in self.table.rows() {
            let spec = specs
                .get(key)
                .or(specs.get(&(String::new(), key.1.clone())));
            let spec = spec.copied().unwrap_or(&Value::Null);
            let Some(mut hpa) = hpa(key, row, spec) else {
                continue;
            };
            let (behavior, from) = behavior(row, spec);
            hpa["spec"]["behavior"] = behavior;
            rebuilt.behaviors.push(from);
            if has_cpu_metric(row) {
                let target = text_at(&hpa, "/spec/scaleTargetRef/name");
                rebuilt.on_cpu.insert((key.0.clone(), target));
            }
            rebuilt.objects.extend(self.target(&hpa, row));
            rebuilt.objects.push(hpa);
        }
        rebuilt
    }

    fn target(&self, hpa: &Value, row: &Row) -> Option<Value> {
        let namespace = text_at(hpa, "/metadata/namespace");
        let [kind, name] =
            ["/kind", "/name"].map(|key| text_at(&hpa["spec"]["scaleTargetRef"], key));
        let own = self.table.row(&namespace, &name);
        let mut kinds = facts::SPEC_REPLICAS.into_iter();
        let in_spec = kinds.find_map(|(of, fact)| count(own, &[fact]).filter(|_| of == kind));
        let pods = count(own, &[facts::DEPLOYMENT_PODS]).filter(|_| kind == "Deployment");
        let replicas = in_spec.or(count(row, &[facts::OWN_HPA_CURRENT, facts::HPA_CURRENT]))?;
        Some(json!({
            "kind": kind,
            "metadata": {"namespace": namespace, "name": name},
            "spec": {"replicas": replicas, "selector": {"matchLabels": owner_labels(&kind, &name)}},
            "status": {"replicas": pods.unwrap_or(replicas)},
        }))
    }
}

fn hpa((namespace, name): &Key, row: &Row, today: &Value) -> Option<Value> {
    let (mut metrics, current_metrics) = hpa_metrics::spec_and_status(row, &today["metrics"]);
    if metrics.is_empty() {
        metrics = today["metrics"].as_array().cloned().unwrap_or_default();
    }
    Some(json!({
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {
            "scaleTargetRef": target_reference(row).unwrap_or_else(|| today["scaleTargetRef"].clone()),
            "minReplicas": count(row, &[facts::HPA_MIN, facts::OWN_HPA_MIN]),
            "maxReplicas": count(row, &[facts::HPA_MAX, facts::OWN_HPA_MAX])?,
            "metrics": metrics,
        },
        "status": {
            "currentReplicas": count(row, &[facts::HPA_CURRENT]),
            "desiredReplicas": count(row, &[facts::HPA_DESIRED]),
            "lastScaleTime": row.time(facts::OWN_HPA_LAST_SCALE, &[]),
            "currentMetrics": current_metrics,
            "conditions": conditions(row),
        },
    }))
}

fn has_cpu_metric(row: &Row) -> bool {
    let own = row.one(facts::OWN_HPA_TARGET, &[("metric", "cpu")]);
    own.or(row.one(facts::HPA_TARGET, &[("metric_name", "cpu")]))
        .is_some()
}

fn target_reference(row: &Row) -> Option<Value> {
    if let Some(info) = row.one(facts::HPA_INFO, &[]) {
        return Some(json!({
            "apiVersion": info.label("scaletargetref_api_version"),
            "kind": info.label("scaletargetref_kind"),
            "name": info.label("scaletargetref_name"),
        }));
    }
    let series = row.one(facts::OWN_HPA_MAX, &[])?;
    Some(json!({"kind": series.label("workload_kind"), "name": series.label("workload")}))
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

fn behavior(row: &Row, today: &Value) -> (Value, BehaviorFrom) {
    match row.value(facts::OWN_BEHAVIOR_SET, &[]) {
        Some(0.0) => (Value::Null, BehaviorFrom::Series),
        Some(_) => {
            let both = json!({"scaleUp": rules(row, "up"), "scaleDown": rules(row, "down")});
            (both, BehaviorFrom::Series)
        }
        None if today.is_null() => (Value::Null, BehaviorFrom::Nowhere),
        None => (today["behavior"].clone(), BehaviorFrom::Today),
    }
}

fn rules(row: &Row, direction: &str) -> Value {
    let own = [("direction", direction)];
    let mut policies = row.all(facts::OWN_BEHAVIOR_POLICY, &own);
    policies.sort_by_key(|series| series.label("policy_index"));
    policies.dedup_by_key(|series| series.label("policy_index"));
    let entries = policies.iter().map(|series| {
        json!({
            "type": series.label("type"),
            "value": last_value(series).map(|value| value as i32),
            "periodSeconds": series.label("period_seconds").parse::<i32>().ok(),
        })
    });
    json!({
        "stabilizationWindowSeconds": row.value(facts::OWN_BEHAVIOR_WINDOW, &own).map(|seconds| seconds as i32),
        "selectPolicy": policies.first().map(|series| series.label("select_policy")),
        "policies": Value::from_iter(entries),
        "tolerance": row.value(facts::OWN_BEHAVIOR_TOLERANCE, &own).map(quantity),
    })
}

/// From the first of these facts that the store has.
fn count(row: &Row, facts: &[Fact]) -> Option<i32> {
    let value = facts.iter().find_map(|&fact| row.value(fact, &[]))?;
    Some(value as i32)
}
