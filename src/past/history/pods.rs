//! Each pod's state and usage at each frame, and their sums by container.

use std::collections::{BTreeMap, BTreeSet};

use super::fetch::Recorded;
use super::metrics;
use super::owners::OwnedPod;
use super::resample::Resampler;
use crate::model::history::grid::Grid;
use crate::model::history::pods::{CACHE, ContainerHistory, PodHistory, PodState, RSS, Usage};
use crate::model::history::track::{Means, Track};
use crate::model::series::Series;

/// Reads the pods of one workload.
pub struct Pods<'a> {
    recorded: &'a Recorded,
    owned: &'a [OwnedPod],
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

/// One container of one pod.
#[derive(Clone, Copy)]
struct Member<'a> {
    pod: &'a str,
    container: &'a str,
}

impl<'a> Pods<'a> {
    pub fn new(recorded: &'a Recorded, owned: &'a [OwnedPod], grid: Grid) -> Self {
        let like = |metric| {
            let all = owned.iter().flat_map(|pod| recorded.of(metric, &pod.name));
            Resampler::like(all, grid)
        };
        Self {
            recorded,
            owned,
            state: like(metrics::POD_READY),
            usage: like(metrics::WORKING_SET),
            slow: like(metrics::REQUESTS),
        }
    }

    /// The pods are in the order of `owned`.
    pub fn read(&self) -> (Vec<PodHistory>, Vec<ContainerHistory>) {
        let mut pods: Vec<PodHistory> = Vec::new();
        for pod in self.owned {
            pods.push(self.life(&pod.name));
        }
        let mut containers = Vec::new();
        for container in self.lasting_containers() {
            let mut sums = Sums::default();
            for (pod, owned) in pods.iter_mut().zip(self.owned) {
                let member = Member {
                    pod: &owned.name,
                    container,
                };
                let usage = self.usage_of(member, pod);
                self.add_usage(&mut sums, member, pod, &usage);
                self.add_peaks(&mut sums, member, &usage);
                self.add_resources(&mut sums, member, pod);
                pod.usage.push(usage);
            }
            containers.push(sums.into_history(container));
        }
        (pods, containers)
    }

