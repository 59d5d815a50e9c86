//! One figure over the frames of a grid, with its gaps.

use std::ops::Range;

/// It holds only the frames from its first value to its last, since most pods live for a small part of a window.
#[derive(Clone, Debug, Default)]
pub struct Track {
    first: usize,
    /// NaN where there is no value, which takes half the room of an `Option`.
    values: Vec<f64>,
}

impl Track {
    pub fn with_capacity(frames: usize) -> Self {
        let values = Vec::with_capacity(frames);
        Self { first: 0, values }
    }

    pub fn from_fn(frames: Range<usize>, mut value: impl FnMut(usize) -> Option<f64>) -> Self {
        let mut track = Self::default();
        for frame in frames {
            if let Some(value) = value(frame) {
                track.set(frame, value);
            }
        }
        track
    }

    pub fn get(&self, frame: usize) -> Option<f64> {
        let value = *self.values.get(frame.checked_sub(self.first)?)?;
        (!value.is_nan()).then_some(value)
    }

    pub fn set(&mut self, frame: usize, value: f64) {
        *self.slot(frame) = value;
    }

    pub fn add(&mut self, frame: usize, value: f64) {
        let slot = self.slot(frame);
        *slot = if slot.is_nan() { value } else { *slot + value };
    }

    /// Keeps the higher of `value` and what is there.
    pub fn raise(&mut self, frame: usize, value: f64) {
        let slot = self.slot(frame);
        *slot = slot.max(value);
    }

    #[inline]
    fn slot(&mut self, frame: usize) -> &mut f64 {
        // Nearly all values come in order, each for the frame after the last.
        if frame == self.frames().end {
            self.values.push(f64::NAN);
        } else if !self.frames().contains(&frame) {
            self.extend_to(frame);
        }
        &mut self.values[frame - self.first]
    }

    fn extend_to(&mut self, frame: usize) {
        if self.values.is_empty() {
            self.first = frame;
        }
        if frame < self.first {
            let padding = std::iter::repeat_n(f64::NAN, self.first - frame);
            self.values.splice(..0, padding);
            self.first = frame;
        }
        let length = self.values.len().max(frame - self.first + 1);
        self.values.resize(length, f64::NAN);
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// From the first frame with a value to the last.
    pub fn frames(&self) -> Range<usize> {
        self.first..self.first + self.values.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        let values = self.frames().zip(self.values.iter().copied());
        values.filter(|(_, value)| !value.is_nan())
    }

    pub fn last(&self) -> Option<f64> {
        self.values.last().copied()
    }

    pub fn max(&self) -> Option<f64> {
        self.iter().map(|(_, value)| value).reduce(f64::max)
    }

    /// Whether it has one value throughout, but for the rounding of a mean.
    pub fn is_level(&self) -> bool {
        let last = self.last().unwrap_or_default();
        self.iter()
            .all(|(_, value)| (value - last).abs() <= last * 1e-9)
    }

    /// The value that it stayed within for this share of its frames.
    pub fn quantile(&self, share: f64) -> Option<f64> {
        let mut values: Vec<f64> = self.iter().map(|(_, value)| value).collect();
        let rank = (values.len().checked_sub(1)? as f64 * share).ceil() as usize;
        Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
    }

    pub fn mean(&self) -> Option<f64> {
        let count = self.iter().count();
        let total: f64 = self.iter().map(|(_, value)| value).sum();
        (count > 0).then(|| total / count as f64)
    }
}

/// The mean of several values at each frame.
#[derive(Default)]
pub struct Means {
    totals: Track,
    counts: Track,
}

impl Means {
    pub fn add(&mut self, frame: usize, value: f64) {
        self.totals.add(frame, value);
        self.counts.add(frame, 1.0);
    }

    pub fn into_track(self) -> Track {
        Track::from_fn(self.totals.frames(), |frame| {
            Some(self.totals.get(frame)? / self.counts.get(frame)?)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_stays_a_gap() {
        let mut track = Track::default();
        track.set(5, 10.0);
        track.set(6, 20.0);
        track.set(2, 1.0);
        let values: Vec<_> = track.iter().collect();
        assert_eq!(values, [(2, 1.0), (5, 10.0), (6, 20.0)]);
        assert_eq!(track.get(3), None);
    }
}
