//! A store's answers, by the object that each series is about.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::facts::{Fact, HPA_LABEL, HPA_MAX};
use crate::model::meta::Key;
use crate::model::series::Series;
use crate::model::units::Bytes;

/// By namespace and name. Objects of different kinds may share a row, since they share no facts.
#[derive(Default)]
pub struct Table(BTreeMap<Key, Row>);

/// The series of one pod, HPA or workload.
#[derive(Default)]
pub struct Row(Vec<(Fact, Vec<Series>)>);

/// Labels that a series must have.
pub type Filter<'a> = &'a [(&'a str, &'a str)];

impl Table {
    pub fn add(&mut self, fact: Fact, answer: Vec<Series>) {
        for series in answer {
            let (namespace, name) = (series.label("namespace"), series.label(fact.subject));
            let key = (namespace.to_owned(), name.to_owned());
            self.0.entry(key).or_default().add(fact, series);
        }
    }

    /// Empty for an object that has no series.
    pub fn row(&self, namespace: &str, name: &str) -> &Row {
        static EMPTY: Row = Row(Vec::new());
        let key = (namespace.to_owned(), name.to_owned());
        self.0.get(&key).unwrap_or(&EMPTY)
    }

    pub fn rows(&self) -> impl Iterator<Item = (&Key, &Row)> {
        self.0.iter()
    }

    /// The operators put the container of kube-state-metrics on each series that names none. An HPA's metric would seem
    /// to be about that container, but its maximum has the label too, and is about none.
    pub fn drop_stray_containers(&mut self) {
        for row in self.0.values_mut() {
            let maxima = row.of(HPA_MAX).iter();
            let strays = Vec::from_iter(
                maxima.filter_map(|series| series.labels.get("container").map(str::to_owned)),
            );
            let of_hpa = row
                .0
                .iter_mut()
                .filter(|(fact, _)| fact.subject == HPA_LABEL);
            for series in of_hpa.flat_map(|(_, all)| all) {
                series.labels.retain(|name, value| {
                    name != "container" || strays.iter().all(|stray| stray != value)
                });
            }
        }
    }

    pub fn has(&self, fact: Fact) -> bool {
        self.0.values().any(|row| row.has(fact))
    }
}

impl Row {
    fn add(&mut self, fact: Fact, series: Series) {
        match self.0.iter_mut().find(|(known, _)| *known == fact) {
            Some((_, all)) => all.push(series),
            None => self.0.push((fact, vec![series])),
        }
    }

    pub fn of(&self, fact: Fact) -> &[Series] {
        let found = self.0.iter().find(|(known, _)| *known == fact);
        found.map_or(&[], |(_, all)| all)
    }

    pub fn has(&self, fact: Fact) -> bool {
        !self.of(fact).is_empty()
    }

    pub fn all(&self, fact: Fact, filter: Filter<'_>) -> Vec<&Series> {
        let has_labels = |series: &&Series| {
            let mut labels = filter.iter();
            labels.all(|(name, text)| series.label(name) == *text)
        };
        self.of(fact).iter().filter(has_labels).collect()
    }

    /// Two jobs may scrape the same thing. Taking one of their series, and never a sum, counts it once.
    /// It is the first of those that were seen last.
    pub fn one(&self, fact: Fact, filter: Filter<'_>) -> Option<&Series> {
        let all = self.all(fact, filter).into_iter().rev();
        all.max_by_key(|series| series.samples.last().map(|sample| sample.millis))
    }

    /// The newest.
    pub fn value(&self, fact: Fact, filter: Filter<'_>) -> Option<f64> {
        self.one(fact, filter).and_then(last_value)
    }

    pub fn bytes(&self, fact: Fact, filter: Filter<'_>) -> Option<Bytes> {
        self.value(fact, filter).map(bytes)
    }

    /// For a series whose value is in Unix seconds.
    pub fn time(&self, fact: Fact, filter: Filter<'_>) -> Option<Timestamp> {
        Timestamp::from_second(self.value(fact, filter)? as i64).ok()
    }

    /// kube-state-metrics has a series for each value of such a label, and sets one of them to 1.
    pub fn state(&self, fact: Fact, filter: Filter<'_>, label: &str) -> Option<&str> {
        let mut all = self.all(fact, filter).into_iter();
        let set = all.find(|series| last_value(series) == Some(1.0))?;
        Some(set.label(label))
    }

    /// From the first of these facts that has it.
    pub fn label(&self, facts: &[Fact], label: &str) -> Option<&str> {
        let all = facts.iter().flat_map(|&fact| self.of(fact));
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
