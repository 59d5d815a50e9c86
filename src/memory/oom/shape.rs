//! How memory rose before a kill, and which part of it.

use super::growth::{self, Trend};
use super::incident::{Incident, Part, Scope, Shape};
use super::ring::Ring;
use super::sample::{Level, Sample};
use crate::model::units::{Bytes, HOUR_SECONDS};

/// Up to this age in seconds, a kill is one at start-up unless the samples show something else.
const LIKELY_STARTING: i64 = 90;
/// A rise that takes longer than this is no spike.
const LONGEST_SPIKE: i64 = 30;
/// Of the level at the kill.
const LEAST_SPIKE: f64 = 0.1;
/// Of the limit. The kernel lets a fifth be dirty in the usual way.
const LEAST_UNWRITTEN: f64 = 0.25;
/// A kill is noticed up to this late, so the last samples may be from after it.
const NOTICE_DELAY: i64 = 5;

type Parts = [(Part, Bytes); 5];

#[derive(Debug, Default)]
pub struct Rise {
    pub shape: Shape,
    pub part: Option<Part>,
    pub before_bytes: Option<Bytes>,
    pub bytes_per_second: Option<f64>,
    pub samples: Vec<Sample>,
}

/// What is known of a kill besides the samples.
#[derive(Clone, Copy)]
pub struct Moment {
    pub second: i64,
    /// How long the container had run.
    pub age: Option<i64>,
    /// The limit, if it is known to have been reached: no sample need show it.
    pub reached: Option<Bytes>,
}

pub fn rise(ring: &Ring, kill: Moment) -> Rise {
    let Some((end, last)) = last_before_the_fall(ring, kill.second) else {
        return Rise {
            shape: if is_young(kill.age) {
                Shape::Startup
            } else {
                Shape::Unknown
            },
            ..Rise::default()
        };
    };
    let top = kill.reached.unwrap_or(last.unreclaimable.bytes());
    let (shape, before, trend) = if Shape::by_age_alone(kill.age) == Shape::Startup {
        (Shape::Startup, None, None)
    } else if let Some(trend) = growth_into(ring, end, top) {
        let before = ring.level_at(end - trend.over_seconds);
        (Shape::Growth, before, Some(trend))
    } else if let Some(before) = level_before_a_spike(ring, end, top, kill.age) {
        (Shape::Spike, Some(before), None)
    } else if is_young(kill.age) {
        (Shape::Startup, None, None)
    } else {
        let lowest = ring
            .between(end - HOUR_SECONDS, end)
            .map(|(_, level)| level);
        let lowest = lowest.min_by_key(|level| level.unreclaimable);
        (Shape::Unknown, lowest, None)
    };
    Rise {
        shape,
        part: part_that_grew(before.unwrap_or_default(), last_parts(ring, end), top),
        before_bytes: before.map(|level| level.unreclaimable.bytes()),
        bytes_per_second: trend.map(|trend| trend.bytes_per_second.round()),
        samples: ring.samples_until(end),
    }
}

impl Rise {
    /// Cache is reclaimed before a kill, unless it waits for the disk. Then no sample of the rest shows the rise.
    pub fn heed_unwritten(&mut self, unwritten: Bytes, reached: Bytes) {
        let last = self.samples.last().copied().unwrap_or_default();
        let unexplained = reached.saturating_sub(last.unreclaimable_bytes);
        if unwritten < reached.times(LEAST_UNWRITTEN) || unwritten < unexplained.times(0.5) {
            return;
        }
        self.part = Some(Part::Unwritten);
        if self.shape == Shape::Spike {
            (self.shape, self.before_bytes) = (Shape::Unknown, None);
        }
    }
}

/// For a kill that a store tells of. Scrapes show growth, but neither a spike nor the end of a start.
pub fn heed_scrapes(incident: &mut Incident, run: &[Sample]) {
    let (Some(trend), Some(last)) = (growth::of_scraped_run(run), run.last()) else {
        return;
    };
    let level = last.unreclaimable_bytes;
    let top = incident
        .kill
        .limit_bytes
        .filter(|_| incident.kill.scope != Scope::Node);
    if leads_to(trend, level, top.unwrap_or(level)) {
        incident.kill.shape = Shape::Growth;
        incident.bytes_per_second = Some(trend.bytes_per_second.round());
    }
}

