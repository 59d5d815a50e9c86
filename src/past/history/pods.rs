//! Each pod's state and usage at each frame, and their sums by container.

use std::collections::{BTreeMap, BTreeSet};

use super::resample::Resampler;
use super::resolution::Resolution;
use crate::model::history::grid::Grid;
use crate::model::history::pods::{
    CACHE, ContainerHistory, PodHistory, PodState, RSS, Resources, Usage,
};
use crate::model::history::track::{Means, Track};
use crate::model::series::Series;
use crate::model::units::DAY_SECONDS;
use crate::past::facts::{self, Fact};
use crate::past::pod::{self, ContainerPast, Memory};
use crate::past::table::Row;

/// Reads the pods of one workload.
pub struct Pods<'a> {
    rows: Vec<&'a Row>,
    resolution: Resolution,
    state: Resampler,
    pub usage: Resampler,
    slow: Resampler,
}

/// One container, summed over the pods so far.
#[derive(Default)]
struct Sums {
    cpu: Means,
    working_set: Means,
    rss: Means,
    other_parts: BTreeMap<String, Means>,
    peak_working_set: Track,
    peak_unreclaimable: Track,
    cpu_request: Means,
    memory_request: Means,
    memory_limit: Means,
}

impl<'a> Pods<'a> {
    pub fn new(rows: Vec<&'a Row>, grid: Grid, resolution: Resolution) -> Self {
        let like = |fact| Resampler::like(rows.iter().flat_map(|row| row.of(fact)), grid);
        Self {
            state: like(facts::READY),
            usage: like(facts::WORKING_SET),
            slow: like(facts::REQUEST),
            rows,
            resolution,
        }
    }

    /// The pods are in the order of their rows.
    pub fn read(&self) -> (Vec<PodHistory>, Vec<ContainerHistory>) {
        let mut pods: Vec<PodHistory> = self.rows.iter().map(|row| self.life(row)).collect();
        let mut containers = Vec::new();
        for name in self.lasting_containers() {
            let mut sums = Sums::default();
            for (pod, row) in pods.iter_mut().zip(&self.rows) {
                let member = ContainerPast { name, pod: row };
                let usage = self.usage_of(member, pod);
                self.add_usage(&mut sums, member, pod, &usage);
                self.add_peaks(&mut sums, member, &usage);
                self.add_resources(&mut sums, member, pod);
                pod.usage.push(usage);
            }
            containers.push(sums.into_history(name));
        }
        (pods, containers)
    }

