//! `explain` on the scripted API server.

use serde_json::{Value, json};

use crate::api_server::{ApiServer, Fault};
use crate::hpa_case::{case_file, finding, only_hpa, replicas};
use crate::hpa_cluster::{
    add_workload, cluster, deployment, hpa, owned_by_keda, queue_hpa, undecodable_hpa,
};

fn explain(api: &ApiServer, arguments: &str) -> Value {
    only_hpa(
        api.run(&format!("explain -n shop -o json {arguments}"))
            .json(),
    )
}

#[test]
fn an_hpa_is_found_by_its_name_or_its_target() {
    let api = ApiServer::start();
    add_workload(&api, "shop", "web");
    let mut autoscaler = hpa("shop", "web");
    autoscaler["metadata"]["name"] = json!("front");
    api.apply(autoscaler);
    for name in [
        "front",
        "hpa/front",
        "horizontalpodautoscaler.autoscaling/front",
        "deploy/web",
        "deployments.apps/web",
    ] {
        let found = explain(&api, name);
        assert_eq!(
            (replicas(&found), &found["name"]),
            ([2, 3], &json!("front")),
            "{name}"
        );
    }
    api.run("explain -n shop sts/web")
        .fails_with(&["no HPA whose target is sts/web"]);
}

#[test]
fn a_v1beta2_adapters_null_selector_is_read() {
    let api = ApiServer::start();
    api.apply(deployment("shop", "web", 2));
    for name in ["web-0", "web-1"] {
        let metadata = json!({"name": name, "namespace": "shop", "labels": {"app": "web"}});
        api.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": {"phase": "Running"}}));
    }
    let mut autoscaler = hpa("shop", "web");
    let target = json!({"type": "AverageValue", "averageValue": "10"});
    autoscaler["spec"]["metrics"] =
        json!([{"type": "Pods", "pods": {"metric": {"name": "http_requests"}, "target": target}}]);
    api.apply(autoscaler);
    api.reply("/http_requests", &case_file("adapter-reply/v1beta2.json"));
    assert_eq!(replicas(&explain(&api, "web")), [2, 4]);
}

#[test]
fn what_may_not_be_read_comes_from_the_status_and_is_no_failure() {
    for (refused, rule) in [
        (&["metrics.k8s.io/v1beta1/namespaces"][..], "metrics.k8s.io"),
        (&["/api/v1/namespaces/shop/pods"], "\"pods\""),
    ] {
        let api = cluster();
        refused
            .iter()
            .for_each(|path| api.fail(path, Fault::Forbidden));
        let ours = explain(&api, "web");
        assert_eq!(
            ours["metrics"][0]["current"]["averageUtilization"], 75,
            "{ours}"
        );
        assert_eq!(ours["heldBy"], json!(["tolerance"]));
        let assumption = ours["assumptions"][0].as_str().unwrap();
        assert!(
            assumption.contains("from the HPA's status") && assumption.contains(rule),
            "{assumption}"
        );
    }
}

#[test]
fn a_target_that_may_not_be_read_has_the_replicas_in_the_status() {
    let api = cluster();
    api.fail("/deployments", Fault::Forbidden);
    let ours = explain(&api, "web");
    assert_eq!(replicas(&ours), [2, 3]);
    assert!(
        ours["assumptions"][0]
            .as_str()
            .unwrap()
            .contains("deployments/scale"),
        "{ours}"
    );
}

#[test]
fn a_metrics_api_that_is_down_fails_the_metric_as_it_does_for_the_controller() {
    let api = cluster();
    api.fail("metrics.k8s.io/v1beta1/namespaces", Fault::Unavailable);
    let ours = explain(&api, "web");
    assert_eq!(
        (&ours["heldBy"], &ours["metrics"][0]["failed"]),
        (&json!(["failed_metric"]), &json!(true))
    );
    assert!(
        ours["metrics"][0]["error"]
            .as_str()
            .unwrap()
            .contains("metrics-server")
    );
}

#[test]
fn an_hpa_that_cannot_be_decoded_costs_only_itself() {
    let api = cluster();
    api.apply(undecodable_hpa("shop", "odd"));
    assert_eq!(replicas(&explain(&api, "web")), [2, 3]);
    let list = api.run("explain -A");
    list.says("scales out from 2 to 3").says("HPA shop/odd");
    assert_eq!(list.status, 1);
}

