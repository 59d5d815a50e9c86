//! Which of a container's kills and evictions say something about today.

use std::ops::Range;

use jiff::Timestamp;

use super::observed::{Cause, Death, Observed};
use super::spec::Settings;
use crate::model::units::{Bytes, DAY_SECONDS};

/// A weekly batch would have killed it again by then.
const STOPPED_AFTER_SECONDS: i64 = 7 * DAY_SECONDS + 6 * 3600;
/// This many deaths show how often they come, so a release that ends them proves itself sooner.
const DEATHS_OF_A_PATTERN: usize = 3;
const FIXED_AFTER_SECONDS: i64 = 2 * DAY_SECONDS;
/// Exits that begin this soon after a lower limit are blamed on it. A single one may be chance.
const EXITS_BEGIN_WITHIN_SECONDS: i64 = 6 * 3600;
const MIN_EXITS: usize = 2;
/// A change did harm if deaths come this many times as often after it.
const HARMFUL_RATE: f64 = 3.0;

#[derive(Clone, Debug, Default)]
pub struct Deaths {
    /// Kills at today's limit or a higher one, which haven't stopped.
    pub at_limit: Vec<Death>,
    /// Kills by the node and evictions, which haven't stopped.
    pub by_node: Vec<Death>,
    /// Kills at a lower limit than today's.
    pub outgrown: Vec<Death>,
    pub stopped: Vec<Death>,
    pub harmful_limit: Option<Harm>,
    pub harmful_request: Option<Harm>,
}

/// Deaths that began when a figure was lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Harm {
    pub since: Timestamp,
    pub before: Settings,
    pub after: Settings,
    pub deaths: usize,
    /// No kill was among them.
    pub are_exits: bool,
}

impl Deaths {
    pub fn of(observed: &Observed, frames: Range<usize>, today: Settings) -> Self {
        let with = |wanted: fn(Cause) -> bool| -> Vec<Death> {
            let all = observed.deaths_in(frames.clone()).copied();
            all.filter(|death| wanted(death.cause)).collect()
        };
        let is_outgrown = |death: &Death| is_lower(death.limit, today.limit);
        let (outgrown, mut at_limit) = with(|cause| cause == Cause::KilledAtLimit)
            .into_iter()
            .partition(is_outgrown);
        let mut by_node = with(Cause::is_shortage_on_node);
        let mut stopped = Vec::new();
        for deaths in [&mut at_limit, &mut by_node] {
            if have_stopped(observed, deaths, frames.end) {
                stopped.append(deaths);
            }
        }
        stopped.sort_by_key(|death| death.time);
        Self {
            harmful_limit: harmful_limit(observed, &frames, today),
            harmful_request: harmful_request(observed, &frames, today),
            at_limit,
            by_node,
            outgrown,
            stopped,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Death> {
        [&self.at_limit, &self.by_node, &self.outgrown, &self.stopped]
            .into_iter()
            .flatten()
    }

    pub fn oom_kills(&self) -> usize {
        self.all().filter(|death| death.cause.is_oom_kill()).count()
    }

    /// The highest limit that was too low at any time.
    pub fn fatal_limit(&self) -> Option<Bytes> {
        let kills = self.all().filter(|each| each.cause == Cause::KilledAtLimit);
        kills.filter_map(|kill| kill.limit).max()
    }
}

/// No limit is the highest of all.
fn is_lower(limit: Option<Bytes>, other: Option<Bytes>) -> bool {
    limit.is_some_and(|limit| other.is_none_or(|other| limit < other))
}

fn have_stopped(observed: &Observed, deaths: &[Death], end: usize) -> bool {
    let Some(last) = deaths.last() else {
        return true;
    };
    let grid = observed.grid;
    // Only time in which it ran, or a job that runs each month would be cured by waiting.
    let since = observed.span(last.frame..end).unwrap_or_default();
    let quiet = grid.seconds_in(since.len());
    let pauses = deaths.windows(2).map(|pair| pair[1].frame - pair[0].frame);
    let longest_pause = grid.seconds_in(pauses.max().unwrap_or(0));
    if quiet <= 2 * longest_pause {
        return false;
    }
    let mut releases = observed.release_ends.iter();
    let is_replaced = releases.any(|frame| (last.frame..end).contains(frame));
    let is_fixed = is_replaced && deaths.len() >= DEATHS_OF_A_PATTERN;
    quiet > STOPPED_AFTER_SECONDS || (is_fixed && quiet > FIXED_AFTER_SECONDS)
}

fn harmful_limit(observed: &Observed, frames: &Range<usize>, today: Settings) -> Option<Harm> {
    let mut changes = observed.changes(frames.end);
    let (frame, before, after) = changes.rfind(|(_, before, after)| before.limit != after.limit)?;
    if !is_lower(after.limit, before.limit) || after.limit < today.limit {
        return None;
    }
    let began = |cause| {
        let deaths = began_at(observed, frames, frame, |each| each == cause);
        // Pods that the rollout had yet to replace say nothing of the new limit.
        let under_it = deaths.into_iter().filter(|each| each.limit == after.limit);
        under_it.collect::<Vec<Death>>()
    };
    let (kills, mut exits) = (began(Cause::KilledAtLimit), began(Cause::Exited));
    let soon = frame + observed.grid.frames_in(EXITS_BEGIN_WITHIN_SECONDS);
    if exits.len() < MIN_EXITS || exits.first().is_some_and(|first| first.frame > soon) {
        exits.clear();
    }
    let deaths = kills.len() + exits.len();
    (deaths > 0 && today.limit.is_some()).then(|| Harm {
        since: observed.grid.time(frame),
        before,
        after,
        deaths,
        are_exits: kills.is_empty(),
    })
}

fn harmful_request(observed: &Observed, frames: &Range<usize>, today: Settings) -> Option<Harm> {
    let mut changes = observed.changes(frames.end);
    let (frame, before, after) =
        changes.rfind(|(_, before, after)| before.request != after.request)?;
    if after.request > before.request || after.request < today.request {
        return None;
    }
    let deaths = began_at(observed, frames, frame, Cause::is_shortage_on_node).len();
    (deaths > 0).then(|| Harm {
        since: observed.grid.time(frame),
        before,
        after,
        deaths,
        are_exits: false,
    })
}

/// The deaths from `frame` on, if they come far more often than before it and haven't stopped.
fn began_at(
    observed: &Observed,
    frames: &Range<usize>,
    frame: usize,
    wanted: impl Fn(Cause) -> bool,
) -> Vec<Death> {
    let all = observed.deaths_in(frames.clone()).copied();
    let (before, after): (Vec<Death>, Vec<Death>) = all
        .filter(|death| wanted(death.cause))
        .partition(|death| death.frame < frame);
    let rate =
        |deaths: &[Death], over: Range<usize>| deaths.len() as f64 / over.len().max(1) as f64;
    let is_worse =
        rate(&after, frame..frames.end) > HARMFUL_RATE * rate(&before, frames.start..frame);
    if !is_worse || have_stopped(observed, &after, frames.end) {
        return Vec::new();
    }
    after
}
