//! One workload on the page: the figures, the reasons with their proof, and the change to copy.

use crate::commands::advise::advised::Advised;
use crate::commands::advise::apply::kubectl::exact_change;
use crate::commands::advise::words::figures::{self, amount};
use crate::commands::advise::words::proof;
use crate::commands::advise::words::reasons::reasons;
use crate::commands::advise::words::risks;
use crate::commands::advise::workload::result::{Advice, ContainerAdvice, HpaAdvice};
use crate::hpa::freeing::{CPU_TARGET_PERCENT, has_cpu_metric};
use crate::model::units::Bytes;
use crate::report::chart::model::{Chart, Role, Unit};
use crate::report::screen::{BOLD, PLAIN};
use crate::report::table::Table;
use crate::report::units::bytes_alike;

pub struct Section {
    pub title: String,
    pub figures: Table,
    /// Its name and its meaning.
    pub risk: Option<(&'static str, &'static str)>,
    pub confidence: String,
    pub reasons: Vec<String>,
    pub charts: Vec<Chart>,
    /// Each with its caption.
    pub last_change: Option<(String, Table)>,
    pub backtest: Option<(String, Table)>,
    pub change: Option<String>,
}

impl Section {
    pub fn new(advised: &Advised, has_charts: bool) -> Self {
        let advice = &advised.advice;
        let charted = advice.containers.iter().filter(|_| has_charts);
        Self {
            title: figures::title(advised),
            figures: today_and_advised(advice),
            risk: advice.risk().map(risks::explained),
            confidence: figures::confidence_sentence(advice),
            reasons: reasons(advised),
            charts: charted.filter_map(chart).collect(),
            last_change: advice
                .last_change
                .as_ref()
                .map(|change| (proof::change_caption(change), proof::change_table(change))),
            backtest: advice.backtest.as_ref().map(|backtest| {
                let caption = proof::backtest_caption(backtest);
                (caption, proof::backtest_table(advice, backtest))
            }),
            change: exact_change(advised),
        }
    }
}

/// A row that changes is bold.
fn today_and_advised(advice: &Advice) -> Table {
    let mut table = Table::new(&["", ">TODAY", ">ADVISED"]);
    let mut row = |name: String, [today, advised]: [String; 2]| {
        let style = if today == advised { PLAIN } else { BOLD };
        table.row(style, [name, today, advised]);
    };
    for container in &advice.containers {
        let both = [container.today, container.advised];
        let name = &container.name;
        row(
            format!("Memory request of {name}"),
            both.map(|each| amount(each.request)),
        );
        row(
            format!("Memory limit of {name}"),
            both.map(|each| amount(each.limit)),
        );
    }
    for (name, both) in advice.hpa.iter().flat_map(of_hpa) {
        row(name.to_owned(), both);
    }
    let reserved = bytes_alike([advice.reserved, advice.advised_reserved]);
    row("Reserved by all pods, on average".to_owned(), reserved);
    table
}

fn of_hpa(hpa: &HpaAdvice) -> Vec<(&'static str, [String; 2])> {
    let none = || "none".to_owned();
    let mut rows = Vec::new();
    for change in &hpa.changes {
        let advised = change.advised.as_ref().map_or_else(none, figures::target);
        rows.push((
            "HPA memory target",
            [figures::target(&change.today), advised],
        ));
    }
    if has_cpu_metric(&hpa.advised()) && !has_cpu_metric(&hpa.today) {
        rows.push(("HPA CPU target", [none(), format!("{CPU_TARGET_PERCENT}%")]));
    }
    if hpa.min_replicas != hpa.today.min_replicas {
        let both = [hpa.today.min_replicas, hpa.min_replicas];
        rows.push(("HPA minimum", both.map(|replicas| replicas.to_string())));
    }
    rows
}

fn chart(container: &ContainerAdvice) -> Option<Chart> {
    let outline = container.outline.as_ref()?;
    let title = format!("Container {}, in its busiest pod", container.name);
    let chart = Chart::new(title, Unit::Bytes, outline.grid)
        .with("working set", Role::Actual, outline.working_set.clone())
        .with(
            "can't be reclaimed",
            Role::Filled,
            outline.unreclaimable.clone(),
        );
    let both = [container.today, container.advised];
    let (requests, limits) = (both.map(|it| it.request), both.map(|it| it.limit));
    let chart = with_setting(chart, "request", requests, [Role::Target, Role::WhatIf]);
    let chart = with_setting(chart, "limit", limits, [Role::Bound, Role::OtherExtreme]);
    let kills = outline.kills.clone();
    Some(Chart { kills, ..chart })
}

/// Today's and the advised, or one line where they are the same.
fn with_setting(chart: Chart, name: &str, sizes: [Option<Bytes>; 2], roles: [Role; 2]) -> Chart {
    let [today, advised] = sizes.map(|size| size.map(Bytes::as_f64));
    if today == advised {
        return chart.with_level(&format!("today's and advised {name}"), roles[0], today);
    }
    chart
        .with_level(&format!("today's {name}"), roles[0], today)
        .with_level(&format!("advised {name}"), roles[1], advised)
}
