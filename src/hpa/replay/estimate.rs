//! How much of a container's memory is fixed, and how much is its share of the load.
//!
//! When a pod is added, the total of all pods rises by the fixed part alone, because the load is only moved. So each
//! past change of the ready pods is an experiment, and it counts for more the steadier the load was around it.

use crate::hpa::replay::demand::Demand;
use crate::hpa::replay::statistics::{Trend, weighted_median};
use crate::hpa::spread::Spread;
use crate::model::history::History;
use crate::model::units::Bytes;

/// How much of the time on either side of a change gives the load's trend.
const TREND_SECONDS: i64 = 120;
const LONGEST_CHANGE_SECONDS: i64 = 600;
/// The errors and the spread are shares of what a pod uses.
const LEAST_ERROR: f64 = 0.02;
const USELESS_ERROR: f64 = 0.5;
const TRUSTED_ERROR: f64 = 0.15;
/// From this share on, what remains is within the error, and is not taken for load.
const ALL_FIXED: f64 = 0.85;
/// Pods that hold less than this share of what they hold when busy are in a quiet time.
const QUIET_SHARE: f64 = 0.75;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// None where the history can't tell.
    pub spread: Option<Spread>,
    /// The median of what the average pod used.
    pub usual: Bytes,
    /// How many changes of the ready pods it rests on.
    pub changes: usize,
}

struct Experiment {
    fixed: f64,
    per_pod: f64,
    error: f64,
    is_in_a_quiet_time: bool,
}

/// Steady frames with the same number of pods.
struct Plateau {
    first: usize,
    end: usize,
    pods: u32,
    /// The most that the average pod held for a while, between the rollout before and this plateau's end.
    busiest_so_far: f64,
    /// The same up to the rollout after.
    busiest: f64,
}

impl Estimate {
    pub(super) fn of(history: &History, container: usize, demand: &Demand) -> Self {
        let plateaus = plateaus(history, demand);
        let pairs = plateaus.windows(2);
        let mut experiments: Vec<Experiment> = pairs
            .filter_map(|pair| experiment(history, demand, &pair[0], &pair[1]))
            .collect();
        // A quiet time has no load to share, so there all memory looks fixed.
        if spread(&experiments) == Some(Spread::Fixed) {
            experiments.retain(|each| !each.is_in_a_quiet_time);
        }
        let usual = history.containers[container].mean.working_set.quantile(0.5);
        Self {
            spread: spread(&experiments),
            usual: Bytes(usual.unwrap_or(0.0) as u64),
            changes: experiments.len(),
        }
    }
}

impl Experiment {
    fn share(&self) -> f64 {
        self.fixed / self.per_pod
    }

    fn weight(&self) -> f64 {
        self.error.powi(-2)
    }
}

fn spread(experiments: &[Experiment]) -> Option<Spread> {
    let median = |value: &dyn Fn(&Experiment) -> f64| {
        weighted_median(experiments.iter().map(|each| (value(each), each.weight())))
    };
    let (share, fixed) = (median(&Experiment::share)?, median(&|each| each.fixed)?);
    let error = experiments
        .iter()
        .map(Experiment::weight)
        .sum::<f64>()
        .powf(-0.5);
    let disagreement = median(&|each| (each.share() - share).abs())?;
    if error.max(disagreement / (experiments.len() as f64).sqrt()) > TRUSTED_ERROR {
        return None;
    }
    if share >= ALL_FIXED {
        return Some(Spread::Fixed);
    }
    let fixed_per_pod = Bytes(fixed as u64).milli();
    Some(Spread::Shared { fixed_per_pod })
}

/// Those that are too short to show a trend become part of the change around them.
fn plateaus(history: &History, demand: &Demand) -> Vec<Plateau> {
    let mut plateaus: Vec<Plateau> = Vec::new();
    for frame in history
        .grid
        .frames()
        .filter(|&frame| demand.is_steady[frame])
    {
        let pods = history.frames[frame].ready_pods;
        match plateaus.last_mut() {
            Some(last) if last.end == frame && last.pods == pods => last.end += 1,
            _ => plateaus.push(Plateau {
                first: frame,
                end: frame + 1,
                pods,
                busiest_so_far: 0.0,
                busiest: 0.0,
            }),
        }
    }
    let least_frames = history.grid.frames_in(history.sample_seconds * 2).max(3);
    plateaus.retain(|plateau| plateau.end - plateau.first >= least_frames);
    note_busiest(history, demand, &mut plateaus, least_frames);
    plateaus
}

