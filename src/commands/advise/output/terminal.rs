//! `memgap advise` for a terminal: a verdict, one table, and then each piece of advice with its proof.

use super::tables;
use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::words::reasons::{caveat, reasons};
use crate::commands::advise::words::{figures, proof};
use crate::report::screen::{BOLD, Screen};

/// Beyond these, the table would scroll out of sight.
const MAX_PROOFS: usize = 5;

pub fn draw(screen: &mut Screen, report: &Report, is_wide: bool) {
    screen.heading(&figures::verdict(report));
    if report.workloads.is_empty() {
        return;
    }
    screen.gap();
    tables::summary(report).draw(screen, "");
    screen.gap();
    screen.paragraph("", &figures::total(report));
    if let Some(caveat) = caveat(report) {
        screen.paragraph("", &caveat);
    }

    if report.advice().any(|advice| advice.is_change()) {
        screen.paragraph("", "To apply it, add -o kubectl for commands, or -o diff --repo DIR for a diff of your files.");
    }

    let shows_all = is_wide || report.workloads.len() == 1;
    let notable = report
        .workloads
        .iter()
        .filter(|each| shows_all || each.advice.is_notable());
    let notable: Vec<&Advised> = notable.collect();
    let shown = if shows_all { notable.len() } else { MAX_PROOFS };
    for advised in notable.iter().take(shown) {
        section(screen, advised);
    }
    if notable.len() > shown {
        screen.gap();
        screen.paragraph(
            "",
            "For the proof of the others, name a workload or add -o wide.",
        );
    }
}

fn section(screen: &mut Screen, advised: &Advised) {
    let advice = &advised.advice;
    let title = format!(
        "{} ({})",
        figures::title(advised),
        figures::confidence_sentence(advice)
    );
    screen.gap();
    screen.styled_paragraph(BOLD, "", &title);
    for reason in reasons(advised) {
        screen.paragraph("  - ", &reason);
    }
    if let Some(change) = &advice.last_change {
        screen.paragraph("  ", &proof::change_caption(change));
        proof::change_table(change).draw(screen, "    ");
    }
    let Some(backtest) = &advice.backtest else {
        screen.paragraph("  ", "There is too little history for a back-test.");
        return;
    };
    screen.paragraph("  ", &proof::backtest_caption(backtest));
    proof::backtest_table(advice, backtest).draw(screen, "    ");
}
