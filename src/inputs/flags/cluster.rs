//! Which cluster, and as whom.

use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::durations::duration;
use super::prometheus::PrometheusFlags;
use crate::sources::kubernetes::api::{Api, Cause, DEFAULT_TIMEOUT};
use crate::sources::kubernetes::kubeconfig::{ConfigError, Overrides, runs_in_a_pod};

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Cluster {
    #[command(flatten)]
    pub overrides: Overrides,
    /// How long to wait for each request to the API server
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = request_timeout)]
    request_timeout: Duration,
}

impl Cluster {
    pub async fn connect(&self) -> Result<Api> {
        let config = self.overrides.config().await?;
        let api = Api::with_request_timeout(config, self.request_timeout);
        Ok(api.map_err(|error| ConfigError::Client(self.overrides.files(), error.into()))?)
    }

    /// For a command that reads a store. Someone who may only query it can still have a kubeconfig lying around, so
    /// where the store has an address, a cluster that no flag names and that doesn't work costs only a warning.
    pub async fn beside_store(
        &self,
        store: &PrometheusFlags,
        has_files: bool,
        warnings: &mut Vec<String>,
    ) -> Result<Option<Api>> {
        if !self.is_configured() || store.has_url() && has_files {
            return Ok(None);
        }
        if self.is_named() || !store.has_url() {
            return self.connect().await.map(Some);
        }
        let failure = match self.connect().await {
            Ok(api) => match api.server_version().await {
                Err(error) if !matches!(error.cause, Cause::Forbidden | Cause::NotFound) => {
                    error.into()
                }
                _ => return Ok(Some(api)),
            },
            Err(error) => error,
        };
        warnings.push(format!(
            "cannot read the cluster, so only the store's series count: {failure}"
        ));
        Ok(None)
    }

    /// Whether a flag asks for a cluster.
    pub fn is_named(&self) -> bool {
        !self.overrides.flags().is_empty()
    }

    /// Whether kubectl would have a cluster to talk to.
    pub fn is_configured(&self) -> bool {
        self.is_named() || self.overrides.files().are_set() || runs_in_a_pod()
    }
}

/// To kubectl, 0 leaves it to the API server, whose own limit is our default.
fn request_timeout(text: &str) -> Result<Duration, String> {
    let timeout = duration(text)?;
    if timeout.is_zero() {
        return Ok(DEFAULT_TIMEOUT);
    }
    Ok(timeout)
}
