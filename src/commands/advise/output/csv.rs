//! One row for each container, for a spreadsheet.

use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::words::figures::{risk_key, target};
use crate::commands::advise::words::reasons::reasons;
use crate::commands::advise::workload::outcome::Outcome;
use crate::commands::advise::workload::result::{Backtest, ContainerAdvice};
use crate::model::units::Bytes;
use crate::model::words::key;
use crate::report::screen::plain;

const CONTAINER_TITLES: [&str; 10] = [
    "namespace",
    "workloadKind",
    "workload",
    "container",
    "requestBytes",
    "advisedRequestBytes",
    "limitBytes",
    "advisedLimitBytes",
    "confidence",
    "risk",
];
/// These are filled only in a workload's first row, so that a column can be summed.
const WORKLOAD_TITLES: [&str; 12] = [
    "hpa",
    "memoryTarget",
    "advisedMemoryTarget",
    "reservedBytes",
    "advisedReservedBytes",
    "reasons",
    "backtestReplicas",
    "backtestAboveRequestRatio",
    "backtestTimesOverLimit",
    "backtestAdvisedReplicas",
    "backtestAdvisedAboveRequestRatio",
    "backtestAdvisedTimesOverLimit",
];

/// The first holds the titles.
pub fn rows(report: &Report) -> Vec<Vec<String>> {
    let titles = CONTAINER_TITLES.into_iter().chain(WORKLOAD_TITLES);
    let mut rows = vec![titles.map(str::to_owned).collect()];
    for advised in &report.workloads {
        for (index, container) in advised.advice.containers.iter().enumerate() {
            let mut row = container_cells(advised, container);
            if index == 0 {
                row.extend(workload_cells(advised));
            }
            row.resize(
                CONTAINER_TITLES.len() + WORKLOAD_TITLES.len(),
                String::new(),
            );
            rows.push(row);
        }
    }
    rows
}

fn container_cells(advised: &Advised, container: &ContainerAdvice) -> Vec<String> {
    vec![
        text(&advised.namespace),
        text(&advised.workload.kind),
        text(&advised.workload.name),
        text(&container.name),
        number(container.today.request),
        number(container.advised.request),
        number(container.today.limit),
        number(container.advised.limit),
        key(advised.advice.confidence),
        advised.advice.risk().map(risk_key).unwrap_or_default(),
    ]
}

fn workload_cells(advised: &Advised) -> Vec<String> {
    let advice = &advised.advice;
    let changes = advice.hpa.iter().flat_map(|hpa| &hpa.changes);
    let today: Vec<String> = changes.clone().map(|each| target(&each.today)).collect();
    let targets: Vec<String> = changes
        .filter_map(|each| each.advised.as_ref().map(target))
        .collect();
    let mut cells = vec![
        text(advice.hpa.as_ref().map_or("", |hpa| &hpa.today.name)),
        plain(&today.join(", ")),
        plain(&targets.join(", ")),
        number(Some(advice.reserved)),
        number(Some(advice.advised_reserved)),
        text(&reasons(advised).join(" ")),
    ];
    if let Some(Backtest { today, advised, .. }) = &advice.backtest {
        cells.extend([*today, *advised].into_iter().flat_map(outcome_cells));
    }
    cells
}

fn outcome_cells(outcome: Outcome) -> [String; 3] {
    [
        format!("{:.2}", outcome.mean_replicas),
        format!("{:.4}", outcome.time_above_request),
        outcome.times_over_limit.to_string(),
    ]
}

fn number(amount: Option<Bytes>) -> String {
    amount
        .map(|amount| amount.0.to_string())
        .unwrap_or_default()
}

/// A spreadsheet runs what starts like a formula, and makes a number or a date of names such as 1e3 and 1-2.
fn text(name: &str) -> String {
    let name = plain(name);
    let looks_like_a_number = name.starts_with(|c: char| c.is_ascii_digit())
        && name
            .chars()
            .all(|c| c.is_ascii_digit() || "e.-".contains(c));
    if looks_like_a_number || name.trim_start().starts_with(['=', '+', '-', '@']) {
        return format!("'{name}");
    }
    name
}
