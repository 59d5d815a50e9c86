//! The OOM kills in a window, in pods that are gone too.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::try_join_all;

use super::names;
use super::pods::workloads_by_pod;
use super::samples;
use super::table::{Filter, Row, Table, bytes};
use crate::memory::oom::incident::{Incident, Kill, Scope};
use crate::model::series::{Sample, Series, Window, timestamp};
use crate::model::workload::Workload;
use crate::past::history::owners::Owners;
use crate::sources::prometheus::{Matcher, Prometheus, PrometheusError};

const OOM_KILLED: &str = "OOMKilled";
/// Prometheus's own lookback, and the longest back-off before a restart.
const NEARBY_MILLIS: i64 = 300_000;
/// The recorder and the pod's status give one kill times that differ by this much.
const SAME_KILL_MILLIS: i64 = 3_000;
/// VictoriaMetrics takes 16 KiB in a query, and a pod's name is seldom over 100 bytes.
const PODS_IN_A_QUERY: usize = 100;
/// Each costs up to four queries.
const KILLS_WITH_SAMPLES: usize = 20;
/// The series that exist only for containers that were killed.
const SIGNS: [&str; 3] = [
    names::LAST_TERMINATED,
    names::TERMINATED,
    names::MEMGAP_LAST_OOM_TIME,
];
/// What else is read of those containers' pods.
const CIRCUMSTANCES: [&str; 11] = [
    names::POD_INFO,
    names::POD_STARTED,
    names::RESTARTS,
    names::WAITING,
    names::LAST_TERMINATED_TIME,
    names::REQUESTS,
    names::LIMITS,
    names::MEMGAP_OOMS,
    names::MEMGAP_LAST_OOM_LIMIT,
    names::MEMGAP_REQUEST,
    names::MEMGAP_LIMIT,
];

/// Newest first.
pub async fn load(
    store: &Prometheus,
    namespace: Option<&str>,
    window: Window,
) -> Result<Vec<Incident>, PrometheusError> {
    // A change at the window's start shows only beside the sample before it.
    let wider = Window::from_millis(window.start_millis() - NEARBY_MILLIS, window.end_millis());
    let mut table = Table::default();
    let signs = SIGNS.map(|metric| (metric, narrowed(store, metric, namespace)));
    read_into(&mut table, store, &signs, wider).await?;
    let pods: BTreeSet<String> = table.rows().map(|((_, pod), _)| pod.clone()).collect();
    if pods.is_empty() {
        return Ok(Vec::new());
    }
    for some in Vec::from_iter(pods).chunks(PODS_IN_A_QUERY) {
        let of_some = |metric| {
            (
                metric,
                narrowed(store, metric, namespace).one_of("pod", some),
            )
        };
        read_into(&mut table, store, &CIRCUMSTANCES.map(of_some), wider).await?;
    }
    let workloads = workloads_by_pod(&Owners::load(store, namespace, window).await?);

    let mut incidents = Vec::new();
    for (key, row) in table.rows() {
        let signs = SIGNS.iter().flat_map(|metric| row.all(metric, &[]));
        let containers: BTreeSet<&str> = signs.map(|sign| sign.label("container")).collect();
        let Workload { kind, name } = workloads.get(key).cloned().unwrap_or_default();
        for container in containers {
            let victim = Victim { row, container };
            let blank = Incident {
                namespace: key.0.clone(),
                pod: key.1.clone(),
                workload_kind: kind.clone(),
                workload: name.clone(),
                ..Incident::default()
            };
            let times = victim.kill_times().into_iter();
            let within = times.filter(|&millis| millis >= window.start_millis());
            incidents.extend(within.map(|millis| victim.incident(millis, blank.clone())));
        }
    }
    incidents.sort_by_key(|incident| Reverse(incident.kill.time));
    let newest = incidents.iter().take(KILLS_WITH_SAMPLES);
    let samples = try_join_all(newest.map(|incident| samples::before(store, incident))).await?;
    for (incident, samples) in incidents.iter_mut().zip(samples) {
        incident.samples = samples;
    }
    Ok(incidents)
}

