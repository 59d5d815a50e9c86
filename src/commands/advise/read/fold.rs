//! Folds pods' series into their workloads, a day at a time, so that a long window is never held whole.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use super::signals::Signal;
use crate::commands::advise::sizing::leak::Life;
use crate::commands::advise::sizing::observed::{Kill, Observed, Reading};
use crate::model::history::grid::Grid;
use crate::model::series::Series;
use crate::model::units::Bytes;

/// A container that is unseen for this many steps has ended, even if one of its name comes back.
const MAX_GAP_STEPS: usize = 6;

pub struct Fold<'a> {
    grid: Grid,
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
    pub name: String,
    pub frames: Range<usize>,
    pub containers: Vec<String>,
}

/// What is remembered of one container of one pod from step to step.
#[derive(Default)]
struct Run {
    seen: Option<Range<usize>>,
    life: Option<Life>,
    restarts: f64,
    ooms: f64,
    has_ended_by_oom: bool,
    /// A kill shows in the status before the restart that follows it.
    awaits_restart: bool,
    /// Frames of kills, by the pod's status and by memgap's count.
    status_kills: Vec<usize>,
    counted_kills: Vec<usize>,
}

/// One container's values during one step.
#[derive(Clone, Copy, Default)]
struct Values([Option<f64>; Signal::ALL.len()]);

