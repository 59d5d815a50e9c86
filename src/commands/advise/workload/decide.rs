//! Sizes the containers around the HPA's points, and then writes each point as a target on the new requests.

use std::ops::Range;

use super::case::Case;
use super::past::Spread;
use super::plan::{self, Plan};
use super::planner::Planner;
use super::result::{HpaAdvice, MetricAdvice};
use crate::commands::advise::sizing::demand::Demand;
use crate::commands::advise::sizing::pod;
use crate::commands::advise::sizing::reason::{Reason, Sizing};
use crate::commands::advise::sizing::spec::{Policy, Settings};
use crate::memory::thresholds::round_up;
use crate::model::hpa::{Hpa, Metric, Target};
use crate::model::units::Bytes;

/// Less growth than this is within the replay's own error.
const MIN_GROWTH_SHARE: f64 = 0.05;

pub struct Decision {
    pub sizings: Vec<Sizing>,
    pub hpa: Option<HpaAdvice>,
}

/// `demands` are what `frames` show.
pub fn decide(
    case: &Case<'_>,
    frames: Range<usize>,
    mut demands: Vec<Option<Demand>>,
    policy: Policy,
) -> Decision {
    let Some(hpa) = case.hpa else {
        let sizings = pod::size(case.pod, &demands, case.surroundings, policy);
        return Decision { sizings, hpa: None };
    };
    let planner = Planner {
        case,
        hpa,
        demands: &demands,
        frames: frames.clone(),
    };
    let plans = planner.plans();

    let extras = growth_with_fewer_pods(case, hpa, &plans, frames);
    for &(index, extra) in &extras {
        if let Some(demand) = &mut demands[index] {
            demand.add(extra);
        }
    }
    for plan in &plans {
        if let Some(demand) = &mut demands[plan.main] {
            allow_for_point(case, plan, demand);
        }
    }
    let mut sizings = pod::size(case.pod, &demands, case.surroundings, policy);
    for (index, extra) in extras {
        sizings[index].reasons.push(Reason::FewerPods { extra });
    }

    let settings = settings_of(&sizings);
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
    demand.may_scale_at = demand.may_scale_at.max(usage);
    if plan.spread == Spread::Shared {
        demand.scales_at = demand.scales_at.max(usage);
    }
    demand.is_losing_pods |= plan.guard.is_some() && plan.spread == Spread::Unknown;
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
    let planned = plan::applied(hpa, plans, Plan::in_bytes);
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
    let applied = plan::applied(hpa, &plans, advised);
    HpaAdvice {
        today: hpa.clone(),
        metrics: applied.metrics,
        min_replicas: applied.min_replicas,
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
        _ => Target::AverageValue(round_up(point).milli()),
    };
    Some(Metric {
        source: plan.source.clone(),
        target: Some(target),
        reported: None,
    })
}
