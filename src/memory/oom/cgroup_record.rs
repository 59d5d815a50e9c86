//! What the recorder remembers of one cgroup: its samples, and when its counters last moved.

use super::ring::Ring;
use super::sample::Level;
use crate::model::cgroup::{OomReading, Usage};
use crate::model::units::Bytes;

/// On v1, a peak this near the limit stands for the count of OOMs that it lacks.
const PEAK_AT_LIMIT: f64 = 0.98;
/// A kill is judged up to half a minute late, and by then a crash loop has reached its limit again.
const MAX_EVENTS: usize = 32;

/// One look at a cgroup.
#[derive(Clone, Copy, Debug, Default)]
pub struct CgroupReading {
    /// A pod's is not read every time.
    pub usage: Option<Usage>,
    pub oom: OomReading,
    pub may_swap: bool,
    /// Only a pod's, and only when its containers have changed.
    pub peak: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    /// This cgroup's own limit was reached, and reclaim was not enough.
    OwnLimit,
    LimitBelow,
    /// One or the other, on a kernel that doesn't say which.
    SomeLimit,
    Kill,
}

#[derive(Default)]
pub(super) struct CgroupRecord {
    pub ring: Ring,
    pub latest: Option<Level>,
    /// None until the first reading of a cgroup that is older than the recorder: what it counted before is not news.
    counters: Option<OomReading>,
    pub limit: Option<Bytes>,
    pub may_swap: bool,
    /// In the last reading.
    pub unwritten: Bytes,
    pub has_rss: bool,
    /// Each with its second, the oldest first.
    events: Vec<(i64, Event)>,
}

impl CgroupRecord {
    /// For a cgroup that was made while the recorder ran, so that all that it counts is news.
    pub fn from_birth() -> Self {
        Self {
            counters: Some(OomReading::default()),
            ..Self::default()
        }
    }

    /// Returns whether a process was killed since the last reading.
    pub fn observe(&mut self, now: i64, reading: CgroupReading) -> bool {
        if let Some(usage) = reading.usage {
            self.sample(now, usage);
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
        let has_killed = added(old.oom_kills, new.oom_kills) > 0;
        if has_killed {
            self.note(now, Event::Kill);
        }
        has_killed
    }

    pub fn sample(&mut self, now: i64, usage: Usage) {
        self.latest = Some(Level::of(usage));
        self.unwritten = usage.stat.unwritten.unwrap_or_default();
        self.has_rss = usage.stat.rss > Some(Bytes::ZERO);
        self.hold(now);
    }

    /// Those within so many seconds of `second`, on either side.
    pub fn events_around(&self, second: i64, within: i64) -> impl Iterator<Item = Event> {
        let events = self.events.iter();
        let near = events.filter(move |(at, _)| (at - second).abs() <= within);
        near.map(|&(_, event)| event)
    }

    fn note(&mut self, now: i64, event: Event) {
        if self.events.len() == MAX_EVENTS {
            self.events.remove(0);
        }
        self.events.push((now, event));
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
            self.note(now, Event::OwnLimit);
        } else if all > 0 && new.own_ooms.is_none() {
            self.note(now, Event::SomeLimit);
        }
        if all > own && new.own_ooms.is_some() {
            self.note(now, Event::LimitBelow);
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
