//! What a container's size follows from. A cut needs the evidence of the whole window, and a raise that of today.

use std::ops::Range;

use jiff::Timestamp;

use super::current;
use super::deaths::Deaths;
use super::evidence::Evidence;
use super::observed::Observed;
use super::outlier::Outlier;
use super::spec::{ContainerSpec, PodSpec};
use super::trend::{self, Trend};
use super::usage::Usage;
use crate::model::units::Bytes;

/// What it used in this time is what it uses now.
const NOW_SECONDS: i64 = 3600;

#[derive(Clone, Debug, Default)]
pub struct Demand {
    pub whole: Usage,
    /// Since it has been what it is today.
    pub current: Usage,
    /// None if that is the whole window.
    pub current_since: Option<Timestamp>,
    /// In the last hour in which it ran.
    pub now: Usage,
    pub until: Timestamp,
    pub deaths: Deaths,
    pub trend: Option<Trend>,
    pub outlier: Option<Outlier>,
    pub has_followed_limit: bool,
    pub evidence: Evidence,
    /// The working set that it reaches before its HPA adds a pod, where its memory follows the load.
    pub scales_at: Option<Bytes>,
    /// The same for any memory target. The limit is never lowered to near it.
    pub may_scale_at: Option<Bytes>,
    /// Its HPA is being freed, and the history can't tell whether fewer pods will each hold more.
    pub is_losing_pods: bool,
}

impl Demand {
    /// None if `frames` hold neither a sample nor a death.
    pub fn of(
        observed: &Observed,
        frames: Range<usize>,
        pod: &PodSpec,
        spec: &ContainerSpec,
    ) -> Option<Self> {
        let span = observed.span(frames.clone());
        if span.is_none() && observed.deaths_in(frames.clone()).next().is_none() {
            return None;
        }
        let (grid, span) = (observed.grid, span.unwrap_or(frames.clone()));
        let runs_to_completion = pod.is_job || !spec.role.is_lasting();
        // The template doesn't say what a VPA has given the pods.
        let running = spec.set_by.as_ref().and(observed.settings_at(frames.end));
        let deaths = Deaths::of(observed, frames.clone(), running.unwrap_or(spec.settings));
        let since = current::since(observed, frames.clone(), &deaths);
        let last_hour = span.end.saturating_sub(grid.frames_in(NOW_SECONDS));
        let whole = Usage::of(observed, frames.clone());
        let has_changed = since > span.start;
        Some(Self {
            whole,
            current: if has_changed {
                Usage::of(observed, since..frames.end)
            } else {
                whole
            },
            current_since: has_changed.then(|| grid.time(since)),
            now: Usage::of(observed, last_hour.max(since)..span.end),
            until: grid.time(frames.end.saturating_sub(1)),
            trend: trend::of(
                observed,
                since..frames.end,
                spec,
                &deaths,
                runs_to_completion,
            ),
            outlier: Outlier::of(observed, frames.clone()).filter(|_| !runs_to_completion),
            has_followed_limit: current::has_followed_limit(observed, frames.clone(), &deaths),
            evidence: Evidence::of(observed, frames, runs_to_completion),
            deaths,
            scales_at: None,
            may_scale_at: None,
            is_losing_pods: false,
        })
    }

    /// As if each pod held `extra` more.
    pub fn add(&mut self, extra: Bytes) {
        self.whole = self.whole.plus(extra);
        self.current = self.current.plus(extra);
    }

    pub fn leak_per_day(&self) -> Option<Bytes> {
        match self.trend {
            Some(Trend::Leak { per_day }) => Some(per_day),
            _ => None,
        }
    }

    pub fn growth_per_day(&self) -> Option<Bytes> {
        match self.trend {
            Some(Trend::Growth { per_day, .. }) => Some(per_day),
            _ => None,
        }
    }

    /// Today's usage, with what its trend will add.
    pub fn coming(&self) -> Usage {
        self.current.plus(match self.trend {
            Some(Trend::Growth { rise, .. }) => rise,
            Some(Trend::WarmUp { levels_off_at }) => {
                levels_off_at.saturating_sub(self.current.peak_unreclaimable)
            }
            _ => Bytes::ZERO,
        })
    }
}
