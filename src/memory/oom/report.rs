//! Recent kills and the containers at risk: what `/api/v1/ooms`, `memgap oom` and the page show.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::incident::Incident;
use super::lifetime::{Down, Growth};
use super::ring::HOUR;
use crate::memory::container::ContainerReport;
use crate::memory::node::NodeReport;
use crate::memory::pod::PodReport;
use crate::memory::thresholds::{SOON_SECONDS, is_near_limit};
use crate::model::heap::Heap;
use crate::model::meta::Labels;
use crate::model::program::HiddenIn;
use crate::model::units::Bytes;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OomReport {
    /// The newest first.
    pub ooms: Vec<Arc<Incident>>,
    /// The most urgent first.
    pub at_risk: Vec<Risk>,
    #[serde(default)]
    pub heap_findings: Vec<HeapFinding>,
    /// The containers that are down, having been killed.
    #[serde(default)]
    pub down: Vec<DownContainer>,
    /// Kills that a running container survived, of which only its cgroup's counter tells.
    #[serde(default)]
    pub survived: Vec<Survived>,
}

/// The reply of `/api/v1/ooms`.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeOoms {
    #[serde(default)]
    pub node: String,
    #[serde(default)]
    pub source: String,
    /// When it was read.
    pub time: Option<Timestamp>,
    /// None if the flight recorder is off.
    pub recording_since: Option<Timestamp>,
    #[serde(flatten)]
    pub report: OomReport,
}

/// A container, or with no container's name, a pod.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subject {
    pub node: String,
    pub namespace: String,
    pub pod: String,
    pub container: String,
    pub labels: Arc<Labels>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Risk {
    #[serde(flatten)]
    pub subject: Subject,
    pub unreclaimable_bytes: Bytes,
    pub limit_bytes: Bytes,
    pub unreclaimable_limit_ratio: f64,
    /// Where a spike has come nearer than the present figure.
    pub recent_max_bytes: Option<Bytes>,
    pub bytes_per_second: Option<f64>,
    /// None if it isn't growing steadily.
    pub seconds_to_limit: Option<u64>,
    pub heap: Option<Heap>,
    pub hidden_settings: Option<HiddenIn>,
    pub may_swap: bool,
}