impl<'a> Fold<'a> {
    /// Each item of `workloads` gives the names of one workload's pods.
    pub fn new<P: Iterator<Item = &'a str>>(
        grid: Grid,
        workloads: impl Iterator<Item = P>,
    ) -> Self {
        let mut fold = Self {
            grid,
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

    /// `answers` has one entry for each of `Signal::ALL`. Calls must come in the order of time.
    pub fn add(&mut self, answers: &[Vec<Series>], frames: Range<usize>) {
        let mut by_container: BTreeMap<_, Vec<(usize, &Series)>> = BTreeMap::new();
        for (signal, answer) in answers.iter().enumerate() {
            for series in answer {
                let key = (series.label("pod"), series.label("container"));
                by_container.entry(key).or_default().push((signal, series));
            }
        }
        for ((pod, container), all) in by_container {
            let Some((&pod, &workload)) = self.workload_of.get_key_value(pod) else {
                continue;
            };
            let containers = &mut self.workloads[workload].containers;
            let observed = containers
                .entry(container.to_owned())
                .or_insert_with(|| Observed::new(self.grid));
            let run = self.runs.entry((pod, container.to_owned())).or_default();
            for (frame, values) in frames.clone().zip(align(&all, self.grid, &frames)) {
                run.note_ends(frame, values, observed);
                run.note_usage(frame, values, observed);
            }
        }
    }

    pub fn has_kills(&self) -> bool {
        self.runs.values().any(|run| !run.kills().is_empty())
    }

    /// `limits` are by pod and container. The result is in the order that `new` was given.
    pub fn finish(mut self, limits: &[Series]) -> Vec<Folded> {
        let limits: HashMap<(&str, &str), &Series> = limits
            .iter()
            .map(|series| ((series.label("pod"), series.label("container")), series))
            .collect();
        let mut pods: BTreeMap<&str, SeenPod> = BTreeMap::new();
        for ((pod, container), mut run) in self.runs {
            let containers = &mut self.workloads[self.workload_of[pod]].containers;
            if let Some(observed) = containers.get_mut(&container) {
                run.end_life(false, observed);
                let limits = limits.get(&(pod, container.as_str()));
                for &frame in run.kills() {
                    let limit = limits.and_then(|series| limit_at(series, self.grid.second(frame)));
                    observed.kills.push(Kill { frame, limit });
                }
            }
            let Some(frames) = run.seen else {
                continue;
            };
            let seen = pods.entry(pod).or_insert_with(|| SeenPod {
                name: pod.to_owned(),
                frames: frames.clone(),
                containers: Vec::new(),
            });
            seen.frames = seen.frames.start.min(frames.start)..seen.frames.end.max(frames.end);
            seen.containers.push(container);
        }
        for (name, pod) in pods {
            let newest = &mut self.workloads[self.workload_of[name]].newest_pod;
            if newest.as_ref().is_none_or(|old| pod.is_newer_than(old)) {
                *newest = Some(pod);
            }
        }
        self.workloads
    }
}

impl SeenPod {
    /// Pods that run side by side are scraped at different moments, so their ends may be a step apart.
    fn is_newer_than(&self, other: &Self) -> bool {
        if self.frames.end.abs_diff(other.frames.end) > 1 {
            return self.frames.end > other.frames.end;
        }
        self.frames.start > other.frames.start
    }
}

impl Run {
    fn note_ends(&mut self, frame: usize, values: Values, observed: &mut Observed) {
        let restarts = rise(&mut self.restarts, values.get(Signal::Restarts));
        let ooms = rise(&mut self.ooms, values.get(Signal::Ooms));
        let ended_by_oom = values.get(Signal::EndedByOom).is_some();
        let is_first_oom = ended_by_oom && !self.has_ended_by_oom;
        self.has_ended_by_oom |= ended_by_oom;
        // What the first step shows happened before the window.
        if frame == 0 {
            return;
        }

        let mut kills = 0;
        if restarts > 0 && ended_by_oom {
            kills = restarts - usize::from(self.awaits_restart);
        } else if is_first_oom {
            kills = 1;
        }
        self.awaits_restart = restarts == 0 && (self.awaits_restart || is_first_oom);
        self.status_kills.extend(std::iter::repeat_n(frame, kills));
        self.counted_kills.extend(std::iter::repeat_n(frame, ooms));
        if restarts > 0 || kills > 0 {
            self.end_life(ended_by_oom, observed);
        }
    }

    fn note_usage(&mut self, frame: usize, values: Values, observed: &mut Observed) {
        let Some(reading) = values.reading() else {
            return;
        };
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

    /// The two tell of the same kills, at slightly different times.
    fn kills(&self) -> &[usize] {
        if self.counted_kills.len() > self.status_kills.len() {
            return &self.counted_kills;
        }
        &self.status_kills
    }
}

impl Values {
    fn get(self, signal: Signal) -> Option<f64> {
        self.0[signal as usize]
    }

    fn bytes(self, signal: Signal) -> Option<Bytes> {
        self.get(signal).map(|value| Bytes(value as u64))
    }

    fn reading(self) -> Option<Reading> {
        let working_set = self.bytes(Signal::WorkingSet)?;
        let measured = self.bytes(Signal::Unreclaimable);
        // What isn't cache is more than the RSS: it has the kernel's memory too.
        let cache = self.bytes(Signal::Cache);
        let without_cache = cache.map(|cache| working_set.saturating_sub(cache));
        // Sandboxed runtimes report an RSS of 0.
        let rss = self.bytes(Signal::Rss).filter(|&rss| rss > Bytes::ZERO);
        Some(Reading {
            working_set,
            unreclaimable: measured.or(rss.max(without_cache)).unwrap_or(working_set),
            cache: cache.unwrap_or_default(),
            may_hide_shared_memory: measured.is_none(),
            rereads_cache: self.get(Signal::Rereading).is_some(),
        })
    }
}

/// One entry for each of `frames`, with the highest sample of the step that ends at it.
fn align(all: &[(usize, &Series)], grid: Grid, frames: &Range<usize>) -> Vec<Values> {
    let mut aligned = vec![Values::default(); frames.len()];
    let (first_millis, step_millis) =
        (grid.second(frames.start) * 1000, grid.step_seconds() * 1000);
    for &(signal, series) in all {
        for sample in &series.samples {
            let index = (sample.millis - first_millis + step_millis - 1).div_euclid(step_millis);
            let values = usize::try_from(index).ok();
            if let Some(values) = values.and_then(|index| aligned.get_mut(index)) {
                let slot = &mut values.0[signal];
                *slot = Some(slot.map_or(sample.value, |old| old.max(sample.value)));
            }
        }
    }
    aligned
}

/// How much a counter rose, which it then remembers. A fall is a new start.
fn rise(last: &mut f64, now: Option<f64>) -> usize {
    /// More than can happen in one step, so that a wrong sample can't fill memory.
    const MAX_RISE: f64 = 1000.0;

    let Some(now) = now else {
        return 0;
    };
    let rise = (now - *last).clamp(0.0, MAX_RISE);
    *last = now;
    rise as usize
}

/// From the step that holds `second`.
fn limit_at(limits: &Series, second: i64) -> Option<Bytes> {
    let mut samples = limits.samples.iter();
    let sample = samples.find(|sample| sample.millis >= second * 1000);
    let limit = sample.or(limits.samples.last())?.value;
    Some(Bytes(limit as u64))
}
