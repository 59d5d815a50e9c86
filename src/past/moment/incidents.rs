//! What a store has of each OOM kill: how the memory got there.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::samples::{last_runs, run_start};
use crate::memory::oom::incident::Incident;
use crate::memory::oom::shape;
use crate::model::series::{Window, timestamp};
use crate::model::units::HOUR;
use crate::past::ends::Ends;
use crate::sources::prometheus::{PrometheusError, Store};

/// Each costs a few queries.
const KILLS_WITH_SAMPLES: usize = 20;

/// `incidents` has the newest first.
pub async fn add_samples(
    store: &dyn Store,
    ends: &Ends,
    incidents: &mut [Arc<Incident>],
) -> Result<(), PrometheusError> {
    let newest = incidents.iter_mut().take(KILLS_WITH_SAMPLES);
    try_join_all(newest.map(|incident| examine(store, ends, Arc::make_mut(incident)))).await?;
    Ok(())
}

/// Its shape goes by the whole run, and its chart by the last hour.
async fn examine(
    store: &dyn Store,
    ends: &Ends,
    incident: &mut Incident,
) -> Result<(), PrometheusError> {
    let (start, time) = (
        run_start(ends, &incident.subject, incident.kill.time),
        incident.kill.time,
    );
    let end = timestamp(time.as_millisecond() - 1);
    let window =
        Window::instant(end).reaching_back(HOUR.max(end.duration_since(start).unsigned_abs()));
    let of = &incident.subject;
    let mut runs = last_runs(store, (&of.namespace, &of.pod), window, |name| {
        name == of.container
    })
    .await?;
    let mut samples = runs.remove(&of.container).unwrap_or_default();
    let run = samples.partition_point(|sample| sample.time <= start);
    shape::heed_scrapes(incident, &samples[run..]);
    samples.retain(|sample| sample.time >= time - HOUR);
    incident.samples = samples;
    Ok(())
}
