//! An HPA's metrics as `autoscaling/v2` writes them, and as KEDA's triggers.

use serde_json::{Value, json};

use crate::model::hpa::{Current, Identifier, Metric, Source, Target};
use crate::model::quantity::Quantity;
use crate::model::units::Milli;

pub fn v2(metrics: &[Metric]) -> Vec<Value> {
    metrics.iter().map(metric).collect()
}

pub fn metric(metric: &Metric) -> Value {
    let source = &metric.source;
    entry(
        source,
        "target",
        metric.target.map(|each| target(each, source)),
    )
}

/// Its entry in an HPA's `status.currentMetrics`.
pub fn status(source: &Source, current: Current) -> Value {
    entry(source, "current", Some(json!(current)))
}

fn entry(source: &Source, field: &str, amount: Option<Value>) -> Value {
    let (key, mut body) = match source {
        Source::Resource {
            name,
            container: None,
        } => ("resource", json!({"name": name})),
        Source::Resource { name, container } => (
            "containerResource",
            json!({"name": name, "container": container}),
        ),
        Source::Pods(name) => ("pods", json!({"metric": identifier(name)})),
        Source::External(name) => ("external", json!({"metric": identifier(name)})),
        Source::Object(name, object) => (
            "object",
            json!({"metric": identifier(name), "describedObject": object}),
        ),
        Source::Unknown(kind) => return json!({"type": kind}),
    };
    if let Some(amount) = amount {
        body[field] = amount;
    }
    json!({"type": source.type_name(), key: body})
}

fn identifier(identifier: &Identifier) -> Value {
    if identifier.selector.selects_all() {
        return json!({"name": identifier.name});
    }
    json!({"name": identifier.name, "selector": identifier.selector})
}

fn target(target: Target, source: &Source) -> Value {
    let (key, amount) = match target {
        Target::Utilization(percent) => {
            return json!({"type": target.type_name(), "averageUtilization": percent});
        }
        Target::AverageValue(amount) => ("averageValue", amount),
        Target::Value(amount) => ("value", amount),
    };
    json!({"type": target.type_name(), key: amount_text(amount, source)})
}

/// None for any but CPU and memory, whose triggers are all that an HPA tells.
pub fn trigger(metric: &Metric) -> Option<Value> {
    let Source::Resource { name, container } = &metric.source else {
        return None;
    };
    let target = metric.target?;
    let value = match target {
        Target::Utilization(percent) => percent.to_string(),
        Target::AverageValue(amount) | Target::Value(amount) => amount_text(amount, &metric.source),
    };
    let mut metadata = json!({"value": value});
    if let Some(container) = container {
        metadata["containerName"] = json!(container);
    }
    Some(json!({"type": name, "metricType": target.type_name(), "metadata": metadata}))
}

fn amount_text(amount: Milli, source: &Source) -> String {
    if source.is_memory() {
        return Quantity::binary(amount.bytes().milli()).to_string();
    }
    Quantity::decimal(amount).to_string()
}