/// A heap that is allowed to grow too large for its container's limit.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HeapFinding {
    #[serde(flatten)]
    pub subject: Subject,
    pub heap: Heap,
    pub limit_bytes: Bytes,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DownContainer {
    #[serde(flatten)]
    pub subject: Subject,
    #[serde(flatten)]
    pub down: Down,
    pub restarts: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Survived {
    #[serde(flatten)]
    pub subject: Subject,
    pub processes: u64,
}

impl NodeOoms {
    pub fn of(node: &NodeReport, time: Timestamp) -> Self {
        Self {
            node: node.node.clone(),
            source: node.source.clone(),
            time: Some(time),
            recording_since: node.lifetime.recording_since,
            report: OomReport::of(node),
        }
    }
}

impl OomReport {
    pub fn of(node: &NodeReport) -> Self {
        let mut report = Self {
            ooms: node.lifetime.incidents.clone(),
            ..Self::default()
        };
        for pod in &node.pods {
            report.add_pod(&node.node, pod);
        }
        report.sort();
        report
    }

    /// Call `sort` after the last.
    pub fn add_pod(&mut self, node: &str, pod: &PodReport) {
        self.at_risk.extend(Risk::of_pod(node, pod));
        for container in &pod.containers {
            self.add_kills(node, pod, container);
            self.at_risk
                .extend(Risk::of_container(node, pod, container));
            self.heap_findings
                .extend(HeapFinding::of(node, pod, container));
        }
    }

    /// What the recorder's incidents leave unsaid.
    fn add_kills(&mut self, node: &str, pod: &PodReport, container: &ContainerReport) {
        let lifetime = &container.lifetime;
        if let Some(last) = last_kill(node, pod, container) {
            let mut listed = self.ooms.iter();
            if lifetime.ooms.is_none() || !listed.any(|each| each.has_the_victim_of(&last)) {
                self.ooms.push(Arc::new(last));
            }
            if let Some(down) = &lifetime.down {
                self.down.push(DownContainer {
                    subject: Subject::new(node, pod, &container.container),
                    down: Down::clone(down),
                    restarts: lifetime.restarts,
                });
            }
        }
        if let Some(processes @ 1..) = container.memory.and_then(|memory| memory.oom_kills)
            && lifetime.ooms.is_none()
        {
            let subject = Subject::new(node, pod, &container.container);
            self.survived.push(Survived { subject, processes });
        }
    }

    /// Call `sort` after the last.
    pub fn merge(&mut self, other: Self) {
        self.ooms.extend(other.ooms);
        self.at_risk.extend(other.at_risk);
        self.heap_findings.extend(other.heap_findings);
        self.down.extend(other.down);
        self.survived.extend(other.survived);
    }

    /// Keeps what is about the pods that `is_wanted` accepts, by their namespace, name and labels.
    pub fn retain(&mut self, is_wanted: impl Fn(&str, &str, &Labels) -> bool) {
        let wants = |each: &Subject| is_wanted(&each.namespace, &each.pod, &each.labels);
        self.ooms
            .retain(|each| is_wanted(&each.namespace, &each.pod, &each.labels));
        self.at_risk.retain(|each| wants(&each.subject));
        self.heap_findings.retain(|each| wants(&each.subject));
        self.down.retain(|each| wants(&each.subject));
        self.survived.retain(|each| wants(&each.subject));
    }

    pub fn sort(&mut self) {
        self.ooms.sort_by_key(|each| Reverse(each.kill.time));
        self.at_risk.sort_by(|a, b| {
            let [a_left, b_left] = [a, b].map(|risk| risk.urgency());
            let fuller = b
                .unreclaimable_limit_ratio
                .total_cmp(&a.unreclaimable_limit_ratio);
            a_left.cmp(&b_left).then(fuller)
        });
        self.heap_findings
            .sort_by(|a, b| a.subject.key().cmp(&b.subject.key()));
    }

    pub fn down_after(&self, incident: &Incident) -> Option<&DownContainer> {
        let key = (&*incident.namespace, &*incident.pod, &*incident.container);
        self.down.iter().find(|each| each.subject.key() == key)
    }
}

impl Subject {
    fn new(node: &str, pod: &PodReport, container: &str) -> Self {
        Self {
            node: node.to_owned(),
            namespace: pod.namespace.clone(),
            pod: pod.pod.clone(),
            container: container.to_owned(),
            labels: Arc::clone(&pod.labels),
        }
    }

    fn key(&self) -> (&str, &str, &str) {
        (&self.namespace, &self.pod, &self.container)
    }
}

impl Risk {
    pub fn of_container(node: &str, pod: &PodReport, container: &ContainerReport) -> Option<Self> {
        let lifetime = &container.lifetime;
        let used = container.memory?.unreclaimable_bytes?;
        let highest = lifetime.unreclaimable_recent_max_bytes.unwrap_or(used);
        let risk = Self::of(used, highest, container.limit_bytes?, lifetime.growth)?;
        Some(Self {
            subject: Subject::new(node, pod, &container.container),
            heap: lifetime.heap,
            hidden_settings: lifetime.hidden_settings,
            may_swap: lifetime.may_swap,
            ..risk
        })
    }

    /// Only a pod-level limit is a risk of its own. Any other is the sum of the containers'.
    pub fn of_pod(node: &str, pod: &PodReport) -> Option<Self> {
        let lifetime = &pod.lifetime;
        let (used, limit) = (
            lifetime.unreclaimable_bytes?,
            lifetime.pod_level_limit_bytes?,
        );
        let risk = Self::of(used, used, limit, lifetime.growth)?;
        Some(Self {
            subject: Subject::new(node, pod, ""),
            may_swap: pod.containers.iter().any(|each| each.lifetime.may_swap),
            ..risk
        })
    }

    /// The seconds left. One that is near its limit and not growing comes after those with under an hour.
    fn urgency(&self) -> u64 {
        self.seconds_to_limit.unwrap_or(HOUR.unsigned_abs())
    }

    fn of(used: Bytes, highest: Bytes, limit: Bytes, growth: Option<Growth>) -> Option<Self> {
        let seconds_to_limit = growth.and_then(|growth| growth.seconds_to_limit);
        let is_soon = seconds_to_limit.is_some_and(|seconds| seconds <= SOON_SECONDS);
        if limit == Bytes::ZERO || (!is_near_limit(highest, limit) && !is_soon) {
            return None;
        }
        let is_near_only_in_spikes = is_near_limit(highest, limit) && !is_near_limit(used, limit);
        Some(Self {
            unreclaimable_bytes: used,
            limit_bytes: limit,
            unreclaimable_limit_ratio: used.as_f64() / limit.as_f64(),
            recent_max_bytes: is_near_only_in_spikes.then_some(highest),
            bytes_per_second: growth.map(|growth| growth.bytes_per_second),
            seconds_to_limit,
            ..Self::default()
        })
    }
}

impl HeapFinding {
    fn of(node: &str, pod: &PodReport, container: &ContainerReport) -> Option<Self> {
        let heap = container.lifetime.heap?;
        let limit_bytes = container
            .limit_bytes
            .or(pod.lifetime.pod_level_limit_bytes)?;
        if heap.fits(limit_bytes) {
            return None;
        }
        Some(Self {
            subject: Subject::new(node, pod, &container.container),
            heap,
            limit_bytes,
        })
    }
}

/// With no samples: it is from before the recorder started, or there is no recorder, or it has been pushed out.
fn last_kill(node: &str, pod: &PodReport, container: &ContainerReport) -> Option<Incident> {
    let lifetime = &container.lifetime;
    let kill = **lifetime.last_oom.as_ref()?;
    Some(Incident {
        kill,
        node: node.to_owned(),
        namespace: pod.namespace.clone(),
        pod: pod.pod.clone(),
        workload_kind: pod.workload_kind.clone(),
        workload: pod.workload.clone(),
        labels: Arc::clone(&pod.labels),
        container: container.container.clone(),
        request_bytes: container.request_bytes,
        heap: lifetime.heap,
        hidden_settings: lifetime.hidden_settings,
        may_swap: lifetime.may_swap,
        is_recorded: lifetime.ooms.is_some(),
        ..Incident::default()
    })
}
