//! Steady growth in the flight recorder's samples, and in a store's scrapes of a run.

use super::lifetime::Growth;
use super::ring::Ring;
use super::sample::Sample;
use crate::memory::growth;
use crate::model::units::{Bytes, HOUR_SECONDS};

/// In seconds. The shortest that shows steady growth gives the present rate.
const WINDOWS: [i64; 4] = [60, 240, 900, HOUR_SECONDS];
const SHORTEST_WINDOW: i64 = 12;
/// A window is judged by the means of this many parts, each of as many readings. That smooths a leak that comes in steps.
const PARTS: i64 = 8;
/// Scrapes are far apart, so a shorter run can't be told from a start.
const SHORTEST_SCRAPED_RUN: i64 = 900;
const LEVELS_OF_A_RUN: i64 = 64;
/// A window must add this share of the memory in use, and at least `LEAST_RISE`, or it is noise.
const LEAST_SHARE: f64 = 0.01;
const LEAST_RISE: Bytes = Bytes::mib(1);
/// Falls from the present level or above, after which growth is taken for the next tooth of a saw.
const FALLS_OF_A_SAW: usize = 2;
/// Growth is carried forward for at most this many times as long as it has been steady.
const HORIZON: u64 = 10;

#[derive(Clone, Copy, Debug)]
pub struct Trend {
    pub bytes_per_second: f64,
    pub over_seconds: i64,
}

/// The growth that a container is heading for its limit with, if it has any.
pub fn growth(ring: &Ring, now: i64, limit: Option<Bytes>) -> Option<Growth> {
    let level = ring.unreclaimable_at(now)?;
    let trend = trends(ring, now).find(|&trend| !is_sawing(ring, now, level, trend))?;
    let steady_for = trends(ring, now).last()?.over_seconds;
    carried_forward(trend, steady_for, level, limit)
}

/// The same from a store. `run` has the oldest sample first.
pub fn at_the_last_scrape(run: &[Sample], limit: Option<Bytes>) -> Option<Growth> {
    let (trend, level) = (of_scraped_run(run)?, run.last()?.unreclaimable_bytes);
    carried_forward(trend, trend.over_seconds, level, limit)
}

fn carried_forward(
    trend: Trend,
    steady_for: i64,
    level: Bytes,
    limit: Option<Bytes>,
) -> Option<Growth> {
    let horizon_seconds = HORIZON * steady_for.unsigned_abs();
    let room = limit.map(|limit| limit.saturating_sub(level).as_f64());
    let seconds_to_limit = room.map(|room| (room / trend.bytes_per_second) as u64);
    Some(Growth {
        bytes_per_second: trend.bytes_per_second.round(),
        over_seconds: u32::try_from(trend.over_seconds).ok()?,
        horizon_seconds,
        seconds_to_limit: seconds_to_limit.filter(|&seconds| seconds <= horizon_seconds),
    })
}

/// Each window up to `end` in which unreclaimable memory grew steadily, the shortest first.
pub fn trends(ring: &Ring, end: i64) -> impl Iterator<Item = Trend> {
    let covered = end - ring.start().unwrap_or(end);
    WINDOWS
        .into_iter()
        .map(move |window| window.min(covered))
        .filter(|&window| window >= SHORTEST_WINDOW)
        .filter_map(move |window| steady_over(ring, end, window))
}

fn steady_over(ring: &Ring, end: i64, window: i64) -> Option<Trend> {
    let readings: Option<Vec<f64>> = (0..PARTS * PARTS)
        .rev()
        .map(|back| ring.estimate_at(end - back * window / (PARTS * PARTS)))
        .collect();
    let means: Vec<f64> = readings?
        .chunks(PARTS as usize)
        .map(|part| part.iter().sum::<f64>() / PARTS as f64)
        .collect();
    steady(&means, window)
}

