//! The settings that a replay runs with at each frame: the recorded ones, or others in their place.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::hpa::changes::{ChangeError, Changes};
use crate::model::history::History;
use crate::model::history::pods::Resources;
use crate::model::history::track::Track;
use crate::model::hpa::{Hpa, Metric, Source};
use crate::model::pod::Pod;
use crate::model::resources::Resource;
use crate::model::units::{Bytes, Milli};

/// Each part holds for the whole window. What it leaves out stays as it was, with its recorded changes.
#[derive(Clone, Debug, Default)]
pub struct Alternative {
    pub hpa: Option<Hpa>,
    pub containers: BTreeMap<String, ContainerChange>,
    /// Applied after `hpa` and `containers`.
    pub changes: Changes,
    /// Each pod's memory limit, all containers together.
    pub pod_limit: Option<Bytes>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ContainerChange {
    pub cpu_request: Option<Milli>,
    pub memory_request: Option<Bytes>,
    pub memory_limit: Limit,
}

#[derive(Clone, Copy, Debug, Default)]
pub enum Limit {
    #[default]
    AsRecorded,
    Unlimited,
    Of(Bytes),
}

#[derive(Clone)]
pub struct Settings {
    /// One for each frame.
    pub specs: Vec<Option<Arc<Hpa>>>,
    /// One for each of the history's containers.
    pub containers: Vec<Resources>,
}

/// A metric that can't be replayed.
#[derive(Clone, Debug, PartialEq)]
pub enum LeftOut {
    NoValues(Source),
    NoRequest(Source),
}

impl Alternative {
    /// This HPA, with the requests and limits that the pods had at the end.
    pub fn with_last_sizes(history: &History, hpa: Hpa) -> Self {
        let bytes = |track: &Track| track.last().map(|amount| Bytes(amount as u64));
        let containers = history.containers.iter().map(|container| {
            let resources = &container.resources;
            let change = ContainerChange {
                cpu_request: resources.cpu_request.last().map(Milli::nearest),
                memory_request: bytes(&resources.memory_request),
                memory_limit: bytes(&resources.memory_limit).map_or(Limit::Unlimited, Limit::Of),
            };
            (container.name.clone(), change)
        });
        Self {
            hpa: Some(hpa),
            containers: containers.collect(),
            ..Self::default()
        }
    }

    /// A request that the template lacks stays as it was, since admission may have given it.
    pub fn set_template(&mut self, template: &Pod) {
        for container in template
            .containers
            .iter()
            .filter(|each| each.role.is_lasting())
        {
            let change = ContainerChange {
                cpu_request: container.requests.get(Resource::Cpu),
                memory_request: container.requests.memory_bytes(),
                memory_limit: container.limit_bytes.map_or(Limit::Unlimited, Limit::Of),
            };
            self.containers.insert(container.name.clone(), change);
        }
    }

    pub fn is_empty(&self) -> bool {
        let has_objects = self.hpa.is_some() || !self.containers.is_empty();
        !has_objects && self.changes.is_empty() && self.pod_limit.is_none()
    }
}

impl Settings {
    pub fn recorded(history: &History) -> Self {
        let containers = history.containers.iter().map(|each| each.resources.clone());
        Self {
            specs: history
                .frames
                .iter()
                .map(|frame| frame.spec.clone())
                .collect(),
            containers: containers.collect(),
        }
    }

    pub fn changed(history: &History, alternative: &Alternative) -> Result<Self, ChangeError> {
        let mut settings = Self::recorded(history);
        for (resources, container) in settings.containers.iter_mut().zip(&history.containers) {
            if let Some(change) = alternative.containers.get(&container.name) {
                let throughout = |value: f64| {
                    Track::from_fn(history.grid.frames(), |frame| {
                        container.exists_at(frame).then_some(value)
                    })
                };
                change.apply(resources, throughout);
            }
        }
        if let Some(limit) = alternative.pod_limit {
            settings.share_out(history, None, limit.as_f64(), |each| &mut each.memory_limit);
        }

        let Some(last) = alternative
            .hpa
            .as_ref()
            .or(history.last_spec().map(AsRef::as_ref))
        else {
            return Ok(settings);
        };
        let mut last = last.clone();
        let chosen = alternative.changes.apply(&mut last)?;
        if let (Some(request), Some(metric)) =
            (alternative.changes.request, last.metrics.get(chosen))
        {
            let resource = metric.source.resource().unwrap_or(Resource::Memory);
            let amount = request.milli_value().units();
            settings.share_out(history, metric.source.container(), amount, |each| {
                each.request_mut(resource)
            });
        }
        map_specs(&mut settings.specs, |recorded| {
            let mut spec = recorded.clone();
            // Earlier settings that the changes don't fit, as without their metric, give way to the last.
            if alternative.hpa.is_some() || alternative.changes.apply(&mut spec).is_err() {
                return last.clone();
            }
            spec
        });
        Ok(settings)
    }

