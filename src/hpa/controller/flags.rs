//! What the API hides about the controller: its version and its flags.

use std::fmt;
use std::str::FromStr;

use jiff::SignedDuration;

use crate::model::hpa::{Hpa, Rules};
use crate::model::node::minor_version;

/// The `--horizontal-pod-autoscaler-*` flags of kube-controller-manager.
#[derive(Clone, Copy, Debug)]
pub struct Flags {
    pub version: Version,
    pub tolerance: f64,
    pub downscale_stabilization: SignedDuration,
    pub sync_period: SignedDuration,
    pub cpu_initialization_period: SignedDuration,
    pub initial_readiness_delay: SignedDuration,
    /// The feature gate `HPAConfigurableTolerance`: whether the tolerance in `behavior` counts.
    pub configurable_tolerance: bool,
}

impl Default for Flags {
    fn default() -> Self {
        Self {
            version: Version::DEFAULT,
            tolerance: 0.1,
            downscale_stabilization: SignedDuration::from_secs(300),
            sync_period: SignedDuration::from_secs(15),
            cpu_initialization_period: SignedDuration::from_secs(300),
            initial_readiness_delay: SignedDuration::from_secs(30),
            configurable_tolerance: false,
        }
    }
}

/// The minor version of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u16);

impl Version {
    pub const DEFAULT: Self = Self(34);
    /// A later controller may have rules that are not mirrored here.
    pub const NEWEST_KNOWN: Self = Self(37);

    pub const COUNTS_SCALING_BOTH_WAYS: Self = Self(26);
    pub const STOPS_ON_SHARED_PODS: Self = Self(26);
    pub const FILLS_IN_AT_LEAST_THE_TARGET: Self = Self(26);
    pub const COUNTS_SIDECARS: Self = Self(29);
    pub const HAS_TOLERANCE_BOUNDS: Self = Self(33);
    pub const SKIPS_PODS_WITHOUT_THE_CONTAINER: Self = Self(33);
    pub const COUNTS_POD_LEVEL_REQUESTS: Self = Self(34);
    pub const PRINTS_MEMORY_IN_BINARY: Self = Self(34);
    pub const HAS_CONFIGURABLE_TOLERANCE: Self = Self(35);
    pub const NEEDS_THE_CONTAINER_IN_EVERY_POD: Self = Self(35);
    pub const WAKES_ONLY_WHAT_IT_SCALED_TO_ZERO: Self = Self(36);
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a Kubernetes version such as 1.34")]
pub struct NotAVersion(pub String);

impl FromStr for Version {
    type Err = NotAVersion;

    fn from_str(text: &str) -> Result<Self, NotAVersion> {
        let minor = minor_version(text);
        minor.map(Self).ok_or_else(|| NotAVersion(text.to_owned()))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Tolerances {
    pub scale_down: f64,
    pub scale_up: f64,
    has_bounds: bool,
}

impl Tolerances {
    /// Mirrors `Tolerances.isWithin`. The older form differs at exactly 110% of the target, where it scales.
    pub fn is_within(self, usage_ratio: f64) -> bool {
        if self.has_bounds {
            1.0 - self.scale_down <= usage_ratio && usage_ratio <= 1.0 + self.scale_up
        } else {
            (1.0 - usage_ratio).abs() <= self.scale_up
        }
    }
}

impl Flags {
    /// Mirrors `tolerancesForHpa`.
    pub fn tolerances_for(&self, hpa: &Hpa) -> Tolerances {
        let (scale_down, scale_up) = match &hpa.behavior {
            Some(behavior) if self.configurable_tolerance => (
                self.tolerance_in(&behavior.down),
                self.tolerance_in(&behavior.up),
            ),
            _ => (self.tolerance, self.tolerance),
        };
        Tolerances {
            scale_down,
            scale_up,
            has_bounds: self.version >= Version::HAS_TOLERANCE_BOUNDS,
        }
    }

    fn tolerance_in(&self, rules: &Rules) -> f64 {
        rules.tolerance.map_or(self.tolerance, |own| own.as_f64())
    }

    pub fn scale_up_window(&self, hpa: &Hpa) -> SignedDuration {
        let own = hpa
            .behavior
            .as_ref()
            .and_then(|behavior| behavior.up.window_seconds);
        SignedDuration::from_secs(own.unwrap_or(0))
    }

    /// Mirrors `maybeInitScaleDownStabilizationWindow`.
    pub fn scale_down_window(&self, hpa: &Hpa) -> SignedDuration {
        let own = hpa
            .behavior
            .as_ref()
            .and_then(|behavior| behavior.down.window_seconds);
        own.map_or(self.downscale_stabilization, SignedDuration::from_secs)
    }
}
