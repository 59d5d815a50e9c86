//! `doctor` on a laptop, and what it says of a node's kernel.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::cases::{install_exporter, recorded_cluster};
use crate::api_server::Fault;
use crate::prometheus::Store;
use crate::support::run;

#[test]
fn on_a_cluster_with_nothing_installed_nothing_is_a_problem() {
    let checked = recorded_cluster().run("doctor");
    checked
        .says("ok the API server answers, with Kubernetes v1.34")
        .says("ok may list horizontalpodautoscalers.autoscaling")
        .says("ok may list pods.metrics.k8s.io")
        .says("note no memgap exporter runs in this cluster")
        .says("`history` and `advise` need Prometheus");
    assert_eq!(checked.status, 0);
}

#[test]
fn a_node_without_an_exporter_and_a_broken_metrics_api_are_problems() {
    let api = recorded_cluster();
    let _exporter = install_exporter(&api, "memgap");
    assert_eq!(
        api.run("doctor")
            .says("exporters answer for 1 of 1 node")
            .status,
        0
    );

    api.apply(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "gpu-1"}}));
    api.fail("/apis/metrics.k8s.io", Fault::Unavailable);
    let checked = api.run("doctor");
    checked
        .says("PROBLEM gpu-1: no exporter runs on it")
        .says("PROBLEM cannot list pods.metrics.k8s.io");
    assert_eq!(checked.status, 1);
}

#[test]
fn missing_rbac_rules_are_named_and_an_unreachable_server_ends_the_checks() {
    let api = recorded_cluster();
    api.fail("/api/v1/pods", Fault::Forbidden);
    api.fail("/api/v1/nodes", Fault::Forbidden);
    api.run("doctor")
        .says("note may list pods in namespace default, but not in all")
        .says("resources: [\"nodes\"], verbs: [\"list\"]");
    api.die();
    let checked = api.run("doctor");
    checked.says("PROBLEM cannot reach the API server");
    assert_eq!((checked.status, checked.out.lines().count()), (1, 2));
}

#[test]
#[ignore = "needs Prometheus"]
fn it_says_what_each_command_can_answer_from_prometheus() {
    let now = jiff::Timestamp::now().as_second();
    let metrics = [
        "container_memory_working_set_bytes",
        "container_memory_rss",
        "container_memory_cache",
        "kube_pod_owner",
        "kube_pod_container_resource_requests",
        "kube_pod_container_resource_limits",
    ];
    let labels = r#"pod="a",container="app",job="integrations/kubernetes/cadvisor""#;
    let samples = metrics.map(|metric| format!("{metric}{{{labels}}} 1 {now}\n"));
    let store = Store::of_samples(&samples.concat(), &[]);
    recorded_cluster()
        .run(&format!("doctor --prometheus {}", store.url))
        .says("has no memgap_container_kubelet_wss_bytes")
        .says("`top --prometheus` can answer in full")
        .says("`history` can't answer: the store has no kube_horizontalpodautoscaler_spec_max_replicas")
        .says("`advise` can answer in part: the store has no kube_pod_container_status_last_terminated_reason, so OOM kills")
        .says("metricsTuning.includeMetrics");
}

#[test]
fn it_says_whether_mglru_is_on_and_where_the_threshold_is_from() {
    let sysfs = TempDir::new().unwrap();
    let folder = sysfs.path().join("kernel/mm/lru_gen");
    fs::create_dir_all(&folder).unwrap();
    for (switch, finding) in [("0x0007\n", "MGLRU is on"), ("0x0006\n", "MGLRU is off")] {
        fs::write(folder.join("enabled"), switch).unwrap();
        run(&format!(
            "doctor --demo --path.sysfs {}",
            sysfs.path().display()
        ))
        .says(finding);
    }
    let recorded = run("doctor --demo");
    recorded.says("threshold is 100Mi, by the limit of the pods' cgroup");
    assert!(!recorded.out.contains("MGLRU"));
}
