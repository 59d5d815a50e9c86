//! An HPA's settings at each frame. The series say what they were then, and the object fills in what they lack.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::listing::Listed;
use super::resample::Resampler;
use crate::model::history::track::Track;
use crate::model::history::{BehaviorOrigin, Reported};
use crate::model::hpa::{Hpa, Metric};
use crate::model::series::Series;
use crate::past::behavior::{self, Period};
use crate::past::facts;
use crate::past::hpa_metric::MetricKey;
use crate::past::table::Row;

/// All that can change from frame to frame.
#[derive(PartialEq)]
struct Settings {
    min_replicas: i32,
    max_replicas: i32,
    targets: Vec<Option<f64>>,
    behavior_period: usize,
}

pub struct Specs<'a> {
    hpa: &'a Listed,
    resampler: Resampler,
    min_replicas: Track,
    max_replicas: Track,
    targets: Vec<(MetricKey<'a>, Track)>,
    behaviors: Vec<Period>,
}

impl<'a> Specs<'a> {
    pub fn new(hpa: &'a Listed, row: &'a Row, resampler: Resampler) -> Self {
        Self {
            hpa,
            resampler,
            min_replicas: resampler.nearest(row.of(facts::HPA_MIN)),
            max_replicas: resampler.nearest(row.of(facts::HPA_MAX)),
            targets: by_metric(row.of(facts::HPA_TARGET), resampler),
            behaviors: behavior::periods(row),
        }
    }

    pub fn behavior_origin(&self) -> BehaviorOrigin {
        behavior::origin(&self.behaviors, self.hpa.object.as_ref())
    }

    pub fn at_each_frame(&self) -> Vec<Option<Arc<Hpa>>> {
        let mut specs = Vec::new();
        let mut last: Option<(Settings, Arc<Hpa>)> = None;
        for frame in self.resampler.grid.frames() {
            let Some(settings) = self.settings(frame) else {
                specs.push(None);
                continue;
            };
            let spec = match last {
                Some((old, spec)) if old == settings => spec,
                _ => Arc::new(self.spec(&settings)),
            };
            specs.push(Some(Arc::clone(&spec)));
            last = Some((settings, spec));
        }
        specs
    }

    fn settings(&self, frame: usize) -> Option<Settings> {
        let millis = self.resampler.grid.second(frame) * 1000;
        let begun = self
            .behaviors
            .partition_point(|period| period.from_millis <= millis);
        let targets = self.targets.iter().map(|(_, track)| track.get(frame));
        let usual_min = self.hpa.object.as_ref().map_or(1, |hpa| hpa.min_replicas);
        Some(Settings {
            min_replicas: self
                .min_replicas
                .get(frame)
                .map_or(usual_min, |count| count as i32),
            max_replicas: self.max_replicas.get(frame)? as i32,
            targets: targets.collect(),
            behavior_period: begun.saturating_sub(1),
        })
    }

    fn spec(&self, settings: &Settings) -> Hpa {
        let mut spec = self.hpa.object.clone().unwrap_or_default();
        spec.namespace.clone_from(&self.hpa.namespace);
        spec.name.clone_from(&self.hpa.name);
        spec.target.clone_from(&self.hpa.target);
        spec.status = None;
        spec.min_replicas = settings.min_replicas.min(settings.max_replicas);
        spec.max_replicas = settings.max_replicas;
        if let Some(period) = self.behaviors.get(settings.behavior_period) {
            spec.behavior.clone_from(&period.behavior);
        }
        if !self.targets.is_empty() {
            spec.metrics = self.metrics(settings);
        }
        spec
    }

    fn metrics(&self, settings: &Settings) -> Vec<Metric> {
        let targets = self.targets.iter().zip(&settings.targets);
        let object = self.hpa.object.as_ref();
        targets
            .filter_map(|((key, _), &value)| Some(key.metric("", value?, object)))
            .collect()
    }
}

/// The values in the HPA's status. Beside a percentage it has an average, and only the target's kind is kept.
pub fn reported(row: &Row, specs: &Specs<'_>) -> Vec<Reported> {
    let mut all: Vec<Reported> = Vec::new();
    for (key, values) in by_metric(row.of(facts::HPA_VALUE), specs.resampler) {
        let Some((_, target)) = specs.targets.iter().find(|(other, _)| *other == key) else {
            continue;
        };
        let (metric, container) = (key.name.to_owned(), key.container());
        let known = all
            .iter()
            .position(|other| other.metric == metric && other.container == container);
        let index = known.unwrap_or_else(|| {
            all.push(Reported {
                metric,
                container,
                values: Track::default(),
            });
            all.len() - 1
        });
        for (frame, value) in values.iter() {
            if target.get(frame).is_some() {
                all[index].values.set(frame, value);
            }
        }
    }
    all
}

fn by_metric(all: &[Series], resampler: Resampler) -> Vec<(MetricKey<'_>, Track)> {
    let mut groups: BTreeMap<MetricKey<'_>, Vec<&Series>> = BTreeMap::new();
    for series in all {
        groups
            .entry(MetricKey::of(series))
            .or_default()
            .push(series);
    }
    groups
        .into_iter()
        .map(|(key, series)| (key, resampler.nearest(series)))
        .collect()
}
