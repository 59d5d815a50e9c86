//! `memgap serve-hpa`.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use crate::exporter::hpa::routes;
use crate::exporter::hpa::watcher::Watcher;
use crate::exporter::server;
use crate::inputs::flags::cluster::Cluster;
use crate::inputs::flags::controller::{Adapters, Controller};
use crate::inputs::flags::durations::interval;
use crate::inputs::flags::web::Web;

#[derive(clap::Args)]
pub struct Args {
    /// Only this namespace. The default is all
    #[arg(short, long)]
    namespace: Option<String>,
    /// How often to ask the metrics APIs
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = interval)]
    interval: Duration,
    #[command(flatten)]
    controller: Controller,
    #[command(flatten)]
    cluster: Cluster,
    #[command(flatten)]
    adapters: Adapters,
    #[command(flatten)]
    web: Web,
}

pub async fn run(args: Args) -> Result<()> {
    let api = args.cluster.connect().await?;
    let listeners = args.web.bind()?;
    let slots = listeners.slots();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "starting");
    let watcher = Arc::new(Watcher::start(
        api,
        args.namespace.as_deref(),
        args.adapters.adapter_values_from_status,
    ));
    let routes = routes::routes(Arc::clone(&watcher), slots);
    tokio::select! {
        stopped = server::connections::serve(listeners, routes) => stopped,
        () = watcher.run(args.interval, |version| args.controller.flags(version)) => Ok(()),
    }
}
