//! OOM kills, evictions and other ends of containers' runs, in pods that are gone too.
//!
//! Hourly steps find when something happened to a pod, and only those hours are read sample by sample. So the answer
//! is the same for a day as for a month.

mod end;
mod evidence;
mod reported_end;
mod witnesses;

use std::collections::BTreeMap;

use super::facts::{self, Fact};
use super::reader::{Names, Reader};
use crate::model::meta::Key;
use crate::model::series::{Window, millis};
use crate::model::units::{DAY, HOUR};
use crate::sources::prometheus::{Function, PrometheusError, Query, Sampling};
pub use end::{Cause, End};
use evidence::Evidence;

/// A day of their samples is held at once.
const PODS_IN_A_QUERY: usize = 40;
/// The series that appear or change with an end, as two queries: in one, a series hides a later one with its labels.
const SIGNS: [&[Fact]; 2] = [
    &[
        facts::LAST_END_TIME,
        facts::RESTARTS,
        facts::LAST_END_REASON,
    ],
    &[
        facts::OWN_LAST_OOM_TIME,
        facts::OWN_OOMS,
        facts::TERMINATED_BY_OOM,
        facts::EVICTED,
        facts::OWN_EVICTIONS,
    ],
];

/// By pod, each one's oldest first. A pod that had none is left out.
pub type Ends = BTreeMap<Key, Vec<End>>;

pub async fn read(reader: Reader<'_>, window: Window) -> Result<Ends, PrometheusError> {
    let mut all: BTreeMap<Key, Evidence> = BTreeMap::new();
    let hours_in_a_day = millis(DAY) / millis(HOUR);
    for hours in window.step_ends(HOUR).split(HOUR, hours_in_a_day) {
        let mut suspects = Vec::from_iter(suspects(reader, hours).await?);
        suspects.sort_by_key(|(_, span)| span.start);
        for some in suspects.chunks(PODS_IN_A_QUERY) {
            let names: Vec<&str> = some.iter().map(|((_, pod), _)| pod.as_str()).collect();
            let spans = some.iter().map(|(_, span)| *span);
            let span = spans.reduce(Window::joined).unwrap_or(hours);
            let of_some = reader.only(Names::OneOf(&names));
            let table = of_some.raw(&evidence::FACTS, span).await?;
            for (key, _) in some {
                let evidence = all.entry(key.clone()).or_default();
                evidence.add(table.row(&key.0, &key.1));
            }
        }
    }
    let with_ends = all.into_iter().filter_map(|(key, evidence)| {
        let ends = witnesses::ends(&evidence, window);
        (!ends.is_empty()).then_some((key, ends))
    });
    Ok(with_ends.collect())
}

/// The pods of which a sign changed in the hours that end at these times, and what to read of each.
async fn suspects(
    reader: Reader<'_>,
    hours: Window,
) -> Result<BTreeMap<Key, Window>, PrometheusError> {
    let read = async |signs: &[Fact]| {
        let selectors = reader.selectors(signs).await?;
        let mut query = Query::new(selectors, Sampling::each(HOUR, Function::Max));
        query.above = Some(0.0);
        reader.store.read(&query, hours.reaching_back(HOUR)).await
    };
    let (statuses, others) = tokio::try_join!(read(SIGNS[0]), read(SIGNS[1]))?;

    let mut suspects: BTreeMap<Key, Window> = BTreeMap::new();
    for series in statuses.iter().chain(&others) {
        let changes = series.samples.iter().filter(|sample| {
            let before = series.at(sample.millis - millis(HOUR), 0);
            sample.millis >= hours.start_millis() && before != Some(sample.value)
        });
        let hours = changes.map(|sample| Window::from_millis(sample.millis, sample.millis));
        if let Some(changed) = hours.reduce(Window::joined) {
            // A change shows only beside the sample before it.
            let span = changed.reaching_back(HOUR * 2);
            let [namespace, pod] = ["namespace", "pod"].map(|label| series.label(label).to_owned());
            let known = suspects.entry((namespace, pod)).or_insert(span);
            *known = known.joined(span);
        }
    }
    Ok(suspects)
}
