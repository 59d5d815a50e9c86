//! How one metric's value becomes replicas, and at which values that changes.

use super::amounts::MetricFormat;
use super::missing;
use crate::hpa::controller::observation::NoValue;
use crate::hpa::controller::replica_calculator::{Proposal, Rule};
use crate::hpa::explain::levers;
use crate::hpa::explain::line::MetricLine;
use crate::model::hpa::Target;
use crate::report::units::{bytes, bytes_at_least, count, decimal};

/// `has_remedy` is for an HPA that is stuck at its maximum, where holding today's replicas is no advice.
pub fn paragraphs(line: MetricLine<'_>, has_remedy: bool) -> Vec<String> {
    let amounts = MetricFormat(line.metric);
    let paragraphs = match line.proposal {
        Ok(proposal) => vec![
            implied_request(line),
            Some(calculation(amounts, proposal)),
            other_target_type(amounts, proposal),
            thresholds(line),
            if has_remedy {
                None
            } else {
                holding_sizes(line, proposal)
            },
        ],
        Err(cause @ NoValue::Failed(_)) => vec![
            Some(format!(
                "The HPA can't get a value: {}.",
                missing::no_value(&line.metric.source, cause)
            )),
            implied_request(line),
        ],
        Err(NoValue::Unobserved(cause)) => vec![
            Some(format!(
                "Its value is unknown: {}.",
                missing::unobserved(&line.metric.source, cause)
            )),
            implied_request(line),
            thresholds(line),
        ],
    };
    paragraphs.into_iter().flatten().collect()
}

fn calculation(amounts: MetricFormat<'_>, proposal: &Proposal) -> String {
    let calculator = proposal.calculator;
    let (value, target) = (
        amounts.value(proposal.current),
        amounts.target(calculator.target),
    );
    let mut text = String::new();
    if !calculator.is_per_pod && proposal.current.average_value.is_some() {
        let (total, replicas) = (
            amounts.show(calculator.measured.usage),
            count(calculator.status_replicas, "replica"),
        );
        text += &format!("{value} is a total of {total} shared among {replicas}. ");
    }
    text += &format!("{value} / {target} = {}", decimal(proposal.usage_ratio, 3));
    if let Some(ratio) = proposal.new_usage_ratio {
        let at = if proposal.usage_ratio < 1.0 {
            "at their request or the target"
        } else {
            "at 0"
        };
        text += &format!(
            ". With the pods that have no metrics counted {at}, it is {}",
            decimal(ratio, 3)
        );
    }
    let ratio = proposal.new_usage_ratio.unwrap_or(proposal.usage_ratio);
    let replicas = count(proposal.replicas.max(0), "replica");
    text + &match proposal.rule {
        Rule::Multiplied => {
            let (pods, product) = (count(proposal.pods, "pod"), product(ratio, proposal));
            format!(". Times {pods} that is {product}, so rounding up it asks for {replicas}.")
        }
        _ if calculator.tolerances.is_within(ratio) => {
            format!(", which is within the tolerance, so it asks for {replicas}.")
        }
        Rule::WithinTolerance | Rule::MissingPods => {
            format!(". That would scale it the other way, so it asks for today's {replicas}.")
        }
    }
}

/// The controller's floating point can land a hair above a whole number, and that costs a replica.
fn product(ratio: f64, proposal: &Proposal) -> String {
    let product = ratio * proposal.pods as f64;
    let is_by_a_hair = product.fract() > 0.0
        && product.fract() < 0.005
        && product.ceil() == f64::from(proposal.replicas);
    if is_by_a_hair {
        product.to_string()
    } else {
        decimal(product, 2)
    }
}

fn other_target_type(amounts: MetricFormat<'_>, proposal: &Proposal) -> Option<String> {
    let other = levers::with_other_target_type(proposal.calculator)?;
    let (field, meaning) = match other.calculator.target {
        Target::Value(_) => (
            "Value (targetValue)",
            "is not shared, and its ratio multiplies the ready pods",
        ),
        _ => (
            "AverageValue (targetAverageValue)",
            "is shared among the replicas",
        ),
    };
    Some(format!(
        "With a target of type {field}, the total {meaning}: it would read {}/{} and ask for {}.",
        amounts.value(other.current),
        amounts.target(other.calculator.target),
        count(other.replicas, "replica"),
    ))
}

fn thresholds(line: MetricLine<'_>) -> Option<String> {
    let (amounts, hpa, thresholds) = (
        MetricFormat(line.metric),
        &line.situation.hpa,
        line.thresholds(),
    );
    if line.proposal.is_err() && thresholds.scale_in.or(thresholds.scale_out).is_none() {
        return None;
    }
    let replicas = line.situation.replicas()?;
    let out = match thresholds.scale_out {
        Some(value) => format!(
            "It scales out at {} or more.",
            amounts.value_in_full(value, bytes_at_least)
        ),
        None if replicas >= hpa.max_replicas => "It can't scale out from maxReplicas.".to_owned(),
        None => "As things are, no value scales it out.".to_owned(),
    };
    let back = match thresholds.scale_in {
        Some(value) => format!(
            "It scales in at {} or less.",
            amounts.value_in_full(value, bytes)
        ),
        None if replicas <= hpa.min_replicas => "It can't scale in from minReplicas.".to_owned(),
        None => "As things are, no value scales it in.".to_owned(),
    };
    let Some([low, high]) = thresholds.except_between else {
        return Some(format!("{out} {back}"));
    };
    Some(format!(
        "{out} {back} That allows for {} where there are {}. From {} to {} it is within the tolerance, and stays.",
        count(line.proposal.ok()?.pods, "pod"),
        count(replicas, "replica"),
        amounts.value(low),
        amounts.value(high),
    ))
}

fn holding_sizes(line: MetricLine<'_>, proposal: &Proposal) -> Option<String> {
    let amounts = MetricFormat(line.metric);
    let target = amounts.target(levers::holding_target(line.metric, proposal)?);
    let replicas = count(proposal.calculator.current_replicas, "replica");
    let Some(request) = levers::holding_request(line.metric, proposal) else {
        return Some(format!(
            "Today's usage would hold {replicas} with a target of {target}."
        ));
    };
    let caveat = match line.declared_limit() {
        Some(limit) if line.metric.source.is_memory() && limit < request.bytes() => {
            format!(
                " (the limit of {} per pod must rise to that too)",
                bytes(limit)
            )
        }
        _ => String::new(),
    };
    let request = amounts.exact(request);
    Some(format!(
        "Today's usage would hold {replicas} with a request of {request} per pod{caveat}, or a target of {target}."
    ))
}

fn implied_request(line: MetricLine<'_>) -> Option<String> {
    let amounts = MetricFormat(line.metric);
    let [least, greatest] = line.implied_request()?;
    let (percent, average) = line.reported()?;
    Some(format!(
        "The status reads {percent}%, and {} is the mean usage per pod, not the request. So the request is about {} per \
         pod ({} to {}).",
        amounts.show(average),
        amounts.show(line.request_in_status()?),
        amounts.exact(least),
        amounts.exact(greatest),
    ))
}
