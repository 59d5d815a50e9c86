//! Pods' made-up pasts, as cAdvisor and kube-state-metrics would give them. Sizes are in Mi, and times in seconds from
//! the end of the window.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::RangeInclusive;
use std::rc::Rc;

use crate::prometheus::Store;
use crate::support::MIB;

pub const END: i64 = 1_780_272_000;
/// The flags that go with the store.
pub const UNTIL_END: &str = "-n shop --until 2026-06-01T00:00:00Z";
pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 3600;
pub const DAY: i64 = 86_400;

/// By the age of a run, in seconds.
type Curve = Rc<dyn Fn(f64) -> f64>;

/// From a container's start to its end.
#[derive(Clone)]
pub struct Life {
    pub start: i64,
    pub end: i64,
    pub rss: Curve,
    pub cache: Curve,
    pub kernel: f64,
    /// The reason in its status. Empty if it still runs.
    pub ended_by: &'static str,
    pub high_water_mark: Option<f64>,
}

#[derive(Clone)]
pub struct Container {
    pub name: &'static str,
    pub request: Option<u64>,
    pub limit: Option<u64>,
    pub lives: Vec<Life>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Regular,
    Init,
    Sidecar,
}

pub struct Pod {
    pub name: String,
    /// As in `Deployment/web`.
    pub owner: String,
    pub containers: Vec<Container>,
    /// How long its object lasts, if that is longer than its containers.
    pub until: Option<i64>,
    pub scrape_seconds: i64,
    pub is_evicted: bool,
}

/// Samples by series and time.
#[derive(Default)]
pub struct Past(BTreeMap<String, BTreeMap<i64, f64>>);

impl Life {
    pub fn new(start: i64, end: i64, rss: impl Fn(f64) -> f64 + 'static) -> Self {
        Self {
            start,
            end,
            rss: Rc::new(rss),
            cache: Rc::new(|_| 2.0),
            kernel: 0.0,
            ended_by: "",
            high_water_mark: None,
        }
    }

    pub fn ended_by(self, ended_by: &'static str) -> Self {
        Self { ended_by, ..self }
    }

    /// One life after another from `start`, each of `length` and each but the last OOM killed.
    pub fn killed_each(
        length: i64,
        start: i64,
        rss: impl Fn(f64) -> f64 + Copy + 'static,
    ) -> Vec<Self> {
        let starts = (start..0).step_by(length as usize);
        let life = |start: i64| match start + length {
            next @ ..0 => Self::new(start, next - 10, rss).ended_by("OOMKilled"),
            _ => Self::new(start, 0, rss),
        };
        starts.map(life).collect()
    }
}

impl Container {
    pub fn app(request: u64, limit: impl Into<Option<u64>>, lives: impl Into<Vec<Life>>) -> Self {
        Self {
            name: "app",
            request: Some(request),
            limit: limit.into(),
            lives: lives.into(),
            role: Role::Regular,
        }
    }
}

impl Pod {
    pub fn new(name: &str, owner: &str, containers: impl Into<Vec<Container>>) -> Self {
        Self {
            name: name.to_owned(),
            owner: owner.to_owned(),
            containers: containers.into(),
            until: None,
            scrape_seconds: 300,
            is_evicted: false,
        }
    }

    pub fn scraped_each(self, scrape_seconds: i64) -> Self {
        Self {
            scrape_seconds,
            ..self
        }
    }

    pub fn scrapes(&self, from: i64, to: i64) -> Vec<i64> {
        let first = from + (-from).rem_euclid(self.scrape_seconds);
        (first..=to).step_by(self.scrape_seconds as usize).collect()
    }
}

impl Past {
    pub fn of(pods: impl IntoIterator<Item = Pod>) -> Self {
        let mut past = Self::default();
        pods.into_iter().for_each(|pod| past.add_pod(&pod));
        past
    }

    /// `labels` is as in `pod="web-0",container="app"`.
    pub fn add(&mut self, metric: &str, labels: &str, times: &[i64], value: impl Fn(i64) -> f64) {
        let series = self
            .0
            .entry(format!("{metric}{{namespace=\"shop\",{labels}}}"));
        let samples = times.iter().map(|&time| (time, value(time).round()));
        series.or_default().extend(samples);
    }

    pub fn without(mut self, prefix: &str) -> Self {
        self.0.retain(|series, _| !series.starts_with(prefix));
        self
    }

    /// The series whose names begin so lose their samples of some time.
    pub fn with_gap(mut self, prefix: &str, gap: RangeInclusive<i64>) -> Self {
        let all = self.0.iter_mut();
        for (_, samples) in all.filter(|(series, _)| series.starts_with(prefix)) {
            samples.retain(|time, _| !gap.contains(time));
        }
        self
    }

    /// A second job scrapes all of it, a little earlier.
    pub fn doubled(mut self) -> Self {
        for (series, samples) in self.0.clone() {
            let earlier = samples.into_iter().map(|(time, value)| (time - 1, value));
            let series = series.replace('}', ",job=\"second\"}");
            self.0.insert(series, earlier.collect());
        }
        self
    }

    /// As OpenMetrics, without its last line.
    pub fn lines(&self) -> String {
        let mut lines = String::new();
        for (series, samples) in &self.0 {
            for (time, value) in samples {
                writeln!(lines, "{series} {value} {}", END + time).unwrap();
            }
        }
        lines
    }

    pub fn store(&self) -> Store {
        Store::of_recording(&self.lines())
    }

