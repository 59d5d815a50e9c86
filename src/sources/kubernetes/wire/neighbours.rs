//! VPAs, LimitRanges, KEDA's ScaledObjects and Events, as the API writes them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Value, json};

use crate::model::hpa::{Hpa, Reference};
use crate::model::meta::Meta;
use crate::model::neighbours::{self as model, Bounds, HpaEvent, VpaContainerPolicy};
use crate::model::resources::{Amounts, Resource};

const KEDA_DEFAULT_MAX_REPLICAS: i32 = 100;
/// Where the usual KEDA scalers keep their target.
const KEDA_TARGET_KEYS: [&str; 8] = [
    "threshold",
    "targetValue",
    "value",
    "queueLength",
    "lagThreshold",
    "listLength",
    "messageCount",
    "targetQueryValue",
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Object<S: Default> {
    metadata: Meta,
    spec: S,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VpaSpec {
    target_ref: Reference,
    update_policy: UpdatePolicy,
    resource_policy: ResourcePolicy,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct UpdatePolicy {
    update_mode: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourcePolicy {
    container_policies: Vec<ContainerPolicy>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerPolicy {
    container_name: String,
    mode: Value,
    controlled_resources: Option<Vec<String>>,
    min_allowed: Amounts,
}

impl<'de> Deserialize<'de> for model::Vpa {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Object::<VpaSpec> { metadata, spec } = Object::deserialize(deserializer)?;
        let policies = spec.resource_policy.container_policies;
        Ok(Self {
            namespace: metadata.namespace,
            name: metadata.name,
            target: spec.target_ref,
            is_on: !is_off(&spec.update_policy.update_mode),
            container_policies: policies
                .into_iter()
                .map(ContainerPolicy::into_model)
                .collect(),
        })
    }
}

/// Some YAML readers take an unquoted Off for a boolean.
fn is_off(mode: &Value) -> bool {
    *mode == "Off" || *mode == false
}

impl ContainerPolicy {
    fn into_model(self) -> VpaContainerPolicy {
        let mut controlled = Vec::new();
        for (name, resource) in [("cpu", Resource::Cpu), ("memory", Resource::Memory)] {
            let is_listed = self
                .controlled_resources
                .as_ref()
                .is_none_or(|names| names.iter().any(|each| each == name));
            if is_listed && !is_off(&self.mode) {
                controlled.push(resource);
            }
        }
        VpaContainerPolicy {
            container: self.container_name,
            controlled,
            min_allowed: self.min_allowed,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LimitRangeSpec {
    limits: Vec<LimitRangeItem>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LimitRangeItem {
    r#type: String,
    min: Amounts,
    max: Amounts,
    default: Amounts,
    default_request: Amounts,
    max_limit_request_ratio: Amounts,
}

impl<'de> Deserialize<'de> for model::LimitRange {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Object::<LimitRangeSpec> { metadata, spec } = Object::deserialize(deserializer)?;
        Ok(Self {
            namespace: metadata.namespace,
            name: metadata.name,
            container: spec.bounds("Container"),
            pod: spec.bounds("Pod"),
        })
    }
}

impl LimitRangeSpec {
    /// The API server fills in a missing default from the maximum, and a missing default request from that or the minimum.
    fn bounds(&self, kind: &str) -> Bounds {
        let Some(item) = self.limits.iter().find(|item| item.r#type == kind) else {
            return Bounds::default();
        };
        let default_limit = item.default.or(item.max);
        Bounds {
            min: item.min,
            max: item.max,
            default_limit,
            default_request: item.default_request.or(default_limit).or(item.min),
            max_limit_request_ratio: item.max_limit_request_ratio,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScaledObjectSpec {
    scale_target_ref: Reference,
    min_replica_count: i32,
    idle_replica_count: Option<i32>,
    max_replica_count: Option<i32>,
    advanced: Advanced,
    triggers: Vec<Trigger>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Advanced {
    horizontal_pod_autoscaler_config: HpaConfig,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HpaConfig {
    name: Option<String>,
    behavior: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Trigger {
    r#type: String,
    metric_type: Option<String>,
    metadata: BTreeMap<String, Value>,
}

impl<'de> Deserialize<'de> for model::ScaledObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Object::<ScaledObjectSpec> { metadata, spec } = Object::deserialize(deserializer)?;
        let mut target = spec.scale_target_ref;
        if target.kind.is_empty() {
            "Deployment".clone_into(&mut target.kind);
        }
        if target.api_version.is_empty() {
            "apps/v1".clone_into(&mut target.api_version);
        }
        let config = spec.advanced.horizontal_pod_autoscaler_config;
        let metrics: Vec<Value> = spec
            .triggers
            .iter()
            .enumerate()
            .map(|(index, each)| each.metric(index))
            .collect();
        let hpa = json!({
            "metadata": {
                "name": config.name.unwrap_or_else(|| format!("keda-hpa-{}", metadata.name)),
                "namespace": metadata.namespace,
                "labels": metadata.labels,
                "ownerReferences": [{"kind": "ScaledObject", "name": metadata.name}],
            },
            "spec": {
                "scaleTargetRef": target,
                "minReplicas": spec.min_replica_count.max(1),
                "maxReplicas": spec.max_replica_count.unwrap_or(KEDA_DEFAULT_MAX_REPLICAS),
                "metrics": metrics,
                "behavior": config.behavior,
            },
        });
        Ok(Self {
            name: metadata.name,
            min_replica_count: spec.idle_replica_count.unwrap_or(spec.min_replica_count),
            hpa: Hpa::deserialize(hpa).map_err(de::Error::custom)?,
        })
    }
}

impl Trigger {
    /// As an entry of an HPA's `spec.metrics`. KEDA's name for an external metric goes on with words of its scaler's own.
    fn metric(&self, index: usize) -> Value {
        let target = self.target();
        let name = &self.r#type;
        if name != "cpu" && name != "memory" {
            let metric = json!({"name": format!("s{index}-{name}")});
            return json!({"type": "External", "external": {"metric": metric, "target": target}});
        }
        match self.setting("containerName") {
            Some(container) => json!({
                "type": "ContainerResource",
                "containerResource": {"name": name, "container": container, "target": target},
            }),
            None => json!({"type": "Resource", "resource": {"name": name, "target": target}}),
        }
    }

    fn target(&self) -> Value {
        let Some(amount) = KEDA_TARGET_KEYS
            .into_iter()
            .find_map(|key| self.setting(key))
        else {
            return json!({});
        };
        // Before KEDA 2.7, the type was in the metadata.
        match self
            .metric_type
            .clone()
            .or_else(|| self.setting("type"))
            .as_deref()
        {
            Some("Utilization") => json!({"averageUtilization": amount.parse::<i32>().ok()}),
            Some("Value") => json!({"value": amount}),
            _ => json!({"averageValue": amount}),
        }
    }

    fn setting(&self, key: &str) -> Option<String> {
        match self.metadata.get(key)? {
            Value::String(text) => Some(text.clone()),
            unquoted => Some(unquoted.to_string()),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    involved_object: Reference,
    r#type: String,
    reason: String,
    message: String,
    count: Option<u32>,
    last_timestamp: Option<Timestamp>,
    event_time: Option<Timestamp>,
}

impl<'de> Deserialize<'de> for HpaEvent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let event = Event::deserialize(deserializer)?;
        let is_about_an_hpa = event.involved_object.kind == "HorizontalPodAutoscaler";
        Ok(Self {
            hpa: is_about_an_hpa.then_some(event.involved_object.name),
            time: event.last_timestamp.or(event.event_time),
            is_warning: event.r#type == "Warning",
            reason: event.reason,
            message: event.message,
            count: event.count.unwrap_or(1),
        })
    }
}
