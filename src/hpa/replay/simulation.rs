//! The recorded load on pods of the replay's own, as a `Load` for the loop of syncs.

use std::ops::{ControlFlow, Range};

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::{
    MetricFailure, MetricReading, MetricValues, NoValue, Observation, PodValue, Selection,
    Unobserved,
};
use crate::hpa::controller::outcome::Outcome;
use crate::hpa::controller::pods::{PodState, Sample, group_pod};
use crate::hpa::controller::state::State;
use crate::hpa::replay::demand::Carried;
use crate::hpa::replay::fleet::Fleet;
use crate::hpa::replay::settings::Settings;
use crate::hpa::replay::start_up::StartUp;
use crate::hpa::replay::warm_up::WarmUp;
use crate::hpa::timeline::{self, Load};
use crate::model::history::History;
use crate::model::hpa::{Hpa, Source, Target};
use crate::model::pod::{Phase, Readiness};
use crate::model::resources::Resource;
use crate::model::units::Milli;

/// metrics-server collects every 15 s what the kubelet samples every 10 s, so on average a sample is this old.
const SAMPLE_AGE_SECONDS: i64 = 12;
/// It serves a pod once it has two samples, and CPU is the rate between them.
const SAMPLE_WINDOW_SECONDS: i64 = 15;

/// The replicas from a moment on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    pub time: Timestamp,
    pub replicas: i32,
}

pub struct ContainerLoad<'a> {
    pub cpu: &'a Carried,
    pub memory: Carried,
    pub warm_up: &'a WarmUp,
}

/// All that a replay takes as given.
pub struct World<'a> {
    pub history: &'a History,
    pub settings: &'a Settings,
    pub flags: &'a Flags,
    pub start_up: StartUp,
    /// One for each of the history's containers.
    pub loads: &'a [ContainerLoad<'a>],
    /// What something other than the HPA set the replicas to.
    pub outside: &'a [Step],
}

struct Simulation<'a> {
    world: &'a World<'a>,
    fleet: Fleet,
    outside: &'a [Step],
    /// From this age on, all pods look alike to the controller.
    settled_seconds: i64,
    readings: Vec<MetricReading>,
    steps: Vec<Step>,
}

/// One metric at one sync.
struct Moment<'a> {
    source: &'a Source,
    now: i64,
    frame: usize,
    /// When the load was what the samples show, and how many pods carried it.
    load_second: i64,
    ready_pods: i32,
}

