//! What a chart over time shows. The terminal and the page draw the same one.

use std::ops::Range;

use jiff::Timestamp;

use crate::model::history::grid::Grid;
use crate::model::history::track::Track;
use crate::model::units::Bytes;
use crate::report::units;

const DAY_SECONDS: i64 = 86_400;

pub struct Chart {
    pub title: String,
    pub unit: Unit,
    pub grid: Grid,
    pub lines: Vec<Line>,
    /// Moments that a table beside the chart refers to by their labels. Only the page shows them.
    pub marks: Vec<Mark>,
    /// Stretches of time to shade. Only the page shows them.
    pub bands: Vec<Band>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    /// Whole numbers that change in steps.
    Replicas,
    /// 70 is 70%.
    Percent,
    Bytes,
    Number,
}

pub struct Line {
    pub name: String,
    pub role: Role,
    pub values: Track,
}

/// From the back of the chart to its front.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A limit or a maximum.
    Bound,
    /// A target or a request.
    Target,
    /// The real settings replayed, or another second opinion.
    Replay,
    /// Other settings, under the second of two assumptions.
    OtherExtreme,
    /// Other settings.
    WhatIf,
    /// What happened.
    Actual,
}

pub struct Mark {
    pub time: Timestamp,
    pub label: String,
    pub text: String,
}

pub struct Band {
    pub frames: Range<usize>,
    pub name: String,
}

impl Chart {
    pub fn new(title: impl Into<String>, unit: Unit, grid: Grid) -> Self {
        Self {
            title: title.into(),
            unit,
            grid,
            lines: Vec::new(),
            marks: Vec::new(),
            bands: Vec::new(),
        }
    }

    /// A line with no values is left out.
    pub fn with(mut self, name: impl Into<String>, role: Role, values: Track) -> Self {
        if !values.is_empty() {
            let name = name.into();
            self.lines.push(Line { name, role, values });
        }
        self
    }

    /// The lowest and the highest value of all lines.
    pub fn range(&self) -> Option<(f64, f64)> {
        let values = self.lines.iter().flat_map(|line| line.values.iter());
        values
            .map(|(_, value)| (value, value))
            .reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))
    }

    pub fn back_to_front(&self) -> Vec<&Line> {
        let mut lines: Vec<&Line> = self.lines.iter().collect();
        lines.sort_by_key(|line| line.role);
        lines
    }

    /// The frames that fall in one of `columns` equal columns: at least one.
    pub fn frames_of(&self, column: usize, columns: usize) -> Range<usize> {
        let first = column * self.grid.len() / columns;
        first..((column + 1) * self.grid.len() / columns).max(first + 1)
    }

    /// With the day only where the chart covers more than one.
    pub fn time_label(&self, time: Timestamp) -> String {
        let format = if self.grid.seconds_in(self.grid.len() - 1) > DAY_SECONDS {
            "%b %-d %H:%M"
        } else {
            "%H:%M"
        };
        time.strftime(format).to_string()
    }
}

impl Line {
    /// The lowest and the highest value in some frames.
    pub fn range(&self, frames: Range<usize>) -> Option<(f64, f64)> {
        frames
            .filter_map(|frame| self.values.get(frame))
            .map(|value| (value, value))
            .reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))
    }
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Replicas => format!("{value:.0}"),
            Self::Percent => format!("{value:.0}%"),
            Self::Bytes => units::bytes(Bytes(value as u64)),
            Self::Number if value.abs() >= 100.0 => format!("{value:.0}"),
            Self::Number => units::decimal(value, 3),
        }
    }
}
