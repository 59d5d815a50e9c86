//! `memgap history` in a terminal.

use super::words::table::Table;
use super::words::{Narrative, OtherPast};
use crate::report::chart::terminal;
use crate::report::screen::{BOLD, Grid, PLAIN, Screen, WARNING};

/// More would push the verdict off any screen.
const LATEST_EVENTS: usize = 20;

pub fn draw_table(screen: &mut Screen, indent: &str, table: &Table) {
    let titles: Vec<String> = table
        .columns
        .iter()
        .map(|column| {
            format!(
                "{}{}",
                if column.is_figure { ">" } else { "" },
                column.title.to_uppercase()
            )
        })
        .collect();
    let mut grid = Grid::new(&titles.iter().map(String::as_str).collect::<Vec<_>>());
    for row in &table.rows {
        grid.row(PLAIN, row.iter().cloned());
    }
    screen.grid(indent, &grid);
}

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
        terminal::draw(screen, each);
    }
    draw_events(screen, &narrative.events, is_wide);

    screen.heading("The real settings, replayed");
    for sentence in &narrative.replay {
        screen.paragraph("  ", sentence);
    }
    if let (Some(replay), true) = (&narrative.replay_chart, is_wide) {
        terminal::draw(screen, replay);
    }
    if let Some(what_if) = &narrative.what_if {
        draw_what_if(screen, what_if);
    }
}

fn draw_events(screen: &mut Screen, events: &Table, is_wide: bool) {
    if events.rows.is_empty() {
        return;
    }
    screen.heading("Scaling events");
    let hidden = if is_wide {
        0
    } else {
        events.rows.len().saturating_sub(LATEST_EVENTS)
    };
    if hidden > 0 {
        screen.paragraph(
            "  ",
            &format!("These are the last {LATEST_EVENTS}. -o wide shows the {hidden} before them."),
        );
    }
    // The cause is a paragraph, since it can be longer than a line.
    let rows = &events.rows[hidden..];
    let [time_width, change_width] = [0, 1].map(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
    });
    for row in rows {
        if let [time, change, cause] = row.as_slice() {
            screen.paragraph(
                &format!("  {time:<time_width$}  {change:<change_width$}  "),
                cause,
            );
        }
    }
}

fn draw_what_if(screen: &mut Screen, what_if: &OtherPast) {
    screen.heading(&format!("What if: {}", what_if.changes));
    for sentence in &what_if.sentences {
        screen.paragraph("  ", sentence);
    }
    if let Some(table) = &what_if.table {
        screen.gap();
        draw_table(screen, "  ", table);
    }
    if let Some(each) = &what_if.chart {
        terminal::draw(screen, each);
    }
}
