//! Where an HPA was in trouble: at its maximum, flapping, held up by one metric, or without metrics.

use std::ops::Range;

use super::event::{Cause, Event};
use super::metrics::MetricHistory;
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::{MetricValues, Observation, PodValue, Selection};
use crate::hpa::controller::replica_calculator::compute_replicas_for_metric;
use crate::model::history::{Frame, History};
use crate::model::hpa::{Hpa, Metric, Source, Target};
use crate::model::units::Milli;

/// A scale-out this soon after a scale-in took it back.
pub const REVERSAL_SECONDS: i64 = 600;
/// So many reversals within `FLAPPING_SECONDS` are flapping.
const FLAPPING_REVERSALS: usize = 3;
const FLAPPING_SECONDS: i64 = 2 * 3600;
/// A store's newest samples, and the first of a new HPA, can be this late without anything being lost.
const EDGE_SECONDS: i64 = 120;

pub struct Summary {
    /// The time for which the store has the HPA.
    pub observed_seconds: i64,
    pub lowest_replicas: Option<i32>,
    pub highest_replicas: Option<i32>,
    pub last_replicas: Option<i32>,
    pub seconds_at_maximum: i64,
    pub reversals: usize,
    pub flaps: bool,
    pub blocked: Vec<Blocked>,
    /// The frames in which the HPA had no metrics.
    pub outages: Vec<Range<usize>>,
    pub outage_seconds: i64,
    /// The frames of which the store has nothing on this HPA.
    pub gaps: Vec<Range<usize>>,
    /// The time in any kind of trouble, counted once. Flapping counts for the ten minutes before each reversal.
    pub troubled_seconds: i64,
}

/// One metric kept the HPA from scaling in, though all others asked for fewer replicas.
pub struct Blocked {
    pub source: Source,
    pub periods: Vec<Range<usize>>,
    pub seconds: i64,
    /// The fewest replicas that the others, and the minimum, would have been content with.
    pub others_wanted: i32,
}

impl Summary {
    pub fn of(
        history: &History,
        metrics: &[MetricHistory],
        events: &[Event],
        memory_follows_load: bool,
        flags: &Flags,
    ) -> Self {
        let (grid, frames) = (history.grid, &history.frames);
        let observed = || {
            let all = frames.iter();
            all.filter_map(|frame| Some((frame.spec.as_ref()?, frame.replicas?)))
        };
        let replicas = || observed().map(|(_, replicas)| replicas);
        let all_counts =
            || replicas().chain(events.iter().flat_map(|event| [event.from, event.to]));
        let at_maximum = observed().filter(|(spec, replicas)| is_at_maximum(spec, *replicas));
        let reversals = reversal_seconds(events);
        let outages = grid.runs(|frame| frames[frame].lacks_metrics);
        let mut summary = Self {
            observed_seconds: grid.seconds_in(observed().count()),
            lowest_replicas: all_counts().min(),
            highest_replicas: all_counts().max(),
            last_replicas: replicas().next_back(),
            seconds_at_maximum: grid.seconds_in(at_maximum.count()),
            reversals: reversals.len(),
            flaps: is_flapping(&reversals),
            blocked: blocked(history, metrics, events, memory_follows_load, flags),
            outage_seconds: grid.seconds_in(outages.iter().map(ExactSizeIterator::len).sum()),
            outages,
            gaps: gaps(history),
            troubled_seconds: 0,
        };
        summary.troubled_seconds = grid.seconds_in(summary.troubled_frames(history, &reversals));
        summary
    }

    fn troubled_frames(&self, history: &History, reversals: &[i64]) -> usize {
        let grid = history.grid;
        let at_maximum = |frame: &Frame| {
            let known = frame.spec.as_ref().zip(frame.replicas);
            known.is_some_and(|(spec, replicas)| is_at_maximum(spec, replicas))
        };
        let mut is_troubled: Vec<bool> = history.frames.iter().map(at_maximum).collect();
        let flapping = reversals.iter().filter(|_| self.flaps);
        let flapping =
            flapping.map(|&second| grid.nearest(second - REVERSAL_SECONDS)..grid.nearest(second));
        let held_up = self.blocked.iter().flat_map(|each| &each.periods);
        for period in held_up.chain(&self.outages).cloned().chain(flapping) {
            is_troubled[period].fill(true);
        }
        is_troubled.into_iter().filter(|&is| is).count()
    }
}

/// `reversals` are in Unix seconds, oldest first.
pub fn is_flapping(reversals: &[i64]) -> bool {
    let mut runs = reversals.windows(FLAPPING_REVERSALS);
    runs.any(|run| run[FLAPPING_REVERSALS - 1] - run[0] <= FLAPPING_SECONDS)
}

/// An HPA whose bounds are equal has nowhere else to be.
pub fn is_at_maximum(spec: &Hpa, replicas: i32) -> bool {
    replicas >= spec.max_replicas && spec.max_replicas > spec.min_replicas
}

