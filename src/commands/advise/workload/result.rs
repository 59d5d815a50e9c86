//! The advice for one workload, with its proof.

use jiff::Timestamp;

use super::last_change::LastChange;
use super::outcome::Outcome;
use crate::commands::advise::sizing::demand::Demand;
use crate::commands::advise::sizing::evidence::{Confidence, Evidence};
use crate::commands::advise::sizing::reason::{Reason, Risk};
use crate::commands::advise::sizing::spec::Settings;
use crate::hpa::freeing::{Guard, NotFreed};
use crate::model::history::grid::Grid;
use crate::model::history::track::Track;
use crate::model::hpa::{Hpa, Metric, Source, Target};
use crate::model::series::Window;
use crate::model::units::Bytes;

/// Advice fails its back-test if a pod is above its request for more of the time than this, and than today.
const MAX_TIME_ABOVE_REQUEST: f64 = 0.05;

#[derive(Clone, Debug)]
pub struct Advice {
    pub confidence: Confidence,
    /// That of the container with the least.
    pub evidence: Evidence,
    pub containers: Vec<ContainerAdvice>,
    pub hpa: Option<HpaAdvice>,
    /// None with too little history to split.
    pub backtest: Option<Backtest>,
    pub last_change: Option<LastChange>,
    /// What the scheduler sets aside for all its pods, on average.
    pub reserved: Bytes,
    pub advised_reserved: Bytes,
    /// How far their limits are above their requests, on average.
    pub unreserved: Bytes,
    pub advised_unreserved: Bytes,
}

#[derive(Clone, Debug)]
pub struct ContainerAdvice {
    pub name: String,
    pub today: Settings,
    pub advised: Settings,
    pub reasons: Vec<Reason>,
    pub demand: Option<Demand>,
    pub outline: Option<Outline>,
}

/// The busiest pod's peaks, in few enough frames to keep for a chart.
#[derive(Clone, Debug)]
pub struct Outline {
    pub grid: Grid,
    pub working_set: Track,
    pub unreclaimable: Track,
    /// OOM kills in any pod, oldest first.
    pub kills: Vec<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct HpaAdvice {
    pub today: Hpa,
    /// The whole of `spec.metrics`.
    pub metrics: Vec<Metric>,
    pub min_replicas: i32,
    /// One for each of today's memory metrics.
    pub changes: Vec<MetricAdvice>,
}

#[derive(Clone, Debug)]
pub struct MetricAdvice {
    pub today: Metric,
    /// None to take it out.
    pub advised: Option<Metric>,
    pub reasons: Vec<HpaReason>,
}

/// A point is the working set of a pod at which the metric is on its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HpaReason {
    FollowsLoad,
    /// More pods didn't lower it.
    IgnoresLoad,
    /// Only with its cache is a pod over the target, and each new pod fills a cache of its own.
    HeldByCache,
    /// It is at its maximum and over its target, whatever the load does.
    FlatUnderLoad,
    CannotTell,
    /// The controller can't compute the metric.
    LacksRequest,
    KeepsPoint(Bytes),
    /// The HPA has other metrics to scale on.
    TakenOut,
    /// At this point it can go down to its minimum.
    Freed(Bytes),
    Guarded(Guard),
    NotFreed(NotFreed),
    /// What the replay found with all of the memory taken for load.
    SafeEitherWay,
    UnsafeIfShared,
    /// At today's point it sits at its maximum, and at this one it doesn't.
    BetterPoint(Bytes),
    NoBetterPoint,
    /// Deaths began when the point was raised from this one.
    GoesBack {
        point: Bytes,
        since: Timestamp,
    },
    /// Today's point is beyond the limit.
    LoweredPoint(Bytes),
    PointBeyondLimit(Bytes),
    Diluted,
}

