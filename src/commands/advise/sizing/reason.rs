//! Why a container's figures are what they are. `words/reasons.rs` says each one.

use jiff::Timestamp;

use super::bound::Bound;
use super::deaths::Harm;
use super::evidence::Lack;
use super::observed::Death;
use super::outlier::Outlier;
use super::spec::{SetBy, Settings};
use super::trend::Trend;
use crate::model::heap::Heap;
use crate::model::program::{HiddenIn, StatedSize};
use crate::model::units::Bytes;

#[derive(Clone, Debug, Default)]
pub struct Sizing {
    pub settings: Settings,
    pub reasons: Vec<Reason>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    NoSamples,
    HarmfulLimit(Harm),
    HarmfulRequest(Harm),
    Trend(Trend),
    Killed(Vec<Death>),
    NodeRanOut(Vec<Death>),
    KilledAtLowerLimit(Vec<Death>),
    DeathsStopped(Vec<Death>),
    Outlier(Outlier),
    /// What came before raises nothing.
    DifferentUntil(Timestamp),
    HeapDoesNotFit(Heap),
    HeapMayBeHidden(HiddenIn),

    RequestRaised(Basis),
    RequestCut(Basis),
    RequestFits(Basis),
    RequestNotCut(Objection),
    FollowsRequest,
    CacheFillsAnyRoom {
        unreclaimable: Bytes,
    },
    SharedMemoryHidden,

    LimitTooClose {
        peak: Bytes,
    },
    FillsAnyLimit {
        peak: Bytes,
    },
    OutgrowsLimit {
        peak: Bytes,
    },
    RereadsCache,
    /// By `--limits keep`.
    LimitKept {
        needed: Bytes,
    },
    Tightened {
        peak: Bytes,
    },
    TightEnough {
        peak: Bytes,
    },
    NotTightened(Objection),

    /// `request` is what `--allow-burstable` would give.
    StaysGuaranteed {
        request: Bytes,
    },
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

/// The working set that decides a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Usual(Bytes),
    Peak(Bytes),
    Now(Bytes),
    /// The usual one, with what a heap that follows the limit gains from a higher one.
    LargerHeap(Bytes),
    /// The peak of all but the outlier.
    OtherPods(Bytes),
    /// A size in its own arguments, such as that of a buffer which it may yet fill.
    Stated(Bytes),
    ScalePoint(Bytes),
    /// When its node ran out.
    BeforeDeath(Bytes),
    /// The request before a change that did harm.
    BeforeChange(Bytes),
}

/// Why a figure isn't lowered.
#[derive(Clone, Debug, PartialEq)]
pub enum Objection {
    Lacks(Lack),
    NoStart,
    KillsUnseen,
    NoManifest,
    HeapFollows(Heap),
    HasFollowed,
    Cache,
    StatedSize(StatedSize),
    NodeRanOut,
    /// At an earlier time, or with its cache.
    NeededMore(Basis),
    /// It still grows, or it died before it showed what it needs.
    PeakUnknown,
}

/// From the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    HarmfulChange,
    Killed,
    Evicted,
    Leak,
    HeapDoesNotFit,
    NearLimit,
    DoesNotFit,
    ScalesTooLate,
    StuckHpa,
    AboveRequest,
}

impl Basis {
    pub fn amount(self) -> Bytes {
        let (Self::Usual(amount)
        | Self::Peak(amount)
        | Self::Now(amount)
        | Self::LargerHeap(amount)
        | Self::OtherPods(amount)
        | Self::Stated(amount)
        | Self::ScalePoint(amount)
        | Self::BeforeChange(amount)
        | Self::BeforeDeath(amount)) = self;
        amount
    }
}

impl Reason {
    pub fn risk(&self) -> Option<Risk> {
        match self {
            Self::HarmfulLimit(_) | Self::HarmfulRequest(_) => Some(Risk::HarmfulChange),
            Self::Killed(_) => Some(Risk::Killed),
            Self::NodeRanOut(all) if all.iter().any(|each| each.cause.is_oom_kill()) => {
                Some(Risk::Killed)
            }
            Self::NodeRanOut(_) => Some(Risk::Evicted),
            Self::Trend(Trend::Leak { .. }) => Some(Risk::Leak),
            Self::HeapDoesNotFit(_) => Some(Risk::HeapDoesNotFit),
            Self::LimitTooClose { .. } | Self::OutgrowsLimit { .. } => Some(Risk::NearLimit),
            Self::Bounded { is_short: true, .. } => Some(Risk::DoesNotFit),
            _ => None,
        }
    }

    /// Whether it tells how the request was chosen.
    pub fn is_about_request(&self) -> bool {
        matches!(
            self,
            Self::RequestRaised(_)
                | Self::RequestCut(_)
                | Self::RequestFits(_)
                | Self::RequestNotCut(_)
        )
    }
}
