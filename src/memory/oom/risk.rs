//! A container or a pod that is near its limit or an eviction, or is heading for one.

use serde::{Deserialize, Serialize};

use super::lifetime::Growth;
use super::subject::Subject;
use crate::memory::container::ContainerReport;
use crate::memory::pod::PodReport;
use crate::memory::thresholds::is_near_limit;
use crate::model::heap::Heap;
use crate::model::program::HiddenIn;
use crate::model::units::{Bytes, HOUR_SECONDS};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Risk {
    #[serde(flatten)]
    pub subject: Subject,
    pub unreclaimable_bytes: Bytes,
    /// Where dirty pages and those under writeback are what takes it near its limit.
    pub unwritten_bytes: Option<Bytes>,
    pub limit_bytes: Option<Bytes>,
    pub unreclaimable_limit_ratio: Option<f64>,
    /// Where a spike has come nearer than the present figure.
    pub recent_max_bytes: Option<Bytes>,
    pub bytes_per_second: Option<f64>,
    /// These two are None unless steady growth leads there.
    pub seconds_to_limit: Option<u64>,
    pub seconds_to_eviction: Option<u64>,
    /// What the node has left. None unless an eviction is the nearer danger.
    pub eviction_headroom_bytes: Option<Bytes>,
    pub pods_evicted_before: Option<usize>,
    pub kubelet_wss_bytes: Option<Bytes>,
    pub request_bytes: Option<Bytes>,
    pub heap: Option<Heap>,
    pub hidden_settings: Option<HiddenIn>,
    pub may_swap: bool,
}

impl Risk {
    pub fn of_container(node: &str, pod: &PodReport, container: &ContainerReport) -> Option<Self> {
        let (lifetime, memory) = (&container.lifetime, container.memory?);
        let used = memory.unreclaimable_bytes;
        let mut risk = Self {
            kubelet_wss_bytes: Some(memory.kubelet_wss_bytes),
            request_bytes: container.request_bytes,
            heap: lifetime.heap,
            hidden_settings: lifetime.hidden_settings,
            may_swap: lifetime.may_swap,
            ..Self::of(
                used.unwrap_or(memory.kubelet_wss_bytes),
                container.limit_bytes,
                lifetime.growth,
            )
        };
        if used.is_some() && !risk.is_near(risk.unreclaimable_bytes) {
            let highest = lifetime.unreclaimable_recent_max_bytes;
            risk.recent_max_bytes = highest.filter(|&highest| risk.is_near(highest));
            risk.unwritten_bytes = memory
                .unwritten_bytes
                .filter(|&unwritten| risk.is_near(risk.unreclaimable_bytes + unwritten));
        }
        let limit_urgency = used.and_then(|_| risk.limit_urgency());
        match pod.lifetime.eviction_risk_of(&container.container) {
            Some(eviction) if limit_urgency.is_none_or(|it| urgency(eviction.seconds) <= it) => {
                risk.seconds_to_eviction = eviction.seconds;
                risk.eviction_headroom_bytes = Some(eviction.headroom_bytes);
                risk.pods_evicted_before = Some(eviction.pods_before);
            }
            Some(_) | None => drop(limit_urgency?),
        }
        risk.subject = pod.subject(node, &container.container);
        Some(risk)
    }

    /// Only a pod-level limit is a risk of its own. Any other is the sum of the containers'.
    pub fn of_pod(node: &str, pod: &PodReport) -> Option<Self> {
        let lifetime = &pod.lifetime;
        let limit = lifetime.pod_level_limit_bytes;
        let risk = Self::of(lifetime.unreclaimable_bytes?, limit, lifetime.growth);
        risk.limit_urgency()?;
        Some(Self {
            subject: pod.subject(node, ""),
            may_swap: pod.containers.iter().any(|each| each.lifetime.may_swap),
            ..risk
        })
    }

    fn of(used: Bytes, limit: Option<Bytes>, growth: Option<Growth>) -> Self {
        Self {
            unreclaimable_bytes: used,
            limit_bytes: limit,
            unreclaimable_limit_ratio: limit.and_then(|limit| used.share_of(limit)),
            bytes_per_second: growth.map(|growth| growth.bytes_per_second),
            seconds_to_limit: growth.and_then(|growth| growth.seconds_to_limit),
            ..Self::default()
        }
    }

    fn is_near(&self, bytes: Bytes) -> bool {
        let limit = self.limit_bytes.filter(|&limit| limit > Bytes::ZERO);
        limit.is_some_and(|limit| is_near_limit(bytes, limit))
    }

    /// None if its limit is no danger.
    fn limit_urgency(&self) -> Option<u64> {
        let is_at_risk = self.is_near(self.unreclaimable_bytes)
            || self.recent_max_bytes.is_some()
            || self.unwritten_bytes.is_some()
            || self.seconds_to_limit.is_some();
        is_at_risk.then(|| urgency(self.seconds_to_limit))
    }

    pub fn is_of_eviction(&self) -> bool {
        self.eviction_headroom_bytes.is_some()
    }

    /// Until the nearer danger.
    pub fn seconds_left(&self) -> Option<u64> {
        if self.is_of_eviction() {
            return self.seconds_to_eviction;
        }
        self.seconds_to_limit
    }

    /// From 0 to 1, the most urgent highest. Among equals, the one with the fuller limit leads.
    pub fn rank(&self) -> f64 {
        let fullness = self.unreclaimable_limit_ratio.unwrap_or(1.0).min(1.0);
        1.0 / (urgency(self.seconds_left()) as f64 + 2.0 - fullness / 2.0)
    }
}

/// The least is the most urgent. One that is near and not growing comes after those with under an hour left.
fn urgency(seconds_left: Option<u64>) -> u64 {
    seconds_left.unwrap_or(HOUR_SECONDS.unsigned_abs())
}
