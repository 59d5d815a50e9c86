//! One line for each HPA.

use super::events::short_cause;
use super::phrases::{self, duration};
use super::replay::trust;
use crate::hpa::replay::report::{Outcome, Report};
use crate::report::screen::PLAIN;
use crate::report::table::Table;
use crate::report::units;

pub const ORDER: &str = "The HPA that spent the longest in trouble comes first.";
pub const OTHERS: &str = "That is the story of the first in the table. Add a name for that of another, or -o wide for all.";

pub struct Row {
    cells: Vec<String>,
    pod_hours: Option<[String; 2]>,
}

impl Row {
    pub fn of(report: &Report) -> Self {
        let (history, scaling, summary) =
            (&report.history, &report.scaling, &report.scaling.summary);
        let replicas = summary.lowest_replicas.zip(summary.highest_replicas);
        let cells = vec![
            history.namespace.clone(),
            history.name.clone(),
            units::or_dash(replicas, |(low, high)| phrases::span(low, high)),
            scaling.events.len().to_string(),
            units::or_dash(report.replay.as_ref().ok(), |(_, fit)| {
                trust(fit.trust).to_owned()
            }),
            units::or_dash(scaling.main_scale_out(), |(event, _)| short_cause(event)),
            units::or_dash(
                Some(summary.troubled_seconds).filter(|&seconds| seconds > 0),
                duration,
            ),
            troubles(report),
        ];
        Self {
            cells,
            pod_hours: pod_hours(report),
        }
    }
}

/// Of the real settings' replay, and of the what-if.
fn pod_hours(report: &Report) -> Option<[String; 2]> {
    let shown = |outcome: &Outcome<'_>| match outcome.difference {
        Some(difference) if difference.pod_hours == 0.0 => "same".to_owned(),
        _ => format!("{:.1}", outcome.replay.totals.pod_hours),
    };
    let mut others: Vec<String> = report.outcomes().iter().map(shown).collect();
    others.dedup();
    let real = report.replay.as_ref();
    let real = real.map_or(&report.recorded, |(replays, _)| &replays.main.totals);
    (!others.is_empty()).then(|| [format!("{:.1}", real.pod_hours), others.join(" or ")])
}

pub fn table<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Table {
    const WHAT_IF_COLUMN: usize = 4;
    let has_what_if = rows.clone().any(|row| row.pod_hours.is_some());
    let mut titles = vec![
        "NAMESPACE",
        "NAME",
        "REPLICAS",
        ">EVENTS",
        "REPLAY",
        "SCALED OUT FOR",
        ">IN TROUBLE",
        "TROUBLE",
    ];
    if has_what_if {
        titles.splice(WHAT_IF_COLUMN..WHAT_IF_COLUMN, [">POD-HOURS", ">WHAT IF"]);
    }
    let mut table = Table::new(&titles);
    for (index, row) in rows.enumerate() {
        let mut cells = row.cells.clone();
        if has_what_if {
            let figures = row
                .pod_hours
                .clone()
                .unwrap_or(["-", "-"].map(str::to_owned));
            cells.splice(WHAT_IF_COLUMN..WHAT_IF_COLUMN, figures);
        }
        table.row_of_section(index + 1, PLAIN, cells);
    }
    table
}

fn troubles(report: &Report) -> String {
    let summary = &report.scaling.summary;
    let mut troubles = Vec::new();
    if summary.seconds_at_maximum > 0 {
        troubles.push(format!(
            "{} at maximum",
            duration(summary.seconds_at_maximum)
        ));
    }
    for blocked in &summary.blocked {
        troubles.push(format!(
            "{} held up by {}",
            duration(blocked.seconds),
            phrases::metric(&blocked.source)
        ));
    }
    if summary.flaps {
        troubles.push("flaps".to_owned());
    }
    if summary.outage_seconds > 0 {
        troubles.push(format!(
            "{} without metrics",
            duration(summary.outage_seconds)
        ));
    }
    if troubles.is_empty() {
        "-".to_owned()
    } else {
        troubles.join(", ")
    }
}
