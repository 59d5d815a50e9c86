//! A chart as SVG inside a page, with no script. Its lines differ by their dashes as well as their colours.

use std::fmt::Write;

use askama::Template;
use jiff::Timestamp;

use super::model::{Chart, Line, Role, Unit};

/// For a `<style>` element of each page that has a chart. It styles the page's text and tables too.
pub const STYLE: &str = include_str!("chart.css");

/// The plot's edges, in the units of the SVG's view box.
const LEFT: f64 = 64.0;
const RIGHT: f64 = 984.0;
const TOP: f64 = 30.0;
const BOTTOM: f64 = 196.0;
/// Finer than this, a screen shows no difference.
const MAX_COLUMNS: usize = 920;
const MARK_WIDTH: f64 = 20.0;
const TIME_TICK_MINUTES: [i64; 13] = [
    1, 2, 5, 10, 30, 60, 180, 360, 720, 1440, 2880, 10_080, 43_200,
];

/// Write it with `{{ figure|safe }}`. It escapes all of its own text.
#[derive(Template)]
#[template(path = "report/chart/html/figure.html")]
pub struct Figure {
    title: String,
    paths: Vec<Path>,
    legend: Vec<Path>,
    value_ticks: Vec<Tick>,
    time_ticks: Vec<Tick>,
    marks: Vec<Pin>,
    bands: Vec<Shade>,
}

struct Path {
    name: String,
    class: &'static str,
    commands: String,
}

struct Tick {
    at: f64,
    label: String,
}

struct Pin {
    x: f64,
    label: String,
    text: String,
}

struct Shade {
    x: f64,
    width: f64,
    name: String,
}

/// Where values and times lie in the view box. Values begin at 0, so that heights can be compared.
struct Axes<'a> {
    chart: &'a Chart,
    value_step: f64,
    top_value: f64,
}

impl Figure {
    pub fn new(chart: &Chart) -> Self {
        let axes = Axes::new(chart);
        let path = |line: &Line, commands| Path {
            name: line.name.clone(),
            class: class(line.role),
            commands,
        };
        let lines = chart.back_to_front().into_iter();
        let named = chart.lines.iter();
        Self {
            title: chart.title.clone(),
            paths: lines.map(|line| path(line, axes.trace(line))).collect(),
            legend: named.map(|line| path(line, String::new())).collect(),
            value_ticks: axes.value_ticks(),
            time_ticks: axes.time_ticks(),
            marks: axes.pins(),
            bands: axes.shades(),
        }
    }
}

impl<'a> Axes<'a> {
    fn new(chart: &'a Chart) -> Self {
        let high = chart.range().map_or(0.0, |(_, high)| high);
        let high = if high > 0.0 { high } else { 1.0 };
        let value_step = round_step(high / 5.0, chart.unit);
        Self {
            chart,
            value_step,
            top_value: (high / value_step).ceil() * value_step,
        }
    }

    fn x(&self, position: f64) -> f64 {
        let last = (self.chart.grid.len() - 1).max(1) as f64;
        tenths(LEFT + (RIGHT - LEFT) * (position / last).clamp(0.0, 1.0))
    }

    fn x_of_time(&self, time: Timestamp) -> f64 {
        self.x(self.chart.grid.position(time.as_second()))
    }

    fn y(&self, value: f64) -> f64 {
        tenths(BOTTOM - (BOTTOM - TOP) * value.max(0.0) / self.top_value)
    }

    /// A column with several frames is drawn from its lowest value to its highest. A gap lifts the pen.
    fn trace(&self, line: &Line) -> String {
        let columns = self.chart.grid.len().min(MAX_COLUMNS);
        let is_stepped =
            self.chart.unit == Unit::Replicas || matches!(line.role, Role::Target | Role::Bound);
        let mut commands = String::new();
        let mut is_drawing = false;
        for column in 0..columns {
            let frames = self.chart.frames_of(column, columns);
            let x = self.x(frames.start as f64);
            let Some((low, high)) = line.range(frames) else {
                is_drawing = false;
                continue;
            };
            let y = self.y(low);
            let _ = match (is_drawing, is_stepped) {
                (false, _) => write!(commands, "M{x} {y}h.1"),
                (true, true) => write!(commands, "H{x}V{y}"),
                (true, false) => write!(commands, "L{x} {y}"),
            };
            if high > low {
                let _ = write!(commands, "V{}", self.y(high));
            }
            is_drawing = true;
        }
        commands
    }

    fn value_ticks(&self) -> Vec<Tick> {
        let count = (self.top_value / self.value_step).round() as u32;
        (0..=count)
            .map(|index| f64::from(index) * self.value_step)
            .map(|value| Tick {
                at: self.y(value),
                label: self.chart.unit.show(value),
            })
            .collect()
    }

    fn time_ticks(&self) -> Vec<Tick> {
        let grid = self.chart.grid;
        let (start, end) = (grid.start().as_second(), grid.end().as_second());
        let step = TIME_TICK_MINUTES
            .into_iter()
            .map(|minutes| minutes * 60)
            .find(|step| (end - start) / step < 10)
            .unwrap_or((end - start) / 5);
        ((start + step - 1) / step..=end / step)
            .filter_map(|index| Timestamp::from_second(index * step).ok())
            .map(|time| Tick {
                at: self.x_of_time(time),
                label: self.chart.time_label(time),
            })
            .collect()
    }

    /// A mark that would cover the one before it is left out.
    fn pins(&self) -> Vec<Pin> {
        let mut pins: Vec<Pin> = Vec::new();
        for mark in &self.chart.marks {
            let x = self.x_of_time(mark.time);
            if pins.last().is_none_or(|last| x - last.x >= MARK_WIDTH) {
                pins.push(Pin {
                    x,
                    label: mark.label.clone(),
                    text: mark.text.clone(),
                });
            }
        }
        pins
    }

    fn shades(&self) -> Vec<Shade> {
        let mut shades = Vec::new();
        for band in &self.chart.bands {
            let x = self.x(band.frames.start as f64);
            shades.push(Shade {
                x,
                width: tenths(self.x(band.frames.end as f64) - x).max(1.0),
                name: band.name.clone(),
            });
        }
        shades
    }
}

/// The first step of at least `least` that people count in.
fn round_step(least: f64, unit: Unit) -> f64 {
    if unit == Unit::Bytes {
        return least.max(1.0).log2().ceil().exp2();
    }
    let power = 10_f64.powf(least.log10().floor());
    let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
    let step = steps.into_iter().find(|&step| step >= least);
    let step = step.unwrap_or(10.0 * power);
    if unit == Unit::Number {
        step
    } else {
        step.max(1.0)
    }
}

fn tenths(coordinate: f64) -> f64 {
    (coordinate * 10.0).round() / 10.0
}

fn class(role: Role) -> &'static str {
    match role {
        Role::Actual => "actual",
        Role::WhatIf => "what-if",
        Role::OtherExtreme => "other-extreme",
        Role::Replay => "replay",
        Role::Target => "target",
        Role::Bound => "bound",
    }
}
