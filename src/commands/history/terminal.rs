//! `memgap history` in a terminal.

use super::words::{Narrative, OtherPast};
use crate::report::screen::{BOLD, Screen, WARNING};
use crate::report::table::Table;

/// More would push the verdict off any screen.
const LATEST_EVENTS: usize = 20;

/// `is_wide` shows every event, and the replay's chart.
pub fn draw_story(screen: &mut Screen, narrative: &Narrative, is_wide: bool) {
    screen.heading(&format!("HPA {}", narrative.name));
    screen.paragraph("", &narrative.subject);
    screen.gap();
    for sentence in &narrative.verdict {
        screen.styled_paragraph(BOLD, "", sentence);
    }
    for note in &narrative.notes {
        screen.styled_paragraph(WARNING, "Note: ", note);
    }
    for each in &narrative.charts {
        each.draw(screen);
    }
    draw_events(screen, &narrative.events, is_wide);

    screen.heading("The real settings, replayed");
    for sentence in &narrative.replay {
        screen.paragraph("  ", sentence);
    }
    if let (Some(replay), true) = (&narrative.replay_chart, is_wide) {
        replay.draw(screen);
    }
    if let Some(what_if) = &narrative.what_if {
        draw_what_if(screen, what_if);
    }
    screen.heading("What to do");
    for sentence in &narrative.to_do {
        screen.paragraph("  - ", sentence);
    }
}

fn draw_events(screen: &mut Screen, events: &Table, is_wide: bool) {
    if events.is_empty() {
        return;
    }
    screen.heading("Scaling events");
    let hidden = if is_wide {
        0
    } else {
        events.len().saturating_sub(LATEST_EVENTS)
    };
    if hidden > 0 {
        screen.paragraph(
            "  ",
            &format!("These are the last {LATEST_EVENTS}. -o wide shows the {hidden} before them."),
        );
    }
    events.draw_as_list(screen, "  ", hidden);
}

fn draw_what_if(screen: &mut Screen, what_if: &OtherPast) {
    screen.heading(&format!("What if: {}", what_if.changes));
    for sentence in &what_if.sentences {
        screen.paragraph("  ", sentence);
    }
    if let Some(table) = &what_if.table {
        screen.gap();
        table.draw(screen, "  ");
    }
    if let Some(each) = &what_if.chart {
        each.draw(screen);
    }
}
