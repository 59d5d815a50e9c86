//! `memgap advise -o html`: one page that needs nothing else.

mod section;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use askama::Template;

use super::tables;
use crate::commands::advise::advised::Report;
use crate::commands::advise::sizing::spec::Settings;
use crate::commands::advise::words::figures;
use crate::commands::advise::words::reasons::caveat;
use crate::commands::advise::words::risks;
use crate::commands::advise::workload::result::Advice;
use crate::model::units::Bytes;
use crate::report::prose::prose;
use crate::report::screen::BOLD;
use crate::report::table::Table;
use crate::report::table::html::Order;
use crate::report::units::bytes_alike;
use section::Section;

/// Charts are most of a page's size.
const MAX_CHARTED_WORKLOADS: usize = 100;

#[derive(Template)]
#[template(path = "commands/advise/output/page/page.html")]
pub struct Page<'a> {
    origin: &'a str,
    period: String,
    verdict: String,
    total: String,
    warnings: Vec<String>,
    summary: Table,
    orders: Vec<Order>,
    /// The name and the meaning of each that the summary has.
    risks: Vec<(&'static str, &'static str)>,
    sections: Vec<Section>,
}

impl<'a> Page<'a> {
    pub fn new(report: &'a Report, warnings: &[String]) -> Self {
        let sections = report.workloads.iter().enumerate();
        let risks: BTreeSet<_> = report.advice().filter_map(Advice::risk).collect();
        let [start, end] =
            [report.window.start, report.window.end].map(|time| time.strftime("%Y-%m-%d %H:%M"));
        Self {
            origin: &report.origin,
            period: format!("{start} to {end} UTC"),
            verdict: figures::verdict(report),
            total: figures::total(report),
            warnings: warnings.iter().cloned().chain(caveat(report)).collect(),
            summary: summary_with_total(report),
            orders: orders(report),
            risks: risks.into_iter().map(risks::explained).collect(),
            sections: sections
                .map(|(rank, advised)| Section::new(advised, rank < MAX_CHARTED_WORKLOADS))
                .collect(),
        }
    }
}

fn summary_with_total(report: &Report) -> Table {
    let [_, size] = bytes_alike([report.reserved(), Bytes::of_difference(report.saving())]);
    let cell = |title| match title {
        "WORKLOAD" => "Total".to_owned(),
        ">RESERVED" if report.saving() > 0 => format!("-{size}"),
        ">RESERVED" => format!("+{size}"),
        _ => String::new(),
    };
    let mut table = tables::summary(report);
    table.row(BOLD, figures::SUMMARY_TITLES.map(cell));
    table
}

fn orders(report: &Report) -> Vec<Order> {
    let largest_today = |size: fn(&Settings) -> Option<Bytes>| {
        report.advice().map(move |advice| {
            let sizes = advice.containers.iter().map(|each| size(&each.today));
            Reverse(sizes.max())
        })
    };
    let workloads = report.workloads.iter();
    let names = workloads.map(|each| (&each.namespace, &each.workload.kind, &each.workload.name));
    vec![
        Order::by("WORKLOAD", names),
        Order::by("REQUEST", largest_today(|settings| settings.request)),
        Order::by("LIMIT", largest_today(|settings| settings.limit)),
        Order::by(
            "RESERVED",
            report.advice().map(|each| Reverse(each.saving())),
        ),
        Order::by(
            "CONFIDENCE",
            report.advice().map(|each| Reverse(each.confidence)),
        ),
        Order::by("RISK", 0..report.workloads.len()),
    ]
}
