//! What sizing starts from.

use super::bound::OptOut;
use crate::memory::requests;
use crate::model::pod::Role;
use crate::model::program::Program;
use crate::model::units::{Bytes, Milli};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub request: Option<Bytes>,
    pub limit: Option<Bytes>,
}

#[derive(Clone, Debug)]
pub struct ContainerSpec {
    pub name: String,
    pub role: Role,
    pub settings: Settings,
    pub program: Program,
    pub set_by: Option<SetBy>,
}

/// What sets a container's memory, where its workload's template doesn't.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetBy {
    Vpa {
        name: String,
        min_allowed: Option<Bytes>,
    },
    /// A webhook that adds the container to each pod.
    Injector,
    Annotation(OptOut),
    /// Something may, and the store lacks the series that would tell.
    Unknown {
        what: &'static str,
        series: &'static str,
    },
}

#[derive(Clone, Debug, Default)]
pub struct PodSpec {
    pub containers: Vec<ContainerSpec>,
    pub is_guaranteed: bool,
    /// `spec.resources`.
    pub pod_level: Settings,
    /// Its pods run to completion.
    pub is_job: bool,
    /// Without one, its containers' programs are unknown.
    pub has_manifest: bool,
}

/// The user's choices.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// The limit's margin over the peak: 0.11 is 11%. The request's is 0.3 times that.
    pub headroom: f64,
    pub may_leave_guaranteed: bool,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Limits {
    /// A limit may rise on evidence. None is lowered or added
    #[default]
    Raise,
    /// Change only requests and targets
    Keep,
    /// A limit may also be lowered or added, where the past shows that to be safe
    Tighten,
}

impl Policy {
    pub const DEFAULT_HEADROOM_PERCENT: u16 = 11;

    pub fn limit_factor(self) -> f64 {
        1.0 + self.headroom
    }

    /// Going over a request costs far less than going over a limit. Rounding up adds 2% more.
    pub fn request_factor(self) -> f64 {
        1.0 + self.headroom * 0.3
    }
}

impl PodSpec {
    pub fn settings(&self) -> Vec<Settings> {
        let containers = self.containers.iter();
        containers.map(|container| container.settings).collect()
    }

    /// What a quota counts for one pod, if its containers had `settings`.
    pub fn totals(&self, settings: &[Settings]) -> Settings {
        let mut containers = Vec::from_iter(self.containers.iter().zip(settings));
        // Those that only the series tell of are in no order.
        containers.sort_by_key(|(spec, _)| spec.role == Role::Regular);
        let total = |amount: fn(&Settings) -> Option<Bytes>| {
            let each = containers
                .iter()
                .map(|(spec, own)| (spec.role, amount(own).map(Bytes::milli)));
            amount(&self.pod_level).or(requests::most_at_once(each).map(Milli::bytes))
        };
        Settings {
            request: total(|each| each.request),
            limit: total(|each| each.limit),
        }
    }

    /// What the scheduler sets aside for one pod.
    pub fn reserved_with(&self, settings: &[Settings]) -> Bytes {
        self.totals(settings).request.unwrap_or_default()
    }

    /// The indexes of each init container with the sidecars before it, and last of those that run for the pod's life.
    pub fn running_together(&self) -> impl Iterator<Item = Vec<usize>> {
        let with = move |role, end| {
            (0..end).filter(move |&index: &usize| self.containers[index].role == role)
        };
        let inits = with(Role::Init, self.containers.len());
        let starts = inits.map(move |init| with(Role::Sidecar, init).chain([init]).collect());
        starts.chain([self.lasting().collect()])
    }

    /// What one running pod may use beyond its requests, where it has limits.
    pub fn unreserved_with(&self, settings: &[Settings]) -> Bytes {
        let above = |own: Settings| Some(own.limit?.saturating_sub(own.request?));
        self.lasting()
            .filter_map(|index| above(settings[index]))
            .sum()
    }

    /// The indexes of the containers that run for the pod's whole life.
    pub fn lasting(&self) -> impl Iterator<Item = usize> {
        (0..self.containers.len()).filter(|&index| self.containers[index].role.is_lasting())
    }
}
