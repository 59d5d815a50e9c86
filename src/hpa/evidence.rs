//! The values behind one metric, with each pod in the group that the controller puts it in.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::settings::Version;
use crate::cluster::hpa::{Current, Metric, Source, Target};
use crate::cluster::pod::{Container, Phase, Pod, Role};
use crate::cluster::resources::Resource;
use crate::cluster::usage::{MetricValue, PodMetrics};
use crate::memory::requests;

const CPU_INITIALIZATION: SignedDuration = SignedDuration::from_secs(300);
const INITIAL_READINESS_DELAY: SignedDuration = SignedDuration::from_secs(30);

#[derive(Clone, Debug)]
pub enum Evidence {
    Pods(Vec<PodRow>),
    /// Only a percentage, as the HPA's status gives it, and perhaps the mean usage.
    Percentage {
        pods: i32,
        utilization: i32,
        average: Option<i128>,
    },
    /// One value for the whole workload.
    Total {
        value: i128,
        ready_pods: i32,
    },
}

#[derive(Clone, Debug)]
pub struct PodRow {
    pub name: String,
    /// How many pods the row stands for. More than one only for pods that are supposed.
    pub copies: i32,
    pub group: Group,
    pub usage: Option<i128>,
    pub request: Result<i128, String>,
    pub containers: Vec<ContainerRow>,
}

#[derive(Clone, Debug)]
pub struct ContainerRow {
    pub name: String,
    pub usage: Option<i128>,
    pub request: Option<i128>,
    /// False for one whose usage counts and whose request doesn't, such as an ephemeral one.
    pub is_in_spec: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    Ready,
    /// It has no sample.
    Missing,
    /// Pending, or for CPU, still starting.
    Unready,
    /// Terminating or failed.
    Ignored,
    /// A sample for a pod that the controller doesn't know.
    Unknown,
}

impl PodRow {
    pub fn supposed(name: String, copies: i32, usage: i128, request: Result<i128, String>) -> Self {
        Self { name, copies, group: Group::Ready, usage: Some(usage), request, containers: Vec::new() }
    }

    pub fn alike(copies: i32, usage: i128, request: Result<i128, String>) -> Self {
        Self::supposed(
            if copies == 1 { "the pod".to_owned() } else { format!("each of {copies} pods") },
            copies,
            usage,
            request,
        )
    }
}

struct Sample<'a> {
    value: i128,
    metrics: Option<&'a PodMetrics>,
}

impl Evidence {
    /// For a Resource or ContainerResource metric. `metrics` are those that match the target's selector.
    pub fn of_resource(
        source: &Source,
        pods: &[Arc<Pod>],
        metrics: &[&PodMetrics],
        now: Option<Timestamp>,
        version: Version,
    ) -> Result<Self, String> {
        let resource =
            source.resource().ok_or_else(|| format!("the metrics API has cpu and memory, not {}", source.name()))?;
        let mut samples = BTreeMap::new();
        for &pod in metrics {
            let mut counted =
                pod.containers.iter().filter(|each| source.container().is_none_or(|name| name == each.name)).peekable();
            if counted.peek().is_some() {
                let sum: Option<i128> = counted.map(|container| container.usage.milli(resource)).sum();
                samples.extend(sum.map(|value| (pod.metadata.name.as_str(), Sample { value, metrics: Some(pod) })));
            } else if let Some(name) =
                source.container().filter(|_| version < Version::SKIPS_PODS_WITHOUT_THE_CONTAINER)
            {
                return Err(format!("container {name} is not in the metrics of pod {}", pod.metadata.name));
            }
        }
        Self::of_samples(source, pods, samples, now, version)
    }

    /// For a Pods, Object or External metric.
    pub fn of_values(
        source: &Source,
        pods: &[Arc<Pod>],
        values: &[MetricValue],
        version: Version,
    ) -> Result<Self, String> {
        if source.is_per_pod() {
            let samples = values
                .iter()
                .map(|each| (each.described_object.name.as_str(), Sample { value: each.value.milli(), metrics: None }));
            return Self::of_samples(source, pods, samples.collect(), None, version);
        }
        let value = values.iter().map(|each| each.value.milli()).reduce(|sum, value| sum + value);
        let is_ready = |pod: &&Arc<Pod>| {
            pod.phase == Phase::Running && pod.ready.is_some_and(|ready| ready.is_ready == Some(true))
        };
        let ready_pods = i32::try_from(pods.iter().filter(is_ready).count()).unwrap_or(i32::MAX);
        Ok(Self::Total { value: value.ok_or_else(|| no_values(source))?, ready_pods })
    }