    /// All but the init containers that finish before the others start.
    fn lasting_containers(&self) -> BTreeSet<&'a str> {
        let of_all = |metric| {
            let pods = self.owned.iter();
            pods.flat_map(move |pod| self.recorded.of(metric, &pod.name))
        };
        let mut names = BTreeSet::new();
        for series in of_all(metrics::WORKING_SET).chain(of_all(metrics::REQUESTS)) {
            names.insert(series.label("container"));
        }
        for init in of_all(metrics::INIT_INFO) {
            if init.label("restart_policy") != "Always" {
                names.remove(init.label("container"));
            }
        }
        names
    }

    fn life(&self, pod: &str) -> PodHistory {
        let of_pod = |metric| self.recorded.of(metric, pod);
        let in_phase = |phases: &[&str]| {
            let mut track = Track::default();
            for series in of_pod(metrics::POD_PHASE) {
                if phases.contains(&series.label("phase")) {
                    for (frame, value) in self.state.nearest([series]).iter() {
                        track.raise(frame, value);
                    }
                }
            }
            track
        };
        let (pending, finished) = (in_phase(&["Pending"]), in_phase(&["Succeeded", "Failed"]));
        let ready = self.state.nearest(of_pod(metrics::POD_READY));
        let deleted = self.state.nearest(of_pod(metrics::POD_DELETED));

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
    fn creations(&self, pod: &str, first_frame: usize) -> Vec<i64> {
        for metric in [metrics::POD_CREATED, metrics::POD_STARTED] {
            let all = self.recorded.of(metric, pod).iter();
            let samples = all.flat_map(|series| &series.samples);
            let seconds: BTreeSet<u32> = samples.map(|sample| sample.value as u32).collect();
            if !seconds.is_empty() {
                return seconds.into_iter().map(i64::from).collect();
            }
        }
        vec![self.state.grid.second(first_frame)]
    }

    /// Only while the pod was there: cAdvisor can go on reporting a dead one.
    fn usage_of(&self, member: Member<'_>, pod: &PodHistory) -> Usage {
        let is_ready = |frame| pod.state(frame) == PodState::Ready;
        let working_set = self.series(metrics::WORKING_SET, member);
        let working_set = self.usage.interpolated(working_set);
        // What a pod burns while it starts is no part of the load.
        let counters = self.series(metrics::CPU_SECONDS, member);
        let mut cpu = self.usage.rate(counters, is_ready);
        let rates = self.series(metrics::CPU_CORES, member);
        for (frame, cores) in self.usage.interpolated(rates).iter() {
            if is_ready(frame.saturating_sub(1)) && working_set.get(frame).is_some() {
                cpu.set(frame, cores);
            }
        }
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

    fn add_usage(&self, sums: &mut Sums, member: Member<'_>, pod: &PodHistory, usage: &Usage) {
        let add_while_ready = |means: &mut Means, track: &Track| {
            for (frame, value) in track.iter() {
                if pod.state(frame) == PodState::Ready {
                    means.add(frame, value);
                }
            }
        };
        add_while_ready(&mut sums.cpu, &usage.cpu);
        add_while_ready(&mut sums.working_set, &usage.working_set);
        let rss = self.usage.interpolated(self.series(metrics::RSS, member));
        add_while_ready(&mut sums.rss, &rss);
        for (frame, value) in rss.iter() {
            sums.peak_unreclaimable.raise(frame, value);
        }

        let mut parts: BTreeMap<&str, Vec<&Series>> = BTreeMap::new();
        for series in self.series(metrics::MEMGAP_PARTS, member) {
            parts.entry(series.label("part")).or_default().push(series);
        }
        // Cache is whatever the other parts leave.
        parts.remove("active_cache");
        for (part, series) in parts {
            let means = sums.other_parts.entry(part.to_owned()).or_default();
            add_while_ready(means, &self.slow.held(series));
        }
    }

    fn add_peaks(&self, sums: &mut Sums, member: Member<'_>, usage: &Usage) {
        for (frame, value) in usage.working_set.iter() {
            sums.peak_working_set.raise(frame, value);
        }
        for metric in [
            metrics::WORKING_SET,
            metrics::WORKING_SET_PEAK,
            metrics::MEMGAP_WORKING_SET_SPIKE,
        ] {
            let series = self.series(metric, member);
            self.usage.raise(&mut sums.peak_working_set, series);
        }
        for metric in [
            metrics::RSS,
            metrics::MEMGAP_UNRECLAIMABLE,
            metrics::MEMGAP_UNRECLAIMABLE_SPIKE,
        ] {
            let series = self.series(metric, member);
            self.usage.raise(&mut sums.peak_unreclaimable, series);
        }
    }

    fn add_resources(&self, sums: &mut Sums, member: Member<'_>, pod: &PodHistory) {
        let requests = [metrics::REQUESTS, metrics::INIT_REQUESTS];
        let limits = [metrics::LIMITS, metrics::INIT_LIMITS];
        for (means, metrics, resource) in [
            (&mut sums.cpu_request, requests, "cpu"),
            (&mut sums.memory_request, requests, "memory"),
            (&mut sums.memory_limit, limits, "memory"),
        ] {
            let all = metrics.into_iter();
            let all = all.flat_map(|metric| self.series(metric, member));
            let series = all.filter(|series| series.label("resource") == resource);
            for (frame, value) in self.slow.held(series).iter() {
                if pod.state(frame).is_replica() {
                    means.add(frame, value);
                }
            }
        }
    }

    fn series(&self, metric: &str, member: Member<'_>) -> Vec<&'a Series> {
        let all = self.recorded.of(metric, member.pod).iter();
        all.filter(|series| series.label("container") == member.container)
            .collect()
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
            cpu_request: self.cpu_request.into_track(),
            memory_request: self.memory_request.into_track(),
            memory_limit: self.memory_limit.into_track(),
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
