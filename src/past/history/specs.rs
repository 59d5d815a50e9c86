//! An HPA's settings at each frame. The series say what they were then, and the object fills in what they lack.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::behavior::{self, Period};
use super::listing::Listed;
use super::resample::Resampler;
use crate::model::history::track::Track;
use crate::model::history::{BehaviorOrigin, Reported};
use crate::model::hpa::{Hpa, Identifier, Metric, Source, Target};
use crate::model::series::Series;
use crate::model::units::Milli;
use crate::past::facts;
use crate::past::table::Row;

/// The labels by which kube-state-metrics tells an HPA's metrics apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct MetricKey<'a> {
    name: &'a str,
    container: &'a str,
    target_type: &'a str,
}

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
        if !self.behaviors.is_empty() {
            BehaviorOrigin::Series
        } else if self.hpa.object.is_some() {
            BehaviorOrigin::Object
        } else {
            BehaviorOrigin::Assumed
        }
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
        let mut metrics = Vec::new();
        for ((key, _), value) in self.targets.iter().zip(&settings.targets) {
            if let Some(value) = *value {
                metrics.push(Metric {
                    source: self.source(*key),
                    target: target(key.target_type, value),
                    reported: None,
                });
            }
        }
        metrics
    }

    /// The series don't say what kind a metric is, nor before kube-state-metrics 2.19 which container it is about.
    fn source(&self, key: MetricKey<'_>) -> Source {
        let known = self.hpa.object.iter().flat_map(|object| &object.metrics);
        let mut named: Vec<&Source> = known.map(|metric| &metric.source).collect();
        named.retain(|source| source.name() == key.name);
        let mut sources = named.iter();
        let exact = sources.find(|source| source.container().unwrap_or_default() == key.container);
        match (exact, named.first()) {
            (Some(&source), _) => source.clone(),
            (None, Some(&source)) if key.container.is_empty() => source.clone(),
            _ if matches!(key.name, "cpu" | "memory") => Source::Resource {
                name: key.name.to_owned(),
                container: key.container(),
            },
            _ => Source::External(Identifier {
                name: key.name.to_owned(),
                ..Identifier::default()
            }),
        }
    }
}

impl MetricKey<'_> {
    fn container(self) -> Option<String> {
        (!self.container.is_empty()).then(|| self.container.to_owned())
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
        let key = MetricKey {
            name: series.label("metric_name"),
            container: series.label("container"),
            target_type: series.label("metric_target_type"),
        };
        groups.entry(key).or_default().push(series);
    }
    groups
        .into_iter()
        .map(|(key, series)| (key, resampler.nearest(series)))
        .collect()
}

fn target(target_type: &str, value: f64) -> Option<Target> {
    let amount = Milli((value * 1000.0).round() as i128);
    match target_type {
        _ if amount <= Milli::ZERO => None,
        "utilization" => Some(Target::Utilization((value as i32).max(1))),
        "average" => Some(Target::AverageValue(amount)),
        "value" => Some(Target::Value(amount)),
        _ => None,
    }
}
