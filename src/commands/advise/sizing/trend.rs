//! Tells a leak, a warm-up that the limit cuts short, and the growth of a workload apart.

use std::ops::Range;

use super::deaths::Deaths;
use super::observed::Observed;
use super::run::Run;
use super::spec::ContainerSpec;
use super::usage::quantile;
use crate::memory::growth::Growth;
use crate::model::units::{Bytes, DAY_SECONDS};

/// How far ahead growth is sized for.
pub const HORIZON_DAYS: i64 = 14;
/// Growth tends to compound.
const GROWTH_ALLOWANCE: f64 = 4.0 / 3.0;
const MIN_DAYS_OF_GROWTH: usize = 5;
const MIN_GROWTH_SHARE: f64 = 0.03;
/// Of its level. Few workloads grow faster in a day.
const FAST_SHARE: f64 = 0.04;
/// A day's level is what it stayed within for this share of the day.
const DAILY_QUANTILE: f64 = 0.9;

/// Only runs that lasted into this time say how it behaves now.
const RECENT_SECONDS: i64 = 3 * DAY_SECONDS;
const MIN_RUN_SECONDS: i64 = 6 * 3600;
/// Growth that ends in a kill needs less time to prove itself, but more than a start takes.
const MIN_KILLED_RUN_SECONDS: i64 = 900;
const MIN_RISE: Bytes = Bytes::mib(16);
const MIN_RISE_SHARE: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trend {
    /// Each run grows steadily, and a restart sets it back.
    Leak { per_day: Bytes },
    /// The same, in a runtime whose heap may not be full yet.
    HeapFills { per_day: Bytes },
    /// Each run's growth slows, but it is killed before it gets to `levels_off_at`.
    WarmUp { levels_off_at: Bytes },
    /// It needs more from day to day, and will need `rise` more within `HORIZON_DAYS`.
    Growth {
        per_day: Bytes,
        rise: Bytes,
        /// It is fast, and no restart has shown whether the memory is needed.
        may_be_leak: bool,
    },
}

/// `frames` are those in which it has been what it is today.
pub fn of(
    observed: &Observed,
    frames: Range<usize>,
    spec: &ContainerSpec,
    deaths: &Deaths,
    runs_to_completion: bool,
) -> Option<Trend> {
    // A job's memory rises as it works through its input.
    let of_runs = (!runs_to_completion)
        .then(|| growth_of_runs(observed, &frames, deaths))
        .flatten();
    let is_killed = !deaths.at_limit.is_empty() || !deaths.by_node.is_empty();
    match of_runs {
        Some(growth) if is_killed && growth.is_steady() => Some(leak(growth, spec)),
        Some(growth) if !deaths.at_limit.is_empty() => {
            let top = growth.level + growth.rise_within(horizon_seconds());
            let levels_off_at = Bytes(top as u64);
            Some(Trend::WarmUp { levels_off_at })
        }
        _ => growth_of_days(observed, &frames).or_else(|| {
            let steady = of_runs.filter(|growth| growth.is_steady())?;
            Some(leak(steady, spec))
        }),
    }
}

fn leak(growth: Growth, spec: &ContainerSpec) -> Trend {
    let per_day = per_day(growth);
    let heap = spec.program.heap;
    let full_heap = heap.and_then(|heap| heap.max_bytes(spec.settings.limit));
    let has_room_in_heap = full_heap.is_some_and(|full| growth.level < full.as_f64());
    if spec.program.hidden_settings.is_some() || has_room_in_heap {
        return Trend::HeapFills { per_day };
    }
    Trend::Leak { per_day }
}

