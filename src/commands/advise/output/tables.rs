//! The tables that the terminal and the page both show.

use crate::commands::advise::advised::Report;
use crate::commands::advise::sizing::spec::Risk;
use crate::commands::advise::words::figures::{self, BACKTEST_TITLES, SUMMARY_TITLES};
use crate::commands::advise::workload::result::Backtest;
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

pub fn backtest(backtest: &Backtest) -> Table {
    let mut table = Table::new(&BACKTEST_TITLES);
    for row in figures::backtest_rows(backtest) {
        table.row(PLAIN, row);
    }
    table
}
