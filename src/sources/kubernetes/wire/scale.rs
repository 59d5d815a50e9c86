//! A workload or its scale subresource, as the API or a manifest has it.

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer};

use super::pod_spec::PodSpec;
use crate::model::declared::{Declared, DeclaredContainer, DeclaredPod};
use crate::model::hpa::Reference;
use crate::model::meta;
use crate::model::neighbours::WorkloadManifest;
use crate::model::pod::Pod;
use crate::model::scale::Scalable;
use crate::model::selector::Selector;

/// `T` is how a pod template is read, and `M` the metadata. A watch on thousands of workloads skips most of both.
#[derive(Default, Deserialize)]
#[serde(
    default,
    bound = "T: Default + Deserialize<'de>, M: Default + Deserialize<'de>"
)]
struct Workload<T, M> {
    metadata: M,
    spec: Spec<T>,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Meta<A: Default> {
    name: String,
    namespace: String,
    resource_version: String,
    annotations: Option<A>,
}

#[derive(Default, Deserialize)]
struct Annotations {
    #[serde(rename = "kubectl.kubernetes.io/last-applied-configuration")]
    last_applied: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", bound = "T: Default + Deserialize<'de>")]
struct Spec<T> {
    replicas: Option<u32>,
    selector: Option<serde_json::Value>,
    template: Option<T>,
    job_template: Option<Box<Workload<T, IgnoredAny>>>,
    workload_ref: Option<Reference>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    replicas: Option<u32>,
    /// What an Argo Rollout's scale has in place of `replicas`: in a blue-green rollout, only the active pods.
    #[serde(rename = "HPAReplicas")]
    hpa_replicas: Option<u32>,
    selector: Option<serde_json::Value>,
    observed_generation: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    metadata: meta::Meta,
    spec: PodSpec,
}

impl<T> Spec<T> {
    /// The template of its pods, or the workload whose template it runs.
    fn pods(self) -> (Option<T>, Option<Reference>) {
        let of_job = self.job_template.and_then(|job| job.spec.template);
        (of_job.or(self.template), self.workload_ref)
    }
}

impl<T, A: Default> Workload<T, Meta<A>> {
    fn scalable(&self) -> Scalable {
        let (metadata, spec, status) = (&self.metadata, &self.spec, &self.status);
        // The API leaves out a count of 0.
        let none_running = status.observed_generation.map(|_| 0);
        let running = status.hpa_replicas.or(status.replicas).or(none_running);
        let written_selector = status.selector.as_ref().or(spec.selector.as_ref());
        Scalable {
            key: (metadata.namespace.clone(), metadata.name.clone()),
            resource_version: metadata.resource_version.clone(),
            replicas: spec.replicas.map(count),
            status_replicas: running.map(count),
            selector: written_selector.cloned().map(selector),
        }
    }
}

impl<'de> Deserialize<'de> for Scalable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Workload::<IgnoredAny, Meta<IgnoredAny>>::deserialize(deserializer)?.scalable())
    }
}

impl<'de> Deserialize<'de> for WorkloadManifest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let workload = Workload::<Pod, Meta<Annotations>>::deserialize(deserializer)?;
        let scalable = workload.scalable();
        let is_from_cluster =
            scalable.status_replicas.is_some() || !scalable.resource_version.is_empty();
        let pinned_replicas = if is_from_cluster {
            last_applied_replicas(workload.metadata)
        } else {
            scalable.replicas
        };
        let (template, workload_ref) = workload.spec.pods();
        Ok(Self {
            scalable,
            template,
            workload_ref,
            pinned_replicas,
        })
    }
}

impl<'de> Deserialize<'de> for Declared {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let workload = Workload::<Template, meta::Meta>::deserialize(deserializer)?;
        let (template, workload_ref) = workload.spec.pods();
        Ok(Self {
            metadata: workload.metadata,
            workload_ref,
            ..template.unwrap_or_default().into()
        })
    }
}

impl<'de> Deserialize<'de> for DeclaredPod {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(Template::deserialize(deserializer)?.into()))
    }
}

impl From<Template> for Declared {
    fn from(Template { metadata, spec }: Template) -> Self {
        let containers = spec.declared().map(|(role, container)| DeclaredContainer {
            name: container.name.clone(),
            role,
            resources: container.resources,
            program: container.program(),
        });
        Self {
            metadata,
            containers: containers.collect(),
            pod_level: spec.resources,
            workload_ref: None,
        }
    }
}

fn last_applied_replicas(metadata: Meta<Annotations>) -> Option<i32> {
    let json = metadata.annotations?.last_applied?;
    serde_json::from_str::<Scalable>(&json).ok()?.replicas
}

fn count(replicas: u32) -> i32 {
    i32::try_from(replicas).unwrap_or(i32::MAX)
}

/// A Scale has text, a ReplicationController a map of labels, and other workloads a LabelSelector.
/// One that can't be read comes out empty, which the controller refuses as it does a missing one.
fn selector(mut value: serde_json::Value) -> Selector {
    if let Some(text) = value.as_str() {
        return text.parse().unwrap_or_default();
    }
    if value.get("matchLabels").is_none() && value.get("matchExpressions").is_none() {
        value = serde_json::json!({"matchLabels": value});
    }
    serde_json::from_value(value).unwrap_or_default()
}
