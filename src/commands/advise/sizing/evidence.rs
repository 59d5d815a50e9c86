//! How much a container's past can prove.

use std::ops::Range;

use serde::Serialize;

use super::observed::Observed;
use crate::model::units::{Bytes, DAY_SECONDS};

/// A day or a week counts as whole with this share of it, since a window's ends fall between scrapes.
const WHOLE_SHARE: f64 = 0.98;
/// A run that fewer scrapes caught has probably not shown its peak.
const MIN_SAMPLES_OF_A_RUN: f64 = 8.0;
/// A job is judged by its runs, since it may need months to run for a day.
const MIN_RUNS_OF_A_JOB: usize = 7;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    #[default]
    Low,
    /// A weekly peak or a kill may have gone unseen.
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Evidence {
    /// The time in which some pod ran and was scraped.
    pub seconds: i64,
    /// Why nothing may be cut.
    pub lack: Option<Lack>,
    pub has_start: bool,
    pub can_show_kills: bool,
    pub high_water_mark: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    UnderADay,
    /// A job that hasn't run often enough.
    FewRuns,
    /// Most runs are too short for the scrapes.
    ShortRuns,
}

impl Evidence {
    pub fn of(observed: &Observed, frames: Range<usize>, runs_to_completion: bool) -> Self {
        let grid = observed.grid;
        let runs = observed.runs_in(frames.clone());
        let run_seconds: f64 = runs.clone().map(|run| run.seconds_in(&frames)).sum();
        let scraped = grid.seconds_in(observed.steps(frames.clone()).count());
        let seconds = scraped.min(run_seconds.round() as i64);

        let short = runs
            .clone()
            .filter(|run| run.samples < MIN_SAMPLES_OF_A_RUN);
        let short_seconds: f64 = short.map(|run| run.seconds_in(&frames)).sum();
        let span = grid.seconds_in(observed.span(frames.clone()).unwrap_or_default().len());
        let lack = if short_seconds * 2.0 > run_seconds {
            Some(Lack::ShortRuns)
        } else if is_at_least(seconds, DAY_SECONDS) {
            None
        } else if !runs_to_completion || !is_at_least(span, DAY_SECONDS) {
            Some(Lack::UnderADay)
        } else {
            (runs.clone().count() < MIN_RUNS_OF_A_JOB).then_some(Lack::FewRuns)
        };
        let mut started = runs.clone().filter(|run| run.was_start_seen);
        Self {
            seconds,
            lack,
            has_start: started.any(|run| frames.contains(&run.frames.start)),
            can_show_kills: observed.can_show_kills,
            high_water_mark: runs.filter_map(|run| run.high_water_mark).max(),
        }
    }

    /// Before the back-test.
    pub fn confidence(&self) -> Confidence {
        if self.lack.is_some() {
            return Confidence::Low;
        }
        if self.can_show_kills && is_at_least(self.seconds, 7 * DAY_SECONDS) {
            return Confidence::High;
        }
        Confidence::Medium
    }
}

fn is_at_least(seconds: i64, wanted: i64) -> bool {
    seconds as f64 >= wanted as f64 * WHOLE_SHARE
}
