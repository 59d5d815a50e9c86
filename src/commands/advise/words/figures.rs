//! The figures of a piece of advice, as a table or a page shows them.

use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::sizing::demand::Confidence;
use crate::commands::advise::sizing::spec::Risk;
use crate::commands::advise::workload::result::{
    Advice, Backtest, HpaAdvice, MetricAdvice, Outcome,
};
use crate::model::hpa::{Metric, Target};
use crate::model::quantity::Quantity;
use crate::model::units::Bytes;
use crate::report::units::{bytes, bytes_alike, count, decimal};

pub const SUMMARY_TITLES: [&str; 8] = [
    "WORKLOAD",
    "CONTAINER",
    "REQUEST",
    "LIMIT",
    "HPA MEMORY TARGET",
    ">RESERVED",
    "CONFIDENCE",
    "RISK",
];
pub const BACKTEST_TITLES: [&str; 5] = [
    "",
    ">RESERVED",
    ">REPLICAS",
    ">ABOVE REQUEST",
    ">OVER LIMIT",
];

pub fn verdict(report: &Report) -> String {
    let all = report.workloads.len();
    let changes = report.advice().filter(|advice| advice.is_change()).count();
    let risks = report.advice().filter_map(Advice::risk).count();
    let workloads = count(all as u64, "workload");
    let changes = match changes {
        0 if all == 0 => {
            return "No running workload was found. Check --namespace, or look at all with -A."
                .to_owned();
        }
        0 => format!("No change is advised for {workloads}."),
        _ => format!("A change is advised for {changes} of {workloads}."),
    };
    match risks {
        0 => changes,
        1 => format!("{changes} 1 has a risk."),
        _ => format!("{changes} {risks} have a risk."),
    }
}

pub fn total(report: &Report) -> String {
    let [today, advised, difference] = bytes_alike([
        report.reserved(),
        report.advised_reserved(),
        Bytes::of_difference(report.saving()),
    ]);
    match report.saving() {
        0 => format!("In total, pods reserve {today} on average."),
        1.. => format!(
            "In total, pods reserve {today} on average, and would reserve {advised}: {difference} less."
        ),
        _ => format!(
            "In total, pods reserve {today} on average, and would reserve {advised}: {difference} more."
        ),
    }
}

pub fn title(advised: &Advised) -> String {
    let workload = &advised.workload;
    format!("{} {}/{}", workload.kind, advised.namespace, workload.name)
}

/// One for each container, under `SUMMARY_TITLES`. What is about the whole workload is in the first.
pub fn summary_rows(advised: &Advised, with_namespace: bool) -> Vec<Vec<String>> {
    let advice = &advised.advice;
    let mut name = format!(
        "{}/{}",
        advised.workload.kind.to_lowercase(),
        advised.workload.name
    );
    if with_namespace {
        name = format!("{}/{name}", advised.namespace);
    }
    let mut rows = Vec::new();
    for (index, container) in advice.containers.iter().enumerate() {
        let mut row = vec![
            name.clone(),
            container.name.clone(),
            change(
                amount(container.today.request),
                amount(container.advised.request),
            ),
            change(
                amount(container.today.limit),
                amount(container.advised.limit),
            ),
        ];
        if index == 0 {
            row.extend([
                advice.hpa.as_ref().map_or_else(dash, targets),
                reserved_change(advice.saving()),
                confidence(advice.confidence).to_owned(),
                advice
                    .risk()
                    .map_or_else(dash, |each| risk(each).to_owned()),
            ]);
        }
        row.resize(SUMMARY_TITLES.len(), String::new());
        rows.push(row);
    }
    rows
}

