//! Made-up pasts, as cAdvisor, kube-state-metrics and memgap's exporter would show them.
//!
//! Sizes are in MiB, and times in seconds from `END`, so negative.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use jiff::Timestamp;

use crate::prometheus::Store;
use crate::support::{self, MIB};

const END: i64 = 1_780_272_000;
pub const MINUTE: i64 = 60;
pub const HOUR: i64 = 3600;
pub const DAY: i64 = 86_400;
pub const OOM_KILLED: &str = "OOMKilled";
/// How long memgap's count outlives a pod.
const COUNT_KEPT: i64 = 15 * MINUTE;

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub name: String,
    /// As in `Deployment/web`.
    pub owner: String,
    pub containers: Vec<Container>,
    /// When its object was deleted.
    pub until: i64,
    pub is_evicted: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Container {
    pub name: &'static str,
    pub role: Role,
    pub request: u64,
    pub limit: u64,
    pub rss: u64,
    pub kernel: u64,
    pub cache: u64,
    pub runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Regular,
    Init,
    Sidecar,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub time: Range<i64>,
    /// Empty while it runs.
    pub reason: &'static str,
}

/// Samples by series and second.
pub struct Past {
    samples: BTreeMap<String, BTreeMap<i64, i64>>,
    scrapes: Vec<i64>,
}

impl Pod {
    pub fn new(name: &str, owner: &str, containers: Vec<Container>) -> Self {
        Self {
            name: name.to_owned(),
            owner: owner.to_owned(),
            containers,
            ..Self::default()
        }
    }

    fn runs(&self) -> impl Iterator<Item = &Run> {
        self.containers.iter().flat_map(|each| &each.runs)
    }

    fn life(&self) -> RangeInclusive<i64> {
        self.runs().map(|run| run.time.start).min().unwrap()..=self.until
    }

    fn last_end(&self) -> i64 {
        self.runs().map(|run| run.time.end).max().unwrap()
    }
}

impl Container {
    /// It holds 100Mi of RSS.
    pub fn new(name: &'static str, (request, limit): (u64, u64), runs: Vec<Run>) -> Self {
        Self {
            name,
            request,
            limit,
            rss: 100,
            runs,
            ..Self::default()
        }
    }

    pub fn kills(&self) -> impl Iterator<Item = i64> {
        let killed = self.runs.iter().filter(|run| run.reason == OOM_KILLED);
        killed.map(|run| run.time.end)
    }
}

impl Run {
    pub fn since(start: i64) -> Self {
        Self::ended(start..1, "")
    }

    pub fn ended(time: Range<i64>, reason: &'static str) -> Self {
        Self { time, reason }
    }
}

impl Past {
    pub fn scraped(since: i64, every: i64) -> Self {
        Self {
            samples: BTreeMap::new(),
            scrapes: (since..=0).step_by(every as usize).collect(),
        }
    }

    /// Without memgap's series.
    pub fn pod(&mut self, pod: &Pod) -> &mut Self {
        self.state_metrics(pod);
        for container in &pod.containers {
            self.statuses(pod, container);
            self.cadvisor(pod, container);
        }
        self
    }

    pub fn add(
        &mut self,
        metric: &str,
        labels: &str,
        time: RangeInclusive<i64>,
        value: impl Fn(i64) -> i64,
    ) {
        let scrapes = self.scrapes.iter().filter(|second| time.contains(second));
        let series = self
            .samples
            .entry(format!("{metric}{{namespace=\"shop\",{labels}}}"));
        series
            .or_default()
            .extend(scrapes.map(|&second| (second, value(second))));
    }

    /// Takes away the samples of some time from the series whose names begin so.
    pub fn lose(&mut self, prefix: &str, time: RangeInclusive<i64>) -> &mut Self {
        let lost = self
            .samples
            .iter_mut()
            .filter(|(series, _)| series.starts_with(prefix));
        lost.for_each(|(_, samples)| samples.retain(|second, _| !time.contains(second)));
        self
    }

    /// A second job scrapes all of it, a little earlier.
    pub fn double(&mut self) {
        for (series, samples) in self.samples.clone() {
            let earlier = samples
                .into_iter()
                .map(|(second, value)| (second - 1, value));
            self.samples
                .insert(series.replace('}', ",job=\"second\"}"), earlier.collect());
        }
    }

    pub fn lines(&self) -> String {
        let mut lines = String::new();
        for (series, samples) in &self.samples {
            for (second, value) in samples {
                lines += &format!("{series} {value} {}\n", END + second);
            }
        }
        lines
    }

    pub fn serve(&self) -> Store {
        Store::of_recording(&self.lines())
    }

    fn state_metrics(&mut self, pod: &Pod) {
        let key = format!("pod={:?}", pod.name);
        let (kind, name) = pod.owner.split_once('/').unwrap();
        let owned_by = |kind, name| {
            format!("owner_kind={kind:?},owner_name={name:?},owner_is_controller=\"true\"")
        };
        let (between, _) = pod.name.rsplit_once('-').unwrap();
        let own = match kind {
            "Deployment" => {
                let labels = format!("replicaset={between:?},{}", owned_by(kind, name));
                self.add("kube_replicaset_owner", &labels, pod.life(), |_| 1);
                owned_by("ReplicaSet", between)
            }
            "CronJob" => {
                let labels = format!("job_name={between:?},{}", owned_by(kind, name));
                self.add("kube_job_owner", &labels, pod.life(), |_| 1);
                owned_by("Job", between)
            }
            _ => owned_by(kind, name),
        };
        self.add("kube_pod_owner", &format!("{key},{own}"), pod.life(), |_| 1);
        self.add(
            "kube_pod_info",
            &format!("{key},node=\"n1\""),
            pod.life(),
            |_| 1,
        );
        self.add("kube_pod_start_time", &key, pod.life(), |_| {
            END + pod.life().start()
        });
        if pod.is_evicted {
            let is_over = |now| i64::from(now >= pod.last_end());
            self.add(
                "kube_pod_status_reason",
                &format!("{key},reason=\"Evicted\""),
                pod.life(),
                is_over,
            );
        }
    }

