//! A HorizontalPodAutoscaler of any API version, with the API server's defaults filled in.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::workload::Workload;
use crate::model::meta::Labels;
use crate::model::quantity::Quantity;
use crate::model::resources::Resource;
use crate::model::selector::Selector;
use crate::model::units::{Bytes, Milli};

#[derive(Clone, Debug, Default)]
pub struct Hpa {
    pub namespace: String,
    pub name: String,
    pub resource_version: String,
    pub labels: Labels,
    pub target: Reference,
    pub min_replicas: i32,
    pub max_replicas: i32,
    pub metrics: Vec<Metric>,
    pub behavior: Option<Behavior>,
    pub status: Option<Status>,
    /// Keys of `spec` that no API version has.
    pub unknown_fields: Vec<String>,
    /// KEDA's ScaledObject that owns it.
    pub scaled_object: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(default, rename_all = "camelCase")]
pub struct Reference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug)]
pub struct Metric {
    pub source: Source,
    /// None if the spec has no usable one.
    pub target: Option<Target>,
    /// The value in the HPA's status.
    pub reported: Option<Current>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Resource {
        name: String,
        container: Option<String>,
    },
    Pods(Identifier),
    Object(Identifier, Reference),
    External(Identifier),
    Unknown(String),
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Identifier {
    pub name: String,
    pub selector: Selector,
}

/// Amounts are above 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Utilization(i32),
    AverageValue(Milli),
    Value(Milli),
}

/// A metric's value, with the keys of the HPA's status.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Current {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub average_utilization: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub average_value: Option<Quantity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<Quantity>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Behavior {
    #[serde(rename = "scaleUp")]
    pub up: Rules,
    #[serde(rename = "scaleDown")]
    pub down: Rules,
}

/// What the API server fills in, once an HPA has any `behavior`.
impl Default for Behavior {
    fn default() -> Self {
        let policy = |unit, value| Policy {
            unit,
            value,
            period_seconds: 15,
        };
        let rules = |window_seconds, policies| Rules {
            window_seconds,
            select: Select::Max,
            policies,
            tolerance: None,
        };
        let doubling = policy(PolicyUnit::Percent, 100);
        Self {
            up: rules(Some(0), vec![policy(PolicyUnit::Pods, 4), doubling]),
            down: rules(None, vec![doubling]),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rules {
    /// None for scaling down means the controller's own window.
    #[serde(rename = "stabilizationWindowSeconds")]
    pub window_seconds: Option<i64>,
    #[serde(rename = "selectPolicy")]
    pub select: Select,
    pub policies: Vec<Policy>,
    pub tolerance: Option<Quantity>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
pub enum Select {
    #[default]
    Max,
    Min,
    Disabled,
}

/// The capitalised names are those in the annotation of an `autoscaling/v1` object.
#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    #[serde(rename = "type", alias = "Type")]
    pub unit: PolicyUnit,
    #[serde(alias = "Value")]
    pub value: i32,
    #[serde(alias = "PeriodSeconds")]
    pub period_seconds: i64,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq)]
pub enum PolicyUnit {
    Pods,
    Percent,
}

#[derive(Clone, Debug, Default)]
pub struct Status {
    pub current_replicas: Option<i32>,
    pub desired_replicas: Option<i32>,
    pub last_scale_time: Option<Timestamp>,
    /// The condition `ScaledToZero`.
    pub is_scaled_to_zero: bool,
    /// The last sync wanted more replicas than one step allows.
    pub was_rate_limited: bool,
    pub trouble: Option<Condition>,
}

/// Why the API server would refuse an HPA.
#[derive(Debug, thiserror::Error)]
pub enum InvalidHpa {
    #[error(
        "spec.maxReplicas ({max_replicas}) must be at least 1 and at least minReplicas ({min_replicas})"
    )]
    Bounds {
        min_replicas: i32,
        max_replicas: i32,
    },
    /// One of those in which `autoscaling/v1` keeps JSON.
    #[error("the annotation autoscaling.alpha.kubernetes.io/{name}: {error}")]
    Annotation {
        name: &'static str,
        error: serde_json::Error,
    },
}

impl Hpa {
    /// The condition in its status that says why the controller can't act.
    pub fn trouble(&self) -> Option<&Condition> {
        self.status.as_ref()?.trouble.as_ref()
    }

    /// The message of that condition, if it has this reason.
    pub fn trouble_of(&self, reason: &str) -> Option<String> {
        let trouble = self.trouble().filter(|trouble| trouble.reason == reason);
        trouble.map(|trouble| trouble.message.clone())
    }

