//! A pod and its containers, as the series that were read of them tell it.

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{self, Fact};
use super::table::Row;
use crate::model::declared::{Declared, DeclaredContainer};
use crate::model::pod::Role;
use crate::model::quantity::Quantity;
use crate::model::resources::{Amounts, Requirements};
use crate::model::series::{Series, seconds_to_millis};
use crate::model::units::Milli;

#[derive(Clone, Copy)]
pub struct ContainerPast<'a> {
    pub name: &'a str,
    pub pod: &'a Row,
}

/// A container's memory at one scrape, or its peaks in one step. Each figure is in bytes.
#[derive(Clone, Copy, Default)]
pub struct Memory {
    pub working_set: f64,
    pub rss: Option<f64>,
    pub cache: Option<f64>,
    /// Only memgap's series have it.
    pub measured_unreclaimable: Option<f64>,
}

/// A container's memory request and limit, as one scrape showed them.
#[derive(Clone, Copy, Default)]
pub struct Setting {
    pub millis: i64,
    pub request: Option<f64>,
    pub limit: Option<f64>,
}

/// The series that list a pod's containers.
const DECLARING: [Fact; 6] = [
    facts::RESTARTS,
    facts::INIT_INFO,
    facts::REQUEST,
    facts::CPU_REQUEST,
    facts::LIMIT,
    facts::OWN_WORKING_SET,
];

/// In the order of their names.
pub fn containers(pod: &Row) -> impl Iterator<Item = ContainerPast<'_>> {
    let mut listing = DECLARING.to_vec();
    // Each container of the spec has restarts. cAdvisor also has those that were added for debugging.
    if !pod.has(facts::RESTARTS) {
        listing.extend([facts::WORKING_SET, facts::PEAK_WORKING_SET]);
    }
    let all = listing.into_iter().flat_map(|fact| pod.of(fact));
    let names: BTreeSet<&str> = all.map(|series| series.label("container")).collect();
    names.into_iter().map(|name| ContainerPast { name, pod })
}

/// When each pod of this name started, in Unix milliseconds.
pub fn starts(pod: &Row) -> BTreeSet<i64> {
    times(pod.of(facts::POD_STARTED))
}

fn times<'a>(all: impl IntoIterator<Item = &'a Series>) -> BTreeSet<i64> {
    let samples = all.into_iter().flat_map(|series| &series.samples);
    samples
        .map(|sample| seconds_to_millis(sample.value))
        .collect()
}

/// In place of a manifest.
pub fn declared(pod: &Row) -> Declared {
    let containers = containers(pod).map(|container| DeclaredContainer {
        name: container.name.to_owned(),
        role: container.role(),
        resources: container.resources(),
        ..DeclaredContainer::default()
    });
    Declared {
        containers: containers.collect(),
        ..Declared::default()
    }
}

impl<'a> ContainerPast<'a> {
    pub fn series(self, fact: Fact) -> Vec<&'a Series> {
        self.pod.all(fact, &[("container", self.name)])
    }

    /// The newest.
    pub fn value(self, fact: Fact) -> Option<f64> {
        self.pod.value(fact, &[("container", self.name)])
    }

    /// When each of its runs began, in Unix milliseconds.
    pub fn starts(self) -> BTreeSet<i64> {
        times(self.series(facts::RUN_STARTED))
    }

    /// Oldest first. A scrape that has neither figure is left out, since it may be a gap.
    pub fn settings(self) -> Vec<Setting> {
        let mut by_time: BTreeMap<i64, Setting> = BTreeMap::new();
        for fact in [facts::REQUEST, facts::LIMIT] {
            let mut all = self.series(fact);
            // A pod wins over the one whose name it took.
            all.sort_by_key(|series| series.samples.last().map(|sample| sample.millis));
            for sample in all.into_iter().flat_map(|series| &series.samples) {
                let setting = by_time.entry(sample.millis).or_default();
                setting.millis = sample.millis;
                match fact {
                    facts::REQUEST => setting.request = Some(sample.value),
                    _ => setting.limit = Some(sample.value),
                }
            }
        }
        by_time.into_values().collect()
    }

    /// As the series last showed them.
    pub fn resources(self) -> Requirements {
        let last = self.settings().pop().unwrap_or_default();
        let quantity = |value: Option<f64>| Some(Quantity::decimal(Milli::nearest(value?)));
        Requirements {
            requests: Amounts {
                cpu: quantity(self.value(facts::CPU_REQUEST)),
                memory: quantity(last.request.or(self.value(facts::OWN_REQUEST))),
            },
            limits: Amounts {
                cpu: quantity(self.value(facts::CPU_LIMIT)),
                memory: quantity(self.value(facts::OWN_LIMIT).or(last.limit)),
            },
        }
    }

    pub fn role(self) -> Role {
        let infos = self.series(facts::INIT_INFO);
        if infos
            .iter()
            .any(|info| info.label("restart_policy") == "Always")
        {
            return Role::Sidecar;
        }
        let mut all = DECLARING.into_iter().flat_map(|fact| self.series(fact));
        let is_of_init = |series: &Series| series.label("__name__").starts_with("kube_pod_init_");
        if !infos.is_empty() || all.any(is_of_init) {
            return Role::Init;
        }
        Role::Regular
    }
}

impl Memory {
    /// What only an OOM kill can free. From cAdvisor's figures it is a lower bound: they count shared memory as cache.
    pub fn unreclaimable(self) -> f64 {
        // What isn't cache is more than the RSS: it has the kernel's memory too.
        let without_cache = self.cache.map(|cache| (self.working_set - cache).max(0.0));
        // Sandboxed runtimes report an RSS of 0.
        let rss = self.rss.filter(|&rss| rss > 0.0);
        let estimate = rss.into_iter().chain(without_cache).reduce(f64::max);
        let known = self.measured_unreclaimable.or(estimate);
        known.unwrap_or(self.working_set)
    }
}
