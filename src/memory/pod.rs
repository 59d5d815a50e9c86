//! One pod: its own cgroup, its containers, what the HPA makes of it, and where it stands in an eviction.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::container::{self, ContainerReport};
use super::eviction::{self, Standing};
use super::figures::kubelet_wss;
use super::oom::subject::Subject;
use super::oom::{EvictionRisk, PodLifetime};
use super::requests::{self, HpaRules};
use super::start::Start;
use super::totals::Totals;
use crate::model::cgroup::GroupReading;
use crate::model::meta::Labels;
use crate::model::pod::{Phase, Pod};
use crate::model::resources::Resource;
use crate::model::units::Bytes;

/// The pause process and the kernel's own records are in no container, and take a little of every pod's limit.
const USUAL_UNOWNED_SHARE: f64 = 0.05;

/// With no cluster, one pod with no name holds all of the machine's cgroups.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodReport {
    pub namespace: String,
    pub pod: String,
    pub workload_kind: String,
    pub workload: String,
    pub labels: Arc<Labels>,
    pub priority: i32,
    pub kubelet_wss_bytes: Option<Bytes>,
    pub limit_bytes: Option<Bytes>,
    /// The request that eviction uses.
    pub request_bytes: Option<Bytes>,
    pub unowned_bytes: Option<Bytes>,
    pub oom_kills: Option<u64>,
    /// Whether the request is set on the pod as a whole, and not summed from its containers.
    pub has_pod_level_request: bool,
    /// None with no cluster.
    pub hpa: Option<PodHpa>,
    pub eviction: Option<Standing>,
    /// It can be evicted, but its place in the order is unknown because its cgroup can't be read.
    pub is_unranked: bool,
    #[serde(flatten)]
    pub lifetime: PodLifetime,
    pub containers: Vec<ContainerReport>,
    /// Those that have just ended well. They have only their recent maxima and their peak, for the metrics.
    #[serde(skip)]
    pub completed: Vec<ContainerReport>,
}

/// The pod's share in an HPA's memory utilization, which is the sum of usages over the sum of requests.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodHpa {
    /// None for a pod that the HPA leaves out, and for one with a running container that we couldn't measure.
    pub usage_bytes: Option<Bytes>,
    /// It can be 0.
    pub request_bytes: Option<Bytes>,
    /// The container whose lack of a request fails the figure for the whole workload.
    pub missing_request: Option<String>,
}

/// What the eviction order shows of a pod.
pub struct Evictable {
    pub namespace: Box<str>,
    pub pod: Box<str>,
    pub priority: i32,
    pub kubelet_wss_bytes: Option<Bytes>,
    pub request_bytes: Option<Bytes>,
    pub above_request_bytes: Option<i64>,
    pub risk: Option<Box<EvictionRisk>>,
}

impl From<&PodReport> for Evictable {
    fn from(pod: &PodReport) -> Self {
        Self {
            namespace: pod.namespace.as_str().into(),
            pod: pod.pod.as_str().into(),
            priority: pod.priority,
            kubelet_wss_bytes: pod.kubelet_wss_bytes,
            request_bytes: pod.request_bytes,
            above_request_bytes: pod.eviction.and_then(|each| each.above_request_bytes),
            risk: pod.lifetime.eviction_risk.clone(),
        }
    }
}

/// What was found for a pod as a whole.
#[derive(Clone, Copy)]
#[expect(
    clippy::large_enum_variant,
    reason = "it is passed on, and never stored"
)]
pub enum PodCgroup {
    Missing,
    Unreadable,
    /// `holds_containers` is false where the runtime puts them elsewhere, as with mismatched cgroup drivers.
    Read {
        reading: GroupReading,
        holds_containers: bool,
    },
}

impl PodReport {
    pub fn new(
        pod: &Pod,
        cgroup: PodCgroup,
        mut containers: Vec<ContainerReport>,
        oom_kills: Option<u64>,
    ) -> Self {
        for container in &mut containers {
            container.start = Start::of(pod, &container.container);
        }
        let request_bytes = if pod.is_finished() {
            None
        } else {
            requests::eviction_bytes(pod)
        };
        let mut report = Self {
            namespace: pod.namespace.clone(),
            pod: pod.name.clone(),
            workload_kind: pod.workload.kind.clone(),
            workload: pod.workload.name.clone(),
            labels: Arc::clone(&pod.labels),
            priority: pod.priority,
            request_bytes,
            oom_kills,
            has_pod_level_request: pod.pod_level.is_some() && request_bytes.is_some(),
            hpa: Some(PodHpa::of(pod, &containers)),
            containers,
            ..Self::default()
        };
        if let PodCgroup::Read {
            reading,
            holds_containers,
        } = cgroup
        {
            report.limit_bytes = reading.limit;
            report.set_working_set(kubelet_wss(&reading.usage), holds_containers);
        }
        if !eviction::is_exempt(pod) {
            report.eviction = report.standing(pod.phase, cgroup);
            report.is_unranked = report.eviction.is_none();
        }
        report
    }

