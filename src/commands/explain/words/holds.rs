//! What limits an HPA, in words.

use super::amounts::MetricFormat;
use crate::hpa::controller::observation::NoValue;
use crate::hpa::controller::outcome::Hold;
use crate::hpa::explain::decision::Replicas;
use crate::hpa::explain::explanation::Explanation;
use crate::hpa::explain::line::MetricLine;
use crate::model::hpa::{Policy, PolicyUnit, Select};
use crate::report::units::{count, decimal, names, seconds};

/// Each hold, and then how sure the next count is.
pub fn paragraphs(explanation: &Explanation) -> Vec<String> {
    let mut paragraphs: Vec<String> = explanation
        .decision
        .holds
        .iter()
        .filter_map(|&each| hold(explanation, each))
        .collect();
    paragraphs.extend(range(explanation));
    paragraphs.extend(disagreement(explanation));
    paragraphs
}

fn hold(explanation: &Explanation, hold: Hold) -> Option<String> {
    let (hpa, flags) = (&explanation.situation.hpa, &explanation.flags);
    let current = explanation
        .decision
        .replicas
        .map_or(0, |replicas| replicas.current);
    let proposal = explanation.decision.leading_proposal();
    let is_rising = proposal.is_some_and(|proposal| proposal.replicas > current);
    Some(match hold {
        Hold::Unobserved => return None,
        Hold::NoTarget => "Its target: without the target's replicas and selector, nothing can be computed.".to_owned(),
        Hold::ScalingDisabled if hpa.scaled_object.is_some() => {
            "Zero replicas: the HPA is off until a trigger is active. KEDA then starts the target itself.".to_owned()
        }
        Hold::ScalingDisabled => "Zero replicas: that turns the HPA off. Scale the target to 1 to turn it on.".to_owned(),
        Hold::InvalidSelector => "The selector: the target's scale has none, so the controller can't find its pods.".to_owned(),
        Hold::AmbiguousSelector => {
            "Another HPA: while two select one pod, neither acts on its metrics (AmbiguousSelector).".to_owned()
        }
        Hold::FailedMetric => format!(
            "A failed metric: while {} has no value the HPA never scales in, and only another metric can scale it out.",
            metric_names(explanation, |line| line.proposal.is_err_and(NoValue::is_failure))
        ),
        Hold::Tolerance => {
            let tolerances = flags.tolerances_for(hpa);
            let (low, high) = (decimal(1.0 - tolerances.scale_down, 3), decimal(1.0 + tolerances.scale_up, 3));
            format!("Tolerance: nothing changes while the value is between {low} and {high} times the target.")
        }
        Hold::Rounding if current > hpa.min_replicas => rounding(current),
        Hold::Rounding | Hold::MinReplicas => minimum(explanation),
        Hold::MissingPods => "Pods with no metrics: the controller counts them as idle when it would scale out, and as \
                              fully used when it would scale in."
            .to_owned(),
        Hold::PodCount => format!(
            "The number of pods: the ratio multiplies the {} that count, not the {}.",
            count(proposal?.pods, "pod"),
            count(current, "replica")
        ),
        Hold::OtherMetric if current <= hpa.min_replicas => return None,
        Hold::OtherMetric => format!(
            "Another metric: {} would scale it in, but the largest proposal wins, and that is from {}.",
            metric_names(explanation, |line| line.proposal.is_ok_and(|other| other.replicas < current)),
            MetricFormat(explanation.leading_line()?.metric).name()
        ),
        Hold::Window if is_rising => format!(
            "The stabilization window: it scales out only as far as the lowest proposal of the last {}.",
            seconds(flags.scale_up_window(hpa).as_secs())
        ),
        Hold::Window => format!(
            "The stabilization window: it scales in only as far as the highest proposal of the last {}.",
            seconds(flags.scale_down_window(hpa).as_secs())
        ),
        Hold::Policy => format!("A policy: {}.", policies(explanation, is_rising)),
        Hold::MaxReplicas => format!("maxReplicas: it never goes above {}.", hpa.max_replicas),
    })
}

fn metric_names(explanation: &Explanation, is_wanted: impl Fn(&MetricLine<'_>) -> bool) -> String {
    let wanted: Vec<String> = explanation
        .lines()
        .filter(is_wanted)
        .map(|line| MetricFormat(line.metric).name())
        .collect();
    names(&wanted)
}

fn rounding(current: i32) -> String {
    if current <= 1 {
        return "Rounding up: any usage at all comes to one replica.".to_owned();
    }
    let replicas = count(current, "replica");
    format!(
        "Rounding up: to drop one of {replicas}, the value must fall to {}/{current} of the target.",
        current - 1
    )
}

fn minimum(explanation: &Explanation) -> String {
    let minimum = explanation.situation.hpa.min_replicas;
    if explanation.situation.keda_may_scale_to_zero() {
        return format!(
            "minReplicas: the HPA stops at {minimum}, and KEDA takes it to 0 once its triggers have been idle."
        );
    }
    format!("minReplicas: it never goes below {minimum}, however low the value is.")
}

fn policies(explanation: &Explanation, is_rising: bool) -> String {
    let Some(behavior) = &explanation.situation.hpa.behavior else {
        return "with no `behavior`, one sync goes to at most twice the replicas, or 4".to_owned();
    };
    let (field, rules) = if is_rising {
        ("scaleUp", &behavior.up)
    } else {
        ("scaleDown", &behavior.down)
    };
    let each = rules
        .policies
        .iter()
        .map(policy)
        .collect::<Vec<_>>()
        .join(" or ");
    match rules.select {
        Select::Disabled => format!("{field} is disabled"),
        _ if rules.policies.len() == 1 => format!("{field} allows {each}"),
        Select::Max => format!("{field} allows {each}, whichever is more"),
        Select::Min => format!("{field} allows {each}, whichever is less"),
    }
}

fn policy(policy: &Policy) -> String {
    let step = match policy.unit {
        PolicyUnit::Pods => count(policy.value, "pod"),
        PolicyUnit::Percent => format!("{}%", policy.value),
    };
    format!("{step} in {}", seconds(policy.period_seconds))
}

fn range(explanation: &Explanation) -> Option<String> {
    let Replicas {
        lowest, highest, ..
    } = explanation.decision.replicas?;
    if lowest == highest {
        return None;
    }
    let unseen = metric_names(explanation, |line| {
        matches!(line.proposal, Err(NoValue::Unobserved(_)))
    });
    let cause = if unseen.is_empty() {
        "The API hides the controller's history".to_owned()
    } else {
        format!("The value of {unseen} is unknown")
    };
    Some(format!(
        "{cause}, so the next sync can give anything from {lowest} to {highest}."
    ))
}

fn disagreement(explanation: &Explanation) -> Option<String> {
    let hpa = &explanation.situation.hpa;
    if !explanation.decision.disagrees_with(hpa)? {
        return None;
    }
    Some(format!(
        "The HPA's status wants {}. It is from an earlier sync, or the controller's flags are not those assumed below.",
        hpa.desired_replicas()?
    ))
}