    pub fn last_spec(&self) -> Option<&Arc<Hpa>> {
        self.specs.iter().flatten().next_back()
    }

    /// Takes out the metrics that have no history, which would otherwise block every scale-in, and returns them.
    pub fn drop_metrics_without_history(&mut self, history: &History) -> Vec<LeftOut> {
        let mut left_out = Vec::new();
        map_specs(&mut self.specs, |spec| {
            let mut spec = spec.clone();
            spec.metrics.retain(|metric| {
                let lack = lack_of(history, &self.containers, metric);
                if let Some(lack) = lack.as_ref().filter(|lack| !left_out.contains(*lack)) {
                    left_out.push(lack.clone());
                }
                lack.is_none()
            });
            spec
        });
        left_out
    }

    /// Gives a pod's amount to its containers, or to `only` one, in the proportions that they had.
    fn share_out(
        &mut self,
        history: &History,
        only: Option<&str>,
        amount: f64,
        track_of: impl Fn(&mut Resources) -> &mut Track,
    ) {
        let named = history.containers.iter().zip(&mut self.containers);
        let mut tracks: Vec<_> = named
            .filter(|(container, _)| only.is_none_or(|name| name == container.name))
            .map(|(container, resources)| (container, track_of(resources)))
            .collect();
        for frame in history.grid.frames() {
            let mut present: Vec<_> = tracks
                .iter_mut()
                .filter(|(each, _)| each.exists_at(frame))
                .collect();
            let total: f64 = present
                .iter()
                .filter_map(|(_, track)| track.get(frame))
                .sum();
            let even_share = 1.0 / present.len() as f64;
            for (_, track) in &mut present {
                let own = track.get(frame).unwrap_or(0.0);
                track.set(
                    frame,
                    amount * if total > 0.0 { own / total } else { even_share },
                );
            }
        }
    }
}

impl ContainerChange {
    fn apply(&self, resources: &mut Resources, throughout: impl Fn(f64) -> Track) {
        if let Some(request) = self.cpu_request {
            resources.cpu_request = throughout(request.units());
        }
        if let Some(request) = self.memory_request {
            resources.memory_request = throughout(request.as_f64());
        }
        match self.memory_limit {
            Limit::AsRecorded => {}
            Limit::Unlimited => resources.memory_limit = Track::default(),
            Limit::Of(limit) => resources.memory_limit = throughout(limit.as_f64()),
        }
    }
}

fn map_specs(specs: &mut [Option<Arc<Hpa>>], mut change: impl FnMut(&Hpa) -> Hpa) {
    let mut last: Option<(Arc<Hpa>, Arc<Hpa>)> = None;
    for spec in specs.iter_mut().flatten() {
        let (old, new) = match last {
            Some((old, new)) if Arc::ptr_eq(&old, spec) => (old, new),
            _ => (Arc::clone(spec), Arc::new(change(spec))),
        };
        *spec = Arc::clone(&new);
        last = Some((old, new));
    }
}

fn lack_of(history: &History, resources: &[Resources], metric: &Metric) -> Option<LeftOut> {
    let source = &metric.source;
    let Some(resource) = source.resource() else {
        let has_values = history
            .reported(source)
            .is_some_and(|values| !values.is_empty());
        return (!has_values).then(|| LeftOut::NoValues(source.clone()));
    };
    if history
        .containers_of(source)
        .all(|container| container.usage(resource).is_empty())
    {
        return Some(LeftOut::NoValues(source.clone()));
    }
    let mut counted = history.containers.iter().zip(resources);
    let has_a_request = counted.any(|(container, resources)| {
        source.counts(&container.name) && !resources.request(resource).is_empty()
    });
    (metric.is_by_request() && !has_a_request).then(|| LeftOut::NoRequest(source.clone()))
}
