//! Works back from an HPA's status, for what memgap can't or shouldn't observe itself.

use super::situation::{Assumption, NoTarget, Situation};
use crate::hpa::controller::flags::Version;
use crate::hpa::controller::observation::{
    MetricFailure, MetricReading, MetricValues, NoValue, SourceError, Unobserved,
};
use crate::model::hpa::{Hpa, Metric, Target};
use crate::model::scale::Scale;
use crate::model::units::Milli;

/// For a target that can't be read. With no selector, its pods are told by their owners.
pub fn scale_from_status(hpa: &Hpa, error: SourceError) -> Result<Scale, NoTarget> {
    let Some(status) = &hpa.status else {
        return Err(NoTarget::Unreadable(error));
    };
    if let Some(message) = hpa.trouble_of("FailedGetScale") {
        return Err(NoTarget::Reported(message));
    }
    // The status leaves out a count of 0.
    Ok(Scale::at(status.current_replicas.unwrap_or(0)))
}

impl Situation {
    /// Adds the reading of the HPA's next metric. If memgap couldn't observe it, the status stands in.
    pub fn add_reading(&mut self, metric: &Metric, reading: MetricReading, version: Version) {
        let reading = match reading {
            Err(NoValue::Unobserved(because)) => self.fall_back_on_status(metric, because, version),
            observed => observed,
        };
        self.readings.push(reading);
    }

    fn fall_back_on_status(
        &mut self,
        metric: &Metric,
        because: Unobserved,
        version: Version,
    ) -> MetricReading {
        let declared = self.declared_request(&metric.source, version);
        if let Some(values) = self.values_in_status(metric) {
            let metric = self.readings.len();
            self.assumptions
                .push(Assumption::ValueFromStatus { metric, because });
            return Ok(with_declared_request(values, declared.ok()));
        }
        if let Err(failure @ NoValue::Failed(_)) = declared
            && metric.is_by_request()
        {
            return Err(failure);
        }
        let is_off = self.replicas() == Some(0);
        match self.hpa.trouble_of(&metric.source.failure_reason()) {
            Some(message) if !is_off => Err(MetricFailure::Reported(message).into()),
            _ => Err(because.into()),
        }
    }

    pub fn values_in_status(&self, metric: &Metric) -> Option<MetricValues> {
        let reported = metric.reported?;
        let pods = self.pods_behind_status()?;
        let average = reported.average_value.map(|average| average.milli_value());
        let value = reported.value.map(|value| value.milli_value());
        let value = match metric.target? {
            Target::Utilization(_) => {
                let utilization = reported.average_utilization?;
                return Some(MetricValues::Percentage {
                    pods,
                    utilization,
                    average,
                });
            }
            _ if metric.source.is_per_pod() => {
                let request = Err(Unobserved::NoRequestInInput.into());
                return Some(MetricValues::alike(pods, average?, request));
            }
            // v2beta1 writes a value of 0 beside an average.
            Target::AverageValue(_) => average
                .map(|average| total_behind(average, pods))
                .or(value)?,
            Target::Value(_) => value?,
        };
        Some(MetricValues::Total {
            value,
            ready_pods: pods,
        })
    }

    /// How many pods the figures in the status are of. None if there are none, so that the figures are old.
    fn pods_behind_status(&self) -> Option<i32> {
        let scale = self.scale.as_ref().ok()?;
        let seen_by_controller = self.hpa.current_replicas();
        let pods = if scale.status_replicas > scale.replicas {
            // A rollout's surge.
            scale.status_replicas
        } else {
            seen_by_controller.unwrap_or(scale.status_replicas)
        };
        let is_off = scale.replicas == 0 && self.hpa.min_replicas > 0;
        (!is_off).then_some(pods)
    }
}

/// A percentage becomes pods if their request gives that very percentage. Otherwise it stays what it is.
pub fn with_declared_request(values: MetricValues, request: Option<Milli>) -> MetricValues {
    let (
        &MetricValues::Percentage {
            pods,
            utilization,
            average,
        },
        Some(request),
    ) = (&values, request)
    else {
        return values;
    };
    let least_usage = (request * utilization.into() + Milli(99)) / 100;
    let usage = average.unwrap_or(least_usage);
    if usage.percent_of(request) == Some(utilization.into()) {
        MetricValues::alike(pods, usage, Ok(request))
    } else {
        values
    }
}

/// The status rounds an average up, so 334m for each of 3 is a total of 1 and not of 1002m.
fn total_behind(average: Milli, replicas: i32) -> Milli {
    let highest = average * replicas.into();
    let whole = highest.round_down_to(Milli::UNIT);
    if whole > highest - Milli(replicas.into()) {
        whole
    } else {
        highest
    }
}
