//! Folds pods' pasts into their workloads, a stretch at a time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use super::runs::Runs;
use super::wanted::Member;
use crate::commands::advise::sizing::observed::Observed;
use crate::commands::advise::sizing::spec::Settings;
use crate::model::declared::Declared;
use crate::model::history::grid::Grid;
use crate::model::units::Bytes;
use crate::past::coverage::Coverage;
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
    workloads: Vec<Folding<'a>>,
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

struct Folding<'a> {
    member: &'a Member<'a>,
    folded: Folded,
    /// The frame after each release's last. Where pods have no revision each is its own, by its name and its start.
    release_ends: BTreeMap<(&'a str, i64), usize>,
    /// By container and frame of this stretch: when the newest pod started, and its settings.
    settings: BTreeMap<String, BTreeMap<usize, (i64, Settings)>>,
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
        let workloads = members.iter().map(|member| Folding {
            member,
            folded: Folded::default(),
            release_ends: BTreeMap::new(),
            settings: BTreeMap::new(),
        });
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
        self.workloads.iter_mut().for_each(Folding::end_stretch);
    }

    fn add_pod(&mut self, stretch: &Stretch, pod: &'a OwnedPod, workload: usize, row: &Row) {
        let (grid, workload) = (self.grid, &mut self.workloads[workload]);
        let ends = self
            .ends
            .get(pod.name.as_str())
            .copied()
            .unwrap_or_default();
        let pod_starts = pod::starts(row);
        let mut seen: Option<Range<usize>> = None;
        for container in pod::containers(row) {
            let steps = stretch.steps(container);
            let (Some(first), Some(last)) = (steps.first(), steps.last()) else {
                continue;
            };
            let runs = self.runs.entry((&pod.name, container.name.to_owned()));
            let runs = runs.or_insert_with(|| {
                let is_evictable = container.role().is_lasting();
                let is_own = |end: &&End| {
                    end.container == container.name || (end.container.is_empty() && is_evictable)
                };
                Runs::new(
                    Arc::from(&*pod.name),
                    ends.iter().filter(is_own),
                    grid,
                    self.knows_limits,
                )
            });
            runs.add_starts(&(&pod_starts | &container.starts()), grid);
            let observed = workload.folded.observed(container.name, grid);
            steps.iter().for_each(|&step| runs.add(step, observed));

            let whole = runs.seen.clone().unwrap_or_default();
            let born =
                |frame| born(&pod_starts, grid, frame).unwrap_or(grid.second(whole.start) * 1000);
            workload.note_pod(
                pod,
                container,
                (first.frame..=last.frame).map(|frame| (frame, born(frame))),
                grid,
            );
            seen = Some(seen.map_or(whole.clone(), |seen| {
                seen.start.min(whole.start)..seen.end.max(whole.end)
            }));
        }
        if let Some(mut frames) = seen {
            // A StatefulSet's pod comes back under its name.
            let reborn = born(&pod_starts, grid, frames.end - 1);
            frames.start = reborn.map_or(frames.start, |millis| grid.step_of(millis));
            if workload.folded.is_newest(&frames) {
                let declared = pod::declared(row);
                workload.folded.newest_pod = Some(SeenPod { frames, declared });
            }
        }
    }

    /// In the order that `new` was given.
    pub fn finish(mut self, coverage: Coverage) -> Vec<Folded> {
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
            let folded = &mut self.workloads[self.pods[pod].1].folded;
            runs.finish(folded.observed(&container, self.grid));
        }
        let workloads = self.workloads.into_iter();
        workloads
            .map(|workload| workload.finish(coverage))
            .collect()
    }
}

/// When the pod that had this name at a frame started, in Unix milliseconds.
fn born(starts: &BTreeSet<i64>, grid: Grid, frame: usize) -> Option<i64> {
    starts
        .range(..=grid.second(frame) * 1000)
        .next_back()
        .copied()
}

impl<'a> Folding<'a> {
    /// `frames` are those of the container in this stretch, each with when its pod started.
    fn note_pod(
        &mut self,
        pod: &'a OwnedPod,
        container: ContainerPast<'_>,
        frames: impl Iterator<Item = (usize, i64)>,
        grid: Grid,
    ) {
        let has_revision = pod.revision != self.member.workload.name;
        let is_lasting = container.role().is_lasting();
        let timeline = container.settings();
        let newest = self.settings.entry(container.name.to_owned()).or_default();
        for (frame, born) in frames {
            let release = if has_revision {
                (&*pod.revision, 0)
            } else {
                (&*pod.name, born)
            };
            if is_lasting {
                let end = self.release_ends.entry(release).or_default();
                *end = (frame + 1).max(*end);
            }

            // The first that was read of this pod, until there is a later one.
            let own = &timeline[timeline.partition_point(|setting| setting.millis < born)..];
            let read = own.partition_point(|setting| setting.millis <= grid.second(frame) * 1000);
            if let Some(setting) = own.get(read.saturating_sub(1))
                && newest.get(&frame).is_none_or(|&(other, _)| born > other)
            {
                let [request, limit] = [setting.request, setting.limit].map(|size| {
                    size.map(|size| Bytes(size as u64))
                        .filter(|size| size.0 > 0)
                });
                newest.insert(frame, (born, Settings { request, limit }));
            }
        }
    }

    fn end_stretch(&mut self) {
        for (container, by_frame) in std::mem::take(&mut self.settings) {
            let Some(observed) = self.folded.containers.get_mut(&container) else {
                continue;
            };
            let all = by_frame
                .into_iter()
                .map(|(frame, (_, settings))| (frame, settings));
            observed.settings.extend(all);
            observed.settings.dedup_by_key(|(_, settings)| *settings);
            observed.settings.shrink_to_fit();
        }
    }

    fn finish(mut self, coverage: Coverage) -> Folded {
        let mut ends: BTreeSet<usize> = self.release_ends.into_values().collect();
        let last = ends.last().copied().unwrap_or(0);
        let is_job = matches!(self.member.workload.kind.as_str(), "Job" | "CronJob");
        // Pods that run side by side are scraped at different moments, so their ends may be a step apart.
        ends.retain(|&end| end + 1 < last && !is_job);
        for observed in self.folded.containers.values_mut() {
            observed.deaths.sort_by_key(|death| death.time);
            observed.runs.sort_by_key(|run| run.frames.start);
            observed.release_ends = ends.iter().copied().collect();
            observed.can_show_kills = coverage.kills_lack.is_none();
        }
        self.folded
    }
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
