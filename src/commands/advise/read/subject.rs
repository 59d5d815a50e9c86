//! Joins one workload's usage with its settings, from its objects where they are known and else from the series.

use std::sync::Arc;

use jiff::Timestamp;

use super::fold::{Folded, SeenPod};
use super::manifest;
use super::objects::Objects;
use crate::commands::advise::advised::Origins;
use crate::commands::advise::manifest::{HPA, Manifest, ROLLOUT, SCALED_OBJECT};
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
    pub is_opted_out: bool,
    /// It seems to have none, but may have some that a new one would undercut.
    pub has_unknown_limits: bool,
}

pub struct Sources<'a> {
    pub namespace: &'a str,
    pub grid: Grid,
    /// Of any workload. After it the scrapes may have failed.
    pub last_usage: Timestamp,
    pub objects: &'a Objects,
    pub limit_ranges: &'a [LimitRange],
}

impl Sources<'_> {
    /// None for a workload that is gone, or that no scrape ever caught.
    pub fn subject(&self, workload: Workload, folded: Folded) -> Option<Subject> {
        let newest = folded.newest_pod.as_ref();
        let own = self
            .objects
            .workload(self.namespace, &workload.kind, &workload.name);
        let template = self.objects.template_of(self.namespace, &workload);
        let bare_pod = self.objects.bare_pod(self.namespace, &workload);
        let mut pod = match template.map(|template| &template.declared).or(bare_pod) {
            Some(_) if folded.containers.is_empty() => return None,
            Some(declared) => self.with_injected(declared, newest),
            None if self.is_gone(&workload, newest?) => return None,
            None => self.as_recorded(newest?),
        };
        self.name_vpa(&workload, &mut pod);
        let opt_out = own.and_then(|own| own.own_bounds.as_ref().err());
        if let Some(opt_out) = opt_out {
            for container in &mut pod.containers {
                container.set_by = Some(SetBy::Annotation(opt_out.clone()));
            }
        }
        let template = match template {
            Some(template) => Arc::clone(&template.manifest),
            None => Arc::new(manifest::of_unread_workload(
                self.namespace,
                &workload,
                &pod,
            )),
        };
        let own_manager = own.and_then(|own| own.manifest.manager.clone());
        let origins = Origins {
            has_manifest: template.was_read || bare_pod.is_some(),
            managed_by: template.manager.clone().or(own_manager),
            template,
            autoscaler: None,
        };
        Some(Subject {
            workload,
            folded,
            pod,
            origins,
            is_opted_out: opt_out.is_some(),
            has_unknown_limits: false,
        })
    }

    fn is_gone(&self, workload: &Workload, newest: &SeenPod) -> bool {
        if self.objects.is_listed(&workload.kind) && workload.kind != ROLLOUT {
            return true;
        }
        let unseen = self.last_usage.as_second() - self.grid.second(newest.frames.end - 1);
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
        let declared = &newest.declared;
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
pub fn autoscaler(namespace: &str, hpa: &Hpa, objects: &Objects) -> Arc<Manifest> {
    let by_name = hpa.name.strip_prefix(KEDA_PREFIX);
    let Some(name) = hpa.scaled_object.as_deref().or(by_name) else {
        let read = objects.autoscaler(namespace, HPA, &hpa.name);
        return read.unwrap_or_else(|| Arc::new(manifest::of_unread_hpa(namespace, hpa)));
    };
    let read = objects.autoscaler(namespace, SCALED_OBJECT, name);
    read.unwrap_or_else(|| Arc::new(manifest::of_unread_scaled_object(namespace, name, hpa)))
}
