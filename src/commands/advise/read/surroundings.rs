//! What bounds each workload of a namespace. The quotas are shared, so one workload's raise leaves less for the next.

use std::cell::RefCell;

use super::objects::{Objects, WorkloadObject};
use super::quota::Quota;
use crate::commands::advise::sizing::bounds::{QuotaShare, Surroundings};
use crate::commands::advise::sizing::spec::{PodSpec, Settings};
use crate::model::hpa::Hpa;
use crate::model::neighbours::LimitRange;
use crate::model::units::Bytes;
use crate::model::workload::Workload;

pub struct Neighbourhood<'a> {
    namespace: &'a str,
    objects: &'a Objects,
    pub limit_ranges: Vec<LimitRange>,
    /// Each with what is left of it.
    quotas: RefCell<Vec<(&'a Quota, Settings)>>,
}

/// A workload, as its bounds need it.
pub struct Tenant<'a> {
    pub workload: &'a Workload,
    pub pod: &'a PodSpec,
    pub hpa: Option<&'a Hpa>,
    /// The most that were seen at once.
    pub most_pods: u64,
}

#[derive(Clone, Copy)]
struct Pods {
    /// Those that the quota counts now.
    running: f64,
    /// In a rollout, at its busiest.
    most: f64,
}

impl<'a> Neighbourhood<'a> {
    pub fn new(namespace: &'a str, objects: &'a Objects) -> Self {
        let neighbourhood = Self {
            namespace,
            objects,
            limit_ranges: objects.limit_ranges(namespace),
            quotas: RefCell::default(),
        };
        for quota in objects.quotas(namespace) {
            let used = quota
                .used
                .unwrap_or_else(|| neighbourhood.declared_use(quota));
            let left = combine(quota.hard, used, Bytes::saturating_sub);
            neighbourhood.quotas.borrow_mut().push((quota, left));
        }
        neighbourhood
    }

    pub fn surroundings(&self, tenant: &Tenant<'_>) -> Surroundings {
        let object = self.object(tenant);
        let template = self.objects.template_of(self.namespace, tenant.workload);
        let nodes = || self.objects.nodes_for(template);
        let (pods, today) = (self.pods(tenant), tenant.pod.totals(&tenant.pod.settings()));
        let share =
            |left: Bytes, today: Bytes| (left + today.times(pods.running)).times(1.0 / pods.most);
        let quotas = self.quotas.borrow();
        let quotas = quotas.iter().filter(|(quota, _)| applies(quota, template));
        Surroundings {
            limit_ranges: self.limit_ranges.clone(),
            own: object
                .and_then(|object| object.own_bounds.clone().ok())
                .unwrap_or_default(),
            largest_node: nodes().max(),
            smallest_node: nodes()
                .min()
                .filter(|_| tenant.workload.kind == "DaemonSet"),
            quotas: quotas
                .map(|&(quota, left)| QuotaShare {
                    name: quota.name.clone(),
                    most: combine(left, today, share),
                })
                .collect(),
        }
    }

    /// A cut gives nothing back, since it may never be applied.
    pub fn take_from_quotas(&self, tenant: &Tenant<'_>, advised: &[Settings]) {
        let template = self.objects.template_of(self.namespace, tenant.workload);
        let (pods, pod) = (self.pods(tenant), tenant.pod);
        let taken = combine(
            pod.totals(advised),
            pod.totals(&pod.settings()),
            |advised, today| {
                if advised <= today {
                    return Bytes(0);
                }
                advised
                    .times(pods.most)
                    .saturating_sub(today.times(pods.running))
            },
        );
        for (quota, left) in self.quotas.borrow_mut().iter_mut() {
            if applies(quota, template) {
                *left = combine(*left, taken, Bytes::saturating_sub);
            }
        }
    }

    fn object(&self, tenant: &Tenant<'_>) -> Option<&'a WorkloadObject> {
        let Workload { kind, name } = tenant.workload;
        self.objects.workload(self.namespace, kind, name)
    }

    fn pods(&self, tenant: &Tenant<'_>) -> Pods {
        let Some(object) = self.object(tenant) else {
            return Pods {
                running: 0.0,
                most: tenant.most_pods.max(1) as f64,
            };
        };
        let running = self.running(object);
        let scaled_to = tenant.hpa.map_or(0, |hpa| {
            tenant.most_pods.min(hpa.max_replicas.unsigned_abs().into())
        });
        Pods {
            running: running as f64,
            most: object.surge.with(running.max(scaled_to).max(1)) as f64,
        }
    }

    fn running(&self, object: &WorkloadObject) -> u64 {
        let manifest = &object.manifest;
        object
            .replicas
            .unwrap_or_else(|| match manifest.kind.as_str() {
                "CronJob" => 0,
                "DaemonSet" => self.objects.nodes_for(Some(object)).count() as u64,
                kind => {
                    let hpa = self.objects.hpa_of(self.namespace, kind, &manifest.name);
                    hpa.map_or(1, |hpa| hpa.min_replicas.unsigned_abs().into())
                }
            })
    }

    /// What the manifests beside a quota would use of it.
    fn declared_use(&self, quota: &Quota) -> Settings {
        let mut used = Settings {
            request: Some(Bytes(0)),
            limit: Some(Bytes(0)),
        };
        for object in self.objects.workloads_in(self.namespace) {
            if applies(quota, Some(object)) {
                let pod = object.declared.pod_spec(&self.limit_ranges);
                let pods = self.running(object) as f64;
                used = combine(used, pod.totals(&pod.settings()), |used, each| {
                    used + each.times(pods)
                });
            }
        }
        used
    }
}

fn applies(quota: &Quota, template: Option<&WorkloadObject>) -> bool {
    template.is_none_or(|object| quota.scopes.matches(&object.quota_scopes))
}

/// For the request and the limit, where `first` has one.
fn combine(first: Settings, second: Settings, each: impl Fn(Bytes, Bytes) -> Bytes) -> Settings {
    Settings {
        request: first
            .request
            .map(|amount| each(amount, second.request.unwrap_or_default())),
        limit: first
            .limit
            .map(|amount| each(amount, second.limit.unwrap_or_default())),
    }
}
