//! What a store has of each eviction: whether it was for memory, and what the pod used and requested.

use std::time::Duration;

use futures_util::future::try_join_all;
use jiff::Timestamp;

use super::samples::last_runs;
use crate::memory::oom::eviction::{Eviction, STOPPING};
use crate::memory::oom::growth;
use crate::memory::oom::sample::Sample;
use crate::model::series::Window;
use crate::model::units::HOUR;
use crate::past::facts;
use crate::past::reader::{Names, Reader};
use crate::sources::prometheus::{PrometheusError, Store};

/// Each costs a few queries.
const EVICTIONS_WITH_FIGURES: usize = 20;
/// The kubelet keeps the condition MemoryPressure for this long, and a store looks back as far.
const NEARBY: Duration = Duration::from_secs(300);

/// Leaves out those that were for something else.
pub async fn for_memory(
    store: &dyn Store,
    mut evictions: Vec<Eviction>,
) -> Result<Vec<Eviction>, PrometheusError> {
    let older = evictions.split_off(evictions.len().min(EVICTIONS_WITH_FIGURES));
    let newest = try_join_all(evictions.into_iter().map(|each| examine(store, each))).await?;
    Ok(newest.into_iter().flatten().chain(older).collect())
}

async fn examine(
    store: &dyn Store,
    mut eviction: Eviction,
) -> Result<Option<Eviction>, PrometheusError> {
    let time = eviction.time.unwrap_or_default();
    if eviction.is_resource_unknown {
        match was_short_of_memory(store, &eviction.subject.node, time).await? {
            Some(false) => return Ok(None),
            Some(true) => eviction.is_resource_unknown = false,
            None => {}
        }
    }
    let (namespace, name) = (
        eviction.subject.namespace.clone(),
        eviction.subject.pod.clone(),
    );
    let names = [name.as_str()];
    let reader = Reader::new(store, Some(&namespace)).only(Names::OneOf(&names));
    let before = Window::instant(time).reaching_back(NEARBY);
    let sizes = reader.raw(&[facts::REQUEST, facts::LIMIT], before).await?;
    let pod = sizes.row(&namespace, &name);
    let size = |fact, name: &str| pod.bytes(fact, &[("container", name)]);

    let hour = Window::instant(time).reaching_back(HOUR);
    let containers = last_runs(store, (&namespace, &name), hour, |_| true).await?;
    let usages = containers.into_iter().filter_map(|(name, mut samples)| {
        drop_the_fall(&mut samples);
        let last = samples.last().filter(|last| last.time >= before.start)?;
        Some((last.kubelet_wss_bytes, name, samples))
    });
    let furthest = usages.max_by_key(|(usage, name, _)| {
        usage.signed() - size(facts::REQUEST, name).unwrap_or_default().signed()
    });
    if let Some((usage, name, samples)) = furthest {
        eviction.usage_bytes = Some(usage);
        eviction.request_bytes = size(facts::REQUEST, &name);
        eviction.limit_bytes = size(facts::LIMIT, &name);
        let trend = growth::of_scraped_run(&samples);
        eviction.bytes_per_second = trend.map(|trend| trend.bytes_per_second.round());
        (eviction.subject.container, eviction.samples) = (name, samples);
    }
    // For memory, the kubelet all but never takes a pod that is within its request.
    let is_within_request = eviction.usage_bytes.is_some() && eviction.request_to_spare().is_none();
    Ok((!eviction.is_resource_unknown || !is_within_request).then_some(eviction))
}

/// The last scrapes can catch a container that is being stopped.
fn drop_the_fall(samples: &mut Vec<Sample>) {
    let end = samples.last().copied().unwrap_or_default().time;
    let last = samples.iter().enumerate();
    let last = last.filter(|(_, sample)| end.duration_since(sample.time).as_secs() <= STOPPING);
    if let Some((highest, _)) = last.max_by_key(|(_, sample)| sample.kubelet_wss_bytes) {
        samples.truncate(highest + 1);
    }
}

/// None if the store doesn't have the node's conditions.
async fn was_short_of_memory(
    store: &dyn Store,
    node: &str,
    time: Timestamp,
) -> Result<Option<bool>, PrometheusError> {
    let names = [node];
    let reader = Reader::new(store, None).only(Names::OneOf(&names));
    let around = Window::instant(time)
        .reaching_back(NEARBY)
        .reaching_on(NEARBY);
    let table = reader.raw(&[facts::MEMORY_PRESSURE], around).await?;
    let series = table
        .rows()
        .flat_map(|(_, row)| row.of(facts::MEMORY_PRESSURE));
    let samples = series.flat_map(|series| &series.samples);
    Ok(samples.map(|sample| sample.value > 0.0).max())
}
