//! Why nodes have no figures, in words.

use std::fmt;

use crate::commands::top::fallback::FallbackError;
use crate::sources::fleet::Unmeasured;

impl fmt::Display for Unmeasured {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Estimate => f.write_str("it is an estimate"),
            Self::OnlyObjects => f.write_str("it needs the node's cgroups, so add --path.cgroup"),
            Self::NoReply => f.write_str("no exporter answered for it"),
            Self::NotAwaited => {
                f.write_str("--fit doesn't wait for exporters, so leave it out to get the order")
            }
            Self::Silent(silence) => silence.fmt(f),
            Self::NotFound(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for FallbackError {}

impl fmt::Display for FallbackError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pods(error) => error.fmt(f),
            Self::Usage { kubelets, metrics } => write!(
                f,
                "neither the kubelets ({kubelets}) nor the metrics API ({metrics}) can stand in"
            ),
        }
    }
}
