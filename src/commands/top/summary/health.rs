//! Kills, restarts, and how near the next kill is, for a row of `top`.

use serde::Serialize;

use crate::memory::container::ContainerReport;
use crate::memory::oom::Down;
use crate::memory::oom::risk::Risk;
use crate::memory::pod::PodReport;
use crate::memory::thresholds::NEAR_LIMIT;
use crate::memory::totals::add_known;
use crate::model::units::Bytes;

/// Over several containers, counts add up and the rest is the worst one's.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RowHealth {
    pub peak_bytes: Option<Bytes>,
    pub swap_bytes: Option<Bytes>,
    pub restarts: Option<u32>,
    /// Incidents.
    pub ooms: u32,
    /// Processes that were killed in containers which still run.
    #[serde(rename = "oomKills")]
    pub killed_processes: Option<u64>,
    #[serde(rename = "lastOomTimestampSeconds")]
    pub last_oom_seconds: Option<i64>,
    pub unreclaimable_limit_ratio: Option<f64>,
    pub seconds_to_limit: Option<u64>,
    #[serde(skip)]
    pub at_risk: Option<Box<Risk>>,
    pub down_containers: u32,
    pub down: Option<Box<Down>>,
}

impl RowHealth {
    pub fn of(pod: &PodReport, container: &ContainerReport) -> Self {
        let lifetime = &container.lifetime;
        let memory = container.memory.unwrap_or_default();
        let last_oom_seconds = lifetime.last_oom.as_ref().map(|kill| kill.time.as_second());
        Self {
            restarts: lifetime.restarts,
            ooms: lifetime.known_ooms(),
            killed_processes: memory.oom_kills,
            last_oom_seconds,
            peak_bytes: memory.peak_bytes,
            swap_bytes: memory.swap_bytes,
            unreclaimable_limit_ratio: ratio(memory.unreclaimable_bytes, container.limit_bytes),
            seconds_to_limit: lifetime.seconds_to_limit(),
            at_risk: Risk::of_container("", pod, container).map(Box::new),
            down_containers: (!container.is_running()).into(),
            down: lifetime.down.clone(),
        }
    }

    /// A pod-level limit can be nearer than any container's own.
    pub fn heed_limit_of(&mut self, pod: &PodReport) {
        let lifetime = &pod.lifetime;
        self.merge(Self {
            unreclaimable_limit_ratio: ratio(lifetime.unreclaimable_bytes, pod.shared_limit()),
            seconds_to_limit: lifetime.growth.and_then(|growth| growth.seconds_to_limit),
            at_risk: Risk::of_pod("", pod).map(Box::new),
            ..Self::default()
        });
    }

    pub fn merge(&mut self, mut other: Self) {
        self.restarts = merged(self.restarts, other.restarts, u32::saturating_add);
        self.ooms = self.ooms.saturating_add(other.ooms);
        self.killed_processes = merged(
            self.killed_processes,
            other.killed_processes,
            u64::saturating_add,
        );
        self.last_oom_seconds = self.last_oom_seconds.max(other.last_oom_seconds);
        self.peak_bytes = self.peak_bytes.max(other.peak_bytes);
        self.swap_bytes = add_known(self.swap_bytes, other.swap_bytes);
        if other.unreclaimable_limit_ratio > self.unreclaimable_limit_ratio {
            self.unreclaimable_limit_ratio = other.unreclaimable_limit_ratio;
        }
        self.seconds_to_limit = merged(self.seconds_to_limit, other.seconds_to_limit, u64::min);
        let risks = self.at_risk.take().into_iter().chain(other.at_risk.take());
        self.at_risk = risks.max_by(|a, b| a.rank().total_cmp(&b.rank()));
        self.down_containers = self.down_containers.saturating_add(other.down_containers);
        if self.down.is_none() || other.is_down_after_oom() {
            self.down = other.down;
        }
    }

    /// Incidents, or without a recorder to tell them apart, the processes that the kernel counted.
    pub fn kills(&self) -> Option<u64> {
        if self.ooms == 0 {
            return self.killed_processes;
        }
        Some(self.ooms.into())
    }

    pub fn was_killed(&self) -> bool {
        self.kills() > Some(0)
    }

    pub fn is_near_limit(&self) -> bool {
        self.unreclaimable_limit_ratio >= Some(NEAR_LIMIT)
    }

    fn is_down_after_oom(&self) -> bool {
        self.down_containers > 0 && self.ooms > 0
    }

    /// First those that a kill has left down, then those about to be killed or evicted, by their urgency. Then those
    /// that were killed before, and then the rest, each by how near their limit is.
    pub fn risk(&self) -> Option<f64> {
        let fullness = self.unreclaimable_limit_ratio.unwrap_or(0.0).min(0.999);
        match &self.at_risk {
            _ if self.is_down_after_oom() => Some(3.0 + fullness),
            Some(risk) => Some(2.0 + risk.rank()),
            None if self.was_killed() => Some(1.0 + fullness),
            None => self.unreclaimable_limit_ratio,
        }
    }

    pub fn seconds_to_eviction(&self) -> Option<u64> {
        self.at_risk.as_ref()?.seconds_to_eviction
    }
}

fn ratio(used: Option<Bytes>, limit: Option<Bytes>) -> Option<f64> {
    used?.share_of(limit?)
}

/// Either one alone, if the other is unknown.
fn merged<T>(one: Option<T>, other: Option<T>, merge: fn(T, T) -> T) -> Option<T> {
    one.into_iter().chain(other).reduce(merge)
}
