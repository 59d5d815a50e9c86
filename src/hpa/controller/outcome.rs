//! The result of one sync, with its reasons.

use super::observation::NoValue;
use super::replica_calculator::Proposal;

#[derive(Clone, Debug)]
pub struct Outcome {
    pub current_replicas: i32,
    pub desired_replicas: i32,
    /// One for each of the HPA's metrics, even where the controller stops before it looks at them.
    pub proposals: Vec<Result<Proposal, NoValue>>,
    /// The metric with the largest proposal, if the sync gets as far as acting on it.
    pub leading: Option<usize>,
    /// Why the count stays, or moves less than the values suggest.
    pub holds: Vec<Hold>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hold {
    NoTarget,
    ScalingDisabled,
    InvalidSelector,
    AmbiguousSelector,
    FailedMetric,
    /// Nothing is known to hold it: memgap couldn't see a metric or the target.
    Unobserved,
    Tolerance,
    Rounding,
    MissingPods,
    PodCount,
    OtherMetric,
    Window,
    Policy,
    MinReplicas,
    MaxReplicas,
}

impl Hold {
    /// The values of `heldBy` in JSON, and of `reason` in `memgap_hpa_held`.
    pub const LABELS: [(Self, &str); 15] = [
        (Self::NoTarget, "no_target"),
        (Self::ScalingDisabled, "scaling_disabled"),
        (Self::InvalidSelector, "invalid_selector"),
        (Self::AmbiguousSelector, "ambiguous_selector"),
        (Self::FailedMetric, "failed_metric"),
        (Self::Unobserved, "unobserved"),
        (Self::Tolerance, "tolerance"),
        (Self::Rounding, "rounding"),
        (Self::MissingPods, "missing_pods"),
        (Self::PodCount, "pod_count"),
        (Self::OtherMetric, "other_metric"),
        (Self::Window, "window"),
        (Self::Policy, "policy"),
        (Self::MinReplicas, "min_replicas"),
        (Self::MaxReplicas, "max_replicas"),
    ];

    pub fn label(self) -> &'static str {
        Self::LABELS
            .iter()
            .find(|(each, _)| *each == self)
            .map_or("", |(_, label)| label)
    }
}

impl Outcome {
    pub fn is_held_by(&self, hold: Hold) -> bool {
        self.holds.contains(&hold)
    }
}