impl World<'_> {
    /// The first step is at the first of `frames`. Empty if the HPA is in none of them.
    pub fn replay(&self, frames: Range<usize>) -> Vec<Step> {
        let (history, grid) = (self.history, self.history.grid);
        let with_hpa = |frame: usize| {
            Some((
                frame,
                history.spec(frame).and(history.frames[frame].replicas)?,
            ))
        };
        let Some((first, replicas)) = frames.clone().find_map(with_hpa) else {
            return Vec::new();
        };
        let start = grid.time(first);
        let warm_ups = self.loads.iter().map(|load| load.warm_up.seconds);
        let starting = self.start_up.ready_seconds + SAMPLE_AGE_SECONDS + SAMPLE_WINDOW_SECONDS;
        let mut simulation = Simulation {
            world: self,
            fleet: Fleet::recorded(history, first, replicas, self.start_up),
            outside: &self.outside[self.outside.partition_point(|step| step.time < start)..],
            settled_seconds: warm_ups.fold(starting + 1, i64::max),
            readings: Vec::new(),
            steps: Vec::new(),
        };
        // Until the HPA is there, the replicas are the real ones.
        for frame in frames.start..=first {
            if let Some(replicas) = history.frames[frame].replicas {
                let is_first = simulation.steps.is_empty();
                simulation.record(
                    grid.time(if is_first { frames.start } else { frame }),
                    replicas,
                );
            }
        }
        let end = grid.time(frames.end - 1);
        timeline::run(
            &mut simulation,
            &mut State::default(),
            start,
            end,
            self.flags,
        );
        simulation.steps
    }

    /// An outage for want of a request ends with the settings that give one.
    fn is_an_outage(&self, frame: usize) -> bool {
        let history = self.history;
        let mut metrics = history
            .spec(frame)
            .into_iter()
            .flat_map(|spec| &spec.metrics);
        history.frames[frame].lacks_metrics
            && metrics.all(|metric| {
                !metric.is_by_request() || history.request(&metric.source, frame).is_some()
            })
    }

    /// For a metric of an adapter: the value that the HPA's status showed, for all pods together.
    fn adapter_total(&self, source: &Source, frame: usize) -> Option<f64> {
        let value = self.history.reported(source)?.get(frame)?;
        let recorded = &self.history.frames[frame];
        let mut metrics = recorded.spec.as_ref()?.metrics.iter();
        match metrics
            .find(|metric| metric.source.name() == source.name())?
            .target?
        {
            Target::AverageValue(_) => {
                Some(value * f64::from(recorded.found_replicas.or(recorded.replicas)?))
            }
            Target::Value(_) | Target::Utilization(_) => Some(value),
        }
    }

    fn counted(&self, source: &Source, frame: usize) -> impl Iterator<Item = usize> {
        let containers = self.history.containers.iter().enumerate();
        containers
            .filter(move |(_, each)| source.counts(&each.name) && each.exists_at(frame))
            .map(|(index, _)| index)
    }

    fn request(&self, moment: &Moment<'_>) -> Result<Milli, NoValue> {
        let Some(resource) = moment.source.resource() else {
            return Err(Unobserved::NoRequestInInput.into());
        };
        let requests = self.counted(moment.source, moment.frame).map(|index| {
            self.settings.containers[index]
                .request(resource)
                .get(moment.frame)
        });
        let total: Option<f64> = requests.sum();
        total
            .map(Milli::nearest)
            .ok_or(Unobserved::NoRequestInInput.into())
    }

    /// None where the store has no usage.
    fn usage(&self, moment: &Moment<'_>, created: i64) -> Option<f64> {
        // A pod that isn't ready has no share of the load, as if there were no end of pods to share it.
        let has_load = moment.load_second - created >= self.start_up.ready_seconds;
        let sharers = if has_load {
            moment.ready_pods
        } else {
            i32::MAX
        };
        let Some(resource) = moment.source.resource() else {
            return Some(self.adapter_total(moment.source, moment.frame)? / f64::from(sharers));
        };
        let position = self.history.grid.position(moment.load_second);
        let mut total = None;
        for index in self.counted(moment.source, moment.frame) {
            let load = &self.loads[index];
            let usage = match resource {
                Resource::Cpu => load.cpu.per_pod(position, sharers)?,
                Resource::Memory => {
                    let mature = load.memory.per_pod(position, sharers)?;
                    let limit = self.settings.containers[index].limit_at(moment.frame);
                    (mature * load.warm_up.share(moment.load_second - created))
                        .min(limit.unwrap_or(f64::INFINITY))
                }
            };
            *total.get_or_insert(0.0) += usage;
        }
        total
    }

    fn pod_value(&self, moment: &Moment<'_>, created: i64, copies: i32) -> Option<PodValue> {
        let (running, ready) = (
            created + self.start_up.running_seconds,
            created + self.start_up.ready_seconds,
        );
        let (now, sampled) = (moment.now, moment.now - SAMPLE_AGE_SECONDS);
        let state = PodState {
            phase: if now < running {
                Phase::Pending
            } else {
                Phase::Running
            },
            terminating: false,
            start_time: time(created),
            ready: Some(Readiness {
                is_ready: Some(now >= ready),
                since: time(if now >= ready { ready } else { created })?,
            }),
        };
        let sample = Sample {
            value: Milli::nearest(self.usage(moment, created)?),
            timestamp: time(sampled),
            window: SignedDuration::from_secs(SAMPLE_WINDOW_SECONDS),
        };
        let sample = (sampled >= running + SAMPLE_WINDOW_SECONDS).then_some(sample);
        Some(PodValue {
            group: group_pod(
                state,
                sample,
                moment.source.resource(),
                time(now),
                self.flags,
            ),
            usage: sample.map(|sample| sample.value),
            ..PodValue::supposed(copies, Milli::ZERO, self.request(moment))
        })
    }
}

