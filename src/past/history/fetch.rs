//! The queries for some HPAs of one namespace.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use futures_util::future::try_join_all;

use super::listing::Listed;
use super::metrics::{self, HPA_LABEL};
use super::owners::{OwnedPod, Owners};
use crate::model::history::grid::Grid;
use crate::model::series::{Series, Window, millis};
use crate::sources::prometheus::{Matcher, Prometheus, PrometheusError, range};

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(86_400);
/// The controller's own period.
const RAW_FRAME_SECONDS: i64 = 15;
/// A frame at the edge of a window needs the samples on both sides of it.
const RAW_MARGIN: Duration = Duration::from_secs(120);
const MOST_RAW_HPA_DAYS: f64 = 5.0;
const MOST_FINE_HPA_DAYS: f64 = 150.0;
/// Requests and the like are read at every so many steps.
const SLOW_STEPS: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// Every sample as it was scraped.
    Raw,
    /// One value for each step, but every sample of the replicas, so that no scaling event is lost.
    StepWithEvents(Duration),
    /// One value for each step.
    Step(Duration),
}

/// The answers, by metric and then by the HPA, workload or pod that each series is about.
#[derive(Default)]
pub struct Recorded(HashMap<String, HashMap<String, Vec<Series>>>);

/// How a series is read when not every sample is.
#[derive(Clone, Copy)]
enum Reading {
    Replicas,
    Gauge,
    /// Only while it isn't 0, which is seldom.
    Flag,
    /// It seldom changes, so it is read in steps at any resolution.
    Slow,
    /// The highest sample of each step.
    Peak,
    Rate,
}

struct Query {
    key: &'static str,
    matcher: Matcher,
    reading: Reading,
}

impl Resolution {
    /// The finest that keeps the answers small, for so many HPAs.
    pub fn for_window(window: Window, hpas: usize) -> Self {
        let length = window.length();
        let days = length.as_secs_f64() / DAY.as_secs_f64();
        let hpa_days = days * hpas as f64;
        if days <= 1.0 && hpa_days <= MOST_RAW_HPA_DAYS {
            Self::Raw
        } else if days <= 15.0 && hpa_days <= MOST_FINE_HPA_DAYS {
            Self::StepWithEvents(MINUTE)
        } else {
            Self::StepWithEvents(MINUTE * 5)
        }
    }

    pub fn grid(self, window: Window) -> Grid {
        let seconds = self.step().map(|step| millis(step) / 1000);
        let seconds = seconds.unwrap_or(RAW_FRAME_SECONDS);
        Grid::new(window.start, window.end, seconds)
    }

    fn step(self) -> Option<Duration> {
        match self {
            Self::Raw => None,
            Self::StepWithEvents(step) | Self::Step(step) => Some(step),
        }
    }
}

impl Recorded {
    pub fn add(&mut self, metric: &str, series: Series) {
        let labels = [HPA_LABEL, "deployment", "statefulset", "replicaset", "pod"];
        let mut subjects = labels.into_iter().map(|label| series.label(label));
        let subject = subjects.find(|subject| !subject.is_empty());
        let subject = subject.unwrap_or_default().to_owned();
        let by_subject = self.0.entry(metric.to_owned()).or_default();
        by_subject.entry(subject).or_default().push(series);
    }

    /// `subject` is the name of an HPA, a workload or a pod, as suits the metric.
    pub fn of(&self, metric: &str, subject: &str) -> &[Series] {
        let found = self.0.get(metric).and_then(|all| all.get(subject));
        found.map_or(&[], Vec::as_slice)
    }
}

pub async fn fetch(
    store: &Prometheus,
    owners: &Owners,
    hpas: &[Listed],
    window: Window,
    resolution: Resolution,
) -> Result<Recorded, PrometheusError> {
    let mut recorded = Recorded::default();
    let Some(Listed { namespace, .. }) = hpas.first() else {
        return Ok(recorded);
    };
    let mut queries = hpa_queries(store, hpas);
    queries.extend(target_queries(store, hpas));
    let pods = hpas
        .iter()
        .map(|hpa| owners.pods_of(namespace, &hpa.target.kind, &hpa.target.name));
    let prefixes: BTreeSet<&str> = pods.filter_map(common_prefix).collect();
    if !prefixes.is_empty() {
        for mut query in pod_queries(store, resolution) {
            query.matcher = query.matcher.starts_with_any("pod", &prefixes);
            queries.push(query);
        }
    }

    let answers = queries
        .iter()
        .map(|query| query.ask(store, namespace, window, resolution));
    for (query, answer) in queries.iter().zip(try_join_all(answers).await?) {
        for series in answer {
            recorded.add(query.key, series);
        }
    }
    Ok(recorded)
}

fn hpa_queries(store: &Prometheus, hpas: &[Listed]) -> Vec<Query> {
    let of_hpas = |metric| {
        let names = hpas.iter().map(|hpa| &hpa.name);
        Query::of(store.matcher(metric).one_of(HPA_LABEL, names), metric)
    };
    let lacks_metrics = of_hpas(metrics::HPA_CONDITION)
        .only("condition", &["ScalingActive"])
        .only("status", &["false"]);
    vec![
        of_hpas(metrics::HPA_CURRENT).read(Reading::Replicas),
        of_hpas(metrics::HPA_DESIRED).read(Reading::Replicas),
        of_hpas(metrics::HPA_MIN),
        of_hpas(metrics::HPA_MAX),
        of_hpas(metrics::HPA_TARGET),
        of_hpas(metrics::HPA_VALUE),
        lacks_metrics.read(Reading::Flag),
        of_hpas(metrics::BEHAVIOR_SET).read(Reading::Slow),
        of_hpas(metrics::BEHAVIOR_WINDOW).read(Reading::Slow),
        of_hpas(metrics::BEHAVIOR_POLICY).read(Reading::Slow),
        of_hpas(metrics::BEHAVIOR_TOLERANCE).read(Reading::Slow),
    ]
}

