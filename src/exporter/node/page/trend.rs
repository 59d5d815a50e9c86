//! The flight recorder's samples as a small chart, in steps and with gaps.

use askama::Template;

use crate::memory::oom::plot::{Column, Plot};
use crate::memory::oom::sample::Kib;
use crate::model::units::Bytes;
use crate::report::units;

pub const COLUMNS: usize = 60;
/// A limit more than this many times the highest sample is left out, or it would flatten the line.
const FURTHEST_LIMIT: f64 = 4.0;

/// Its paths are in a box that is as wide as there are columns and 100 high, which the page stretches.
#[derive(Template)]
#[template(path = "exporter/node/page/trend.html")]
pub struct Trend {
    columns: usize,
    unreclaimable: String,
    working_set: String,
    /// What the top edge stands for.
    top: String,
    top_is_limit: bool,
    start: String,
    end: &'static str,
}

impl Trend {
    pub fn until_now(plot: &Plot, limit: Option<Bytes>) -> Self {
        let start = format!("{} ago", units::roughly(plot.seconds));
        Self::new(plot, limit, start, "now")
    }

    /// `end` is what happened then.
    pub fn until(end: &'static str, plot: &Plot, limit: Option<Bytes>) -> Self {
        let start = format!("{} before", units::roughly(plot.seconds));
        Self::new(plot, limit, start, end)
    }

    fn new(plot: &Plot, limit: Option<Bytes>, start: String, end: &'static str) -> Self {
        let highest = plot.highest(|column| column.kubelet_wss.max(column.unreclaimable));
        let limit = limit.filter(|&limit| limit <= highest.times(FURTHEST_LIMIT));
        let top = limit.unwrap_or(highest);
        let heights = |figure: fn(Column) -> Kib| -> Vec<Option<u8>> {
            let height = |column| {
                let share = figure(column).bytes().share_of(top).unwrap_or(0.0);
                (100.0 * share.min(1.0)).round() as u8
            };
            plot.columns.iter().map(|each| each.map(height)).collect()
        };
        let filled = heights(|column| column.unreclaimable).into_iter();
        let filled: Vec<_> = filled.map(|height| height.or(Some(0))).collect();
        Self {
            columns: plot.columns.len(),
            unreclaimable: format!("{}V100H0Z", steps(&filled)),
            working_set: steps(&heights(|column| column.kubelet_wss)),
            top: units::bytes(top),
            top_is_limit: limit.is_some(),
            start,
            end,
        }
    }
}

/// An SVG path that has only level and upright lines, and that breaks off at each None.
fn steps(heights: &[Option<u8>]) -> String {
    let (mut path, mut x, mut is_drawing) = (String::new(), 0, false);
    for level in heights.chunk_by(|a, b| a == b) {
        let end = x + level.len();
        match level[0].map(|height| 100 - height) {
            Some(y) if is_drawing => path += &format!("V{y}H{end}"),
            Some(y) => path += &format!("M{x} {y}H{end}"),
            None => {}
        }
        (x, is_drawing) = (end, level[0].is_some());
    }
    path
}
