//! Tells growth from a step, a daily wave and a heap that saws, and steady growth from growth that levels off.

/// Levels are judged by the lowest one in each of up to this many parts. Garbage collection and load move the highs,
/// but growth lifts the lows.
const MAX_PARTS: usize = 16;
const MIN_PARTS: usize = 3;
/// All falls together may undo this share of the rise.
const MAX_FALL_SHARE: f64 = 0.15;
/// A part rises if it adds this share of the mean, and this share of the parts must. A step fails that, and a leak
/// that rests at night doesn't.
const RISING_SHARE: f64 = 0.4;
/// Under this pace, growth is levelling off.
const STEADY_PACE: f64 = 0.8;
/// Growth that levels off is followed no further than this many times what was seen.
const MAX_RISE_TO_COME: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Growth {
    /// In bytes, as is `level`.
    pub rise: f64,
    pub seconds: f64,
    /// Where it has got to.
    pub level: f64,
    /// The rate in the last third over that in the first: 1 for a straight line, and 0 once it is flat.
    pub pace: f64,
}

impl Growth {
    /// `levels` are bytes, evenly spaced and oldest first, with NaN in a gap. The first part is left out, since it may
    /// hold a start. None if memory didn't grow throughout. How large a rise matters is for the caller to say.
    pub fn of(levels: &[f64], seconds_apart: f64) -> Option<Self> {
        let part_length = levels.len().div_ceil(MAX_PARTS).max(1);
        // Counted back from the end, so that the newest levels are in a whole part.
        let parts = levels.rchunks(part_length).rev().skip(1);
        let lows: Vec<f64> = parts.map(lowest).collect();
        let lows = without_gaps(&lows);
        if lows.len() < MIN_PARTS {
            return None;
        }
        let rises: Vec<f64> = lows.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let rise: f64 = rises.iter().sum();
        let falls: f64 = rises.iter().map(|each| -each.min(0.0)).sum();
        let least = RISING_SHARE * rise / rises.len() as f64;
        let rising = rises.iter().filter(|&&each| each >= least).count();
        let is_spread = rising >= 2 && rising as f64 >= RISING_SHARE * rises.len() as f64;
        if rise <= 0.0 || falls > MAX_FALL_SHARE * rise || !is_spread {
            return None;
        }
        Some(Self {
            rise,
            seconds: (rises.len() * part_length) as f64 * seconds_apart,
            level: *lows.last()?,
            pace: pace(&rises),
        })
    }

    pub fn is_steady(self) -> bool {
        self.pace >= STEADY_PACE
    }

    pub fn bytes_per_second(self) -> f64 {
        self.rise / self.seconds
    }

    /// What it adds in the next `seconds`, if it goes on as it has.
    pub fn rise_within(self, seconds: f64) -> f64 {
        let in_a_line = self.bytes_per_second() * seconds;
        if self.is_steady() {
            return in_a_line;
        }
        // Each third adds `ratio` times what the one before it did.
        let ratio = self.pace.sqrt();
        let to_come = ratio.powi(3) / (1.0 - ratio.powi(3));
        in_a_line.min(self.rise * to_come.min(MAX_RISE_TO_COME))
    }
}

fn pace(rises: &[f64]) -> f64 {
    let mean = |part: &[f64]| part.iter().sum::<f64>() / part.len() as f64;
    let third = rises.len().div_ceil(3);
    let (early, late) = (&rises[..third], &rises[rises.len() - third..]);
    // A warm-up that has slowed down never picks up again.
    let has_rested = rises.iter().any(|&each| each < mean(rises) / 4.0);
    let has_resumed = rises.last().is_some_and(|&last| last >= mean(rises));
    if (has_rested && has_resumed) || mean(late) >= mean(early) {
        return 1.0;
    }
    (mean(late) / mean(early)).max(0.0)
}

/// NaN if all are.
fn lowest(levels: &[f64]) -> f64 {
    levels.iter().copied().fold(f64::NAN, f64::min)
}

/// A gap becomes a straight line, and one at either end is cut off.
fn without_gaps(lows: &[f64]) -> Vec<f64> {
    let mut filled: Vec<f64> = Vec::new();
    let mut missing = 0;
    for &low in lows {
        if low.is_nan() {
            missing += 1;
            continue;
        }
        if let Some(&last) = filled.last() {
            let each = (low - last) / f64::from(missing + 1);
            filled.extend((1..=missing).map(|step| last + each * f64::from(step)));
        }
        filled.push(low);
        missing = 0;
    }
    filled
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `level` is by the hour, and is read every ten minutes.
    fn growth(hours: usize, level: impl Fn(f64) -> f64) -> Option<Growth> {
        let levels: Vec<f64> = (0..hours * 6).map(|at| level(at as f64 / 6.0)).collect();
        Growth::of(&levels, 600.0)
    }

    fn steady_per_hour(hours: usize, level: impl Fn(f64) -> f64) -> Option<f64> {
        let steady = growth(hours, level).filter(|growth| growth.is_steady())?;
        Some((steady.bytes_per_second() * 3600.0).round())
    }

    fn wave(hour: f64) -> f64 {
        500.0 + 200.0 * (hour / 24.0 * std::f64::consts::TAU).sin()
    }

    #[test]
    fn a_line_is_steady_under_a_wave_across_a_gap_and_with_a_rest_at_night() {
        assert_eq!(steady_per_hour(336, |hour| 300.0 + 2.0 * hour), Some(2.0));
        let under_a_wave = |hour| wave(hour) + 2.0 * hour;
        assert_eq!(steady_per_hour(336, under_a_wave), Some(2.0));
        let with_a_gap = |hour| match hour {
            8.0..14.0 => f64::NAN,
            _ => 20.0 * hour,
        };
        assert_eq!(steady_per_hour(24, with_a_gap), Some(20.0));
        let by_day = |hour: f64| 40.0 * (hour.min(10.0) + (hour - 20.0).max(0.0));
        assert!(steady_per_hour(24, by_day).is_some());
    }

    #[test]
    fn a_wave_a_saw_and_steps_are_no_growth() {
        assert_eq!(growth(24, wave), None);
        assert_eq!(growth(336, |hour| 300.0 + hour % 48.0), None);
        assert_eq!(growth(336, |hour| (hour / 200.0).floor() * 600.0), None);
        assert_eq!(growth(336, |hour| (hour / 120.0).floor() * 600.0), None);
    }

    #[test]
    fn a_warm_up_is_followed_to_where_it_levels_off() {
        let warm_up = growth(15, |hour| 343.0 - 143.0 * (-hour / 31.5).exp()).unwrap();
        assert!(!warm_up.is_steady());
        let top = warm_up.level + warm_up.rise_within(1e9);
        assert!((330.0..356.0).contains(&top), "{top}");
    }
}
