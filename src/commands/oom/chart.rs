//! The memory before a death, as bars in the terminal.

use crate::memory::oom::plot::{Column, Plot};
use crate::memory::oom::sample::Kib;
use crate::model::units::Bytes;
use crate::report::screen::{PLAIN, Screen};
use crate::report::units::{bytes, roughly};

pub const COLUMNS: usize = 60;
const ROWS: usize = 4;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Unreclaimable memory, with a dotted line for the limit.
pub fn before_a_kill(screen: &mut Screen, plot: &Plot, limit: Option<Bytes>) {
    bars(screen, plot, |column| column.unreclaimable, limit);
    caption(screen, plot, "unreclaimable", "the kill");
}

pub fn before_an_eviction(screen: &mut Screen, plot: &Plot) {
    bars(screen, plot, |column| column.kubelet_wss, None);
    caption(screen, plot, "working set", "the eviction");
}

fn bars(screen: &mut Screen, plot: &Plot, figure: fn(&Column) -> Kib, limit: Option<Bytes>) {
    let top = plot.highest(figure).max(limit.unwrap_or(Bytes(1)));
    let steps = EIGHTHS.len() - 1;
    let height = |column: &Option<Column>| {
        let share = column.and_then(|column| figure(&column).bytes().share_of(top));
        (share.unwrap_or(0.0) * (ROWS * steps) as f64).ceil() as usize
    };
    for row in (0..ROWS).rev() {
        let is_top = row == ROWS - 1;
        let bar = |height: usize| match height.saturating_sub(row * steps).min(steps) {
            0 if is_top && limit == Some(top) => '·',
            eighths => EIGHTHS[eighths],
        };
        let bars: String = plot.columns.iter().map(height).map(bar).collect();
        let label = match row {
            0 => bytes(Bytes::ZERO),
            _ if is_top => bytes(top),
            _ => String::new(),
        };
        screen.line(PLAIN, format!("  {label:>7} ┤{bars}").trim_end());
    }
}

fn caption(screen: &mut Screen, plot: &Plot, figure: &str, end: &str) {
    let start = format!("{figure}, from {} before", roughly(plot.seconds));
    let width = COLUMNS - end.len();
    screen.line(PLAIN, &format!("{:11}{start:width$}{end}", ""));
}
