//! From pods and their samples to a metric's values: the metrics client, `groupPods` and `calculateRequests`.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::flags::{Flags, Version};
use super::observation::{
    ContainerValue, Group, MetricFailure, MetricReading, MetricValues, NoValue, PodValue,
    Unobserved,
};
use crate::memory::requests::{self, ContainerInPod, HpaRules};
use crate::model::hpa::Source;
use crate::model::pod::{Container, Phase, Pod, Readiness};
use crate::model::resources::Resource;
use crate::model::units::Milli;
use crate::model::usage::{MetricValue, PodMetrics};

/// All that decides a pod's group, but for its sample.
#[derive(Clone, Copy, Debug)]
pub struct PodState {
    pub phase: Phase,
    pub terminating: bool,
    pub start_time: Option<Timestamp>,
    pub ready: Option<Readiness>,
}

impl PodState {
    pub fn of(pod: &Pod) -> Self {
        Self {
            phase: pod.phase,
            terminating: pod.terminating,
            start_time: pod.start_time,
            ready: pod.ready,
        }
    }
}

/// Mirrors `PodMetric`.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub value: Milli,
    pub timestamp: Option<Timestamp>,
    pub window: SignedDuration,
}

/// Mirrors `groupPods`, for one pod. With no `now`, every pod is past its initialization period.
pub fn group_pod(
    pod: PodState,
    sample: Option<Sample>,
    resource: Option<Resource>,
    now: Option<Timestamp>,
    flags: &Flags,
) -> Group {
    if pod.terminating || pod.phase == Phase::Failed {
        return Group::Ignored;
    }
    if pod.phase == Phase::Pending {
        return Group::Unready;
    }
    let Some(sample) = sample else {
        return Group::Missing;
    };
    if resource == Some(Resource::Cpu) && is_starting(pod, sample, now, flags) {
        return Group::Unready;
    }
    Group::Ready
}

/// A pod's CPU use while it starts says nothing of the load.
fn is_starting(pod: PodState, sample: Sample, now: Option<Timestamp>, flags: &Flags) -> bool {
    let (Some(ready), Some(start)) = (pod.ready, pod.start_time) else {
        return true;
    };
    let is_unready = ready.is_ready == Some(false);
    if now.is_some_and(|now| now.duration_since(start) < flags.cpu_initialization_period) {
        let predates_readiness = sample
            .timestamp
            .is_some_and(|time| time.duration_since(ready.since) < sample.window);
        return is_unready || predates_readiness;
    }
    let has_never_been_ready = ready.since.duration_since(start) < flags.initial_readiness_delay;
    is_unready && has_never_been_ready
}

/// Mirrors `GetResourceMetric`, for a Resource or ContainerResource metric. `metrics` match the target's selector.
pub fn resource_values(
    source: &Source,
    pods: &[Arc<Pod>],
    metrics: &[&PodMetrics],
    now: Option<Timestamp>,
    flags: &Flags,
) -> MetricReading {
    let Some(resource) = source.resource() else {
        return Err(MetricFailure::UnknownResource(source.name().to_owned()).into());
    };
    let mut samples = BTreeMap::new();
    for &pod in metrics {
        if let Some(sample) = resource_sample(pod, resource, source.container(), flags.version)? {
            samples.insert(pod.metadata.name.as_str(), (sample, Some(pod)));
        }
    }
    pod_values(source, pods, samples, now, flags)
}

/// Mirrors `getPodMetrics` and `getContainerMetrics`.
fn resource_sample(
    pod: &PodMetrics,
    resource: Resource,
    container: Option<&str>,
    version: Version,
) -> Result<Option<Sample>, MetricFailure> {
    let is_counted = |name: &str| container.is_none_or(|wanted| wanted == name);
    let mut counted = pod
        .containers
        .iter()
        .filter(|each| is_counted(&each.name))
        .peekable();
    if counted.peek().is_none() {
        return match container {
            Some(container) if version < Version::SKIPS_PODS_WITHOUT_THE_CONTAINER => {
                let absent = ContainerInPod::new(&pod.metadata.name, container);
                Err(MetricFailure::ContainerNotInMetrics(absent))
            }
            _ => Ok(None),
        };
    }
    let sum: Option<Milli> = counted.map(|each| each.usage.get(resource)).sum();
    Ok(sum.map(|value| Sample {
        value,
        timestamp: pod.timestamp,
        window: pod.window,
    }))
}