    /// Works back from the value in the HPA's status.
    pub fn of_status(metric: &Metric, replicas: i32) -> Option<Self> {
        let Current { average_utilization, average_value, value } = metric.reported?;
        let average = average_value.map(|average| average.milli());
        Some(match (metric.target?, metric.source.is_per_pod()) {
            (Target::Utilization(_), _) => {
                Self::Percentage { pods: replicas, utilization: average_utilization?, average }
            }
            (_, true) => Self::Pods(vec![PodRow::alike(replicas, average?, Err(NO_REQUEST.to_owned()))]),
            // v2beta1 writes a value of 0 beside an average.
            (Target::AverageValue(_), false) => {
                let total = average.map(|average| average * i128::from(replicas)).or(value.map(|value| value.milli()));
                Self::Total { value: total?, ready_pods: replicas }
            }
            (Target::Value(_), false) => Self::Total { value: value?.milli(), ready_pods: replicas },
        })
    }

    fn of_samples(
        source: &Source,
        pods: &[Arc<Pod>],
        mut samples: BTreeMap<&str, Sample<'_>>,
        now: Option<Timestamp>,
        version: Version,
    ) -> Result<Self, String> {
        if pods.is_empty() {
            return Err("no pod matches the target's selector".to_owned());
        }
        let mut rows = Vec::with_capacity(pods.len());
        for pod in pods {
            let sample = samples.remove(pod.name.as_str());
            rows.push(PodRow {
                name: pod.name.clone(),
                copies: 1,
                group: group(pod, sample.as_ref(), source.resource(), now),
                usage: sample.as_ref().map(|sample| sample.value),
                request: request(pod, source, version),
                containers: containers(pod, sample.and_then(|sample| sample.metrics), source, version),
            });
        }
        rows.extend(samples.into_iter().map(|(name, sample)| PodRow {
            group: Group::Unknown,
            ..PodRow::supposed(name.to_owned(), 1, sample.value, Ok(0))
        }));
        Ok(Self::Pods(rows))
    }

    pub fn rows(&self) -> &[PodRow] {
        if let Self::Pods(rows) = self { rows } else { &[] }
    }

    /// The mean over the pods that count.
    pub fn average_usage(&self) -> Option<i128> {
        match self {
            Self::Percentage { average, .. } => *average,
            Self::Pods(_) | Self::Total { .. } => self.ready_sum(|row| row.usage).map(|(sum, pods)| sum / pods),
        }
    }

    pub fn average_request(&self) -> Result<i128, String> {
        if let Self::Percentage { utilization, average, .. } = *self {
            let implied = average.and_then(|average| (100 * average).checked_div(utilization.into()));
            return implied.ok_or_else(|| NO_REQUEST.to_owned());
        }
        self.rows().iter().try_for_each(|row| row.request.clone().map(drop))?;
        let mean = self.ready_sum(|row| row.request.clone().ok()).map(|(sum, pods)| sum / pods);
        mean.ok_or_else(|| NO_REQUEST.to_owned())
    }

    /// The same load on another number of ready pods. Memory stays as it is in each pod; anything else is shared out.
    pub fn spread(&self, source: &Source, replicas: i32) -> Self {
        let share =
            |each: i128, pods: i128| if source.is_memory() { each } else { each * pods / i128::from(replicas.max(1)) };
        match *self {
            Self::Total { value, .. } => Self::Total { value, ready_pods: replicas },
            Self::Percentage { pods, utilization, average } => Self::Percentage {
                pods: replicas,
                utilization: i32::try_from(share(utilization.into(), pods.into())).unwrap_or(i32::MAX),
                average: average.map(|average| share(average, pods.into())),
            },
            Self::Pods(_) => match self.ready_sum(|row| row.usage) {
                Some((sum, pods)) => {
                    let each = if source.is_memory() { sum / pods } else { share(sum, 1) };
                    Self::Pods(vec![PodRow::alike(replicas, each, self.average_request())])
                }
                None => self.clone(),
            },
        }
    }

