//! From samples at the times of their scrapes to values at the frames of a grid.

use std::collections::HashMap;
use std::ops::Range;

use crate::model::history::grid::Grid;
use crate::model::history::track::Track;
use crate::model::series::{Sample, Series};
use crate::past::scrapes::Scrapes;

/// Places series that are scraped alike.
#[derive(Clone, Copy)]
pub struct Resampler {
    pub grid: Grid,
    pub scrapes: Scrapes,
}

impl Resampler {
    pub fn like<'a>(series: impl IntoIterator<Item = &'a Series>, grid: Grid) -> Self {
        let scrapes = Scrapes::of(series);
        Self { grid, scrapes }
    }

    pub fn is_gap(self, before: Sample, after: Sample) -> bool {
        after.millis - before.millis > self.scrapes.longest_pause_millis()
    }

    /// Each frame takes the nearest sample, so a change shows neither early nor late on average.
    pub fn nearest<'a>(self, series: impl IntoIterator<Item = &'a Series>) -> Track {
        self.within_reach(series, self.scrapes.interval_millis / 2)
    }

    /// The same for a figure that is read seldom, which has to last from the start of a pod to its end.
    pub fn held<'a>(self, series: impl IntoIterator<Item = &'a Series>) -> Track {
        let reach = self
            .scrapes
            .interval_millis
            .max(self.grid.step_seconds() * 1000);
        self.within_reach(series, reach * 2)
    }

    fn within_reach<'a>(self, series: impl IntoIterator<Item = &'a Series>, reach: i64) -> Track {
        let mut track = Track::default();
        for samples in oldest_first(series) {
            for (index, &sample) in samples.iter().enumerate() {
                let from = match index.checked_sub(1).map(|before| samples[before]) {
                    Some(before) if !self.is_gap(before, sample) => {
                        before.millis.midpoint(sample.millis)
                    }
                    _ => sample.millis - reach,
                };
                let until = match samples.get(index + 1) {
                    Some(&after) if !self.is_gap(sample, after) => after.millis,
                    _ => sample.millis + reach + 1,
                };
                for frame in self.frames_between(from, until) {
                    track.set(frame, sample.value);
                }
            }
        }
        track
    }

    /// Straight lines between samples, for usage.
    pub fn interpolated<'a>(self, series: impl IntoIterator<Item = &'a Series>) -> Track {
        let mut track = Track::default();
        for samples in oldest_first(series) {
            for (index, &sample) in samples.iter().enumerate() {
                let next = samples.get(index + 1);
                let Some(&next) = next.filter(|&&next| !self.is_gap(sample, next)) else {
                    if let Some(frame) = self.frame_of(sample) {
                        track.set(frame, sample.value);
                    }
                    continue;
                };
                for frame in self.frames_between(sample.millis, next.millis) {
                    let elapsed = self.grid.second(frame) * 1000 - sample.millis;
                    let share = elapsed as f64 / (next.millis - sample.millis) as f64;
                    track.set(frame, sample.value + (next.value - sample.value) * share);
                }
            }
        }
        track
    }

    /// How fast a counter rose from one sample to the next, where `counts` accepts the frame of the first.
    pub fn rate<'a>(
        self,
        series: impl IntoIterator<Item = &'a Series>,
        counts: impl Fn(usize) -> bool,
    ) -> Track {
        let mut track = Track::default();
        for pair in oldest_first(series).flat_map(|samples| samples.windows(2)) {
            let (before, after) = (pair[0], pair[1]);
            let was_reset = after.value < before.value;
            let first_frame = self.grid.nearest(before.millis / 1000);
            if was_reset || self.is_gap(before, after) || !counts(first_frame) {
                continue;
            }
            let seconds = (after.millis - before.millis) as f64 / 1000.0;
            for frame in self.frames_between(before.millis, after.millis) {
                track.set(frame, (after.value - before.value) / seconds);
            }
        }
        track
    }

    /// Raises each frame of `peaks` to the highest sample that is nearest to it.
    pub fn raise<'a>(self, peaks: &mut Track, series: impl IntoIterator<Item = &'a Series>) {
        for &sample in series.into_iter().flat_map(|series| &series.samples) {
            if let Some(frame) = self.frame_of(sample) {
                peaks.raise(frame, sample.value);
            }
        }
    }

    fn frame_of(self, sample: Sample) -> Option<usize> {
        let position = self.grid.position(sample.millis / 1000).round();
        (position >= 0.0 && position < self.grid.len() as f64).then_some(position as usize)
    }

    /// From `from_millis` up to but not including `until_millis`.
    fn frames_between(self, from_millis: i64, until_millis: i64) -> Range<usize> {
        self.first_frame_from(from_millis)..self.first_frame_from(until_millis)
    }

    fn first_frame_from(self, millis: i64) -> usize {
        self.grid.step_of(millis).min(self.grid.len())
    }
}

/// Later series write over earlier ones. So a duplicate never counts twice, and a restarted container, which has a new
/// `id`, wins over the dead one that cAdvisor still reports.
fn oldest_first<'a>(
    series: impl IntoIterator<Item = &'a Series>,
) -> impl Iterator<Item = &'a [Sample]> {
    let first_millis = |series: &Series| series.samples.first().map_or(0, |first| first.millis);
    let mut all: Vec<&Series> = series.into_iter().collect();
    let mut starts: HashMap<&str, i64> = HashMap::new();
    for series in &all {
        let start = starts.entry(series.label("id")).or_insert(i64::MAX);
        *start = first_millis(series).min(*start);
    }
    all.sort_by_key(|series| (starts.get(series.label("id")), first_millis(series)));
    all.into_iter().map(|series| series.samples.as_slice())
}
