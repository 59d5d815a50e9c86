//! Flags that several commands share.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum, value_parser};
use tokio::net::TcpListener;

use crate::cluster::api::Api;
use crate::hpa::settings::{Settings, Version};
use crate::survey::remote::{self, Exporter, Replies};
use crate::web::listen::Address;

/// A mistake in the arguments that shows only once they are put together. It exits with 2.
#[derive(Debug)]
pub struct WrongUsage(pub String);

impl fmt::Display for WrongUsage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for WrongUsage {}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Wide,
    Json,
}

#[derive(Args)]
pub struct Output {
    /// How to print the result
    #[arg(short = 'o', long = "output", default_value = "table")]
    pub format: Format,
}

#[derive(Args)]
pub struct Scope {
    /// Only this namespace. In a cluster, the default is the context's
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
}

impl Scope {
    /// None for all.
    pub fn namespace<'a>(&'a self, api: Option<&'a Api>) -> Option<&'a str> {
        self.namespace.as_deref().or(api.map(|api| api.client.default_namespace())).filter(|_| !self.all_namespaces)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Cluster {
    /// The kubeconfig file, in place of $KUBECONFIG, ~/.kube/config or the pod's service account
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
}

impl Cluster {
    pub async fn connect(&self) -> Result<Api> {
        Api::connect(self.kubeconfig.as_deref(), self.context.as_deref()).await
    }

    pub fn is_named(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    /// Whether kubectl would have a cluster to talk to.
    pub fn is_configured(&self) -> bool {
        self.is_named()
            || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty())
            || std::env::home_dir().is_some_and(|home| home.join(".kube/config").exists())
            || crate::cluster::api::runs_in_a_pod()
    }
}

#[derive(Args)]
#[command(next_help_heading = "Exporters")]
pub struct Exporters {
    /// Ask this `memgap serve` directly, and not those behind the API server's pod proxy. Repeatable
    #[arg(long = "exporter", value_name = "URL", conflicts_with = "demo")]
    urls: Vec<String>,
    /// Look for the exporters' pods in this namespace alone
    #[arg(long, value_name = "NAMESPACE")]
    exporter_namespace: Option<String>,
    /// How long to wait for each exporter
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    timeout: Duration,
}

impl Exporters {
    pub fn are_named(&self) -> bool {
        !self.urls.is_empty()
    }

    /// Those that are named, or else those in the cluster, on `nodes` or on all.
    pub async fn ask(&self, api: Option<&Api>, nodes: Option<BTreeSet<String>>) -> Result<Replies> {
        let exporters = match api.filter(|_| !self.are_named()) {
            Some(api) => Exporter::discover(api, self.exporter_namespace.as_deref(), nodes).await?,
            None => self
                .urls
                .iter()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .map(|url| Exporter::at(url))
                .collect::<Result<_>>()?,
        };
        Ok(remote::ask(&exporters, self.timeout).await)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Web")]
pub struct Web {
    /// Where to listen. Repeatable
    #[arg(long = "web.listen-address", value_name = "ADDRESS", default_value = ":10078")]
    addresses: Vec<Address>,
    /// How many scrapes and pages to serve at once. More get a 503
    #[arg(long = "web.max-requests", value_name = "COUNT", default_value_t = 8, value_parser = value_parser!(u16).range(1..=256))]
    pub max_requests: u16,
}

impl Web {
    pub fn bind(&self) -> Result<Vec<TcpListener>> {
        self.addresses.iter().map(Address::bind).collect()
    }
}

#[derive(Args)]
#[command(next_help_heading = "What the API hides about the controller")]
pub struct Controller {
    /// Its --horizontal-pod-autoscaler-tolerance
    #[arg(long, value_name = "RATIO", default_value = "0.1", value_parser = tolerance)]
    tolerance: f64,
    /// Its --horizontal-pod-autoscaler-downscale-stabilization
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    downscale_stabilization: Duration,
    /// Its version. The default is the API server's, or 1.34 for files
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<Version>,
}

impl Controller {
    pub fn settings(&self, server: Option<Version>) -> Settings {
        let version = self.kubernetes_version.or(server).unwrap_or(Version::DEFAULT);
        Settings {
            version,
            tolerance: self.tolerance,
            downscale_window_seconds: i64::try_from(self.downscale_stabilization.as_secs()).unwrap_or(i64::MAX),
            // An API server keeps the field only where the feature is on.
            own_tolerance: version >= Version::HAS_OWN_TOLERANCE
                || server.is_some() && self.kubernetes_version.is_none(),
        }
    }
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    let within_a_day = duration.ok().filter(|duration| duration.as_secs() <= 86400);
    within_a_day.ok_or_else(|| "write a duration of up to a day, such as 30s or 5m".to_owned())
}

pub fn interval(text: &str) -> Result<Duration, String> {
    duration(text).and_then(|interval| {
        if interval.as_millis() < 100 { Err("the least is 100ms".to_owned()) } else { Ok(interval) }
    })
}

fn tolerance(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|ratio| (0.0..1.0).contains(ratio))
        .ok_or_else(|| "write a ratio from 0 to below 1: 0.1 is 10%".to_owned())
}
