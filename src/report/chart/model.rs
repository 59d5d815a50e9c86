//! What a chart over time shows. The terminal and the page draw the same one.

use std::ops::Range;

use jiff::Timestamp;

use crate::model::history::grid::Grid;
use crate::model::history::track::Track;
use crate::model::units::{Bytes, DAY_SECONDS};
use crate::report::units;

/// A level that is more than this many times the highest value would flatten the rest of its chart.
const FURTHEST_LEVEL: f64 = 4.0;

pub struct Chart {
    pub title: String,
    pub unit: Unit,
    pub grid: Grid,
    pub lines: Vec<Line>,
    /// Moments that a table beside the chart refers to by their labels. Only the page shows them.
    pub marks: Vec<Mark>,
    /// Stretches of time to shade. Only the page shows them.
    pub bands: Vec<Band>,
    /// OOM kills, oldest first. Only the page shows them.
    pub kills: Vec<Timestamp>,
    /// Words for its start and its end. With them it is a small chart, with no title and no axes.
    pub ends: Option<[String; 2]>,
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
    /// Empty for a level that is above the chart. Then only its name is shown.
    pub values: Track,
}

/// From the back of the chart to its front.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// A part of what happened, as an area.
    Filled,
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
            kills: Vec::new(),
            ends: None,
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

    /// A level line, named with its value. Add it after what happened, which decides whether it is in reach.
    pub fn with_level(mut self, name: &str, role: Role, value: Option<f64>) -> Self {
        let Some(value) = value else {
            return self;
        };
        let measured = |line: &&Line| matches!(line.role, Role::Actual | Role::Filled);
        let mut highs = self
            .lines
            .iter()
            .filter(measured)
            .map(|line| line.values.max());
        let mut line = Line {
            name: format!("{name} {}", self.unit.show(value)),
            role,
            values: Track::default(),
        };
        if highs.any(|high| high >= Some(value / FURTHEST_LEVEL)) {
            line.values = Track::from_fn(self.grid.frames(), |_| Some(value));
        } else {
            line.name += ", far above";
        }
        self.lines.push(line);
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
        lines.retain(|line| !line.values.is_empty());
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
    /// The lowest and the highest value in some frames, with the earlier of them first.
    pub fn extremes_in_order(&self, frames: Range<usize>) -> Option<[f64; 2]> {
        let points = frames.filter_map(|frame| Some((frame, self.values.get(frame)?)));
        let lowest = points.clone().min_by(|a, b| a.1.total_cmp(&b.1))?;
        let highest = points.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let mut both = [lowest, highest];
        both.sort_by_key(|(frame, _)| *frame);
        Some(both.map(|(_, value)| value))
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