/// Over the whole of a run, so that a warm-up which slows over hours is no leak. `run` has the oldest sample first.
pub fn of_scraped_run(run: &[Sample]) -> Option<Trend> {
    let start = run.first()?.time.as_second();
    let seconds = run.last()?.time.as_second() - start;
    if seconds < SHORTEST_SCRAPED_RUN {
        return None;
    }
    let mut lows = [f64::NAN; LEVELS_OF_A_RUN as usize];
    for sample in run {
        let index = (sample.time.as_second() - start) * LEVELS_OF_A_RUN / (seconds + 1);
        let low = lows.get_mut(usize::try_from(index).ok()?)?;
        *low = low.min(sample.unreclaimable_bytes.as_f64());
    }
    steady(&lows, seconds)
}

fn steady(levels: &[f64], over_seconds: i64) -> Option<Trend> {
    let growth = growth::Growth::of(levels, over_seconds as f64 / levels.len() as f64)?;
    let bytes_per_second = growth.bytes_per_second();
    let noise = (LEAST_SHARE * growth.level).max(LEAST_RISE.as_f64());
    let is_large = bytes_per_second * over_seconds as f64 >= noise;
    (growth.is_steady() && is_large).then_some(Trend {
        bytes_per_second,
        over_seconds,
    })
}

/// Whether memory has been this high before, and has come down by itself each time.
fn is_sawing(ring: &Ring, now: i64, level: Bytes, trend: Trend) -> bool {
    let depth = trend.bytes_per_second * trend.over_seconds as f64 / 2.0;
    let high = level.as_f64() - depth / 2.0;
    let (mut falls, mut top) = (0, None);
    for (_, sample) in ring.between(now - HOUR_SECONDS, now) {
        let bytes = sample.unreclaimable.bytes().as_f64();
        match top {
            Some(highest) if bytes <= highest - depth => (falls, top) = (falls + 1, None),
            Some(highest) => top = Some(bytes.max(highest)),
            None if bytes >= high => top = Some(bytes),
            None => {}
        }
    }
    falls >= FALLS_OF_A_SAW
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::oom::ring::tests::{START, ring_of};

    fn seconds_left(seconds: i64, mib: impl Fn(f64) -> f64) -> Option<u64> {
        let ring = ring_of(seconds, mib);
        growth(&ring, START + seconds, Some(Bytes::mib(1000)))?.seconds_to_limit
    }

    #[test]
    fn a_leak_gives_the_time_left_whether_fast_slow_stepped_or_under_a_saw() {
        let near = |found: Option<u64>, right: f64| {
            let found = found.unwrap() as f64;
            assert!((found / right - 1.0).abs() < 0.2, "{found} and {right}");
        };
        near(seconds_left(300, |t| 100.0 + 1.5 * t), 300.0);
        near(seconds_left(7200, |t| 100.0 + t / 40.0), 28_800.0);
        near(
            seconds_left(1200, |t| 100.0 + 30.0 * (t / 60.0).floor()),
            600.0,
        );
        let under_a_saw = seconds_left(3000, |t| 100.0 + t / 10.0 + t % 7.0);
        // Its teeth are as high as a minute of the leak, which blurs the rate.
        assert!((4000..9000).contains(&under_a_saw.unwrap()));
    }

    #[test]
    fn a_short_spell_of_growth_is_not_carried_on_for_hours() {
        let warming_up = |t: f64| 100.0 + (t - 3000.0).max(0.0) / 70.0;
        let ring = ring_of(3900, warming_up);
        let found = growth(&ring, START + 3900, Some(Bytes::mib(1000))).unwrap();
        assert_eq!(found.seconds_to_limit, None);
    }

    #[test]
    fn what_is_not_heading_anywhere_has_no_time_left() {
        for end in (1800..2400).step_by(37) {
            assert_eq!(seconds_left(end, |t| 300.0 + t % 300.0), None, "saw {end}");
            assert_eq!(
                seconds_left(end, |t| 300.0 + 9.0 * (t % 45.0)),
                None,
                "{end}"
            );
            assert_eq!(seconds_left(end, |t| t.min(800.0)), None, "warm-up {end}");
        }
        assert_eq!(
            seconds_left(600, |t| 800.0 - 700.0 / (t / 60.0).exp()),
            None
        );
        assert_eq!(
            seconds_left(600, |t| if t < 590.0 { 9.0 } else { 900.0 }),
            None
        );
        assert_eq!(seconds_left(5, |t| 100.0 * t), None);
    }
}
