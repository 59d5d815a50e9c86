//! The other past beside the real one.

use super::phrases::{self, duration, times};
use super::replay;
use crate::hpa::replay::report::{Described, DescribedContainer, Replays, Report, WhatIf};
use crate::hpa::replay::totals::{ContainerTotals, Totals};
use crate::model::hpa::{Hpa, Source};
use crate::model::resources::Resource;
use crate::report::screen::PLAIN;
use crate::report::table::Table;
use crate::report::units;

/// Against the settings at the end of the window.
pub fn changes(what_if: &WhatIf) -> String {
    let (before, after) = (settings(&what_if.before), settings(&what_if.after));
    let mut changes = Vec::new();
    for (name, value) in &after {
        match before.iter().find(|(old_name, _)| old_name == name) {
            Some((_, old)) if old == value => {}
            Some((_, old)) => changes.push(format!("{name} {value} instead of {old}")),
            None => changes.push(format!("{name} {value}")),
        }
    }
    for (name, _) in before
        .iter()
        .filter(|(name, _)| after.iter().all(|(new, _)| new != name))
    {
        changes.push(format!("no {name}"));
    }
    if what_if.before.spec.behavior != what_if.after.spec.behavior {
        changes.push("another `behavior`".to_owned());
    }
    if changes.is_empty() {
        return "the last settings from the start".to_owned();
    }
    changes.join(", ")
}

/// Each setting's name and value.
fn settings(described: &Described) -> Vec<(String, String)> {
    let Hpa {
        min_replicas,
        max_replicas,
        metrics,
        ..
    } = &described.spec;
    let mut settings = Vec::new();
    for metric in metrics {
        let source: &Source = &metric.source;
        let name = format!("target for {}", phrases::metric(source));
        settings.extend(
            metric
                .target
                .map(|target| (name, phrases::target(source, target))),
        );
    }
    settings.push(("minReplicas".to_owned(), min_replicas.to_string()));
    settings.push(("maxReplicas".to_owned(), max_replicas.to_string()));
    for container in &described.containers {
        let owner = match described.containers.len() {
            1 => String::new(),
            _ => format!(" of {}", container.name),
        };
        for (name, resource, amount) in [
            ("cpu request", Resource::Cpu, container.cpu_request),
            ("memory request", Resource::Memory, container.memory_request),
            ("memory limit", Resource::Memory, container.memory_limit),
        ] {
            settings.extend(amount.map(|amount| {
                (
                    format!("{name}{owner}"),
                    phrases::resource(Some(resource), amount),
                )
            }));
        }
    }
    settings
}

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
    for (condition, totals) in outcomes(replays) {
        let outcome = outcome(totals, &report.recorded);
        sentences.push(phrases::sentence(&match condition {
            Some(condition) => format!("{condition}, {outcome}"),
            None => outcome,
        }));
    }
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

/// Each with its assumption, where there are two.
fn outcomes(replays: &Replays) -> Vec<(Option<&'static str>, &Totals)> {
    match &replays.other_extreme {
        None => vec![(None, &replays.main.totals)],
        Some((extreme, other)) => vec![
            (
                Some(phrases::extreme(extreme.opposite())),
                &replays.main.totals,
            ),
            (Some(phrases::extreme(*extreme)), &other.totals),
        ],
    }
}

fn outcome(other: &Totals, real: &Totals) -> String {
    let kills: Vec<String> = other.containers.iter().filter_map(kill).collect();
    if !kills.is_empty() {
        return format!(
            "{}. The replay restarts nothing, so the other figures are too hopeful",
            kills.join(", and ")
        );
    }
    let mut text = format!(
        "it would have run {} replicas, with {}",
        phrases::span(other.lowest_replicas, other.highest_replicas),
        relative(
            other.pod_hours,
            real.pod_hours,
            ["as many", "fewer", "more"],
            "pod-hours"
        )
    );
    if let (Some(other), Some(real)) = (other.reserved, real.reserved) {
        let words = ["as much", "less", "more"];
        text += &format!(
            " and {}",
            relative(other.as_f64(), real.as_f64(), words, "memory reserved")
        );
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

fn relative(other: f64, real: f64, [same, less, more]: [&str; 3], noun: &str) -> String {
    let percent = (100.0 * (other - real) / real).round();
    match percent {
        _ if other == real || percent == 0.0 => format!("{same} {noun}"),
        _ if !percent.is_finite() => format!("{more} {noun}"),
        ..0.0 => format!("{}% {less} {noun}", -percent),
        _ => format!("{percent}% {more} {noun}"),
    }
}

pub fn table(report: &Report) -> Option<Table> {
    let mut columns = vec![(">WHAT HAPPENED".to_owned(), &report.recorded)];
    if let Ok((replays, _)) = &report.replay {
        columns.push((">REPLAYED".to_owned(), &replays.main.totals));
    }
    for (condition, totals) in outcomes(report.what_if_replays()?) {
        let title = condition.map_or("What if".to_owned(), |condition| {
            format!("What if, {condition}")
        });
        columns.push((format!(">{}", title.to_uppercase()), totals));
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
