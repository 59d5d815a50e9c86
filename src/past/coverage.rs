//! Which facts a store could show. No command concludes anything from the absence of one that it couldn't.

use super::facts::{self, Fact};
use super::reader::{Reader, equal_step};
use crate::model::series::Window;
use crate::model::units::HOUR;
use crate::sources::prometheus::{
    Aggregate, Function, Matcher, PrometheusError, Query, Sampling, Store,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The series for want of which no OOM kill could have been seen. None if one could.
    pub kills_lack: Option<&'static str>,
}

impl Coverage {
    pub async fn read(reader: Reader<'_>, window: Window) -> Result<Self, PrometheusError> {
        let kills_lack = kills_lack(reader, window).await?.map(Fact::usual_metric);
        Ok(Self { kills_lack })
    }
}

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
    let has = async |selector| highest_of(store, vec![selector], window).await;
    let is_unlabelled = fact == facts::WORKING_SET
        && has(Reader::new(store, None).usual(fact)).await?.is_none()
        && has(store.matcher(metric)).await?.is_some();
    let origin = store.origin().clone();
    Ok(is_unlabelled.then_some(PrometheusError::NoContainerLabel { origin, metric }))
}

async fn kills_lack(reader: Reader<'_>, window: Window) -> Result<Option<Fact>, PrometheusError> {
    let has = |fact| highest(reader, fact, window);
    if has(facts::OWN_OOMS).await?.is_some() || has(facts::LAST_END_REASON).await?.is_some() {
        return Ok(None);
    }
    // A container has no reason until it has ended once.
    Ok(match has(facts::RESTARTS).await? {
        Some(0.0) => None,
        Some(_) | None => Some(facts::LAST_END_REASON),
    })
}

/// A fact's highest value in the window's last hour, which is quick to ask, or if it has none there in all of it.
pub async fn highest(
    reader: Reader<'_>,
    fact: Fact,
    window: Window,
) -> Result<Option<f64>, PrometheusError> {
    highest_of(reader.store, reader.selectors(fact).collect(), window).await
}

async fn highest_of(
    store: &dyn Store,
    selectors: Vec<Matcher>,
    window: Window,
) -> Result<Option<f64>, PrometheusError> {
    let last_hour = Window::instant(window.end).reaching_back(HOUR.min(window.length()));
    for window in [last_hour, window] {
        let step = equal_step(window);
        let query = Query::new(selectors.clone(), Sampling::each(step, Function::Max));
        let query = query.by(Aggregate::Max, &[]);
        let answer = store.read(&query, window.step_ends(step)).await?;
        let samples = answer.iter().flat_map(|series| &series.samples);
        if let Some(highest) = samples.map(|sample| sample.value).reduce(f64::max) {
            return Ok(Some(highest));
        }
    }
    Ok(None)
}
