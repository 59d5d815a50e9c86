//! Counts of kills and evictions, which outlive their pod for a while.

use std::sync::Arc;

use super::incident::{Counts, Kill};
use super::subject::Subject;
use crate::model::pod::Pod;

/// How long a departed pod's counts are still exported, in seconds: longer than an alert's window.
const LIFE: i64 = 900;
/// So that Jobs that are killed one after another can't fill the exporter's own limit.
const MAX_DEPARTED: usize = 128;

/// By name and not by UID: a StatefulSet's new pod carries on the same series.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// A pod's evictions are under no container's name.
    pub subject: Arc<Subject>,
    pub kills: Counts,
    pub last_kill: Option<Kill>,
    pub evictions: u32,
    departed_at: Option<i64>,
}

/// In the order of their names.
#[derive(Default)]
pub(super) struct Tallies(pub Vec<Tally>);

impl Tally {
    pub(super) fn add(&mut self, kill: Kill) {
        self.kills.add(kill.scope);
        if self.last_kill.is_none_or(|last| kill.time >= last.time) {
            self.last_kill = Some(kill);
        }
    }
}

impl Tallies {
    pub fn get(&self, key: [&str; 3]) -> Option<&Tally> {
        self.0.get(self.search(key).ok()?)
    }

    pub fn entry(&mut self, subject: Subject) -> &mut Tally {
        let index = self.search(subject.key()).unwrap_or_else(|index| {
            let tally = Tally {
                subject: Arc::new(subject),
                ..Tally::default()
            };
            self.0.insert(index, tally);
            index
        });
        &mut self.0[index]
    }

    fn search(&self, key: [&str; 3]) -> Result<usize, usize> {
        self.0.binary_search_by(|each| each.subject.key().cmp(&key))
    }

    /// An evicted pod has departed, though its object may stay for weeks.
    pub fn note_departures(&mut self, pods: &[Arc<Pod>], now: i64) {
        for tally in &mut self.0 {
            let mut present = pods.iter().filter(|pod| pod.evicted.is_none());
            if present.any(|pod| tally.subject.is_in_pod(&pod.namespace, &pod.name)) {
                tally.departed_at = None;
            } else {
                tally.departed_at.get_or_insert(now);
            }
        }
        let mut departed: Vec<(i64, usize)> = (self.0.iter().zip(0..))
            .filter_map(|(tally, index)| Some((tally.departed_at?, index)))
            .collect();
        departed.sort_unstable();
        for &(_, index) in departed.iter().rev().skip(MAX_DEPARTED) {
            self.0[index].departed_at = Some(i64::MIN);
        }
        self.forget_the_old(now);
    }

    pub fn forget_the_old(&mut self, now: i64) {
        self.0
            .retain(|tally| tally.departed_at.is_none_or(|at| at > now - LIFE));
    }
}
