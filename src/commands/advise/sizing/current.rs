//! Since when a container has been what it is today. Only that time can raise a figure or show a risk.

use std::ops::Range;

use super::deaths::Deaths;
use super::observed::Observed;
use super::usage::Usage;

/// A release behaved differently if it usually held this many times the most that was seen since.
const DIFFERENT_FACTOR: f64 = 1.1;
/// Memory follows the limit if it kept this share of a change of the limit, and the change was as large.
const FOLLOWING_SHARE: f64 = 0.5;
const MIN_CHANGE_SHARE: f64 = 0.1;

/// The first frame of it.
pub fn since(observed: &Observed, frames: Range<usize>, deaths: &Deaths) -> usize {
    let Some(span) = observed.span(frames.clone()) else {
        return frames.start;
    };
    // What it held under a higher limit may not even fit today's.
    let lowered = observed.changes(span.end).filter(|(_, before, after)| {
        after.limit.is_some() && (before.limit.is_none() || after.limit < before.limit)
    });
    // Kills cut its use short.
    let ended = deaths.stopped.iter().chain(&deaths.outgrown);
    let after_deaths = ended.map(|death| death.frame);
    let breaks = lowered.map(|(frame, ..)| frame).chain(after_deaths);
    // The step that holds a break has the peak from before it.
    let earliest = breaks.max().map_or(span.start, |frame| frame + 1);
    let earliest = earliest.clamp(span.start, span.end - 1);
    after_last_different_release(observed, earliest..span.end)
}

fn after_last_different_release(observed: &Observed, frames: Range<usize>) -> usize {
    let changes = observed.changes(frames.end).map(|(frame, ..)| frame);
    let mut starts: Vec<usize> = changes.chain(observed.release_ends.clone()).collect();
    starts.retain(|&frame| frames.start < frame && frame + 1 < frames.end);
    starts.push(frames.start);
    starts.sort_unstable();
    starts.dedup();

    let (mut end, mut peak) = (frames.end, None);
    for start in starts.into_iter().rev() {
        // As much of the earlier release as there is of those since, so that a young pod isn't set beside an old one.
        let alike = start..end.min(start + (frames.end - end));
        let earlier = Usage::of(observed, alike).median;
        if peak.is_some_and(|peak| earlier.times(1.0 / DIFFERENT_FACTOR) > peak) {
            return end + 1;
        }
        let own = observed.steps(start + 1..end);
        peak = peak.max(own.map(|(_, step)| step.working_set()).max());
        end = start;
    }
    frames.start
}

/// Whether its memory moved with the last change of its limit, though no kill had cut it short.
pub fn has_followed_limit(observed: &Observed, frames: Range<usize>, deaths: &Deaths) -> bool {
    let mut changes = observed.changes(frames.end);
    let last = changes.rfind(|(_, before, after)| before.limit != after.limit);
    let Some((frame, Some(before), Some(after))) =
        last.map(|(frame, before, after)| (frame, before.limit, after.limit))
    else {
        return false;
    };
    let level = |frames| Usage::of(observed, frames).usual_unreclaimable.as_f64();
    let (earlier, later) = (level(frames.start..frame), level(frame + 1..frames.end));
    let change = after.as_f64() / before.as_f64() - 1.0;
    deaths.outgrown.is_empty()
        && earlier > 0.0
        && later > 0.0
        && change.abs() >= MIN_CHANGE_SHARE
        && (later / earlier - 1.0) / change >= FOLLOWING_SHARE
}
