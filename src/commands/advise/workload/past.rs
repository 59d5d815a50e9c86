//! An HPA's replay, in the terms of the advice: its containers, its frames and its settings.

use std::ops::Range;

use jiff::SignedDuration;

use super::outcome::Outcome;
use crate::commands::advise::sizing::spec::{PodSpec, Settings};
use crate::hpa::controller::flags::Flags;
use crate::hpa::freeing::CpuLoad;
use crate::hpa::replay::model::{Extreme, Model};
use crate::hpa::replay::settings::{self as replayed, Alternative, ContainerChange, Limit};
use crate::hpa::replay::totals::{ContainerTotals, Totals};
use crate::hpa::scaling_events::ScalingEvents;
use crate::hpa::spread;
use crate::model::history::History;
use crate::model::history::grid::Grid;
use crate::model::hpa::{Hpa, Metric, Source};
use crate::model::units::Bytes;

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
    model: Model<'a>,
    pod: &'a PodSpec,
    /// The advice's own, which may be coarser than the history's.
    grid: Grid,
    flags: Flags,
}

pub struct Replay {
    pub outcome: Outcome,
    pub time_at_maximum: f64,
    /// Whether fewer pods than ran had too little CPU, or may have.
    pub is_short_of_cpu: bool,
    /// What couldn't be reclaimed, for each of the pod's containers.
    pub peaks: Vec<Bytes>,
}

impl<'a> Past<'a> {
    pub fn of(history: &'a History, pod: &'a PodSpec, grid: Grid, flags: &Flags) -> Self {
        // Syncs between two frames would see nothing new.
        let frame = SignedDuration::from_secs(history.grid.step_seconds());
        let scaling = ScalingEvents::of(history, flags);
        Self {
            history,
            model: Model::of(history, &scaling),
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

    pub fn cpu(&self, frames: Range<usize>) -> Option<CpuLoad> {
        CpuLoad::of(self.history, self.own_frames(frames)?)
    }

    /// Each frame at which the HPA's metrics or their targets changed.
    pub fn changes_of_metrics(&self) -> impl Iterator<Item = usize> {
        let specs = self.history.grid.frames();
        let specs = specs.filter_map(|frame| Some((frame, self.history.spec(frame)?)));
        let targets = |hpa: &'a Hpa| hpa.metrics.iter().map(|each| (&each.source, each.target));
        let pairs = specs.clone().zip(specs.skip(1));
        pairs
            .filter(move |((_, before), (_, after))| !targets(before).eq(targets(after)))
            .map(|(_, (frame, _))| self.grid.nearest(self.history.grid.second(frame)))
    }

    pub fn metrics_at(&self, frame: usize) -> Vec<Metric> {
        let spec = self.history.spec(self.own_frame(frame));
        spec.map(|spec| spec.metrics.clone()).unwrap_or_default()
    }

    /// The working set at which `source` was on its target.
    pub fn point_at(&self, source: &Source, frame: usize) -> Option<Bytes> {
        let metrics = self.metrics_at(frame);
        let target = metrics.iter().find(|each| each.source == *source)?.target?;
        let request = self.history.request(source, self.own_frame(frame));
        target.point(request.map(|bytes| Bytes(bytes as u64)))
    }

    pub fn recorded(&self, frames: Range<usize>) -> Option<Totals> {
        Some(self.model.recorded(self.own_frames(frames)?))
    }

    /// Memory that the history can't tell about is taken to be fixed.
    pub fn replay(&self, hpa: &Hpa, settings: &[Settings], frames: Range<usize>) -> Option<Replay> {
        self.replay_at(Extreme::AllFixed, hpa, settings, frames)
    }

    pub fn replay_at(
        &self,
        extreme: Extreme,
        hpa: &Hpa,
        settings: &[Settings],
        frames: Range<usize>,
    ) -> Option<Replay> {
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
        self.run(&changed, extreme, frames)
    }

    /// With the settings that it had at each moment.
    pub fn replay_recorded(&self, frames: Range<usize>) -> Option<Replay> {
        self.run(
            &replayed::Settings::recorded(self.history),
            Extreme::AllFixed,
            frames,
        )
    }

    /// None if a metric has no history, since a replay without it would prove nothing.
    fn run(
        &self,
        settings: &replayed::Settings,
        extreme: Extreme,
        frames: Range<usize>,
    ) -> Option<Replay> {
        let own = self.own_frames(frames.clone())?;
        let replay = self
            .model
            .replay(settings, extreme, own, &self.flags)
            .ok()?;
        if !replay.left_out.is_empty() || replay.totals.seconds == 0 {
            return None;
        }
        let recorded = self.history.replicas();
        let cpu = self.cpu(frames);
        let is_short = cpu.is_none_or(|cpu| cpu.is_short_with(&replay.replicas, &recorded));
        Some(self.summarize(&replay.totals, is_short))
    }

    /// The history's frame for one of the advice's.
    fn own_frame(&self, frame: usize) -> usize {
        self.history.grid.nearest(self.grid.second(frame))
    }

    fn own_frames(&self, frames: Range<usize>) -> Option<Range<usize>> {
        Some(self.own_frame(frames.start)..self.own_frame(frames.end.checked_sub(1)?) + 1)
    }

    fn summarize(&self, totals: &Totals, is_short_of_cpu: bool) -> Replay {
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
            is_short_of_cpu,
            peaks: peaks.map(Option::unwrap_or_default).collect(),
        }
    }
}
