//! The flight recorder's samples as a small chart.

use jiff::{SignedDuration, Timestamp};

use super::chart::model::{Chart, Role, Unit};
use super::units::{bytes, roughly};
use crate::memory::oom::plot::{Column, Plot};
use crate::memory::oom::sample::Kib;
use crate::model::history::grid::Grid;
use crate::model::history::track::Track;
use crate::model::units::Bytes;

pub const COLUMNS: usize = 60;

pub fn until_now(plot: &Plot, limit: Option<Bytes>) -> Chart {
    let start = format!("{} ago", roughly(plot.seconds));
    Chart {
        ends: Some([start, "now".to_owned()]),
        ..until("now", plot, limit)
    }
}

/// `end` is what happened then.
pub fn until(end: &str, plot: &Plot, limit: Option<Bytes>) -> Chart {
    let highest = bytes(plot.highest(|column| column.kubelet_wss));
    unreclaimable_until(end, plot)
        .with(
            format!("working set, up to {highest}"),
            Role::Actual,
            track(plot, |column| column.kubelet_wss),
        )
        .with_level("limit", Role::Bound, limit.map(Bytes::as_f64))
}

/// A terminal has room for one figure.
pub fn before_a_kill(plot: &Plot, limit: Option<Bytes>) -> Chart {
    unreclaimable_until("the kill", plot).with_level("limit", Role::Bound, limit.map(Bytes::as_f64))
}

pub fn before_an_eviction(plot: &Plot) -> Chart {
    let working_set = track(plot, |column| column.kubelet_wss);
    empty("the eviction", plot).with("working set", Role::Filled, working_set)
}

fn unreclaimable_until(end: &str, plot: &Plot) -> Chart {
    let unreclaimable = track(plot, |column| column.unreclaimable);
    empty(end, plot).with("can't be reclaimed", Role::Filled, unreclaimable)
}

/// A small chart shows no times, so its grid only counts the columns.
fn empty(end: &str, plot: &Plot) -> Chart {
    let last = Timestamp::UNIX_EPOCH + SignedDuration::from_secs(plot.columns.len() as i64 - 1);
    let grid = Grid::new(Timestamp::UNIX_EPOCH, last, 1);
    let span = roughly(plot.seconds);
    Chart {
        ends: Some([format!("{span} before"), end.to_owned()]),
        ..Chart::new(format!("Memory over {span}"), Unit::Bytes, grid)
    }
}

fn track(plot: &Plot, figure: fn(Column) -> Kib) -> Track {
    Track::from_fn(0..plot.columns.len(), |column| {
        Some(figure(plot.columns[column]?).bytes().as_f64())
    })
}