/// Advice that was sized on the earlier part of the history alone, and today's settings, over the later part.
#[derive(Clone, Debug)]
pub struct Backtest {
    pub sized_on: Window,
    pub judged_on: Window,
    /// One for each container.
    pub tested: Vec<Settings>,
    pub tested_hpa: Option<HpaAdvice>,
    pub today: Outcome,
    pub advised: Outcome,
    /// Whether the replicas come from the controller's replay. Otherwise they are as recorded.
    pub is_replayed: bool,
}

impl Advice {
    pub fn is_change(&self) -> bool {
        self.changes_containers() || self.hpa.as_ref().is_some_and(HpaAdvice::is_change)
    }

    pub fn is_notable(&self) -> bool {
        self.is_change() || self.risk().is_some()
    }

    pub fn changes_containers(&self) -> bool {
        self.containers.iter().any(ContainerAdvice::is_change)
    }

    /// Below 0 if the advice reserves more.
    pub fn saving(&self) -> i64 {
        self.reserved.signed() - self.advised_reserved.signed()
    }

    /// The worst one.
    pub fn risk(&self) -> Option<Risk> {
        let of_containers = self.containers.iter().filter_map(ContainerAdvice::risk);
        let changes = self.hpa.iter().flat_map(|hpa| &hpa.changes);
        of_containers
            .chain(changes.filter_map(MetricAdvice::risk))
            .min()
    }
}

impl ContainerAdvice {
    pub fn is_change(&self) -> bool {
        self.today != self.advised
    }

    pub fn risk(&self) -> Option<Risk> {
        let is_above_request = self.demand.as_ref().is_some_and(|demand| {
            let matters = self.advised.request > self.today.request || demand.outlier.is_some();
            matters && Some(demand.current.usual) > self.today.request
        });
        let worst = self.reasons.iter().filter_map(Reason::risk).min();
        worst.or(is_above_request.then_some(Risk::AboveRequest))
    }
}

impl Backtest {
    pub fn adds_kills(&self) -> bool {
        self.advised.times_over_limit > self.today.times_over_limit
    }

    pub fn has_failed(&self) -> bool {
        let allowed = MAX_TIME_ABOVE_REQUEST.max(self.today.time_above_request);
        self.adds_kills() || self.advised.time_above_request > allowed
    }
}

impl HpaAdvice {
    pub fn advised(&self) -> Hpa {
        Hpa {
            metrics: self.metrics.clone(),
            min_replicas: self.min_replicas,
            ..self.today.clone()
        }
    }

    pub fn is_change(&self) -> bool {
        self.min_replicas != self.today.min_replicas
            || self.metrics.len() != self.today.metrics.len()
            || self.changes.iter().any(MetricAdvice::is_change)
    }
}

impl MetricAdvice {
    pub fn is_change(&self) -> bool {
        self.advised.as_ref().map(spec) != Some(spec(&self.today))
    }

    fn risk(&self) -> Option<Risk> {
        self.reasons.iter().find_map(|reason| match reason {
            HpaReason::LoweredPoint(_) => Some(Risk::ScalesTooLate),
            HpaReason::GoesBack { .. } => Some(Risk::HarmfulChange),
            HpaReason::NotFreed(NotFreed::LoadNeedsThePods) => None,
            HpaReason::Guarded(_)
            | HpaReason::NotFreed(_)
            | HpaReason::UnsafeIfShared
            | HpaReason::BetterPoint(_)
            | HpaReason::NoBetterPoint => Some(Risk::StuckHpa),
            _ => None,
        })
    }
}

impl HpaReason {
    /// Whether it says where the HPA scales.
    pub fn is_a_point(self) -> bool {
        matches!(
            self,
            Self::KeepsPoint(_)
                | Self::Freed(_)
                | Self::BetterPoint(_)
                | Self::LoweredPoint(_)
                | Self::GoesBack { .. }
                | Self::PointBeyondLimit(_)
        )
    }
}

fn spec(metric: &Metric) -> (&Source, Option<Target>) {
    (&metric.source, metric.target)
}
