//! Names a pod's workload from the pod alone, so that no other object needs watching.

use std::ops::Range;

use crate::model::meta::Meta;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Workload {
    pub kind: String,
    pub name: String,
}

const TEMPLATE_HASH_LABELS: [(&str, &str); 2] = [
    ("Deployment", "pod-template-hash"),
    ("Rollout", "rollouts-pod-template-hash"),
];

/// A CronJob names each Job after the minute for which it was scheduled, counted from 1970. These begin in
/// 2013, so a date such as 20260531 is none of them.
const SCHEDULED_MINUTES: Range<u32> = 23_000_000..100_000_000;

impl Workload {
    pub fn of(pod: &Meta) -> Self {
        let mut owners = pod.owner_references.iter();
        // A static pod's mirror is owned by its node.
        let Some(owner) = owners.find(|owner| owner.controller && owner.kind != "Node") else {
            return Self::named("Pod", &pod.name);
        };
        let parent = match owner.kind.as_str() {
            "ReplicaSet" => parent_of_replica_set(&owner.name, pod),
            "Job" => parent_of_job(&owner.name),
            "ReplicationController" => {
                let config = pod.labels.get("deploymentconfig");
                config.map(|name| Self::named("DeploymentConfig", name))
            }
            _ => None,
        };
        parent.unwrap_or_else(|| Self::named(&owner.kind, &owner.name))
    }

    /// A guess, for a store that keeps no owners of Jobs or of ReplicaSets.
    pub fn parent_by_name(&self) -> Option<Self> {
        match self.kind.as_str() {
            "Job" => parent_of_job(&self.name),
            "ReplicaSet" => Some(Self::named("Deployment", self.name.rsplit_once('-')?.0)),
            _ => None,
        }
    }

    /// Whether its pods run to completion.
    pub fn is_job(&self) -> bool {
        matches!(self.kind.as_str(), "Job" | "CronJob")
    }

    pub fn named(kind: &str, name: &str) -> Self {
        Self {
            kind: kind.to_owned(),
            name: name.to_owned(),
        }
    }
}

/// Its name is its parent's and the template's hash, which its pods have as a label.
fn parent_of_replica_set(name: &str, pod: &Meta) -> Option<Workload> {
    for (kind, label) in TEMPLATE_HASH_LABELS {
        if let Some(hash) = pod.labels.get(label)
            && let Some(parent) = name.strip_suffix(&format!("-{hash}"))
        {
            return Some(Workload::named(kind, parent));
        }
    }
    None
}

fn parent_of_job(name: &str) -> Option<Workload> {
    let (parent, minute) = name.rsplit_once('-')?;
    let is_scheduled = SCHEDULED_MINUTES.contains(&minute.parse().ok()?);
    is_scheduled.then(|| Workload::named("CronJob", parent))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn follows_the_controlling_owner() {
        for (kind, name, label, controller, expected) in [
            (
                "ReplicaSet",
                "web-8cc75",
                "pod-template-hash",
                true,
                "Deployment/web",
            ),
            (
                "ReplicaSet",
                "web-8cc75",
                "rollouts-pod-template-hash",
                true,
                "Rollout/web",
            ),
            (
                "ReplicationController",
                "8cc75-2",
                "deploymentconfig",
                true,
                "DeploymentConfig/8cc75",
            ),
            (
                "ReplicaSet",
                "web-other",
                "pod-template-hash",
                true,
                "ReplicaSet/web-other",
            ),
            ("Job", "report-29971234", "app", true, "CronJob/report"),
            ("Job", "migrate-2026", "app", true, "Job/migrate-2026"),
            ("Job", "fix-20260531", "app", true, "Job/fix-20260531"),
            ("StatefulSet", "db", "app", true, "StatefulSet/db"),
            ("StatefulSet", "db", "app", false, "Pod/self"),
            ("Node", "worker", "app", true, "Pod/self"),
        ] {
            let owners = json!([{"kind": kind, "name": name, "controller": controller}]);
            let meta =
                json!({"name": "self", "labels": {label: "8cc75"}, "ownerReferences": owners});
            let workload = Workload::of(&serde_json::from_value(meta).unwrap());
            assert_eq!(format!("{}/{}", workload.kind, workload.name), expected);
        }
    }
}
