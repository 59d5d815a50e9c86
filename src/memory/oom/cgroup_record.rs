//! What the recorder remembers of one cgroup: its samples, and when its counters last moved.

use super::ring::Ring;
use super::sample::Level;
use crate::model::cgroup::{OomReading, Usage};
use crate::model::units::Bytes;

/// On v1, a peak this near the limit stands for the count of OOMs that it lacks.
const PEAK_AT_LIMIT: f64 = 0.98;

/// One look at a cgroup.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// A pod's is not read every time.
    pub usage: Option<Usage>,
    pub oom: OomReading,
    pub may_swap: bool,
}

#[derive(Default)]
pub(super) struct Trail {
    pub ring: Ring,
    pub latest: Option<Level>,
    /// None until the first reading of a cgroup that is older than the recorder: what it counted before is not news.
    counters: Option<OomReading>,
    pub limit: Option<Bytes>,
    pub may_swap: bool,
    /// When this cgroup's own limit was last reached.
    pub own_limit_at: Option<i64>,
    /// When the limit of one below it was.
    pub limit_below_at: Option<i64>,
    /// When one or the other was, on a kernel that doesn't say which.
    pub some_limit_at: Option<i64>,
}

impl Trail {
    /// For a cgroup that was made while the recorder ran, so that all that it counts is news.
    pub fn from_birth() -> Self {
        Self {
            counters: Some(OomReading::default()),
            ..Self::default()
        }
    }

    /// Returns whether a process was killed since the last reading.
    pub fn observe(&mut self, now: i64, reading: Reading) -> bool {
        if let Some(usage) = reading.usage {
            self.latest = Some(Level::of(usage));
            self.hold(now);
        }
        self.may_swap = reading.may_swap;
        self.limit = reading.oom.limit.or(self.limit);
        let new = reading.oom;
        // A cgroup that is removed between two of its files gives no counters.
        if new.oom_kills.is_none() && new.peak.is_none() {
            return false;
        }
        let Some(old) = self.counters.replace(new) else {
            return false;
        };
        self.note_limits(now, old, new);
        added(old.oom_kills, new.oom_kills) > 0
    }

    /// Says that the last sample still holds.
    pub fn hold(&mut self, now: i64) {
        if let Some(level) = self.latest {
            self.ring.record(now, level);
        }
    }

    /// Whether the kernel counts each time that a limit is reached, so that no count means no limit.
    pub fn counts_ooms(&self) -> bool {
        self.counters
            .is_some_and(|counters| counters.ooms.is_some())
    }

    pub fn shmem(&self) -> Bytes {
        self.latest.unwrap_or_default().shmem.bytes()
    }

    fn note_limits(&mut self, now: i64, old: OomReading, new: OomReading) {
        let all = added(old.ooms, new.ooms);
        let own = added(old.own_ooms, new.own_ooms);
        if own > 0 || has_risen_to_its_limit(old, new) {
            self.own_limit_at = Some(now);
        } else if all > 0 && new.own_ooms.is_none() {
            self.some_limit_at = Some(now);
        }
        if all > own && new.own_ooms.is_some() {
            self.limit_below_at = Some(now);
        }
    }
}

fn added(old: Option<u64>, new: Option<u64>) -> u64 {
    new.unwrap_or(0).saturating_sub(old.unwrap_or(0))
}

fn has_risen_to_its_limit(old: OomReading, new: OomReading) -> bool {
    let (Some(peak), Some(limit)) = (new.peak, new.limit) else {
        return false;
    };
    new.peak > old.peak && peak.as_f64() >= PEAK_AT_LIMIT * limit.as_f64()
}
