//! An HPA's `behavior` over time, from the series of `serve-hpa`.

use crate::model::history::BehaviorOrigin;
use crate::model::hpa::{Behavior, Hpa, Policy, PolicyUnit, Rules, Select};
use crate::model::quantity::Quantity;
use crate::model::series::Series;
use crate::past::facts;
use crate::past::table::Row;

/// What was in force from a time on.
pub struct Period {
    pub from_millis: i64,
    pub behavior: Option<Behavior>,
}

/// Oldest first. Empty if the store lacks the series.
pub fn periods(hpa: &Row) -> Vec<Period> {
    let sets = hpa.of(facts::OWN_BEHAVIOR_SET).iter();
    let mut moments: Vec<_> = sets.flat_map(|series| &series.samples).collect();
    moments.sort_by_key(|sample| sample.millis);

    let mut periods: Vec<Period> = Vec::new();
    for moment in moments {
        let behavior = (moment.value > 0.0).then(|| Behavior {
            up: rules(hpa, "up", moment.millis),
            down: rules(hpa, "down", moment.millis),
        });
        if periods.last().is_none_or(|last| last.behavior != behavior) {
            periods.push(Period {
                from_millis: moment.millis,
                behavior,
            });
        }
    }
    periods
}

pub fn origin(periods: &[Period], object: Option<&Hpa>) -> BehaviorOrigin {
    match (periods, object) {
        ([_, ..], _) => BehaviorOrigin::Series,
        ([], Some(_)) => BehaviorOrigin::Object,
        ([], None) => BehaviorOrigin::Assumed,
    }
}

fn rules(hpa: &Row, direction: &str, millis: i64) -> Rules {
    let values = |fact| {
        let all = hpa.of(fact).iter();
        all.filter(move |series| series.label("direction") == direction)
            .filter_map(move |series| Some((series, series.at(millis, 0)?)))
    };
    let mut policies: Vec<(&Series, f64)> = values(facts::OWN_BEHAVIOR_POLICY).collect();
    policies.sort_by_key(|(series, _)| series.label("policy_index"));
    policies.dedup_by_key(|(series, _)| series.label("policy_index"));
    let select = match policies
        .first()
        .map(|(first, _)| first.label("select_policy"))
    {
        Some("Min") => Select::Min,
        Some("Disabled") => Select::Disabled,
        _ => Select::Max,
    };
    let window = values(facts::OWN_BEHAVIOR_WINDOW).next();
    let tolerance = values(facts::OWN_BEHAVIOR_TOLERANCE).next();
    Rules {
        window_seconds: window.map(|(_, seconds)| (seconds as i32).into()),
        select,
        policies: policies.into_iter().filter_map(policy).collect(),
        tolerance: tolerance.and_then(|(_, ratio)| Quantity::nearest(ratio)),
    }
}

fn policy((series, value): (&Series, f64)) -> Option<Policy> {
    let unit = match series.label("type") {
        "Pods" => PolicyUnit::Pods,
        "Percent" => PolicyUnit::Percent,
        _ => return None,
    };
    Some(Policy {
        unit,
        value: value as i32,
        period_seconds: series.label("period_seconds").parse::<i32>().ok()?.into(),
    })
}
