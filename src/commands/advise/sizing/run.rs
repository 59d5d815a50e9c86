//! One run of a container in one pod, from its start to its end, in a size that doesn't grow with its length.

use std::ops::Range;
use std::sync::Arc;

use crate::memory::growth::Growth;
use crate::model::history::grid::Grid;
use crate::model::units::Bytes;

const MAX_BUCKETS: usize = 48;

#[derive(Clone, Debug)]
pub struct Run {
    pub pod: Arc<str>,
    /// Those with a sample, and the gaps between them.
    pub frames: Range<usize>,
    /// How long it ran, which for a short run is much less than its frames last.
    pub seconds: f64,
    /// How many scrapes caught it.
    pub samples: f64,
    pub was_start_seen: bool,
    /// By the kernel or by an eviction.
    pub was_killed: bool,
    /// The kernel's, which has cache in it and misses no spike.
    pub high_water_mark: Option<Bytes>,
    pub peak_working_set: Bytes,
    /// The lowest of what couldn't be reclaimed, in each bucket of frames. NaN in a gap.
    lows: Vec<f32>,
    frames_per_bucket: usize,
}

impl Run {
    pub fn starting_at(pod: Arc<str>, frame: usize) -> Self {
        Self {
            pod,
            frames: frame..frame,
            seconds: 0.0,
            samples: 0.0,
            was_start_seen: false,
            was_killed: false,
            high_water_mark: None,
            peak_working_set: Bytes::ZERO,
            lows: Vec::new(),
            frames_per_bucket: 1,
        }
    }

    /// Frames must come in order.
    pub fn add(&mut self, frame: usize, working_set: Bytes, unreclaimable: Bytes) {
        let age = frame.saturating_sub(self.frames.start);
        while age / self.frames_per_bucket >= MAX_BUCKETS {
            let lowest = |pair: &[f32]| pair.iter().copied().fold(f32::NAN, f32::min);
            self.lows = self.lows.chunks(2).map(lowest).collect();
            self.frames_per_bucket *= 2;
        }
        let bucket = age / self.frames_per_bucket;
        if bucket >= self.lows.len() {
            self.lows.resize(bucket + 1, f32::NAN);
        }
        self.lows[bucket] = self.lows[bucket].min(unreclaimable.0 as f32);
        self.peak_working_set = self.peak_working_set.max(working_set);
        self.frames.end = frame + 1;
    }

    pub fn overlaps(&self, frames: &Range<usize>) -> bool {
        self.frames.start < frames.end && frames.start < self.frames.end
    }

    /// The part of its time that fell in `frames`.
    pub fn seconds_in(&self, frames: &Range<usize>) -> f64 {
        let shared = self.frames.start.max(frames.start)..self.frames.end.min(frames.end);
        self.seconds * shared.len() as f64 / self.frames.len().max(1) as f64
    }

    /// What it held for most of its time, without cache.
    pub fn usual_level(&self) -> Option<f64> {
        let mut lows: Vec<f32> = self.lows.clone();
        lows.retain(|low| !low.is_nan());
        lows.sort_by(f32::total_cmp);
        lows.get(lows.len() / 2).copied().map(f64::from)
    }

    /// From what was seen before frame `end`.
    pub fn growth(&self, grid: Grid, end: usize) -> Option<Growth> {
        let buckets = end
            .saturating_sub(self.frames.start)
            .div_ceil(self.frames_per_bucket);
        let lows = self.lows.iter().take(buckets);
        let lows: Vec<f64> = lows.copied().map(f64::from).collect();
        Growth::of(&lows, grid.seconds_in(self.frames_per_bucket) as f64)
    }
}
