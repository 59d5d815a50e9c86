//! Changes to a situation that the user supposes.

use std::sync::Arc;

use super::evidence::Evidence;
use super::pod_row::{self, NO_REQUEST, PodRow};
use super::settings::Version;
use super::situation::Situation;
use crate::cluster::hpa::{Current, Target};
use crate::cluster::quantity::Quantity;
use crate::cluster::scale::Scale;

#[derive(Clone, Debug, Default)]
pub struct WhatIf {
    /// Which metric the next four apply to. By default the first on memory, or else the first.
    pub metric: Option<String>,
    pub target: Option<Goal>,
    pub request: Option<Quantity>,
    /// One amount for every pod, or one for each.
    pub usage: Vec<Quantity>,
    /// The percentage that the HPA's status shows.
    pub status: Option<i32>,
    pub replicas: Option<i32>,
    pub min_replicas: Option<i32>,
    pub max_replicas: Option<i32>,
}

#[derive(Clone, Copy, Debug)]
pub enum Goal {
    Percent(i32),
    Amount(Quantity),
    /// A small whole number. For cpu or memory it could be either of the others.
    Bare(Quantity),
}

impl Situation {
    /// The same load on `replicas` ready pods.
    pub fn with_replicas(mut self, replicas: i32) -> Self {
        let selector = self.scale.ok().and_then(|scale| scale.selector);
        self.scale = Ok(Scale { replicas, status_replicas: replicas, selector });
        for (metric, evidence) in self.hpa.metrics.iter().zip(&mut self.evidence) {
            if let Ok(evidence) = evidence {
                *evidence = evidence.spread(&metric.source, replicas);
            }
        }
        // They no longer say anything of the replicas, but one still shows what a pod requests.
        self.template = self.template.take().or(self.pods.first().cloned());
        self.pods.clear();
        self
    }
}

impl WhatIf {
    pub fn apply(&self, mut situation: Situation, version: Version) -> Result<Situation, String> {
        let index = self.chosen_metric(&situation)?;
        let hpa = Arc::make_mut(&mut situation.hpa);
        hpa.min_replicas = self.min_replicas.unwrap_or(hpa.min_replicas);
        hpa.max_replicas = self.max_replicas.unwrap_or(hpa.max_replicas);
        if hpa.min_replicas > hpa.max_replicas {
            return Err(format!(
                "the minimum of {} replicas is above the maximum of {}",
                hpa.min_replicas, hpa.max_replicas
            ));
        }
        let Some(metric) = hpa.metrics.get_mut(index) else { return Ok(situation) };
        let (source, name) = (metric.source.clone(), metric.source.name().to_owned());
        let has_requests = source.resource().is_some();
        if !has_requests
            && (self.request.is_some() || self.status.is_some() || matches!(self.target, Some(Goal::Percent(_))))
        {
            return Err(format!("{name} is not cpu or memory, so it has no request and no percentage"));
        }
        if let Some(Goal::Bare(number)) = self.target.filter(|_| has_requests) {
            return Err(format!(
                "--target {number} is ambiguous: write {number}%, or an amount such as 512Mi, 500m or 2.0"
            ));
        }
        let amount = self.target.and_then(|goal| if let Goal::Amount(amount) = goal { Some(amount) } else { None });
        let mut amounts = self.usage.iter().copied().chain(self.request).chain(amount).filter(|_| source.is_memory());
        if let Some(slip) = amounts.find_map(Quantity::memory_slip) {
            return Err(slip);
        }
        metric.target = match (self.target, metric.target) {
            (None, target) => target,
            (Some(Goal::Percent(percent)), _) => Some(Target::Utilization(percent)),
            (Some(Goal::Amount(amount) | Goal::Bare(amount)), Some(Target::Value(_))) => {
                Some(Target::Value(amount.milli()))
            }
            (Some(Goal::Amount(amount) | Goal::Bare(amount)), _) => Some(Target::AverageValue(amount.milli())),
        };
        // The status is about things as they are, and not as they are supposed.
        metric.reported =
            self.status.map(|percent| Current { average_utilization: Some(percent), ..Current::default() });
        hpa.status = None;
        let is_utilization = matches!(metric.target, Some(Target::Utilization(_)));

        let listed = i32::try_from(self.usage.len()).ok().filter(|&pods| pods > 1 && source.is_per_pod());
        let known = situation.scale.as_ref().ok().map(|scale| scale.replicas);
        if let Some(replicas) = self.replicas.or(listed).filter(|&replicas| Some(replicas) != known) {
            situation = situation.with_replicas(replicas);
        }
        let Ok(&Scale { replicas, .. }) = situation.scale.as_ref() else { return Ok(situation) };
        let typical = situation.pods.first().or(situation.template.as_ref());
        let declared = typical.map(|pod| pod_row::request(pod, &source, version));
        if let Some(evidence) = situation.evidence.get_mut(index) {
            let measured = evidence.as_ref().ok().map(Evidence::average_request).filter(Result::is_ok);
            let known_request = || measured.or(declared).unwrap_or_else(|| Err(NO_REQUEST.to_owned()));
            if let Some(supposed) = self.supposed_usage(source.is_per_pod(), replicas, known_request()) {
                *evidence = Ok(supposed);
            }
            if let Some(utilization) = self.status.filter(|_| self.request.is_none() || self.usage.is_empty()) {
                let from_request = self.request.map(|request| request.milli() * i128::from(utilization) / 100);
                let average = evidence.as_ref().ok().and_then(Evidence::average_usage).or(from_request);
                *evidence = Ok(Evidence::Percentage { pods: replicas, utilization, average });
            }
            if let Ok(known) = evidence {
                *evidence = self.with_request(known.clone(), is_utilization);
            }
        }
        Ok(situation)
    }

