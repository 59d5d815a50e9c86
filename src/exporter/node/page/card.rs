//! One thing that is wrong, as the page shows it.

use crate::report::chart::model::Chart;

/// In the order of the page: what happens next comes before what has happened.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Evicting,
    HeadingForEviction,
    HeadingForLimit,
    NearEviction,
    NodeCondition,
    CrashLoop,
    NearLimit,
    Evicted,
    Killed,
    Failed,
    Cordoned,
    Growing,
    EvictedEarlier,
    KilledEarlier,
    HeapTooLarge,
}

/// A container, a pod with no container's name, or with no name at all, the node.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Name {
    /// `namespace/pod`.
    pub pod: String,
    pub container: String,
}

pub struct Problem {
    pub kind: Kind,
    pub name: Name,
    pub what: String,
    pub remedy: String,
    pub trend: Option<Chart>,
    pub seconds_left: Option<u64>,
    /// Whether it has a row to link to, and whether its pod is still on the node.
    pub has_row: bool,
    pub is_gone: bool,
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Evicting => "Evicting pods",
            Self::HeadingForEviction => "Heading for eviction",
            Self::HeadingForLimit => "Heading for its limit",
            Self::NearEviction => "Near eviction",
            Self::NodeCondition => "Node in trouble",
            Self::CrashLoop => "Crash loop",
            Self::NearLimit => "Near its limit",
            Self::Evicted | Self::EvictedEarlier => "Evicted",
            Self::Killed | Self::KilledEarlier => "OOM-killed",
            Self::Failed => "Failed",
            Self::Cordoned => "Cordoned",
            Self::Growing => "Growing",
            Self::HeapTooLarge => "Heap too large",
        }
    }

    pub fn class(self) -> &'static str {
        if self <= Self::Killed {
            "urgent"
        } else {
            "caution"
        }
    }

    pub fn is_countdown(self) -> bool {
        matches!(self, Self::HeadingForEviction | Self::HeadingForLimit)
    }
}

impl Name {
    pub fn new([namespace, pod, container]: [&str; 3]) -> Self {
        let pod = if pod.is_empty() {
            String::new()
        } else {
            format!("{namespace}/{pod}")
        };
        Self {
            pod,
            container: container.to_owned(),
        }
    }

    /// What the page's script finds a row by, and what the filter searches.
    pub fn key(&self) -> String {
        format!("{} {}", self.pod, self.container).trim().to_owned()
    }
}

impl Problem {
    pub fn new(kind: Kind, name: Name, what: String, remedy: impl Into<String>) -> Self {
        Self {
            kind,
            name,
            what,
            remedy: remedy.into(),
            trend: None,
            seconds_left: None,
            has_row: false,
            is_gone: false,
        }
    }

    /// The least comes first. Countdowns of both kinds go by their time.
    pub fn place(&self) -> (Kind, Option<u64>) {
        if self.kind.is_countdown() {
            return (Kind::HeadingForEviction, self.seconds_left);
        }
        (self.kind, self.seconds_left)
    }
}
