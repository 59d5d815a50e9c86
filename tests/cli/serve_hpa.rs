//! `serve-hpa` on the scripted API server.

use serde_json::{Value, json};

use crate::api_server::{ApiServer, Fault};
use crate::hpa_cluster::{
    add_workload, cluster, deployment, hpa, owned_by_keda, queue_hpa, undecodable_hpa,
};
use crate::support::{Server, eventually};

const POD_METRICS: &str = "metrics.k8s.io/v1beta1/namespaces";

fn serve(api: &ApiServer, flags: &str) -> Server {
    let exporter = api.serve(&format!("serve-hpa --interval 200ms {flags}"));
    exporter.wait_until_ready();
    exporter
}

/// Of `memgap_hpa_NAME`, for the HPA `web`.
fn value(exporter: &Server, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
    let labels = [&[("horizontalpodautoscaler", "web")], labels].concat();
    exporter
        .scrape()
        .value(&format!("memgap_hpa_{name}"), &labels)
}

fn wait_for_error(exporter: &Server, api: &str, reason: &str) {
    eventually("the error is counted", || {
        exporter.scrape().value(
            "memgap_hpa_sync_errors_total",
            &[("api", api), ("reason", reason)],
        ) > Some(0.0)
    });
    exporter.wait_for_log(&format!("a request of the sync failed api=\"{api}\""));
}

#[test]
fn the_series_have_the_controllers_figures() {
    let api = cluster();
    let mut autoscaler = hpa("shop", "web");
    let policy = json!({"type": "Pods", "value": 3, "periodSeconds": 60});
    autoscaler["spec"]["behavior"] =
        json!({"scaleDown": {"stabilizationWindowSeconds": 90, "policies": [policy]}});
    api.apply(autoscaler);
    let exporter = serve(&api, "");
    for (name, labels, expected) in [
        ("current_replicas", &[][..], 2.0),
        ("desired_replicas", &[], 3.0),
        ("metric_value", &[], 1.2),
        ("metric_target", &[], 0.8),
        ("metric_proposed_replicas", &[], 3.0),
        ("metric_scale_out_threshold", &[], 0.89),
        ("metric_scale_in_threshold", &[], 0.4),
        ("metric_failed", &[], 0.0),
        ("metric_observed", &[], 1.0),
        ("behavior_set", &[], 1.0),
        ("behavior_window_seconds", &[("direction", "down")], 90.0),
        (
            "behavior_policy",
            &[
                ("direction", "down"),
                ("type", "Pods"),
                ("period_seconds", "60"),
            ],
            3.0,
        ),
    ] {
        assert_eq!(value(&exporter, name, labels), Some(expected), "{name}");
    }
    api.apply(deployment("shop", "web", 11));
    eventually("the change is seen", || {
        value(&exporter, "held", &[("reason", "max_replicas")]) == Some(1.0)
    });
}

#[test]
fn an_hpa_that_cannot_be_decoded_costs_only_itself_and_is_counted() {
    let api = cluster();
    api.apply(undecodable_hpa("shop", "listed"));
    let exporter = serve(&api, "");
    api.apply(undecodable_hpa("shop", "watched"));
    api.apply(deployment("shop", "web", 3));
    eventually("both are counted", || {
        exporter.scrape().value(
            "memgap_kube_undecodable_objects",
            &[("resource", "horizontalpodautoscalers")],
        ) == Some(2.0)
    });
    eventually("the others go on", || {
        value(&exporter, "current_replicas", &[]) == Some(3.0)
    });
}

#[test]
fn adapters_are_asked_as_the_flag_says_and_never_at_0_replicas() {
    for (flag, is_keda, replicas, is_asked) in [
        ("keda", true, 2, false),
        ("keda", false, 2, true),
        ("all", false, 2, false),
        ("none", true, 2, true),
        ("none", false, 0, false),
    ] {
        let api = cluster();
        let autoscaler = queue_hpa("shop", "web");
        api.apply(if is_keda {
            owned_by_keda(autoscaler)
        } else {
            autoscaler
        });
        api.apply(deployment("shop", "web", replicas));
        api.external_metric("queue", Value::Null, "40");
        let exporter = serve(&api, &format!("--adapter-values-from-status {flag}"));
        assert_eq!(
            !api.requests_for("metrics.k8s.io").is_empty(),
            is_asked,
            "{flag} {is_keda} {replicas}"
        );
        let expected = if is_asked {
            Some(20.0)
        } else {
            (replicas > 0).then_some(15.0)
        };
        assert_eq!(value(&exporter, "metric_value", &[]), expected);
        assert_ne!(value(&exporter, "metric_failed", &[]), Some(1.0));
    }
}

