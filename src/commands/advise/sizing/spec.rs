//! What sizing starts from, and what it gives.

use super::bound::{Bound, OptOut};
use crate::model::heap::Heap;
use crate::model::pod::Role;
use crate::model::program::Program;
use crate::model::units::Bytes;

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
}

#[derive(Clone, Debug, Default)]
pub struct PodSpec {
    pub containers: Vec<ContainerSpec>,
    pub is_guaranteed: bool,
    /// `spec.resources`.
    pub pod_level: Settings,
}

/// The user's choices.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// The limit's margin over the peak: 0.11 is 11%. The request gets under a third of it.
    pub headroom: f64,
    pub may_leave_guaranteed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Sizing {
    pub settings: Settings,
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    NoSamples,
    RequestCoversUsual {
        usual: Bytes,
    },
    RequestCoversScalePoint {
        usage: Bytes,
    },
    /// `cache` is the part of the peak that could be reclaimed.
    LimitCoversPeak {
        peak: Bytes,
        cache: Bytes,
    },
    /// The limit is raised for what can't be reclaimed.
    LimitTooClose {
        peak: Bytes,
    },
    LimitCoversScalePoint {
        usage: Bytes,
    },
    CacheFillsLimit {
        unreclaimable: Bytes,
    },
    RereadsCache,
    SharedMemoryHidden {
        cache: Bytes,
    },
    Killed {
        times: usize,
        limit: Option<Bytes>,
    },
    Leak {
        per_day: Bytes,
    },
    HeapBoundsLimit(Heap),
    HeapDoesNotFit(Heap),
    TooLittleHistory,
    /// It was killed with no limit to tell how much it had.
    PeakUnknown,
    TooSmallToLower,
    TooSmallToRaise,
    StaysGuaranteed,
    /// `ours` is what would have been advised.
    SetElsewhere {
        by: SetBy,
        ours: Settings,
    },
    /// With fewer pods, each one holds this much more.
    FewerPods {
        extra: Bytes,
    },
    /// `is_short` if the bound leaves the container less than it needs.
    Bounded {
        by: Bound,
        is_short: bool,
    },
}

/// From the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    Killed,
    Leak,
    HeapDoesNotFit,
    NearLimit,
    DoesNotFit,
    ScalesTooLate,
    StuckHpa,
    AboveRequest,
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

impl Reason {
    pub fn risk(&self) -> Option<Risk> {
        match self {
            Self::Killed { .. } => Some(Risk::Killed),
            Self::Leak { .. } => Some(Risk::Leak),
            Self::HeapDoesNotFit(_) => Some(Risk::HeapDoesNotFit),
            Self::LimitTooClose { .. } => Some(Risk::NearLimit),
            Self::Bounded { is_short: true, .. } => Some(Risk::DoesNotFit),
            _ => None,
        }
    }
}

impl PodSpec {
    pub fn settings(&self) -> Vec<Settings> {
        let containers = self.containers.iter();
        containers.map(|container| container.settings).collect()
    }

    /// What one running pod reserves, if its containers had `settings`.
    pub fn request_with(&self, settings: &[Settings]) -> Bytes {
        let lasting = self.lasting().filter_map(|index| settings[index].request);
        self.pod_level.request.unwrap_or_else(|| lasting.sum())
    }

    /// The indexes of the containers that run for the pod's whole life.
    pub fn lasting(&self) -> impl Iterator<Item = usize> {
        (0..self.containers.len()).filter(|&index| self.containers[index].role.is_lasting())
    }
}