    /// All but the init containers that finish before the others start.
    fn lasting_containers(&self) -> BTreeSet<&'a str> {
        let all = self.rows.iter().flat_map(|row| pod::containers(row));
        let (lasting, others): (Vec<_>, Vec<_>) = all.partition(|each| each.role().is_lasting());
        let mut names: BTreeSet<&str> = lasting.iter().map(|each| each.name).collect();
        for init in others {
            names.remove(init.name);
        }
        names
    }

    fn life(&self, pod: &Row) -> PodHistory {
        let in_phase = |phases: &[&str]| {
            let mut track = Track::default();
            for series in pod.of(facts::NOT_RUNNING) {
                if phases.contains(&series.label("phase")) {
                    for (frame, value) in self.state.nearest([series]).iter() {
                        track.raise(frame, value);
                    }
                }
            }
            track
        };
        let (pending, finished) = (in_phase(&["Pending"]), in_phase(&["Succeeded", "Failed"]));
        // There may be a series for each container, and all must be ready.
        let mut ready = Track::default();
        for series in pod.of(facts::READY) {
            for (frame, value) in self.state.nearest([series]).iter() {
                ready.set(frame, value.min(ready.get(frame).unwrap_or(1.0)));
            }
        }
        let deleted = self.state.nearest(pod.of(facts::POD_DELETED));

        // A pod has no Ready condition until it has a node.
        let spans = [ready.frames(), pending.frames()];
        let spans = spans.iter().filter(|span| !span.is_empty());
        let first_frame = spans.clone().map(|span| span.start).min().unwrap_or(0);
        let end = spans.map(|span| span.end).max().unwrap_or(0);
        let state = |frame| match ready.get(frame) {
            _ if finished.get(frame) == Some(1.0) => PodState::Absent,
            _ if deleted.get(frame).is_some() => PodState::Terminating,
            _ if pending.get(frame) == Some(1.0) => PodState::Pending,
            Some(1.0) => PodState::Ready,
            Some(_) => PodState::Unready,
            None => PodState::Absent,
        };
        PodHistory {
            first_frame,
            states: (first_frame..end).map(state).collect(),
            creations: self.creations(pod, first_frame),
            usage: Vec::new(),
        }
    }

    /// The start time leaves out the wait for a node, so it is the second choice.
    fn creations(&self, pod: &Row, first_frame: usize) -> Vec<i64> {
        for fact in [facts::POD_CREATED, facts::POD_OR_RUN_STARTED] {
            let all = pod.of(fact).iter();
            let samples = all.flat_map(|series| &series.samples);
            let seconds: BTreeSet<u32> = samples.map(|sample| sample.value as u32).collect();
            if !seconds.is_empty() {
                return seconds.into_iter().map(i64::from).collect();
            }
        }
        // One that was there from the first is of unknown age, and mustn't pass for one that still warms up.
        let grid = self.state.grid;
        let was_there =
            grid.seconds_in(first_frame) * 1000 <= self.state.scrapes.longest_pause_millis();
        vec![grid.second(first_frame) - if was_there { DAY_SECONDS } else { 0 }]
    }

    /// Only while the pod was there: cAdvisor can go on reporting a dead one.
    fn usage_of(&self, member: ContainerPast<'_>, pod: &PodHistory) -> Usage {
        let is_ready = |frame| pod.state(frame) == PodState::Ready;
        let working_set = member.series(facts::WORKING_SET);
        let working_set = self.usage.interpolated(working_set);
        // What a pod burns while it starts is no part of the load.
        let cpu = if self.resolution == Resolution::Raw {
            self.usage.rate(member.series(facts::CPU), is_ready)
        } else {
            let cores = self.usage.interpolated(member.series(facts::CPU));
            Track::from_fn(cores.frames(), |frame| {
                working_set.get(frame)?;
                cores
                    .get(frame)
                    .filter(|_| is_ready(frame.saturating_sub(1)))
            })
        };
        let while_there = |track: &Track| {
            Track::from_fn(pod.frames(), |frame| match pod.state(frame) {
                PodState::Absent | PodState::Pending => None,
                _ => track.get(frame),
            })
        };
        Usage {
            cpu: while_there(&cpu),
            working_set: while_there(&working_set),
        }
    }

    fn add_usage(
        &self,
        sums: &mut Sums,
        member: ContainerPast<'_>,
        pod: &PodHistory,
        usage: &Usage,
    ) {
        let add_while_ready = |means: &mut Means, track: &Track| {
            for (frame, value) in track.iter() {
                if pod.state(frame) == PodState::Ready {
                    means.add(frame, value);
                }
            }
        };
        add_while_ready(&mut sums.cpu, &usage.cpu);
        add_while_ready(&mut sums.working_set, &usage.working_set);
        let rss = self.usage.interpolated(member.series(facts::RSS));
        add_while_ready(&mut sums.rss, &rss);

        let mut parts: BTreeMap<&str, Vec<&Series>> = BTreeMap::new();
        for series in member.series(facts::OWN_PARTS) {
            parts.entry(series.label("part")).or_default().push(series);
        }
        // Cache is whatever the other parts leave.
        parts.remove("active_cache");
        for (part, series) in parts {
            let means = sums.other_parts.entry(part.to_owned()).or_default();
            add_while_ready(means, &self.slow.held(series));
        }
    }

    fn add_peaks(&self, sums: &mut Sums, member: ContainerPast<'_>, usage: &Usage) {
        let highest = |mut peaks: Track, facts: &[Fact]| {
            for &fact in facts {
                self.usage.raise(&mut peaks, member.series(fact));
            }
            peaks
        };
        let between_samples = |fact| highest(self.usage.interpolated(member.series(fact)), &[fact]);
        let sampled = highest(
            usage.working_set.clone(),
            &[facts::WORKING_SET, facts::PEAK_WORKING_SET],
        );
        let [rss, cache, measured] =
            [facts::RSS, facts::CACHE, facts::PEAK_UNRECLAIMABLE].map(between_samples);
        for (frame, working_set) in sampled.iter() {
            let memory = Memory {
                working_set,
                rss: rss.get(frame),
                cache: cache.get(frame),
                measured_unreclaimable: measured.get(frame),
            };
            sums.peak_unreclaimable.raise(frame, memory.unreclaimable());
        }
        for (frame, value) in highest(sampled, &[facts::OWN_WORKING_SET_SPIKE]).iter() {
            sums.peak_working_set.raise(frame, value);
        }
    }

    fn add_resources(&self, sums: &mut Sums, member: ContainerPast<'_>, pod: &PodHistory) {
        for (means, fact) in [
            (&mut sums.cpu_request, facts::CPU_REQUEST),
            (&mut sums.memory_request, facts::REQUEST),
            (&mut sums.memory_limit, facts::LIMIT),
        ] {
            for (frame, value) in self.slow.held(member.series(fact)).iter() {
                if pod.state(frame).is_replica() {
                    means.add(frame, value);
                }
            }
        }
    }
}

impl Sums {
    fn into_history(self, name: &str) -> ContainerHistory {
        let working_set = self.working_set.into_track();
        let others = self.other_parts.into_iter();
        let others = others.map(|(part, means)| (part, means.into_track()));
        ContainerHistory {
            name: name.to_owned(),
            parts: parts(&working_set, self.rss.into_track(), others.collect()),
            mean: Usage {
                cpu: self.cpu.into_track(),
                working_set,
            },
            peak_working_set: self.peak_working_set,
            peak_unreclaimable: self.peak_unreclaimable,
            resources: Resources {
                cpu_request: self.cpu_request.into_track(),
                memory_request: self.memory_request.into_track(),
                memory_limit: self.memory_limit.into_track(),
            },
        }
    }
}

fn parts(working_set: &Track, rss: Track, others: Vec<(String, Track)>) -> Vec<(String, Track)> {
    if rss.is_empty() {
        return Vec::new();
    }
    let cache = Track::from_fn(working_set.frames(), |frame| {
        let known: f64 = others.iter().filter_map(|(_, part)| part.get(frame)).sum();
        Some((working_set.get(frame)? - rss.get(frame)? - known).max(0.0))
    });
    let mut parts = vec![(RSS.to_owned(), rss), (CACHE.to_owned(), cache)];
    parts.extend(others);
    parts
}