pub fn backtest_caption(advice: &Advice, backtest: &Backtest) -> String {
    let tested = advice.containers.iter().zip(&backtest.tested);
    let tested: Vec<String> = tested
        .map(|(container, settings)| {
            let (request, limit) = (amount(settings.request), amount(settings.limit));
            format!("{} request {request}, limit {limit}", container.name)
        })
        .collect();
    format!(
        "Back-test: sized on the first {} alone ({}), and {} the last {}. These are means over that time{}.",
        span(backtest.sized_on.length().as_secs()),
        tested.join("; "),
        if backtest.is_replayed {
            "replayed through the HPA over"
        } else {
            "judged on"
        },
        span(backtest.judged_on.length().as_secs()),
        if backtest.is_replayed {
            ", which starts with the replicas that ran then"
        } else {
            ""
        },
    )
}

/// Under `BACKTEST_TITLES`.
pub fn backtest_rows(backtest: &Backtest) -> [Vec<String>; 2] {
    [
        outcome_row("today", backtest.today),
        outcome_row("advised", backtest.advised),
    ]
}

fn outcome_row(name: &str, outcome: Outcome) -> Vec<String> {
    vec![
        name.to_owned(),
        bytes(outcome.mean_reserved),
        format!("{:.1}", outcome.mean_replicas),
        format!("{:.1}%", outcome.time_above_request * 100.0),
        count(outcome.times_over_limit as u64, "time"),
    ]
}

pub fn confidence(confidence: Confidence) -> &'static str {
    match confidence {
        Confidence::Low => "low",
        Confidence::Medium => "medium",
        Confidence::High => "high",
    }
}

pub fn confidence_sentence(advice: &Advice) -> String {
    let length = span(advice.observed_seconds.unsigned_abs());
    format!(
        "{} confidence, from {length} of history",
        confidence(advice.confidence)
    )
}

pub fn risk(risk: Risk) -> &'static str {
    match risk {
        Risk::Killed => "OOM killed",
        Risk::Leak => "leak",
        Risk::HeapDoesNotFit => "heap too large",
        Risk::NearLimit => "near limit",
        Risk::DoesNotFit => "does not fit",
        Risk::ScalesTooLate => "scales too late",
        Risk::StuckHpa => "stuck HPA",
        Risk::AboveRequest => "above request",
    }
}

/// For programs.
pub fn risk_key(each: Risk) -> String {
    risk(each).to_lowercase().replace(' ', "_")
}

/// In its largest unit or two, rounded.
pub fn span(seconds: u64) -> String {
    let (unit, length) = match seconds {
        ..120 => ("second", 1),
        120..7200 => ("minute", 60),
        7200..172_800 => ("hour", 3600),
        _ => return format!("{} days", decimal(seconds as f64 / 86_400.0, 1)),
    };
    count((seconds + length / 2) / length, unit)
}

/// Exactly, as a manifest writes it.
pub fn quantity(amount: Bytes) -> String {
    Quantity::binary(amount.milli()).to_string()
}

pub fn amount(amount: Option<Bytes>) -> String {
    amount.map_or_else(|| "none".to_owned(), quantity)
}

pub fn target(metric: &Metric) -> String {
    let target = match metric.target {
        Some(Target::Utilization(percent)) => format!("{percent}%"),
        Some(Target::AverageValue(amount) | Target::Value(amount)) => quantity(amount.bytes()),
        None => dash(),
    };
    match metric.source.container() {
        Some(container) => format!("{target} of {container}"),
        None => target,
    }
}

pub fn targets(hpa: &HpaAdvice) -> String {
    let changes: Vec<String> = hpa.changes.iter().map(target_change).collect();
    if changes.is_empty() {
        return dash();
    }
    changes.join(", ")
}

fn target_change(advice: &MetricAdvice) -> String {
    let advised = advice
        .advised
        .as_ref()
        .map_or_else(|| "remove".to_owned(), target);
    change(target(&advice.today), advised)
}

fn change(today: String, advised: String) -> String {
    if today == advised {
        return today;
    }
    format!("{today} -> {advised}")
}

fn reserved_change(saving: i64) -> String {
    let size = bytes(Bytes::of_difference(saving));
    match saving {
        0 => dash(),
        1.. => format!("-{size}"),
        _ => format!("+{size}"),
    }
}

fn dash() -> String {
    "-".to_owned()
}
