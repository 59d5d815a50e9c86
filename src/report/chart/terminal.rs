//! A small line chart in text. Its lines differ by their characters, so it needs no colour.

use super::model::{Chart, Line, Role, Unit};
use crate::report::screen::{BOLD, PLAIN, Screen};

const COLUMNS: usize = 90;
const LABEL_WIDTH: usize = 7;
const ROWS: usize = 7;
/// Up to this many, each count of replicas has a row of its own.
const MAX_REPLICA_ROWS: usize = 11;

/// The characters of the plot, from the bottom row up.
struct Canvas {
    rows: Vec<[char; COLUMNS]>,
    low: f64,
    per_row: f64,
}

/// A chart with no values draws nothing.
pub fn draw(screen: &mut Screen, chart: &Chart) {
    let Some((low, high)) = chart.range() else {
        return;
    };
    let mut canvas = Canvas::new(chart.unit, low, high);
    for line in chart.back_to_front() {
        canvas.plot(chart, line);
    }

    screen.gap();
    screen.line(BOLD, &chart.title);
    for (row, cells) in canvas.rows.iter().enumerate().rev() {
        let label = chart.unit.show(canvas.low + canvas.per_row * row as f64);
        let cells: String = cells.iter().collect();
        screen.line(PLAIN, format!("{label:>LABEL_WIDTH$} ┤{cells}").trim_end());
    }
    let indent = " ".repeat(LABEL_WIDTH + 2);
    screen.line(PLAIN, &format!("{indent}{}", time_axis(chart)));
    screen.line(PLAIN, &format!("{indent}{}", legend(chart)));
}

impl Canvas {
    fn new(unit: Unit, low: f64, high: f64) -> Self {
        let per_row = match unit {
            Unit::Replicas => ((high - low) / (MAX_REPLICA_ROWS - 1) as f64).ceil(),
            Unit::Percent => ((high - low) / (ROWS - 1) as f64).ceil(),
            Unit::Bytes | Unit::Number => (high - low) / (ROWS - 1) as f64,
        };
        let mut canvas = Self {
            rows: Vec::new(),
            low,
            per_row,
        };
        canvas.rows = vec![[' '; COLUMNS]; canvas.row_of(high) + 1];
        canvas
    }

    fn row_of(&self, value: f64) -> usize {
        if self.per_row <= 0.0 {
            return 0;
        }
        ((value - self.low) / self.per_row).round() as usize
    }

    /// A column shows the highest value in it, so that no peak is lost.
    fn plot(&mut self, chart: &Chart, line: &Line) {
        let mut previous = None;
        for column in 0..COLUMNS {
            let range = line.range(chart.frames_of(column, COLUMNS));
            let row = range.map(|(_, high)| self.row_of(high));
            match (previous, row) {
                (Some(from), Some(to)) if line.role == Role::Actual && from != to => {
                    self.connect(column, from, to);
                }
                (_, Some(row)) => self.rows[row][column] = symbol(line.role),
                (_, None) => {}
            }
            previous = row;
        }
    }

    fn connect(&mut self, column: usize, from: usize, to: usize) {
        for row in from.min(to)..from.max(to) {
            self.rows[row][column] = '│';
        }
        let (leaving, arriving) = if to > from {
            ('╯', '╭')
        } else {
            ('╮', '╰')
        };
        self.rows[from][column] = leaving;
        self.rows[to][column] = arriving;
    }
}

fn symbol(role: Role) -> char {
    match role {
        Role::Actual => '─',
        Role::WhatIf => '*',
        Role::OtherExtreme => '+',
        Role::Replay => '·',
        Role::Target => '=',
        Role::Bound => '~',
    }
}

fn time_axis(chart: &Chart) -> String {
    let grid = chart.grid;
    let [start, middle, end] =
        [grid.start(), grid.time(grid.len() / 2), grid.end()].map(|time| chart.time_label(time));
    let third = COLUMNS / 3;
    format!("{start:<third$}{middle:^third$}{:>third$}", end + " UTC")
}

fn legend(chart: &Chart) -> String {
    let entries: Vec<String> = chart
        .lines
        .iter()
        .map(|line| format!("{0}{0} {1}", symbol(line.role), line.name))
        .collect();
    entries.join("   ")
}
