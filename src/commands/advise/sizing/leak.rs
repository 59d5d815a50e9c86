//! Tells steady growth from a warm-up, a daily wave or a step.

use std::ops::Range;

use crate::model::history::grid::Grid;
use crate::model::units::Bytes;

const MAX_BUCKETS: usize = 48;
/// A life is judged by the lowest value in each of this many parts.
const PARTS: usize = 8;
const MIN_SECONDS: i64 = 6 * 3600;
/// Growth that ends in a kill needs less time to prove itself, but more than a slow start takes.
const MIN_SECONDS_IF_KILLED: i64 = 3600;
const MIN_GROWTH: Bytes = Bytes::mib(16);
const MIN_GROWTH_SHARE: f64 = 0.1;
/// Each part must rise by this share of the mean rise. A warm-up flattens out, and so fails.
const MIN_SHARE_OF_MEAN_RISE: f64 = 0.4;

/// What couldn't be reclaimed, from a container's start to its end, in a bounded number of buckets.
#[derive(Clone, Debug)]
pub struct Life {
    pub frames: Range<usize>,
    pub was_killed: bool,
    /// The lowest value in each bucket. Garbage collection and load move the highs, but a leak lifts the lows.
    lows: Vec<f32>,
    frames_per_bucket: usize,
}

impl Life {
    pub fn starting_at(frame: usize) -> Self {
        Self {
            frames: frame..frame,
            was_killed: false,
            lows: Vec::new(),
            frames_per_bucket: 1,
        }
    }

    /// Frames must come in order.
    pub fn add(&mut self, frame: usize, unreclaimable: Bytes) {
        let age = frame.saturating_sub(self.frames.start);
        while age / self.frames_per_bucket >= MAX_BUCKETS {
            self.lows = self.lows.chunks(2).map(lowest).collect();
            self.frames_per_bucket *= 2;
        }
        let bucket = age / self.frames_per_bucket;
        if bucket >= self.lows.len() {
            self.lows.resize(bucket + 1, f32::INFINITY);
        }
        self.lows[bucket] = self.lows[bucket].min(unreclaimable.0 as f32);
        self.frames.end = frame + 1;
    }

    /// The buckets that end by frame `end`, if they are enough to judge by.
    fn judged_lows(&self, grid: Grid, end: usize) -> Option<&[f32]> {
        let is_whole = self.frames.end <= end;
        let buckets = if is_whole {
            self.lows.len()
        } else {
            end.saturating_sub(self.frames.start) / self.frames_per_bucket
        };
        let least_seconds = if self.was_killed && is_whole {
            MIN_SECONDS_IF_KILLED
        } else {
            MIN_SECONDS
        };
        let seconds = grid.seconds_in(buckets * self.frames_per_bucket);
        if buckets < PARTS || seconds < least_seconds {
            return None;
        }
        self.lows.get(..buckets)
    }
}

/// Bytes a day, if the container grew steadily for most of the time that can be judged before frame `end`.
pub fn growth_per_day(lives: &[Life], grid: Grid, end: usize) -> Option<Bytes> {
    let (mut judged_seconds, mut growing_seconds, mut growth) = (0.0, 0.0, 0.0);
    for life in lives {
        let Some(lows) = life.judged_lows(grid, end) else {
            continue;
        };
        let seconds = grid.seconds_in(lows.len() * life.frames_per_bucket) as f64;
        judged_seconds += seconds;
        if let Some(rise) = steady_rise_per_bucket(lows) {
            growing_seconds += seconds;
            growth += rise * lows.len() as f64;
        }
    }
    if growing_seconds <= judged_seconds / 2.0 {
        return None;
    }
    Some(Bytes((growth / growing_seconds * 86_400.0) as u64))
}

fn steady_rise_per_bucket(lows: &[f32]) -> Option<f64> {
    // Counted back from the end, and without the first part, which holds the start.
    let part_length = lows.len() / PARTS;
    let parts = lows.rchunks_exact(part_length).map(lowest);
    let mut parts: Vec<f64> = parts.map(f64::from).collect();
    parts.pop();
    parts.reverse();

    let (first, last) = (*parts.first()?, *parts.last()?);
    let growth = last - first;
    if !growth.is_finite() || growth < MIN_GROWTH.as_f64().max(last * MIN_GROWTH_SHARE) {
        return None;
    }
    let mean_rise = growth / (parts.len() - 1) as f64;
    let is_steady = parts
        .windows(2)
        .all(|pair| pair[1] - pair[0] >= mean_rise * MIN_SHARE_OF_MEAN_RISE);
    is_steady.then(|| mean_rise / part_length as f64)
}

fn lowest(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::INFINITY, f32::min)
}
