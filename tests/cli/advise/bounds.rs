//! What bounds a workload's figures, and what else sets them.

use serde_json::{Value, json};

use super::made_up::{
    HOURS, Samples, advise, advised, assert_reason, container, object, stateful_set, workload,
};

#[test]
fn a_vpa_that_shrinks_a_container_into_kills_is_given_a_minimum() {
    let mut samples = Samples::default();
    let (shrunk, end) = (HOURS * 60 - 90, HOURS * 60);
    for (pod, minutes) in [("bot-a", 0..shrunk), ("bot-b", shrunk..end)] {
        samples.pod(pod, ("StatefulSet", "bot"), minutes);
    }
    samples
        .container("bot-a", "app", 0..shrunk)
        .rss(|_| 34.0)
        .set(128, 128);
    let kills = [1.2, 0.9, 0.6, 0.3].map(|ago| HOURS as f64 - ago);
    samples
        .container("bot-b", "app", shrunk..end)
        .rss(|_| 34.0)
        .set(47, 47)
        .killed_at(&kills);
    let store = samples.record();

    let advised_minimum = |min_allowed: &str| {
        let policy = json!({"containerName": "app", "minAllowed": {"memory": min_allowed}});
        let spec = json!({
            "targetRef": {"kind": "StatefulSet", "name": "bot"},
            "resourcePolicy": {"containerPolicies": [policy]},
        });
        let objects = [
            stateful_set("bot", &[container("app", "128Mi", "128Mi")]),
            object(
                "autoscaling.k8s.io/v1",
                "VerticalPodAutoscaler",
                "bot",
                spec,
            ),
        ];
        let report = advise(&store, "-o json", &objects).json();
        let reasons = workload(&report, "bot")["reasons"].to_string();
        let (_, figure) = reasons.split_once("minAllowed.memory to ")?;
        figure.split_once("Mi")?.0.parse::<u64>().ok()
    };
    assert!(advised_minimum("16Mi") > Some(47));
    assert_eq!(advised_minimum("1Gi"), None);
}

#[test]
fn annotations_bound_a_workload_or_leave_it_alone() {
    // Today it is 1024Mi and 2048Mi.
    let cases = [
        (
            "off",
            400.0,
            json!({"memgap/advise": "off"}),
            (1024, 2048),
            "memgap/advise is off",
        ),
        (
            "floor",
            1800.0,
            json!({"memgap/min-request": "2000Mi"}),
            (2000, 2048),
            "memgap/min-request",
        ),
        (
            "typo",
            400.0,
            json!({"memgap/min-request": "600m"}),
            (1024, 2048),
            "not an amount",
        ),
        (
            "capped",
            2040.0,
            json!({"memgap/max-request": "1.5Gi", "memgap/max-limit": "2100Mi"}),
            (1536, 2100),
            "memgap/max-limit",
        ),
        (
            "low-cap",
            2040.0,
            json!({"memgap/max-limit": "1Gi"}),
            (2048, 2048),
            "memgap/max-limit",
        ),
    ];
    let mut samples = Samples::default();
    let mut objects = Vec::new();
    for (name, usage, annotations, ..) in &cases {
        samples.app(name).rss(|_| *usage).set(1024, 2048);
        let mut object = stateful_set(name, &[container("app", "1Gi", "2Gi")]);
        let annotated = if *name == "off" {
            &mut object["spec"]["template"]
        } else {
            &mut object
        };
        annotated["metadata"]["annotations"] = annotations.clone();
        objects.push(object);
    }
    let report = advise(&samples.record(), "-o json", &objects).json();
    for (name, _, _, (request, limit), reason) in cases {
        assert_eq!(advised(&report, name), (request, limit), "{name}");
        assert_reason(&report, name, reason);
    }
}

#[test]
fn a_daemon_set_still_fits_the_smallest_node_that_it_runs_on() {
    let node = |name: &str, size: &str, taints: Value| {
        let metadata = json!({"name": name, "labels": {"pool": name}});
        json!({"kind": "Node", "metadata": metadata, "spec": {"taints": taints}, "status": {"allocatable": {"memory": size}}})
    };
    let mut objects = vec![
        node(
            "edge",
            "800Mi",
            json!([{"key": "edge", "effect": "NoSchedule"}]),
        ),
        node("small", "1400Mi", json!([])),
        node("large", "60000Mi", json!([])),
    ];
    let term =
        json!({"matchExpressions": [{"key": "pool", "operator": "NotIn", "values": ["small"]}]});
    let required =
        json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}});
    let mut samples = Samples::default();
    for (name, mut pod) in [
        ("untainted", json!({})),
        (
            "everywhere",
            json!({"tolerations": [{"operator": "Exists"}]}),
        ),
        ("selected", json!({"nodeSelector": {"pool": "large"}})),
        ("affine", json!({"affinity": {"nodeAffinity": required}})),
    ] {
        let pod_name = format!("{name}-x");
        samples.pod(&pod_name, ("DaemonSet", name), 0..HOURS * 60);
        samples
            .container(&pod_name, "app", 0..HOURS * 60)
            .rss(|_| 1500.0)
            .set(256, 2048);
        pod["containers"] = json!([container("app", "256Mi", "2Gi")]);
        objects.push(object(
            "apps/v1",
            "DaemonSet",
            name,
            json!({"template": {"spec": pod}}),
        ));
    }
    let report = advise(&samples.record(), "-o json", &objects).json();
    let request = |name| advised(&report, name).0;
    assert_eq!([request("untainted"), request("everywhere")], [700, 400]);
    assert!(request("selected") >= 1500 && request("affine") >= 1500);
    assert_reason(&report, "untainted", "the smallest node");
}
