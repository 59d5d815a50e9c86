//! The findings, in words.

use crate::hpa::explain::findings::{Finding, MovedRequest};
use crate::model::condition::Condition;
use crate::model::quantity::Quantity;
use crate::model::units::Milli;
use crate::report::units::{bytes, bytes_at_least, count, names};

/// A name for scripts.
pub fn kind(finding: &Finding) -> &'static str {
    match finding {
        Finding::NoRequest { .. } => "no_request",
        Finding::ForeignPods(_) | Finding::FinishedForeignPods(_) => "foreign_pod",
        Finding::Dilution { .. } => "sidecar",
        Finding::Surge { .. } => "surge",
        Finding::Rivals(_) => "second_hpa",
        Finding::Typo { .. } => "suspect_quantity",
        Finding::PercentOverflow { .. } => "percent_overflow",
        Finding::NearLimit { .. } => "near_limit",
        Finding::ThresholdAboveLimit { .. } => "threshold_above_limit",
        Finding::RequestAboveLimit { .. } => "request_above_limit",
        Finding::OwnToleranceIgnored => "tolerance_ignored",
        Finding::NoSuchContainer(_) => "no_such_container",
        Finding::UnknownFields(_) => "unknown_field",
        Finding::Reported(_) => "condition",
        Finding::OwnedByKeda { .. } => "keda",
        Finding::SecondAutoscaler(_) => "second_autoscaler",
        Finding::Vpa { .. } => "vpa",
        Finding::HelmHooks(_) => "helm_hook",
        Finding::OverlappingWorkloads(_) => "overlapping_workload",
        Finding::PinnedReplicas(_) => "pinned_replicas",
    }
}

pub fn message(finding: &Finding) -> String {
    match finding {
        Finding::NoRequest { resource, container, pods } => format!(
            "Container {container} has no {resource} request in {}. One such container fails the whole metric: give it a request.",
            names(pods)
        ),
        Finding::ForeignPods(pods) => format!(
            "The selector also matches {}, which the target doesn't own. The HPA counts every match, and each needs a \
             request: change the labels.",
            names(pods)
        ),
        Finding::FinishedForeignPods(pods) => format!(
            "The selector also matches {}, which has finished and isn't the workload's. The HPA still counts it, and \
             fails if it has no request: delete it, or change its labels.",
            names(pods)
        ),
        Finding::Dilution { resource, main, others, alone, together } => format!(
            "Container {} {} the {resource} figure: {main} alone is at {alone}% of its request, and the whole pod at \
             {together}%. A ContainerResource metric on {main} would see it alone.",
            names(others),
            if together < alone { "dilutes" } else { "inflates" },
        ),
        Finding::Surge { pods, replicas } => format!(
            "There are {pods} pods for {}, as in a rollout's surge. The ratio multiplies the pods, so it asks for more.",
            count(*replicas, "replica")
        ),
        Finding::Rivals(rivals) => {
            format!("HPA {} is on the same pods. Keep one HPA, and give it all the metrics.", names(rivals))
        }
        Finding::Typo { container: Some(container), typo } => {
            format!("Warning: the request of container {container} looks like a typo. {typo}.")
        }
        Finding::Typo { container: None, typo } => format!("Warning: the HPA's target looks like a typo. {typo}."),
        Finding::PercentOverflow { resource, percent, wrapped } => format!(
            "The pods use {percent}% of their {resource} request. That overflows the controller's 32 bits, so it \
             reads {wrapped}% and acts on that. Correct the request."
        ),
        Finding::NearLimit { pod, container, usage, limit, percent } => format!(
            "{} is at {percent}% of its limit: {} of {}. Unless that is mostly page cache it is close to an OOM kill, \
             and the HPA goes by the mean of all pods.",
            subject(pod.as_deref(), container.as_deref()),
            bytes(*usage),
            bytes(*limit),
        ),
        Finding::ThresholdAboveLimit { threshold, limit } => format!(
            "It scales out at {} per pod, which is above the limit of {} per pod, so a pod is killed first. Lower the \
             target, or raise the limit.",
            bytes_at_least(threshold.bytes()),
            bytes(*limit),
        ),
        Finding::RequestAboveLimit { request, limit } => format!(
            "The API server would refuse a request of {} per pod, which is above the limit of {}. Raise the limit too.",
            bytes_at_least(*request),
            bytes(*limit),
        ),
        Finding::NoSuchContainer(name) => format!("No pod has a container {name}, which a metric names."),
        Finding::UnknownFields(keys) => format!("Warning: an HPA's spec has no field {}, so that has no effect.", names(keys)),
        Finding::Reported(Condition { reason, message, .. }) => format!("The HPA's status says {reason}: {message}"),
        Finding::OwnToleranceIgnored => "The tolerance in `behavior` is left out: it is off by default before Kubernetes 1.35. \
                                         If your cluster honours it, give --kubernetes-version 1.35."
            .to_owned(),
        Finding::OwnedByKeda(name) => {
            format!("KEDA owns this HPA, and undoes any edit to it. Make changes in ScaledObject {name}.")
        }
        Finding::SecondAutoscaler(name) => format!(
            "There are two autoscalers on one target: this HPA and KEDA's ScaledObject {name}. KEDA refuses that, or \
             makes a second HPA, which stops both. Keep one."
        ),
        Finding::Vpa { name, resource, moved } => format!(
            "VPA {name} moves the {resource} request that this HPA divides by{}. Each undoes the other: take {resource} \
             out of the VPA's controlledResources, or give the HPA an AverageValue target.",
            moved.as_ref().map(moved_request).unwrap_or_default()
        ),
        Finding::HelmHooks(pods) => format!(
            "Warning: the selector matches the Helm hook {}. Once that has run, the HPA counts it as one of the pods, \
             and fails if it has no request. Give the hook other labels.",
            names(pods)
        ),
        Finding::OverlappingWorkloads(workloads) => {
            let workloads: Vec<String> = workloads.iter().map(|each| format!("{} {}", each.kind, each.name)).collect();
            format!(
                "The selector also matches the pods of another workload, {}. The HPA counts every match, and each \
                 needs a request: change the labels.",
                names(&workloads)
            )
        }
        Finding::PinnedReplicas(replicas) => format!(
            "The target's manifest has `replicas: {replicas}`, so each apply resets the count to {replicas} until the \
             HPA scales it again. Take `replicas` out of the manifest."
        ),
    }
}

fn subject(pod: Option<&str>, container: Option<&str>) -> String {
    match (pod, container) {
        (Some(pod), Some(container)) => format!("Container {container} of pod {pod}"),
        (Some(pod), None) => format!("Pod {pod}"),
        (None, _) => "A pod".to_owned(),
    }
}

fn moved_request(moved: &MovedRequest) -> String {
    let show = if moved.is_memory { as_memory } else { as_cpu };
    format!(
        ": it is {} per pod, where the template has {}",
        show(moved.actual),
        show(moved.declared)
    )
}

fn as_memory(amount: Milli) -> String {
    bytes(amount.bytes())
}

fn as_cpu(amount: Milli) -> String {
    Quantity::decimal(amount).to_string()
}
