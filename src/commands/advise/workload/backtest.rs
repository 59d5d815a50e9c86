//! Sizes on the earlier part of the history and judges on the later, so that the proof isn't circular.

use std::ops::Range;

use super::case::Case;
use super::decide::{Decision, decide};
use super::outcome::Outcome;
use super::result::Backtest;
use crate::commands::advise::sizing::observed::{Cause, Observed};
use crate::commands::advise::sizing::spec::Settings;
use crate::model::hpa::Hpa;
use crate::model::series::Window;

const EARLIER_SHARE: f64 = 0.7;
const MIN_FRAMES: usize = 10;
const MIN_SECONDS: i64 = 1800;

pub fn run(case: &Case<'_>) -> Option<Backtest> {
    let span = case.span();
    if span.len() < MIN_FRAMES.max(case.grid.frames_in(MIN_SECONDS)) {
        return None;
    }
    let split = span.start + (span.len() as f64 * EARLIER_SHARE) as usize;
    let (earlier, later) = (span.start..split, split..span.end);
    let demands = case.demands(earlier.clone());
    let decision = decide(case, earlier.clone(), demands, case.policy);
    let tested = decision.settings();

    let replayed = replay_both(case, &decision, later.clone());
    let (today, advised) = match replayed {
        Some(both) => both,
        None => (
            as_recorded(case, &case.pod.settings(), later.clone())?,
            as_recorded(case, &tested, later.clone())?,
        ),
    };
    Some(Backtest {
        sized_on: window(case, earlier),
        judged_on: window(case, later),
        tested,
        tested_hpa: decision.hpa,
        today,
        advised,
        is_replayed: replayed.is_some(),
    })
}

fn replay_both(
    case: &Case<'_>,
    decision: &Decision,
    frames: Range<usize>,
) -> Option<(Outcome, Outcome)> {
    let (past, advice) = (case.past.as_ref()?, decision.hpa.as_ref()?);
    let outcome = |hpa: &Hpa, settings: &[Settings]| {
        let mut outcome = past.replay(hpa, settings, frames.clone())?.outcome;
        // The series have no pod-level request.
        outcome.mean_reserved = case
            .pod
            .reserved_with(settings)
            .times(outcome.mean_replicas);
        // A replay knows nothing of the peaks that ended in a kill.
        outcome.times_over_limit += kills(case, settings, &frames);
        Some(outcome)
    };
    let today = outcome(&advice.today, &case.pod.settings())?;
    Some((today, outcome(&advice.advised(), &decision.settings())?))
}

/// For pods whose number doesn't depend on their memory.
fn as_recorded(case: &Case<'_>, settings: &[Settings], frames: Range<usize>) -> Option<Outcome> {
    let mean_replicas = case.mean_pods(frames.clone());
    let over = case
        .containers(settings)
        .map(|(observed, settings)| times_over_limit(observed, settings, frames.clone()));
    Some(Outcome {
        mean_reserved: case.pod.reserved_with(settings).times(mean_replicas),
        mean_replicas,
        time_above_request: case.time_above_request(settings, frames.clone())?,
        times_over_limit: over.sum::<usize>() + kills(case, settings, &frames),
    })
}

/// Each unbroken stretch counts once.
fn times_over_limit(observed: &Observed, settings: Settings, frames: Range<usize>) -> usize {
    let Some(limit) = settings.limit else {
        return 0;
    };
    let is_over = |frame| {
        let step = observed.step(frame);
        frames.contains(&frame) && step.is_some_and(|step| step.unreclaimable_at_most() > limit)
    };
    observed.grid.runs(is_over).len()
}

/// The recorded kills that these limits would not have put off.
fn kills(case: &Case<'_>, settings: &[Settings], frames: &Range<usize>) -> usize {
    let mut count = 0;
    for (observed, settings) in case.containers(settings) {
        let kills = observed.deaths_in(frames.clone());
        count += kills
            .filter(|kill| kill.cause == Cause::KilledAtLimit)
            .filter(|kill| settings.limit.is_some() && settings.limit <= kill.limit)
            .count();
    }
    count
}

fn window(case: &Case<'_>, frames: Range<usize>) -> Window {
    let start = case.grid.second(frames.start) - case.grid.step_seconds();
    Window::from_millis(start * 1000, case.grid.second(frames.end - 1) * 1000)
}
