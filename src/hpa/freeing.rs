//! How to free an HPA that memory holds up, where more pods don't lower that memory, and leave the load its CPU.

use std::ops::Range;

use super::controller::flags::Tolerances;
use super::replay::totals::Totals;
use crate::model::history::History;
use crate::model::history::track::Track;
use crate::model::hpa::{Hpa, Metric, Source, Target};
use crate::model::resources::Resource;
use crate::model::units::{Bytes, DAY_SECONDS, HOUR_SECONDS};

pub const CPU_TARGET_PERCENT: i32 = 70;
/// How much usage may still grow, so that ordinary noise doesn't undo a freed HPA.
pub const HEADROOM_PERCENT: i128 = 10;
/// Whether an HPA is held is judged by this much of the end of its history.
pub const LATELY_SECONDS: i64 = DAY_SECONDS;
/// An HPA that is at its maximum for this share of the time is pinned there.
pub const PINNED_SHARE: f64 = 0.5;
/// A pod must get to its target, and past the tolerance, with this much of its limit.
const USABLE_SHARE_OF_LIMIT: f64 = 0.95;
/// Many programs can use no more than one core, however many are free.
const CORES_WITHOUT_REQUEST: f64 = 1.0;
/// In pods, on average. Less is not worth a change.
const MIN_GAIN: f64 = 0.25;
/// A load moved if its busy times took this many times the CPU of its quiet ones, and this many cores more.
const MOVING_FACTOR: f64 = 1.5;
const MIN_MOVE_CORES: f64 = 0.05;

/// What a workload's load took of the CPU.
pub struct CpuLoad {
    /// In cores, of all pods together.
    total: Track,
    /// The last one, for a pod. None if a container has none.
    request: Option<f64>,
    mean_pods: f64,
    /// A load has had its peak at least once in that time.
    is_a_day: bool,
    frames_in_an_hour: usize,
}

/// One memory metric of an HPA.
pub struct Held<'a> {
    pub hpa: &'a Hpa,
    pub tolerances: Tolerances,
    /// The working set that a pod stays within, of the containers that the metric counts.
    pub usual: Bytes,
    /// What they can hold before one is killed.
    pub limit: Option<Bytes>,
    pub cpu: Option<&'a CpuLoad>,
    /// Whether the past shows that more pods don't help. Otherwise the metric stays, in case they do.
    pub is_proven: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Freeing {
    /// The working set to put the target at. None to take the metric out.
    pub point: Option<Bytes>,
    pub guard: Guard,
}

/// What keeps the fewer pods from running out of CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    OwnCpuMetric,
    /// At `CPU_TARGET_PERCENT`.
    NewCpuMetric,
    /// This many pods had enough at the load's peak. It is today's minimum, or a higher one.
    Minimum(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotFreed {
    CpuUnknown,
    /// With no CPU request, so that a CPU metric can't stand in for the peak that wasn't seen.
    UnderADay,
    LoadNeedsThePods,
    /// The target that frees it is one that a pod can't reach.
    BeyondLimit(Bytes),
}

/// The controller rounds up, so to drop one of n pods the usage must be at most (n - 1) / n of the target, and outside
/// the tolerance. The last pod above the minimum is the hardest.
pub fn share_of_target_that_scales_in(min_replicas: i32, tolerances: Tolerances) -> f64 {
    let minimum = f64::from(min_replicas.max(1));
    let highest_ratio = (minimum / (minimum + 1.0)).min(0.99 - tolerances.scale_down);
    highest_ratio.max(0.1)
}

/// The lowest target at which pods that use `usual` go down to the minimum.
pub fn freeing_point(usual: Bytes, min_replicas: i32, tolerances: Tolerances) -> Bytes {
    usual.times(1.0 / share_of_target_that_scales_in(min_replicas, tolerances))
}

/// Whether the HPA would add a pod before one is killed.
pub fn is_within_reach(point: Bytes, limit: Option<Bytes>, tolerances: Tolerances) -> bool {
    let scales_at = point.times(1.0 + tolerances.scale_up);
    limit.is_none_or(|limit| scales_at <= limit.times(USABLE_SHARE_OF_LIMIT))
}

/// Whether a pod is over the point only with its cache. Each new pod then fills a cache of its own.
pub fn is_over_by_cache(point: Bytes, usual: Bytes, peak_unreclaimable: Bytes) -> bool {
    peak_unreclaimable < point && point < usual
}

pub fn has_cpu_metric(hpa: &Hpa) -> bool {
    let mut sources = hpa.metrics.iter().map(|metric| &metric.source);
    sources.any(|source| source.resource() == Some(Resource::Cpu))
}

impl Held<'_> {
    /// Whether a target at `point` holds it. Where the history can't tell, only an HPA that is over its target at its
    /// maximum counts. Any other may have just the pods that its load needs.
    pub fn is_held_at(&self, point: Bytes, median: Bytes, lately: &Totals) -> bool {
        if lately.highest_replicas <= self.hpa.min_replicas {
            return false;
        }
        if self.is_proven {
            return point < freeing_point(self.usual, self.hpa.min_replicas, self.tolerances);
        }
        let is_pinned = lately.seconds_at_maximum as f64 >= lately.seconds as f64 * PINNED_SHARE;
        is_pinned && median > point.times(1.0 + self.tolerances.scale_up)
    }

    pub fn freeing(&self) -> Result<Freeing, NotFreed> {
        let guard = self.guard()?;
        let mut sources = self.hpa.metrics.iter().map(|metric| &metric.source);
        let has_another_metric =
            guard == Guard::NewCpuMetric || sources.any(|source| !source.is_memory());
        if self.is_proven && has_another_metric {
            return Ok(Freeing { point: None, guard });
        }
        let minimum = match guard {
            Guard::Minimum(minimum) => minimum,
            Guard::OwnCpuMetric | Guard::NewCpuMetric => self.hpa.min_replicas,
        };
        let point = freeing_point(self.usual, minimum, self.tolerances)
            .times((100 + HEADROOM_PERCENT) as f64 / 100.0);
        if !is_within_reach(point, self.limit, self.tolerances) {
            return Err(NotFreed::BeyondLimit(point));
        }
        let point = Some(point);
        Ok(Freeing { point, guard })
    }

    fn guard(&self) -> Result<Guard, NotFreed> {
        if has_cpu_metric(self.hpa) {
            return Ok(Guard::OwnCpuMetric);
        }
        let cpu = self.cpu.ok_or(NotFreed::CpuUnknown)?;
        let pods_for = |cores| {
            cpu.pods_for(cores).clamp(
                self.hpa.min_replicas,
                self.hpa.max_replicas.max(self.hpa.min_replicas),
            )
        };
        let (guard, pods) = if cpu.request.is_some() {
            let pods = cpu
                .total
                .iter()
                .map(|(_, cores)| f64::from(pods_for(cores)));
            let mean = pods.sum::<f64>() / cpu.total.iter().count() as f64;
            (Guard::NewCpuMetric, mean)
        } else if cpu.is_a_day {
            let minimum = pods_for(cpu.total.max().unwrap_or_default());
            (Guard::Minimum(minimum), f64::from(minimum))
        } else {
            return Err(NotFreed::UnderADay);
        };
        if pods > cpu.mean_pods - MIN_GAIN {
            return Err(NotFreed::LoadNeedsThePods);
        }
        Ok(guard)
    }
}

