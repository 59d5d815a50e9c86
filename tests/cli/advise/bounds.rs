//! What bounds a workload's figures, and what else sets them.

use serde_json::json;

use super::made_up::{HOURS, Samples, advise, container, object, stateful_set, workload};

#[test]
#[ignore = "needs Prometheus"]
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
    let store = samples.serve();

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
