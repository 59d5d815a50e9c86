//! Series in memory, which answer a query as Prometheus 3 would. They serve `--demo` and the tests.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;

use super::decode;
use super::error::{Notice, Origin, PrometheusError};
use super::matcher::{LabelFilter, Matcher};
use super::query::{Aggregate, Function, Query, Sampling};
use super::store::{Answer, Store};
use crate::model::series::{Sample, Series, Window, millis};
use crate::model::series_labels::SeriesLabels;

const NAME: &str = "__name__";
const LOOKBACK: Duration = Duration::from_secs(300);

pub struct Recording {
    origin: Origin,
    filters: Vec<LabelFilter>,
    by_metric: HashMap<String, Vec<Series>>,
    notices: RefCell<Vec<Notice>>,
}

impl Recording {
    /// Each series has its metric in the label `__name__`.
    pub fn new(name: &str, all: impl IntoIterator<Item = Series>) -> Self {
        let mut by_metric: HashMap<String, Vec<Series>> = HashMap::new();
        for mut series in all {
            series.put_in_order();
            let metric = series.label(NAME).to_owned();
            by_metric.entry(metric).or_default().push(series);
        }
        Self {
            origin: Origin::Url(name.to_owned()),
            filters: Vec::new(),
            by_metric,
            notices: RefCell::default(),
        }
    }

    /// From a saved reply of the query API.
    pub fn open(path: &Path, filters: &[LabelFilter]) -> Result<Self, PrometheusError> {
        let answer = fs::read(path)
            .ok()
            .and_then(|reply| decode::answer(&reply).ok()?);
        let all = answer.ok_or(PrometheusError::BadRecording)?.series;
        Ok(Self {
            filters: filters.to_vec(),
            ..Self::new(&format!("file:{}", path.display()), all)
        })
    }

    fn answer(&self, query: &Query, window: Window) -> Vec<Series> {
        let mut answer = Vec::new();
        for selector in &query.selectors {
            let accepts = selector.predicate();
            let all = self.by_metric.get(selector.metric()).into_iter().flatten();
            for series in all.filter(|series| accepts(series)) {
                let samples = sampled(&series.samples, query, window);
                if !samples.is_empty() {
                    let labels = series.labels.clone();
                    answer.push(Series { labels, samples });
                }
            }
        }
        let keeps_names = match query.sampling {
            Sampling::Raw | Sampling::Newest => true,
            Sampling::Steps { function, .. } => function == Function::Last,
        };
        if keeps_names && query.grouping.is_none() {
            return answer;
        }
        let mut answer = combined(answer, |name| name != NAME, |values| values[0]);
        if let Some((aggregate, labels)) = &query.grouping {
            let keeps = |name: &str| labels.contains(&name);
            answer = combined(answer, keeps, |values| aggregated(*aggregate, values));
        }
        answer
    }
}

impl Store for Recording {
    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn matcher(&self, metric: &str) -> Matcher {
        Matcher::new(metric, &self.filters)
    }

    fn read<'a>(&'a self, query: &'a Query, window: Window) -> LocalBoxFuture<'a, Answer> {
        Box::pin(async move { Ok(self.answer(query, window)) })
    }

    fn note(&self, notice: Notice) {
        let mut notices = self.notices.borrow_mut();
        if !notices.contains(&notice) {
            notices.push(notice);
        }
    }

    fn notices(&self) -> Vec<Notice> {
        self.notices.borrow().clone()
    }
}

fn sampled(samples: &[Sample], query: &Query, window: Window) -> Vec<Sample> {
    let (start, end) = (window.start_millis(), window.end_millis());
    let (start, function, step, range) = match query.sampling {
        Sampling::Raw => return between(samples, start - 1, end).to_vec(),
        Sampling::Newest => (end, Function::Last, LOOKBACK, LOOKBACK),
        Sampling::Steps {
            function,
            step,
            range,
        } => (start, function, step, range),
    };
    let samples = between(samples, start - millis(range), end);
    if samples.is_empty() {
        return Vec::new();
    }
    let at = |time: i64| {
        let value = applied(function, between(samples, time - millis(range), time))?;
        let sample = Sample {
            millis: time,
            value,
        };
        query
            .above
            .is_none_or(|least| value > least)
            .then_some(sample)
    };
    let times = (start..=end).step_by(millis(step).max(1) as usize);
    times.filter_map(at).collect()
}

fn between(samples: &[Sample], after: i64, until: i64) -> &[Sample] {
    let samples = &samples[..samples.partition_point(|sample| sample.millis <= until)];
    &samples[samples.partition_point(|sample| sample.millis <= after)..]
}

fn applied(function: Function, samples: &[Sample]) -> Option<f64> {
    let values = samples.iter().map(|sample| sample.value);
    match function {
        Function::Last => Some(samples.last()?.value),
        Function::Max => values.reduce(f64::max),
        Function::Count => (!samples.is_empty()).then_some(samples.len() as f64),
        Function::Rate => rate(samples),
        Function::LastRate => rate(samples.last_chunk::<2>()?),
    }
}

/// A counter that fell has started again from 0.
fn rate(samples: &[Sample]) -> Option<f64> {
    let [first, .., last] = samples else {
        return None;
    };
    let rises = samples.windows(2).map(|pair| {
        let rise = pair[1].value - pair[0].value;
        if rise < 0.0 { pair[1].value } else { rise }
    });
    Some(rises.sum::<f64>() * 1000.0 / (last.millis - first.millis) as f64)
}

pub(super) fn aggregated(aggregate: Aggregate, values: &[f64]) -> f64 {
    match aggregate {
        Aggregate::Max => values.iter().copied().fold(f64::MIN, f64::max),
        Aggregate::Count => values.len() as f64,
    }
}

/// One series of all that agree in the labels that it `keeps`. `combine` gets their values at one time, in order.
pub(super) fn combined(
    all: Vec<Series>,
    keeps: impl Fn(&str) -> bool,
    combine: impl Fn(&[f64]) -> f64,
) -> Vec<Series> {
    let mut groups: BTreeMap<SeriesLabels, Vec<Sample>> = BTreeMap::new();
    for mut series in all {
        series.labels.retain(|name, _| keeps(name));
        let group = groups.entry(series.labels).or_default();
        group.append(&mut series.samples);
    }
    let one_series = |(labels, mut samples): (SeriesLabels, Vec<Sample>)| {
        samples.sort_by_key(|sample| sample.millis);
        let times = samples.chunk_by(|a, b| a.millis == b.millis);
        let samples = times.map(|same| Sample {
            millis: same[0].millis,
            value: combine(&Vec::from_iter(same.iter().map(|sample| sample.value))),
        });
        let samples = samples.collect();
        Series { labels, samples }
    };
    groups.into_iter().map(one_series).collect()
}
