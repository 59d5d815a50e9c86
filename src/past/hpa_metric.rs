//! One of an HPA's metrics, from the labels on its series.

use crate::model::hpa::{Current, Hpa, Identifier, Metric, Reference, Source, Target};
use crate::model::quantity::Quantity;
use crate::model::series::Series;
use crate::model::units::Milli;

/// The labels by which kube-state-metrics tells an HPA's metrics apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct MetricKey<'a> {
    pub name: &'a str,
    container: &'a str,
    target_type: &'a str,
}

impl<'a> MetricKey<'a> {
    pub fn of(series: &'a Series) -> Self {
        Self {
            name: series.label("metric_name"),
            container: series.label("container"),
            target_type: series.label("metric_target_type"),
        }
    }

    pub fn container(self) -> Option<String> {
        (!self.container.is_empty()).then(|| self.container.to_owned())
    }

    /// `kind` is empty unless memgap's series tell it. `object` is the HPA as it is now, which has the selectors.
    pub fn metric(self, kind: &str, target: f64, object: Option<&Hpa>) -> Metric {
        let known = object.and_then(|object| self.source_in(object, kind));
        Metric {
            source: known.unwrap_or_else(|| self.plain_source(kind)),
            target: self.target(target),
            reported: None,
        }
    }

    pub fn current(self, value: f64) -> Current {
        let quantity =
            |target_type| Quantity::nearest(value).filter(|_| self.target_type == target_type);
        Current {
            average_utilization: (self.target_type == "utilization").then_some(value as i32),
            average_value: quantity("average"),
            value: quantity("value"),
        }
    }

    /// Before 2.19, kube-state-metrics doesn't name a metric's container, so one with none may be any.
    fn source_in(self, object: &Hpa, kind: &str) -> Option<Source> {
        let sources = object.metrics.iter().map(|metric| &metric.source);
        let mut named = sources.filter(|source| {
            source.name() == self.name && (kind.is_empty() || source.type_name() == kind)
        });
        let exact = named
            .clone()
            .find(|source| source.container().unwrap_or_default() == self.container);
        exact
            .or(named.next().filter(|_| self.container.is_empty()))
            .cloned()
    }

    fn plain_source(self, kind: &str) -> Source {
        let identifier = Identifier {
            name: self.name.to_owned(),
            ..Identifier::default()
        };
        match (kind, self.name) {
            ("Pods", _) => Source::Pods(identifier),
            ("Object", _) => Source::Object(identifier, Reference::default()),
            ("Resource" | "ContainerResource", _) | ("", "cpu" | "memory") => Source::Resource {
                name: identifier.name,
                container: self.container(),
            },
            _ => Source::External(identifier),
        }
    }

    fn target(self, value: f64) -> Option<Target> {
        let amount = Milli::nearest(value);
        match self.target_type {
            _ if amount <= Milli::ZERO => None,
            "utilization" => Some(Target::Utilization((value as i32).max(1))),
            "average" => Some(Target::AverageValue(amount)),
            "value" => Some(Target::Value(amount)),
            _ => None,
        }
    }
}
