//! `memgap serve`.

use std::time::Duration;

use anyhow::Result;
use clap::ValueEnum;

use crate::exporter::node::metrics::container::Group;
use crate::exporter::node::reader::Reader;
use crate::exporter::node::routes;
use crate::exporter::node::sampler::{self, Settings};
use crate::exporter::server;
use crate::inputs::flags::durations::{duration, interval};
use crate::inputs::flags::web::Web;
use crate::inputs::local_node::{Follow, NodeFlags};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: NodeFlags,
    #[command(flatten)]
    sampling: Sampling,
    #[command(flatten)]
    metrics: Metrics,
    #[command(flatten)]
    web: Web,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Flight recorder")]
struct Sampling {
    /// How often to sample each container, from 100ms to 10s. 0 turns the flight recorder off
    #[arg(long = "sample.interval", value_name = "DURATION", default_value = "1s", value_parser = sample_interval)]
    interval: Duration,
    /// How far back the *_recent_max_bytes series look, up to 1h. Keep it above the scrape interval
    #[arg(long = "sample.window", value_name = "DURATION", default_value = "60s", value_parser = sample_window)]
    window: Duration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Metrics")]
struct Metrics {
    /// Leave out these groups of containers' series. Separated by commas, or repeated
    #[arg(long = "metrics.omit", value_name = "GROUP", value_delimiter = ',')]
    omit: Vec<Group>,
    /// Leave out all of the groups
    #[arg(long = "metrics.lean")]
    lean: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let mut node_reader = args.source.node_reader(Follow::Watch).await?;
    let listeners = args.web.bind()?;
    let slots = listeners.slots();
    let about = &node_reader.blank;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        source = about.source,
        node = about.node,
        cgroup = about.cgroup_version,
        "starting"
    );
    let Sampling { interval, window } = args.sampling;
    if !interval.is_zero() {
        sampler::start(&mut node_reader, Settings { interval, window })?;
    }
    let objects = node_reader.objects.clone();
    let reader = Reader::start(node_reader)?;
    let routes = routes::routes(reader, objects, slots, args.metrics.omitted());
    server::connections::serve(listeners, routes).await
}

impl Metrics {
    fn omitted(self) -> Vec<Group> {
        if self.lean {
            return Group::value_variants().to_vec();
        }
        self.omit
    }
}

fn sample_interval(text: &str) -> Result<Duration, String> {
    match duration(text)? {
        Duration::ZERO => Ok(Duration::ZERO),
        // A kill is matched with the limit that was reached only within so many seconds.
        long if long > Duration::from_secs(10) => Err("the most is 10s".to_owned()),
        _ => interval(text),
    }
}

fn sample_window(text: &str) -> Result<Duration, String> {
    let window = duration(text)?;
    if !(1..=3600).contains(&window.as_secs()) {
        return Err("write a duration from 1s to 1h".to_owned());
    }
    Ok(window)
}