#[test]
fn a_target_that_is_gone_is_told_from_a_group_that_is_gone() {
    let api = cluster();
    api.apply(hpa("shop", "orphan"));
    let mut old = hpa("shop", "old");
    old["spec"]["scaleTargetRef"] =
        json!({"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "name": "old"});
    api.apply(old);
    api.run("explain -n shop orphan")
        .says("can't scale: Deployment \"orphan\" not found");
    api.run("explain -n shop old")
        .says("no kind DeploymentConfig in the API group \"apps.openshift.io\"");
}

#[test]
fn neighbours_the_last_scale_and_events_are_read_from_the_cluster() {
    let api = cluster();
    let metadata = json!({"name": "jobs", "namespace": "shop"});
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    api.apply(json!({"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler", "metadata": metadata, "spec": {"targetRef": target}}));
    api.apply(json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": metadata, "spec": {"scaleTargetRef": {"name": "web"}}}));
    let mut applied = deployment("shop", "web", 2);
    applied["metadata"]["annotations"] =
        json!({"kubectl.kubernetes.io/last-applied-configuration": r#"{"spec":{"replicas":7}}"#});
    api.apply(applied);
    let mut scaled = hpa("shop", "web");
    scaled["status"]["lastScaleTime"] = json!("2026-01-01T03:00:00Z");
    api.apply(scaled);
    api.apply(json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"name": "web.1", "namespace": "shop"},
        "involvedObject": {"kind": "HorizontalPodAutoscaler", "name": "web"},
        "type": "Normal", "reason": "SuccessfulRescale", "message": "New size: 2", "count": 3,
        "lastTimestamp": "2026-01-01T03:00:00Z", "eventTime": null,
    }));
    let ours = explain(&api, "web");
    assert!(
        finding(&ours, "vpa").contains("VPA jobs")
            && finding(&ours, "second_autoscaler").contains("jobs")
    );
    assert!(finding(&ours, "pinned_replicas").contains("replicas: 7"));
    api.run("explain -n shop web")
        .says("It last scaled at 2026-01-01T03:00:00Z")
        .says("3 times: New size: 2");
}

#[test]
fn a_rollout_is_scaled_by_its_scale_and_requests_what_its_workload_ref_does() {
    let api = cluster();
    api.apply(deployment("shop", "web", 0));
    api.apply(json!({
        "apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}},
        "status": {"replicas": 2, "HPAReplicas": 2, "selector": "app=web"},
    }));
    let mut autoscaler = hpa("shop", "web");
    autoscaler["spec"]["scaleTargetRef"] =
        json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "name": "web"});
    api.apply(autoscaler);
    api.run("explain -n shop ro/web")
        .says("scales out from 2 to 3")
        .says("by the Rollout's workloadRef");
}

#[test]
fn kedas_adapter_is_asked_only_on_request() {
    let api = cluster();
    api.apply(owned_by_keda(queue_hpa("shop", "web")));
    api.external_metric("queue", Value::Null, "40");
    assert_eq!(replicas(&explain(&api, "web")), [2, 3]);
    assert_eq!(api.requests_for("/queue").len(), 0);
    assert_eq!(
        replicas(&explain(&api, "web --adapter-values-from-status none")),
        [2, 4]
    );
}

#[test]
fn a_server_newer_than_the_rules_gets_a_note() {
    let api = cluster();
    api.set_version("v1.37.2-gke.1");
    assert_eq!(explain(&api, "web")["assumptions"], json!([]));
    api.set_version("v1.38.0");
    api.run("explain -n shop web")
        .says("Kubernetes 1.38 is newer than memgap knows");
}

#[test]
fn the_requests_for_one_hpa_do_not_grow_with_the_hpas_beside_it_and_still_find_its_rival() {
    let api = cluster();
    explain(&api, "web");
    let alone = api.requests().len();
    for number in 0..100 {
        let name = format!("other-{number}");
        api.apply(deployment("shop", &name, 2));
        api.apply(hpa("shop", &name));
    }
    let mut rival = deployment("shop", "other-7", 2);
    rival["spec"]["selector"] = json!({"matchLabels": {"app": "web"}});
    api.apply(rival);
    assert!(finding(&explain(&api, "web"), "second_hpa").contains("other-7"));
    assert_eq!(api.requests().len() - alone, alone);
}

#[test]
fn kills_and_restarts_show_from_the_pods_status() {
    let api = cluster();
    let killed =
        json!({"reason": "OOMKilled", "exitCode": 137, "finishedAt": "2026-01-01T03:00:00Z"});
    let status = json!({"name": "app", "restartCount": 4, "state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": killed}});
    api.apply(json!({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web-down", "namespace": "shop", "labels": {"app": "web"}},
        "spec": {"containers": [{"name": "app", "resources": {"requests": {"memory": "100Mi"}}}]},
        "status": {"phase": "Running", "containerStatuses": [status]},
    }));
    api.run("explain -n shop web")
        .says("web-down app 1 4")
        .says("CrashLoopBackOff")
        .says("memgap oom");
}
