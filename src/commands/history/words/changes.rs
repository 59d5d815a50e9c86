//! Which settings a what-if changes.

use super::phrases::{self, duration};
use crate::hpa::replay::report::{Described, WhatIf};
use crate::model::hpa::{Policy, PolicyUnit, Select};
use crate::model::resources::Resource;
use crate::report::units::count;

/// A setting's name and its value.
type Setting = (String, String);

/// Against the settings at the end of the window.
pub fn of(what_if: &WhatIf) -> String {
    let (before, after) = (settings(&what_if.before), settings(&what_if.after));
    let mut changes = Vec::new();
    for (name, value) in &after {
        match before.iter().find(|(old_name, _)| old_name == name) {
            Some((_, old)) if old == value => {}
            Some((_, old)) => changes.push(format!("{name} {value} instead of {old}")),
            None => changes.push(format!("{name} {value}")),
        }
    }
    for (name, _) in &before {
        if after.iter().all(|(new, _)| new != name) {
            changes.push(format!("no {name}"));
        }
    }
    if changes.is_empty() {
        return "its latest settings, unchanged, for the whole window".to_owned();
    }
    changes.join(", ")
}

fn settings(described: &Described) -> Vec<Setting> {
    let hpa = &described.spec;
    let mut settings = Vec::new();
    for metric in &hpa.metrics {
        let name = format!("target for {}", phrases::metric(&metric.source));
        let target = metric
            .target
            .map(|target| phrases::target(&metric.source, target));
        settings.extend(target.map(|target| (name, target)));
    }
    settings.push(("minReplicas".to_owned(), hpa.min_replicas.to_string()));
    settings.push(("maxReplicas".to_owned(), hpa.max_replicas.to_string()));
    settings.extend(behavior(described));
    settings.extend(sizes(described));
    settings
}

fn behavior(described: &Described) -> Vec<Setting> {
    let behavior = described.spec.behavior.clone().unwrap_or_default();
    let mut settings = Vec::new();
    for (direction, rules, window) in [
        ("scale-up", behavior.up, described.scale_up_seconds),
        ("scale-down", behavior.down, described.scale_down_seconds),
    ] {
        let policies: Vec<String> = rules.policies.iter().map(policy).collect();
        let pace = match (rules.select, policies.len()) {
            (Select::Disabled, _) => "disabled".to_owned(),
            (_, 1) => policies.concat(),
            (Select::Max, _) => format!("the larger of {}", policies.join(" and ")),
            (Select::Min, _) => format!("the smaller of {}", policies.join(" and ")),
        };
        settings.push((format!("{direction} window"), duration(window)));
        settings.push((format!("{direction} policy"), pace));
        let tolerance = rules.tolerance.map(|tolerance| tolerance.to_string());
        settings.extend(tolerance.map(|value| (format!("{direction} tolerance"), value)));
    }
    settings
}

fn policy(policy: &Policy) -> String {
    let amount = match policy.unit {
        PolicyUnit::Pods => count(policy.value, "pod"),
        PolicyUnit::Percent => format!("{}%", policy.value),
    };
    format!("{amount} in {}", duration(policy.period_seconds))
}

fn sizes(described: &Described) -> Vec<Setting> {
    let mut settings = Vec::new();
    for container in &described.containers {
        let owner = match described.containers.len() {
            1 => String::new(),
            _ => format!(" of {}", container.name),
        };
        for (name, resource, amount) in [
            ("cpu request", Resource::Cpu, container.cpu_request),
            ("memory request", Resource::Memory, container.memory_request),
            ("memory limit", Resource::Memory, container.memory_limit),
        ] {
            let amount = amount.map(|amount| phrases::resource(Some(resource), amount));
            settings.extend(amount.map(|amount| (format!("{name}{owner}"), amount)));
        }
    }
    settings
}
