//! Joins one workload's usage with its settings, from its objects where they are known and else from the series.

use super::fold::{Folded, SeenPod};
use super::objects::{Objects, ROLLOUT, SCALED_OBJECT};
use super::recorded::RecordedPods;
use crate::commands::advise::advised::{Origins, ScaledObjectOrigin};
use crate::commands::advise::sizing::spec::{PodSpec, SetBy};
use crate::model::declared::Declared;
use crate::model::history::grid::Grid;
use crate::model::hpa::Hpa;
use crate::model::neighbours::LimitRange;
use crate::model::resources::Resource;
use crate::model::workload::Workload;

/// Without a template to compare with, only a name tells that a container was injected.
const USUAL_INJECTED: [&str; 7] = [
    "istio-proxy",
    "istio-init",
    "istio-validation",
    "linkerd-proxy",
    "linkerd-init",
    "vault-agent",
    "daprd",
];
/// A workload that has had no pod for this long is taken to be gone, unless its object says otherwise.
const GONE_AFTER_SECONDS: i64 = 3600;
const KEDA_PREFIX: &str = "keda-hpa-";

pub struct Subject {
    pub workload: Workload,
    pub folded: Folded,
    pub pod: PodSpec,
    pub origins: Origins,
}

pub struct Sources<'a> {
    pub namespace: &'a str,
    pub grid: Grid,
    pub objects: &'a Objects,
    pub limit_ranges: &'a [LimitRange],
    pub recorded: &'a RecordedPods,
}

impl Sources<'_> {
    /// None for a workload that is gone, or that no scrape ever caught.
    pub fn subject(&self, workload: Workload, folded: Folded) -> Option<Subject> {
        let newest = folded.newest_pod.as_ref();
        let mut origins = Origins::default();
        let declared = self.template(&workload, &mut origins);
        origins.has_manifest = declared.is_some();
        let mut pod = match declared {
            Some(_) if folded.containers.is_empty() => return None,
            Some(declared) => self.with_injected(declared, newest),
            None if self.is_gone(&workload, newest?) => return None,
            None => self.as_recorded(newest?),
        };
        self.name_vpa(&workload, &mut pod);
        Some(Subject {
            workload,
            folded,
            pod,
            origins,
        })
    }

    fn template(&self, workload: &Workload, origins: &mut Origins) -> Option<&Declared> {
        let Workload { kind, name } = workload;
        let declared = self.objects.workload(self.namespace, kind, name)?;
        let Some(owner) = &declared.workload_ref else {
            origins.rollout_spec = self
                .objects
                .custom_spec(self.namespace, kind, name)
                .cloned();
            return Some(declared).filter(|declared| !declared.containers.is_empty());
        };
        origins.template_owner = Some(Workload {
            kind: owner.kind.clone(),
            name: owner.name.clone(),
        });
        self.objects
            .workload(self.namespace, &owner.kind, &owner.name)
    }

    fn is_gone(&self, workload: &Workload, newest: &SeenPod) -> bool {
        if self.objects.is_listed(&workload.kind) && workload.kind != ROLLOUT {
            return true;
        }
        let unseen = self.grid.seconds_in(self.grid.len() - newest.frames.end);
        workload.kind != "CronJob" && unseen > GONE_AFTER_SECONDS
    }

    /// The HPA counts injected containers too.
    fn with_injected(&self, declared: &Declared, newest: Option<&SeenPod>) -> PodSpec {
        let mut pod = declared.pod_spec(self.limit_ranges);
        let Some(newest) = newest else {
            return pod;
        };
        let running = self.as_recorded(newest);
        for mut container in running.containers {
            if !pod.containers.iter().any(|own| own.name == container.name) {
                pod.is_guaranteed &= container.settings.request == container.settings.limit;
                container.set_by = Some(SetBy::Injector);
                pod.containers.push(container);
            }
        }
        pod
    }

    fn as_recorded(&self, newest: &SeenPod) -> PodSpec {
        let declared = self.recorded.declared(&newest.name, &newest.containers);
        let mut pod = declared.pod_spec(&[]);
        for container in &mut pod.containers {
            if USUAL_INJECTED.contains(&container.name.as_str()) {
                container.set_by = Some(SetBy::Injector);
            }
        }
        pod
    }

    fn name_vpa(&self, workload: &Workload, pod: &mut PodSpec) {
        let Some(vpa) = self
            .objects
            .vpa_of(self.namespace, &workload.kind, &workload.name)
        else {
            return;
        };
        for container in &mut pod.containers {
            if vpa.controls(&container.name, Resource::Memory) {
                container.set_by = Some(SetBy::Vpa {
                    name: vpa.name.clone(),
                    min_allowed: vpa.min_allowed_memory(&container.name),
                });
            }
        }
    }
}

/// KEDA writes its HPA again, so the advice has to go to the ScaledObject.
pub fn scaled_object(namespace: &str, hpa: &Hpa, objects: &Objects) -> Option<ScaledObjectOrigin> {
    let by_name = hpa.name.strip_prefix(KEDA_PREFIX);
    let name = hpa.scaled_object.as_deref().or(by_name)?;
    Some(ScaledObjectOrigin {
        name: name.to_owned(),
        spec: objects.custom_spec(namespace, SCALED_OBJECT, name).cloned(),
    })
}
