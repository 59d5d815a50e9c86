//! One container of a workload over time, folded over its pods so that its size hardly grows with them.

use std::ops::Range;

use jiff::Timestamp;

use super::run::Run;
use super::spec::Settings;
use crate::model::history::grid::Grid;
use crate::model::units::Bytes;

#[derive(Clone, Debug)]
pub struct Observed {
    /// Each frame stands for the step that ends at it.
    pub grid: Grid,
    steps: Vec<Step>,
    /// In any pod.
    pub runs: Vec<Run>,
    /// Oldest first, as are the lists below.
    pub deaths: Vec<Death>,
    /// The newest pod's request and limit, from each frame at which they changed.
    pub settings: Vec<(usize, Settings)>,
    /// The first frame without each release that was replaced.
    pub release_ends: Vec<usize>,
    pub can_show_kills: bool,
    pub can_show_exits: bool,
}

/// The highest figures of any pod during one step. They are in KiB, which halves their size.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    working_set_kib: u32,
    unreclaimable_kib: u32,
    cache_kib: u32,
    has_sample: bool,
    /// Whether some pod had only cAdvisor's series, which count shared memory as cache.
    pub may_hide_shared_memory: bool,
    /// Whether some pod kept reading back cache that had been reclaimed.
    pub rereads_cache: bool,
}

/// One pod's peaks during one step.
#[derive(Clone, Copy, Debug)]
pub struct Peaks {
    pub working_set: Bytes,
    pub unreclaimable: Bytes,
    /// With the part that isn't in the working set.
    pub cache: Bytes,
    pub may_hide_shared_memory: bool,
    pub rereads_cache: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Death {
    pub frame: usize,
    pub time: Timestamp,
    pub cause: Cause,
    /// The limit at the time.
    pub limit: Option<Bytes>,
    /// The highest working set of the run that it ended.
    pub peak: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// An OOM kill that nothing blames on the node.
    KilledAtLimit,
    KilledByNode,
    Evicted,
    /// Any other restart, such as a runtime's own exit for want of heap.
    Exited,
}

impl Observed {
    pub fn new(grid: Grid) -> Self {
        Self {
            grid,
            steps: vec![Step::default(); grid.len()],
            runs: Vec::new(),
            deaths: Vec::new(),
            settings: Vec::new(),
            release_ends: Vec::new(),
            can_show_kills: false,
            can_show_exits: false,
        }
    }

    /// Call it once for each pod and frame.
    pub fn add(&mut self, frame: usize, peaks: Peaks) {
        let Some(step) = self.steps.get_mut(frame) else {
            return;
        };
        let working_set = peaks.working_set.max(peaks.unreclaimable);
        step.working_set_kib = step.working_set_kib.max(kib(working_set));
        step.unreclaimable_kib = step.unreclaimable_kib.max(kib(peaks.unreclaimable));
        step.cache_kib = step.cache_kib.max(kib(peaks.cache));
        step.has_sample = true;
        step.may_hide_shared_memory |= peaks.may_hide_shared_memory;
        step.rereads_cache |= peaks.rereads_cache;
    }

    pub fn step(&self, frame: usize) -> Option<Step> {
        let step = self.steps.get(frame).copied();
        step.filter(|step| step.has_sample)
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

    pub fn runs_in(&self, frames: Range<usize>) -> impl Iterator<Item = &Run> + Clone {
        self.runs.iter().filter(move |run| run.overlaps(&frames))
    }

    /// That ran at the same time. A run that ends in a step and one that begins in it are taken to follow each other.
    pub fn most_pods(&self) -> u64 {
        let mut begun = vec![0_i32; self.grid.len() + 1];
        for run in &self.runs {
            begun[run.frames.start] += 1;
            begun[run.frames.end.saturating_sub(1).max(run.frames.start)] -= 1;
        }
        let running = begun.into_iter().scan(0, |running, change| {
            *running += change;
            Some(running.unsigned_abs())
        });
        running.max().unwrap_or(0).max(1).into()
    }

    pub fn deaths_in(&self, frames: Range<usize>) -> impl Iterator<Item = &Death> + Clone {
        let deaths = self.deaths.iter();
        deaths.filter(move |death| frames.contains(&death.frame))
    }

    /// Each frame before `end` at which the settings changed, with those before and after it.
    pub fn changes(
        &self,
        end: usize,
    ) -> impl DoubleEndedIterator<Item = (usize, Settings, Settings)> {
        let pairs = self.settings.windows(2);
        let changes = pairs.map(|pair| (pair[1].0, pair[0].1, pair[1].1));
        changes.filter(move |&(frame, ..)| frame < end)
    }

    pub fn settings_at(&self, frame: usize) -> Option<Settings> {
        let begun = self.settings.partition_point(|&(from, _)| from <= frame);
        let (_, settings) = self.settings.get(begun.saturating_sub(1))?;
        Some(*settings)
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

impl Cause {
    pub fn is_oom_kill(self) -> bool {
        matches!(self, Self::KilledAtLimit | Self::KilledByNode)
    }

    pub fn is_shortage_on_node(self) -> bool {
        matches!(self, Self::KilledByNode | Self::Evicted)
    }
}

fn kib(bytes: Bytes) -> u32 {
    u32::try_from(bytes.0.div_ceil(1024)).unwrap_or(u32::MAX)
}
