//! A container's memory in the hour before a kill.

use super::names;
use super::table::bytes;
use crate::memory::oom::incident::Incident;
use crate::memory::oom::sample::Sample;
use crate::model::series::{Series, Window, timestamp};
use crate::sources::prometheus::{Prometheus, PrometheusError};

const HOUR_MILLIS: i64 = 3_600_000;
/// Unreclaimable memory and the working set: memgap's, and else cAdvisor's.
const PAIRS: [[&str; 2]; 2] = [
    [names::MEMGAP_UNRECLAIMABLE, names::MEMGAP_KUBELET_WSS],
    [names::RSS, names::WORKING_SET],
];

/// They end before the kill. Empty if the store has none.
pub async fn before(
    store: &Prometheus,
    incident: &Incident,
) -> Result<Vec<Sample>, PrometheusError> {
    let end = incident.kill.time.as_millisecond() - 1;
    let window = Window::from_millis(end - HOUR_MILLIS, end);
    for pair in PAIRS {
        let [unreclaimable, working_set] = pair.map(|metric| {
            let of_pod = store
                .matcher(metric)
                .equal("namespace", &incident.namespace)
                .equal("pod", &incident.pod);
            of_pod.equal("container", &incident.container)
        });
        let (unreclaimable, working_set) = tokio::try_join!(
            store.raw(&unreclaimable, window),
            store.raw(&working_set, window)
        )?;
        if let Some(samples) = of_the_last_run(&unreclaimable, &working_set) {
            return Ok(samples);
        }
    }
    Ok(Vec::new())
}

/// cAdvisor has a series for each run of a container, and each job that scrapes it has its own.
fn of_the_last_run(unreclaimable: &[Series], working_sets: &[Series]) -> Option<Vec<Sample>> {
    let last = unreclaimable.iter().max_by_key(|series| span(series))?;
    let is_same_run = |other: &&Series| {
        ["id", "job", "instance"]
            .iter()
            .all(|name| other.label(name) == last.label(name))
    };
    let working_set = working_sets.iter().find(is_same_run)?;
    let samples = last.samples.iter().filter_map(|sample| {
        Some(Sample {
            time: timestamp(sample.millis - sample.millis % 1000),
            unreclaimable_bytes: bytes(sample.value),
            kubelet_wss_bytes: bytes(working_set.at(sample.millis, 0)?),
        })
    });
    Some(samples.collect())
}

/// The times of its last sample and of its first, so that the greatest is the latest run.
fn span(series: &Series) -> [Option<i64>; 2] {
    [series.samples.last(), series.samples.first()].map(|sample| Some(sample?.millis))
}
