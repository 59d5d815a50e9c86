//! A chart in text. Its lines differ by their characters, so it needs no colour.

use std::ops::RangeInclusive;

use super::model::{Chart, Line, Role, Unit};
use crate::report::screen::{BOLD, PLAIN, Screen};

const COLUMNS: usize = 90;
const ROWS: usize = 7;
const SMALL_COLUMNS: usize = 60;
const SMALL_ROWS: usize = 4;
const LABEL_WIDTH: usize = 7;
/// Up to this many, each count of replicas has a row of its own.
const MAX_REPLICA_ROWS: usize = 11;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The characters of the plot, from the bottom row up.
struct Canvas {
    rows: Vec<Vec<char>>,
    columns: usize,
    /// The value in the middle of the bottom row.
    low: f64,
    per_row: f64,
}

impl Chart {
    /// A chart with no values draws nothing.
    pub fn draw(&self, screen: &mut Screen) {
        let Some((low, high)) = self.range() else {
            return;
        };
        let mut canvas = Canvas::new(self, low, high);
        for line in self.back_to_front() {
            canvas.plot(self, line);
        }

        if self.ends.is_none() {
            screen.gap();
            screen.line(BOLD, &self.title);
        }
        for (row, cells) in canvas.rows.iter().enumerate().rev() {
            let label = match (&self.ends, row) {
                (None, _) => self.unit.show(canvas.low + canvas.per_row * row as f64),
                (Some(_), 0) => self.unit.show(0.0),
                (Some(_), _) if row + 1 == SMALL_ROWS => self.unit.show(high),
                (Some(_), _) => String::new(),
            };
            let cells: String = cells.iter().collect();
            screen.line(PLAIN, format!("{label:>LABEL_WIDTH$} ┤{cells}").trim_end());
        }
        let indent = " ".repeat(LABEL_WIDTH + 2);
        for text in [self.time_axis(canvas.columns), self.legend()] {
            screen.line(PLAIN, &format!("{indent}{text}"));
        }
    }

    fn time_axis(&self, columns: usize) -> String {
        let (grid, third) = (self.grid, columns / 3);
        let [start, middle, end] = match self.ends.clone() {
            Some([start, end]) => [start, String::new(), end],
            None => [
                self.time_label(grid.start()),
                self.time_label(grid.time(grid.len() / 2)),
                self.time_label(grid.end()) + " UTC",
            ],
        };
        format!("{start:<third$}{middle:^third$}{end:>third$}")
    }

    fn legend(&self) -> String {
        let entry = |line: &Line| match line.values.is_empty() {
            true => line.name.clone(),
            false => format!("{0}{0} {1}", symbol(line.role), line.name),
        };
        let entries: Vec<String> = self.lines.iter().map(entry).collect();
        entries.join("   ")
    }
}

impl Canvas {
    fn new(chart: &Chart, low: f64, high: f64) -> Self {
        let spread_over = |rows: usize| (high - low) / (rows - 1) as f64;
        // A small chart begins at 0, which is the lower edge of its bottom row.
        let small_row = high / (SMALL_ROWS as f64 - 0.5);
        let (columns, low, per_row) = match chart.unit {
            _ if chart.ends.is_some() => (SMALL_COLUMNS, small_row / 2.0, small_row),
            Unit::Replicas => (COLUMNS, low, spread_over(MAX_REPLICA_ROWS).ceil()),
            Unit::Percent => (COLUMNS, low, spread_over(ROWS).ceil()),
            Unit::Bytes | Unit::Number => (COLUMNS, low, spread_over(ROWS)),
        };
        let mut canvas = Self {
            rows: Vec::new(),
            columns,
            low,
            per_row,
        };
        canvas.rows = vec![vec![' '; columns]; canvas.row_of(high) + 1];
        canvas
    }

    fn row_of(&self, value: f64) -> usize {
        if self.per_row <= 0.0 {
            return 0;
        }
        ((value - self.low) / self.per_row).round() as usize
    }

    /// A column shows both the highest and the lowest value in it, so that no peak or trough is lost.
    fn plot(&mut self, chart: &Chart, line: &Line) {
        let mut previous = None;
        for column in 0..self.columns {
            let frames = chart.frames_of(column, self.columns);
            let Some([first, last]) = line.extremes_in_order(frames) else {
                previous = None;
                continue;
            };
            let [from, to] = [first, last].map(|value| self.row_of(value));
            match line.role {
                Role::Filled => self.fill(column, first.max(last)),
                Role::Actual => {
                    let entry = previous.unwrap_or(from);
                    let passed = entry.min(from).min(to)..=entry.max(from).max(to);
                    self.connect(column, entry, to, passed);
                }
                role => {
                    for row in [from, to] {
                        // A bar that reaches its limit must stay in sight.
                        if !EIGHTHS[1..].contains(&self.rows[row][column]) {
                            self.rows[row][column] = symbol(role);
                        }
                    }
                }
            }
            previous = Some(to);
        }
    }

    /// The line comes in from the left in one row, passes through some, and leaves to the right in another.
    fn connect(&mut self, column: usize, entry: usize, exit: usize, passed: RangeInclusive<usize>) {
        for row in passed.clone() {
            let (goes_down, goes_up) = (row > *passed.start(), row < *passed.end());
            // Alone, with the way out, with the way in, and with both.
            let pieces = match (goes_down, goes_up) {
                (false, false) => ['─'; 4],
                (true, false) => ['╷', '╭', '╮', '┬'],
                (false, true) => ['╵', '╰', '╯', '┴'],
                (true, true) => ['│', '├', '┤', '┼'],
            };
            self.rows[row][column] =
                pieces[usize::from(row == entry) * 2 + usize::from(row == exit)];
        }
    }

    fn fill(&mut self, column: usize, value: f64) {
        let eighths = (((value - self.low) / self.per_row + 0.5) * 8.0).ceil() as usize;
        for (row, cells) in self.rows.iter_mut().enumerate() {
            cells[column] = EIGHTHS[eighths.saturating_sub(row * 8).min(8)];
        }
    }
}

fn symbol(role: Role) -> char {
    match role {
        Role::Filled => '█',
        Role::Actual => '─',
        Role::WhatIf => '*',
        Role::OtherExtreme => '+',
        Role::Replay => '·',
        Role::Target => '=',
        Role::Bound => '~',
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::model::history::grid::Grid;
    use crate::model::history::track::Track;

    #[test]
    fn one_frame_of_thousands_shows_as_a_trough_or_a_peak() {
        let end = Timestamp::from_second(8999).unwrap();
        let grid = Grid::new(Timestamp::UNIX_EPOCH, end, 1);
        let replicas = Track::from_fn(grid.frames(), |frame| match frame {
            250 => Some(3.0),
            550 => Some(5.0),
            _ => Some(4.0),
        });
        let chart = Chart::new("", Unit::Replicas, grid).with("", Role::Actual, replicas);
        let mut screen = Screen::default();
        chart.draw(&mut screen);
        let rows: Vec<&str> = screen.text().lines().skip(1).take(3).collect();
        assert_eq!(rows[0].trim(), "5 ┤     ╭╮");
        assert_eq!(rows[2].trim(), "3 ┤  ╵");
        // 400 is the bottom of the view box, and 0 its top, which is 5 replicas.
        let page = chart.html().to_string();
        assert!(page.contains("V160") && page.contains("V0"), "{page}");
    }
}
