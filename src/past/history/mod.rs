//! An HPA's past, from the series of cAdvisor and kube-state-metrics, and from memgap's where a store has them.

mod behavior;
mod counts;
pub mod demo;
pub mod fetch;
mod join;
pub mod listing;
pub mod metrics;
pub mod objects;
pub mod owners;
mod pods;
mod resample;
mod rollouts;
mod specs;

use crate::model::history::History;
use crate::model::series::Window;
use crate::sources::prometheus::{Prometheus, PrometheusError};
use fetch::Resolution;
use listing::Listed;
use owners::Owners;

/// `hpas` are all in one namespace. The number of queries doesn't depend on how many they are.
pub async fn load(
    store: &Prometheus,
    owners: &Owners,
    hpas: &[Listed],
    window: Window,
    resolution: Resolution,
) -> Result<Vec<History>, PrometheusError> {
    let recorded = fetch::fetch(store, owners, hpas, window, resolution).await?;
    let grid = resolution.grid(window);
    let histories = hpas
        .iter()
        .map(|hpa| join::join(hpa, owners, &recorded, grid, window.end));
    Ok(histories.collect())
}
