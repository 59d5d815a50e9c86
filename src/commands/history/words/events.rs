//! Each scaling event's cause.

use super::phrases;
use crate::hpa::replay::report::Report;
use crate::hpa::scaling_events::Burst;
use crate::hpa::scaling_events::event::{Bound, Cause, Event, Growth, MetricValue};
use crate::model::history::History;
use crate::report::screen::PLAIN;
use crate::report::table::Table;
use crate::report::units;

const FROM_OUTSIDE: &str = "scaling from outside";

pub fn table(report: &Report) -> Table {
    let mut table = Table::new(&["TIME", "REPLICAS", "CAUSE"]);
    for burst in report.scaling.bursts() {
        let cells = [
            when(&report.history, burst),
            change(burst),
            describe(burst.first),
        ];
        table.row(PLAIN, cells);
    }
    table
}

fn when(history: &History, burst: Burst<'_>) -> String {
    let start = phrases::time(history, burst.first.time);
    let end = burst.last.time.strftime("%H:%M").to_string();
    if start.ends_with(&end) {
        start
    } else {
        format!("{start}-{end}")
    }
}

pub fn change(burst: Burst<'_>) -> String {
    let change = format!("{} → {}", burst.first.from, burst.last.to);
    match burst.steps {
        1 => change,
        steps => format!("{change} in {steps} steps"),
    }
}

/// A clause with no capital and no full stop, since it can begin with a metric's name.
pub fn describe(event: &Event) -> String {
    let value = event.metric.as_ref().map(value_against_target);
    let then = value
        .as_ref()
        .map(|value| format!("; {value}"))
        .unwrap_or_default();
    match &event.cause {
        Cause::Usage {
            corrects_outside: true,
            ..
        } => format!("the HPA took that back{then}"),
        Cause::Usage { growth, .. } => {
            let detail = growth.as_ref().map(|growth| format!(": {}", moved(growth)));
            value.unwrap_or_default() + &detail.unwrap_or_default()
        }
        Cause::RequestChanged { from, to } => {
            let source = event.metric.as_ref().map(|metric| &metric.source);
            let resource = source.and_then(|source| source.resource());
            let [from, to] = [from, to].map(|amount| phrases::resource(resource, amount.units()));
            format!("the request changed from {from} to {to}{then}")
        }
        Cause::TargetChanged { source, from, to } => {
            let name = phrases::metric(source);
            match [from, to].map(|target| target.map(|target| phrases::target(source, target))) {
                [Some(from), Some(to)] => {
                    format!("the target for {name} changed from {from} to {to}")
                }
                [None, _] => format!("{name} was added as a metric{then}"),
                [_, None] => format!("{name} was removed as a metric{then}"),
            }
        }
        Cause::BoundsChanged { bound, from, to } => {
            let field = match bound {
                Bound::Minimum => "minReplicas",
                Bound::Maximum => "maxReplicas",
            };
            match from {
                Some(from) => format!("{field} changed from {from} to {to}"),
                None => format!("the HPA was new, and its {field} was {to}"),
            }
        }
        Cause::Rollout => format!("a rollout replaced the pods{then}"),
        Cause::MetricsReturned { outage_seconds } => {
            format!(
                "the metrics came back after {}{then}",
                phrases::duration(*outage_seconds)
            )
        }
        Cause::Outside => {
            "something else set the replicas, such as kubectl or a GitOps tool".to_owned()
        }
        Cause::Unknown { follows_gap: true } => {
            "unknown: it happened in a gap in the store".to_owned()
        }
        Cause::Unknown { .. } => {
            "unknown: the store has no value of the HPA's metrics then".to_owned()
        }
    }
}

/// In a few words, to follow "because of".
pub fn short_cause(event: &Event) -> String {
    let metric = event
        .metric
        .as_ref()
        .map(|metric| phrases::metric(&metric.source));
    if let Some(growth) = event.growth() {
        return format!("the {}", part_of(growth));
    }
    match (&event.cause, metric) {
        (Cause::Outside, _) => FROM_OUTSIDE.to_owned(),
        _ if event.is_correction() => FROM_OUTSIDE.to_owned(),
        (Cause::Usage { .. }, Some(metric)) => metric,
        (Cause::RequestChanged { .. }, _) => "a changed request".to_owned(),
        (Cause::TargetChanged { .. }, _) => "a changed target".to_owned(),
        (Cause::BoundsChanged { from: None, .. }, _) => "the new HPA's minimum".to_owned(),
        (Cause::BoundsChanged { .. }, _) => "a changed bound".to_owned(),
        (Cause::Rollout, _) => "a rollout".to_owned(),
        (Cause::MetricsReturned { .. }, _) => "metrics that came back".to_owned(),
        (Cause::Unknown { .. } | Cause::Usage { .. }, _) => "an unknown cause".to_owned(),
    }
}

fn value_against_target(metric: &MetricValue) -> String {
    let MetricValue {
        source,
        target,
        value,
    } = metric;
    format!(
        "{} was {}, target {}",
        phrases::metric(source),
        phrases::unit(source, *target).show(*value),
        phrases::target(source, *target)
    )
}

fn part_of(growth: &Growth) -> String {
    let part = phrases::part(growth.part.as_deref());
    format!("{part} of {}", growth.container)
}

fn moved(growth: &Growth) -> String {
    let what = part_of(growth);
    let to = units::bytes(growth.to);
    match growth.from {
        None => format!("most of it the {what}, at {to} a pod"),
        Some(from) => {
            let verb = if from < growth.to { "grew" } else { "shrank" };
            format!(
                "the {what} {verb} from {} to {to} a pod",
                units::bytes(from)
            )
        }
    }
}
