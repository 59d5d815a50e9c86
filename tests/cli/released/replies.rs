//! Routes, metrics and JSON keys, from runs that between them show each one.

use serde_json::{Value, json};

use crate::api_server::{ApiServer, Fault};
use crate::support::{Node, Server, eventually, run, run_with};

/// Labels whose values are a closed set that queries rely on.
const CLOSED_LABELS: [&str; 7] = [
    "cause",
    "metric_type",
    "part",
    "reason",
    "resource",
    "signal",
    "target_type",
];
/// JSON keys with such values.
const CLOSED_KEYS: [&str; 5] = ["absence", "group", "heldBy", "mainCause", "signal"];

const RECORDED: &str =
    "-f recordings/v2-systemd/objects.json --path.cgroup recordings/v2-systemd/cgroup";
const EXAMPLES: &str = "-f docs/examples/two-pods.yaml";

pub fn names() -> Vec<String> {
    let mut names = Vec::new();
    add_commands(&mut names);
    add_node_exporter(&mut names);
    add_hpa_exporter(&mut names);
    names
}

fn add_commands(names: &mut Vec<String>) {
    for line in [
        "top --demo",
        "top --demo --by pod",
        "top --demo --by workload",
        "node --demo",
        "node --demo --fit 100Mi",
        "node --demo --fit 100Gi",
        "node --provider eks --capacity 8Gi --max-pods 29 --fit 1Gi",
        "node -f recordings/v2-systemd/objects.json",
        "doctor --demo",
        "oom --demo",
        "history --demo",
        "history catalog --demo --request 1536Mi",
        "advise --demo",
        "explain --demo",
        &format!("explain {EXAMPLES}"),
        &format!("explain {EXAMPLES} --usage 9Gi"),
        &format!("explain {EXAMPLES} --usage 100Mi --replicas 6"),
        &format!("explain {EXAMPLES} -f docs/examples/second-hpa.yaml"),
        "explain -f tests/cli/released/findings.yaml",
        "explain -f docs/examples/queue.yaml",
        "explain -f docs/examples/status-only.yaml",
    ] {
        let command = line.split(' ').next().unwrap();
        add_output(names, command, &run(&format!("{line} -o json")).out);
    }
    let broken = "{kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: x}}";
    add_output(
        names,
        "explain",
        &run_with("explain -f - -o json", broken).out,
    );
}

fn add_node_exporter(names: &mut Vec<String>) {
    let recorded = Server::start(RECORDED);
    add_routes(names, "serve", &recorded);

    // What no recording has: a kill, a container with no cgroup, and watches.
    let (api, node) = (ApiServer::start(), Node::new(true));
    let mut pods = node.populate(1);
    pods.push(crate::support::pod(2));
    let kill =
        json!({"reason": "OOMKilled", "exitCode": 137, "finishedAt": "2026-01-01T00:00:00Z"});
    pods[0]["status"]["containerStatuses"][0]["lastState"] = json!({"terminated": kill});
    api.apply(json!({"items": pods}));
    api.apply(json!({"kind": "Node", "metadata": {"name": "n1"}}));
    let live = api.serve(&format!("serve --node-name n1 {}", node.cgroup_flag()));
    live.wait_until_ready();
    add_routes(names, "serve", &live);

    let silent = ApiServer::start();
    let exporters = format!(
        "--exporter {} --exporter {}",
        recorded.address, silent.address
    );
    for command in ["top", "node"] {
        add_output(
            names,
            command,
            &run(&format!("{command} {exporters} -o json")).out,
        );
    }
}

fn add_hpa_exporter(names: &mut Vec<String>) {
    let api = ApiServer::start();
    api.apply_file("tests/cli/released/cluster.yaml");
    api.custom_metric("default", "Pod/web-0", "sessions", "5");
    api.custom_metric("default", "Service/web", "hits", "5");
    api.external_metric("queue", json!({}), "5");
    let exporter = api.serve("serve-hpa --interval 100ms");
    eventually("a sync", || {
        exporter.scrape().text.contains("memgap_hpa_metric_value{")
    });
    add_routes(names, "serve-hpa", &exporter);

    add_output(names, "explain", &api.run("explain -o json").out);
    api.fail("/apis/metrics.k8s.io", Fault::Unavailable);
    add_output(names, "explain", &api.run("explain -o json").out);
}

fn add_routes(names: &mut Vec<String>, command: &str, exporter: &Server) {
    for route in [
        "/",
        "/api/v1/node",
        "/api/v1/ooms",
        "/healthz",
        "/metrics",
        "/readyz",
    ] {
        let reply = exporter.get(route, &[]);
        if reply.status != 200 {
            continue;
        }
        names.push(format!("route {command} {route}"));
        match route {
            "/metrics" => add_metrics(names, command, reply.text()),
            "/api/v1/node" | "/api/v1/ooms" => add_output(names, route, reply.text()),
            _ => {}
        }
    }
}

fn add_metrics(names: &mut Vec<String>, command: &str, scrape: &str) {
    for line in scrape.lines().filter(|line| !line.starts_with('#')) {
        let (metric, rest) = line.split_once(['{', ' ']).unwrap();
        let name = format!("metric {command} {metric}");
        let labels = rest.rsplit_once('}').map_or("", |(labels, _)| labels);
        for (label, value) in labels.split(',').filter_map(|pair| pair.split_once('=')) {
            names.push(format!("{name} label {label}"));
            if CLOSED_LABELS.contains(&label) {
                names.push(format!("{name} label {label} = {value}"));
            }
        }
        names.push(name);
    }
}

#[track_caller]
fn add_output(names: &mut Vec<String>, source: &str, text: &str) {
    let value = serde_json::from_str(text).unwrap();
    add_keys(names, &format!("json {source} "), "", &value);
}

fn add_keys(names: &mut Vec<String>, path: &str, key: &str, value: &Value) {
    match value {
        // Its keys are the pod's own.
        Value::Object(_) if key == "labels" => {}
        Value::Object(fields) => {
            for (key, field) in fields {
                let path = format!("{path}.{key}");
                add_keys(names, &path, key, field);
                names.push(path);
            }
        }
        Value::Array(items) => {
            for item in items {
                add_keys(names, &format!("{path}[]"), key, item);
            }
        }
        Value::String(_) if CLOSED_KEYS.contains(&key) || path.ends_with("findings[].kind") => {
            names.push(format!("{path} = {value}"));
        }
        _ => {}
    }
}
