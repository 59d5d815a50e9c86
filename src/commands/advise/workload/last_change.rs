//! The last change of a request, a limit or a target in the window, with the time before it beside the time after.

use std::ops::Range;

use jiff::Timestamp;

use super::case::Case;
use crate::commands::advise::sizing::observed::Cause;
use crate::commands::advise::sizing::spec::Settings;
use crate::model::hpa::Metric;
use crate::model::units::Bytes;

/// A workload and its HPA are changed one after the other, and a rollout takes a while.
const ONE_CHANGE_SECONDS: i64 = 600;

#[derive(Clone, Debug)]
pub struct LastChange {
    pub time: Timestamp,
    /// Later than `time` if it came in several steps.
    pub until: Timestamp,
    /// Since the change before it, or since the window's start.
    pub before: Period,
    pub after: Period,
}

#[derive(Clone, Debug)]
pub struct Period {
    /// One for each of the pod's containers.
    pub settings: Vec<Settings>,
    /// Those of an HPA that scales on memory today.
    pub metrics: Vec<Metric>,
    pub seconds: i64,
    pub mean_reserved: Bytes,
    pub mean_replicas: f64,
    /// None if no scrape caught it.
    pub time_above_request: Option<f64>,
    /// None if the store can't show them.
    pub oom_kills: Option<usize>,
    pub evictions: usize,
    /// For any other cause.
    pub restarts: Option<usize>,
}

impl LastChange {
    pub fn of(case: &Case<'_>) -> Option<Self> {
        let end = case.grid.len();
        let changes = case
            .observed
            .iter()
            .flatten()
            .flat_map(|each| each.changes(end));
        let mut frames: Vec<usize> = changes.map(|(frame, ..)| frame).collect();
        frames.extend(case.past.iter().flat_map(|past| past.changes_of_metrics()));
        frames.sort_unstable();

        let near = case.grid.frames_in(ONE_CHANGE_SECONDS);
        let mut grouped = frames.chunk_by(|earlier, later| later - earlier <= near);
        let change = grouped.next_back()?;
        let (first, last) = (*change.first()?, *change.last()?);
        let earlier = grouped.next_back().and_then(<[usize]>::last);
        let start = earlier.copied().unwrap_or(case.span().start);
        (start < first).then(|| Self {
            time: case.grid.time(first),
            until: case.grid.time(last),
            before: Period::of(case, start..first, first - 1),
            after: Period::of(case, first..end, last),
        })
    }
}

impl Period {
    /// With the settings at the frame `settled`.
    fn of(case: &Case<'_>, frames: Range<usize>, settled: usize) -> Self {
        let containers = case.observed.iter().zip(&case.pod.containers);
        let settings: Vec<Settings> = containers
            .map(|(observed, spec)| {
                let recorded = observed.and_then(|observed| observed.settings_at(settled));
                recorded.unwrap_or(spec.settings)
            })
            .collect();
        let observed = || case.observed.iter().flatten();
        let count = |wanted: fn(Cause) -> bool| {
            let deaths = observed().flat_map(|each| each.deaths_in(frames.clone()));
            deaths.filter(|death| wanted(death.cause)).count()
        };
        // An eviction ends all of a pod's containers.
        let evictions = observed().map(|each| {
            let deaths = each.deaths_in(frames.clone());
            deaths.filter(|death| death.cause == Cause::Evicted).count()
        });
        let can_show_kills = observed().any(|each| each.can_show_kills);
        let can_show_exits = observed().any(|each| each.can_show_exits);
        let mean_replicas = case.mean_pods(frames.clone());
        let metrics = case.past.as_ref().map(|past| past.metrics_at(settled));
        Self {
            metrics: metrics.unwrap_or_default(),
            seconds: case.grid.seconds_in(frames.len()),
            mean_reserved: case.pod.reserved_with(&settings).times(mean_replicas),
            mean_replicas,
            // Its first step still has the peak of the pods that it replaced.
            time_above_request: case.time_above_request(&settings, frames.start + 1..frames.end),
            oom_kills: can_show_kills.then(|| count(Cause::is_oom_kill)),
            evictions: evictions.max().unwrap_or(0),
            restarts: can_show_exits.then(|| count(|cause| cause == Cause::Exited)),
            settings,
        }
    }
}