impl Guard {
    pub fn add_to(self, hpa: &mut Hpa) {
        match self {
            Self::NewCpuMetric if !has_cpu_metric(hpa) => hpa.metrics.push(cpu_metric()),
            Self::Minimum(minimum) => hpa.min_replicas = hpa.min_replicas.max(minimum),
            Self::OwnCpuMetric | Self::NewCpuMetric => {}
        }
    }
}

impl CpuLoad {
    /// None if the history has no CPU in `frames`.
    pub fn of(history: &History, frames: Range<usize>) -> Option<Self> {
        let source = cpu_metric().source;
        let pods = |frame: usize| Some(f64::from(history.frames.get(frame)?.ready_pods));
        let total = Track::from_fn(frames.clone(), |frame| {
            Some(history.usage(&source, frame)? * pods(frame)?)
        });
        let last = total.frames().next_back()?;
        let seconds = history.grid.seconds_in(total.iter().count());
        Some(Self {
            request: history.request(&source, last).filter(|&cores| cores > 0.0),
            mean_pods: Track::from_fn(frames, |frame| total.get(frame).and(pods(frame))).mean()?,
            is_a_day: seconds >= DAY_SECONDS,
            frames_in_an_hour: history.grid.frames_in(HOUR_SECONDS),
            total,
        })
    }

    /// From hour to hour, so that a garbage collection isn't taken for load.
    pub fn has_moved(&self) -> bool {
        let all: Vec<f64> = self.total.iter().map(|(_, cores)| cores).collect();
        let mean = |hour: &[f64]| hour.iter().sum::<f64>() / hour.len() as f64;
        let mut cores: Vec<f64> = all.chunks(self.frames_in_an_hour).map(mean).collect();
        cores.sort_by(f64::total_cmp);
        let [quiet, busy] = [1, 9].map(|tenths| cores[(cores.len() - 1) * tenths / 10]);
        busy >= (quiet * MOVING_FACTOR).max(quiet + MIN_MOVE_CORES)
    }

    /// Whether `replicas` are ever fewer than those that ran, and too few for the load.
    pub fn is_short_with(&self, replicas: &Track, recorded: &Track) -> bool {
        self.total.iter().any(|(frame, cores)| {
            let (Some(pods), Some(ran)) = (replicas.get(frame), recorded.get(frame)) else {
                return false;
            };
            pods < ran && cores > pods * self.cores_of_a_pod()
        })
    }

    fn cores_of_a_pod(&self) -> f64 {
        self.request.unwrap_or(CORES_WITHOUT_REQUEST)
    }

    fn pods_for(&self, cores: f64) -> i32 {
        let each = self.cores_of_a_pod() * f64::from(CPU_TARGET_PERCENT) / 100.0;
        (cores / each).ceil() as i32
    }
}

fn cpu_metric() -> Metric {
    Metric {
        source: Source::Resource {
            name: "cpu".to_owned(),
            container: None,
        },
        target: Some(Target::Utilization(CPU_TARGET_PERCENT)),
        reported: None,
    }
}