    pub fn add_pod(&mut self, pod: &Pod) {
        let lives = || pod.containers.iter().flat_map(|each| &each.lives);
        let start = lives().map(|life| life.start).min().unwrap();
        let last = lives().max_by_key(|life| life.end).unwrap();
        let until = pod.until.unwrap_or(last.end);
        let (times, key) = (pod.scrapes(start, until), format!("pod={:?}", pod.name));
        self.add_owners(pod, &times);
        self.add(
            "kube_pod_info",
            &format!("{key},node=\"node-1\""),
            &times,
            |_| 1.0,
        );
        self.add("kube_pod_start_time", &key, &times, |_| {
            (END + start) as f64
        });

        let is_starting = pod.containers.iter().all(|each| each.role != Role::Regular);
        let has_failed = pod.is_evicted || last.ended_by == "OOMKilled";
        let phase_at = |time| match (is_starting, time <= last.end, has_failed) {
            (true, ..) => "Pending",
            (_, true, _) => "Running",
            (.., true) => "Failed",
            _ => "Succeeded",
        };
        for phase in [phase_at(start), phase_at(until)] {
            let labels = format!("{key},phase={phase:?}");
            self.add("kube_pod_status_phase", &labels, &times, |time| {
                (phase_at(time) == phase).into()
            });
        }
        if pod.is_evicted {
            let labels = format!("{key},reason=\"Evicted\"");
            self.add("kube_pod_status_reason", &labels, &times, |time| {
                (time > last.end).into()
            });
        }
        for container in &pod.containers {
            let labels = format!("{key},container={:?}", container.name);
            self.add_status(container, &labels, &times);
            for (number, life) in container.lives.iter().enumerate() {
                let labels = format!("{labels},id=\"/{}/{number}\"", pod.name);
                self.add_usage(life, &labels, &pod.scrapes(life.start, life.end));
            }
        }
    }

    fn add_owners(&mut self, pod: &Pod, times: &[i64]) {
        let mut owned = |metric: &str, own: String, (kind, name): (&str, &str)| {
            let labels = format!(
                "{own},owner_kind={kind:?},owner_name={name:?},owner_is_controller=\"true\""
            );
            self.add(metric, &labels, times, |_| 1.0);
        };
        let workload = pod.owner.split_once('/').unwrap();
        let (parent, _) = pod.name.rsplit_once('-').unwrap();
        let owner = match workload.0 {
            "Deployment" => {
                owned(
                    "kube_replicaset_owner",
                    format!("replicaset={parent:?}"),
                    workload,
                );
                ("ReplicaSet", parent)
            }
            "CronJob" => {
                owned("kube_job_owner", format!("job_name={parent:?}"), workload);
                ("Job", parent)
            }
            _ => workload,
        };
        owned("kube_pod_owner", format!("pod={:?}", pod.name), owner);
    }

    fn add_status(&mut self, container: &Container, labels: &str, times: &[i64]) {
        let prefix = if container.role != Role::Regular {
            "kube_pod_init_container"
        } else {
            "kube_pod_container"
        };
        let policy = if container.role == Role::Sidecar {
            "Always"
        } else {
            ""
        };
        let info = format!("{labels},restart_policy={policy:?}");
        self.add(&format!("{prefix}_info"), &info, times, |_| 1.0);
        for (setting, size) in [("requests", container.request), ("limits", container.limit)] {
            if let Some(size) = size {
                let labels = format!("{labels},resource=\"memory\",unit=\"byte\"");
                self.add(
                    &format!("{prefix}_resource_{setting}"),
                    &labels,
                    times,
                    |_| (size * MIB) as f64,
                );
            }
        }
        let restarts = |time| {
            container.lives[1..]
                .iter()
                .filter(|life| life.start <= time)
                .count()
        };
        self.add(
            &format!("{prefix}_status_restarts_total"),
            labels,
            times,
            |time| restarts(time) as f64,
        );

        let (last, earlier) = container.lives.split_last().unwrap();
        for &time in times {
            if let Some(life) = earlier.iter().rfind(|life| life.end <= time) {
                let with_reason = format!("{labels},reason={:?}", life.ended_by);
                self.add(
                    &format!("{prefix}_status_last_terminated_reason"),
                    &with_reason,
                    &[time],
                    |_| 1.0,
                );
                if container.role == Role::Regular {
                    let metric = "kube_pod_container_status_last_terminated_timestamp";
                    self.add(metric, labels, &[time], |_| (END + life.end) as f64);
                }
            }
            let mut pauses = container.lives.windows(2);
            if pauses.any(|pair| (pair[0].end..pair[1].start).contains(&time)) {
                let backs_off = format!("{labels},reason=\"CrashLoopBackOff\"");
                self.add(
                    &format!("{prefix}_status_waiting_reason"),
                    &backs_off,
                    &[time],
                    |_| 1.0,
                );
            }
            if !last.ended_by.is_empty() && last.end <= time {
                let with_reason = format!("{labels},reason={:?}", last.ended_by);
                self.add(
                    &format!("{prefix}_status_terminated_reason"),
                    &with_reason,
                    &[time],
                    |_| 1.0,
                );
            }
        }
    }

    fn add_usage(&mut self, life: &Life, labels: &str, times: &[i64]) {
        let at = |curve: &Curve, time: i64| curve((time - life.start) as f64) * MIB as f64;
        let (rss, cache) = (|time| at(&life.rss, time), |time| at(&life.cache, time));
        self.add("container_memory_rss", labels, times, rss);
        self.add("container_memory_cache", labels, times, cache);
        self.add(
            "container_memory_working_set_bytes",
            labels,
            times,
            |time| rss(time) + cache(time) + life.kernel * MIB as f64,
        );
        self.add("container_start_time_seconds", labels, times, |_| {
            (END + life.start) as f64
        });
        if let Some(peak) = life.high_water_mark {
            self.add("container_memory_max_usage_bytes", labels, times, |_| {
                peak * MIB as f64
            });
        }
    }
}
