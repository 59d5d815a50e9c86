//! Finds each metric's values in the files, and notes what stands in for those that are missing.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::{MetricFailure, MetricReading, MetricValues, Unobserved};
use crate::hpa::controller::pods::{adapter_values, resource_values};
use crate::hpa::explain::situation::{Assumption, Situation};
use crate::model::hpa::{Identifier, Metric, Source};
use crate::model::pod::{Phase, Pod, Readiness};
use crate::model::usage::{MetricValue, PodMetrics};
use crate::sources::autoscalers::usage::NamespaceUsage;

/// The replies of the custom and external metrics APIs. Metric names are part of a URL's path, which some adapters
/// fold to lower case, so they are in lower case here.
#[derive(Default)]
pub struct AdapterValues<'a> {
    custom: HashMap<String, Vec<&'a MetricValue>>,
    /// By metric and object.
    of_object: HashMap<(String, &'a str), Vec<&'a MetricValue>>,
    external: HashMap<String, Vec<&'a MetricValue>>,
}

impl<'a> AdapterValues<'a> {
    pub fn new(custom: &'a [MetricValue], external: &'a [MetricValue]) -> Self {
        let mut all = Self::default();
        for value in custom {
            let name = value.name().to_lowercase();
            all.custom.entry(name.clone()).or_default().push(value);
            all.of_object
                .entry((name, &value.described_object.name))
                .or_default()
                .push(value);
        }
        for value in external {
            all.external
                .entry(value.name().to_lowercase())
                .or_default()
                .push(value);
        }
        all
    }

    fn find(&self, situation: &Situation, source: &Source) -> Vec<MetricValue> {
        let name = source.name().to_lowercase();
        let describing = |object| listed(self.of_object.get(&(name.clone(), object)));
        let (kind, mut found) = match source {
            Source::External(metric) => return self.external(&name, metric),
            Source::Object(_, object) => (&*object.kind, describing(&*object.name)),
            _ if situation.pods.is_empty() => ("Pod", listed(self.custom.get(&name))),
            _ => {
                let pods = situation.pods.iter();
                ("Pod", pods.flat_map(|pod| describing(&pod.name)).collect())
            }
        };
        found.retain(|value| {
            let object = &value.described_object;
            object.kind == kind
                && (object.namespace.is_empty() || object.namespace == situation.hpa.namespace)
        });
        if !source.is_per_pod() {
            found.truncate(1);
        }
        found
    }

    fn external(&self, name: &str, metric: &Identifier) -> Vec<MetricValue> {
        let mut named = listed(self.external.get(name));
        named.retain(|value| match &value.metric_labels {
            Some(labels) if !labels.is_empty() => metric.selector.matches(labels),
            // Some adapters apply the selector and return no labels.
            _ => true,
        });
        named
    }
}

fn listed(values: Option<&Vec<&MetricValue>>) -> Vec<MetricValue> {
    values.into_iter().flatten().copied().cloned().collect()
}

pub struct SavedValues<'a> {
    pub usage: &'a NamespaceUsage<'a>,
    pub adapters: &'a AdapterValues<'a>,
    pub flags: &'a Flags,
}