/// Mirrors `GetRawMetric`, `GetObjectMetric` and `GetExternalMetric`.
pub fn adapter_values(
    source: &Source,
    pods: &[Arc<Pod>],
    values: &[MetricValue],
    flags: &Flags,
) -> MetricReading {
    if source.is_per_pod() {
        let mut samples = BTreeMap::new();
        for each in values {
            let sample = Sample {
                value: each.value.milli_value(),
                timestamp: each.timestamp,
                window: SignedDuration::ZERO,
            };
            samples.insert(each.described_object.name.as_str(), (sample, None));
        }
        return pod_values(source, pods, samples, None, flags);
    }
    if values.is_empty() {
        return Err(MetricFailure::NoValues.into());
    }
    Ok(MetricValues::Total {
        value: values.iter().map(|each| each.value.milli_value()).sum(),
        ready_pods: ready_pods_count(pods),
    })
}

/// Mirrors `getReadyPodsCount`.
fn ready_pods_count(pods: &[Arc<Pod>]) -> i32 {
    let running = pods.iter().filter(|pod| pod.phase == Phase::Running);
    let ready = running.filter(|pod| pod.ready.is_some_and(|ready| ready.is_ready == Some(true)));
    i32::try_from(ready.count()).unwrap_or(i32::MAX)
}

fn pod_values(
    source: &Source,
    pods: &[Arc<Pod>],
    mut samples: BTreeMap<&str, (Sample, Option<&PodMetrics>)>,
    now: Option<Timestamp>,
    flags: &Flags,
) -> MetricReading {
    if pods.is_empty() {
        return Err(MetricFailure::NoPods.into());
    }
    let mut values = Vec::with_capacity(pods.len());
    for pod in pods {
        let (sample, metrics) = samples.remove(pod.name.as_str()).unzip();
        values.push(PodValue {
            name: Some(pod.name.clone()),
            copies: 1,
            group: group_pod(PodState::of(pod), sample, source.resource(), now, flags),
            usage: sample.map(|sample| sample.value),
            request: calculate_request(pod, source, flags.version),
            containers: container_values(pod, metrics.flatten(), source, flags.version),
        });
    }
    for (name, (sample, _)) in samples {
        values.push(PodValue {
            name: Some(name.to_owned()),
            group: Group::Unknown,
            ..PodValue::supposed(1, sample.value, Ok(Milli::ZERO))
        });
    }
    Ok(MetricValues::Pods(values))
}

/// The containers whose requests are summed.
pub fn counted_containers<'a>(
    pod: &'a Pod,
    source: &'a Source,
    version: Version,
) -> impl Iterator<Item = &'a Container> {
    requests::hpa_containers(pod, source.container(), request_rules(version))
}

/// Mirrors `calculateRequests`, for one pod: the divisor of a Utilization target.
pub fn calculate_request(pod: &Pod, source: &Source, version: Version) -> Result<Milli, NoValue> {
    let Some(resource) = source.resource() else {
        return Err(Unobserved::NoRequestInInput.into());
    };
    if pod.containers.is_empty() {
        return Err(Unobserved::NoRequestInInput.into());
    }
    if let Some(container) = source.container()
        && version >= Version::NEEDS_THE_CONTAINER_IN_EVERY_POD
        && counted_containers(pod, source, version).next().is_none()
    {
        let absent = ContainerInPod::new(&pod.name, container);
        return Err(MetricFailure::ContainerNotInPod(absent).into());
    }
    requests::hpa_request(pod, resource, source.container(), request_rules(version))
        .map_err(|missing| MetricFailure::MissingRequest(missing).into())
}

pub fn request_rules(version: Version) -> HpaRules {
    HpaRules {
        counts_sidecars: version >= Version::COUNTS_SIDECARS,
        counts_pod_level: version >= Version::COUNTS_POD_LEVEL_REQUESTS,
    }
}

/// Those whose request counts, and then any other that has usage, such as an ephemeral one.
fn container_values(
    pod: &Pod,
    metrics: Option<&PodMetrics>,
    source: &Source,
    version: Version,
) -> Vec<ContainerValue> {
    let Some(resource) = source.resource() else {
        return Vec::new();
    };
    let mut values = Vec::new();
    for container in counted_containers(pod, source, version) {
        values.push(ContainerValue {
            name: container.name.clone(),
            usage: None,
            request: container.requests.get(resource),
        });
    }
    for measured in metrics.iter().flat_map(|metrics| &metrics.containers) {
        let usage = measured.usage.get(resource);
        match values.iter_mut().find(|value| value.name == measured.name) {
            Some(value) => value.usage = usage,
            None if source.container().is_none() => values.push(ContainerValue {
                name: measured.name.clone(),
                usage,
                request: None,
            }),
            None => {}
        }
    }
    values
}
