//! A pod and its containers, as the series that were read of them tell it.

use std::collections::BTreeSet;

use super::facts::{self, Fact};
use super::table::Row;
use crate::model::declared::{Declared, DeclaredContainer};
use crate::model::pod::Role;
use crate::model::quantity::Quantity;
use crate::model::resources::{Amounts, Requirements};
use crate::model::series::Series;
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

    /// As the series last showed them.
    pub fn resources(self) -> Requirements {
        let amount = |fact| {
            Some(Quantity::decimal(Milli(
                (self.value(fact)? * 1000.0).round() as i128,
            )))
        };
        Requirements {
            requests: Amounts {
                cpu: amount(facts::CPU_REQUEST),
                memory: amount(facts::REQUEST).or(amount(facts::OWN_REQUEST)),
            },
            limits: Amounts {
                cpu: amount(facts::CPU_LIMIT),
                memory: amount(facts::OWN_LIMIT).or(amount(facts::LIMIT)),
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