/// Across restarts and releases.
fn growth_of_days(observed: &Observed, frames: &Range<usize>) -> Option<Trend> {
    let day = observed.grid.frames_in(DAY_SECONDS);
    let days = frames.len() / day;
    if days < MIN_DAYS_OF_GROWTH {
        return None;
    }
    let level = |days_ago: usize| {
        let end = frames.end - days_ago * day;
        let steps = observed.steps(end - day..end);
        let mut values: Vec<Bytes> = steps.map(|(_, step)| step.unreclaimable()).collect();
        if values.is_empty() {
            return f64::NAN;
        }
        quantile(&mut values, DAILY_QUANTILE).as_f64()
    };
    let levels: Vec<f64> = (0..days).rev().map(level).collect();
    let growth = Growth::of(&levels, DAY_SECONDS as f64)?;
    let rise = growth.rise_within(horizon_seconds());
    let matters = rise.min(growth.rise) >= MIN_RISE.as_f64().max(growth.level * MIN_GROWTH_SHARE);
    let mut runs = observed.runs_in(frames.clone());
    let has_restarted = runs.any(|run| run.frames.start > frames.start + day);
    let is_fast = per_day(growth).as_f64() >= growth.level * FAST_SHARE;
    matters.then(|| Trend::Growth {
        may_be_leak: is_fast && !has_restarted,
        per_day: per_day(growth),
        rise: Bytes((rise * GROWTH_ALLOWANCE) as u64),
    })
}

/// That of the middle run by its pace, if the recent runs grew for most of their time and the newest one still does.
fn growth_of_runs(observed: &Observed, frames: &Range<usize>, deaths: &Deaths) -> Option<Growth> {
    let grid = observed.grid;
    let recent = frames.end.saturating_sub(grid.frames_in(RECENT_SECONDS));
    let seconds =
        |run: &Run| grid.seconds_in((run.frames.start..run.frames.end.min(frames.end)).len());
    let was_killed = |run: &Run| run.was_killed && run.frames.end <= frames.end;
    let judged: Vec<(&Run, Option<Growth>)> = observed
        .runs_in(recent.max(frames.start)..frames.end)
        .filter(|run| {
            seconds(run) >= MIN_RUN_SECONDS
                || (was_killed(run) && seconds(run) >= MIN_KILLED_RUN_SECONDS)
        })
        .map(|run| {
            let growth = run.growth(grid, frames.end);
            (run, growth.filter(|it| it.rise >= least_rise(it.level)))
        })
        .collect();
    let mut growing: Vec<(&Run, Growth)> = judged
        .iter()
        .filter_map(|&(run, growth)| Some((run, growth?)))
        .collect();
    let all_seconds: i64 = judged.iter().map(|(run, _)| seconds(run)).sum();
    let growing_seconds: i64 = growing.iter().map(|(run, _)| seconds(run)).sum();

    // Kills that follow each other too fast for that growth have another cause.
    let kills = deaths.at_limit.iter().filter(|kill| kill.frame >= recent);
    let explained = growing.iter().filter(|(run, _)| was_killed(run)).count();
    if growing_seconds * 2 <= all_seconds || kills.count() > 2 * explained.max(1) {
        return None;
    }
    growing.sort_by(|a, b| a.1.pace.total_cmp(&b.1.pace));
    let mut passed = 0;
    let &(_, middle) = growing.iter().find(|(run, _)| {
        passed += seconds(run);
        passed * 2 > growing_seconds
    })?;

    let (newest, of_newest) = judged.iter().max_by_key(|(run, _)| run.frames.start)?;
    let would_show = middle.bytes_per_second() * seconds(newest) as f64 / 2.0;
    let has_ended = of_newest.is_none() && would_show >= least_rise(middle.level);
    (!has_ended || was_killed(newest)).then_some(middle)
}

fn least_rise(level: f64) -> f64 {
    MIN_RISE.as_f64().max(level * MIN_RISE_SHARE)
}

fn per_day(growth: Growth) -> Bytes {
    Bytes((growth.bytes_per_second() * DAY_SECONDS as f64) as u64)
}

fn horizon_seconds() -> f64 {
    (HORIZON_DAYS * DAY_SECONDS) as f64
}
