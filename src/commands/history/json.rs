//! `memgap history -o json`.

use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;

use super::words::{describe, notes, remedy, verdict};
use crate::hpa::replay::difference::Difference;
use crate::hpa::replay::model::{Extreme, NothingToReplay, Replay, Step};
use crate::hpa::replay::report::{MemoryModel, Replays, Report};
use crate::hpa::replay::settings::LeftOut;
use crate::hpa::replay::statistics::rounded;
use crate::hpa::replay::totals::{Match, Totals};
use crate::hpa::scaling_events::event::{self, Cause};
use crate::hpa::scaling_events::metrics::amount;
use crate::hpa::spread::Spread;
use crate::model::history::BehaviorOrigin;
use crate::model::history::grid::Grid;
use crate::model::units::Bytes;

#[derive(Serialize)]
pub struct Document<'a> {
    pub hpas: Vec<Entry>,
    pub warnings: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    namespace: String,
    name: String,
    workload_kind: String,
    workload: String,
    start: Timestamp,
    end: Timestamp,
    resolution_seconds: i64,
    verdict: Vec<String>,
    notes: Vec<String>,
    to_do: Vec<String>,
    seconds_in_trouble: i64,
    behavior_from: BehaviorOrigin,
    events: Vec<Event>,
    flaps: bool,
    reversals: usize,
    blocked_by: Vec<Blocked>,
    outages: Vec<Period>,
    gaps: Vec<Period>,
    start_up_seconds: i64,
    memory: Vec<Memory>,
    recorded: Course,
    replay: Course,
    #[serde(skip_serializing_if = "Option::is_none")]
    what_if: Option<Course>,
}

#[derive(Serialize)]
struct Event {
    time: Timestamp,
    from: i32,
    to: i32,
    cause: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    metric: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "rounded")]
    value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    container: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<String>,
    reason: String,
}

#[derive(Serialize)]
struct Period {
    start: Timestamp,
    end: Timestamp,
}

#[derive(Serialize)]
struct Blocked {
    metric: String,
    seconds: i64,
    periods: Vec<Period>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Memory {
    container: String,
    usual_bytes: Bytes,
    /// Null where the history can't tell.
    fixed_bytes: Option<Bytes>,
    scaling_events: usize,
    warm_up_seconds: Option<i64>,
}

/// The replicas over the window, real or replayed.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Course {
    steps: Vec<Step>,
    #[serde(flatten)]
    totals: Option<Totals>,
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    fit: Option<Match>,
    #[serde(skip_serializing_if = "Option::is_none")]
    against_replay: Option<Difference>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    metrics_without_history: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    assumes: Option<Extreme>,
    #[serde(skip_serializing_if = "Option::is_none")]
    other_extreme: Option<Box<Course>>,
}

impl Entry {
    pub fn of(report: &Report) -> Self {
        let (history, summary) = (&report.history, &report.scaling.summary);
        let grid = history.grid;
        let blocked = summary.blocked.iter().map(|blocked| Blocked {
            metric: blocked.source.name().to_owned(),
            seconds: blocked.seconds,
            periods: periods(&blocked.periods, grid),
        });
        let replay = match &report.replay {
            Ok((replays, fit)) => Course {
                fit: Some(*fit),
                ..Course::of_replays(Ok(replays))
            },
            Err(nothing) => Course::of_replays(Err(nothing)),
        };
        Self {
            namespace: history.namespace.clone(),
            name: history.name.clone(),
            workload_kind: history.target.kind.clone(),
            workload: history.target.name.clone(),
            start: grid.start(),
            end: grid.end(),
            resolution_seconds: grid.step_seconds(),
            verdict: verdict::sentences(report),
            notes: notes::of(report),
            to_do: remedy::sentences(report),
            seconds_in_trouble: summary.troubled_seconds,
            behavior_from: history.behavior_origin,
            events: report.scaling.events.iter().map(Event::of).collect(),
            flaps: summary.flaps,
            reversals: summary.reversals,
            blocked_by: blocked.collect(),
            outages: periods(&summary.outages, grid),
            gaps: periods(&summary.gaps, grid),
            start_up_seconds: report.start_up.ready_seconds,
            memory: report.memory.iter().map(Memory::of).collect(),
            recorded: Course::recorded(report),
            replay,
            what_if: Course::what_if(report),
        }
    }
}

