//! The routes of `serve`.

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use prometheus_client::encoding::DescriptorEncoder;

use super::metrics;
use super::metrics::container::Group;
use super::objects::Objects;
use super::page::Page;
use super::reader::{Reader, Snapshot};
use crate::exporter::server::reply::{Slot, Slots, Unavailable};
use crate::memory::oom::recorder::Detail;
use crate::memory::oom::report::NodeOoms;

/// Half of Prometheus's default scrape timeout, which leaves time to send what there is.
const LONGEST_READ: Duration = Duration::from_secs(5);
const PAGE_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; \
    img-src data:; connect-src 'self'";

struct Exporter {
    reader: Reader,
    objects: Objects,
    slots: Slots,
    omitted_metrics: Vec<Group>,
}

type Shared = State<Arc<Exporter>>;

pub fn routes(
    reader: Reader,
    objects: Objects,
    slots: Slots,
    omitted_metrics: Vec<Group>,
) -> Router {
    let exporter = Exporter {
        reader,
        objects,
        slots,
        omitted_metrics,
    };
    Router::new()
        .route("/", get(page))
        .route("/metrics", get(metrics))
        .route("/api/v1/node", get(node))
        .route("/api/v1/ooms", get(ooms))
        .route("/readyz", get(ready))
        .with_state(Arc::new(exporter))
}

impl Exporter {
    fn readiness(&self) -> Result<(), Unavailable> {
        if self.objects.is_ready() {
            return Ok(());
        }
        let reason = "the first list of pods is not in yet: the exporter's log says why";
        Err(Unavailable(reason.to_owned()))
    }

    async fn read(
        &self,
        request: &HeaderMap,
        detail: Detail,
    ) -> Result<(Slot, Arc<Snapshot>), Unavailable> {
        self.readiness()?;
        let slot = self.slots.acquire().await?;
        match self.reader.read(patience(request), detail).await {
            Ok(snapshot) => Ok((slot, snapshot)),
            Err(timeout) => Err(Unavailable(timeout.to_string())),
        }
    }
}

fn patience(request: &HeaderMap) -> Duration {
    match scrape_timeout(request) {
        Some(timeout) if !timeout.is_zero() => LONGEST_READ.min(timeout / 5 * 4),
        Some(_) | None => LONGEST_READ,
    }
}

fn scrape_timeout(request: &HeaderMap) -> Option<Duration> {
    let seconds = request.get("x-prometheus-scrape-timeout-seconds")?;
    Duration::try_from_secs_f64(seconds.to_str().ok()?.parse().ok()?).ok()
}

async fn ready(State(exporter): Shared) -> Result<&'static str, Unavailable> {
    exporter.readiness()?;
    Ok("ok\n")
}

/// Whatever fails, the series that say so are served.
async fn metrics(State(exporter): Shared, request: HeaderMap) -> Result<Response, Unavailable> {
    let slot = exporter.slots.acquire().await?;
    let read = exporter
        .reader
        .read(patience(&request), Detail::Scrape)
        .await;
    let snapshot =
        read.unwrap_or_else(|timeout| Arc::new(exporter.reader.without_figures(&timeout)));
    let watches = exporter.objects.health();
    let families = move |encoder: &mut DescriptorEncoder<'_>| {
        metrics::node::write(encoder, &snapshot, &watches, &exporter.omitted_metrics)
    };
    Ok(slot.metrics(&request, families))
}

async fn node(State(exporter): Shared, request: HeaderMap) -> Result<Response, Unavailable> {
    let (slot, snapshot) = exporter.read(&request, Detail::Risks).await?;
    Ok(slot.stream(&request, "application/json", move |text| {
        serde_json::to_writer(&mut text.0, &snapshot.report)
    }))
}

async fn ooms(State(exporter): Shared, request: HeaderMap) -> Result<Response, Unavailable> {
    let (slot, snapshot) = exporter.read(&request, Detail::Risks).await?;
    Ok(slot.stream(&request, "application/json", move |text| {
        serde_json::to_writer(&mut text.0, &NodeOoms::of(&snapshot.report, snapshot.time))
    }))
}

async fn page(State(exporter): Shared, request: HeaderMap) -> Response {
    let (slot, snapshot) = match exporter.read(&request, Detail::History).await {
        Ok(read) => read,
        // There is no script in this reply, so the header has the browser try again.
        Err(unavailable) => return ([(header::REFRESH, "3")], unavailable).into_response(),
    };
    let watches = exporter.objects.health();
    let page = slot.stream(&request, "text/html; charset=utf-8", move |text| {
        Page::at(&snapshot.report, snapshot.time, &watches).render_into(text)
    });
    ([(header::CONTENT_SECURITY_POLICY, PAGE_POLICY)], page).into_response()
}
