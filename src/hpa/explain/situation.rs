//! All that is known of one HPA at one moment.

use std::sync::Arc;

use jiff::Timestamp;

use crate::hpa::controller::flags::Version;
use crate::hpa::controller::observation::{
    MetricReading, MetricValues, NoValue, Observation, Selection, SourceError, Unobserved,
};
use crate::hpa::controller::pods::calculate_request;
use crate::hpa::spread::Spread;
use crate::model::hpa::{Hpa, Source};
use crate::model::neighbours::{HpaEvent, LimitRange, ScaledObject, Vpa};
use crate::model::pod::Pod;
use crate::model::scale::Scale;
use crate::model::selector::Selector;
use crate::model::units::Milli;
use crate::model::workload::Workload;

#[derive(Clone)]
pub struct Situation {
    pub hpa: Arc<Hpa>,
    pub scale: Result<Scale, NoTarget>,
    pub pods: Vec<Arc<Pod>>,
    /// The target's pod template, where it is known.
    pub template: Option<Arc<Pod>>,
    pub rivals: Rivals,
    /// One for each of the HPA's metrics.
    pub readings: Vec<MetricReading>,
    pub neighbours: Neighbours,
    pub assumptions: Vec<Assumption>,
    /// None if the input tells no time.
    pub now: Option<Timestamp>,
}

/// Why the target's replicas and pods are unknown.
#[derive(Clone, Debug)]
pub enum NoTarget {
    NotFound,
    /// No API group of that name has its kind.
    NoSuchKind,
    /// The HPA's own status says so.
    Reported(String),
    NotInInput,
    Unreadable(SourceError),
}

impl NoTarget {
    /// Whether the controller can't find it either.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::NotFound | Self::NoSuchKind | Self::Reported(_))
    }
}

/// Other HPAs that select one of the same pods.
#[derive(Clone, Debug, Default)]
pub struct Rivals {
    pub names: Vec<String>,
    /// The HPA's status says that there is one.
    pub is_reported: bool,
}

impl Rivals {
    pub fn exist(&self) -> bool {
        self.is_reported || !self.names.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Neighbours {
    pub vpas: Vec<Arc<Vpa>>,
    pub limit_ranges: Arc<[LimitRange]>,
    /// Those with the same target. One of them may own the HPA.
    pub scaled_objects: Vec<Arc<ScaledObject>>,
    /// Helm hooks that the selector matches, and that are not running.
    pub helm_hooks: Vec<String>,
    /// Other workloads whose pods the selector matches.
    pub overlapping: Vec<Workload>,
    /// The replicas that each apply of the target's manifest sets.
    pub pinned_replicas: Option<i32>,
    /// The latest last.
    pub events: Vec<HpaEvent>,
}

/// What stands in for something that is missing.
#[derive(Clone, Debug)]
pub enum Assumption {
    OtherNamespacesLeftOut(Vec<String>),
    /// The template lacks this container, which has usage.
    InjectedContainer(String),
    PodsByName,
    AllPodsReady,
    /// `metric` is an index.
    ValueFromStatus {
        metric: usize,
        because: Unobserved,
    },
    ReplicasFromStatus(SourceError),
    MadeByKeda,
    TemplateFrom(Workload),
    DefaultRequests {
        limit_range: String,
        containers: Vec<String>,
    },
    WhatIf,
    /// The console's view is still that of the running pods.
    WhatIfBesideConsole,
    WhatIfHpa {
        max_replicas: i32,
    },
}

impl Assumption {
    pub fn is_what_if(&self) -> bool {
        matches!(
            self,
            Self::WhatIf | Self::WhatIfBesideConsole | Self::WhatIfHpa { .. }
        )
    }
}

impl Situation {
    pub fn new(hpa: Arc<Hpa>, scale: Result<Scale, NoTarget>, now: Option<Timestamp>) -> Self {
        Self {
            hpa,
            scale,
            pods: Vec::new(),
            template: None,
            rivals: Rivals::default(),
            readings: Vec::new(),
            neighbours: Neighbours::default(),
            assumptions: Vec::new(),
            now,
        }
    }

    /// In the target's spec. None if the target is unknown.
    pub fn replicas(&self) -> Option<i32> {
        Some(self.scale.as_ref().ok()?.replicas)
    }

    pub fn selector(&self) -> Option<&Selector> {
        self.scale.as_ref().ok()?.selector.as_ref()
    }

    /// None if the target is unknown.
    pub fn observation(&self) -> Option<Observation<'_>> {
        let scale = self.scale.as_ref().ok()?;
        let selection = if self.selector().is_some_and(Selector::selects_all) {
            Selection::Invalid
        } else if self.rivals.exist() {
            Selection::Ambiguous
        } else {
            Selection::Valid
        };
        Some(Observation {
            replicas: scale.replicas,
            status_replicas: scale.status_replicas,
            selection,
            readings: &self.readings,
        })
    }

    /// The time to give the controller. Where none is known, only differences from it matter.
    pub fn sync_time(&self) -> Timestamp {
        self.now.unwrap_or(Timestamp::UNIX_EPOCH)
    }

    pub fn values(&self, index: usize) -> Option<&MetricValues> {
        self.readings.get(index)?.as_ref().ok()
    }

    /// The mean usage behind the first metric on memory.
    pub fn memory_per_pod(&self) -> Option<Milli> {
        self.values(self.hpa.memory_metric()?)?.average_usage()
    }

    /// KEDA's HPA has a minimum of 1 where its ScaledObject has 0, which is the default.
    pub fn keda_may_scale_to_zero(&self) -> bool {
        let Some(owner) = &self.hpa.scaled_object else {
            return false;
        };
        let mut objects = self.neighbours.scaled_objects.iter();
        match objects.find(|object| object.name == *owner) {
            Some(object) => object.min_replica_count == 0,
            None => self.hpa.min_replicas == 1,
        }
    }

    /// The real pods, or for want of them the template.
    pub fn specs(&self) -> &[Arc<Pod>] {
        if self.pods.is_empty() {
            self.template.as_slice()
        } else {
            &self.pods
        }
    }

    /// One that stands for the target's pods.
    pub fn typical_spec(&self) -> Option<&Arc<Pod>> {
        let mut pods = self.pods.iter();
        let own = pods.find(|pod| self.owns(pod) && pod.is_staying());
        own.or(self.specs().first())
    }

    pub fn owns(&self, pod: &Pod) -> bool {
        pod.workload.kind == self.hpa.target.kind && pod.workload.name == self.hpa.target.name
    }

    pub fn declared_request(&self, source: &Source, version: Version) -> Result<Milli, NoValue> {
        let pod = self.typical_spec().ok_or(Unobserved::NoRequestInInput)?;
        calculate_request(pod, source, version)
    }

    /// The same load on `replicas` ready pods.
    pub fn with_replicas(mut self, replicas: i32, spread_of: impl Fn(&Source) -> Spread) -> Self {
        // The pods no longer say anything of the replicas, but one still shows what a pod requests.
        self.template = self.typical_spec().cloned();
        self.pods.clear();
        self.scale = Ok(Scale {
            selector: self.selector().cloned(),
            ..Scale::at(replicas)
        });
        for (metric, reading) in self.hpa.metrics.iter().zip(&mut self.readings) {
            if let Ok(values) = reading {
                *values = spread_of(&metric.source).over(values, replicas);
            }
        }
        self
    }
}
