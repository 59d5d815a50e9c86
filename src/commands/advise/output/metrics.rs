//! An HPA's metrics as `autoscaling/v2` writes them, and as KEDA's triggers.

use serde_json::{Value, json};

use crate::commands::advise::words::figures::quantity;
use crate::commands::advise::workload::result::{HpaAdvice, MetricAdvice};
use crate::model::hpa::{Identifier, Metric, Source, Target};
use crate::model::quantity::Quantity;

pub fn v2(metrics: &[Metric]) -> Vec<Value> {
    metrics.iter().map(metric).collect()
}

fn metric(metric: &Metric) -> Value {
    let (key, mut body) = match &metric.source {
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
    if let Some(each) = metric.target {
        body["target"] = target(each, &metric.source);
    }
    json!({"type": metric.source.type_name(), key: body})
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
    let text = if source.is_memory() {
        quantity(amount.bytes())
    } else {
        Quantity::decimal(amount).to_string()
    };
    json!({"type": target.type_name(), key: text})
}

/// A ScaledObject's whole list, with its memory triggers changed or taken out.
pub fn triggers(scaled_object_spec: &Value, advice: &HpaAdvice) -> Option<Vec<Value>> {
    let mut triggers = Vec::new();
    for trigger in scaled_object_spec["triggers"].as_array()? {
        match advice
            .changes
            .iter()
            .find(|change| is_its_trigger(trigger, change))
        {
            Some(change) => {
                let advised = change.advised.as_ref();
                triggers.extend(advised.and_then(|metric| changed_trigger(trigger, metric)));
            }
            None => triggers.push(trigger.clone()),
        }
    }
    Some(triggers)
}

fn is_its_trigger(trigger: &Value, change: &MetricAdvice) -> bool {
    let container = trigger["metadata"]["containerName"].as_str();
    let container = container.filter(|name| !name.is_empty());
    trigger["type"] == "memory" && container == change.today.source.container()
}

fn changed_trigger(trigger: &Value, metric: &Metric) -> Option<Value> {
    let mut trigger = trigger.clone();
    let metadata = trigger.get_mut("metadata")?.as_object_mut()?;
    let value = match metric.target? {
        Target::Utilization(percent) => percent.to_string(),
        Target::AverageValue(amount) | Target::Value(amount) => quantity(amount.bytes()),
    };
    metadata.insert("value".to_owned(), value.into());
    if let Some(container) = metric.source.container() {
        metadata.insert("containerName".to_owned(), container.into());
    }
    Some(trigger)
}
