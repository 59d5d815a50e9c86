//! An HPA's past in sentences, tables and charts, which the terminal and the page both show.

mod changes;
mod charts;
mod comparison;
mod events;
pub mod notes;
mod phrases;
pub mod ranking;
pub mod remedy;
mod replay;
pub mod verdict;

use crate::hpa::replay::report::Report;
use crate::report::chart::model::Chart;
use crate::report::table::Table;

pub use events::describe;

pub struct Narrative {
    /// As in `shop/catalog`.
    pub name: String,
    /// What it scales, and the window.
    pub subject: String,
    pub verdict: Vec<String>,
    /// What the store lacks, and so what the rest may get wrong.
    pub notes: Vec<String>,
    pub charts: Vec<Chart>,
    /// One row for each burst of steps. The charts' marks refer to them by number, from 1.
    pub events: Table,
    pub replay: Vec<String>,
    pub replay_chart: Option<Chart>,
    pub what_if: Option<OtherPast>,
    pub to_do: Vec<String>,
}

pub struct OtherPast {
    /// The settings that differ.
    pub changes: String,
    pub sentences: Vec<String>,
    pub chart: Option<Chart>,
    pub table: Option<Table>,
}

impl Narrative {
    pub fn of(report: &Report) -> Self {
        let history = &report.history;
        let what_if = report.what_if().map(|what_if| OtherPast {
            changes: changes::of(what_if),
            sentences: comparison::sentences(report, what_if),
            chart: charts::what_if(report),
            table: comparison::table(report),
        });
        Self {
            name: format!("{}/{}", history.namespace, history.name),
            subject: phrases::subject(history),
            verdict: verdict::sentences(report),
            notes: notes::of(report),
            charts: charts::of_the_past(report),
            events: events::table(report),
            replay: replay::sentences(report),
            replay_chart: charts::replay(report),
            what_if,
            to_do: remedy::sentences(report),
        }
    }
}