    fn chosen_metric(&self, situation: &Situation) -> Result<usize, String> {
        let names: Vec<&str> = situation.hpa.metrics.iter().map(|metric| metric.source.name()).collect();
        match &self.metric {
            None => Ok(super::console::memory_metric(situation).unwrap_or(0)),
            Some(wanted) => (names.iter().position(|name| name == wanted))
                .ok_or_else(|| format!("--metric {wanted} is not one of this HPA's metrics: {}", names.join(", "))),
        }
    }

    fn supposed_usage(&self, per_pod: bool, replicas: i32, request: Result<i128, String>) -> Option<Evidence> {
        let row = |(usage, number): (&Quantity, i32)| {
            PodRow::supposed(format!("pod {number}"), 1, usage.milli(), request.clone())
        };
        Some(match self.usage[..] {
            [] => return None,
            _ if !per_pod => {
                Evidence::Total { value: self.usage.iter().map(|usage| usage.milli()).sum(), ready_pods: replicas }
            }
            [usage] => Evidence::Pods(vec![PodRow::alike(replicas, usage.milli(), request)]),
            _ => Evidence::Pods(self.usage.iter().zip(1..).map(row).collect()),
        })
    }

    fn with_request(&self, evidence: Evidence, is_utilization: bool) -> Result<Evidence, String> {
        let request = self.request.map(Quantity::milli);
        match evidence {
            Evidence::Pods(mut rows) => {
                for (row, request) in rows.iter_mut().filter_map(|row| Some((row, request?))) {
                    row.request = Ok(request);
                    row.containers.clear();
                }
                Ok(Evidence::Pods(rows))
            }
            // A percentage can't be measured against another request or an amount, but the usage behind it can.
            Evidence::Percentage { pods, average, .. }
                if request.is_some() && self.status.is_none() || !is_utilization =>
            {
                let usage = average.ok_or("the status gives only a percentage: add --usage")?;
                Ok(Evidence::Pods(vec![PodRow::alike(pods, usage, request.ok_or_else(|| NO_REQUEST.to_owned()))]))
            }
            other => Ok(other),
        }
    }
}
