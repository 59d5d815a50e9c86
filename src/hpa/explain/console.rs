//! Sets the console's view of an HPA's pods beside the HPA's own, and asks what the HPA would do with it.

use super::decision::decide;
use super::situation::Situation;
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::{Group, MetricValues, PodValue};
use crate::memory::container::{ContainerReport, totals};
use crate::memory::figures::{Figures, Parts};
use crate::memory::oom::ContainerLifetime;
use crate::memory::pod::PodReport;
use crate::memory::totals::Totals;
use crate::memory::views::Views;
use crate::model::units::{Bytes, Milli};

pub struct Console {
    /// The mean over the pods of their containers that count, with the controller's own request.
    pub per_pod: Totals,
    pub views: Views,
    /// Pods that count and have no cgroup figures. With any, there are no replica counts.
    pub unseen: Vec<String>,
    /// Had the HPA divided RSS by the request.
    pub replicas_by_rss: Option<i32>,
    /// Had it divided RSS by the limit.
    pub replicas_by_console_view: Option<i32>,
}

/// A pod with the cgroup figures of its containers that count.
struct MeasuredPod {
    pod: PodValue,
    containers: Vec<ContainerReport>,
}

/// The same figures for each pod, as the user gives them.
#[derive(Clone, Copy)]
pub struct WhatIfMemory {
    pub rss: Bytes,
    pub active_cache: Option<Bytes>,
    pub limit: Option<Bytes>,
}

impl WhatIfMemory {
    pub fn working_set(self) -> Bytes {
        self.rss + self.active_cache.unwrap_or_default()
    }

    /// The pod as one container, with the figures that a cgroup would give.
    fn as_container(self, pod: &PodValue) -> Option<ContainerReport> {
        let kubelet_wss_bytes = pod.usage?.bytes();
        let parts = Parts {
            active_cache: self.active_cache.map(Bytes::signed),
            ..Parts::default()
        };
        let figures = Figures {
            rss_bytes: Some(self.rss),
            kubelet_wss_bytes,
            non_rss_bytes: parts.completed(kubelet_wss_bytes, self.rss),
            ..Figures::default()
        };
        Some(ContainerReport::new("", None, self.limit, Ok(figures)))
    }
}

pub fn compare_with_what_if(
    situation: &Situation,
    flags: &Flags,
    memory: WhatIfMemory,
) -> Option<Console> {
    compare(situation, flags, |pod| {
        Vec::from_iter(memory.as_container(pod))
    })
}

/// `report_of` finds a pod's report by its name.
pub fn compare_with_cgroups<'a>(
    situation: &Situation,
    flags: &Flags,
    report_of: impl Fn(&str) -> Option<&'a PodReport>,
) -> Option<Console> {
    compare(situation, flags, |pod| {
        let Some(report) = pod.name.as_deref().and_then(&report_of) else {
            return Vec::new();
        };
        let mut containers = report.containers.clone();
        containers.retain(|each| {
            pod.containers
                .iter()
                .any(|counted| counted.name == each.container)
        });
        containers
    })
}

/// The containers of an HPA's pods, each with its pod's name: as they were measured, or else as the pod's status has them.
pub fn containers_of<'a>(
    situation: &Situation,
    report_of: impl Fn(&str) -> Option<&'a PodReport>,
) -> Vec<(String, ContainerReport)> {
    let mut containers = Vec::new();
    for pod in situation.pods.iter().filter(|pod| !pod.is_finished()) {
        if let Some(report) = report_of(&pod.name) {
            containers.extend(
                report
                    .containers
                    .iter()
                    .map(|each| (pod.name.clone(), each.clone())),
            );
            continue;
        }
        for container in pod
            .containers
            .iter()
            .filter(|container| container.role.is_lasting())
        {
            let report = ContainerReport {
                container: container.name.clone(),
                lifetime: ContainerLifetime::from_status(container),
                ..ContainerReport::default()
            };
            containers.push((pod.name.clone(), report));
        }
    }
    containers
}

/// None if `containers_of` has figures for no pod.
fn compare(
    situation: &Situation,
    flags: &Flags,
    containers_of: impl Fn(&PodValue) -> Vec<ContainerReport>,
) -> Option<Console> {
    let index = situation.hpa.memory_metric()?;
    let mut pods = Vec::new();
    for pod in pods_of(situation.values(index)?)? {
        let mut containers = if pod.group == Group::Ready {
            containers_of(&pod)
        } else {
            Vec::new()
        };
        containers.retain(|container| container.memory.is_some());
        pods.push(MeasuredPod { pod, containers });
    }
    let ready = pods.iter().filter(|each| each.pod.group == Group::Ready);
    let (unseen, seen): (Vec<&MeasuredPod>, Vec<&MeasuredPod>) =
        ready.partition(|each| each.containers.is_empty());
    if seen.is_empty() {
        return None;
    }
    let containers: Vec<&ContainerReport> = seen.iter().flat_map(|each| &each.containers).collect();
    let request: Option<Milli> = seen
        .iter()
        .map(|each| each.pod.request.as_ref().ok().copied())
        .sum();
    let totals = totals(containers).with_request(request.map(Milli::bytes));
    Some(Console {
        views: Views::from(&totals),
        per_pod: totals.shared_among(seen.len()),
        unseen: unseen
            .iter()
            .filter_map(|each| each.pod.name.clone())
            .collect(),
        replicas_by_rss: replicas_with(situation, index, &pods, MeasuredPod::by_rss, flags),
        replicas_by_console_view: replicas_with(
            situation,
            index,
            &pods,
            MeasuredPod::by_console_view,
            flags,
        ),
    })
}

fn pods_of(values: &MetricValues) -> Option<Vec<PodValue>> {
    match *values {
        MetricValues::Percentage { pods, average, .. } => Some(vec![PodValue::supposed(
            pods,
            average?,
            values.average_request(),
        )]),
        MetricValues::Pods(_) | MetricValues::Total { .. } => Some(values.pods().to_vec()),
    }
}

/// What the HPA would want if each ready pod were measured as `measure` does.
fn replicas_with(
    situation: &Situation,
    index: usize,
    pods: &[MeasuredPod],
    measure: fn(&MeasuredPod) -> Option<PodValue>,
    flags: &Flags,
) -> Option<i32> {
    let mut values = Vec::new();
    for each in pods {
        values.push(if each.pod.group == Group::Ready {
            measure(each)?
        } else {
            each.pod.clone()
        });
    }
    let mut supposed = situation.clone();
    *supposed.readings.get_mut(index)? = Ok(MetricValues::Pods(values));
    let decision = decide(&supposed, flags);
    decision.leading?;
    Some(decision.replicas?.desired)
}

impl MeasuredPod {
    fn sum(&self, figure: fn(&ContainerReport) -> Option<Bytes>) -> Option<Milli> {
        if self.containers.is_empty() {
            return None;
        }
        self.containers
            .iter()
            .map(figure)
            .sum::<Option<Bytes>>()
            .map(Bytes::milli)
    }

    fn by_rss(&self) -> Option<PodValue> {
        let usage = Some(self.sum(|container| container.memory?.rss_bytes)?);
        Some(PodValue {
            usage,
            ..self.pod.clone()
        })
    }

    fn by_console_view(&self) -> Option<PodValue> {
        let request = Ok(self.sum(|container| container.limit_bytes)?);
        Some(PodValue {
            request,
            ..self.by_rss()?
        })
    }
}
