//! Why there is no advice, and the fix.

use std::fmt;

use crate::commands::advise::error::AdviseError;
use crate::report::units::names;

impl std::error::Error for AdviseError {}

impl fmt::Display for AdviseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Prometheus(error) => error.fmt(f),
            Self::NoOwners => f.write_str(
                "Prometheus has containers' memory but no kube_pod_owner, which tells each pod's workload. \
                 Have it scrape kube-state-metrics, or memgap's exporters",
            ),
            Self::NoSuchWorkload {
                name,
                namespace,
                known,
                window,
            } => {
                write!(f, "there is no workload {name}")?;
                if let Some(namespace) = namespace {
                    write!(f, " in namespace {namespace}")?;
                }
                write!(
                    f,
                    " that has samples from {:.0} to {:.0} and still exists. Check the name and --namespace",
                    window.start, window.end
                )?;
                if !known.is_empty() {
                    write!(f, ". There are {}", names(known))?;
                }
                Ok(())
            }
        }
    }
}
