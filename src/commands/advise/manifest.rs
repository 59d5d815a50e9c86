//! An object that advice can change: what manages it, and its figures as they are written.

use serde::Serialize;
use serde_json::Value;

use crate::model::meta::Labels;
pub use crate::model::object_name::{HPA, SCALED_OBJECT};

pub const ROLLOUT: &str = "Rollout";
pub const CONTAINER_LISTS: [&str; 2] = ["initContainers", "containers"];
pub const WORKLOAD_KINDS: [Kind; 5] = [
    Kind::new("Deployment", "apps", "v1", "deployments"),
    Kind::new("StatefulSet", "apps", "v1", "statefulsets"),
    Kind::new("DaemonSet", "apps", "v1", "daemonsets"),
    Kind::new("CronJob", "batch", "v1", "cronjobs"),
    Kind::new(ROLLOUT, "argoproj.io", "v1alpha1", "rollouts"),
];
pub const HPA_KIND: Kind = Kind::new(HPA, "autoscaling", "v2", "horizontalpodautoscalers");
pub const SCALED_OBJECT_KIND: Kind =
    Kind::new(SCALED_OBJECT, "keda.sh", "v1alpha1", "scaledobjects");

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub name: &'static str,
    pub group: &'static str,
    pub version: &'static str,
    pub plural: &'static str,
}

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    pub kind: String,
    /// Empty where a file leaves it open.
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    pub manager: Option<Manager>,
    /// The Helm release that it belongs to, whichever tool renders that.
    pub release: Option<String>,
    /// False if the object wasn't seen, and this is what the series say of it.
    pub was_read: bool,
    /// The object with only its figures left. As JSON, since a tree takes ten times the memory.
    pub figures_json: String,
}

/// What writes an object, and so would undo a patch or fail on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manager {
    pub tool: Tool,
    /// Of the object that the tool goes by, as in `HelmRelease`. None for plain Helm.
    pub kind: Option<String>,
    pub name: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tool {
    Helm,
    ArgoCd,
    Flux,
    Operator,
}

impl Kind {
    const fn new(
        name: &'static str,
        group: &'static str,
        version: &'static str,
        plural: &'static str,
    ) -> Self {
        Self {
            name,
            group,
            version,
            plural,
        }
    }

    /// None for a kind that memgap can't change.
    pub fn named(name: &str) -> Option<Self> {
        let mut all = WORKLOAD_KINDS
            .into_iter()
            .chain([HPA_KIND, SCALED_OBJECT_KIND]);
        all.find(|kind| kind.name == name)
    }

    pub fn is_custom(self) -> bool {
        self.group.contains('.')
    }
}

impl Manifest {
    pub fn tree(&self) -> Value {
        serde_json::from_str(&self.figures_json).unwrap_or_default()
    }
}

/// The keys that lead to the pod's spec in a workload of this kind.
pub fn pod_spec_keys(kind: &str) -> &'static [&'static str] {
    match kind {
        "CronJob" => &["spec", "jobTemplate", "spec", "template", "spec"],
        _ => &["spec", "template", "spec"],
    }
}

/// `value` inside an object for each key.
pub fn nested(keys: &[&str], value: Value) -> Value {
    let inside_out = keys.iter().rev();
    inside_out.fold(value, |inner, &key| serde_json::json!({key: inner}))
}

pub fn at<'a>(object: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().fold(object, |value, &key| &value[key])
}
