//! Which exporters to ask.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::durations::duration;
use crate::sources::exporters::client::Exporter;
use crate::sources::exporters::discover;
use crate::sources::exporters::error::SearchError;
use crate::sources::kubernetes::api::Api;

#[derive(Args)]
#[command(next_help_heading = "Exporters")]
pub struct Exporters {
    /// Ask this `memgap serve` directly, and not those behind the API server's pod proxy. Repeatable
    #[arg(long = "exporter", value_name = "URL", conflicts_with = "demo")]
    urls: Vec<String>,
    /// The certificates to trust for an --exporter with https, in PEM format
    #[arg(long, value_name = "FILE", requires = "urls")]
    exporter_ca_file: Option<PathBuf>,
    /// Look for the exporters' pods in this namespace alone
    #[arg(long, value_name = "NAMESPACE")]
    exporter_namespace: Option<String>,
    /// How long to wait for each exporter
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    pub timeout: Duration,
}

impl Exporters {
    pub fn are_named(&self) -> bool {
        !self.urls.is_empty()
    }

    /// Those that are named, or else those in the cluster, on `nodes` or on all.
    pub async fn find(
        &self,
        api: Option<&Api>,
        nodes: Option<BTreeSet<String>>,
    ) -> Result<Vec<Exporter>, SearchError> {
        if let Some(api) = api
            && !self.are_named()
        {
            return discover::in_cluster(api, self.exporter_namespace.as_deref(), nodes).await;
        }
        let urls: BTreeSet<&String> = self.urls.iter().collect();
        urls.into_iter()
            .map(|url| Exporter::at(url, self.exporter_ca_file.as_deref()))
            .collect()
    }
}
