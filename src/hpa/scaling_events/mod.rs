//! What an HPA did, and why: its scaling events with their causes, and where it was in trouble.

mod causes;
pub mod event;
mod evidence;
mod growth;
pub mod metrics;
mod scalings;
pub mod summary;

use std::cmp::Reverse;

use super::controller::flags::Flags;
use crate::model::history::History;
use event::{Event, Growth};
use evidence::Evidence;
use metrics::MetricHistory;
use summary::Summary;

/// Steps that are no further apart than this belong to one move.
const BURST_SECONDS: i64 = 150;

pub struct ScalingEvents {
    pub events: Vec<Event>,
    pub metrics: Vec<MetricHistory>,
    pub summary: Summary,
}

/// Steps in one direction for one cause.
#[derive(Clone, Copy)]
pub struct Burst<'a> {
    pub first: &'a Event,
    pub last: &'a Event,
    pub steps: usize,
}

impl ScalingEvents {
    pub fn of(history: &History, flags: &Flags) -> Self {
        let metrics = MetricHistory::all(history);
        let mut events: Vec<Event> = Vec::new();
        for scaling in scalings::scalings(history) {
            if let Some(evidence) = Evidence::new(history, &metrics, scaling, flags) {
                events.push(evidence.explain(&events));
            }
        }
        let summary = Summary::of(history, &metrics, &events, false, flags);
        Self {
            events,
            metrics,
            summary,
        }
    }

    /// Memory that is known to follow the load holds the replicas that it asked for by design.
    pub fn allow_for_shared_memory(&mut self, history: &History, flags: &Flags) {
        if !self.summary.blocked.is_empty() {
            self.summary = Summary::of(history, &self.metrics, &self.events, true, flags);
        }
    }

    /// Sorts the HPA that was in trouble for the longest first, and among equals the busiest.
    pub fn rank(&self) -> Reverse<(i64, usize)> {
        Reverse((self.summary.troubled_seconds, self.events.len()))
    }

    pub fn bursts(&self) -> Vec<Burst<'_>> {
        let runs = self.events.chunk_by(|before, after| {
            after.time.as_second() - before.time.as_second() <= BURST_SECONDS
                && after.is_scale_out() == before.is_scale_out()
                && after.has_cause_like(before)
        });
        runs.map(|run| Burst {
            first: &run[0],
            last: &run[run.len() - 1],
            steps: run.len(),
        })
        .collect()
    }

    /// The part of the memory that made it scale out, or else the largest where memory held it up.
    pub fn blamed_memory(&self, history: &History) -> Option<Growth> {
        let grew = self.main_scale_out().and_then(|(event, _)| event.growth());
        grew.cloned().or_else(|| {
            let mut holders = self.summary.blocked.iter();
            let held = holders.find(|each| each.source.is_memory())?;
            let last = held.periods.last()?.end.checked_sub(1)?;
            growth::growth(history, &held.source, last..=last, true)
        })
    }

    /// The scale-outs' most usual cause, by the replicas that it added: its latest event, and how many it had.
    pub fn main_scale_out(&self) -> Option<(&Event, usize)> {
        let mut groups: Vec<(&Event, usize, i64)> = Vec::new();
        for event in self.events.iter().filter(|event| event.is_scale_out()) {
            let added = i64::from(event.to) - i64::from(event.from);
            match groups
                .iter_mut()
                .find(|group| group.0.has_cause_like(event))
            {
                Some(group) => *group = (event, group.1 + 1, group.2 + added),
                None => groups.push((event, 1, added)),
            }
        }
        let (event, count, _) = groups.into_iter().max_by_key(|group| group.2)?;
        Some((event, count))
    }
}
