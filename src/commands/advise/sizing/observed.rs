//! One container of a workload over time, folded over its pods so that its size doesn't grow with them.

use std::ops::Range;

use super::leak::Life;
use crate::model::history::grid::Grid;
use crate::model::units::Bytes;

#[derive(Clone, Debug)]
pub struct Observed {
    /// Each frame stands for the step that ends at it.
    pub grid: Grid,
    steps: Vec<Step>,
    pub kills: Vec<Kill>,
    /// One for each run of the container, in any pod.
    pub lives: Vec<Life>,
}

/// The highest figures of any pod during one step. They are in KiB, which halves their size.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    working_set_kib: u32,
    unreclaimable_kib: u32,
    cache_kib: u32,
    /// 0 in a gap.
    pub pods: u16,
    /// Whether some pod had only cAdvisor's series, which count shared memory as cache.
    pub may_hide_shared_memory: bool,
    /// Whether some pod kept reading back cache that had been reclaimed.
    pub rereads_cache: bool,
}

/// One pod's peaks during one step.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    pub working_set: Bytes,
    pub unreclaimable: Bytes,
    /// With the part that isn't in the working set.
    pub cache: Bytes,
    pub may_hide_shared_memory: bool,
    pub rereads_cache: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kill {
    pub frame: usize,
    /// The limit at the time.
    pub limit: Option<Bytes>,
}

impl Observed {
    pub fn new(grid: Grid) -> Self {
        Self {
            grid,
            steps: vec![Step::default(); grid.len()],
            kills: Vec::new(),
            lives: Vec::new(),
        }
    }

    /// Call it once for each pod and frame.
    pub fn add(&mut self, frame: usize, reading: Reading) {
        let Some(step) = self.steps.get_mut(frame) else {
            return;
        };
        let working_set = reading.working_set.max(reading.unreclaimable);
        step.working_set_kib = step.working_set_kib.max(kib(working_set));
        step.unreclaimable_kib = step.unreclaimable_kib.max(kib(reading.unreclaimable));
        step.cache_kib = step.cache_kib.max(kib(reading.cache));
        step.pods = step.pods.saturating_add(1);
        step.may_hide_shared_memory |= reading.may_hide_shared_memory;
        step.rereads_cache |= reading.rereads_cache;
    }

    pub fn step(&self, frame: usize) -> Option<Step> {
        self.steps.get(frame).copied().filter(|step| step.pods > 0)
    }

    /// Without the gaps.
    pub fn steps(&self, frames: Range<usize>) -> impl DoubleEndedIterator<Item = (usize, Step)> {
        frames.filter_map(|frame| Some((frame, self.step(frame)?)))
    }

    /// From the first frame with a sample to the last.
    pub fn span(&self, frames: Range<usize>) -> Option<Range<usize>> {
        let (first, _) = self.steps(frames.clone()).next()?;
        let (last, _) = self.steps(frames).next_back()?;
        Some(first..last + 1)
    }

    pub fn kills_in(&self, frames: Range<usize>) -> impl Iterator<Item = &Kill> {
        let kills = self.kills.iter();
        kills.filter(move |kill| frames.contains(&kill.frame))
    }
}

impl Step {
    pub fn working_set(self) -> Bytes {
        Bytes(u64::from(self.working_set_kib) << 10)
    }

    /// A lower bound where shared memory may be hidden.
    pub fn unreclaimable(self) -> Bytes {
        Bytes(u64::from(self.unreclaimable_kib) << 10)
    }

    pub fn with_all_cache(self) -> Bytes {
        self.unreclaimable() + Bytes(u64::from(self.cache_kib) << 10)
    }

    /// The most that a limit may have had to hold.
    pub fn unreclaimable_at_most(self) -> Bytes {
        if self.may_hide_shared_memory {
            return self.working_set();
        }
        self.unreclaimable()
    }
}

fn kib(bytes: Bytes) -> u32 {
    u32::try_from(bytes.0.div_ceil(1024)).unwrap_or(u32::MAX)
}
