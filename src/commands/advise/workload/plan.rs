//! What to do with one of an HPA's memory metrics. It holds the point at which the HPA scales, in bytes, so that the
//! choice doesn't depend on the request.

use super::case::Case;
use super::past::Spread;
use super::result::HpaReason;
use crate::commands::advise::sizing::spec::Settings;
use crate::hpa::freeing::{Guard, is_within_reach};
use crate::memory::thresholds::NEAR_LIMIT;
use crate::model::hpa::{Hpa, Metric, Source, Target};
use crate::model::units::Bytes;

#[derive(Clone, Debug)]
pub struct Plan {
    /// Of the metric in the HPA's list.
    pub index: usize,
    pub source: Source,
    pub spread: Spread,
    /// The container that the load falls on.
    pub main: usize,
    /// What the metric's other containers usually hold.
    pub others: Bytes,
    /// None to take the metric out.
    pub point: Option<Bytes>,
    /// Only where the HPA is freed.
    pub guard: Option<Guard>,
    pub reasons: Vec<HpaReason>,
}

impl Plan {
    /// What the main container holds when the HPA adds a pod, which is only beyond the tolerance.
    pub fn main_usage_at_point(&self, case: &Case<'_>) -> Option<Bytes> {
        let whole = self.point?.times(1.0 + case.tolerances().scale_up);
        Some(whole.saturating_sub(self.others))
    }

    /// What the metric's containers hold when the main one is killed.
    pub fn limit(&self, case: &Case<'_>) -> Option<Bytes> {
        Some(case.pod.containers[self.main].settings.limit? + self.others)
    }

    /// Otherwise its pods are killed before it adds one.
    pub fn keep_below_limit(&mut self, case: &Case<'_>) {
        let (Some(point), Some(limit)) = (self.point, self.limit(case)) else {
            return;
        };
        if !is_within_reach(point, Some(limit), case.tolerances()) {
            let point = limit.times(NEAR_LIMIT / (1.0 + case.tolerances().scale_up));
            self.move_to(point, HpaReason::LoweredPoint(point));
        }
    }

    pub fn move_to(&mut self, point: Bytes, reason: HpaReason) {
        self.point = Some(point);
        self.reasons.retain(|reason| !reason.is_a_point());
        self.reasons.push(reason);
    }

    /// The metric with an AverageValue target.
    pub fn in_bytes(&self) -> Option<Metric> {
        Some(Metric {
            source: self.source.clone(),
            target: Some(Target::AverageValue(self.point?.milli())),
            reported: None,
        })
    }
}

/// The HPA with each metric that has a plan changed or taken out in its place, and with the plans' guards.
pub fn applied(hpa: &Hpa, plans: &[Plan], new: impl Fn(&Plan) -> Option<Metric>) -> Hpa {
    let mut metrics = Vec::new();
    for (index, metric) in hpa.metrics.iter().enumerate() {
        match plans.iter().find(|plan| plan.index == index) {
            Some(plan) => metrics.extend(new(plan)),
            None => metrics.push(metric.clone()),
        }
    }
    let mut applied = Hpa {
        metrics,
        ..hpa.clone()
    };
    for guard in plans.iter().filter_map(|plan| plan.guard) {
        guard.add_to(&mut applied);
    }
    applied
}

/// What a Utilization target is a percentage of. None if a container that counts has no request.
pub fn request(case: &Case<'_>, source: &Source, settings: &[Settings]) -> Option<Bytes> {
    if let (None, Some(request)) = (source.container(), case.pod.pod_level.request) {
        return Some(request);
    }
    let counted = counted(case, source).into_iter();
    let total: Bytes = counted
        .map(|index| settings[index].request)
        .sum::<Option<_>>()?;
    (total > Bytes::ZERO).then_some(total)
}

/// The indexes of the containers that a metric counts.
pub fn counted(case: &Case<'_>, source: &Source) -> Vec<usize> {
    let lasting = case.pod.lasting();
    lasting
        .filter(|&index| source.counts(&case.pod.containers[index].name))
        .collect()
}
