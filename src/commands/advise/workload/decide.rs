//! Sizes the containers around the HPA's points, and then writes each point as a target on the new requests.

use std::ops::Range;

use super::case::Case;
use super::past::Spread;
use super::plan::{self, Plan, Planner};
use super::result::{HpaAdvice, HpaReason, MetricAdvice};
use crate::commands::advise::sizing::demand::Demand;
use crate::commands::advise::sizing::spec::{Reason, Settings, Sizing};
use crate::commands::advise::sizing::{container, pod};
use crate::model::hpa::{Hpa, Metric, Target};
use crate::model::units::Bytes;

/// Less growth than this is within the replay's own error.
const MIN_GROWTH_SHARE: f64 = 0.05;

pub struct Decision {
    pub sizings: Vec<Sizing>,
    pub hpa: Option<HpaAdvice>,
}

/// From what `frames` show.
pub fn decide(case: &Case<'_>, frames: Range<usize>) -> Decision {
    let mut demands = case.demands(frames.clone());
    let Some(hpa) = case.hpa else {
        let sizings = pod::size(case.pod, &demands, case.surroundings, case.policy);
        return Decision { sizings, hpa: None };
    };
    let planner = Planner {
        case,
        hpa,
        demands: &demands,
        frames: frames.clone(),
    };
    let mut plans = planner.plans();

    let extras = growth_with_fewer_pods(case, hpa, &plans, frames);
    for &(index, extra) in &extras {
        demands[index] = demands[index].map(|demand| demand.plus(extra));
    }
    for plan in &plans {
        if let Some(demand) = &mut demands[plan.main] {
            allow_for_point(case, plan, demand);
        }
    }
    let mut sizings = pod::size(case.pod, &demands, case.surroundings, case.policy);
    for (index, extra) in extras {
        sizings[index].reasons.push(Reason::FewerPods { extra });
    }

    let settings = settings_of(&sizings);
    for plan in &mut plans {
        // A LimitRange or a leak may have kept the limit from rising.
        if plan.spread == Spread::Shared {
            plan.keep_below_limit(case, settings[plan.main].limit);
        }
    }
    let hpa = Some(hpa_advice(case, hpa, plans, &settings));
    Decision { sizings, hpa }
}

impl Decision {
    pub fn settings(&self) -> Vec<Settings> {
        settings_of(&self.sizings)
    }
}

fn settings_of(sizings: &[Sizing]) -> Vec<Settings> {
    sizings.iter().map(|sizing| sizing.settings).collect()
}

fn allow_for_point(case: &Case<'_>, plan: &Plan, demand: &mut Demand) {
    let usage = plan.main_usage_at_point(case);
    let has_reason = |wanted: fn(&HpaReason) -> bool| plan.reasons.iter().any(wanted);
    match plan.spread {
        Spread::Shared => demand.scales_at = demand.scales_at.max(usage),
        Spread::Fixed => {}
        Spread::Unknown if has_reason(|reason| matches!(reason, HpaReason::Freed(_))) => {
            demand.may_scale_at = usage;
        }
        Spread::Unknown if has_reason(|reason| matches!(reason, HpaReason::KeepsPoint(_))) => {
            // It keeps the limit from dropping below the point, but is no ground to raise it.
            let today = case.pod.containers[plan.main].settings.limit;
            let most = today.map(|limit| limit.times(1.0 / case.policy.limit_factor()));
            demand.may_scale_at = usage.min(most.or(usage));
        }
        Spread::Unknown => {}
    }
}

/// How much more each container would have held at its peak with the planned points, by its index.
fn growth_with_fewer_pods(
    case: &Case<'_>,
    hpa: &Hpa,
    plans: &[Plan],
    frames: Range<usize>,
) -> Vec<(usize, Bytes)> {
    let Some(past) = &case.past else {
        return Vec::new();
    };
    if !case
        .pod
        .lasting()
        .any(|index| past.spread(index) == Spread::Shared)
    {
        return Vec::new();
    }
    let planned = Hpa {
        metrics: replaced(hpa, plans, |plan| Some(plan.in_bytes(plan.point?))),
        ..hpa.clone()
    };
    let recorded = past.replay_recorded(frames.clone());
    let changed = past.replay(&planned, &case.pod.settings(), frames);
    let (Some(recorded), Some(changed)) = (recorded, changed) else {
        return Vec::new();
    };
    let mut extras = Vec::new();
    for (index, (&before, &after)) in recorded.peaks.iter().zip(&changed.peaks).enumerate() {
        let extra = after.saturating_sub(before);
        if extra > before.times(MIN_GROWTH_SHARE) {
            extras.push((index, extra));
        }
    }
    extras
}

fn hpa_advice(case: &Case<'_>, hpa: &Hpa, plans: Vec<Plan>, settings: &[Settings]) -> HpaAdvice {
    let advised = |plan: &Plan| advised_metric(case, &hpa.metrics[plan.index], plan, settings);
    HpaAdvice {
        today: hpa.clone(),
        metrics: replaced(hpa, &plans, advised),
        changes: plans
            .iter()
            .map(|plan| MetricAdvice {
                today: hpa.metrics[plan.index].clone(),
                advised: advised(plan),
                reasons: plan.reasons.clone(),
            })
            .collect(),
    }
}

/// The HPA's metrics in their order, with those that have a plan changed or taken out.
fn replaced(hpa: &Hpa, plans: &[Plan], new: impl Fn(&Plan) -> Option<Metric>) -> Vec<Metric> {
    let mut metrics = Vec::new();
    for (index, metric) in hpa.metrics.iter().enumerate() {
        match plans.iter().find(|plan| plan.index == index) {
            Some(plan) => metrics.extend(new(plan)),
            None => metrics.push(metric.clone()),
        }
    }
    metrics
}

/// It keeps the kind of target that it has.
fn advised_metric(
    case: &Case<'_>,
    today: &Metric,
    plan: &Plan,
    settings: &[Settings],
) -> Option<Metric> {
    let point = plan.point?;
    let target = match (today.target?, plan::request(case, &plan.source, settings)) {
        (Target::Utilization(_), Some(request)) => {
            let percent = (point.as_f64() / request.as_f64() * 100.0).round();
            Target::Utilization((percent as i32).max(1))
        }
        (Target::Utilization(_), None) => return Some(today.clone()),
        (Target::AverageValue(amount) | Target::Value(amount), _) if amount.bytes() == point => {
            return Some(today.clone());
        }
        _ => Target::AverageValue(container::round_up(point).milli()),
    };
    Some(Metric {
        source: plan.source.clone(),
        target: Some(target),
        reported: None,
    })
}
