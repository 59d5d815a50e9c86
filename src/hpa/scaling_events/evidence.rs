//! What the settings and the metrics were around one scaling.

use std::ops::RangeInclusive;

use super::event::MetricValue;
use super::metrics::{MetricHistory, amount};
use super::scalings::Scaling;
use crate::hpa::controller::flags::{Flags, Tolerances};
use crate::model::history::History;
use crate::model::hpa::{Hpa, Source, Target};

/// How long the HPA may take to act on a change in full, beyond its stabilization window: new pods have to start.
pub const REACTION_SECONDS: i64 = 120;
/// How far a metric's samples may be from the moment at which the controller saw it.
pub const SAMPLE_SKEW_SECONDS: i64 = 30;

pub struct Evidence<'a> {
    pub history: &'a History,
    pub metrics: &'a [MetricHistory],
    pub scaling: Scaling,
    pub is_scale_out: bool,
    pub spec: &'a Hpa,
    /// The frames of the scrapes before and after it.
    pub before: usize,
    pub frame: usize,
    /// The stabilization window for its direction.
    pub window_seconds: i64,
    pub tolerances: Tolerances,
}

impl<'a> Evidence<'a> {
    /// None if there was no HPA at the time.
    pub fn new(
        history: &'a History,
        metrics: &'a [MetricHistory],
        scaling: Scaling,
        flags: &Flags,
    ) -> Option<Self> {
        let grid = history.grid;
        let before = grid.nearest(scaling.before.as_second());
        // With a coarse grid, the nearest frame can be from before the scrape.
        let frame = grid.frames_in(scaling.time.as_second() - grid.second(0));
        let frame = frame.min(grid.len() - 1);
        let spec = history.spec(frame).or(history.spec(before))?;
        let is_scale_out = scaling.to > scaling.from;
        let window = if is_scale_out {
            flags.scale_up_window(spec)
        } else {
            flags.scale_down_window(spec)
        };
        Some(Self {
            history,
            metrics,
            scaling,
            is_scale_out,
            spec,
            before,
            frame,
            window_seconds: window.as_secs(),
            tolerances: flags.tolerances_for(spec),
        })
    }

    fn frames_back(&self, seconds: i64) -> RangeInclusive<usize> {
        let frames = self.history.grid.frames_in(seconds);
        self.before.saturating_sub(frames)..=self.frame
    }

    /// The frames in which a change can be the cause.
    pub fn recent_frames(&self) -> RangeInclusive<usize> {
        self.frames_back(self.window_seconds + REACTION_SECONDS)
    }

    pub fn recent_specs(&self) -> impl Iterator<Item = &'a Hpa> {
        let history = self.history;
        self.recent_frames()
            .filter_map(move |frame| history.spec(frame).map(AsRef::as_ref))
    }

    pub fn in_force(&self) -> impl Iterator<Item = &'a MetricHistory> {
        let metrics = self.metrics;
        self.spec.metrics.iter().filter_map(move |metric| {
            let target = metric.target?;
            metrics.iter().find(|each| each.is(&metric.source, target))
        })
    }

    pub fn ratio(&self, metric: &MetricHistory) -> Option<f64> {
        Some(self.value(metric)? / amount(target_of(self.spec, &metric.source)?))
    }

    /// The highest value around a scale-out, and the lowest just before a scale-in.
    fn value(&self, metric: &MetricHistory) -> Option<f64> {
        let frames = self.frames_back(SAMPLE_SKEW_SECONDS);
        if !self.is_scale_out {
            let earlier =
                (*frames.start()..=self.before).filter_map(|frame| metric.value.get(frame));
            return earlier.reduce(f64::min).or(metric.value.get(self.frame));
        }
        let reported = frames.clone().filter_map(|frame| metric.value.get(frame));
        let reported = reported.reduce(f64::max);
        if reported > metric.target.get(self.frame) {
            return reported;
        }
        let measured = frames.filter_map(|frame| metric.measured.get(frame));
        measured.chain(reported).reduce(f64::max)
    }

    /// For a scale-in, the one that was the last to let go.
    pub fn leading_metric(&self) -> Option<MetricValue> {
        let weight = |metric: &MetricHistory| {
            let earlier = self.recent_frames().filter_map(|frame| metric.ratio(frame));
            match self.is_scale_out {
                true => self.ratio(metric),
                false => earlier.reduce(f64::max),
            }
        };
        let weighed = self
            .in_force()
            .filter_map(|each| Some((each, weight(each)?)));
        let (leading, _) = weighed.max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(MetricValue {
            source: leading.source.clone(),
            target: target_of(self.spec, &leading.source)?,
            value: self.value(leading)?,
        })
    }
}

pub fn target_of(spec: &Hpa, source: &Source) -> Option<Target> {
    let mut metrics = spec.metrics.iter();
    metrics.find(|metric| metric.source == *source)?.target
}
