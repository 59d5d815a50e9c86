//! Which facts a store could show. No command concludes anything from the absence of one that it couldn't.

use std::collections::BTreeSet;

use super::facts::{self, Fact};
use super::reader::Reader;
use crate::model::series::Window;
use crate::model::units::{DAY, HOUR};
use crate::sources::prometheus::{Aggregate, Function, PrometheusError, Query, Sampling, Store};

/// The part of the window in which the store has the first of two facts, or else the second. Fails if it has neither,
/// or has several clusters.
pub async fn require(
    reader: Reader<'_>,
    [usual, own]: [Fact; 2],
    window: Window,
) -> Result<(Fact, Window), PrometheusError> {
    let span = async |fact| {
        Ok((
            fact,
            reader.store.coverage(&reader.usual(fact), window).await?,
        ))
    };
    match span(usual).await {
        Err(missing @ PrometheusError::MissingSeries { .. }) => match span(own).await {
            Err(PrometheusError::MissingSeries { .. }) => {
                Err(unlabelled(reader.store, usual, window)
                    .await?
                    .unwrap_or(missing))
            }
            found => found,
        },
        found => found,
    }
}

/// The error for a fact of cAdvisor's whose series are all there but name no container.
async fn unlabelled(
    store: &dyn Store,
    fact: Fact,
    window: Window,
) -> Result<Option<PrometheusError>, PrometheusError> {
    let metric = fact.usual_metric();
    // In a short window, it may only be that no container had started yet.
    let around = window.reaching_back(DAY).reaching_on(DAY);
    let has = async |selector| store.highest(vec![selector], around).await;
    let is_unlabelled = fact == facts::WORKING_SET
        && has(Reader::new(store, None).usual(fact)).await?.is_none()
        && has(store.matcher(metric)).await?.is_some();
    let origin = store.origin().clone();
    Ok(is_unlabelled.then_some(PrometheusError::NoContainerLabel { origin, metric }))
}

pub async fn can_show_kills(reader: Reader<'_>, window: Window) -> Result<bool, PrometheusError> {
    let highest = |fact| reader.highest(fact, window);
    Ok(highest(facts::OWN_OOMS).await?.is_some()
        || highest(facts::LAST_END_REASON).await?.is_some()
        // A container has no reason until it has ended once.
        || highest(facts::RESTARTS).await? == Some(0.0))
}

/// memgap's own series count kills, but no other restarts.
pub async fn can_show_exits(reader: Reader<'_>, window: Window) -> Result<bool, PrometheusError> {
    Ok(reader.highest(facts::RESTARTS, window).await?.is_some())
}

/// Whether cAdvisor lately measured a container that kube-state-metrics doesn't list, though it lists its neighbours.
pub async fn has_unlisted_container(
    reader: Reader<'_>,
    window: Window,
) -> Result<bool, PrometheusError> {
    let names = async |facts: &[Fact]| {
        let query = Query::new(
            reader.selectors(facts).await?,
            Sampling::each(HOUR, Function::Count),
        );
        let query = query.by(Aggregate::Count, &["namespace", "container"]);
        reader.store.read(&query, Window::instant(window.end)).await
    };
    let (measured, listed) = tokio::try_join!(
        names(&[facts::WORKING_SET]),
        names(&[facts::CONTAINER_INFO, facts::RESTARTS])
    )?;
    let namespaces = BTreeSet::from_iter(listed.iter().map(|each| each.label("namespace")));
    let listed = BTreeSet::from_iter(listed.iter().map(|each| &each.labels));
    Ok(measured.iter().any(|each| {
        // Those of `kubectl debug` are in no list.
        !each.label("container").starts_with("debugger")
            && namespaces.contains(each.label("namespace"))
            && !listed.contains(&each.labels)
    }))
}
