//! The figures of one HPA, without its pods: what `serve-hpa` keeps between syncs.

use std::sync::Arc;

use super::decision::{Decision, decide};
use super::line::lines;
use super::situation::{Assumption, Situation};
use super::thresholds::Thresholds;
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::{MetricFailure, NoValue};
use crate::model::hpa::Hpa;

pub struct HpaSummary {
    pub hpa: Arc<Hpa>,
    pub decision: Decision,
    /// One for each of the HPA's metrics.
    pub metrics: Vec<MetricSummary>,
}

pub struct MetricSummary {
    pub thresholds: Thresholds,
    /// False where the HPA's status stands in, or nothing does.
    pub is_observed: bool,
}

impl HpaSummary {
    pub fn of(situation: &Situation, flags: &Flags) -> Self {
        let decision = decide(situation, flags);
        let mut metrics = Vec::new();
        for (index, line) in lines(situation, &decision, flags).enumerate() {
            let is_unseen = matches!(
                line.proposal,
                Err(NoValue::Unobserved(_) | NoValue::Failed(MetricFailure::Reported(_)))
            );
            let is_from_status = situation.assumptions.iter().any(|assumption| {
                matches!(assumption, Assumption::ValueFromStatus { metric, .. } if *metric == index)
            });
            metrics.push(MetricSummary {
                thresholds: line.thresholds(),
                is_observed: !is_unseen && !is_from_status,
            });
        }
        Self {
            hpa: Arc::clone(&situation.hpa),
            decision,
            metrics,
        }
    }
}
