//! The tables that the terminal and the page both show.

use crate::commands::advise::advised::Report;
use crate::commands::advise::sizing::reason::Risk;
use crate::commands::advise::words::figures::{self, SUMMARY_TITLES};
use crate::report::screen::{PLAIN, PROBLEM, WARNING};
use crate::report::table::Table;

pub fn summary(report: &Report) -> Table {
    let mut table = Table::new(&SUMMARY_TITLES);
    let with_namespace = report.has_several_namespaces();
    for (index, advised) in report.workloads.iter().enumerate() {
        let style = match advised.advice.risk() {
            Some(risk) if risk <= Risk::NearLimit => PROBLEM,
            Some(_) => WARNING,
            None => PLAIN,
        };
        for row in figures::summary_rows(advised, with_namespace) {
            table.row_of_section(index + 1, style, row);
        }
    }
    table
}