    /// With an empty `container`, the pod as a whole.
    pub fn subject(&self, node: &str, container: &str) -> Subject {
        Subject {
            node: node.to_owned(),
            namespace: self.namespace.clone(),
            pod: self.pod.clone(),
            workload_kind: self.workload_kind.clone(),
            workload: self.workload.clone(),
            container: container.to_owned(),
            labels: Arc::clone(&self.labels),
        }
    }

    pub fn set_working_set(&mut self, wss: Bytes, holds_containers: bool) {
        self.kubelet_wss_bytes = Some(wss);
        if holds_containers {
            let owned = running_wss(&self.containers);
            self.unowned_bytes = owned.map(|owned| wss.saturating_sub(owned));
        }
    }

    /// None where the kubelet has a figure that we lack.
    fn standing(&self, phase: Phase, cgroup: PodCgroup) -> Option<Standing> {
        let is_running = self.containers.iter().any(ContainerReport::is_running);
        let wss = match cgroup {
            PodCgroup::Read { .. } | PodCgroup::Unreadable => Some(self.kubelet_wss_bytes?),
            // With no cgroup for the pod, the kubelet adds up the containers.
            PodCgroup::Missing if is_running => Some(running_wss(&self.containers)?),
            PodCgroup::Missing if phase == Phase::Pending => None,
            PodCgroup::Missing => return None,
        };
        Some(Standing::of(wss, self.request_bytes))
    }

    /// The pod as one: all of its containers against the HPA's divisor, and against its own limit if it has one.
    pub fn totals(&self) -> Totals {
        let hpa = self.hpa_share();
        let mut totals = container::totals(&self.containers).with_request(hpa.request_bytes);
        if hpa.usage_bytes.is_none() {
            totals.request.used = None;
        }
        match self.shared_limit() {
            Some(limit) => totals.with_limit(limit),
            None => totals,
        }
    }

    /// The limit of a pod that is sized as a whole.
    pub fn shared_limit(&self) -> Option<Bytes> {
        self.lifetime.pod_level_limit_bytes
    }

    /// How full the pod's limit is. None if its containers reach theirs first, as they do unless the limit is set on
    /// the pod as a whole, or leftover tmpfs takes a part of it.
    pub fn unreclaimable_limit_ratio(&self) -> Option<f64> {
        let limit = self.limit_bytes?;
        let unowned = self.unowned_bytes.unwrap_or(Bytes::ZERO);
        let leftover = unowned.saturating_sub(limit.times(USUAL_UNOWNED_SHARE));
        let measured = self.containers.iter().filter(|each| each.memory.is_some());
        let their_limits: Option<Bytes> = measured.map(|each| each.limit_bytes).sum();
        let room = limit.saturating_sub(leftover);
        if their_limits.is_some_and(|limits| limits > Bytes::ZERO && limits <= room) {
            return None;
        }
        self.lifetime.unreclaimable_bytes?.share_of(limit)
    }

    pub fn hpa_share(&self) -> PodHpa {
        self.hpa.clone().unwrap_or_default()
    }
}

impl PodHpa {
    fn of(pod: &Pod, containers: &[ContainerReport]) -> Self {
        let is_left_out = pod.terminating || pod.is_finished() || pod.phase == Phase::Pending;
        let mut hpa = Self::default();
        if !is_left_out {
            hpa.usage_bytes = measured_usage(containers);
        }
        match requests::hpa_request(pod, Resource::Memory, None, HpaRules::CURRENT) {
            Ok(request) => hpa.request_bytes = Some(request.bytes()),
            Err(missing) => hpa.missing_request = Some(missing.container),
        }
        hpa
    }
}

/// None if a running container wasn't measured.
fn running_wss(containers: &[ContainerReport]) -> Option<Bytes> {
    let running = containers.iter().filter(|each| each.is_running());
    running
        .map(|each| Some(each.memory?.kubelet_wss_bytes))
        .sum()
}

/// What metrics-server has for the pod, which is nothing while no container runs.
fn measured_usage(containers: &[ContainerReport]) -> Option<Bytes> {
    if !containers.iter().any(ContainerReport::is_running) {
        return None;
    }
    running_wss(containers)
}
