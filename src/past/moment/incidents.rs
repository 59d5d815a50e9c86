//! A window's OOM kills as the flight recorder would have reported them.

use std::cmp::Reverse;

use futures_util::future::try_join_all;
use jiff::Timestamp;

use crate::memory::oom::incident::{Incident, Kill};
use crate::memory::oom::sample::Sample;
use crate::memory::oom::shape;
use crate::memory::oom::subject::Subject;
use crate::model::series::{Series, Window, timestamp};
use crate::model::units::{DAY, HOUR};
use crate::model::workload::Workload;
use crate::past::ends::Ends;
use crate::past::facts::{self, Fact};
use crate::past::owners::Owners;
use crate::past::pod::{ContainerPast, Memory};
use crate::past::reader::{Names, Reader};
use crate::past::table::bytes;
use crate::sources::prometheus::{PrometheusError, Store};

/// Each costs a few queries.
const KILLS_WITH_SAMPLES: usize = 20;
pub const MEMGAPS: [Fact; 2] = [facts::OWN_WORKING_SET, facts::OWN_UNRECLAIMABLE];
pub const CADVISORS: [Fact; 3] = [facts::WORKING_SET, facts::RSS, facts::CACHE];

/// Newest first.
pub async fn of(
    store: &dyn Store,
    ends: &Ends,
    owners: &Owners,
) -> Result<Vec<Incident>, PrometheusError> {
    let workloads = owners.by_pod();
    let mut incidents = Vec::new();
    for (key, ends) in ends {
        let Workload { kind, name } = workloads.get(key).cloned().unwrap_or_default();
        for end in ends {
            let Some(scope) = end.oom_scope() else {
                continue;
            };
            let subject = Subject {
                node: end.node.clone(),
                namespace: key.0.clone(),
                pod: key.1.clone(),
                workload_kind: kind.clone(),
                workload: name.clone(),
                container: end.container.clone(),
                ..Subject::default()
            };
            incidents.push(Incident {
                subject,
                kill: Kill {
                    time: timestamp(end.millis - end.millis % 1000),
                    scope,
                    limit_bytes: end.limit,
                    ..Kill::default()
                },
                request_bytes: end.request,
                ..Incident::default()
            });
        }
    }
    incidents.sort_by_key(|incident| Reverse(incident.kill.time));
    let newest = incidents.iter().take(KILLS_WITH_SAMPLES);
    let samples = try_join_all(newest.map(|incident| {
        let start = run_start(ends, incident);
        samples_before(store, incident, start)
    }))
    .await?;
    for (incident, mut samples) in incidents.iter_mut().zip(samples) {
        let start = run_start(ends, incident);
        let run = samples.partition_point(|sample| sample.time <= start);
        shape::heed_scrapes(incident, &samples[run..]);
        samples.retain(|sample| sample.time >= incident.kill.time - HOUR);
        incident.samples = samples;
    }
    Ok(incidents)
}

/// When the run before the killed one ended, but at most a day before the kill.
fn run_start(ends: &Ends, incident: &Incident) -> Timestamp {
    let of_pod = ends.get(&(
        incident.subject.namespace.clone(),
        incident.subject.pod.clone(),
    ));
    let earlier = of_pod.into_iter().flatten().filter(|end| {
        end.container == incident.subject.container && timestamp(end.millis) < incident.kill.time
    });
    let times = earlier.map(|end| timestamp(end.millis));
    times.fold(incident.kill.time - DAY, Timestamp::max)
}

/// Since `start`, and for at least an hour. Empty if the store has none.
async fn samples_before(
    store: &dyn Store,
    incident: &Incident,
    start: Timestamp,
) -> Result<Vec<Sample>, PrometheusError> {
    let end = timestamp(incident.kill.time.as_millisecond() - 1);
    let length = HOUR.max(end.duration_since(start).unsigned_abs());
    let names = [incident.subject.pod.as_str()];
    let reader = Reader::new(store, Some(&incident.subject.namespace)).only(Names::OneOf(&names));
    for figures in [&MEMGAPS[..], &CADVISORS] {
        let table = reader
            .raw(figures, Window::instant(end).reaching_back(length))
            .await?;
        let container = ContainerPast {
            name: &incident.subject.container,
            pod: table.row(&incident.subject.namespace, &incident.subject.pod),
        };
        if let Some(samples) = of_the_last_run(container, figures[0]) {
            return Ok(samples);
        }
    }
    Ok(Vec::new())
}

/// cAdvisor has a series for each run of a container, and each job that scrapes it has its own.
pub fn of_the_last_run(container: ContainerPast<'_>, working_set: Fact) -> Option<Vec<Sample>> {
    let runs = container.series(working_set).into_iter();
    let last = runs.max_by_key(|series| span(series))?;
    let labels = ["container", "id", "job", "instance"].map(|name| (name, last.label(name)));
    let figures = [facts::RSS, facts::CACHE, facts::OWN_UNRECLAIMABLE];
    let figures = figures.map(|fact| container.pod.one(fact, &labels));
    let samples = last.samples.iter().map(|sample| {
        let [rss, cache, measured_unreclaimable] =
            figures.map(|series| series?.at(sample.millis, 0));
        let memory = Memory {
            working_set: sample.value,
            rss,
            cache,
            measured_unreclaimable,
        };
        Sample {
            time: timestamp(sample.millis - sample.millis % 1000),
            unreclaimable_bytes: bytes(memory.unreclaimable()),
            kubelet_wss_bytes: bytes(sample.value),
        }
    });
    Some(samples.collect())
}

/// The times of its last sample and of its first, so that the greatest is the latest run.
fn span(series: &Series) -> [Option<i64>; 2] {
    [series.samples.last(), series.samples.first()].map(|sample| Some(sample?.millis))
}
