//! `memgap advise -o html`: one page that needs nothing else.

use askama::Template;

use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::words::figures::{self, BACKTEST_TITLES, SUMMARY_TITLES};
use crate::commands::advise::words::reasons::{caveat, reasons};
use crate::commands::advise::workload::result::ContainerAdvice;
use crate::model::history::track::Track;
use crate::model::units::Bytes;
use crate::report::chart::html::{Figure, STYLE};
use crate::report::chart::model::{Chart, Role, Unit};

/// Charts are most of a page's size.
const MAX_CHARTED_WORKLOADS: usize = 100;
/// A limit that is further above the peak than this would flatten the rest of its chart.
const MAX_LIMIT_OVER_PEAK: f64 = 2.5;

#[derive(Template)]
#[template(path = "commands/advise/output/page/page.html")]
pub struct Page {
    period: String,
    verdict: String,
    total: String,
    warnings: Vec<String>,
    sections: Vec<Section>,
}

struct Section {
    title: String,
    confidence: String,
    summary_rows: Vec<Vec<String>>,
    reasons: Vec<String>,
    figures: Vec<Figure>,
    backtest: Option<(String, [Vec<String>; 2])>,
}

impl Page {
    pub fn new(report: &Report, warnings: &[String]) -> Self {
        let with_namespace = report.has_several_namespaces();
        let sections = report.workloads.iter().enumerate();
        let [start, end] =
            [report.window.start, report.window.end].map(|time| time.strftime("%Y-%m-%d %H:%M"));
        Self {
            period: format!("{start} to {end} UTC"),
            verdict: figures::verdict(report),
            total: figures::total(report),
            warnings: warnings.iter().cloned().chain(caveat(report)).collect(),
            sections: sections
                .map(|(rank, advised)| Section::new(advised, with_namespace, rank))
                .collect(),
        }
    }
}

impl Section {
    fn new(advised: &Advised, with_namespace: bool, rank: usize) -> Self {
        let advice = &advised.advice;
        let mut charts = Vec::new();
        if rank < MAX_CHARTED_WORKLOADS {
            charts.extend(advice.containers.iter().filter_map(chart));
        }
        Self {
            title: figures::title(advised),
            confidence: figures::confidence_sentence(advice),
            summary_rows: figures::summary_rows(advised, with_namespace),
            reasons: reasons(advised),
            figures: charts.iter().map(Figure::new).collect(),
            backtest: advice.backtest.as_ref().map(|backtest| {
                let caption = figures::backtest_caption(advice, backtest);
                (caption, figures::backtest_rows(backtest))
            }),
        }
    }
}

fn chart(container: &ContainerAdvice) -> Option<Chart> {
    let outline = container.outline.as_ref()?;
    let highest = outline.working_set.max()? * MAX_LIMIT_OVER_PEAK;
    let level = |amount: Option<Bytes>| {
        Track::from_fn(outline.grid.frames(), |_| amount.map(Bytes::as_f64))
    };
    let limit = container
        .advised
        .limit
        .filter(|limit| limit.as_f64() <= highest);
    let title = format!("Container {}, in its busiest pod", container.name);
    let chart = Chart::new(title, Unit::Bytes, outline.grid)
        .with("working set", Role::Actual, outline.working_set.clone())
        .with("without cache", Role::Replay, outline.unreclaimable.clone())
        .with(
            "request today",
            Role::Target,
            level(container.today.request),
        )
        .with(
            "advised request",
            Role::WhatIf,
            level(container.advised.request),
        )
        .with("advised limit", Role::Bound, level(limit));
    Some(chart)
}

/// The terminal's titles, without its mark for figures.
fn heading(title: &str) -> &str {
    title.trim_start_matches('>')
}
