//! An HPA's replay, in the terms of the advice: its containers, its frames and its settings.

use std::ops::Range;

use jiff::SignedDuration;

use super::result::Outcome;
use crate::commands::advise::sizing::spec::{PodSpec, Settings};
use crate::hpa::controller::flags::Flags;
use crate::hpa::replay::model::{Extreme, Model};
use crate::hpa::replay::settings::{self as replayed, Alternative, ContainerChange, Limit};
use crate::hpa::replay::totals::{ContainerTotals, Totals};
use crate::hpa::scaling_events::Story;
use crate::hpa::scaling_events::event::Cause;
use crate::hpa::spread;
use crate::model::history::History;
use crate::model::history::grid::Grid;
use crate::model::hpa::Hpa;
use crate::model::units::Bytes;

/// A load that rises and falls has done so at least once in this time.
const DAY_SECONDS: i64 = 86_400;

/// What more pods do to a container's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// Nothing.
    Fixed,
    /// They lower it.
    Shared,
    Unknown,
}

pub struct Past<'a> {
    history: &'a History,
    story: Story,
    model: Model<'a>,
    pod: &'a PodSpec,
    /// The advice's own, which may be coarser than the history's.
    grid: Grid,
    flags: Flags,
}

pub struct Replay {
    pub outcome: Outcome,
    pub time_at_maximum: f64,
    /// What couldn't be reclaimed, for each of the pod's containers.
    pub peaks: Vec<Bytes>,
}

impl<'a> Past<'a> {
    pub fn of(history: &'a History, pod: &'a PodSpec, grid: Grid, flags: &Flags) -> Self {
        // Syncs between two frames would see nothing new.
        let frame = SignedDuration::from_secs(history.grid.step_seconds());
        let story = Story::of(history, flags);
        Self {
            history,
            model: Model::of(history, &story),
            story,
            pod,
            grid,
            flags: Flags {
                sync_period: flags.sync_period.max(frame),
                ..*flags
            },
        }
    }

    /// `container` is an index of the pod's.
    pub fn spread(&self, container: usize) -> Spread {
        let name = &self.pod.containers[container].name;
        let mut models = self.history.containers.iter().zip(&self.model.containers);
        let found = models.find(|(recorded, _)| recorded.name == *name);
        match found.and_then(|(_, model)| model.estimate.spread) {
            Some(spread::Spread::Fixed) => Spread::Fixed,
            Some(spread::Spread::Shared { .. }) => Spread::Shared,
            None => Spread::Unknown,
        }
    }

    /// In the last day of `frames`, and because its metrics fell.
    pub fn scaled_in_lately(&self, frames: Range<usize>) -> bool {
        let [start, end] = [frames.start, frames.end].map(|frame| self.grid.second(frame));
        let lately = start.max(end - DAY_SECONDS)..end;
        self.story.events.iter().any(|event| {
            event.to < event.from
                && matches!(event.cause, Cause::Usage { .. })
                && lately.contains(&event.time.as_second())
        })
    }

    pub fn replay(&self, hpa: &Hpa, settings: &[Settings], frames: Range<usize>) -> Option<Replay> {
        let mut alternative = Alternative {
            hpa: Some(hpa.clone()),
            ..Alternative::default()
        };
        for (container, settings) in self.pod.containers.iter().zip(settings) {
            let change = ContainerChange {
                cpu_request: None,
                memory_request: settings.request,
                memory_limit: settings.limit.map_or(Limit::Unlimited, Limit::Of),
            };
            alternative
                .containers
                .insert(container.name.clone(), change);
        }
        let changed = replayed::Settings::changed(self.history, &alternative).ok()?;
        self.run(&changed, frames)
    }

    /// With the settings that it had at each moment.
    pub fn replay_recorded(&self, frames: Range<usize>) -> Option<Replay> {
        self.run(&replayed::Settings::recorded(self.history), frames)
    }

    /// None if a metric has no history, since a replay without it would prove nothing.
    fn run(&self, settings: &replayed::Settings, frames: Range<usize>) -> Option<Replay> {
        let [first, last] = [frames.start, frames.end.checked_sub(1)?]
            .map(|frame| self.history.grid.nearest(self.grid.second(frame)));
        let replay = self
            .model
            .replay(settings, Extreme::AllFixed, first..last + 1, &self.flags);
        let replay = replay.ok()?;
        if !replay.left_out.is_empty() || replay.totals.seconds == 0 {
            return None;
        }
        Some(self.summarize(&replay.totals))
    }

    fn summarize(&self, totals: &Totals) -> Replay {
        let seconds = totals.seconds as f64;
        let own: Vec<Option<&ContainerTotals>> = self
            .pod
            .containers
            .iter()
            .map(|spec| totals.containers.iter().find(|each| each.name == spec.name))
            .collect();
        let above = own.iter().flatten().map(|each| each.seconds_above_request);
        let over = own.iter().flatten().map(|each| each.times_over_limit);
        let peaks = own
            .iter()
            .map(|each| each.and_then(|each| each.peak_unreclaimable));
        Replay {
            outcome: Outcome {
                mean_reserved: totals.reserved.unwrap_or_default(),
                mean_replicas: totals.mean_replicas,
                time_above_request: above.max().unwrap_or(0) as f64 / seconds,
                times_over_limit: over.sum(),
            },
            time_at_maximum: totals.seconds_at_maximum as f64 / seconds,
            peaks: peaks.map(Option::unwrap_or_default).collect(),
        }
    }
}
