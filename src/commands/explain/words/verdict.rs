//! What an HPA does, in one sentence.

use super::amounts::MetricFormat;
use super::missing;
use crate::hpa::controller::observation::NoValue;
use crate::hpa::controller::outcome::Hold;
use crate::hpa::controller::replica_calculator::{Proposal, Rule};
use crate::hpa::explain::decision::Replicas;
use crate::hpa::explain::explanation::Explanation;
use crate::hpa::explain::line::MetricLine;
use crate::memory::views::GapCause;
use crate::report::gap;
use crate::report::units::{count, names, percent, whole_percent};

/// In percentage points. The exporters and the metrics API are read at different moments.
const SAME_FIGURE: u64 = 5;

pub fn sentence(explanation: &Explanation) -> String {
    let hpa = &explanation.situation.hpa;
    let subject = if hpa.namespace.is_empty() {
        "This HPA".to_owned()
    } else {
        format!("{}/{}", hpa.namespace, hpa.name)
    };
    format!(
        "{subject} {}{}.",
        verdict(explanation),
        console_aside(explanation).unwrap_or_default()
    )
}

/// Only if the gap is about the very figure that the verdict rests on.
fn console_aside(explanation: &Explanation) -> Option<String> {
    let console = explanation.console.as_ref()?.as_ref().ok()?;
    let leading = explanation.leading_line()?;
    let ours = leading.proposal.ok()?.current.average_utilization?;
    let theirs = whole_percent(console.views.kubelet_wss_request_ratio?);
    if !leading.metric.source.is_memory() || theirs.abs_diff(ours.into()) > SAME_FIGURE {
        return None;
    }
    let cause = gap::cause(&console.per_pod)?;
    let is_an_amount = matches!(console.views.main_cause, Some(GapCause::NonRss(_)));
    let scope = if is_an_amount { " per pod" } else { "" };
    Some(format!(
        " (a console shows {}: {cause}{scope})",
        percent(console.views.rss_limit_ratio?)
    ))
}

/// A sentence without its subject.
pub fn verdict(explanation: &Explanation) -> String {
    let Some(replicas) = explanation.decision.replicas else {
        return without_target(explanation);
    };
    if explanation.decision.is_held_by(Hold::Unobserved) {
        return unobserved(explanation);
    }
    let cause = match explanation.leading_line() {
        Some(
            line @ MetricLine {
                proposal: Ok(proposal),
                ..
            },
        ) => {
            format!(
                "{}{}",
                reading(line, proposal),
                qualification(explanation, proposal, replicas)
            )
        }
        _ => cause_without_metrics(explanation),
    };
    format!("{}: {cause}", action(explanation, replicas))
}

fn without_target(explanation: &Explanation) -> String {
    let situation = &explanation.situation;
    let Err(cause) = &situation.scale else {
        return String::new();
    };
    let lead = if cause.is_failure() {
        "can't scale"
    } else {
        "can't be worked out"
    };
    format!(
        "{lead}: {}",
        missing::no_target(&situation.hpa.target, cause)
    )
}

fn unobserved(explanation: &Explanation) -> String {
    let mut causes = explanation
        .lines()
        .filter_map(|line| Some(missing::no_value(&line.metric.source, line.proposal.err()?)));
    let cause = causes.next().unwrap_or_default();
    match explanation.situation.hpa.desired_replicas() {
        Some(desired) => format!(
            "wants {} by its own status, which memgap can't check: {cause}",
            count(desired, "replica")
        ),
        None => format!("can't be worked out: {cause}"),
    }
}

fn action(explanation: &Explanation, replicas: Replicas) -> String {
    let Replicas {
        current,
        desired,
        lowest,
        highest,
    } = replicas;
    if desired == current {
        return format!("stays at {}", count(current, "replica"));
    }
    let direction = if desired > current { "out" } else { "in" };
    let when = if explanation.decision.is_held_by(Hold::Window) {
        " once its stabilization window has passed"
    } else if (lowest..=highest).contains(&current) {
        " unless it has just scaled"
    } else {
        ""
    };
    format!(
        "scales {direction} from {current} to {}{when}",
        count(desired, "replica")
    )
}