    /// By its status.
    pub fn current_replicas(&self) -> Option<i32> {
        self.status.as_ref()?.current_replicas
    }

    /// By its status.
    pub fn desired_replicas(&self) -> Option<i32> {
        self.status.as_ref()?.desired_replicas
    }

    pub fn last_scale_time(&self) -> Option<Timestamp> {
        self.status.as_ref()?.last_scale_time
    }

    /// The index of its first metric on memory.
    pub fn memory_metric(&self) -> Option<usize> {
        self.metrics
            .iter()
            .position(|metric| metric.source.is_memory())
    }
}

impl Metric {
    pub fn is_by_request(&self) -> bool {
        matches!(self.target, Some(Target::Utilization(_)))
    }
}

impl Source {
    /// The reason of the condition `ScalingActive` when this metric fails.
    pub fn failure_reason(&self) -> String {
        format!("FailedGet{}Metric", self.type_name())
    }

    /// Whether its values come from an adapter, and not from metrics-server.
    pub fn is_from_adapter(&self) -> bool {
        matches!(self, Self::Pods(_) | Self::Object(..) | Self::External(_))
    }

    pub fn type_name(&self) -> &str {
        match self {
            Self::Resource {
                container: None, ..
            } => "Resource",
            Self::Resource { .. } => "ContainerResource",
            Self::Pods(_) => "Pods",
            Self::Object(..) => "Object",
            Self::External(_) => "External",
            Self::Unknown(name) => name,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Resource { name, .. } | Self::Unknown(name) => name,
            Self::Pods(metric) | Self::Object(metric, _) | Self::External(metric) => &metric.name,
        }
    }

    pub fn resource(&self) -> Option<Resource> {
        match self {
            Self::Resource { name, .. } if name == "cpu" => Some(Resource::Cpu),
            Self::Resource { name, .. } if name == "memory" => Some(Resource::Memory),
            _ => None,
        }
    }

    pub fn is_memory(&self) -> bool {
        self.resource() == Some(Resource::Memory)
    }

    pub fn container(&self) -> Option<&str> {
        match self {
            Self::Resource { container, .. } => container.as_deref(),
            _ => None,
        }
    }

    /// Whether a container's usage is part of it.
    pub fn counts(&self, container: &str) -> bool {
        self.container().is_none_or(|name| name == container)
    }

    /// Whether each pod has a value, rather than the workload one for all.
    pub fn is_per_pod(&self) -> bool {
        matches!(self, Self::Resource { .. } | Self::Pods(_))
    }
}

impl Target {
    /// The memory at which a pod is on it. None for a percentage of no request.
    pub fn point(self, request: Option<Bytes>) -> Option<Bytes> {
        match self {
            Self::Utilization(percent) => Some(request?.times(f64::from(percent) / 100.0)),
            Self::AverageValue(amount) | Self::Value(amount) => Some(amount.bytes()),
        }
    }

    pub fn type_name(self) -> &'static str {
        match self {
            Self::Utilization(_) => "Utilization",
            Self::AverageValue(_) => "AverageValue",
            Self::Value(_) => "Value",
        }
    }
}

impl Reference {
    pub fn workload(&self) -> Workload {
        Workload::named(&self.kind, &self.name)
    }

    pub fn group(&self) -> &str {
        self.api_version
            .rsplit_once('/')
            .map_or("", |(group, _)| group)
    }

    /// Whether it names a built-in workload in an API group that has none, as manifests from before 1.16 do.
    pub fn is_in_a_removed_group(&self) -> bool {
        let is_built_in = ["Deployment", "ReplicaSet", "StatefulSet"].contains(&self.kind.as_str());
        is_built_in && (self.group() == "extensions" || self.api_version == "v1")
    }

    /// Workloads name their pods after themselves: `web-0`, `web-x7k2p` or `web-5d9c7b-x7k2p`, but not `web-db-0`.
    pub fn could_have_named(&self, pod: &str) -> bool {
        let Some(rest) = pod
            .strip_prefix(&self.name)
            .and_then(|rest| rest.strip_prefix('-'))
        else {
            return false;
        };
        let Some((hash, last)) = rest.split_once('-') else {
            return true;
        };
        let is_hash = hash.len() >= 5 && !hash.contains(['a', 'e', 'i', 'o', 'u']);
        is_hash && !last.contains('-')
    }
}