/// A level must last for `span` frames to count.
fn note_busiest(history: &History, demand: &Demand, plateaus: &mut [Plateau], span: usize) {
    let rollouts = |plateau: &Plateau| history.frames[plateau.first].rollouts;
    for of_a_release in plateaus.chunk_by_mut(|a, b| rollouts(a) == rollouts(b)) {
        let mut busiest: f64 = 0.0;
        for plateau in &mut *of_a_release {
            for first in (plateau.first..plateau.end).step_by(span) {
                let frames = first..plateau.end.min(first + span);
                let usage = frames.filter_map(|frame| demand.per_pod.get(frame));
                busiest = busiest.max(usage.reduce(f64::min).unwrap_or_default());
            }
            plateau.busiest_so_far = busiest;
        }
        of_a_release
            .iter_mut()
            .for_each(|each| each.busiest = busiest);
    }
}

fn experiment(
    history: &History,
    demand: &Demand,
    before: &Plateau,
    after: &Plateau,
) -> Option<Experiment> {
    let grid = history.grid;
    let added = f64::from(after.pods) - f64::from(before.pods);
    let frames = after.first - before.end + 1;
    let is_across_a_rollout =
        history.frames[before.end - 1].rollouts != history.frames[after.first].rollouts;
    if added == 0.0 || is_across_a_rollout || frames > grid.frames_in(LONGEST_CHANGE_SECONDS).max(3)
    {
        return None;
    }
    let span = grid.frames_in(TREND_SECONDS).max(3);
    let trend = |first: usize, end: usize, pods: u32| {
        let point = |frame| Some((frame as f64, demand.per_pod.get(frame)? * f64::from(pods)));
        Trend::through(&(first..end).filter_map(point).collect::<Vec<_>>())
    };
    let earlier = trend(
        before.end.saturating_sub(span).max(before.first),
        before.end,
        before.pods,
    )?;
    let later = trend(after.first, after.end.min(after.first + span), after.pods)?;

    let middle = (before.end - 1 + after.first) as f64 / 2.0;
    let per_pod = (earlier.mean_y + later.mean_y) / f64::from(before.pods + after.pods);
    // The load may have stopped or turned at any time during the change.
    let drift = (earlier.slope.abs() + later.slope.abs()) * frames as f64 / 2.0;
    let moved = overshoot(demand, before, after) * f64::from(before.pods.max(after.pods));
    let error = (drift + moved + earlier.scatter + later.scatter) / added.abs() / per_pod;
    // Memory that only grows adds pods on its way up, so what it reaches later makes no scale-out a quiet one.
    let busy = if added > 0.0 {
        before.busiest_so_far
    } else {
        before.busiest
    };
    (error < USELESS_ERROR).then(|| Experiment {
        fixed: (later.at(middle) - earlier.at(middle)) / added,
        per_pod,
        error: error.max(LEAST_ERROR),
        is_in_a_quiet_time: per_pod < QUIET_SHARE * busy,
    })
}

/// Under a steady load, a pod's usage goes from its level before a change to its level after it. How far it strays
/// beyond those shows a load that moved during the change, as one that makes an HPA scale often does.
fn overshoot(demand: &Demand, before: &Plateau, after: &Plateau) -> f64 {
    let ends = [before.end - 1, after.first].map(|frame| demand.per_pod.get(frame));
    let [Some(first), Some(last)] = ends else {
        return 0.0;
    };
    let (low, high) = (first.min(last), first.max(last));
    let during = (before.end..after.first).filter_map(|frame| demand.per_pod.get(frame));
    during
        .map(|usage| (usage - high).max(low - usage))
        .fold(0.0, f64::max)
}
