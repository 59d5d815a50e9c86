//! A chart as SVG inside a page, with no script. Its lines differ by their dashes as well as their colours.
//!
//! Only the lines are stretched to the page's width. Labels stand at percentages of it, and keep their size on a phone.

use std::fmt::Write;

use askama::Template;
use jiff::Timestamp;

use super::model::{Band, Chart, Line, Role, Unit};
use crate::model::units::DAY_SECONDS;

/// Finer than this, a screen shows no difference.
const MAX_COLUMNS: usize = 900;
const HEIGHT: f64 = 400.0;
const SMALL_HEIGHT: f64 = 99.0;
/// The room that a mark needs on a wide page and on a phone, in percent of the width.
const MARK_PERCENT: f64 = 3.0;
const MARK_PERCENT_ON_A_PHONE: f64 = 7.0;
const TIME_PERCENT_ON_A_PHONE: f64 = 27.0;
const TIME_TICK_MINUTES: [i64; 13] = [
    1, 2, 5, 10, 30, 60, 180, 360, 720, 1440, 2880, 10_080, 43_200,
];

/// Write it with `{{ chart.html()|safe }}`, on a page that includes `chart.css`. It escapes all of its own text.
#[derive(Template)]
#[template(path = "report/chart/figure.html")]
pub struct Figure<'a> {
    chart: &'a Chart,
    /// The size of the lines' view box.
    columns: usize,
    height: f64,
    /// Values begin at 0, so that heights can be compared.
    top_value: f64,
    value_step: f64,
}

struct Tick {
    percent: f64,
    label: String,
    /// A phone has no room for it.
    is_crowded: bool,
}

impl Chart {
    pub fn html(&self) -> Figure<'_> {
        let high = self.range().map_or(0.0, |(_, high)| high);
        let high = if high > 0.0 { high } else { 1.0 };
        let value_step = round_step(high / 5.0, self.unit);
        let (height, top_value) = match self.ends {
            Some(_) => (SMALL_HEIGHT, high),
            None => (HEIGHT, (high / value_step).ceil() * value_step),
        };
        Figure {
            chart: self,
            columns: self.grid.len().min(MAX_COLUMNS),
            height,
            top_value,
            value_step,
        }
    }
}

impl Figure<'_> {
    /// In steps. A column with several frames goes through its lowest value and its highest. A gap lifts the pen.
    fn trace(&self, line: &Line) -> String {
        let is_filled = line.role == Role::Filled;
        let y = |value: f64| (self.height * (1.0 - value.max(0.0) / self.top_value)).round();
        let mut path = String::new();
        let mut pen: Option<f64> = None;
        // One column past the end, which is empty and so ends the line.
        for column in 0..=self.columns {
            let frames = self.chart.frames_of(column, self.columns);
            let levels = match line.extremes_in_order(frames) {
                Some([first, last]) if is_filled => Some([y(first.max(last)); 2]),
                extremes => extremes.map(|values| values.map(y)),
            };
            let _ = match (pen, levels) {
                (None, None) => Ok(()),
                (Some(at), Some(levels)) if levels == [at; 2] => Ok(()),
                (Some(_), Some([first, _])) => write!(path, "H{column}V{first}"),
                (None, Some([top, _])) if is_filled => {
                    write!(path, "M{column} {}V{top}", self.height)
                }
                (None, Some([first, _])) => write!(path, "M{column} {first}"),
                (Some(_), None) if is_filled => write!(path, "H{column}V{}", self.height),
                (Some(_), None) => write!(path, "H{column}"),
            };
            if let Some([_, last]) = levels.filter(|[first, last]| first != last) {
                let _ = write!(path, "V{last}");
            }
            pen = levels.map(|[_, last]| last);
        }
        path
    }

    fn value_ticks(&self) -> Vec<Tick> {
        let count = (self.top_value / self.value_step).round() as u32;
        let tick = |index| Tick {
            percent: tenths(100.0 * f64::from(count - index) / f64::from(count)),
            label: self.chart.unit.show(f64::from(index) * self.value_step),
            is_crowded: false,
        };
        (0..=count).map(tick).collect()
    }

    fn time_ticks(&self) -> Vec<Tick> {
        let grid = self.chart.grid;
        let (start, end) = (grid.start().as_second(), grid.end().as_second());
        let step = TIME_TICK_MINUTES
            .into_iter()
            .map(|minutes| minutes * 60)
            .find(|step| (end - start) / step < 8)
            .unwrap_or((end - start) / 5);
        let label = |time: Timestamp| match step {
            DAY_SECONDS.. => time.strftime("%b %-d").to_string(),
            _ => self.chart.time_label(time),
        };
        let mut ticks: Vec<Tick> = ((start + step - 1) / step..=end / step)
            .filter_map(|index| Timestamp::from_second(index * step).ok())
            .map(|time| self.tick(time, label(time)))
            .collect();
        find_crowded(ticks.iter_mut(), TIME_PERCENT_ON_A_PHONE);
        ticks
    }

    /// Each with its text. One that would cover the one before it is left out.
    fn marks(&self) -> Vec<(Tick, &str)> {
        let all = self.chart.marks.iter();
        let mut marks: Vec<_> = all
            .map(|mark| (self.tick(mark.time, mark.label.clone()), &*mark.text))
            .collect();
        marks.dedup_by(|(next, _), (kept, _)| next.percent - kept.percent < MARK_PERCENT);
        let ticks = marks.iter_mut().map(|(tick, _)| tick);
        find_crowded(ticks, MARK_PERCENT_ON_A_PHONE);
        marks
    }

    fn kills(&self) -> Vec<Tick> {
        let all = self.chart.kills.iter();
        let mut ticks: Vec<Tick> = all
            .map(|&time| self.tick(time, self.chart.time_label(time)))
            .collect();
        ticks.dedup_by(|next, kept| next.percent - kept.percent < 1.0);
        ticks
    }

    /// Its left edge and its width, in percent.
    fn span(&self, band: &Band) -> (f64, f64) {
        let width = self.percent(band.frames.len() as f64).max(0.1);
        (self.percent(band.frames.start as f64), width)
    }

    fn tick(&self, time: Timestamp, label: String) -> Tick {
        Tick {
            percent: self.percent(self.chart.grid.position(time.as_second())),
            label,
            is_crowded: false,
        }
    }

    fn percent(&self, frames: f64) -> f64 {
        tenths(100.0 * (frames / self.chart.grid.len() as f64).clamp(0.0, 1.0))
    }
}

fn find_crowded<'a>(ticks: impl Iterator<Item = &'a mut Tick>, least_percent: f64) {
    let mut last_shown = f64::NEG_INFINITY;
    for tick in ticks {
        tick.is_crowded = tick.percent - last_shown < least_percent;
        if !tick.is_crowded {
            last_shown = tick.percent;
        }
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

fn class(line: &Line) -> &'static str {
    match line.role {
        Role::Filled => "filled",
        Role::Actual => "actual",
        Role::WhatIf => "what-if",
        Role::OtherExtreme => "other-extreme",
        Role::Replay => "replay",
        Role::Target => "target",
        Role::Bound => "bound",
    }
}
