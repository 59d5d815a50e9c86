//! Changes to a situation that the user supposes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::situation::Situation;
use super::status::with_declared_request;
use crate::hpa::changes::{ChangeError, Changes, check_unit, find_metric};
use crate::hpa::controller::flags::Version;
use crate::hpa::controller::observation::{
    MetricReading, MetricValues, NoValue, PodValue, Unobserved,
};
use crate::hpa::spread::Spread;
use crate::model::hpa::{Current, Hpa, Metric};
use crate::model::quantity::Quantity;
use crate::model::units::Milli;

#[derive(Clone, Debug, Default)]
pub struct WhatIf {
    pub changes: Changes,
    /// For each metric, one amount for every pod or one for each.
    pub usage: Vec<GivenUsage>,
    /// The percentage that the HPA's status shows.
    pub status: Option<i32>,
    /// Whether figures were given that only a memory metric has.
    pub is_about_memory: bool,
    pub replicas: Option<i32>,
}

#[derive(Clone, Debug)]
pub struct GivenUsage {
    /// None for that of the amount before it, or at first, the chosen metric.
    pub metric: Option<String>,
    pub amount: Quantity,
}

impl WhatIf {
    pub fn apply(
        &self,
        mut situation: Situation,
        version: Version,
    ) -> Result<Situation, ChangeError> {
        let hpa = Arc::make_mut(&mut situation.hpa);
        let chosen = self.changes.apply(hpa)?;
        if let Some(metric) = hpa.metrics.get(chosen) {
            self.check_suits(metric)?;
        }
        let usage = self.usage_by_metric(hpa, chosen)?;
        // The status is about things as they are, and not as they are supposed.
        hpa.status = None;
        for index in usage.keys() {
            hpa.metrics[*index].reported = None;
        }
        let Some(metric) = hpa.metrics.get_mut(chosen) else {
            return Ok(situation);
        };
        metric.reported = self.status.map(|percent| Current {
            average_utilization: Some(percent),
            ..Current::default()
        });

        let known_replicas = situation.replicas();
        let Some(replicas) = self
            .replicas
            .or(pods_listed(&situation, &usage))
            .or(known_replicas)
        else {
            return Ok(situation);
        };
        if Some(replicas) != known_replicas {
            situation = situation.with_replicas(replicas, Spread::usual_for);
        }
        for (&index, amounts) in &usage {
            situation.readings[index] =
                Ok(with_usage(&situation, index, amounts, replicas, version));
        }
        if chosen < situation.readings.len() {
            situation.readings[chosen] = self.with_request_and_status(
                &situation,
                chosen,
                usage.contains_key(&chosen),
                version,
            );
        }
        Ok(situation)
    }

    fn usage_by_metric(
        &self,
        hpa: &Hpa,
        chosen: usize,
    ) -> Result<BTreeMap<usize, Vec<Milli>>, ChangeError> {
        let mut by_metric: BTreeMap<usize, Vec<Milli>> = BTreeMap::new();
        let mut index = chosen;
        for usage in &self.usage {
            if let Some(name) = &usage.metric {
                index =
                    find_metric(hpa, name).map_err(|known| ChangeError::NoSuchMetricForUsage {
                        wanted: name.clone(),
                        known,
                    })?;
            }
            if let Some(metric) = hpa.metrics.get(index) {
                check_unit(usage.amount, &metric.source)?;
                by_metric
                    .entry(index)
                    .or_default()
                    .push(usage.amount.milli_value());
            }
        }
        Ok(by_metric)
    }

    fn check_suits(&self, metric: &Metric) -> Result<(), ChangeError> {
        let name = metric.source.name().to_owned();
        if self.is_about_memory && !metric.source.is_memory() {
            return Err(ChangeError::NotMemory(name));
        }
        if self.status.is_some() && metric.source.resource().is_none() {
            return Err(ChangeError::NotAResource(name));
        }
        Ok(())
    }

    fn with_request_and_status(
        &self,
        situation: &Situation,
        index: usize,
        has_usage: bool,
        version: Version,
    ) -> MetricReading {
        let request = self.changes.request.map(Quantity::milli_value);
        // Any two of the percentage, the usage and the request give the third.
        if let Some(utilization) = self.status
            && (request.is_none() || !has_usage)
        {
            let pods = situation.replicas().unwrap_or(0);
            let average = match request {
                Some(_) => None,
                None => situation
                    .values(index)
                    .and_then(MetricValues::average_usage),
            };
            let request = request.or(known_request(situation, index, version).ok());
            return Ok(with_declared_request(
                MetricValues::Percentage {
                    pods,
                    utilization,
                    average,
                },
                request,
            ));
        }
        let mut values = situation.readings[index].clone()?;
        // A percentage can't be measured against another request or an amount, but the usage behind it can.
        if let MetricValues::Percentage { pods, average, .. } = values
            && (request.is_some() || !situation.hpa.metrics[index].is_by_request())
        {
            let usage = average.ok_or(Unobserved::OnlyAPercentage)?;
            let no_request = Err(Unobserved::NoRequestInInput.into());
            values = MetricValues::alike(pods, usage, no_request);
        }
        if let (MetricValues::Pods(pods), Some(request)) = (&mut values, request) {
            for pod in pods {
                pod.request = Ok(request);
                pod.containers.clear();
            }
        }
        Ok(values)
    }
}

/// The length of a list of usages, unless it just restates the pods that have values.
fn pods_listed(situation: &Situation, usage: &BTreeMap<usize, Vec<Milli>>) -> Option<i32> {
    for (&index, amounts) in usage {
        let is_per_pod = situation.hpa.metrics[index].source.is_per_pod();
        if is_per_pod
            && amounts.len() > 1
            && amounts.len() != measured_pods(situation.values(index))
        {
            return i32::try_from(amounts.len()).ok();
        }
    }
    None
}

fn measured_pods(values: Option<&MetricValues>) -> usize {
    let pods = values.map(MetricValues::pods).unwrap_or_default();
    pods.iter().filter(|pod| pod.usage.is_some()).count()
}

fn known_request(situation: &Situation, index: usize, version: Version) -> Result<Milli, NoValue> {
    match situation.values(index).map(MetricValues::average_request) {
        Some(Ok(request)) => Ok(request),
        _ => situation.declared_request(&situation.hpa.metrics[index].source, version),
    }
}

/// Real pods keep their names, requests and groups.
fn with_usage(
    situation: &Situation,
    index: usize,
    amounts: &[Milli],
    replicas: i32,
    version: Version,
) -> MetricValues {
    let known = situation.values(index);
    if !situation.hpa.metrics[index].source.is_per_pod() {
        let ready_pods = match known {
            Some(&MetricValues::Total { ready_pods, .. }) => ready_pods,
            _ => replicas,
        };
        return MetricValues::Total {
            value: amounts.iter().copied().sum(),
            ready_pods,
        };
    }
    let measured = measured_pods(known);
    if measured > 0 && (amounts.len() == 1 || amounts.len() == measured) {
        let mut pods = known.map(MetricValues::pods).unwrap_or_default().to_vec();
        for (pod, &usage) in pods
            .iter_mut()
            .filter(|pod| pod.usage.is_some())
            .zip(amounts.iter().cycle())
        {
            pod.usage = Some(usage);
            pod.containers.clear();
        }
        return MetricValues::Pods(pods);
    }
    let request = known_request(situation, index, version);
    let copies = if amounts.len() == 1 { replicas } else { 1 };
    MetricValues::Pods(
        amounts
            .iter()
            .map(|&usage| PodValue::supposed(copies, usage, request.clone()))
            .collect(),
    )
}
