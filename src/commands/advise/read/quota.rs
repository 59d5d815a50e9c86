//! ResourceQuotas, and how many of a workload's pods they have to hold.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::commands::advise::manifest::ROLLOUT;
use crate::commands::advise::sizing::spec::Settings;
use crate::model::meta::Labels;
use crate::model::quantity::Quantity;
use crate::model::selector::Selector;
use crate::sources::kubernetes::decode::text_at;

const DEFAULT_SURGE_PERCENT: u64 = 25;

#[derive(Clone)]
pub struct Quota {
    pub namespace: String,
    pub name: String,
    pub hard: Settings,
    /// None in a file that has no status.
    pub used: Option<Settings>,
    /// Over what `scopes_of` gives.
    pub scopes: Selector,
}

/// How many pods a rollout runs beyond the replicas.
#[derive(Clone, Copy)]
pub enum Surge {
    Pods(u64),
    Percent(u64),
}

impl Quota {
    pub fn of(object: &Value) -> Self {
        let spec = &object["spec"];
        let named = spec["scopes"].as_array().into_iter().flatten();
        let selected = spec["scopeSelector"]["matchExpressions"]
            .as_array()
            .into_iter()
            .flatten();
        let expressions: Vec<Value> = named
            .map(|scope| json!({"key": scope, "operator": "Exists"}))
            .chain(selected.map(|each| {
                json!({"key": each["scopeName"], "operator": each["operator"], "values": each["values"]})
            }))
            .collect();
        let used = &object["status"]["used"];
        Self {
            namespace: text_at(object, "/metadata/namespace"),
            name: text_at(object, "/metadata/name"),
            hard: memory(&spec["hard"]),
            used: used.is_object().then(|| memory(used)),
            scopes: Selector::deserialize(json!({"matchExpressions": expressions}))
                .unwrap_or_default(),
        }
    }
}

fn memory(amounts: &Value) -> Settings {
    let amount = |key: &str| {
        Quantity::deserialize(&amounts[key])
            .ok()
            .map(Quantity::bytes)
    };
    Settings {
        request: ["requests.memory", "memory"]
            .into_iter()
            .filter_map(amount)
            .min(),
        limit: amount("limits.memory"),
    }
}

/// The quota scopes that a pod with a memory request is in.
pub fn scopes_of(pod: &Value) -> Labels {
    let lifetime = if pod["activeDeadlineSeconds"].is_null() {
        "NotTerminating"
    } else {
        "Terminating"
    };
    let class = pod["priorityClassName"]
        .as_str()
        .map(|class| ("PriorityClass", class));
    let scopes = [(lifetime, ""), ("NotBestEffort", "")]
        .into_iter()
        .chain(class);
    scopes
        .map(|(scope, value)| (scope.to_owned(), value.to_owned()))
        .collect()
}

impl Surge {
    pub fn of(kind: &str, spec: &Value) -> Self {
        let strategy = &spec["strategy"];
        let by_default = Self::Percent(DEFAULT_SURGE_PERCENT);
        let (written, default) = match kind {
            "Deployment" if strategy["type"] == "Recreate" => return Self::Pods(0),
            "Deployment" => (&strategy["rollingUpdate"], by_default),
            // These keep the old pods until all new ones are up.
            ROLLOUT
                if strategy["blueGreen"].is_object()
                    || strategy["canary"]["trafficRouting"].is_object() =>
            {
                return Self::Percent(100);
            }
            ROLLOUT => (&strategy["canary"], by_default),
            _ => (&spec["updateStrategy"]["rollingUpdate"], Self::Pods(0)),
        };
        let written = &written["maxSurge"];
        let percent = written
            .as_str()
            .and_then(|text| text.strip_suffix('%')?.parse().ok());
        let surge = percent
            .map(Self::Percent)
            .or(written.as_u64().map(Self::Pods));
        surge.unwrap_or(default)
    }

    pub fn with(self, replicas: u64) -> u64 {
        replicas.saturating_add(match self {
            Self::Pods(pods) => pods,
            Self::Percent(percent) => replicas.saturating_mul(percent).div_ceil(100),
        })
    }
}
