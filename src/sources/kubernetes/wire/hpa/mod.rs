//! An HPA as `autoscaling/v1`, `v2beta1`, `v2beta2` and `v2` write it. Their fields don't clash, so one shape reads all.

mod metric;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::de::{self, DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};

use self::metric::{Metric, with_reported_values};
use crate::model::condition::Condition;
use crate::model::hpa::{self as model, InvalidHpa, Policy, Reference, Select};
use crate::model::meta::Meta;
use crate::model::quantity::Quantity;

/// How the reasons of a false AbleToScale or ScalingActive begin.
const TROUBLES: [&str; 3] = ["Failed", "Invalid", "Ambiguous"];
const DEFAULT_CPU_PERCENT: i32 = 80;

#[derive(Deserialize)]
struct Hpa {
    #[serde(default)]
    metadata: Meta<Annotations>,
    spec: Spec,
    #[serde(default)]
    status: Status,
}

/// Where v1 keeps what it has no field for, as JSON.
#[derive(Default, Deserialize)]
struct Annotations {
    #[serde(rename = "autoscaling.alpha.kubernetes.io/metrics")]
    metrics: Option<String>,
    #[serde(rename = "autoscaling.alpha.kubernetes.io/current-metrics")]
    current_metrics: Option<String>,
    #[serde(rename = "autoscaling.alpha.kubernetes.io/conditions")]
    conditions: Option<String>,
    #[serde(rename = "autoscaling.alpha.kubernetes.io/behavior")]
    behavior: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    scale_target_ref: Reference,
    min_replicas: Option<i32>,
    max_replicas: i32,
    #[serde(default)]
    metrics: Vec<Metric>,
    behavior: Option<Behavior>,
    #[serde(rename = "targetCPUUtilizationPercentage")]
    cpu_percent: Option<i32>,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    current_replicas: Option<i32>,
    desired_replicas: Option<i32>,
    last_scale_time: Option<Timestamp>,
    current_metrics: Option<Vec<Metric>>,
    conditions: Vec<Condition>,
    #[serde(rename = "currentCPUUtilizationPercentage")]
    cpu_percent: Option<i32>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Behavior {
    #[serde(alias = "ScaleUp")]
    scale_up: Option<Rules>,
    #[serde(alias = "ScaleDown")]
    scale_down: Option<Rules>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rules {
    #[serde(alias = "StabilizationWindowSeconds")]
    stabilization_window_seconds: Option<u16>,
    #[serde(alias = "SelectPolicy")]
    select_policy: Option<Select>,
    #[serde(alias = "Policies")]
    policies: Option<Vec<Policy>>,
    #[serde(alias = "Tolerance")]
    tolerance: Option<Quantity>,
}

impl<'de> Deserialize<'de> for model::Hpa {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Hpa::deserialize(deserializer)?
            .try_into()
            .map_err(de::Error::custom)
    }
}

impl TryFrom<Hpa> for model::Hpa {
    type Error = InvalidHpa;

    fn try_from(hpa: Hpa) -> Result<Self, InvalidHpa> {
        let (metadata, spec, mut status) = (hpa.metadata, hpa.spec, hpa.status);
        let (min_replicas, max_replicas) = (spec.min_replicas.unwrap_or(1), spec.max_replicas);
        if min_replicas < 0 || max_replicas < min_replicas.max(1) {
            return Err(InvalidHpa::Bounds {
                min_replicas,
                max_replicas,
            });
        }
        let notes = metadata.annotations;
        let mut wanted = annotation(notes.metrics, "metrics")?.unwrap_or(spec.metrics);
        if spec.cpu_percent.is_some() || wanted.is_empty() {
            wanted.push(Metric::cpu(spec.cpu_percent.unwrap_or(DEFAULT_CPU_PERCENT)));
        }
        let reported =
            annotation(notes.current_metrics, "current-metrics")?.or(status.current_metrics.take());
        let reported =
            reported.unwrap_or_else(|| Vec::from_iter(status.cpu_percent.map(Metric::cpu)));
        if let Some(conditions) = annotation(notes.conditions, "conditions")? {
            status.conditions = conditions;
        }
        let behavior = annotation(notes.behavior, "behavior")?.or(spec.behavior);
        let keda = metadata
            .owner_references
            .into_iter()
            .find(|owner| owner.kind == "ScaledObject");
        Ok(Self {
            namespace: metadata.namespace,
            name: metadata.name,
            resource_version: metadata.resource_version,
            labels: metadata.labels,
            target: spec.scale_target_ref,
            min_replicas,
            max_replicas,
            metrics: with_reported_values(wanted, reported),
            behavior: behavior.map(Behavior::with_defaults),
            status: status.into_model(),
            unknown_fields: spec.unknown.into_keys().collect(),
            scaled_object: keda.map(|owner| owner.name),
        })
    }
}

fn annotation<T: DeserializeOwned>(
    json: Option<String>,
    name: &'static str,
) -> Result<Option<T>, InvalidHpa> {
    let parsed = json.map(|json| serde_json::from_str(&json)).transpose();
    parsed.map_err(|error| InvalidHpa::Annotation { name, error })
}

impl Status {
    /// A manifest from `kubectl create --dry-run` has a status of zeros, which no controller wrote.
    fn into_model(self) -> Option<model::Status> {
        if self.current_replicas.max(self.desired_replicas) <= Some(0) && self.conditions.is_empty()
        {
            return None;
        }
        let is_trouble = |each: &&Condition| TROUBLES.iter().any(|it| each.reason.starts_with(it));
        let conditions = || self.conditions.iter();
        Some(model::Status {
            current_replicas: self.current_replicas,
            desired_replicas: self.desired_replicas,
            last_scale_time: self.last_scale_time,
            is_scaled_to_zero: conditions().any(|it| it.r#type == "ScaledToZero" && it.is_true()),
            was_rate_limited: conditions().any(|it| it.reason == "ScaleUpLimit"),
            trouble: conditions().find(is_trouble).cloned(),
        })
    }
}

impl Behavior {
    fn with_defaults(self) -> model::Behavior {
        let fill = |rules: Option<Rules>, default: model::Rules| {
            let rules = rules.unwrap_or_default();
            let window_seconds = rules.stabilization_window_seconds.map(i64::from);
            let policies = rules.policies.filter(|own| !own.is_empty());
            model::Rules {
                window_seconds: window_seconds.or(default.window_seconds),
                select: rules.select_policy.unwrap_or_default(),
                policies: policies.unwrap_or(default.policies),
                tolerance: rules.tolerance,
            }
        };
        let default = model::Behavior::default();
        model::Behavior {
            up: fill(self.scale_up, default.up),
            down: fill(self.scale_down, default.down),
        }
    }
}
