//! One change of the replicas, with its cause.

use std::mem::discriminant;

use jiff::Timestamp;

use crate::model::hpa::{Source, Target};
use crate::model::units::{Bytes, Milli};

#[derive(Clone, Debug)]
pub struct Event {
    /// Of the first scrape that showed it.
    pub time: Timestamp,
    pub from: i32,
    pub to: i32,
    pub cause: Cause,
    /// The metric that asked for the most replicas. None where no metric had a part in it.
    pub metric: Option<MetricValue>,
}

#[derive(Clone, Debug)]
pub enum Cause {
    Usage {
        /// For a memory metric.
        growth: Option<Growth>,
        /// The HPA took back what something else had just done.
        corrects_outside: bool,
    },
    /// A pod's request, for the containers that the metric counts.
    RequestChanged {
        from: Milli,
        to: Milli,
    },
    /// None is a metric that the HPA didn't have.
    TargetChanged {
        source: Source,
        from: Option<Target>,
        to: Option<Target>,
    },
    BoundsChanged {
        bound: Bound,
        /// None if the HPA was new.
        from: Option<i32>,
        to: i32,
    },
    Rollout,
    MetricsReturned {
        outage_seconds: i64,
    },
    Outside,
    Unknown {
        follows_gap: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    Minimum,
    Maximum,
}

#[derive(Clone, Debug)]
pub struct MetricValue {
    pub source: Source,
    pub target: Target,
    /// In the target's terms: percent, bytes, cores or the metric's own unit.
    pub value: f64,
}

/// What grew or shrank most in the average pod.
#[derive(Clone, Debug)]
pub struct Growth {
    pub container: String,
    /// None if the store has no RSS.
    pub part: Option<String>,
    /// None if nothing moved. Then this is the largest part.
    pub from: Option<Bytes>,
    pub to: Bytes,
}

impl Event {
    pub fn is_scale_out(&self) -> bool {
        self.to > self.from
    }

    /// Whether the HPA took back what something else had just done.
    pub fn is_correction(&self) -> bool {
        matches!(self.cause, Cause::Usage { corrects_outside, .. } if corrects_outside)
    }

    pub fn growth(&self) -> Option<&Growth> {
        match &self.cause {
            Cause::Usage { growth, .. } => growth.as_ref(),
            _ => None,
        }
    }

    /// The same kind of cause, in the same metric, container and part.
    pub fn has_cause_like(&self, other: &Self) -> bool {
        discriminant(&self.cause) == discriminant(&other.cause) && self.subject() == other.subject()
    }

    fn subject(&self) -> (Option<&Source>, Option<&str>, Option<&str>) {
        let growth = self.growth();
        (
            self.metric.as_ref().map(|metric| &metric.source),
            growth.map(|growth| growth.container.as_str()),
            growth.and_then(|growth| growth.part.as_deref()),
        )
    }
}
