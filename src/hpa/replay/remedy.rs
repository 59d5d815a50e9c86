//! What to change in an HPA that was in trouble. Each change is replayed before it is advised.

use super::difference::Difference;
use super::held::HeldByMemory;
use super::model::{Extreme, Model, Replay, Step};
use super::settings::{Alternative, Settings};
use crate::hpa::controller::flags::Flags;
use crate::hpa::scaling_events::summary::{REVERSAL_SECONDS, Summary, is_flapping};
use crate::model::history::History;
use crate::model::hpa::Hpa;

/// A longer wait for new pods would leave a real rise of the load unanswered.
const SCALE_UP_WINDOWS: [i64; 2] = [60, 120];
const SCALE_DOWN_WINDOWS: [i64; 3] = [600, 900, 1800];
/// An HPA that is at its maximum for a smaller share of the time only uses the room that it was given.
const CRAMPED_SHARE: f64 = 0.1;
/// An HPA that would fill this many times its maximum runs away.
const RUNAWAY_FACTOR: i32 = 4;

pub enum Remedy {
    /// With what the freed HPA does in the replay.
    Free(HeldByMemory, Option<Difference>),
    /// The windows that end the flapping, with the one that costs fewer pod-hours first. Empty if none does.
    Calm(Vec<Window>),
    /// It flapped, but the replay of today's settings doesn't.
    FlapsUnexplained,
    /// The load asked for so many replicas.
    RaiseMaximum(i32, Difference),
    /// It would fill any maximum.
    RunsAway,
}

pub struct Window {
    pub is_scale_up: bool,
    pub seconds: i64,
    pub difference: Difference,
}

/// Replays with the settings of the window's end, since an earlier trouble may have been mended.
pub struct Trial<'a> {
    pub history: &'a History,
    pub model: &'a Model<'a>,
    pub extreme: Extreme,
    pub flags: &'a Flags,
}

impl Trial<'_> {
    /// `recorded` is the replay of the settings of each moment.
    pub fn remedies(&self, summary: &Summary, recorded: Option<&Replay>) -> Vec<Remedy> {
        let Some(hpa) = self.history.last_spec() else {
            return Vec::new();
        };
        let held = HeldByMemory::find(self.history, self.model, hpa, self.flags);
        let needs_replay = held.is_some() || summary.flaps || summary.seconds_at_maximum > 0;
        let known =
            recorded.filter(|replay| replay.left_out.is_empty() && self.history.is_unchanged());
        let fresh = (needs_replay && known.is_none())
            .then(|| self.replay(hpa))
            .flatten();
        let today = known.filter(|_| needs_replay).or(fresh.as_ref());

        let mut remedies = Vec::new();
        if let Some(held) = held {
            let freed = held.freed(hpa).and_then(|freed| self.replay(&freed));
            let both = today.zip(freed);
            let difference =
                both.map(|(today, freed)| Difference::between(self.history, today, &freed));
            remedies.push(Remedy::Free(held, difference));
        } else if let Some(today) = today.filter(|today| is_cramped(today)) {
            remedies.extend(self.make_room(hpa, today));
        }
        remedies.extend(
            today
                .filter(|_| summary.flaps)
                .map(|today| self.calm(hpa, today)),
        );
        remedies
    }

    fn calm(&self, hpa: &Hpa, today: &Replay) -> Remedy {
        if !flaps(today) {
            return Remedy::FlapsUnexplained;
        }
        let up = SCALE_UP_WINDOWS
            .into_iter()
            .filter(|&seconds| seconds > self.flags.scale_up_window(hpa).as_secs())
            .find_map(|seconds| self.calming_window(hpa, today, true, seconds));
        let down = SCALE_DOWN_WINDOWS
            .into_iter()
            .filter(|&seconds| seconds > self.flags.scale_down_window(hpa).as_secs())
            .find_map(|seconds| self.calming_window(hpa, today, false, seconds));
        // Among equals, the one that delays no pod comes first.
        let mut windows: Vec<Window> = down.into_iter().chain(up).collect();
        windows.sort_by(|a, b| a.difference.pod_hours.total_cmp(&b.difference.pod_hours));
        Remedy::Calm(windows)
    }

    fn calming_window(
        &self,
        hpa: &Hpa,
        today: &Replay,
        is_scale_up: bool,
        seconds: i64,
    ) -> Option<Window> {
        let mut hpa = hpa.clone();
        let behavior = hpa.behavior.get_or_insert_default();
        let rules = if is_scale_up {
            &mut behavior.up
        } else {
            &mut behavior.down
        };
        rules.window_seconds = Some(seconds);
        let replay = self.replay(&hpa).filter(|replay| !flaps(replay))?;
        Some(Window {
            is_scale_up,
            seconds,
            difference: Difference::between(self.history, today, &replay),
        })
    }

    fn make_room(&self, hpa: &Hpa, today: &Replay) -> Option<Remedy> {
        let roomy = Hpa {
            max_replicas: hpa.max_replicas.saturating_mul(RUNAWAY_FACTOR),
            ..hpa.clone()
        };
        let replay = self.replay(&roomy)?;
        let highest = replay.totals.highest_replicas;
        if highest >= roomy.max_replicas {
            return Some(Remedy::RunsAway);
        }
        let difference = Difference::between(self.history, today, &replay);
        (highest > hpa.max_replicas).then_some(Remedy::RaiseMaximum(highest, difference))
    }

    /// None if a metric has no history, since a replay without it would prove nothing.
    fn replay(&self, hpa: &Hpa) -> Option<Replay> {
        let alternative = Alternative::with_last_sizes(self.history, hpa.clone());
        let settings = Settings::changed(self.history, &alternative).ok()?;
        let frames = self.history.grid.frames();
        let replay = self
            .model
            .replay(&settings, self.extreme, frames, self.flags);
        replay.ok().filter(|replay| replay.left_out.is_empty())
    }
}

fn is_cramped(replay: &Replay) -> bool {
    replay.totals.seconds_at_maximum as f64 > CRAMPED_SHARE * replay.totals.seconds as f64
}

fn flaps(replay: &Replay) -> bool {
    let reversal = |steps: &[Step]| {
        let (before, low, after) = (steps[0], steps[1], steps[2]);
        let turns = low.replicas < before.replicas && low.replicas < after.replicas;
        let second = after.time.as_second();
        (turns && second - low.time.as_second() <= REVERSAL_SECONDS).then_some(second)
    };
    let reversals: Vec<i64> = replay.steps.windows(3).filter_map(reversal).collect();
    is_flapping(&reversals)
}
