//! What a workload's history tells of how it behaves, and replays on that basis.

use std::ops::Range;

use jiff::SignedDuration;
use serde::Serialize;

use crate::hpa::controller::flags::Flags;
use crate::hpa::replay::demand::{Carried, Demand};
use crate::hpa::replay::estimate::Estimate;
use crate::hpa::replay::settings::{LeftOut, Settings};
pub use crate::hpa::replay::simulation::Step;
use crate::hpa::replay::simulation::{ContainerLoad, World};
use crate::hpa::replay::start_up::StartUp;
use crate::hpa::replay::totals::Totals;
use crate::hpa::replay::warm_up::WarmUp;
use crate::hpa::scaling_events::ScalingEvents;
use crate::hpa::scaling_events::event::Cause;
use crate::hpa::spread::Spread;
use crate::model::history::History;
use crate::model::history::track::Track;
use crate::model::resources::Resource;

pub struct Model<'a> {
    history: &'a History,
    pub start_up: StartUp,
    /// One for each of the history's containers.
    pub containers: Vec<ContainerModel>,
    outside: Vec<Step>,
}

pub struct ContainerModel {
    pub estimate: Estimate,
    warm_up: WarmUp,
    memory: Demand,
    cpu: Carried,
}

/// What to take for the memory of a container whose history can't tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Extreme {
    #[serde(rename = "memory_fixed")]
    AllFixed,
    #[serde(rename = "memory_shared")]
    AllShared,
}

pub struct Replay {
    /// The first is at the start.
    pub steps: Vec<Step>,
    /// The same at each frame, with the gaps of the history.
    pub replicas: Track,
    pub totals: Totals,
    pub left_out: Vec<LeftOut>,
}

/// No metric of the HPA can be replayed.
#[derive(Clone, Debug)]
pub struct NothingToReplay(pub Vec<LeftOut>);

impl<'a> Model<'a> {
    pub fn of(history: &'a History, scaling: &ScalingEvents) -> Self {
        let container = |index| {
            let warm_up = WarmUp::of(history, index);
            let memory = Demand::of(history, index, Resource::Memory, &warm_up);
            let cpu = Demand::of(history, index, Resource::Cpu, &WarmUp::NONE);
            ContainerModel {
                estimate: Estimate::of(history, index, &memory),
                warm_up,
                memory,
                cpu: cpu.carried(history, Spread::EVENLY),
            }
        };
        Self {
            history,
            start_up: StartUp::of(history),
            containers: (0..history.containers.len()).map(container).collect(),
            outside: outside_scaling(history, scaling),
        }
    }

    /// Whether the two extremes can differ.
    pub fn is_uncertain(&self) -> bool {
        let mut containers = self.containers.iter();
        containers.any(|each| each.estimate.spread.is_none() && !each.memory.per_pod.is_empty())
    }

    /// Whether more pods lowered most of a pod's memory.
    pub fn memory_follows_load(&self) -> bool {
        let largest = self
            .containers
            .iter()
            .max_by_key(|each| each.estimate.usual);
        largest.is_some_and(|each| matches!(each.estimate.spread, Some(Spread::Shared { .. })))
    }

    /// What really happened in some frames.
    pub fn recorded(&self, frames: Range<usize>) -> Totals {
        let (settings, replicas) = (Settings::recorded(self.history), self.history.replicas());
        Totals::of(self.history, &settings, &replicas, frames, |_, _| 0.0)
    }

    /// It starts from the real pods at the first of `frames`.
    pub fn replay(
        &self,
        settings: &Settings,
        extreme: Extreme,
        frames: Range<usize>,
        flags: &Flags,
    ) -> Result<Replay, NothingToReplay> {
        let history = self.history;
        let mut settings = settings.clone();
        let left_out = settings.drop_metrics_without_history(history);
        if settings
            .last_spec()
            .is_none_or(|spec| spec.metrics.is_empty())
        {
            return Err(NothingToReplay(left_out));
        }
        let loads: Vec<_> = self
            .containers
            .iter()
            .map(|each| each.load(history, extreme))
            .collect();
        let world = World {
            history,
            settings: &settings,
            flags,
            start_up: self.start_up,
            loads: &loads,
            outside: &self.outside,
        };
        let frames = frames.start..frames.end.min(history.grid.len());
        let steps = world.replay(frames.clone());

        let replicas = Track::from_fn(frames.clone(), |frame| {
            history.frames[frame].replicas?;
            replicas_at(&steps, history.grid.second(frame)).map(f64::from)
        });
        let extra_bytes = |container: usize, frame: usize| {
            self.extra_bytes(&loads[container].memory, &steps, frame)
                .unwrap_or(0.0)
        };
        Ok(Replay {
            totals: Totals::of(history, &settings, &replicas, frames, extra_bytes),
            steps,
            replicas,
            left_out,
        })
    }

    /// How much more a pod holds than it really did, for sharing the load with fewer others.
    fn extra_bytes(&self, memory: &Carried, steps: &[Step], frame: usize) -> Option<f64> {
        let second = self.history.grid.second(frame);
        let now = replicas_at(steps, second)?;
        let ready = replicas_at(steps, second - self.start_up.ready_seconds)
            .unwrap_or(now)
            .min(now);
        let really_ready = self.history.frames[frame].ready_pods as i32;
        Some(memory.per_pod_at(frame, ready)? - memory.per_pod_at(frame, really_ready)?)
    }
}

impl ContainerModel {
    fn load(&self, history: &History, extreme: Extreme) -> ContainerLoad<'_> {
        let spread = self.estimate.spread.unwrap_or(match extreme {
            Extreme::AllFixed => Spread::Fixed,
            Extreme::AllShared => Spread::EVENLY,
        });
        ContainerLoad {
            cpu: &self.cpu,
            memory: self.memory.carried(history, spread),
            warm_up: &self.warm_up,
        }
    }

    /// How long a new pod takes to use about as much as an old one. None if it does so at once.
    pub fn warm_up_seconds(&self) -> Option<i64> {
        self.warm_up.noticeable_seconds()
    }
}

fn replicas_at(steps: &[Step], second: i64) -> Option<i32> {
    let begun = steps.partition_point(|step| step.time.as_second() <= second);
    Some(steps[..begun].last()?.replicas)
}

/// Each happened at some time since the scrape before the one that showed it.
fn outside_scaling(history: &History, scaling: &ScalingEvents) -> Vec<Step> {
    let mut steps = Vec::new();
    for event in scaling
        .events
        .iter()
        .filter(|event| matches!(event.cause, Cause::Outside))
    {
        let earlier = history
            .counts
            .partition_point(|count| count.time < event.time);
        let before = history.counts[..earlier]
            .last()
            .map_or(event.time, |count| count.time);
        let half = SignedDuration::from_secs(event.time.duration_since(before).as_secs() / 2);
        steps.push(Step {
            time: event.time.checked_sub(half).unwrap_or(event.time),
            replicas: event.to,
        });
    }
    steps
}
