//! Makes one of all that tells of a kill.
//!
//! Up to three things tell: the counter in the container's cgroup, which may be removed before it is read; the counter
//! in the pod's, which doesn't say who died; and the pod's status, which comes seconds later and misses a kill that
//! the container survives. Whichever comes first makes a `KillEvidence`, and the others join it.

use jiff::Timestamp;

use crate::model::pod::Termination;

/// Processes that die within this many seconds die in one incident.
pub const SAME_KILL: i64 = 3;
/// How long to wait for the status to name a victim, and how far its time may be from the counter's.
pub const STATUS_DELAY: i64 = 30;
const MAX_KILLS: usize = 16;

/// One pod's, the oldest first. Those that have been reported stay, for late witnesses to join.
#[derive(Default)]
pub struct KnownKills(Vec<KillEvidence>);

pub struct KillEvidence {
    pub time: Timestamp,
    pub witness: Witness,
    /// The container's id.
    pub victim: Option<String>,
    /// The victim is only the one run that ended then, and the status may know better.
    pub is_guess: bool,
    pub is_reported: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Witness {
    ContainerCounter,
    PodCounter,
    Status,
}

impl KnownKills {
    /// `started` is the second in which that run began: in a crash loop, a kill before it was another run's.
    pub fn in_container(&mut self, id: String, started: Option<i64>, now: Timestamp) {
        let same = self.0.iter_mut().rfind(|each| match &each.victim {
            Some(victim) => *victim == id && each.is_within(SAME_KILL, now),
            None => each.is_within(STATUS_DELAY, now) && Some(each.time.as_second()) >= started,
        });
        match same {
            Some(same) => (same.victim, same.witness) = (Some(id), Witness::ContainerCounter),
            None => self.add(now, Witness::ContainerCounter, Some(id)),
        }
    }

    pub fn in_pod(&mut self, now: Timestamp) {
        if !self.0.iter().any(|each| each.is_within(SAME_KILL, now)) {
            self.add(now, Witness::PodCounter, None);
        }
    }

    /// `pod_counts` says that the pod's cgroup counts its containers' kills, which on v1 it doesn't.
    pub fn in_status(&mut self, id: &str, ended: &Termination, now: Timestamp, pod_counts: bool) {
        if !ended.is_oom() && !ended.was_killed() {
            return;
        }
        let time = ended.finished_at.unwrap_or(now);
        if let Some(last) = self
            .0
            .iter()
            .rfind(|each| each.victim.as_deref() == Some(id))
        {
            // A runtime says OOMKilled if any process ever was, so that alone is no second kill.
            let is_another =
                ended.is_oom() && ended.was_killed() && !last.is_within(STATUS_DELAY, time);
            if pod_counts || !is_another {
                return;
            }
        }
        let unnamed = self
            .0
            .iter_mut()
            .filter(|each| each.victim.is_none() || each.is_guess)
            .filter(|each| each.is_within(STATUS_DELAY, time))
            .min_by_key(|each| each.time.duration_since(time).abs());
        if let Some(unnamed) = unnamed {
            (unnamed.victim, unnamed.is_guess) = (Some(id.to_owned()), false);
        } else if ended.is_oom() {
            self.add(time, Witness::Status, Some(id.to_owned()));
        }
    }

    pub fn unreported(&mut self) -> impl Iterator<Item = &mut KillEvidence> {
        self.0.iter_mut().filter(|each| !each.is_reported)
    }

    fn add(&mut self, time: Timestamp, witness: Witness, victim: Option<String>) {
        if self.0.len() == MAX_KILLS {
            self.0.remove(0);
        }
        self.0.push(KillEvidence {
            time,
            witness,
            victim,
            is_guess: false,
            is_reported: false,
        });
    }
}

impl KillEvidence {
    fn is_within(&self, seconds: i64, of: Timestamp) -> bool {
        self.time.duration_since(of).as_secs().abs() < seconds
    }
}