#[test]
fn an_api_server_that_dies_during_a_sync_fails_no_metric() {
    let api = cluster();
    let exporter = serve(&api, "");
    api.fail(POD_METRICS, Fault::Die);
    wait_for_error(&exporter, "kube-apiserver", "unreachable");
    assert_eq!(value(&exporter, "metric_failed", &[]), Some(0.0));
    assert_eq!(value(&exporter, "metric_value", &[]), Some(1.2));
    api.heal();
    exporter.wait_for_log("answered again");
}

#[test]
fn a_hung_metrics_api_is_waited_for_once_and_the_statuses_stand_in() {
    let api = cluster();
    for number in 0..40 {
        let namespace = format!("team-{number}");
        add_workload(&api, &namespace, "app");
        api.apply(hpa(&namespace, "app"));
    }
    api.fail(POD_METRICS, Fault::Hang);
    let exporter = api.serve("serve-hpa --interval 1h");
    exporter.wait_until_ready();
    wait_for_error(&exporter, "metrics.k8s.io", "timeout");
    // Those that were already under way when the first gave up.
    assert!(api.requests_for(POD_METRICS).len() <= 4);
    assert_eq!(
        exporter.scrape().all("memgap_hpa_metric_failed", &[]),
        [0.0; 41]
    );
    assert_eq!(value(&exporter, "metric_value", &[]), Some(0.75));
    assert_eq!(value(&exporter, "metric_observed", &[]), Some(0.0));
}

#[test]
fn a_metrics_api_that_is_down_is_the_hpas_failure() {
    let api = cluster();
    api.fail(POD_METRICS, Fault::Unavailable);
    let exporter = serve(&api, "");
    wait_for_error(&exporter, "metrics.k8s.io", "unavailable");
    assert_eq!(value(&exporter, "metric_failed", &[]), Some(1.0));
}

#[test]
fn a_refused_version_is_logged_and_the_syncs_go_on() {
    let api = cluster();
    api.fail("/version", Fault::Forbidden);
    let exporter = serve(&api, "");
    wait_for_error(&exporter, "kube-apiserver", "forbidden");
    assert_eq!(value(&exporter, "desired_replicas", &[]), Some(3.0));
}

#[test]
fn with_no_right_and_no_status_nothing_is_exported_as_a_failure() {
    for refused in [POD_METRICS, "/api/v1/pods", "/deployments"] {
        let api = cluster();
        let mut new = hpa("shop", "web");
        new["status"] = json!({"desiredReplicas": 0, "currentMetrics": null});
        api.apply(new);
        api.fail(refused, Fault::Forbidden);
        let exporter = serve(&api, "");
        assert_eq!(value(&exporter, "metric_failed", &[]), None, "{refused}");
        assert_eq!(
            value(&exporter, "held", &[("reason", "unobserved")]),
            Some(1.0),
            "{refused}"
        );
        assert_eq!(
            exporter
                .scrape()
                .all("memgap_hpa_held", &[])
                .iter()
                .sum::<f64>(),
            1.0,
            "{refused}"
        );
    }
}

#[test]
fn the_series_have_what_a_history_takes_from_kube_state_metrics() {
    let api = cluster();
    let mut autoscaler = hpa("shop", "web");
    autoscaler["status"] = json!({"currentReplicas": 5, "desiredReplicas": 4});
    api.apply(autoscaler);
    let exporter = serve(&api, "");
    let status = ["current", "desired"]
        .map(|name| value(&exporter, &format!("status_{name}_replicas"), &[]));
    assert_eq!(status, [Some(5.0), Some(4.0)]);
    assert_eq!(value(&exporter, "metric_cpu_request_cores", &[]), None);
}
