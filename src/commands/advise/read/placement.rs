//! Which nodes a workload's pods can run on.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::meta::Labels;
use crate::model::selector::Selector;
use crate::model::units::Bytes;

/// Kubernetes' own taints pass with the node's trouble.
const PASSING_TAINTS: &str = "node.kubernetes.io/";

pub struct Host {
    labels: Labels,
    taints: Vec<Taint>,
    pub allocatable: Bytes,
}

#[derive(Default)]
pub struct Placement {
    node_selector: Labels,
    /// A node must match one, if there are any.
    affinity_terms: Vec<Selector>,
    tolerations: Vec<Toleration>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Taint {
    key: String,
    value: String,
    effect: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Toleration {
    key: String,
    operator: String,
    value: String,
    effect: String,
}

impl Host {
    pub fn of(node: &Value, allocatable: Bytes) -> Self {
        let mut taints = Vec::<Taint>::deserialize(&node["spec"]["taints"]).unwrap_or_default();
        taints.retain(|taint| {
            taint.effect != "PreferNoSchedule" && !taint.key.starts_with(PASSING_TAINTS)
        });
        Self {
            labels: Labels::deserialize(&node["metadata"]["labels"]).unwrap_or_default(),
            taints,
            allocatable,
        }
    }
}

impl Placement {
    pub fn of(pod: &Value) -> Self {
        let required =
            &pod["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
        let terms = required["nodeSelectorTerms"]
            .as_array()
            .into_iter()
            .flatten();
        Self {
            node_selector: BTreeMap::deserialize(&pod["nodeSelector"]).unwrap_or_default(),
            // A term with Gt or Lt is no label selector, and is taken to match.
            affinity_terms: terms
                .map(|term| json!({"matchExpressions": term["matchExpressions"]}))
                .map(|selector| Selector::deserialize(selector).unwrap_or_default())
                .collect(),
            tolerations: Vec::deserialize(&pod["tolerations"]).unwrap_or_default(),
        }
    }

    pub fn allows(&self, host: &Host) -> bool {
        let has_label = |(key, value)| host.labels.get(key) == Some(value);
        let is_tolerated = |taint| self.tolerations.iter().any(|each| each.tolerates(taint));
        let terms = &self.affinity_terms;
        self.node_selector.iter().all(has_label)
            && (terms.is_empty() || terms.iter().any(|term| term.matches(&host.labels)))
            && host.taints.iter().all(is_tolerated)
    }
}

impl Toleration {
    fn tolerates(&self, taint: &Taint) -> bool {
        (self.key.is_empty() || self.key == taint.key)
            && (self.effect.is_empty() || self.effect == taint.effect)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}
