//! Changes in words.

use serde_json::Value;

use super::change::{Change, Measure, What};
use super::plan::Plan;
use crate::commands::advise::manifest::{HPA, Manifest};

/// One line for each change, as in `Deployment web: memory request of app: 1Gi to 416Mi`.
/// An arrow would be a redirection where a shell takes no comments.
pub fn changes(plan: &Plan<'_>) -> Vec<String> {
    let mut lines = Vec::new();
    for edit in &plan.edits {
        let object = object(edit.object);
        lines.extend(
            edit.changes
                .iter()
                .map(|each| format!("{object}: {}", change(each))),
        );
    }
    lines
}

pub fn object(object: &Manifest) -> String {
    let kind = if object.kind == HPA {
        "HPA"
    } else {
        &object.kind
    };
    format!("{kind} {}", object.name)
}

pub fn what(what: &What) -> String {
    match what {
        What::Request(container) => format!("memory request of {container}"),
        What::Limit(container) => format!("memory limit of {container}"),
        What::Target(measure) => measured(measure, "target"),
        What::Metric(measure) => measured(measure, "metric"),
        What::MinReplicas => "minimum of replicas".to_owned(),
    }
}

pub fn unknown_kind(object: &Manifest) -> String {
    format!(
        "memgap can't patch a {}. Change the figures where it is made",
        object.kind
    )
}

pub fn unread(object: &Manifest) -> String {
    format!(
        "The {} was not read, and the series don't tell all that is in it. Give access to the cluster, or its \
         manifest with -f",
        self::object(object)
    )
}

/// Without quotes.
pub fn bare(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn change(change: &Change) -> String {
    let (name, figure) = (what(&change.figure.what), &change.figure);
    let unit = match &figure.what {
        What::Target(measure) if measure.is_percentage => "%",
        _ => "",
    };
    let text = |value| format!("{}{unit}", bare(value));
    match (&figure.what, &figure.today, &change.advised) {
        (_, _, None) => format!("take out the {name}"),
        (What::Metric(_), None, Some(new)) => format!("add the {name} {new}"),
        (What::Metric(_), Some(_), Some(new)) => format!("replace the {name} with {new}"),
        (_, None, Some(new)) => format!("{name}: none to {}", text(new)),
        (_, Some(old), Some(new)) => format!("{name}: {} to {}", text(old), text(new)),
    }
}

fn measured(measure: &Measure, noun: &str) -> String {
    let resource = if measure.resource == "cpu" {
        "CPU"
    } else {
        &measure.resource
    };
    match &measure.container {
        Some(container) => format!("{resource} {noun} of {container}"),
        None => format!("{resource} {noun}"),
    }
}