fn reversal_seconds(events: &[Event]) -> Vec<i64> {
    let is_by_usage =
        |event: &Event| matches!(event.cause, Cause::Usage { .. }) && !event.is_correction();
    let mut seconds = Vec::new();
    for pair in events.windows(2) {
        let (scale_in, scale_out) = (&pair[0], &pair[1]);
        let is_soon = scale_out.time.as_second() - scale_in.time.as_second() <= REVERSAL_SECONDS;
        let turns = !scale_in.is_scale_out() && scale_out.is_scale_out();
        if turns && is_soon && pair.iter().all(is_by_usage) {
            seconds.push(scale_out.time.as_second());
        }
    }
    seconds
}

fn gaps(history: &History) -> Vec<Range<usize>> {
    let grid = history.grid;
    let mut gaps = grid.runs(|frame| {
        let frame = &history.frames[frame];
        frame.spec.is_none() || frame.replicas.is_none()
    });
    let slack = grid.frames_in(EDGE_SECONDS);
    gaps.retain(|gap| (gap.start > 0 && gap.end < grid.len()) || gap.len() > slack);
    gaps
}

fn blocked(
    history: &History,
    metrics: &[MetricHistory],
    events: &[Event],
    memory_follows_load: bool,
    flags: &Flags,
) -> Vec<Blocked> {
    let Some(spec) = history.last_spec().filter(|_| metrics.len() > 1) else {
        return Vec::new();
    };
    let grid = history.grid;
    let holders: Vec<_> = grid
        .frames()
        .map(|frame| sole_holder(history, metrics, frame, flags))
        .collect();
    // For less than the stabilization window, the replicas would have stayed anyway.
    let least_frames = grid.frames_in(flags.scale_down_window(spec).as_secs().max(60));

    let mut all = Vec::new();
    for metric in metrics {
        let holds =
            |frame: usize| holders[frame].is_some_and(|(source, _)| *source == metric.source);
        let mut periods = grid.runs(holds);
        // Memory that more pods don't lower gains nothing from the replicas, even those that it asked for.
        let follows_load = memory_follows_load || !metric.source.is_memory();
        periods.retain(|period| {
            let is_by_design =
                follows_load && leads(&metric.source, events, grid.second(period.end));
            period.len() > least_frames && !is_by_design
        });
        let frames = periods.iter().cloned().flatten();
        let wanted = frames.clone().filter_map(|frame| Some(holders[frame]?.1));
        if let Some(others_wanted) = wanted.min() {
            all.push(Blocked {
                source: metric.source.clone(),
                seconds: grid.seconds_in(frames.count()),
                periods,
                others_wanted,
            });
        }
    }
    all
}

/// Whether the replicas are there for this metric's sake, as far as the events tell.
fn leads(source: &Source, events: &[Event], second: i64) -> bool {
    let earlier = &events[..events.partition_point(|event| event.time.as_second() <= second)];
    let scale_out = earlier.iter().rfind(|event| event.is_scale_out());
    let leader = scale_out.and_then(|event| event.metric.as_ref());
    leader.is_none_or(|metric| metric.source == *source)
}

/// The only metric that doesn't ask for fewer replicas, and the most that any other asks for.
fn sole_holder<'a>(
    history: &'a History,
    metrics: &[MetricHistory],
    frame: usize,
    flags: &Flags,
) -> Option<(&'a Source, i32)> {
    let (spec, replicas) = (history.spec(frame)?, history.frames[frame].replicas?);
    if replicas <= spec.min_replicas || spec.metrics.len() < 2 {
        return None;
    }
    let (mut holder, mut others_wanted) = (None, spec.min_replicas);
    for metric in &spec.metrics {
        let target = metric.target?;
        let values = metrics
            .iter()
            .find(|each| each.is(&metric.source, target))?;
        let proposal = proposal(spec, metric, values.value.get(frame)?, replicas, flags)?;
        if proposal < replicas {
            others_wanted = others_wanted.max(proposal);
        } else if holder.replace(&metric.source).is_some() {
            return None;
        }
    }
    Some((holder?, others_wanted))
}

/// What the controller makes of a value in the HPA's status, with all pods ready.
fn proposal(spec: &Hpa, metric: &Metric, value: f64, replicas: i32, flags: &Flags) -> Option<i32> {
    let value = Milli((value * 1000.0) as i128);
    let total = |value| MetricValues::Total {
        value,
        ready_pods: replicas,
    };
    let values = match metric.target? {
        _ if metric.source.is_per_pod() => {
            let hundred_percent = Ok(Milli(100_000));
            MetricValues::Pods(vec![PodValue::supposed(replicas, value, hundred_percent)])
        }
        Target::AverageValue(_) => total(value * replicas.into()),
        Target::Value(_) | Target::Utilization(_) => total(value),
    };
    let observation = Observation {
        replicas,
        status_replicas: replicas,
        selection: Selection::Valid,
        readings: &[],
    };
    let proposal = compute_replicas_for_metric(spec, metric, &values, &observation, flags);
    Some(proposal.ok()?.replicas)
}
