//! A pod's containers as the series last showed them, for a workload whose manifest is unknown.

use std::collections::{BTreeMap, HashMap};

use super::signals::{MEMGAP_LIMIT, Pods};
use crate::model::declared::{Declared, DeclaredContainer};
use crate::model::pod::Role;
use crate::model::quantity::Quantity;
use crate::model::series::{Series, Window};
use crate::model::units::Milli;
use crate::past::history::metrics;
use crate::sources::prometheus::PrometheusError;

const MEMGAP_REQUEST: &str = "memgap_container_request_bytes";
/// A later one wins.
pub const METRICS: [&str; 7] = [
    MEMGAP_REQUEST,
    MEMGAP_LIMIT,
    metrics::REQUESTS,
    metrics::LIMITS,
    metrics::INIT_REQUESTS,
    metrics::INIT_LIMITS,
    metrics::INIT_INFO,
];

/// By pod and then by container.
#[derive(Default)]
pub struct RecordedPods(HashMap<String, BTreeMap<String, DeclaredContainer>>);

impl RecordedPods {
    pub async fn load(pods: Pods<'_>, window: Window) -> Result<Self, PrometheusError> {
        let mut recorded = Self::default();
        for metric in METRICS {
            recorded.add(metric, &pods.daily_values(metric, window).await?);
        }
        Ok(recorded)
    }

    pub fn add(&mut self, metric: &str, all: &[Series]) {
        for series in all {
            let container = self.container(series.label("pod"), series.label("container"));
            let is_init = metric.starts_with("kube_pod_init_");
            if is_init && series.label("restart_policy") == "Always" {
                container.role = Role::Sidecar;
            } else if is_init && container.role == Role::Regular {
                container.role = Role::Init;
            }
            let amounts = match metric {
                MEMGAP_REQUEST | metrics::REQUESTS | metrics::INIT_REQUESTS => {
                    &mut container.resources.requests
                }
                MEMGAP_LIMIT | metrics::LIMITS | metrics::INIT_LIMITS => {
                    &mut container.resources.limits
                }
                _ => continue,
            };
            match series.label("resource") {
                "cpu" => amounts.cpu = last_value(series),
                // memgap's series are all about memory.
                "memory" | "" => amounts.memory = last_value(series),
                _ => {}
            }
        }
    }

    /// `seen` are the containers that had usage, which may have neither a request nor a limit.
    pub fn declared(&self, pod: &str, seen: &[String]) -> Declared {
        let mut containers = self.0.get(pod).cloned().unwrap_or_default();
        for name in seen {
            containers.entry(name.clone()).or_insert_with(|| bare(name));
        }
        Declared {
            containers: containers.into_values().collect(),
            ..Declared::default()
        }
    }

    fn container(&mut self, pod: &str, name: &str) -> &mut DeclaredContainer {
        let containers = self.0.entry(pod.to_owned()).or_default();
        containers
            .entry(name.to_owned())
            .or_insert_with(|| bare(name))
    }
}

fn last_value(series: &Series) -> Option<Quantity> {
    let thousandths = (series.samples.last()?.value * 1000.0).round();
    Some(Quantity::decimal(Milli(thousandths as i128)))
}

fn bare(name: &str) -> DeclaredContainer {
    DeclaredContainer {
        name: name.to_owned(),
        ..DeclaredContainer::default()
    }
}
