//! An HPA's past, as a metrics store kept it, on one grid of evenly spaced frames.

pub mod grid;
pub mod pods;
pub mod track;

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use crate::model::history::grid::Grid;
use crate::model::history::pods::{ContainerHistory, PodHistory};
use crate::model::history::track::Track;
use crate::model::hpa::{Hpa, Reference, Source};

#[derive(Clone, Debug)]
pub struct History {
    pub namespace: String,
    pub name: String,
    pub target: Reference,
    pub grid: Grid,
    /// The time between two samples of a container's usage.
    pub sample_seconds: i64,
    /// One for each frame of the grid.
    pub frames: Vec<Frame>,
    /// The replicas at each scrape, which can be closer together than the frames.
    pub counts: Vec<Count>,
    /// The containers that run for a pod's whole life.
    pub containers: Vec<ContainerHistory>,
    /// Dead ones too.
    pub pods: Vec<PodHistory>,
    pub reported: Vec<Reported>,
    pub behavior_origin: BehaviorOrigin,
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    /// None before the HPA was created, and in a gap. Frames with the same settings share one.
    pub spec: Option<Arc<Hpa>>,
    pub replicas: Option<i32>,
    /// The replicas that the HPA found when it last wrote its status.
    pub found_replicas: Option<i32>,
    /// The HPA's ScalingActive condition was false.
    pub lacks_metrics: bool,
    pub ready_pods: u32,
    /// How many rollouts have begun since the first frame.
    pub rollouts: u32,
    /// The share of the pods that the last rollout has yet to replace.
    pub outdated_share: f64,
}

/// The replicas at one scrape.
#[derive(Clone, Copy, Debug)]
pub struct Count {
    pub time: Timestamp,
    /// From the target's spec.
    pub replicas: i32,
    /// What the HPA found at its last sync.
    pub found: Option<i32>,
    /// What the HPA left at its last sync.
    pub desired: Option<i32>,
    /// Whether scrapes are missing just before this one.
    pub follows_gap: bool,
}

/// A metric's value as the HPA's status showed it, in its target's terms: percent, bytes, cores or its own unit.
#[derive(Clone, Debug)]
pub struct Reported {
    pub metric: String,
    pub container: Option<String>,
    pub values: Track,
}

/// kube-state-metrics doesn't export `behavior`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum BehaviorOrigin {
    /// memgap's own series, with any changes.
    Series,
    /// The HPA as it is now.
    Object,
    /// Nothing told it, so the controller's defaults stand in.
    #[serde(rename = "default")]
    Assumed,
}

impl History {
    pub fn spec(&self, frame: usize) -> Option<&Arc<Hpa>> {
        self.frames.get(frame)?.spec.as_ref()
    }

    pub fn last_spec(&self) -> Option<&Arc<Hpa>> {
        let mut specs = self.frames.iter().filter_map(|frame| frame.spec.as_ref());
        specs.next_back()
    }

    /// Whether the HPA and its pods had the same settings throughout.
    pub fn is_unchanged(&self) -> bool {
        let mut specs = self.frames.iter().filter_map(|frame| frame.spec.as_ref());
        let first = specs.next();
        specs.all(|spec| first.is_some_and(|first| Arc::ptr_eq(first, spec)))
            && self.containers.iter().all(ContainerHistory::kept_its_sizes)
    }

    pub fn replicas(&self) -> Track {
        Track::from_fn(self.grid.frames(), |frame| {
            self.frames[frame].replicas.map(f64::from)
        })
    }

    pub fn reported(&self, source: &Source) -> Option<&Track> {
        let named = || {
            let all = self.reported.iter();
            all.filter(|reported| reported.metric == source.name())
        };
        // Before 2.19, kube-state-metrics doesn't say which container a metric is about.
        let found = named()
            .find(|reported| reported.container.as_deref() == source.container())
            .or_else(|| named().find(|reported| reported.container.is_none()))?;
        Some(&found.values)
    }

    /// The containers that a Resource or ContainerResource metric counts.
    pub fn containers_of<'a>(
        &'a self,
        source: &'a Source,
    ) -> impl Iterator<Item = &'a ContainerHistory> {
        self.containers
            .iter()
            .filter(|container| source.counts(&container.name))
    }

    /// What a pod requested of a metric's resource. None if one of its containers requested none.
    pub fn request(&self, source: &Source, frame: usize) -> Option<f64> {
        let resource = source.resource()?;
        let mut total = None;
        for container in self.containers_of(source) {
            if container.exists_at(frame) {
                *total.get_or_insert(0.0) += container.resources.request(resource).get(frame)?;
            }
        }
        total
    }

    /// What the average ready pod used of a metric's resource.
    pub fn usage(&self, source: &Source, frame: usize) -> Option<f64> {
        let resource = source.resource()?;
        self.containers_of(source)
            .filter_map(|container| container.usage(resource).get(frame))
            .reduce(|total, usage| total + usage)
    }
}
