//! Which charts tell an HPA's past.

use super::{events, phrases};
use crate::hpa::replay::report::{Replays, Report};
use crate::hpa::scaling_events::metrics::MetricHistory;
use crate::model::history::History;
use crate::model::history::track::Track;
use crate::model::hpa::Target;
use crate::report::chart::model::{Band, Chart, Mark, Role, Unit};

/// The replicas, each metric, and the part of the memory that is to blame.
pub fn of_the_past(report: &Report) -> Vec<Chart> {
    let history = &report.history;
    let mut replicas = shaded(report, "Replicas", Unit::Replicas)
        .with("replicas", Role::Actual, history.replicas())
        .with("maximum", Role::Bound, reached_maximum(report));
    for (index, burst) in report.scaling.bursts().into_iter().enumerate() {
        replicas.marks.push(Mark {
            time: burst.first.time,
            label: (index + 1).to_string(),
            text: format!(
                "{}: {}",
                events::change(burst),
                events::describe(burst.first)
            ),
        });
    }
    let metrics = report
        .scaling
        .metrics
        .iter()
        .filter(|each| !each.value.is_empty());
    let mut charts = vec![replicas];
    charts.extend(metrics.map(|each| metric(report, each)));
    charts.extend(blamed_part(report));
    charts
}

fn blamed_part(report: &Report) -> Option<Chart> {
    let growth = report.scaling.blamed_memory(&report.history)?;
    let mut containers = report.history.containers.iter();
    let container = containers.find(|each| each.name == growth.container)?;
    let name = phrases::part(growth.part.as_deref());
    let title = format!("The {name} of {}, in the average pod", container.name);
    let chart = shaded(report, &title, Unit::Bytes);
    let whole = container.mean.working_set.clone();
    let mut parts = container.parts.iter();
    let Some((_, part)) = parts.find(|(part, _)| Some(part) == growth.part.as_ref()) else {
        return Some(chart.with(name, Role::Actual, whole));
    };
    let chart = chart.with(name, Role::Actual, part.clone());
    Some(chart.with("the whole working set", Role::Replay, whole))
}

pub fn replay(report: &Report) -> Option<Chart> {
    let (replays, _) = report.replay.as_ref().ok()?;
    let chart = real(&report.history, "Replicas, real and replayed");
    Some(with_replays(chart, replays, "replayed", Role::Replay))
}

pub fn what_if(report: &Report) -> Option<Chart> {
    let title = "Replicas with the other settings";
    let chart = match &report.replay {
        Ok((real, _)) => Chart::new(title, Unit::Replicas, report.history.grid).with(
            "the real settings, replayed",
            Role::Actual,
            real.main.replicas.clone(),
        ),
        Err(_) => real(&report.history, title),
    };
    Some(with_replays(
        chart,
        report.what_if_replays()?,
        "what if",
        Role::WhatIf,
    ))
}

fn real(history: &History, title: &str) -> Chart {
    Chart::new(title, Unit::Replicas, history.grid).with(
        "what happened",
        Role::Actual,
        history.replicas(),
    )
}

fn with_replays(chart: Chart, replays: &Replays, name: &str, role: Role) -> Chart {
    let main = replays.main.replicas.clone();
    match &replays.other_extreme {
        Some((extreme, other)) if other.steps != replays.main.steps => {
            let [first, second] = [extreme.opposite(), *extreme]
                .map(|each| format!("{name}, {}", phrases::extreme(each)));
            chart
                .with(first, role, main)
                .with(second, Role::OtherExtreme, other.replicas.clone())
        }
        _ => chart.with(name, role, main),
    }
}

fn metric(report: &Report, metric: &MetricHistory) -> Chart {
    let name = phrases::metric(&metric.source);
    let title = match metric.last_target {
        Target::Utilization(_) => format!("The average pod's {name}, as a share of its request"),
        Target::AverageValue(_) => format!("The average pod's {name}"),
        Target::Value(_) => format!("The value of {name}"),
    };
    let target = match metric
        .target
        .iter()
        .all(|(_, value)| Some(value) == metric.target.last())
    {
        true => format!(
            "target, {}",
            phrases::target(&metric.source, metric.last_target)
        ),
        false => "target".to_owned(),
    };
    shaded(
        report,
        &title,
        phrases::unit(&metric.source, metric.last_target),
    )
    .with(name, Role::Actual, metric.value.clone())
    .with(target, Role::Target, metric.target.clone())
}

fn shaded(report: &Report, title: &str, unit: Unit) -> Chart {
    let summary = &report.scaling.summary;
    let mut chart = Chart::new(title, unit, report.history.grid);
    for (name, periods) in [("no metrics", &summary.outages), ("no data", &summary.gaps)] {
        chart.bands.extend(periods.iter().map(|frames| Band {
            frames: frames.clone(),
            name: name.to_owned(),
        }));
    }
    chart
}

/// A maximum that is far away would only flatten the chart.
fn reached_maximum(report: &Report) -> Track {
    let history = &report.history;
    if report.scaling.summary.seconds_at_maximum == 0 {
        return Track::default();
    }
    Track::from_fn(history.grid.frames(), |frame| {
        Some(history.spec(frame)?.max_replicas.into())
    })
}
