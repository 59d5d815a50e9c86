//! A store's answers, by the object that each series is about.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::try_join_all;
use jiff::Timestamp;

use crate::model::meta::Key;
use crate::model::series::Series;
use crate::model::units::Bytes;
use crate::sources::prometheus::{Prometheus, PrometheusError};

/// By namespace and name.
#[derive(Default)]
pub struct Table(BTreeMap<Key, Row>);

/// The series of one pod, HPA or workload, by metric.
#[derive(Default)]
pub struct Row(HashMap<&'static str, Vec<Series>>);

/// Labels that a series must have.
pub type Filter<'a> = &'a [(&'a str, &'a str)];

impl Table {
    /// Each query is the name to keep its answer under, and its PromQL. The label `subject` names the objects.
    pub async fn at(
        store: &Prometheus,
        moment: Timestamp,
        subject: &str,
        queries: Vec<(&'static str, String)>,
    ) -> Result<Self, PrometheusError> {
        let asked = queries
            .iter()
            .map(|(_, query)| store.instant(query, moment));
        let answers = try_join_all(asked).await?;
        let mut table = Self::default();
        for ((metric, _), answer) in queries.iter().zip(answers) {
            table.add(metric, subject, answer);
        }
        Ok(table)
    }

    pub fn add(&mut self, metric: &'static str, subject: &str, answer: Vec<Series>) {
        for series in answer {
            let (namespace, name) = (series.label("namespace"), series.label(subject));
            let row = self.0.entry((namespace.to_owned(), name.to_owned()));
            row.or_default().0.entry(metric).or_default().push(series);
        }
    }

    pub fn get(&self, key: &Key) -> Option<&Row> {
        self.0.get(key)
    }

    pub fn rows(&self) -> impl Iterator<Item = (&Key, &Row)> {
        self.0.iter()
    }

    pub fn has(&self, metric: &str) -> bool {
        self.0.values().any(|row| row.has(metric))
    }
}

impl Row {
    pub fn has(&self, metric: &str) -> bool {
        self.0.contains_key(metric)
    }

    pub fn all<'a>(&'a self, metric: &str, filter: Filter<'_>) -> Vec<&'a Series> {
        let mut all = Vec::from_iter(self.0.get(metric).into_iter().flatten());
        all.retain(|series| {
            filter
                .iter()
                .all(|(name, text)| series.label(name) == *text)
        });
        all
    }

    /// Two jobs may scrape the same thing. Taking one of their series, and never a sum, counts it once.
    pub fn one(&self, metric: &str, filter: Filter<'_>) -> Option<&Series> {
        self.all(metric, filter).first().copied()
    }

    pub fn value(&self, metric: &str, filter: Filter<'_>) -> Option<f64> {
        self.one(metric, filter).and_then(last_value)
    }

    pub fn bytes(&self, metric: &str, filter: Filter<'_>) -> Option<Bytes> {
        self.value(metric, filter).map(bytes)
    }

    /// For a series whose value is in Unix seconds.
    pub fn time(&self, metric: &str, filter: Filter<'_>) -> Option<Timestamp> {
        Timestamp::from_second(self.value(metric, filter)? as i64).ok()
    }

    /// kube-state-metrics has a series for each value of such a label, and sets one of them to 1.
    pub fn state(&self, metric: &str, filter: Filter<'_>, label: &str) -> Option<&str> {
        let mut all = self.all(metric, filter).into_iter();
        let set = all.find(|series| last_value(series) == Some(1.0))?;
        Some(set.label(label))
    }

    /// From the first of these metrics that has it.
    pub fn label(&self, metrics: &[&str], label: &str) -> Option<&str> {
        let all = metrics.iter().flat_map(|metric| self.all(metric, &[]));
        all.map(|series| series.label(label))
            .find(|text| !text.is_empty())
    }
}

pub fn last_value(series: &Series) -> Option<f64> {
    series.samples.last().map(|sample| sample.value)
}

pub fn bytes(value: f64) -> Bytes {
    Bytes(value as u64)
}
