//! Which container, and which part of its memory, moved a memory metric.

use std::ops::RangeInclusive;

use super::event::Growth;
use crate::model::history::History;
use crate::model::history::track::Track;
use crate::model::hpa::Source;
use crate::model::units::Bytes;

/// Long enough for a slow rise to stand out from the noise.
const LOOKBACK_SECONDS: i64 = 1800;
/// A level that was left sooner is no base: it is a container that starts, or a passing dip or spike.
const BASE_SECONDS: i64 = 180;
/// A move of less than this share of a pod's memory is noise.
const LEAST_SHARE: f64 = 0.02;

struct Candidate<'a> {
    container: &'a str,
    part: Option<&'a str>,
    from: f64,
    to: f64,
}

/// From the lasting low in `frames` to the high at their end for a scale-out, and the other way round for a scale-in.
pub fn growth(
    history: &History,
    source: &Source,
    frames: RangeInclusive<usize>,
    is_scale_out: bool,
) -> Option<Growth> {
    if !source.is_memory() {
        return None;
    }
    let sign = if is_scale_out { 1.0 } else { -1.0 };
    let levels = |first: usize, last: usize| {
        let frames = (first..=last).filter(|&frame| history.spec(frame).is_some());
        frames.filter_map(move |frame| Some((frame, sign * history.usage(source, frame)?)))
    };
    let (grid, (first, frame)) = (history.grid, frames.into_inner());
    let just_before = frame.saturating_sub(grid.frames_in(history.sample_seconds * 2));
    let (end, level) = levels(just_before, frame).max_by(|a, b| a.1.total_cmp(&b.1))?;
    let long_before = end.saturating_sub(grid.frames_in(LOOKBACK_SECONDS));
    let held_from = |(frame, _): (usize, f64)| {
        let until = end.min(frame + grid.frames_in(BASE_SECONDS));
        levels(frame, until).max_by(|a, b| a.1.total_cmp(&b.1))
    };
    let bases = levels(long_before.max(first).min(end), end).filter_map(held_from);
    let (start, _) = bases.min_by(|a, b| a.1.total_cmp(&b.1))?;

    let candidates = candidates(history, source, start, end);
    let moved = |candidate: &Candidate<'_>| sign * (candidate.to - candidate.from);
    let most_moved = candidates
        .iter()
        .max_by(|a, b| moved(a).total_cmp(&moved(b)))?;
    if moved(most_moved) >= level.abs() * LEAST_SHARE {
        return Some(most_moved.growth(true));
    }
    let largest = candidates.iter().max_by(|a, b| a.to.total_cmp(&b.to))?;
    Some(largest.growth(false))
}

fn candidates<'a>(
    history: &'a History,
    source: &'a Source,
    start: usize,
    end: usize,
) -> Vec<Candidate<'a>> {
    let mut candidates = Vec::new();
    for container in history.containers_of(source) {
        let mut add = |part: Option<&'a str>, track: &Track| {
            if let Some(to) = track.get(end) {
                let is_new = !container.exists_at(start);
                candidates.push(Candidate {
                    container: &container.name,
                    part,
                    from: track.get(start).unwrap_or(if is_new { 0.0 } else { to }),
                    to,
                });
            }
        };
        if container.parts.is_empty() {
            add(None, &container.mean.working_set);
        }
        for (part, track) in &container.parts {
            add(Some(part), track);
        }
    }
    candidates
}

impl Candidate<'_> {
    fn growth(&self, has_moved: bool) -> Growth {
        Growth {
            container: self.container.to_owned(),
            part: self.part.map(str::to_owned),
            from: has_moved.then_some(Bytes(self.from as u64)),
            to: Bytes(self.to as u64),
        }
    }
}
