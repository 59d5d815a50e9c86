//! Folds pods' pasts into their workloads, a stretch at a time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use super::releases::Releases;
use super::runs::Runs;
use super::wanted::Member;
use crate::commands::advise::sizing::observed::Observed;
use crate::model::declared::Declared;
use crate::model::history::grid::Grid;
use crate::past::ends::{End, Ends};
use crate::past::facts;
use crate::past::owners::OwnedPod;
use crate::past::pod::{self, ContainerPast};
use crate::past::stretch::Stretch;
use crate::past::table::Row;

pub struct Fold<'a> {
    grid: Grid,
    /// By pod.
    ends: HashMap<&'a str, &'a [End]>,
    /// Whether the store has had any pod's request.
    knows_limits: bool,
    workloads: Vec<(Folded, Releases<'a>)>,
    /// Each pod with its workload, as an index of `workloads`.
    pods: HashMap<&'a str, (&'a OwnedPod, usize)>,
    /// By pod and container.
    runs: BTreeMap<(&'a str, String), Runs>,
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

impl<'a> Fold<'a> {
    pub fn new(grid: Grid, ends: &'a Ends, members: &'a [Member<'a>]) -> Self {
        let mut pods = HashMap::new();
        for (index, member) in members.iter().enumerate() {
            pods.extend(
                member
                    .pods
                    .iter()
                    .map(|pod| (pod.name.as_str(), (pod, index))),
            );
        }
        let workloads = members
            .iter()
            .map(|member| (Folded::default(), Releases::new(&member.workload)));
        let ends = ends
            .iter()
            .map(|((_, pod), ends)| (pod.as_str(), &ends[..]));
        Self {
            grid,
            ends: ends.collect(),
            knows_limits: false,
            workloads: workloads.collect(),
            pods,
            runs: BTreeMap::new(),
        }
    }

    /// Calls must come in the order of time.
    pub fn add(&mut self, stretch: &Stretch) {
        self.knows_limits |= stretch.table.has(facts::REQUEST);
        for ((_, name), row) in stretch.table.rows() {
            if let Some(&(pod, workload)) = self.pods.get(name.as_str()) {
                self.add_pod(stretch, pod, workload, row);
            }
        }
        for (folded, releases) in &mut self.workloads {
            releases.end_stretch(&mut folded.containers);
        }
    }

    fn add_pod(&mut self, stretch: &Stretch, pod: &'a OwnedPod, workload: usize, row: &Row) {
        let (grid, (folded, releases)) = (self.grid, &mut self.workloads[workload]);
        let ends = self
            .ends
            .get(pod.name.as_str())
            .copied()
            .unwrap_or_default();
        let pod_starts = pod::starts(row);
        let mut seen: Option<Range<usize>> = None;
        for container in pod::containers(row) {
            let is_lasting = container.role().is_lasting();
            let steps = stretch.steps(container);
            let used = steps.first().zip(steps.last());
            let used = used.map(|(first, last)| first.frame..last.frame + 1);
            // An init container's figures hold for its pod's life. And one that dies at each start may never be caught.
            let outlasts_usage =
                !is_lasting || ends.iter().any(|end| end.container == container.name);
            let declared = (outlasts_usage && !releases.is_of_jobs())
                .then(|| declared_frames(container, &pod_starts, stretch, grid));
            let Some(frames) = spanning(used, declared.flatten()) else {
                continue;
            };
            let runs = self.runs.entry((&pod.name, container.name.to_owned()));
            let runs = runs.or_insert_with(|| {
                let is_own = |end: &&End| {
                    end.container == container.name || (end.container.is_empty() && is_lasting)
                };
                Runs::new(
                    Arc::from(&*pod.name),
                    ends.iter().filter(is_own),
                    grid,
                    self.knows_limits,
                )
            });
            runs.add_starts(&(&pod_starts | &container.starts()), grid);
            let observed = folded.observed(container.name, grid);
            steps.iter().for_each(|&step| runs.add(step, observed));

            let whole = spanning(runs.seen.clone(), Some(frames.clone())).unwrap_or_default();
            // Where no series has the pod's start, its first step stands in.
            let mut starts = pod_starts.clone();
            if starts.is_empty() {
                starts.insert((grid.second(whole.start) - grid.step_seconds()) * 1000);
            }
            releases.add(pod, container, frames, &starts, grid);
            seen = spanning(seen, Some(whole));
        }
        if let Some(mut frames) = seen {
            // A StatefulSet's pod comes back under its name.
            let reborn = pod_starts
                .range(..=grid.second(frames.end - 1) * 1000)
                .next_back();
            frames.start = reborn.map_or(frames.start, |&millis| grid.step_of(millis));
            if folded.is_newest(&frames) {
                let declared = pod::declared(row);
                folded.newest_pod = Some(SeenPod { frames, declared });
            }
        }
    }

    /// In the order that `new` was given.
    pub fn finish(mut self, can_show_kills: bool, can_show_exits: bool) -> Vec<Folded> {
        // A container may die each time before any scrape.
        for (&pod, ends) in self
            .ends
            .iter()
            .filter(|(pod, _)| self.pods.contains_key(*pod))
        {
            for container in ends
                .iter()
                .map(|end| &end.container)
                .filter(|name| !name.is_empty())
            {
                let own = ends.iter().filter(|end| end.container == *container);
                let runs = self.runs.entry((pod, container.clone()));
                runs.or_insert_with(|| Runs::new(pod.into(), own, self.grid, self.knows_limits));
            }
        }
        for ((pod, container), runs) in self.runs {
            let folded = &mut self.workloads[self.pods[pod].1].0;
            runs.finish(folded.observed(&container, self.grid));
        }
        let finished = |(mut folded, releases): (Folded, Releases<'_>)| {
            for observed in folded.containers.values_mut() {
                observed.deaths.sort_by_key(|death| death.time);
                observed.runs.sort_by_key(|run| run.frames.start);
                observed.release_ends = releases.ends();
                observed.can_show_kills = can_show_kills;
                observed.can_show_exits = can_show_exits;
            }
            folded
        };
        self.workloads.into_iter().map(finished).collect()
    }
}

/// Those of a stretch in which the pod's object had the container.
fn declared_frames(
    container: ContainerPast<'_>,
    pod_starts: &BTreeSet<i64>,
    stretch: &Stretch,
    grid: Grid,
) -> Option<Range<usize>> {
    let settings = container.settings();
    let (first, last) = (settings.first()?.millis, settings.last()?.millis);
    // Settings are read seldom, so the pod's start says better when they began.
    let start = grid.step_of(pod_starts.first().copied().unwrap_or(first));
    let frames = start.max(stretch.frames.start)..(grid.step_of(last) + 1).min(stretch.frames.end);
    (!frames.is_empty()).then_some(frames)
}

fn spanning(a: Option<Range<usize>>, b: Option<Range<usize>>) -> Option<Range<usize>> {
    let both = a.into_iter().chain(b);
    both.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

impl Folded {
    fn observed(&mut self, container: &str, grid: Grid) -> &mut Observed {
        let known = self.containers.entry(container.to_owned());
        known.or_insert_with(|| Observed::new(grid))
    }

    fn is_newest(&self, frames: &Range<usize>) -> bool {
        self.newest_pod.as_ref().is_none_or(|other| {
            if frames.end.abs_diff(other.frames.end) > 1 {
                return frames.end > other.frames.end;
            }
            frames.start > other.frames.start
        })
    }
}
