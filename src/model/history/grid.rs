//! Evenly spaced moments. A frame is the index of one.

use std::ops::Range;

use jiff::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    start_second: i64,
    step_seconds: i64,
    len: usize,
}

impl Grid {
    /// From `start` to the last step that isn't after `end`.
    pub fn new(start: Timestamp, end: Timestamp, step_seconds: i64) -> Self {
        let step_seconds = step_seconds.max(1);
        let steps = (end.as_second() - start.as_second()).max(0) / step_seconds;
        Self {
            start_second: start.as_second(),
            step_seconds,
            len: steps as usize + 1,
        }
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn frames(self) -> Range<usize> {
        0..self.len
    }

    pub fn step_seconds(self) -> i64 {
        self.step_seconds
    }

    pub fn second(self, frame: usize) -> i64 {
        self.start_second + self.seconds_in(frame)
    }

    pub fn time(self, frame: usize) -> Timestamp {
        Timestamp::from_second(self.second(frame)).unwrap_or(Timestamp::MAX)
    }

    pub fn start(self) -> Timestamp {
        self.time(0)
    }

    pub fn end(self) -> Timestamp {
        self.time(self.len - 1)
    }

    /// The frame that is closest to a moment, even to one outside the grid.
    pub fn nearest(self, second: i64) -> usize {
        let steps = (second - self.start_second + self.step_seconds / 2) / self.step_seconds;
        (steps.max(0) as usize).min(self.len - 1)
    }

    /// The frame that ends the step in which a moment lies.
    pub fn step_of(self, millis: i64) -> usize {
        let elapsed = (millis - self.start_second * 1000).max(0) as usize;
        elapsed.div_ceil(self.step_seconds as usize * 1000)
    }

    /// Where a moment lies, in frames and a fraction of one.
    pub fn position(self, second: i64) -> f64 {
        (second - self.start_second) as f64 / self.step_seconds as f64
    }

    /// How many frames it takes to cover a duration.
    pub fn frames_in(self, seconds: i64) -> usize {
        (seconds.max(0) as usize).div_ceil(self.step_seconds as usize)
    }

    pub fn seconds_in(self, frames: usize) -> i64 {
        frames as i64 * self.step_seconds
    }

    /// Each unbroken run of frames for which `holds` is true.
    pub fn runs(self, holds: impl Fn(usize) -> bool) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        for frame in self.frames().filter(|&frame| holds(frame)) {
            match runs.last_mut() {
                Some(run) if run.end == frame => run.end += 1,
                _ => runs.push(frame..frame + 1),
            }
        }
        runs
    }
}