impl Simulation<'_> {
    fn record(&mut self, time: Timestamp, replicas: i32) {
        self.steps.pop_if(|last| last.time == time);
        if self
            .steps
            .last()
            .is_none_or(|last| last.replicas != replicas)
        {
            self.steps.push(Step { time, replicas });
        }
    }

    fn scale(&mut self, now: Timestamp, replicas: i32) {
        let history = self.world.history;
        let rollouts = history.frames[history.grid.nearest(now.as_second())].rollouts;
        self.fleet.scale(replicas, now.as_second(), rollouts);
        self.record(now, replicas);
    }

    fn reading(&self, source: &Source, now: i64, frame: usize) -> Option<MetricValues> {
        let load_second = match source.resource() {
            Some(Resource::Cpu) => now - SAMPLE_AGE_SECONDS - SAMPLE_WINDOW_SECONDS / 2,
            _ => now - SAMPLE_AGE_SECONDS,
        };
        let moment = Moment {
            source,
            now,
            frame,
            load_second,
            ready_pods: self.fleet.ready_at(load_second).max(1),
        };
        if !source.is_per_pod() {
            return Some(MetricValues::Total {
                value: Milli::nearest(self.world.adapter_total(source, frame)?),
                ready_pods: self.fleet.ready_at(now),
            });
        }

        let mut pods = Vec::new();
        let mut settled = self.fleet.replicas;
        let youngest_first = self.fleet.cohorts.iter().rev();
        for cohort in
            youngest_first.take_while(|cohort| now - cohort.created < self.settled_seconds)
        {
            pods.push(self.world.pod_value(&moment, cohort.created, cohort.pods)?);
            settled -= cohort.pods;
        }
        if settled > 0 {
            let created = now - self.settled_seconds - SAMPLE_AGE_SECONDS;
            pods.push(self.world.pod_value(&moment, created, settled)?);
        }
        Some(MetricValues::Pods(pods))
    }
}

impl Load for Simulation<'_> {
    fn observe(&mut self, now: Timestamp) -> Option<(&Hpa, Observation<'_>)> {
        while let [step, later @ ..] = self.outside
            && step.time <= now
        {
            self.scale(step.time, step.replicas);
            self.outside = later;
        }
        let (world, second) = (self.world, now.as_second());
        let frame = world.history.grid.nearest(second);
        let recorded = &world.history.frames[frame];
        let Some(spec) = &world.settings.specs[frame] else {
            self.scale(now, recorded.replicas?);
            return None;
        };
        self.fleet.roll_out(recorded, second);

        self.readings.clear();
        for metric in &spec.metrics {
            let reading = if world.is_an_outage(frame) {
                Err(MetricFailure::NoValues.into())
            } else {
                let values = self.reading(&metric.source, second, frame);
                values.ok_or(Unobserved::NoUsageInInput.into())
            };
            self.readings.push(reading);
        }
        let observation = Observation {
            replicas: self.fleet.replicas,
            status_replicas: self.fleet.replicas,
            selection: Selection::Valid,
            readings: &self.readings,
        };
        Some((spec, observation))
    }

    fn apply(&mut self, now: Timestamp, outcome: &Outcome) -> ControlFlow<()> {
        if outcome.desired_replicas != self.fleet.replicas {
            self.scale(now, outcome.desired_replicas);
        }
        ControlFlow::Continue(())
    }
}

fn time(second: i64) -> Option<Timestamp> {
    Timestamp::from_second(second).ok()
}
