//! Folds pods' pasts into their workloads, a stretch at a time.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::commands::advise::sizing::leak::Life;
use crate::commands::advise::sizing::observed::{Kill, Observed, Reading};
use crate::model::declared::Declared;
use crate::model::history::grid::Grid;
use crate::past::ends::{Cause, End, Ends};
use crate::past::pod;
use crate::past::stretch::{Peaks, Stretch};
use crate::past::table::bytes;

/// A container that is unseen for this many steps has ended, even if one of its name comes back.
const MAX_GAP_STEPS: usize = 6;

pub struct Fold<'a> {
    grid: Grid,
    ends: &'a Ends,
    /// Each pod's workload, as an index of `workloads`.
    workload_of: HashMap<&'a str, usize>,
    workloads: Vec<Folded>,
    /// By pod and container.
    runs: BTreeMap<(&'a str, String), Run>,
}

/// One workload.
#[derive(Default)]
pub struct Folded {
    /// By name.
    pub containers: BTreeMap<String, Observed>,
    /// Of the pods that were seen last, the one that started last.
    pub newest_pod: Option<SeenPod>,
}

pub struct SeenPod {
    pub frames: Range<usize>,
    /// As its series last showed it.
    pub declared: Declared,
}

/// What is remembered of one container of one pod from step to step.
#[derive(Default)]
struct Run {
    seen: Option<Range<usize>>,
    life: Option<Life>,
    /// The frames of the ends to come and whether each is a kill, the next one last.
    ends: Vec<(usize, bool)>,
}

impl<'a> Fold<'a> {
    /// Each item of `workloads` gives the names of one workload's pods.
    pub fn new<P: Iterator<Item = &'a str>>(
        grid: Grid,
        ends: &'a Ends,
        workloads: impl Iterator<Item = P>,
    ) -> Self {
        let mut fold = Self {
            grid,
            ends,
            workload_of: HashMap::new(),
            workloads: Vec::new(),
            runs: BTreeMap::new(),
        };
        for (index, pods) in workloads.enumerate() {
            fold.workload_of.extend(pods.map(|pod| (pod, index)));
            fold.workloads.push(Folded::default());
        }
        fold
    }

    /// Calls must come in the order of time.
    pub fn add(&mut self, stretch: &Stretch) {
        for (key, row) in stretch.table.rows() {
            let Some((&pod, &workload)) = self.workload_of.get_key_value(key.1.as_str()) else {
                continue;
            };
            let folded = &mut self.workloads[workload];
            let mut seen: Option<Range<usize>> = None;
            for container in pod::containers(row) {
                let mut peaks = stretch.peaks(container).peekable();
                if peaks.peek().is_none() {
                    continue;
                }
                let observed = folded.observed(container.name, self.grid);
                let run = self.runs.entry((pod, container.name.to_owned()));
                let run =
                    run.or_insert_with(|| Run::new(self.ends.get(key), container.name, self.grid));
                peaks.for_each(|(frame, peaks)| run.add(frame, reading(peaks), observed));
                let spans = seen.into_iter().chain(run.seen.clone());
                seen = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
            }
            if let Some(frames) = seen.filter(|frames| folded.is_newest(frames)) {
                let declared = pod::declared(row);
                folded.newest_pod = Some(SeenPod { frames, declared });
            }
        }
    }

    /// In the order that `new` was given.
    pub fn finish(mut self) -> Vec<Folded> {
        for ((pod, container), mut run) in self.runs {
            let observed = self.workloads[self.workload_of[pod]].observed(&container, self.grid);
            let was_killed = run.ends.pop().is_some_and(|(_, is_kill)| is_kill);
            run.end_life(was_killed, observed);
        }
        for ((_, pod), ends) in self.ends {
            let Some(&workload) = self.workload_of.get(pod.as_str()) else {
                continue;
            };
            for end in ends.iter().filter(|end| end.oom_scope().is_some()) {
                let observed = self.workloads[workload].observed(&end.container, self.grid);
                observed.kills.push(Kill {
                    frame: self.grid.step_of(end.millis),
                    limit: end.limit,
                });
            }
        }
        self.workloads
    }
}

impl Folded {
    fn observed(&mut self, container: &str, grid: Grid) -> &mut Observed {
        let known = self.containers.entry(container.to_owned());
        known.or_insert_with(|| Observed::new(grid))
    }

    /// Pods that run side by side are scraped at different moments, so their ends may be a step apart.
    fn is_newest(&self, frames: &Range<usize>) -> bool {
        self.newest_pod.as_ref().is_none_or(|other| {
            if frames.end.abs_diff(other.frames.end) > 1 {
                return frames.end > other.frames.end;
            }
            frames.start > other.frames.start
        })
    }
}

impl Run {
    fn new(of_pod: Option<&Vec<End>>, container: &str, grid: Grid) -> Self {
        let own = of_pod
            .into_iter()
            .flatten()
            .filter(|end| end.container == container);
        let ends = own.rev().filter_map(|end| match end.cause {
            Cause::OomKill { is_in_status, .. } => {
                is_in_status.then_some((grid.step_of(end.millis), true))
            }
            Cause::Exit { .. } | Cause::Eviction { .. } => Some((grid.step_of(end.millis), false)),
        });
        Self {
            ends: ends.collect(),
            ..Self::default()
        }
    }

    fn add(&mut self, frame: usize, reading: Reading, observed: &mut Observed) {
        while let Some((_, is_kill)) = self.ends.pop_if(|(end, _)| *end <= frame) {
            self.end_life(is_kill, observed);
        }
        observed.add(frame, reading);
        let seen = self.seen.get_or_insert(frame..frame);
        let follows_gap = frame - seen.end >= MAX_GAP_STEPS;
        seen.end = frame + 1;
        if follows_gap {
            self.end_life(false, observed);
        }
        let life = self.life.get_or_insert_with(|| Life::starting_at(frame));
        life.add(frame, reading.unreclaimable);
    }

    fn end_life(&mut self, was_killed: bool, observed: &mut Observed) {
        if let Some(mut life) = self.life.take() {
            life.was_killed = was_killed;
            observed.lives.push(life);
        }
    }
}

fn reading(
    Peaks {
        memory,
        rereads_cache,
    }: Peaks,
) -> Reading {
    Reading {
        working_set: bytes(memory.working_set),
        unreclaimable: bytes(memory.unreclaimable()),
        cache: memory.cache.map(bytes).unwrap_or_default(),
        may_hide_shared_memory: memory.measured_unreclaimable.is_none(),
        rereads_cache,
    }
}