fn cause_without_metrics(explanation: &Explanation) -> String {
    let situation = &explanation.situation;
    match explanation.decision.holds.first() {
        Some(Hold::ScalingDisabled) => match &situation.hpa.scaled_object {
            Some(name) => {
                format!("KEDA moves it between 0 and 1, by the triggers of ScaledObject {name}")
            }
            None if situation.hpa.min_replicas == 0 => {
                "the HPA didn't scale it to 0, so it won't start it".to_owned()
            }
            None => "an HPA never starts a target that is at 0".to_owned(),
        },
        Some(Hold::InvalidSelector) => "its target has no selector".to_owned(),
        Some(Hold::AmbiguousSelector) if situation.rivals.names.is_empty() => {
            "another HPA selects the same pods, which stops both".to_owned()
        }
        Some(Hold::AmbiguousSelector) => {
            format!(
                "HPA {} selects the same pods, which stops both",
                names(&situation.rivals.names)
            )
        }
        Some(Hold::MinReplicas) => "that is its minReplicas".to_owned(),
        Some(Hold::MaxReplicas) => "that is its maxReplicas".to_owned(),
        _ => explanation
            .lines()
            .find_map(failed_metric)
            .unwrap_or_default(),
    }
}

fn failed_metric(line: MetricLine<'_>) -> Option<String> {
    let Err(cause @ NoValue::Failed(_)) = line.proposal else {
        return None;
    };
    let name = MetricFormat(line.metric).name();
    Some(format!(
        "the HPA can't get a value for {name} ({})",
        missing::no_value(&line.metric.source, cause)
    ))
}

fn reading(line: MetricLine<'_>, proposal: &Proposal) -> String {
    let amounts = MetricFormat(line.metric);
    let (value, target) = (
        amounts.value(proposal.current),
        amounts.target(proposal.calculator.target),
    );
    format!(
        "{} is at {value} against a target of {target}",
        amounts.name()
    )
}

/// Whatever makes the action other than the reading suggests.
fn qualification(explanation: &Explanation, proposal: &Proposal, replicas: Replicas) -> String {
    let (hpa, decision) = (&explanation.situation.hpa, &explanation.decision);
    let (asked, current) = (proposal.replicas, replicas.current);
    let pods = count(proposal.pods, "pod");
    if asked == current {
        return match proposal.rule {
            Rule::WithinTolerance => ", which is within the tolerance".to_owned(),
            Rule::MissingPods => {
                ", but that changes once pods with no metrics are counted".to_owned()
            }
            Rule::Multiplied if decision.is_held_by(Hold::Rounding) => {
                format!(", which rounds up to {current}")
            }
            Rule::Multiplied => format!(", which over the {pods} that count comes to {current}"),
        };
    }
    if asked == replicas.desired {
        let goes_against_the_value =
            (asked > current) != (proposal.usage_ratio > 1.0) && current > 0;
        if !goes_against_the_value {
            return String::new();
        }
        return format!(
            ", but the HPA multiplies by the {pods} that there are, and not by {}",
            count(current, "replica")
        );
    }
    let limit = match &hpa.scaled_object {
        _ if decision.is_held_by(Hold::MaxReplicas) => {
            format!("maxReplicas is {}", hpa.max_replicas)
        }
        Some(name)
            if decision.is_held_by(Hold::MinReplicas)
                && explanation.situation.keda_may_scale_to_zero() =>
        {
            format!(
                "only KEDA moves it between 0 and {}, by ScaledObject {name}",
                hpa.min_replicas
            )
        }
        _ if decision.is_held_by(Hold::MinReplicas) => {
            format!("minReplicas is {}", hpa.min_replicas)
        }
        _ => "a policy limits the step".to_owned(),
    };
    format!(" and asks for {}, but {limit}", asked.max(0))
}