/// The highest of the last few samples, and the last time at which it held.
pub fn last_before_the_fall(ring: &Ring, kill: i64) -> Option<(i64, Level)> {
    (kill - NOTICE_DELAY..=kill)
        .filter_map(|second| Some((second, ring.level_at(second)?)))
        .max_by_key(|(_, level)| level.unreclaimable)
}

fn growth_into(ring: &Ring, end: i64, top: Bytes) -> Option<Trend> {
    let trend = growth::trends(ring, end).next()?;
    // The last samples may be of a spike.
    let quarter = trend.over_seconds / 4;
    let by_growth = Bytes((trend.bytes_per_second * quarter as f64) as u64);
    let level = ring.unreclaimable_at(end - quarter)? + by_growth;
    leads_to(trend, level, top).then_some(trend)
}

/// Whether the growth would have gone from `level` to `top` soon by itself. A spike on top of a slow leak is a spike.
fn leads_to(trend: Trend, level: Bytes, top: Bytes) -> bool {
    let reach = level.as_f64() + trend.bytes_per_second * (trend.over_seconds / 4) as f64;
    reach >= (1.0 - LEAST_SPIKE) * top.as_f64()
}

fn level_before_a_spike(ring: &Ring, end: i64, top: Bytes, age: Option<i64>) -> Option<Level> {
    // A pod's samples can begin before the container's start.
    let covered = (end - ring.start()?).min(age.unwrap_or(i64::MAX));
    let width = LONGEST_SPIKE.min((covered + 2) / 3);
    let before = ring.level_at(end - width)?;
    let held = before.unreclaimable.bytes();
    if top.saturating_sub(held).as_f64() < LEAST_SPIKE * top.as_f64() {
        return None;
    }
    if !is_young(age) {
        return Some(before);
    }
    // A young container must have settled first, or this is only the end of its start-up.
    let earlier = ring.unreclaimable_at(end - width - width / 2)?;
    let has_settled = held.saturating_sub(earlier).as_f64() <= LEAST_SPIKE * held.as_f64();
    has_settled.then_some(before)
}

fn is_young(age: Option<i64>) -> bool {
    age.is_some_and(|age| age <= LIKELY_STARTING)
}

/// A dying process's pages leave their part before they leave the usage, and pass for `Other` meanwhile.
/// So a named part counts at its highest of the last few seconds, and `Other` at its lowest.
fn last_parts(ring: &Ring, end: i64) -> Parts {
    let mut last = parts(ring.level_at(end).unwrap_or_default());
    for second in end - NOTICE_DELAY..end {
        let earlier = parts(ring.level_at(second).unwrap_or_default());
        for ((part, amount), (_, earlier)) in last.iter_mut().zip(earlier) {
            *amount = match part {
                Part::Other => earlier.min(*amount),
                _ => earlier.max(*amount),
            };
        }
    }
    last
}

/// None if the samples show too little of the rise to tell.
fn part_that_grew(before: Level, last: Parts, top: Bytes) -> Option<Part> {
    let rises = last.into_iter().zip(parts(before));
    let (part, rise) = rises
        .map(|((part, last), (_, before))| (part, last.saturating_sub(before)))
        .max_by_key(|&(_, rise)| rise)?;
    let whole_rise = top.saturating_sub(before.unreclaimable.bytes());
    (rise >= Bytes::mib(1) && rise.as_f64() >= whole_rise.as_f64() / 4.0).then_some(part)
}