fn narrowed(store: &Prometheus, metric: &str, namespace: Option<&str>) -> Matcher {
    let matcher = store.matcher(metric).in_namespace(namespace);
    match metric {
        names::LAST_TERMINATED | names::TERMINATED => matcher.equal("reason", OOM_KILLED),
        names::REQUESTS | names::LIMITS => matcher.equal("resource", "memory"),
        _ => matcher,
    }
}

async fn read_into(
    table: &mut Table,
    store: &Prometheus,
    queries: &[(&'static str, Matcher)],
    window: Window,
) -> Result<(), PrometheusError> {
    let asked = queries
        .iter()
        .map(|(_, matcher)| store.raw(matcher, window));
    for ((metric, _), mut answer) in queries.iter().zip(try_join_all(asked).await?) {
        // Before 2.0, kube-state-metrics has each reason for each container, at 0.
        if SIGNS.contains(metric) || *metric == names::WAITING {
            for series in &mut answer {
                series.samples.retain(|sample| sample.value > 0.0);
            }
            answer.retain(|series| !series.samples.is_empty());
        }
        table.add(metric, "pod", answer);
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Victim<'a> {
    row: &'a Row,
    container: &'a str,
}

impl<'a> Victim<'a> {
    /// memgap's times where it ran. It takes over from the last kill that a status showed when it started.
    fn kill_times(self) -> Vec<i64> {
        let recorded = self.samples(names::MEMGAP_LAST_OOM_TIME);
        let mut times: Vec<i64> = recorded.map(|sample| to_millis(sample.value)).collect();
        let first_recorded = times.iter().min().copied().unwrap_or(i64::MAX);
        let mut earlier = self.times_in_status();
        earlier.retain(|&millis| millis < first_recorded);
        times.extend(earlier);
        times.sort_unstable();
        times.dedup_by(|later, earlier| *later - *earlier <= SAME_KILL_MILLIS);
        times
    }

    fn times_in_status(self) -> Vec<i64> {
        let ends = self.samples(names::LAST_TERMINATED_TIME);
        let mut times: Vec<i64> = ends
            .filter(|end| self.is_set(names::LAST_TERMINATED, end.millis))
            .map(|end| to_millis(end.value))
            .collect();
        let has_exact_times = !times.is_empty();
        // Each job has its own scrape times, so one is enough. Each pod of a name has its own count.
        let restarts = self.series(names::RESTARTS, &[]);
        let job = restarts.first().map(|series| series.label("job"));
        for counter in restarts
            .iter()
            .filter(|series| Some(series.label("job")) == job)
        {
            if !has_exact_times {
                times.extend(self.times_by_restarts(counter));
            }
            times.extend(self.final_kill(counter));
        }
        times
    }

    /// The reason stays until the next termination, so only the restarts tell how many there were. A container that
    /// waits for its restart has been killed already.
    fn times_by_restarts(self, counter: &Series) -> Vec<i64> {
        let mut first_seen = BTreeMap::new();
        for sample in &counter.samples {
            if self.is_set(names::LAST_TERMINATED, sample.millis) {
                let is_down = self.is_set(names::WAITING, sample.millis);
                let terminations = sample.value as u64 + u64::from(is_down);
                first_seen.entry(terminations).or_insert(sample.millis);
            }
        }
        // A pod that was there before its first sample may have been killed at any time until then.
        if let Some(first) = counter.samples.first()
            && !self.was_created_shortly_before(first.millis)
        {
            first_seen.retain(|_, millis| *millis > first.millis);
        }
        first_seen.into_values().collect()
    }

    /// Of a container that is not restarted, as in a Job. It never gets a last state.
    fn final_kill(self, counter: &Series) -> Option<i64> {
        let samples = counter.samples.iter().rev();
        let since = samples.take_while(|sample| self.is_set(names::TERMINATED, sample.millis));
        let millis = since.last()?.millis;
        let saw_it_alive = counter.samples.first()?.millis < millis;
        (saw_it_alive || self.was_created_shortly_before(millis)).then_some(millis)
    }

    fn was_created_shortly_before(self, millis: i64) -> bool {
        let mut starts = self.row.all(names::POD_STARTED, &[]).into_iter();
        let started = starts.find_map(|series| series.at(millis, 0));
        started.is_some_and(|seconds| millis - to_millis(seconds) <= NEARBY_MILLIS)
    }

    fn incident(self, millis: i64, blank: Incident) -> Incident {
        let recorded_limit = self.next_after(names::MEMGAP_LAST_OOM_LIMIT, millis);
        let limit = recorded_limit.or(self.around([names::MEMGAP_LIMIT, names::LIMITS], millis));
        let request = self.around([names::MEMGAP_REQUEST, names::REQUESTS], millis);
        Incident {
            node: self.node(millis).to_owned(),
            container: self.container.to_owned(),
            kill: Kill {
                time: timestamp(millis - millis % 1000),
                scope: self.scope(millis).unwrap_or_default(),
                limit_bytes: limit.map(bytes),
                ..Kill::default()
            },
            request_bytes: request.map(bytes),
            ..blank
        }
    }

    /// The one whose counter rose at the next scrape.
    fn scope(self, millis: i64) -> Option<Scope> {
        Scope::ALL.into_iter().find(|scope| {
            let counters = self.series(names::MEMGAP_OOMS, &[("scope", scope.label())]);
            counters.into_iter().any(|counter| {
                let before = counter.at(millis, NEARBY_MILLIS).unwrap_or(0.0);
                first_after(counter, millis).is_some_and(|after| after > before)
            })
        })
    }

    /// A StatefulSet's pod may have been on several.
    fn node(self, millis: i64) -> &'a str {
        let mut all = self.series(names::MEMGAP_LAST_OOM_TIME, &[]);
        all.extend(self.row.all(names::POD_INFO, &[]));
        all.retain(|series| !series.label("node").is_empty());
        let then = all
            .iter()
            .find(|series| first_after(series, millis - 1).is_some());
        then.or(all.first())
            .map_or("", |series| series.label("node"))
    }

    /// What was in force then, and not what it was raised to afterwards.
    fn around(self, metrics: [&str; 2], millis: i64) -> Option<f64> {
        let mut all = metrics.iter().flat_map(|metric| self.series(metric, &[]));
        let before = all.find_map(|series| series.at(millis, NEARBY_MILLIS));
        before.or_else(|| self.next_after(metrics[1], millis))
    }

    fn next_after(self, metric: &str, millis: i64) -> Option<f64> {
        let mut all = self.series(metric, &[]).into_iter();
        all.find_map(|series| first_after(series, millis))
    }

    /// Whether the scrape at that very time had the series.
    fn is_set(self, metric: &str, millis: i64) -> bool {
        let mut all = self.series(metric, &[]).into_iter();
        all.any(|series| series.at(millis, 0).is_some())
    }

    fn samples(self, metric: &str) -> impl Iterator<Item = &'a Sample> {
        let all = self.series(metric, &[]).into_iter();
        all.flat_map(|series| &series.samples)
    }

    fn series(self, metric: &str, filter: Filter<'_>) -> Vec<&'a Series> {
        let mut all = self.row.all(metric, filter);
        all.retain(|series| series.label("container") == self.container);
        all
    }
}

fn first_after(series: &Series, millis: i64) -> Option<f64> {
    let index = series
        .samples
        .partition_point(|sample| sample.millis <= millis);
    let sample = series.samples.get(index)?;
    (sample.millis - millis <= NEARBY_MILLIS).then_some(sample.value)
}

/// Within the times that can be written, so that no sum overflows.
fn to_millis(seconds: f64) -> i64 {
    timestamp((seconds * 1000.0) as i64).as_millisecond()
}