fn target_queries(store: &Prometheus, hpas: &[Listed]) -> Vec<Query> {
    let mut queries = Vec::new();
    for (kind, metric, label) in metrics::SPEC_REPLICAS {
        let targets = hpas.iter().filter(|hpa| hpa.target.kind == kind);
        let names: Vec<&str> = targets.map(|hpa| hpa.target.name.as_str()).collect();
        if names.is_empty() {
            continue;
        }
        let of_targets = |metric| Query::of(store.matcher(metric), metric).only(label, &names);
        queries.push(of_targets(metric).read(Reading::Replicas));
        if kind == "StatefulSet" {
            queries.push(of_targets(metrics::STATEFULSET_REVISION));
        }
    }
    queries
}

fn pod_queries(store: &Prometheus, resolution: Resolution) -> Vec<Query> {
    let state = |metric| Query::of(store.matcher(metric), metric);
    let slow = |metric| state(metric).read(Reading::Slow);
    let usage = |metric, key| Query::of(store.containers(metric), key);
    let peak = |metric| state(metric).read(Reading::Peak);
    let mut queries = vec![
        state(metrics::POD_READY).only("condition", &["true"]),
        state(metrics::POD_PHASE)
            .only("phase", &["Pending", "Succeeded", "Failed"])
            .read(Reading::Flag),
        state(metrics::POD_DELETED),
        slow(metrics::POD_CREATED),
        slow(metrics::POD_STARTED),
        slow(metrics::REQUESTS).only("resource", &["cpu", "memory"]),
        slow(metrics::LIMITS).only("resource", &["memory"]),
        slow(metrics::INIT_INFO),
        slow(metrics::INIT_REQUESTS).only("resource", &["cpu", "memory"]),
        slow(metrics::INIT_LIMITS).only("resource", &["memory"]),
        usage(metrics::WORKING_SET, metrics::WORKING_SET),
        slow(metrics::MEMGAP_PARTS),
        peak(metrics::MEMGAP_UNRECLAIMABLE),
        peak(metrics::MEMGAP_UNRECLAIMABLE_SPIKE),
        peak(metrics::MEMGAP_WORKING_SET_SPIKE),
    ];
    if resolution == Resolution::Raw {
        queries.push(usage(metrics::RSS, metrics::RSS));
        queries.push(usage(metrics::CPU_SECONDS, metrics::CPU_SECONDS));
    } else {
        queries.push(usage(metrics::RSS, metrics::RSS).read(Reading::Peak));
        queries.push(usage(metrics::CPU_SECONDS, metrics::CPU_CORES).read(Reading::Rate));
        queries.push(usage(metrics::WORKING_SET, metrics::WORKING_SET_PEAK).read(Reading::Peak));
    }
    queries
}

/// It only narrows the queries, since thousands of whole names don't fit in one. Owners decide which pods count.
fn common_prefix(sorted: &[OwnedPod]) -> Option<&str> {
    let (first, last) = (&sorted.first()?.name, &sorted.last()?.name);
    let mut pairs = first.char_indices().zip(last.chars());
    let difference = pairs.find(|((_, one), other)| one != other);
    Some(difference.map_or(first, |((index, _), _)| &first[..index]))
}

impl Query {
    fn of(matcher: Matcher, key: &'static str) -> Self {
        let reading = Reading::Gauge;
        Self {
            key,
            matcher,
            reading,
        }
    }

    fn only(mut self, label: &str, values: &[&str]) -> Self {
        self.matcher = self.matcher.one_of(label, values);
        self
    }

    fn read(self, reading: Reading) -> Self {
        Self { reading, ..self }
    }

    async fn ask(
        &self,
        store: &Prometheus,
        namespace: &str,
        window: Window,
        resolution: Resolution,
    ) -> Result<Vec<Series>, PrometheusError> {
        let matcher = self.matcher.clone().in_namespace(Some(namespace));
        let step = match (self.reading, resolution) {
            (Reading::Slow, Resolution::Raw) => MINUTE,
            (_, Resolution::Raw) | (Reading::Replicas, Resolution::StepWithEvents(_)) => {
                let margin = millis(RAW_MARGIN);
                let wider = widened(window, margin, margin);
                return store.raw(&matcher, wider).await;
            }
            (Reading::Slow, Resolution::StepWithEvents(step) | Resolution::Step(step)) => {
                step * SLOW_STEPS
            }
            (_, Resolution::StepWithEvents(step) | Resolution::Step(step)) => step,
        };
        // A plain selector would look back 5 minutes, which fills gaps and keeps dead containers alive.
        let last = format!("last_over_time({matcher}{})", range(step));
        let expression = match self.reading {
            Reading::Replicas | Reading::Gauge | Reading::Slow => last,
            Reading::Flag => format!("{last} > 0"),
            Reading::Peak => matcher.peak(step),
            // The controller goes by the last few seconds, and an average over minutes would blur them.
            Reading::Rate => format!("irate({matcher}{})", range(step.max(MINUTE * 5))),
        };
        let covered = widened(window, 0, millis(step));
        store.stepped(&expression, covered, step).await
    }
}

fn widened(window: Window, before_millis: i64, after_millis: i64) -> Window {
    Window::from_millis(
        window.start_millis() - before_millis,
        window.end_millis() + after_millis,
    )
}
