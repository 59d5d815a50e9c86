//! An HPA's `spec.metrics` and `status.currentMetrics`, rebuilt from its series.

use serde_json::{Value, json};

use super::pods::quantity;
use crate::model::series::Series;
use crate::past::facts;
use crate::past::table::{Row, last_value};

/// A metric's type, and the field that holds its details.
const TYPES: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TargetType {
    Utilization,
    AverageValue,
    Value,
}

/// What the series say of one metric. What they don't say is empty.
struct Metric<'a> {
    name: &'a str,
    container: &'a str,
    metric_type: &'a str,
    target_type: TargetType,
    /// A utilization is in percent.
    target: f64,
    current: Option<f64>,
}

/// `today` is `spec.metrics` of the HPA as it is now, which has the selectors and the described objects.
pub fn spec_and_status(row: &Row, today: &Value) -> (Vec<Value>, Vec<Value>) {
    let mut metrics = from_memgap(row);
    if metrics.is_empty() {
        metrics = from_state_metrics(row);
    }
    let (mut spec, mut status) = (Vec::new(), Vec::new());
    for metric in metrics {
        let ((metric_type, field), details) = metric.source(today);
        let mut wanted = json!({"type": metric_type, field: details});
        if let Some(current) = metric.current {
            let mut reported = wanted.clone();
            reported[field]["current"] = metric.target_type.amount(current);
            status.push(reported);
        }
        wanted[field]["target"] = metric.target_type.amount(metric.target);
        spec.push(wanted);
    }
    (spec, status)
}

fn from_memgap(row: &Row) -> Vec<Metric<'_>> {
    let mut targets = row.all(facts::OWN_HPA_TARGET, &[]);
    targets.sort_by_key(|series| series.label("metric_index").parse::<u32>().ok());
    targets.dedup_by_key(|series| series.label("metric_index"));
    let metrics = targets.into_iter().filter_map(|series| {
        let target_type = TargetType::named(series.label("target_type"))?;
        let unit = if target_type == TargetType::Utilization {
            100.0
        } else {
            1.0
        };
        let index = [("metric_index", series.label("metric_index"))];
        let (name, container) = (series.label("metric"), series.label("container"));
        let own_value = row.value(facts::OWN_HPA_VALUE, &index);
        let in_status = value_in_status(row, name, container, target_type);
        Some(Metric {
            name,
            container,
            metric_type: series.label("metric_type"),
            target_type,
            target: last_value(series)? * unit,
            current: in_status.or(own_value.map(|value| value * unit)),
        })
    });
    metrics.collect()
}

fn from_state_metrics(row: &Row) -> Vec<Metric<'_>> {
    let mut targets = row.all(facts::HPA_TARGET, &[]);
    targets.sort_by_key(|series| identity(series));
    targets.dedup_by_key(|series| identity(series));
    let metrics = targets.into_iter().filter_map(|series| {
        let (name, container, target_type) = identity(series);
        Some(Metric {
            name,
            container,
            metric_type: "",
            target_type: target_type?,
            target: last_value(series)?,
            current: value_in_status(row, name, container, target_type?),
        })
    });
    metrics.collect()
}

/// Of one of kube-state-metrics' series.
fn identity(series: &Series) -> (&str, &str, Option<TargetType>) {
    (
        series.label("metric_name"),
        series.label("container"),
        TargetType::named(series.label("metric_target_type")),
    )
}

fn value_in_status(row: &Row, name: &str, container: &str, target_type: TargetType) -> Option<f64> {
    let mut all = row.all(facts::HPA_VALUE, &[]).into_iter();
    last_value(all.find(|series| identity(series) == (name, container, Some(target_type)))?)
}

impl Metric<'_> {
    /// Its entry in `TYPES`, and its details without a target.
    fn source(&self, today: &Value) -> ((&'static str, &'static str), Value) {
        if let Some(known) = self.among(today) {
            return known;
        }
        let is_resource = matches!(self.name, "cpu" | "memory");
        let metric_type = match self.metric_type {
            "" if !is_resource => "External",
            "" if self.container.is_empty() => "Resource",
            "" => "ContainerResource",
            known => known,
        };
        let known_type = TYPES.into_iter().find(|(name, _)| *name == metric_type);
        let details =
            json!({"name": self.name, "container": self.container, "metric": {"name": self.name}});
        (known_type.unwrap_or(("External", "external")), details)
    }

    /// Before 2.19, kube-state-metrics doesn't name a metric's container, so one with none may be any.
    fn among(&self, today: &Value) -> Option<((&'static str, &'static str), Value)> {
        let entries = today.as_array()?;
        for (metric_type, field) in TYPES {
            if !self.metric_type.is_empty() && self.metric_type != metric_type {
                continue;
            }
            for details in entries.iter().map(|entry| &entry[field]) {
                let is_named =
                    details["name"] == self.name || details["metric"]["name"] == self.name;
                let has_container =
                    self.container.is_empty() || details["container"] == self.container;
                // In autoscaling/v2beta1, the target is spread among the details.
                if is_named && has_container && details["target"]["type"].is_string() {
                    return Some(((metric_type, field), details.clone()));
                }
            }
        }
        None
    }
}

impl TargetType {
    /// As memgap or kube-state-metrics labels it.
    fn named(label: &str) -> Option<Self> {
        match label {
            "Utilization" | "utilization" => Some(Self::Utilization),
            "AverageValue" | "average" => Some(Self::AverageValue),
            "Value" | "value" => Some(Self::Value),
            _ => None,
        }
    }

    fn amount(self, value: f64) -> Value {
        match self {
            Self::Utilization => {
                json!({"type": "Utilization", "averageUtilization": value.round() as i32})
            }
            Self::AverageValue => json!({"type": "AverageValue", "averageValue": quantity(value)}),
            Self::Value => json!({"type": "Value", "value": quantity(value)}),
        }
    }
}