impl Event {
    fn of(event: &event::Event) -> Self {
        let (metric, growth) = (event.metric.as_ref(), event.growth());
        let source = match &event.cause {
            Cause::TargetChanged { source, .. } => Some(source),
            _ => metric.map(|metric| &metric.source),
        };
        let metric = metric.filter(|metric| Some(&metric.source) == source);
        let container = growth.map(|growth| growth.container.as_str());
        Self {
            time: event.time,
            from: event.from,
            to: event.to,
            cause: match event.cause {
                Cause::Usage { .. } => "usage",
                Cause::RequestChanged { .. } => "request_changed",
                Cause::TargetChanged { .. } => "target_changed",
                Cause::BoundsChanged { .. } => "bounds_changed",
                Cause::Rollout => "rollout",
                Cause::MetricsReturned { .. } => "metrics_returned",
                Cause::Outside => "outside",
                Cause::Unknown { .. } => "unknown",
            },
            metric: source.map(|source| source.name().to_owned()),
            value: metric.map(|metric| metric.value),
            target: metric.map(|metric| amount(metric.target)),
            container: container
                .or(source.and_then(|source| source.container()))
                .map(str::to_owned),
            part: growth.and_then(|growth| growth.part.clone()),
            reason: describe(event),
        }
    }
}

impl Memory {
    fn of(model: &MemoryModel) -> Self {
        let estimate = model.estimate;
        Self {
            container: model.container.clone(),
            usual_bytes: estimate.usual,
            fixed_bytes: estimate.spread.map(|spread| match spread {
                Spread::Fixed => estimate.usual,
                Spread::Shared { fixed_per_pod } => fixed_per_pod.bytes().min(estimate.usual),
            }),
            scaling_events: estimate.changes,
            warm_up_seconds: model.warm_up_seconds,
        }
    }
}

impl Course {
    fn recorded(report: &Report) -> Self {
        let counts = report.history.counts.iter();
        let mut steps: Vec<Step> = counts
            .map(|count| Step {
                time: count.time,
                replicas: count.replicas,
            })
            .collect();
        steps.dedup_by_key(|step| step.replicas);
        if let Some(first) = steps.first_mut() {
            first.time = report.history.grid.start();
        }
        Self {
            steps,
            totals: Some(report.recorded.clone()),
            ..Self::default()
        }
    }

    fn what_if(report: &Report) -> Option<Self> {
        let mut differences = report.outcomes().into_iter().map(|each| each.difference);
        let mut course = Self::of_replays(report.what_if()?.replays.as_ref());
        course.against_replay = differences.next().flatten();
        if let Some(other) = &mut course.other_extreme {
            other.against_replay = differences.next().flatten();
        }
        Some(course)
    }

    fn of_replays(replays: Result<&Replays, &NothingToReplay>) -> Self {
        let replays = match replays {
            Ok(replays) => replays,
            Err(NothingToReplay(left_out)) => {
                return Self {
                    metrics_without_history: metric_names(left_out),
                    ..Self::default()
                };
            }
        };
        let Some((extreme, other)) = &replays.other_extreme else {
            return Self::of_replay(&replays.main, None);
        };
        Self {
            other_extreme: Some(Box::new(Self::of_replay(other, Some(*extreme)))),
            ..Self::of_replay(&replays.main, Some(extreme.opposite()))
        }
    }

    fn of_replay(replay: &Replay, assumes: Option<Extreme>) -> Self {
        Self {
            steps: replay.steps.clone(),
            totals: Some(replay.totals.clone()),
            metrics_without_history: metric_names(&replay.left_out),
            assumes,
            ..Self::default()
        }
    }
}

fn metric_names(left_out: &[LeftOut]) -> Vec<String> {
    let sources = left_out
        .iter()
        .map(|(LeftOut::NoValues(source) | LeftOut::NoRequest(source))| source);
    sources.map(|source| source.name().to_owned()).collect()
}

fn periods(frames: &[Range<usize>], grid: Grid) -> Vec<Period> {
    let period = |frames: &Range<usize>| Period {
        start: grid.time(frames.start),
        end: grid.time(frames.end).min(grid.end()),
    };
    frames.iter().map(period).collect()
}
