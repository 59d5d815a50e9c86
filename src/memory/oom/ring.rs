//! One cgroup's recent samples: one a second for two minutes, and one in 30 s for an hour.
//!
//! A slot keeps its highest sample, so no spike is averaged away. A sample holds until the next, and one that equals
//! the last is not stored, so an idle container takes almost no room. Times are Unix seconds.

use std::collections::VecDeque;

use super::sample::{Level, PackedLevel, Sample};
use crate::model::units::{Bytes, HOUR_SECONDS};

const SLOTS: usize = 128;
const COARSE_SECONDS: u32 = 30;

#[derive(Default)]
pub struct Ring {
    fine: VecDeque<Slot>,
    coarse: VecDeque<Slot>,
}

#[derive(Clone, Copy)]
struct Slot {
    second: u32,
    level: PackedLevel,
}

impl Ring {
    pub fn record(&mut self, second: i64, level: Level) {
        let second = u32::try_from(second).unwrap_or(0);
        // After the clock is set back, what was kept lies in the future.
        if self.fine.back().is_some_and(|last| last.second > second) {
            self.fine.retain(|slot| slot.second <= second);
            self.coarse.retain(|slot| slot.second <= second);
        }
        let level = level.into();
        put(&mut self.fine, 1, Slot { second, level });
        put(&mut self.coarse, COARSE_SECONDS, Slot { second, level });
    }

    /// The time of the oldest sample.
    pub fn start(&self) -> Option<i64> {
        self.slots_after(-1).next().map(|(second, _)| second)
    }

    /// The sample that held at `second`. None before the first.
    pub fn level_at(&self, second: i64) -> Option<Level> {
        last_until(&self.fine, second).or_else(|| last_until(&self.coarse, second))
    }

    pub fn unreclaimable_at(&self, second: i64) -> Option<Bytes> {
        Some(self.level_at(second)?.unreclaimable.bytes())
    }

    /// Unreclaimable bytes. Between two coarse samples it is on the line that joins them, so that rates come out right.
    pub fn estimate_at(&self, second: i64) -> Option<f64> {
        if let Some(level) = last_until(&self.fine, second) {
            return Some(level.unreclaimable.bytes().as_f64());
        }
        let next = count_until(&self.coarse, second);
        let before = self.coarse.get(next.checked_sub(1)?)?;
        let from = before.level.unreclaimable.bytes().as_f64();
        match self.coarse.get(next) {
            // A longer gap means that it stood still.
            Some(after) if after.second - before.second <= 2 * COARSE_SECONDS => {
                let share = (second - i64::from(before.second)) as f64
                    / f64::from(after.second - before.second);
                Some(from + share * (after.level.unreclaimable.bytes().as_f64() - from))
            }
            Some(_) | None => Some(from),
        }
    }

    /// The sample that held at `from`, given that time, and all after it up to `to`.
    pub fn between(&self, from: i64, to: i64) -> impl Iterator<Item = (i64, Level)> {
        let held = self.level_at(from).filter(|_| from <= to);
        let later = self.slots_after(from).take_while(move |&(at, _)| at <= to);
        held.map(|level| (from, level)).into_iter().chain(later)
    }

    pub fn highest(&self, from: i64, to: i64) -> Option<Level> {
        let levels = self.between(from, to).map(|(_, level)| level);
        levels.reduce(Level::higher)
    }

    /// The hour up to `to`, with a sample at that very time.
    pub fn samples_until(&self, to: i64) -> Vec<Sample> {
        let mut slots: Vec<(i64, Level)> = self.between(to - HOUR_SECONDS, to).collect();
        if let Some(&(second, level)) = slots.last()
            && second < to
        {
            slots.push((to, level));
        }
        let samples = slots.iter().map(|&(second, level)| level.at(second));
        samples.collect()
    }

    /// The coarse slots, as far as the fine ones don't reach back, and then the fine ones.
    fn slots_after(&self, second: i64) -> impl Iterator<Item = (i64, Level)> {
        let fine_start = self.fine.front().map_or(u32::MAX, |slot| slot.second);
        self.coarse
            .range(count_until(&self.coarse, second)..)
            .take_while(move |slot| slot.second < fine_start)
            .chain(self.fine.range(count_until(&self.fine, second)..))
            .map(|slot| (i64::from(slot.second), slot.level.into()))
    }
}

