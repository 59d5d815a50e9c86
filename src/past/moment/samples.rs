//! A pod's memory before a death, as the flight recorder would have kept it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::memory::oom::sample::Sample;
use crate::memory::oom::subject::Subject;
use crate::model::series::{Series, Window, timestamp};
use crate::model::units::DAY;
use crate::past::ends::Ends;
use crate::past::facts::{self, Fact};
use crate::past::pod::{ContainerPast, Memory};
use crate::past::reader::{Names, Reader};
use crate::past::table::bytes;
use crate::sources::prometheus::{PrometheusError, Store};

const MEMGAPS: [Fact; 2] = [facts::OWN_WORKING_SET, facts::OWN_UNRECLAIMABLE];
const CADVISORS: [Fact; 3] = [facts::WORKING_SET, facts::RSS, facts::CACHE];

/// By container, from memgap's series or else from cAdvisor's. Empty if the store has none.
pub async fn last_runs(
    store: &dyn Store,
    (namespace, name): (&str, &str),
    window: Window,
    is_wanted: impl Fn(&str) -> bool,
) -> Result<BTreeMap<String, Vec<Sample>>, PrometheusError> {
    let names = [name];
    let reader = Reader::new(store, Some(namespace)).only(Names::OneOf(&names));
    let mut all = BTreeMap::new();
    for figures in [&MEMGAPS[..], &CADVISORS] {
        let table = reader.raw(figures, window).await?;
        let pod = table.row(namespace, name);
        for name in pod
            .of(figures[0])
            .iter()
            .map(|it| it.label("container"))
            .filter(|name| is_wanted(name))
        {
            let samples = of_the_last_run(ContainerPast { name, pod }, figures[0]);
            all.extend(Some(name.to_owned()).zip(samples));
        }
        if !all.is_empty() {
            break;
        }
    }
    Ok(all)
}

/// When the container's last run before `time` ended, but at most a day before it.
pub fn run_start(ends: &Ends, of: &Subject, time: Timestamp) -> Timestamp {
    let of_pod = ends.get(&(of.namespace.clone(), of.pod.clone()));
    let own = of_pod
        .into_iter()
        .flatten()
        .filter(|end| end.container == of.container);
    let times = own.map(|end| timestamp(end.millis));
    times
        .filter(|&end| end < time)
        .fold(time - DAY, Timestamp::max)
}

/// cAdvisor has a series for each run of a container, and each job that scrapes it has its own.
fn of_the_last_run(container: ContainerPast<'_>, working_set: Fact) -> Option<Vec<Sample>> {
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
