//! Each of an HPA's metrics against its target, over time.

use std::mem::discriminant;

use crate::model::history::History;
use crate::model::history::track::Track;
use crate::model::hpa::{Source, Target};

/// Values are in the target's terms: percent, bytes, cores or the metric's own unit.
pub struct MetricHistory {
    pub source: Source,
    /// The last one. A metric that changed its kind of target has a history for each kind.
    pub last_target: Target,
    pub target: Track,
    /// What the HPA's status showed, or else what the pods' usage gives.
    pub value: Track,
    /// What the pods' usage gives, which can hold a spike that no scrape of the status caught.
    pub measured: Track,
}

impl MetricHistory {
    pub fn all(history: &History) -> Vec<Self> {
        let mut all: Vec<Self> = Vec::new();
        for frame in history.grid.frames() {
            for metric in history.spec(frame).iter().flat_map(|spec| &spec.metrics) {
                let Some(target) = metric.target else {
                    continue;
                };
                let known = all.iter().position(|each| each.is(&metric.source, target));
                let index = known.unwrap_or_else(|| {
                    all.push(Self::new(metric.source.clone(), target));
                    all.len() - 1
                });
                all[index].add(history, frame, target);
            }
        }
        all
    }

    fn new(source: Source, last_target: Target) -> Self {
        Self {
            source,
            last_target,
            target: Track::default(),
            value: Track::default(),
            measured: Track::default(),
        }
    }

    pub fn is(&self, source: &Source, target: Target) -> bool {
        self.source == *source && discriminant(&self.last_target) == discriminant(&target)
    }

    fn add(&mut self, history: &History, frame: usize, target: Target) {
        self.last_target = target;
        self.target.set(frame, amount(target));
        let measured = measured(history, &self.source, target, frame);
        if let Some(measured) = measured {
            self.measured.set(frame, measured);
        }
        // An HPA that has no metrics may keep the last values in its status.
        let reported = match history.reported(&self.source) {
            Some(reported) if !history.frames[frame].lacks_metrics => reported.get(frame),
            _ => None,
        };
        if let Some(value) = reported.or(measured) {
            self.value.set(frame, value);
        }
    }

    /// The value over the target.
    pub fn ratio(&self, frame: usize) -> Option<f64> {
        Some(self.value.get(frame)? / self.target.get(frame)?)
    }
}

/// A target in its own terms.
pub fn amount(target: Target) -> f64 {
    match target {
        Target::Utilization(percent) => percent.into(),
        Target::AverageValue(amount) | Target::Value(amount) => amount.units(),
    }
}

fn measured(history: &History, source: &Source, target: Target, frame: usize) -> Option<f64> {
    let usage = history.usage(source, frame)?;
    if !matches!(target, Target::Utilization(_)) {
        return Some(usage);
    }
    let request = history.request(source, frame)?;
    (request > 0.0).then(|| 100.0 * usage / request)
}
