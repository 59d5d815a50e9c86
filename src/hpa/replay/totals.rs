//! What a course of replicas cost, and how close it took the pods to their limits.

use std::ops::Range;

use serde::Serialize;

use crate::hpa::replay::settings::Settings;
use crate::hpa::replay::statistics::rounded;
use crate::hpa::scaling_events::summary::is_at_maximum;
use crate::model::history::History;
use crate::model::history::pods::{ContainerHistory, Resources};
use crate::model::history::track::Track;
use crate::model::units::Bytes;

/// Over the frames in which the store has the HPA. Gaps count for nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Totals {
    #[serde(skip)]
    pub seconds: i64,
    pub lowest_replicas: i32,
    pub highest_replicas: i32,
    #[serde(serialize_with = "rounded")]
    pub mean_replicas: f64,
    #[serde(serialize_with = "rounded")]
    pub pod_hours: f64,
    /// The mean of what all replicas requested together. None with no requests.
    #[serde(rename = "meanReservedBytes")]
    pub reserved: Option<Bytes>,
    pub seconds_at_maximum: i64,
    pub containers: Vec<ContainerTotals>,
}

/// Of the busiest pod at each moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ContainerTotals {
    #[serde(rename = "container")]
    pub name: String,
    #[serde(rename = "peakWorkingSetBytes")]
    pub peak_working_set: Option<Bytes>,
    #[serde(rename = "peakUnreclaimableBytes")]
    pub peak_unreclaimable: Option<Bytes>,
    /// The last one.
    #[serde(rename = "limitBytes")]
    pub limit: Option<Bytes>,
    /// The highest share of the limit of its time that could not be reclaimed.
    #[serde(serialize_with = "rounded")]
    pub peak_limit_ratio: Option<f64>,
    pub seconds_above_request: i64,
    /// How often it would have been killed.
    pub times_over_limit: usize,
}

/// How close a replay came to what happened.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Match {
    /// In replicas.
    #[serde(serialize_with = "rounded")]
    pub mean_error: f64,
    /// The shares of the time with the same replicas, and with at most one more or fewer.
    #[serde(serialize_with = "rounded")]
    pub exact_ratio: f64,
    #[serde(serialize_with = "rounded")]
    pub within_one_ratio: f64,
    pub trust: Trust,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    Good,
    Rough,
    #[default]
    Poor,
}

impl Totals {
    /// `extra_bytes` is how much more than recorded a pod uses, by container and frame.
    pub(super) fn of(
        history: &History,
        settings: &Settings,
        replicas: &Track,
        frames: Range<usize>,
        extra_bytes: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let grid = history.grid;
        let observed = || {
            let with_spec = frames.clone();
            with_spec.filter_map(|frame| {
                Some((frame, settings.specs[frame].as_ref()?, replicas.get(frame)?))
            })
        };
        let counts = || observed().map(|(_, _, replicas)| replicas);
        let (count, sum) = (observed().count(), counts().sum::<f64>());
        let at_maximum =
            observed().filter(|(_, spec, replicas)| is_at_maximum(spec, *replicas as i32));

        let mut reserved = Track::default();
        for (frame, _, replicas) in observed() {
            let requests = settings.containers.iter();
            for request in requests.filter_map(|each| each.memory_request.get(frame)) {
                reserved.add(frame, request * replicas);
            }
            if replicas == 0.0 {
                reserved.set(frame, 0.0);
            }
        }
        let mut containers = Vec::new();
        for (index, (container, resources)) in history
            .containers
            .iter()
            .zip(&settings.containers)
            .enumerate()
        {
            let extra = observed().map(|(frame, ..)| (frame, extra_bytes(index, frame)));
            containers.push(ContainerTotals::of(
                container,
                resources,
                extra,
                grid.step_seconds(),
            ));
        }
        Self {
            seconds: grid.seconds_in(count),
            lowest_replicas: counts().reduce(f64::min).unwrap_or(0.0) as i32,
            highest_replicas: counts().reduce(f64::max).unwrap_or(0.0) as i32,
            mean_replicas: sum / count.max(1) as f64,
            pod_hours: sum * grid.step_seconds() as f64 / 3600.0,
            reserved: reserved.mean().map(bytes),
            seconds_at_maximum: grid.seconds_in(at_maximum.count()),
            containers,
        }
    }
}

impl ContainerTotals {
    fn of(
        container: &ContainerHistory,
        resources: &Resources,
        extra_bytes: impl Iterator<Item = (usize, f64)>,
        step_seconds: i64,
    ) -> Self {
        let mut totals = Self {
            name: container.name.clone(),
            ..Self::default()
        };
        let mut was_over_limit = false;
        for (frame, extra) in extra_bytes {
            let Some(working_set) = container.peak_working_set.get(frame) else {
                continue;
            };
            let limit = resources.limit_at(frame);
            let unreclaimable = container
                .peak_unreclaimable
                .get(frame)
                .map(|peak| peak + extra);
            // Cache gives way to a limit.
            let working_set = (working_set + extra).min(limit.unwrap_or(f64::INFINITY));
            let working_set = working_set.max(unreclaimable.unwrap_or(0.0));
            totals.peak_working_set = totals.peak_working_set.max(Some(bytes(working_set)));
            totals.peak_unreclaimable = totals.peak_unreclaimable.max(unreclaimable.map(bytes));
            totals.limit = limit.map(bytes);
            if resources
                .memory_request
                .get(frame)
                .is_some_and(|request| working_set > request)
            {
                totals.seconds_above_request += step_seconds;
            }

            let ratio = unreclaimable.zip(limit).map(|(peak, limit)| peak / limit);
            if ratio > totals.peak_limit_ratio {
                totals.peak_limit_ratio = ratio;
            }
            let is_over_limit = ratio > Some(1.0);
            totals.times_over_limit += usize::from(is_over_limit && !was_over_limit);
            was_over_limit = is_over_limit;
        }
        totals
    }
}

impl Match {
    pub fn between(history: &History, replayed: &Track) -> Self {
        let (mut errors, mut real_total) = (Vec::new(), 0.0);
        for (frame, replicas) in replayed.iter() {
            if let Some(real) = history.spec(frame).and(history.frames[frame].replicas) {
                errors.push((replicas - f64::from(real)).abs());
                real_total += f64::from(real);
            }
        }
        let frames = errors.len().max(1) as f64;
        let share_within =
            |most: f64| errors.iter().filter(|&&error| error <= most).count() as f64 / frames;
        let (mean_error, mean_replicas) =
            (errors.iter().sum::<f64>() / frames, real_total / frames);
        let trust = if mean_error <= (0.1 * mean_replicas).max(0.5) {
            Trust::Good
        } else if mean_error <= (0.25 * mean_replicas).max(1.0) {
            Trust::Rough
        } else {
            Trust::Poor
        };
        Self {
            mean_error,
            exact_ratio: share_within(0.0),
            within_one_ratio: share_within(1.0),
            trust,
        }
    }
}

fn bytes(amount: f64) -> Bytes {
    Bytes(amount.round() as u64)
}
