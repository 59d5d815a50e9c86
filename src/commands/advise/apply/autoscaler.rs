//! The targets and the minimum of an HPA or a ScaledObject, and their changes.

use serde_json::Value;

use super::change::{Change, Figure, Measure, Step, What, keys, pointer};
use crate::commands::advise::manifest::{Manifest, SCALED_OBJECT, at};
use crate::commands::advise::workload::result::HpaAdvice;
use crate::model::hpa::{Metric, Source};
use crate::sources::kubernetes::metric_specs;

/// `spec`, the list and the entry.
const STEPS_TO_ENTRY: usize = 3;

/// The two ways in which metrics are written.
#[derive(Clone, Copy)]
enum Dialect {
    Hpa,
    Keda,
}

/// Those on CPU and memory.
pub fn targets(autoscaler: &Manifest) -> Vec<Figure> {
    let (dialect, tree) = (Dialect::of(autoscaler), autoscaler.tree());
    let entries = dialect.entries(&tree).iter().enumerate();
    let found = entries.filter_map(|(index, entry)| dialect.target(index, entry));
    found
        .map(|(measure, path)| Figure::new(What::Target(measure), path, &tree))
        .collect()
}

pub fn minimum(autoscaler: &Manifest) -> Figure {
    let key = match Dialect::of(autoscaler) {
        Dialect::Hpa => "minReplicas",
        Dialect::Keda => "minReplicaCount",
    };
    Figure::new(What::MinReplicas, keys(&["spec", key]), &autoscaler.tree())
}

pub fn changes(autoscaler: &Manifest, advice: &HpaAdvice) -> Vec<Change> {
    let (dialect, tree) = (Dialect::of(autoscaler), autoscaler.tree());
    let (today, advised) = (&advice.today, advice.advised());
    let mut added = lacking(&advised.metrics, &today.metrics);
    let mut written = targets(autoscaler);
    let length = dialect.entries(&tree).len();
    let mut changes = Vec::new();
    for old in lacking(&today.metrics, &advised.metrics) {
        let Some(measure) = measure(old) else {
            continue;
        };
        let is_its = |figure: &Figure| figure.what == What::Target(measure.clone());
        let Some(target) = take(&mut written, is_its) else {
            continue;
        };
        // In the last place, taking one out and adding another is the same as replacing it.
        let is_last = matches!(target.path[STEPS_TO_ENTRY - 1], Step::Item { index, .. } if index + 1 == length);
        let successor = take(&mut added, |new| {
            new.source.resource() == old.source.resource()
        })
        .or_else(|| take(&mut added, |_| is_last));
        let entry = successor.and_then(|new| dialect.entry(new));
        if successor.and_then(self::measure).as_ref() == Some(&measure) {
            let value = entry.and_then(|entry| {
                entry
                    .pointer(&pointer(&target.path[STEPS_TO_ENTRY..]))
                    .cloned()
            });
            changes.extend(value.map(|value| target.to(value)));
        } else {
            let figure = Figure::new(
                What::Metric(measure),
                target.path[..STEPS_TO_ENTRY].to_vec(),
                &tree,
            );
            changes.push(Change {
                figure,
                advised: entry,
            });
        }
    }
    for (index, new) in (length..).zip(added) {
        if let Some((measure, entry)) = measure(new).zip(dialect.entry(new)) {
            let marks = Vec::new();
            let path = dialect.path(Step::Item { index, marks }, &[]);
            changes.push(Figure::new(What::Metric(measure), path, &tree).to(entry));
        }
    }
    if advised.min_replicas != today.min_replicas {
        changes.push(minimum(autoscaler).to(advised.min_replicas.into()));
    }
    changes
}

/// Those of `metrics` that `others` lacks.
fn lacking<'a>(metrics: &'a [Metric], others: &[Metric]) -> Vec<&'a Metric> {
    let is_in_others = |one: &Metric| {
        others
            .iter()
            .any(|other| other.source == one.source && other.target == one.target)
    };
    metrics.iter().filter(|one| !is_in_others(one)).collect()
}