    /// A sum over the ready pods, and their number, which is above 0.
    fn ready_sum(&self, amount: impl Fn(&PodRow) -> Option<i128>) -> Option<(i128, i128)> {
        let ready = self.rows().iter().filter(|row| row.group == Group::Ready && row.copies > 0);
        let weighted = ready.filter_map(|row| Some((amount(row)? * i128::from(row.copies), i128::from(row.copies))));
        weighted.reduce(|sum, row| (sum.0 + row.0, sum.1 + row.1))
    }
}

pub const NO_REQUEST: &str = "the pods' request is not in the input: add the workload or its pods, or give --request";

pub fn no_values(source: &Source) -> String {
    format!("there are no values for {}", source.name())
}

fn group(pod: &Pod, sample: Option<&Sample<'_>>, resource: Option<Resource>, now: Option<Timestamp>) -> Group {
    match sample {
        _ if pod.terminating || pod.phase == Phase::Failed => Group::Ignored,
        _ if pod.phase == Phase::Pending => Group::Unready,
        None => Group::Missing,
        Some(sample) if resource == Some(Resource::Cpu) && is_starting(pod, sample.metrics, now) => Group::Unready,
        Some(_) => Group::Ready,
    }
}

/// A pod's CPU use while it starts says nothing of the load.
fn is_starting(pod: &Pod, metrics: Option<&PodMetrics>, now: Option<Timestamp>) -> bool {
    let (Some(ready), Some(start)) = (pod.ready, pod.start_time) else { return true };
    let is_unready = ready.is_ready == Some(false);
    if now.is_some_and(|now| now.duration_since(start) < CPU_INITIALIZATION) {
        let too_early =
            |metrics: &PodMetrics| metrics.timestamp.is_some_and(|at| at.duration_since(ready.since) < metrics.window);
        return is_unready || metrics.is_some_and(too_early);
    }
    is_unready && ready.since.duration_since(start) < INITIAL_READINESS_DELAY
}

fn counted_containers<'a>(pod: &'a Pod, source: &'a Source, version: Version) -> impl Iterator<Item = &'a Container> {
    pod.containers.iter().filter(move |container| {
        let counts =
            container.role == Role::Regular || container.role == Role::Sidecar && version >= Version::COUNTS_SIDECARS;
        counts && source.container().is_none_or(|name| name == container.name)
    })
}

/// The divisor of a Utilization target, for one pod.
pub fn request(pod: &Pod, source: &Source, version: Version) -> Result<i128, String> {
    let resource = source.resource().filter(|_| !pod.containers.is_empty()).ok_or_else(|| NO_REQUEST.to_owned())?;
    let has_pod_level = source.container().is_none() && version >= Version::COUNTS_POD_LEVEL_REQUESTS;
    if let Some(request) = requests::hpa_pod_level(pod, resource).filter(|_| has_pod_level) {
        return Ok(request);
    }
    let mut counted = counted_containers(pod, source, version).peekable();
    if let Some(name) = source.container()
        && counted.peek().is_none()
        && version >= Version::NEEDS_THE_CONTAINER_IN_EVERY_POD
    {
        return Err(format!("pod {} has no container {name}", pod.name));
    }
    let missing = |container: &Container| {
        format!("missing request for {} in container {} of Pod {}", source.name(), container.name, pod.name)
    };
    counted.map(|container| container.requests.milli(resource).ok_or_else(|| missing(container))).sum()
}

fn containers(pod: &Pod, metrics: Option<&PodMetrics>, source: &Source, version: Version) -> Vec<ContainerRow> {
    let Some(resource) = source.resource() else { return Vec::new() };
    let row = |each: &Container| ContainerRow {
        name: each.name.clone(),
        usage: None,
        request: each.requests.milli(resource),
        is_in_spec: true,
    };
    let mut rows: Vec<ContainerRow> = counted_containers(pod, source, version).map(row).collect();
    for measured in metrics.iter().flat_map(|metrics| &metrics.containers) {
        let usage = measured.usage.milli(resource);
        match rows.iter_mut().find(|row| row.name == measured.name) {
            Some(row) => row.usage = usage,
            None if source.container().is_none() => {
                rows.push(ContainerRow { name: measured.name.clone(), usage, request: None, is_in_spec: false })
            }
            None => {}
        }
    }
    rows
}
