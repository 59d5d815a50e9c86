//! Samples over time. Where nothing was recorded there is no sample: a gap is never filled with 0.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::series_labels::SeriesLabels;
use crate::model::units::DAY;

/// A span of time, with both of its ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub start: Timestamp,
    pub end: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// Since the Unix epoch.
    pub millis: i64,
    /// Always finite.
    pub value: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    pub labels: SeriesLabels,
    /// Oldest first.
    pub samples: Vec<Sample>,
}

impl Window {
    pub fn from_millis(start: i64, end: i64) -> Self {
        Self {
            start: timestamp(start),
            end: timestamp(end),
        }
    }

    pub fn instant(time: Timestamp) -> Self {
        Self {
            start: time,
            end: time,
        }
    }

    pub fn reaching_back(self, by: Duration) -> Self {
        Self::from_millis(self.start_millis() - millis(by), self.end_millis())
    }

    pub fn reaching_on(self, by: Duration) -> Self {
        Self::from_millis(self.start_millis(), self.end_millis() + millis(by))
    }

    /// The shortest that holds both.
    pub fn joined(self, other: Self) -> Self {
        Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
        }
    }

    pub fn start_millis(self) -> i64 {
        self.start.as_millisecond()
    }

    pub fn end_millis(self) -> i64 {
        self.end.as_millisecond()
    }

    pub fn length(self) -> Duration {
        let millis = self.end_millis() - self.start_millis();
        Duration::from_millis(millis.max(0).unsigned_abs())
    }

    /// The longest step of at most a day that divides it.
    /// Few steps make a small answer, and a store may refuse to look back much further than a day in one.
    pub fn equal_step(self) -> Duration {
        let seconds = self.length().as_secs().max(1);
        Duration::from_secs(seconds.div_ceil(seconds.div_ceil(DAY.as_secs())))
    }

    /// The ends of steps that cover this window, counted back from its end, so that the newest samples are in one.
    pub fn step_ends(self, step: Duration) -> Self {
        let step = millis(step).max(1);
        let earlier_steps = (millis(self.length()) - 1).max(0) / step;
        Self::from_millis(self.end_millis() - earlier_steps * step, self.end_millis())
    }

    /// The times `start`, `start + step` and so on, in runs of at most `steps` that share none.
    pub fn split(self, step: Duration, steps: i64) -> Vec<Self> {
        let step = millis(step).max(1);
        let stride = step.saturating_mul(steps.max(1));
        let mut parts = Vec::new();
        let mut start = self.start_millis();
        while start <= self.end_millis() {
            let next = start.saturating_add(stride);
            parts.push(Self::from_millis(start, self.end_millis().min(next - step)));
            start = next;
        }
        parts
    }
}

impl Series {
    /// Empty if the series lacks it, as in PromQL.
    pub fn label(&self, name: &str) -> &str {
        self.labels.get(name).unwrap_or_default()
    }

    /// The newest value at `millis`, unless it is older than `max_age_millis`.
    pub fn at(&self, millis: i64, max_age_millis: i64) -> Option<f64> {
        let after = self
            .samples
            .partition_point(|sample| sample.millis <= millis);
        let sample = self.samples[..after].last()?;
        (millis - sample.millis <= max_age_millis).then_some(sample.value)
    }

    /// Some stores give a sample twice, or out of order. Either would make the scrapes look closer than they are.
    pub fn put_in_order(&mut self) {
        if !self.samples.is_sorted_by(|a, b| a.millis < b.millis) {
            self.samples.sort_by_key(|sample| sample.millis);
            self.samples.dedup_by_key(|sample| sample.millis);
        }
    }

    /// The median time between samples, which gaps don't move.
    pub fn interval_millis(&self) -> Option<i64> {
        let pairs = self.samples.windows(2);
        let mut intervals: Vec<i64> = pairs.map(|pair| pair[1].millis - pair[0].millis).collect();
        let middle = intervals.len().checked_sub(1)? / 2;
        Some(*intervals.select_nth_unstable(middle).1)
    }
}

/// Clamped to the times that can be written.
pub fn timestamp(millis: i64) -> Timestamp {
    let nearest = if millis < 0 {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    };
    Timestamp::from_millisecond(millis).unwrap_or(nearest)
}

/// For a value in Unix seconds. It stays within the times that can be written, so that no sum overflows.
pub fn seconds_to_millis(seconds: f64) -> i64 {
    timestamp((seconds * 1000.0) as i64).as_millisecond()
}

pub fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_has_no_value_and_does_not_move_the_interval() {
        let samples = [0, 30, 60, 900].map(|millis| Sample { millis, value: 1.0 });
        let series = Series {
            labels: SeriesLabels::default(),
            samples: samples.to_vec(),
        };
        let values = [-1, 0, 100, 500, 900].map(|millis| series.at(millis, 60));
        assert_eq!(values, [None, Some(1.0), Some(1.0), None, Some(1.0)]);
        assert_eq!(series.interval_millis(), Some(30));
    }

    #[test]
    fn parts_hold_each_step_once() {
        let parts = Window::from_millis(0, 65).split(Duration::from_millis(10), 3);
        let expected = [(0, 20), (30, 50), (60, 65)];
        assert_eq!(parts, expected.map(|(a, b)| Window::from_millis(a, b)));
    }
}
