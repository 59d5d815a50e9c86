//! The limits that fell from one revision of a workload to the next, by the revisions that the cluster keeps.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

use super::kubernetes::api::{Api, ApiError, Query, Resource};
use crate::memory::oom::limit_change::LoweredLimit;
use crate::model::meta::Owner;
use crate::model::pod::Pod;
use crate::model::workload::Workload;

/// A ReplicaSet, or a ControllerRevision, which has the same `spec` under `data`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Revision {
    metadata: Meta,
    spec: Spec,
    data: Data,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta {
    creation_timestamp: Timestamp,
    owner_references: Vec<Owner>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Data {
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    template: Option<Pod>,
}

/// The resource that holds the revisions of this kind of workload, if there is one.
pub fn resource_of(workload_kind: &str) -> Option<&'static str> {
    match workload_kind {
        "Deployment" | "Rollout" => Some("replicasets"),
        "StatefulSet" | "DaemonSet" => Some("controllerrevisions"),
        _ => None,
    }
}

pub async fn lowered_limits(
    api: &Api,
    resource: &str,
    namespace: &str,
) -> Result<Vec<LoweredLimit>, ApiError> {
    let mut templates = BTreeMap::new();
    let add = |revision: Revision| {
        let (metadata, created) = (&revision.metadata, revision.metadata.creation_timestamp);
        let owner = metadata.owner_references.iter().find(|it| it.controller);
        let key = owner.map(|it| (Workload::named(&it.kind, &it.name), created));
        templates.extend(key.zip(revision.spec.template.or(revision.data.spec.template)));
    };
    let query = Query::all(Resource::new("apps", "v1", resource)).within(Some(namespace));
    api.list_each(&query, add).await?;

    let mut lowered = Vec::new();
    let mut earlier: Option<Pod> = None;
    for ((workload, created), mut template) in templates {
        template.namespace = namespace.to_owned();
        template.workload = workload;
        if let Some(before) = earlier.filter(|before| before.workload == template.workload) {
            lowered.extend(LoweredLimit::between(&before, &template, created));
        }
        earlier = Some(template);
    }
    Ok(lowered)
}