fn parts(level: Level) -> Parts {
    let [rss, shmem, kernel, socket] =
        [level.rss, level.shmem, level.kernel, level.socket].map(|amount| amount.bytes());
    let named = rss + shmem + kernel + socket;
    let other = level.unreclaimable.bytes().saturating_sub(named);
    [
        (Part::Other, other),
        (Part::Socket, socket),
        (Part::Kernel, kernel),
        (Part::Shmem, shmem),
        (Part::Rss, rss),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::oom::ring::tests::{START, ring_of};

    /// Of a container that is killed at 100Mi, `age` seconds after its start.
    fn killed(age: i64, mib: impl Fn(f64) -> f64) -> Rise {
        let kill = Moment {
            second: START + age,
            age: Some(age),
            reached: Some(Bytes::mib(100)),
        };
        rise(&ring_of(age, mib), kill)
    }

    #[test]
    fn each_way_into_the_limit_has_its_shape() {
        let after = |start: f64, t: f64| (t - start).max(0.0);
        for (name, rise, shape) in [
            ("at once", killed(2, |t| 50.0 * t), Shape::Startup),
            (
                "a slow start",
                killed(60, |t| 100.0 * (t / 60.0).powi(4)),
                Shape::Startup,
            ),
            ("unseen", killed(600, |_| 60.0), Shape::Spike),
            (
                "soon after a start",
                killed(30, |t| (9.0 * t).min(20.0)),
                Shape::Spike,
            ),
            (
                "20 s long",
                killed(600, |t| 40.0 + 3.0 * after(580.0, t)),
                Shape::Spike,
            ),
            (
                "on a slow leak",
                killed(900, |t| 20.0 + t / 30.0),
                Shape::Spike,
            ),
            ("a leak", killed(540, |t| 10.0 + t / 6.0), Shape::Growth),
            (
                "a short leak",
                killed(45, |t| 10.0 + 2.0 * t),
                Shape::Growth,
            ),
            (
                "a late leak",
                killed(3000, |t| 40.0 + after(2880.0, t) / 2.0),
                Shape::Growth,
            ),
            (
                "in steps",
                killed(540, |t| 10.0 + 10.0 * (t / 61.0).floor()),
                Shape::Growth,
            ),
            (
                "for hours",
                killed(9000, |t| 10.0 + t / 100.0),
                Shape::Growth,
            ),
            ("always near", killed(600, |_| 97.0), Shape::Unknown),
        ] {
            assert_eq!(rise.shape, shape, "{name}");
        }
    }

    #[test]
    fn the_part_is_named_only_if_the_samples_show_it_grow() {
        assert_eq!(killed(600, |_| 60.0).part, None);
        assert_eq!(killed(540, |t| 10.0 + t / 6.0).part, Some(Part::Rss));
    }

    #[test]
    fn pages_that_wait_for_the_disk_are_the_part_if_they_fill_the_rest_of_the_limit() {
        let with_unwritten = |mib| {
            let mut rise = killed(600, |_| 20.0);
            rise.heed_unwritten(Bytes::mib(mib), Bytes::mib(100));
            (rise.shape, rise.part)
        };
        assert_eq!(with_unwritten(75), (Shape::Unknown, Some(Part::Unwritten)));
        assert_eq!(with_unwritten(10), (Shape::Spike, None));
    }

    #[test]
    fn a_sample_of_a_dying_process_does_not_change_the_part() {
        let mut ring = ring_of(539, |t| 10.0 + t / 6.0);
        let unmapped = Level {
            rss: Default::default(),
            ..Level::of_rss(Bytes::mib(100))
        };
        ring.record(START + 540, unmapped);
        let kill = Moment {
            second: START + 540,
            age: Some(540),
            reached: Some(Bytes::mib(100)),
        };
        assert_eq!(rise(&ring, kill).part, Some(Part::Rss));
    }

    #[test]
    fn samples_from_after_the_kill_are_left_out() {
        let rise = killed(542, |t| if t <= 540.0 { 10.0 + t / 6.0 } else { 0.0 });
        let last = rise.samples.last().unwrap();
        assert_eq!(last.unreclaimable_bytes, Bytes::mib(100));
        assert_eq!(rise.shape, Shape::Growth);
    }

    #[test]
    fn where_no_limit_is_known_to_be_reached_a_level_line_says_nothing() {
        let kill = Moment {
            second: START + 600,
            age: Some(600),
            reached: None,
        };
        assert_eq!(rise(&ring_of(600, |_| 60.0), kill).shape, Shape::Unknown);
    }
}