    fn statuses(&mut self, pod: &Pod, container: &Container) {
        let is_regular = container.role == Role::Regular;
        let prefix = if is_regular {
            "kube_pod_container"
        } else {
            "kube_pod_init_container"
        };
        let key = format!("pod={:?},container={:?}", pod.name, container.name);
        let mut add = |metric: &str, labels: &str, time, value: &dyn Fn(i64) -> i64| {
            self.add(
                &format!("{prefix}_{metric}"),
                &format!("{key}{labels}"),
                time,
                value,
            );
        };
        let policy = if container.role == Role::Sidecar {
            ",restart_policy=\"Always\""
        } else {
            ""
        };
        add("info", policy, pod.life(), &|_| 1);
        for (metric, size) in [
            ("resource_requests", container.request),
            ("resource_limits", container.limit),
        ] {
            add(metric, ",resource=\"memory\"", pod.life(), &|_| bytes(size));
        }
        let runs = &container.runs;
        let restarts = |now| runs[1..].iter().filter(|run| run.time.start <= now).count() as i64;
        add("status_restarts_total", "", pod.life(), &restarts);

        let (last, restarted) = runs.split_last().unwrap();
        for (index, run) in restarted.iter().enumerate() {
            let (ended, reason) = (run.time.end, format!(",reason={:?}", run.reason));
            let until = restarted
                .get(index + 1)
                .map_or(pod.until, |next| next.time.end - 1);
            add(
                "status_last_terminated_reason",
                &reason,
                ended..=until,
                &|_| 1,
            );
            if is_regular {
                add(
                    "status_last_terminated_timestamp",
                    "",
                    ended..=until,
                    &|_| END + ended,
                );
            }
            let back_off = ended..=runs[index + 1].time.start - 1;
            add(
                "status_waiting_reason",
                ",reason=\"CrashLoopBackOff\"",
                back_off,
                &|_| 1,
            );
        }
        if !last.reason.is_empty() {
            let reason = format!(",reason={:?}", last.reason);
            add(
                "status_terminated_reason",
                &reason,
                last.time.end..=pod.until,
                &|_| 1,
            );
        }
    }

    fn cadvisor(&mut self, pod: &Pod, container: &Container) {
        let Container {
            name,
            rss,
            kernel,
            cache,
            ..
        } = *container;
        for (number, run) in container.runs.iter().enumerate() {
            let labels = format!("pod={:?},container={name:?},id=\"/{number}\"", pod.name);
            for (metric, size) in [
                ("working_set_bytes", rss + kernel + cache),
                ("rss", rss),
                ("cache", cache),
            ] {
                let alive = run.time.start..=run.time.end - 1;
                self.add(
                    &format!("container_memory_{metric}"),
                    &labels,
                    alive,
                    |_| bytes(size),
                );
            }
        }
    }

    /// `scope` is that of all its kills.
    pub fn memgap(&mut self, pod: &Pod, scope: &str) -> &mut Self {
        let (kind, workload) = pod.owner.split_once('/').unwrap();
        for container in &pod.containers {
            let Container {
                name,
                rss,
                kernel,
                cache,
                ..
            } = *container;
            let key = format!(
                "node=\"n1\",pod={:?},workload_kind={kind:?},workload={workload:?},container={name:?}",
                pod.name
            );
            for (metric, size) in [
                ("kubelet_wss", rss + kernel + cache),
                ("rss", rss),
                ("cache", cache),
                ("unreclaimable", rss + kernel),
                ("request", container.request),
                ("limit", container.limit),
            ] {
                for run in &container.runs {
                    let alive = run.time.start..=run.time.end - 1;
                    self.add(
                        &format!("memgap_container_{metric}_bytes"),
                        &key,
                        alive,
                        |_| bytes(size),
                    );
                }
            }
            let until = |now| container.kills().filter(move |&kill| kill <= now);
            let (counted, kept) = (
                format!("{key},scope={scope:?}"),
                *pod.life().start()..=pod.until + COUNT_KEPT,
            );
            self.add("memgap_container_ooms_total", &counted, kept, |now| {
                until(now).count() as i64
            });
            if let Some(first) = container.kills().next() {
                let last = |now| END + until(now).last().unwrap();
                self.add(
                    "memgap_container_last_oom_timestamp_seconds",
                    &key,
                    first..=pod.until,
                    last,
                );
                self.add(
                    "memgap_container_last_oom_limit_bytes",
                    &key,
                    first..=pod.until + COUNT_KEPT,
                    |_| bytes(container.limit),
                );
            }
        }
        self
    }
}

fn bytes(mebibytes: u64) -> i64 {
    (mebibytes * MIB) as i64
}

pub fn time(second: i64) -> String {
    Timestamp::from_second(END + second).unwrap().to_string()
}

/// `line` is a command with its flags.
pub fn ask(store: &Store, line: &str) -> support::Run {
    support::run(&format!(
        "{line} -n shop --prometheus {} --until {}",
        store.url,
        time(0)
    ))
}
