//! What to change for an HPA that is stuck at its maximum, in words.

use super::amounts::MetricFormat;
use crate::hpa::explain::explanation::Explanation;
use crate::hpa::explain::remedy::{NewSizes, Remedy, SizedPart, WrongMetric};
use crate::hpa::freeing::HEADROOM_PERCENT;
use crate::model::hpa::Hpa;
use crate::model::quantity::Quantity;
use crate::model::units::Bytes;
use crate::report::units::{bytes, count};

pub fn paragraphs(explanation: &Explanation, remedy: &Remedy) -> Vec<String> {
    let hpa = &explanation.situation.hpa;
    let Some(line) = explanation.lines().nth(remedy.metric) else {
        return Vec::new();
    };
    let mut paragraphs = vec![wrong_metric(explanation, remedy)];
    let goal = goal(hpa, remedy.replicas);
    let target = MetricFormat(line.metric).target(remedy.target);
    let Some(resize) = &remedy.resize else {
        paragraphs.push(format!(
            "To keep the metric and {goal}, raise its target to {target}."
        ));
        return paragraphs;
    };
    paragraphs.push(format!(
        "To keep the metric and {goal}, {}. That allows for {HEADROOM_PERCENT}% more than today's {} per pod. The \
         replicas then reserve {} in all, against {} today.",
        new_sizes(resize),
        bytes(remedy.usage_per_pod.bytes()),
        bytes(resize.reserved),
        bytes(resize.reserved_today),
    ));
    if let Some((name, maximum)) = &resize.refused_by {
        paragraphs.push(format!(
            "LimitRange {name} allows at most {}, so raise that first.",
            bytes(*maximum)
        ));
    }
    if resize.may_be_cache {
        paragraphs.push(
            "The pods are near their limit. If that is page cache, it will grow into the new limit and the HPA will \
             return to its maximum: `memgap top` tells."
                .to_owned(),
        );
    }
    let caveat = if remedy.is_above_request {
        ", which reserves less than the pods use"
    } else {
        ""
    };
    paragraphs.push(format!(
        "A target of {target} does the same with today's request{caveat}."
    ));
    paragraphs
}

fn wrong_metric(explanation: &Explanation, remedy: &Remedy) -> String {
    let each = bytes(remedy.usage_per_pod.bytes());
    let evidence = match remedy.wrong_metric {
        WrongMetric::CacheFillsTheLimit => {
            "Page cache fills each pod's limit, and would fill a higher one. More pods won't lower it, so".to_owned()
        }
        WrongMetric::IdlePods(index) => {
            let other = explanation.lines().nth(index).map(|line| MetricFormat(line.metric).as_kubectl(line.proposal.ok()));
            let other = other.unwrap_or_default();
            format!("The pods have little to do ({other}) and still hold {each} each. More pods won't lower that, so")
        }
        WrongMetric::Likely => format!(
            "Each pod holds {each}. Most programs keep their memory whatever the load, and then more pods won't lower \
             it (`memgap history` tells). If so,"
        ),
    };
    format!(
        "{evidence} memory is the wrong metric: take it out of the HPA, and scale on CPU or on the load itself."
    )
}

fn goal(hpa: &Hpa, replicas: i32) -> String {
    if replicas <= hpa.min_replicas.max(1) {
        format!("return to the minimum of {}", count(replicas, "replica"))
    } else {
        format!(
            "let it go down to {}, where another metric or a policy holds it",
            count(replicas, "replica")
        )
    }
}

fn new_sizes(resize: &NewSizes) -> String {
    let subject = match &resize.place {
        SizedPart::Container(name) => format!("container {name}"),
        SizedPart::PodLevel => "the pod's own `resources`".to_owned(),
        SizedPart::WholePod => "each pod".to_owned(),
    };
    let limit = match resize.limit {
        Some(limit) if resize.raises_limit => format!(" and a limit of {}", exact(limit)),
        Some(limit) => format!(" within its limit of {}", exact(limit)),
        None if resize.place == SizedPart::WholePod => ", and no limit below that".to_owned(),
        None => String::new(),
    };
    format!(
        "give {subject} a memory request of {}{limit}",
        exact(resize.request)
    )
}

/// None where `kubectl set resources` can't make the change.
pub fn command(hpa: &Hpa, resize: &NewSizes) -> Option<String> {
    let SizedPart::Container(container) = &resize.place else {
        return None;
    };
    let kind = hpa.target.kind.to_lowercase();
    let is_built_in = ["deployment", "replicaset", "statefulset"].contains(&kind.as_str());
    if !is_built_in
        || ![&hpa.namespace, &hpa.target.name, container]
            .into_iter()
            .all(|name| is_safe_in_a_shell(name))
    {
        return None;
    }
    let mut command = format!(
        "kubectl -n {} set resources {kind}/{} -c {container} --requests=memory={}",
        hpa.namespace,
        hpa.target.name,
        exact(resize.request)
    );
    if let Some(limit) = resize.limit.filter(|_| resize.raises_limit) {
        command += &format!(" --limits=memory={}", exact(limit));
    }
    Some(command)
}

/// Every name that the API accepts is. One from a file need not be.
fn is_safe_in_a_shell(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '.')
}

fn exact(size: Bytes) -> Quantity {
    Quantity::binary(size.milli())
}
