//! HPAs that can't be read, and what-if flags that don't suit them.

use std::fmt;

use crate::commands::explain::files::gather::InputError;
use crate::hpa::changes::ChangeError;
use crate::hpa::controller::flags::NotAVersion;
use crate::model::hpa::InvalidHpa;
use crate::sources::kubernetes::decode::Undecodable;

impl std::error::Error for Undecodable {}

impl std::error::Error for NotAVersion {}

impl fmt::Display for NotAVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not a Kubernetes version such as 1.34", self.0)
    }
}

impl fmt::Display for InvalidHpa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bounds {
                min_replicas,
                max_replicas,
            } => write!(
                f,
                "spec.maxReplicas ({max_replicas}) must be at least 1 and at least minReplicas ({min_replicas})"
            ),
            Self::Annotation { name, error } => write!(
                f,
                "the annotation autoscaling.alpha.kubernetes.io/{name}: {error}"
            ),
        }
    }
}

impl std::error::Error for InputError {}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoAutoscaler(kinds) => {
                let found = if kinds.is_empty() {
                    "no Kubernetes object".to_owned()
                } else {
                    kinds.join(", ")
                };
                write!(
                    f,
                    "there is no HorizontalPodAutoscaler in the input, which has {found}: add the HPA, or KEDA's \
                     ScaledObject, with another -f"
                )
            }
            Self::Unreadable(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for ChangeError {}

impl fmt::Display for ChangeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MinimumAboveMaximum {
                min_replicas,
                max_replicas,
            } => {
                write!(
                    f,
                    "the minimum of {min_replicas} replicas is above the maximum of {max_replicas}"
                )
            }
            Self::NoSuchMetric { wanted, known } => {
                write!(
                    f,
                    "--metric {wanted} is not one of this HPA's metrics: {}",
                    known.join(", ")
                )
            }
            Self::NoSuchMetricForUsage { wanted, known } => {
                write!(
                    f,
                    "--usage names {wanted}, which is not one of this HPA's metrics: {}",
                    known.join(", ")
                )
            }
            Self::NotAResource(name) => write!(
                f,
                "{name} is not cpu or memory, so it has no request and no percentage"
            ),
            Self::NotMemory(name) => write!(f, "--rss is about memory, and the metric is {name}"),
            Self::AmbiguousTarget(number) => write!(
                f,
                "--target {number} is ambiguous: write {number}%, or an amount such as 512Mi, 500m or 2.0"
            ),
            Self::MemoryForCpu(amount) => write!(f, "{amount} is memory, and the metric is cpu"),
            Self::Typo(typo) => typo.fmt(f),
            Self::TypoInTarget(typo) => write!(
                f,
                "for a share of the request, give --target a percentage such as 85%. As an amount, {typo}"
            ),
        }
    }
}
