//! One metric with all that was worked out for it.

use super::decision::Decision;
use super::levers;
use super::situation::{Assumption, Situation};
use super::thresholds::{Thresholds, thresholds};
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::{MetricValues, NoValue, PodValue};
use crate::hpa::controller::pods::counted_containers;
use crate::hpa::controller::replica_calculator::{Proposal, compute_replicas_for_metric};
use crate::model::hpa::Metric;
use crate::model::pod::{Container, Pod};
use crate::model::units::{Bytes, Milli};

#[derive(Clone, Copy)]
pub struct MetricLine<'a> {
    pub situation: &'a Situation,
    pub flags: &'a Flags,
    pub metric: &'a Metric,
    pub values: Option<&'a MetricValues>,
    pub proposal: Result<&'a Proposal, &'a NoValue>,
}

pub fn lines<'a>(
    situation: &'a Situation,
    decision: &'a Decision,
    flags: &'a Flags,
) -> impl Iterator<Item = MetricLine<'a>> {
    let metrics = situation.hpa.metrics.iter().zip(&decision.proposals);
    metrics
        .enumerate()
        .map(move |(index, (metric, proposal))| MetricLine {
            situation,
            flags,
            metric,
            values: situation.values(index),
            proposal: proposal.as_ref(),
        })
}

impl<'a> MetricLine<'a> {
    /// Empty unless each pod has a value.
    pub fn pods(&self) -> &'a [PodValue] {
        self.values.map(MetricValues::pods).unwrap_or_default()
    }

    /// The most memory that the metric's containers can use in one pod. None if that has no bound.
    pub fn declared_limit(&self) -> Option<Bytes> {
        let pod = self.situation.typical_spec()?;
        let summed: Option<Bytes> = self.counted_in(pod).map(|each| each.limit_bytes).sum();
        let least = summed.into_iter().chain(pod.pod_level_limit()).min();
        least.filter(|&limit| limit > Bytes::ZERO)
    }

    /// The containers whose requests are summed.
    pub fn counted_in(&self, pod: &'a Pod) -> impl Iterator<Item = &'a Container> + use<'a> {
        counted_containers(pod, &self.metric.source, self.flags.version)
    }

    pub fn thresholds(&self) -> Thresholds {
        match (self.values, self.proposal) {
            (Some(values), Ok(proposal)) => thresholds(
                &self.situation.hpa,
                self.metric,
                values,
                proposal.calculator,
            ),
            (_, Err(NoValue::Unobserved(_))) => self.thresholds_of_the_spec().unwrap_or_default(),
            _ => Thresholds::default(),
        }
    }

    /// They don't depend on today's usage, so they are known without it.
    fn thresholds_of_the_spec(&self) -> Option<Thresholds> {
        let observation = self.situation.observation()?;
        let pods = observation.replicas;
        if pods == 0 {
            return None;
        }
        let values = match self
            .situation
            .declared_request(&self.metric.source, self.flags.version)
        {
            _ if !self.metric.source.is_per_pod() => MetricValues::Total {
                value: Milli::ZERO,
                ready_pods: pods,
            },
            Err(_) if self.metric.is_by_request() => MetricValues::Percentage {
                pods,
                utilization: 0,
                average: None,
            },
            request => MetricValues::alike(pods, Milli::ZERO, request),
        };
        let hpa = &self.situation.hpa;
        let proposal =
            compute_replicas_for_metric(hpa, self.metric, &values, &observation, self.flags)
                .ok()?;
        Some(thresholds(hpa, self.metric, &values, proposal.calculator))
    }

    /// The percentage in the HPA's status, and the mean usage behind it.
    pub fn reported(&self) -> Option<(i32, Milli)> {
        let reported = self.metric.reported?;
        let average = match reported.average_value {
            Some(average) => average.milli_value(),
            None => self.values?.average_usage()?,
        };
        Some((reported.average_utilization?, average))
    }

    pub fn request_in_status(&self) -> Option<Milli> {
        let (utilization, average) = self.reported()?;
        MetricValues::Percentage {
            pods: 1,
            utilization,
            average: Some(average),
        }
        .average_request()
        .ok()
    }

    /// The request behind that percentage, unless the request that we know gives it.
    pub fn implied_request(&self) -> Option<[Milli; 2]> {
        let (theirs, average) = self.reported()?;
        if let Some(values @ MetricValues::Pods(_)) = self.values
            && let Ok(request) = values.average_request()
            && let Some(ours) = average.percent_of(request)
            && (ours.abs_diff(theirs.into()) <= 1 || self.has_figures_of_two_moments())
        {
            return None;
        }
        levers::implied_request(self.metric, average, theirs)
    }

    /// A store has the status's percentage without the usage behind it, and the pods' usage from another moment.
    fn has_figures_of_two_moments(&self) -> bool {
        let lacks_usage = self
            .metric
            .reported
            .is_some_and(|it| it.average_value.is_none());
        lacks_usage
            && !self
                .situation
                .assumptions
                .iter()
                .any(Assumption::is_what_if)
    }
}
