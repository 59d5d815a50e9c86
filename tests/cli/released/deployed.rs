//! Chart values, rules and dashboards.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::repo;

/// What is under these is Kubernetes' own, or the user's.
const OPAQUE_VALUES: [&str; 7] = [
    "affinity",
    "labels",
    "nodeSelector",
    "podSecurityContext",
    "resources",
    "securityContext",
    "updateStrategy",
];

pub fn names() -> Vec<String> {
    let mut names = Vec::new();
    let values = read(&repo("deploy/helm/memgap/values.yaml"));
    add_values(&mut names, "", &values);

    let rules = read(&repo("deploy/prometheus/rules.yaml"));
    let manual = fs::read_to_string(repo("docs/metrics.md")).unwrap();
    // Other recording rules are internal. The manual shortens a namespace's rule to "namespace:…".
    let documented = |name: &str| manual.contains(&name.replace("namespace:", "workload:"));
    for group in rules["groups"].as_array().unwrap() {
        for rule in group["rules"].as_array().unwrap() {
            match (rule["alert"].as_str(), rule["record"].as_str()) {
                (Some(name), _) => names.push(format!("alert {name}")),
                (_, Some(name)) if documented(name) => names.push(format!("record {name}")),
                _ => {}
            }
        }
    }

    for entry in fs::read_dir(repo("dashboards")).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|ending| ending == "json") {
            names.push(format!(
                "dashboard {}",
                read(&path)["uid"].as_str().unwrap()
            ));
        }
    }
    names
}

fn read(path: &Path) -> Value {
    serde_saphyr::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

fn add_values(names: &mut Vec<String>, prefix: &str, values: &Value) {
    for (key, value) in values.as_object().into_iter().flatten() {
        names.push(format!("chart {prefix}{key}"));
        if !OPAQUE_VALUES.contains(&key.as_str()) {
            add_values(names, &format!("{prefix}{key}."), value);
        }
    }
}