fn put(slots: &mut VecDeque<Slot>, width: u32, new: Slot) {
    if let Some(last) = slots.back_mut() {
        if last.level == new.level {
            return;
        }
        if last.second / width == new.second / width {
            if new.level.unreclaimable > last.level.unreclaimable {
                last.second = new.second;
            }
            last.level = Level::from(last.level).higher(new.level.into()).into();
            return;
        }
    }
    if slots.len() == SLOTS {
        slots.pop_front();
    }
    slots.push_back(new);
}

fn last_until(slots: &VecDeque<Slot>, second: i64) -> Option<Level> {
    let slot = slots.get(count_until(slots, second).checked_sub(1)?)?;
    Some(slot.level.into())
}

fn count_until(slots: &VecDeque<Slot>, second: i64) -> usize {
    slots.partition_point(|slot| i64::from(slot.second) <= second)
}

#[cfg(test)]
pub mod tests {
    use super::*;
    use crate::memory::oom::sample::Kib;

    pub const START: i64 = 1_800_000_000;

    /// One sample a second from `START`, of so many MiB of RSS.
    pub fn ring_of(seconds: i64, mib: impl Fn(f64) -> f64) -> Ring {
        let mut ring = Ring::default();
        for second in 0..=seconds {
            let bytes = Bytes((mib(second as f64) * 1_048_576.0) as u64);
            ring.record(START + second, Level::of_rss(bytes));
        }
        ring
    }

    #[test]
    fn a_day_of_samples_is_bounded_and_reaches_back_an_hour() {
        let ring = ring_of(86_400, |t| t / 100.0);
        assert_eq!((ring.fine.capacity(), ring.coarse.capacity()), (128, 128));
        let samples = ring.samples_until(START + 86_400);
        assert_eq!(samples[0].time.as_second(), START + 86_400 - HOUR_SECONDS);
        assert!(samples.is_sorted_by(|a, b| a.time < b.time));
    }

    #[test]
    fn a_small_part_of_a_large_container_comes_back_within_a_tenth_of_a_mib() {
        let socket = Kib::of(Bytes::mib(3));
        let mut ring = Ring::default();
        ring.record(
            START,
            Level {
                socket,
                ..Level::of_rss(Bytes::mib(8000))
            },
        );
        let kept = ring.level_at(START).unwrap();
        assert_eq!(kept.unreclaimable.bytes(), Bytes::mib(8000));
        assert!(kept.socket.bytes().0.abs_diff(3 << 20) < 100 << 10);
    }

    #[test]
    fn an_idle_container_takes_one_slot() {
        let ring = ring_of(5000, |_| 10.0);
        assert_eq!((ring.fine.len(), ring.coarse.len()), (1, 1));
        assert_eq!(ring.unreclaimable_at(START + 4000), Some(Bytes::mib(10)));
    }

    #[test]
    fn a_spike_of_one_second_stays_for_the_hour_and_leaves_a_window_on_time() {
        let jitter = |t: f64| if t == 1000.0 { 90.0 } else { 10.0 + t % 2.0 };
        let highest = |end: i64, window: i64| {
            let level = ring_of(end, jitter).highest(START + end - window, START + end);
            level.unwrap().unreclaimable.bytes()
        };
        assert_eq!(highest(1060, 60), Bytes::mib(90));
        assert_eq!(highest(1061, 60), Bytes::mib(11));
        assert_eq!(highest(4000, HOUR_SECONDS), Bytes::mib(90));
    }

    #[test]
    fn a_clock_that_is_set_back_drops_only_the_future() {
        let mut ring = ring_of(100, |t| t);
        ring.record(START + 50, Level::of_rss(Bytes::mib(70)));
        assert_eq!(ring.unreclaimable_at(START + 40), Some(Bytes::mib(40)));
        assert_eq!(ring.unreclaimable_at(START + 90), Some(Bytes::mib(70)));
    }
}
