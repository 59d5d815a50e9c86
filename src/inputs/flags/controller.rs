//! What the API hides about the HPA controller, and how much to ask of adapters.

use std::time::Duration;

use clap::Args;
use jiff::SignedDuration;

use super::durations::duration;
use crate::hpa::controller::flags::{Flags, Version};
use crate::sources::autoscalers::readings::AdapterValuesFromStatus;

#[derive(Args)]
#[command(next_help_heading = "What the API hides about the controller")]
pub struct Controller {
    /// Its --horizontal-pod-autoscaler-tolerance
    #[arg(long, value_name = "RATIO", default_value = "0.1", value_parser = tolerance)]
    tolerance: f64,
    /// Its --horizontal-pod-autoscaler-downscale-stabilization
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    downscale_stabilization: Duration,
    /// Its --horizontal-pod-autoscaler-sync-period
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = sync_period)]
    sync_period: Duration,
    /// Its --horizontal-pod-autoscaler-cpu-initialization-period
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration)]
    cpu_initialization_period: Duration,
    /// Its --horizontal-pod-autoscaler-initial-readiness-delay
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = duration)]
    initial_readiness_delay: Duration,
    /// Its version. The default is the API server's, or 1.34 for files
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<Version>,
}

impl Controller {
    pub fn flags(&self, server: Option<Version>) -> Flags {
        let version = self
            .kubernetes_version
            .or(server)
            .unwrap_or(Version::DEFAULT);
        // An API server keeps the field only where the feature is on.
        let is_as_the_server_has_it = server.is_some() && self.kubernetes_version.is_none();
        Flags {
            version,
            tolerance: self.tolerance,
            downscale_stabilization: signed(self.downscale_stabilization),
            sync_period: signed(self.sync_period),
            cpu_initialization_period: signed(self.cpu_initialization_period),
            initial_readiness_delay: signed(self.initial_readiness_delay),
            configurable_tolerance: version >= Version::HAS_CONFIGURABLE_TOLERANCE
                || is_as_the_server_has_it,
        }
    }
}

fn signed(duration: Duration) -> SignedDuration {
    SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX)
}

fn sync_period(text: &str) -> Result<Duration, String> {
    let period = duration(text)?;
    if period.as_secs() < 1 {
        return Err("the least is 1s".to_owned());
    }
    Ok(period)
}

fn tolerance(text: &str) -> Result<f64, String> {
    match text.parse() {
        Ok(ratio) if (0.0..1.0).contains(&ratio) => Ok(ratio),
        _ => Err("write a ratio from 0 to below 1: 0.1 is 10%".to_owned()),
    }
}

#[derive(Args)]
pub struct Adapters {
    /// For which HPAs to take custom and external metrics from the status, and not ask the adapter, whose backend may
    /// bill for each request
    #[arg(
        long,
        value_name = "HPAS",
        default_value = "keda",
        help_heading = "Cluster"
    )]
    pub adapter_values_from_status: AdapterValuesFromStatus,
}
