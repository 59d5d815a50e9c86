//! A metric's amounts in its own unit.

use crate::hpa::controller::observation::PodValue;
use crate::hpa::controller::replica_calculator::Proposal;
use crate::model::hpa::{Current, Metric, Source, Target};
use crate::model::quantity::Quantity;
use crate::model::units::{Bytes, Milli};
use crate::report::units::{bytes, decimal};

#[derive(Clone, Copy)]
pub struct MetricFormat<'a>(pub &'a Metric);

impl MetricFormat<'_> {
    pub fn show(self, amount: Milli) -> String {
        self.shortened(amount, bytes)
    }

    fn shortened(self, amount: Milli, size: fn(Bytes) -> String) -> String {
        if self.0.source.is_memory() && amount >= Milli::UNIT {
            size(amount.bytes())
        } else {
            Quantity::decimal(amount).to_string()
        }
    }

    /// In the API's canonical form.
    pub fn exact(self, amount: Milli) -> Quantity {
        if self.0.source.is_memory() {
            Quantity::binary(amount)
        } else {
            Quantity::decimal(amount)
        }
    }

    /// As it was typed into a manifest: the API turns 3.6Gi into 3865470566400m.
    fn as_typed(self, amount: Milli) -> String {
        let canonical = self.exact(amount);
        if self.0.source.is_memory() && !canonical.is_binary() {
            for (suffix, shift) in [("Ti", 40), ("Gi", 30), ("Mi", 20)] {
                let thousandth = Milli(1 << shift);
                if amount >= thousandth * 1000 && amount.round_down_to(thousandth) == amount {
                    return format!("{}{suffix}", decimal((amount / thousandth.0).units(), 3));
                }
            }
        }
        canonical.to_string()
    }

    pub fn name(self) -> String {
        match &self.0.source {
            Source::Resource {
                name,
                container: Some(container),
            } => format!("{name} of container {container}"),
            Source::Object(metric, object) => {
                format!("{} of {} {}", metric.name, object.kind, object.name)
            }
            source => source.name().to_owned(),
        }
    }

    /// As it would be written in the HPA.
    pub fn target(self, target: Target) -> String {
        match target {
            Target::Utilization(percent) => format!("{percent}%"),
            Target::AverageValue(amount) | Target::Value(amount) => self.as_typed(amount),
        }
    }

    pub fn target_as_current(self, target: Target) -> Current {
        let mut current = Current::default();
        match target {
            Target::Utilization(percent) => current.average_utilization = Some(percent),
            Target::AverageValue(amount) => current.average_value = Some(self.exact(amount)),
            Target::Value(amount) => current.value = Some(self.exact(amount)),
        }
        current
    }

    /// The one figure that is set against the target.
    pub fn value(self, current: Current) -> String {
        match (
            current.average_utilization,
            current.average_value.or(current.value),
        ) {
            (Some(percent), _) => format!("{percent}%"),
            (None, Some(amount)) => self.show(amount.milli_value()),
            (None, None) => String::new(),
        }
    }

    /// Every figure, with what it is of. `size` shortens an amount of memory.
    pub fn value_in_full(self, current: Current, size: fn(Bytes) -> String) -> String {
        let lead = match (current.average_utilization, current.value) {
            (Some(percent), _) => Some(format!("{percent}%")),
            (None, Some(total)) => Some(format!("{} in all", self.show(total.milli_value()))),
            (None, None) => None,
        };
        let each = current
            .average_value
            .map(|each| format!("{} per pod", self.shortened(each.milli_value(), size)));
        match (lead, each) {
            (Some(lead), Some(each)) => format!("{lead} ({each})"),
            (lead, each) => lead.or(each).unwrap_or_default(),
        }
    }

    /// As in the TARGETS column of `kubectl get hpa`.
    pub fn as_kubectl(self, proposal: Option<&Proposal>) -> String {
        let value = proposal.map_or_else(
            || "<unknown>".to_owned(),
            |proposal| self.value(proposal.current),
        );
        let target = self
            .0
            .target
            .map(|target| self.target(target))
            .unwrap_or_default();
        format!("{}: {value}/{target}", self.0.source.name())
    }
}

/// A pod that is supposed has no name of its own.
pub fn pod_name(pods: &[PodValue], index: usize) -> String {
    match &pods[index] {
        PodValue {
            name: Some(name), ..
        } => name.clone(),
        _ if pods.len() > 1 => format!("pod {}", index + 1),
        PodValue { copies: 1, .. } => "the pod".to_owned(),
        PodValue { copies, .. } => format!("each of {copies} pods"),
    }
}
