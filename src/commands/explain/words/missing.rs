//! Why a metric has no value, or an HPA no target. Each is a clause with no full stop.

use crate::hpa::controller::observation::{MetricFailure, NoValue, Unobserved};
use crate::hpa::explain::situation::NoTarget;
use crate::memory::requests::ContainerInPod;
use crate::model::hpa::{Reference, Source};

pub fn no_value(source: &Source, no_value: &NoValue) -> String {
    match no_value {
        NoValue::Failed(cause) => failure(source, cause),
        NoValue::Unobserved(cause) => unobserved(source, cause),
    }
}

fn failure(source: &Source, failure: &MetricFailure) -> String {
    let name = source.name();
    match failure {
        MetricFailure::UnknownType(kind) => {
            format!(
                "its type {kind:?} must be Resource, ContainerResource, Pods, Object or External, with a block to match"
            )
        }
        MetricFailure::UnknownResource(name) => {
            format!("the metrics API has cpu and memory, not {name}")
        }
        MetricFailure::InvalidTarget => {
            format!(
                "this {} metric has no target above 0 of a type that it can have",
                source.type_name()
            )
        }
        MetricFailure::NoPods => "no pod matches the target's selector".to_owned(),
        MetricFailure::NoValues => format!("there are no values for {name}"),
        MetricFailure::NoReadyPods => {
            "every pod that has a value is pending, starting, failed or terminating".to_owned()
        }
        MetricFailure::MissingRequest(ContainerInPod { container, pod }) => {
            format!("missing request for {name} in container {container} of Pod {pod}")
        }
        MetricFailure::ZeroRequest => format!("the pods that have values request no {name}"),
        MetricFailure::ContainerNotInPod(ContainerInPod { container, pod }) => {
            format!("pod {pod} has no container {container}")
        }
        MetricFailure::ContainerNotInMetrics(ContainerInPod { container, pod }) => {
            format!("container {container} is not in the metrics of pod {pod}")
        }
        MetricFailure::Api(error) => {
            let (provider, group) = match source {
                Source::External(_) => ("an adapter", "external.metrics.k8s.io"),
                Source::Pods(_) | Source::Object(..) => ("an adapter", "custom.metrics.k8s.io"),
                Source::Resource { .. } | Source::Unknown(_) => {
                    ("metrics-server", "metrics.k8s.io")
                }
            };
            let error = error.to_string();
            format!(
                "{}. Check that {provider} is running and serves this through {group}",
                error.trim_end()
            )
        }
        MetricFailure::Reported(message) => message.clone(),
    }
}

pub fn unobserved(source: &Source, cause: &Unobserved) -> String {
    match cause {
        Unobserved::NoUsageInInput => format!(
            "there are no values for {} in the input, and no usage was given: add them with -f, or give --usage",
            source.name()
        ),
        Unobserved::NoRequestInInput => {
            "the pods' request is not in the input: add the workload or its pods, or give --request"
                .to_owned()
        }
        Unobserved::OnlyAPercentage => "the status gives only a percentage: add --usage".to_owned(),
        Unobserved::NoTarget => "the target's pods are unknown".to_owned(),
        Unobserved::Unreadable(error) => error.to_string(),
        Unobserved::PodsNotListed => "the pods could not be listed".to_owned(),
        Unobserved::NotAskedAtZero => {
            "memgap asks for no metrics while the target has no replicas".to_owned()
        }
        Unobserved::AdapterNotAsked => {
            "memgap leaves this adapter alone, since a request may reach a backend that is billed \
             (--adapter-values-from-status none asks it)"
                .to_owned()
        }
    }
}

pub fn no_target(target: &Reference, cause: &NoTarget) -> String {
    let Reference { kind, name, .. } = target;
    match cause {
        NoTarget::NotFound => {
            format!("{kind} \"{name}\" not found: check scaleTargetRef in the HPA")
        }
        NoTarget::NoSuchKind if target.is_in_a_removed_group() => format!(
            "there is no kind {kind} in {} on any supported Kubernetes: set scaleTargetRef.apiVersion to apps/v1",
            target.api_version
        ),
        NoTarget::NoSuchKind => format!(
            "the cluster has no kind {kind} in the API group \"{}\": check apiVersion and kind in the HPA",
            target.group()
        ),
        NoTarget::Reported(message) => message.clone(),
        NoTarget::NotInInput => {
            format!("{kind} {name} is not in the input: add it with -f, or give --replicas")
        }
        NoTarget::Unreadable(error) => error.to_string(),
    }
}
