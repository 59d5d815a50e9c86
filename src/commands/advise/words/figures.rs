//! The figures of a piece of advice, as a table or a page shows them.

use jiff::Timestamp;

use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::sizing::reason::Risk;
use crate::commands::advise::workload::result::{Advice, HpaAdvice, MetricAdvice};
use crate::hpa::freeing::{CPU_TARGET_PERCENT, has_cpu_metric};
use crate::model::hpa::{Metric, Target};
use crate::model::quantity::Quantity;
use crate::model::units::{Bytes, DAY};
use crate::model::words::key;
use crate::report::units::{bytes, bytes_alike, count, decimal, or_dash};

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
    let reserved = match report.saving() {
        0 => format!("In total, pods reserve {today} on average."),
        1.. => format!(
            "In total, pods reserve {today} on average, and would reserve {advised}: {difference} less."
        ),
        _ => format!(
            "In total, pods reserve {today} on average, and would reserve {advised}: {difference} more."
        ),
    };
    let (today, advised) = report.limits_over_requests();
    if advised <= today {
        return reserved;
    }
    let [today, advised] = bytes_alike([today, advised]);
    format!(
        "{reserved} Their limits would be {advised} above their requests, up from {today}. The scheduler sets none \
         of that aside, so a node is overcommitted by its share of it."
    )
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
                or_dash(advice.hpa.as_ref(), targets),
                reserved_change(advice.saving()),
                key(advice.confidence),
                or_dash(advice.risk(), |each| risk(each).to_owned()),
            ]);
        }
        row.resize(SUMMARY_TITLES.len(), String::new());
        rows.push(row);
    }
    rows
}

pub fn confidence_sentence(advice: &Advice) -> String {
    let length = span(advice.evidence.seconds.unsigned_abs());
    format!(
        "{} confidence, from {length} of history",
        key(advice.confidence)
    )
}

pub fn risk(risk: Risk) -> &'static str {
    match risk {
        Risk::HarmfulChange => "harmful change",
        Risk::Evicted => "evicted",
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
        _ => return format!("{} days", decimal(seconds as f64 / DAY.as_secs_f64(), 1)),
    };
    count((seconds + length / 2) / length, unit)
}

pub fn moment(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

pub fn day(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d").to_string()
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
    let mut changes: Vec<String> = hpa.changes.iter().map(target_change).collect();
    if has_cpu_metric(&hpa.advised()) && !has_cpu_metric(&hpa.today) {
        changes.push(format!("add CPU {CPU_TARGET_PERCENT}%"));
    }
    if hpa.min_replicas != hpa.today.min_replicas {
        let [today, advised] = [hpa.today.min_replicas, hpa.min_replicas].map(|it| it.to_string());
        changes.push(format!("minimum {}", change(today, advised)));
    }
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