impl SavedValues<'_> {
    pub fn fill(&self, situation: &mut Situation) {
        let hpa = Arc::clone(&situation.hpa);
        let has_pods = !situation.pods.is_empty();
        let metrics = if has_pods {
            self.usage.of(situation)
        } else {
            self.usage.without_pods(&hpa.target, situation.selector())
        };
        if let Some(container) = injected_container(situation, &metrics) {
            situation
                .assumptions
                .push(Assumption::InjectedContainer(container));
            situation.template = None;
        }
        for (index, metric) in hpa.metrics.iter().enumerate() {
            let mut reading = self.reading(situation, &metric.source, &metrics);
            if let Ok(values) = &reading
                && let Some(percentage) =
                    percentage_for_want_of_a_request(situation, metric, values)
            {
                let because = Unobserved::NoRequestInInput;
                situation.assumptions.push(Assumption::ValueFromStatus {
                    metric: index,
                    because,
                });
                reading = Ok(percentage);
            }
            situation.add_reading(metric, reading, self.flags.version);
        }
        if situation.scale.is_ok()
            && situation.selector().is_none()
            && (has_pods || !metrics.is_empty())
        {
            situation.assumptions.push(Assumption::PodsByName);
        }
        if !has_pods && situation.readings.iter().any(Result::is_ok) {
            situation.assumptions.push(Assumption::AllPodsReady);
        }
    }

    fn reading(
        &self,
        situation: &Situation,
        source: &Source,
        metrics: &[&PodMetrics],
    ) -> MetricReading {
        match source {
            Source::Unknown(name) => Err(MetricFailure::UnknownType(name.clone()).into()),
            Source::Resource { .. } if lacks_resource(metrics, source) => {
                Err(Unobserved::NoUsageInInput.into())
            }
            Source::Resource { .. } => {
                let pods = real_or_supposed_pods(
                    situation,
                    metrics.iter().map(|each| &each.metadata.name),
                );
                resource_values(source, &pods, metrics, situation.now, self.flags)
            }
            Source::Pods(_) | Source::Object(..) | Source::External(_) => {
                self.adapter_reading(situation, source)
            }
        }
    }

    fn adapter_reading(&self, situation: &Situation, source: &Source) -> MetricReading {
        let values = self.adapters.find(situation, source);
        if values.is_empty() {
            return Err(Unobserved::NoUsageInInput.into());
        }
        let pods = real_or_supposed_pods(
            situation,
            values.iter().map(|value| &value.described_object.name),
        );
        let mut found = adapter_values(source, &pods, &values, self.flags)?;
        if let (MetricValues::Total { ready_pods, .. }, Ok(scale)) = (&mut found, &situation.scale)
            && situation.pods.is_empty()
        {
            *ready_pods = scale.replicas;
        }
        Ok(found)
    }
}

/// Cgroups have no CPU usage, and a store may have kept only one of the two.
fn lacks_resource(metrics: &[&PodMetrics], source: &Source) -> bool {
    let Some(resource) = source.resource() else {
        return false;
    };
    let mut containers = metrics.iter().flat_map(|pod| &pod.containers);
    containers.all(|container| container.usage.get(resource).is_none())
}

/// The status's percentage with the files' usage, where the files have no spec to tell the request.
fn percentage_for_want_of_a_request(
    situation: &Situation,
    metric: &Metric,
    values: &MetricValues,
) -> Option<MetricValues> {
    if !situation.specs().is_empty() {
        return None;
    }
    let MetricValues::Percentage {
        pods, utilization, ..
    } = situation.values_in_status(metric)?
    else {
        return None;
    };
    Some(MetricValues::Percentage {
        pods,
        utilization,
        average: values.average_usage(),
    })
}

/// One that has usage and is not in the template, where only the template tells the request of the whole pod.
fn injected_container(situation: &Situation, metrics: &[&PodMetrics]) -> Option<String> {
    let mut own = situation.hpa.metrics.iter();
    let needs_whole_request =
        own.any(|metric| metric.is_by_request() && metric.source.container().is_none());
    if !situation.pods.is_empty() || !needs_whole_request {
        return None;
    }
    let declared = &situation.template.as_ref()?.containers;
    let mut measured = metrics
        .iter()
        .flat_map(|pod| &pod.containers)
        .map(|container| &container.name);
    measured
        .find(|&name| declared.iter().all(|container| container.name != *name))
        .cloned()
}

fn real_or_supposed_pods<'a>(
    situation: &Situation,
    names: impl Iterator<Item = &'a String>,
) -> Vec<Arc<Pod>> {
    if situation.pods.is_empty() {
        names.map(|name| supposed_pod(situation, name)).collect()
    } else {
        situation.pods.clone()
    }
}

/// A ready pod that has long been running, made from the template if there is one.
fn supposed_pod(situation: &Situation, name: &str) -> Arc<Pod> {
    Arc::new(Pod {
        name: name.to_owned(),
        workload: situation.hpa.target.workload(),
        phase: Phase::Running,
        start_time: Some(Timestamp::UNIX_EPOCH),
        ready: Some(Readiness {
            is_ready: Some(true),
            since: Timestamp::UNIX_EPOCH,
        }),
        ..situation.template.as_deref().cloned().unwrap_or_default()
    })
}