fn take<T>(all: &mut Vec<T>, is_wanted: impl Fn(&T) -> bool) -> Option<T> {
    Some(all.remove(all.iter().position(is_wanted)?))
}

fn measure(metric: &Metric) -> Option<Measure> {
    let Source::Resource { name, container } = &metric.source else {
        return None;
    };
    Some(Measure {
        resource: name.clone(),
        container: container.clone(),
        is_percentage: metric.is_by_request(),
    })
}

impl Dialect {
    fn of(autoscaler: &Manifest) -> Self {
        if autoscaler.kind == SCALED_OBJECT {
            Self::Keda
        } else {
            Self::Hpa
        }
    }

    fn list(self) -> &'static str {
        match self {
            Self::Hpa => "metrics",
            Self::Keda => "triggers",
        }
    }

    fn entries(self, tree: &Value) -> &[Value] {
        tree["spec"][self.list()]
            .as_array()
            .map_or(&[], Vec::as_slice)
    }

    fn entry(self, metric: &Metric) -> Option<Value> {
        match self {
            Self::Hpa => Some(metric_specs::metric(metric)),
            Self::Keda => metric_specs::trigger(metric),
        }
    }

    fn path(self, item: Step, inside: &[&'static str]) -> Vec<Step> {
        [keys(&["spec", self.list()]), vec![item], keys(inside)].concat()
    }

    fn target(self, index: usize, entry: &Value) -> Option<(Measure, Vec<Step>)> {
        let (resource_keys, container_keys, value_keys, is_percentage);
        match self {
            Self::Hpa => {
                let mut bodies = ["resource", "containerResource"].into_iter();
                let body = bodies.find(|key| entry[key].is_object())?;
                is_percentage = !entry[body]["target"]["averageUtilization"].is_null();
                let value = if is_percentage {
                    "averageUtilization"
                } else {
                    "averageValue"
                };
                resource_keys = vec![body, "name"];
                container_keys = vec![body, "container"];
                value_keys = vec![body, "target", value];
            }
            Self::Keda => {
                // Before KEDA 2.7, the type was in the metadata.
                is_percentage = entry["metricType"] == "Utilization"
                    || entry["metadata"]["type"] == "Utilization";
                resource_keys = vec!["type"];
                container_keys = vec!["metadata", "containerName"];
                value_keys = vec!["metadata", "value"];
            }
        }
        let text = |keys: &[&str]| {
            at(entry, keys)
                .as_str()
                .filter(|text| !text.is_empty())
                .map(str::to_owned)
        };
        let resource = text(&resource_keys).filter(|name| name == "memory" || name == "cpu")?;
        let container = text(&container_keys);
        let mut marks = vec![(resource_keys, resource.clone())];
        marks.extend(container.clone().map(|name| (container_keys, name)));
        let path = self.path(Step::Item { index, marks }, &value_keys);
        Some((
            Measure {
                resource,
                container,
                is_percentage,
            },
            path,
        ))
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::json;

    use super::*;
    use crate::commands::advise::apply::change::changed;
    use crate::model::neighbours::ScaledObject;

    #[test]
    fn a_scaled_object_gets_the_advised_triggers_and_minimum() {
        let trigger = |name: &str| json!({"type": name, "metricType": "Utilization", "metadata": {"value": "70"}});
        let queue = json!({"type": "kafka", "metadata": {"topic": "orders", "lagThreshold": "5"}});
        let advised = json!({"spec": {"triggers": [queue, trigger("cpu")], "minReplicaCount": 3}});
        for triggers in [
            json!([trigger("memory"), queue]),
            json!([queue, trigger("memory")]),
        ] {
            let today = json!({"spec": {"triggers": triggers}});
            let [old, new] =
                [&today, &advised].map(|object| ScaledObject::deserialize(object).unwrap().hpa);
            let advice = HpaAdvice {
                today: old,
                metrics: new.metrics,
                min_replicas: 3,
                changes: Vec::new(),
            };
            let manifest = Manifest {
                kind: SCALED_OBJECT.to_owned(),
                figures_json: today.to_string(),
                ..Manifest::default()
            };
            assert_eq!(changed(today, &changes(&manifest, &advice)), advised);
        }
    }
}
