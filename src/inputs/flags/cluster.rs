//! Which cluster, and as whom.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::durations::duration;
use super::prometheus::PrometheusFlags;
use crate::sources::kubernetes::api::{Api, Cause, DEFAULT_TIMEOUT};
use crate::sources::kubernetes::kubeconfig::{
    ConfigError, KubeconfigProblem, Overrides, runs_in_a_pod,
};

#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct Cluster {
    /// The kubeconfig file, in place of $KUBECONFIG, ~/.kube/config or the pod's service account
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig's cluster to use, in place of the context's
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig's user to use, in place of the context's
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Impersonate this user, or a service account as system:serviceaccount:NAMESPACE:NAME
    #[arg(long = "as", value_name = "USER")]
    as_user: Option<String>,
    /// With --as, impersonate this group too. Repeatable
    #[arg(long = "as-group", value_name = "GROUP", requires = "as_user")]
    as_groups: Vec<String>,
    /// How long to wait for each request to the API server
    #[arg(long, value_name = "DURATION", default_value = "60s", value_parser = request_timeout)]
    request_timeout: Duration,
}

impl Cluster {
    pub async fn connect(&self) -> Result<Api> {
        let overrides = self.overrides();
        let api = overrides.config().await.and_then(|config| {
            Api::with_request_timeout(config, self.request_timeout)
                .map_err(|error| KubeconfigProblem::Client(error.into()))
        });
        let files = overrides.files();
        Ok(api.map_err(|problem| ConfigError { files, problem })?)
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
        self.kubeconfig.is_some() || self.as_user.is_some() || self.overrides().names_an_entry()
    }

    /// Whether kubectl would have a cluster to talk to.
    pub fn is_configured(&self) -> bool {
        self.is_named() || self.overrides().files().are_set() || runs_in_a_pod()
    }

    /// The flags that send kubectl to the same cluster.
    pub fn kubectl_flags(&self) -> Vec<String> {
        let kubeconfig = self
            .kubeconfig
            .as_ref()
            .and_then(|path| std::path::absolute(path).ok());
        let flags = [
            (
                "kubeconfig",
                kubeconfig.map(|path| path.display().to_string()),
            ),
            ("context", self.context.clone()),
            ("cluster", self.cluster.clone()),
            ("user", self.user.clone()),
            ("as", self.as_user.clone()),
        ];
        let groups = self
            .as_groups
            .iter()
            .map(|group| ("as-group", Some(group.clone())));
        let all = flags.into_iter().chain(groups);
        all.filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)))
            .collect()
    }

    fn overrides(&self) -> Overrides {
        Overrides {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            cluster: self.cluster.clone(),
            user: self.user.clone(),
            as_user: self.as_user.clone(),
            as_groups: self.as_groups.clone(),
        }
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
