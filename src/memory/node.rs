//! Everything known of one node at one moment. The metrics, the page, the JSON route and the commands all show this.

use serde::{Deserialize, Serialize};

use super::container::ContainerReport;
use super::eviction::{self, Signal, Threshold, ThresholdSource};
use super::eviction_forecast;
use super::figures::kubelet_wss;
use super::oom::NodeLifetime;
use super::pod::PodReport;
use super::room::Room;
use super::thresholds::NEAR_EVICTION;
use super::working_set::WorkingSet;
use crate::model::cgroup::{GroupReading, Usage};
use crate::model::node::Node;
use crate::model::units::Bytes;

pub const MACHINE_SIGNAL: &str = "memory.available";
pub const PODS_SIGNAL: &str = "allocatableMemory.available";
pub const RECORDING: &str = "recording";
/// The first kubelet that takes huge pages off `memory.available`.
const HUGE_PAGE_AWARE_EVICTION: u16 = 37;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeReport {
    pub node: String,
    /// `kubernetes`, `files`, `host` or `recording`.
    pub source: String,
    pub cgroup_version: String,
    #[serde(flatten)]
    pub room: Room,
    pub kubelet_wss_bytes: Option<Bytes>,
    pub working_set: Option<WorkingSet>,
    pub signals: Vec<Signal>,
    /// The key is required, so that a report too old to have it is refused and not misread.
    #[serde(deserialize_with = "Option::deserialize")]
    pub threshold_source: Option<ThresholdSource>,
    /// What is really left, where the kubelet counts huge pages as available.
    pub ordinary_available_bytes: Option<Bytes>,
    #[serde(flatten)]
    pub lifetime: NodeLifetime,
    pub pods: Vec<PodReport>,
}

/// What comes first as the node fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    Evicting,
    EvictionAfter(Bytes),
    /// Ordinary memory ends before any signal fires, so the kernel kills and the kubelet evicts nothing.
    OomKillAfter(Bytes),
}

impl NodeReport {
    /// Adds what the kubelet makes of the root cgroup, the cgroup of all pods, and the pods.
    pub fn with_node(
        mut self,
        node: Option<&Node>,
        root: Option<Usage>,
        kubepods: Option<GroupReading>,
        flag: Option<Threshold>,
    ) -> Self {
        let (threshold, source) = self.threshold(flag, kubepods.and_then(|all| all.limit));
        if let Some(root) = &root {
            self.kubelet_wss_bytes = Some(kubelet_wss(root));
            self.working_set = WorkingSet::of(root, kubepods.as_ref().map(|all| &all.usage));
            self.add_machine_signal(node, kubelet_wss(root), threshold);
        }
        if let Some(all) = kubepods
            && let Some(limit) = all.limit
        {
            let signal = Signal::new(PODS_SIGNAL, limit, kubelet_wss(&all.usage), threshold);
            self.signals.push(signal);
        }
        if !self.signals.is_empty() {
            self.threshold_source = Some(source);
        }
        let pods = self.pods.iter_mut();
        eviction::rank(pods.filter_map(|pod| Some((pod.priority, pod.eviction.as_mut()?))));
        self.forecast_evictions();
        self
    }

    fn forecast_evictions(&mut self) {
        for pod in &mut self.pods {
            pod.lifetime.eviction_risk = None;
        }
        let headroom = match self.outlook() {
            Some(Outlook::Evicting) => Bytes::ZERO,
            Some(Outlook::EvictionAfter(headroom)) => headroom,
            Some(Outlook::OomKillAfter(_)) | None => return,
        };
        let capacity = self.capacity();
        eviction_forecast::mark_pods_at_risk(&mut self.pods, headroom, capacity);
    }

    fn capacity(&self) -> Bytes {
        let capacities = self.signals.iter().map(|signal| signal.capacity_bytes);
        capacities.max().unwrap_or_default()
    }

    /// Whether the kernel is about to kill, on a node where the kubelet would not evict first.
    pub fn is_near_oom(&self) -> bool {
        let near = self.capacity().times(NEAR_EVICTION);
        matches!(self.outlook(), Some(Outlook::OomKillAfter(left)) if left < near)
    }

    fn threshold(
        &self,
        flag: Option<Threshold>,
        pods_limit: Option<Bytes>,
    ) -> (Threshold, ThresholdSource) {
        if let Some(threshold) = flag {
            return (threshold, ThresholdSource::Flag);
        }
        match pods_limit.and_then(|limit| self.room.eviction_threshold(limit)) {
            Some(threshold) => (threshold, ThresholdSource::Derived),
            None => (Threshold::DEFAULT, ThresholdSource::Assumed),
        }
    }

    fn add_machine_signal(&mut self, node: Option<&Node>, wss: Bytes, threshold: Threshold) {
        let Some(capacity) = self.room.capacity_bytes else {
            return;
        };
        let mut taken = wss;
        if let Some(huge_pages) = self.room.huge_pages_bytes {
            if node.and_then(Node::kubelet_minor) >= Some(HUGE_PAGE_AWARE_EVICTION) {
                taken += huge_pages;
            } else {
                self.ordinary_available_bytes = Some(capacity.saturating_sub(wss + huge_pages));
            }
        }
        let signal = Signal::new(MACHINE_SIGNAL, capacity, taken, threshold);
        self.signals.push(signal);
    }

    /// For a report that an exporter made with a threshold of its own.
    pub fn override_threshold(&mut self, threshold: Threshold) {
        for signal in &mut self.signals {
            signal.threshold_bytes = threshold.bytes_of(signal.capacity_bytes);
            self.threshold_source = Some(ThresholdSource::Flag);
        }
        self.forecast_evictions();
    }

    pub fn containers(&self) -> impl Iterator<Item = (&PodReport, &ContainerReport)> + Clone {
        self.pods
            .iter()
            .flat_map(|pod| pod.containers.iter().map(move |container| (pod, container)))
    }

    pub fn unmatched(&self) -> impl Iterator<Item = (&PodReport, &ContainerReport)> {
        self.containers()
            .filter(|(_, container)| container.is_unmatched())
    }

    pub fn eviction_order(&self) -> Vec<&PodReport> {
        let ranked = self.pods.iter().filter(|pod| pod.eviction.is_some());
        let mut order: Vec<&PodReport> = ranked.collect();
        order.sort_by_key(|pod| pod.eviction.map(|standing| standing.rank));
        order
    }

    /// The pods whose place in the eviction order is unknown, as `namespace/name`.
    pub fn unranked(&self) -> Vec<String> {
        let pods = self.pods.iter().filter(|pod| pod.is_unranked);
        pods.map(|pod| format!("{}/{}", pod.namespace, pod.pod))
            .collect()
    }

    /// The signal that is closest to firing.
    pub fn nearest_signal(&self) -> Option<&Signal> {
        self.signals
            .iter()
            .min_by_key(|signal| signal.headroom_bytes())
    }

    pub fn outlook(&self) -> Option<Outlook> {
        let Some(headroom) = self.nearest_signal()?.headroom_bytes() else {
            return Some(Outlook::Evicting);
        };
        Some(match self.ordinary_available_bytes {
            Some(ordinary) if ordinary < headroom => Outlook::OomKillAfter(ordinary),
            _ => Outlook::EvictionAfter(headroom),
        })
    }
}
