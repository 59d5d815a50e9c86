//! The other past beside the real one.

use super::phrases::{self, duration, relative, times};
use super::replay;
use crate::hpa::replay::report::{DescribedContainer, Outcome, Report, WhatIf};
use crate::hpa::replay::totals::{ContainerTotals, Totals};
use crate::model::resources::Resource;
use crate::report::screen::PLAIN;
use crate::report::table::Table;
use crate::report::units;

pub fn sentences(report: &Report, what_if: &WhatIf) -> Vec<String> {
    let replays = match &what_if.replays {
        Ok(replays) => replays,
        Err(nothing) => return replay::impossible(&nothing.0),
    };
    let containers = what_if.after.containers.iter();
    let mut sentences: Vec<String> = containers.filter_map(refusal).collect();
    let scales_alike = report
        .replay
        .as_ref()
        .is_ok_and(|(real, _)| real.scale_like(replays));
    if scales_alike {
        sentences
            .push("It would have scaled just as the replay of the real settings does.".to_owned());
    }
    for each in report.outcomes() {
        sentences.push(phrases::sentence(&match each.assumes {
            Some(extreme) => format!("{}, {}", phrases::extreme(extreme), outcome(&each)),
            None => outcome(&each),
        }));
    }
    sentences.push(replay::caveat(report));
    sentences.extend(replays.main.left_out.iter().map(replay::left_out));
    for name in &what_if.unknown_containers {
        sentences.push(format!(
            "The container {name} has no history, so it is left out."
        ));
    }
    sentences
}

fn refusal(container: &DescribedContainer) -> Option<String> {
    let (request, limit) = (container.memory_request?, container.memory_limit?);
    let amount = |bytes| phrases::resource(Some(Resource::Memory), bytes);
    (request > limit).then(|| {
        format!(
            "The API server would refuse these settings: container {} has a memory request of {}, above its limit of {}.",
            container.name,
            amount(request),
            amount(limit)
        )
    })
}

fn outcome(outcome: &Outcome<'_>) -> String {
    let other = &outcome.replay.totals;
    let kills: Vec<String> = other.containers.iter().filter_map(kill).collect();
    if !kills.is_empty() {
        return format!(
            "{}. The replay restarts nothing, so the other figures are too hopeful",
            kills.join(", and ")
        );
    }
    let replicas = phrases::span(other.lowest_replicas, other.highest_replicas);
    let mut text = format!("it would have run {replicas} replicas");
    if let Some(difference) = &outcome.difference {
        let change = relative(difference.pod_hours, ["as many", "fewer", "more"]);
        text += &format!(", with {change} pod-hours");
        if let Some(change) = difference.reserved {
            text += &format!(
                " and {} memory reserved",
                relative(change, ["as much", "less", "more"])
            );
        }
    }
    text
}

fn kill(container: &ContainerTotals) -> Option<String> {
    (container.times_over_limit > 0).then(|| {
        format!(
            "container {} would have been OOM-killed: it goes over its limit {}",
            container.name,
            times(container.times_over_limit)
        )
    })
}

pub fn table(report: &Report) -> Option<Table> {
    let mut columns = vec![(">WHAT HAPPENED".to_owned(), &report.recorded)];
    if let Ok((replays, _)) = &report.replay {
        columns.push((">REPLAYED".to_owned(), &replays.main.totals));
    }
    report.what_if_replays()?;
    for outcome in report.outcomes() {
        let condition = outcome
            .assumes
            .map(|extreme| format!(", {}", phrases::extreme(extreme)));
        let title = format!(">What if{}", condition.unwrap_or_default());
        columns.push((title.to_uppercase(), &outcome.replay.totals));
    }
    let mut titles = vec![""];
    titles.extend(columns.iter().map(|(title, _)| title.as_str()));

    let mut table = Table::new(&titles);
    let mut row = |name: &str, cell: &dyn Fn(&Totals) -> String| {
        let cells = columns.iter().map(|(_, totals)| cell(totals));
        table.row(PLAIN, [name.to_owned()].into_iter().chain(cells));
    };
    row("Replicas", &|totals| {
        phrases::span(totals.lowest_replicas, totals.highest_replicas)
    });
    row("Replicas on average", &|totals| {
        format!("{:.1}", totals.mean_replicas)
    });
    row("Pod-hours", &|totals| format!("{:.1}", totals.pod_hours));
    row("Memory reserved on average", &|totals| {
        units::or_dash(totals.reserved, units::bytes)
    });
    row("Time at the maximum", &|totals| {
        duration(totals.seconds_at_maximum)
    });
    for (index, container) in report.recorded.containers.iter().enumerate() {
        let name = &container.name;
        row(&format!("Peak working set of {name}"), &|totals| {
            units::or_dash(totals.containers[index].peak_working_set, units::bytes)
        });
        row(&format!("Peak of {name} without cache"), &|totals| {
            against_limit(&totals.containers[index])
        });
    }
    Some(table)
}

fn against_limit(container: &ContainerTotals) -> String {
    let peak = units::or_dash(container.peak_unreclaimable, units::bytes);
    match container.peak_limit_ratio {
        Some(ratio) => format!("{peak}, {} of limit", units::percent(ratio)),
        None => peak,
    }
}
