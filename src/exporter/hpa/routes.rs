//! The routes of `serve-hpa`.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::{Html, Response};
use axum::routing::get;
use prometheus_client::encoding::DescriptorEncoder;

use super::metrics;
use super::watcher::Watcher;
use crate::exporter::server::reply::{Slots, Unavailable};

const PAGE: &str = "<!doctype html><title>memgap serve-hpa</title><h1>memgap serve-hpa</h1>\
    <p><a href=\"metrics\">Metrics</a> for every autoscaler. <code>memgap explain</code> puts them into words.</p>\n";

type Shared = State<Arc<(Arc<Watcher>, Slots)>>;

pub fn routes(watcher: Arc<Watcher>, slots: Slots) -> Router {
    Router::new()
        .route("/", get(Html(PAGE)))
        .route("/metrics", get(metrics))
        .route("/readyz", get(readiness))
        .with_state(Arc::new((watcher, slots)))
}

async fn readiness(State(shared): Shared) -> Result<&'static str, Unavailable> {
    if shared.0.progress().last_sync.is_none() {
        return Err(Unavailable(
            "the first sync is not done yet: the exporter's log says why".to_owned(),
        ));
    }
    Ok("ok\n")
}

async fn metrics(State(shared): Shared, request: HeaderMap) -> Result<Response, Unavailable> {
    let (watcher, slots) = &*shared;
    let (progress, watches) = (watcher.progress().clone(), watcher.health());
    let families =
        move |encoder: &mut DescriptorEncoder<'_>| metrics::write(encoder, &progress, &watches);
    Ok(slots.acquire().await?.metrics(&request, families))
}
