//! `top` and `node` on a cluster, with exporters and without.

use std::fs;

use serde_json::{Value, json};

use super::cases::{exporter_pod, install_exporter, recorded_cluster, row};
use crate::api_server::{ApiServer, Fault};
use crate::support::{MIB, repo, run};

const CATALOG: &str = "catalog-8cc756b7d-q2fs7";

fn serve_the_kubelets_summary(api: &ApiServer) {
    let summary = fs::read_to_string(repo("recordings/v2-systemd/kubelet-summary.json")).unwrap();
    let mut summary: Value = serde_json::from_str(&summary).unwrap();
    // Each pod is followed by an earlier one of its name, which must not count.
    let pods = summary["pods"].as_array_mut().unwrap();
    for mut earlier in pods.clone() {
        earlier["podRef"]["uid"] = "earlier".into();
        earlier["containers"][0]["memory"]["workingSetBytes"] = 1.into();
        pods.push(earlier);
    }
    api.reply(
        "/api/v1/nodes/lab-node/proxy/stats/summary",
        &summary.to_string(),
    );
}

#[test]
fn with_nothing_installed_the_kubelets_give_the_same_two_views_as_the_cgroups() {
    let api = recorded_cluster();
    serve_the_kubelets_summary(&api);
    let line = "top -n shop --by workload --sort-by name -o json";
    let (ours, theirs) = (run(&format!("{line} --demo")).json(), api.run(line).json());
    let views = |top: &Value| -> Vec<Value> {
        let rows = top["rows"].as_array().unwrap().iter();
        rows.map(|row| {
            json!([
                row["workload"],
                row["rssLimitRatio"],
                row["kubeletWssRequestRatio"]
            ])
        })
        .collect()
    };
    assert_eq!(views(&theirs).len(), 8);
    assert_eq!(views(&theirs), views(&ours));
    api.run("top -n shop")
        .says("between RSS and the working set")
        .says("OOM-killed")
        .says("DaemonSet would add")
        .says("no memgap exporter runs in this cluster");
}

#[test]
fn a_user_confined_to_a_namespace_gets_the_hpa_view_from_the_metrics_api() {
    let api = recorded_cluster();
    api.fail("/api/v1/pods", Fault::Forbidden);
    api.fail("/api/v1/nodes", Fault::Forbidden);
    api.pod_usage("shop", CATALOG, &[("app", "1m", "96Mi")]);
    let catalog = row(&api.run("top -n shop -o json").json(), "pod", CATALOG);
    assert_eq!(catalog["kubeletWssRequestRatio"], 0.75);
    assert_eq!(catalog["rssBytes"], Value::Null);
    api.run("top -n shop")
        .says("the metrics API's")
        .says("there is no recent sample");

    api.fail("/apis/metrics.k8s.io", Fault::Forbidden);
    api.run("top -n shop")
        .fails_with(&["nodes/proxy", "metrics.k8s.io"]);
}

#[test]
fn a_forbidden_pod_proxy_is_named_and_the_kubelets_stand_in() {
    let api = recorded_cluster();
    let _exporter = install_exporter(&api, "memgap");
    serve_the_kubelets_summary(&api);
    api.fail(":10078/proxy", Fault::Forbidden);
    api.run("top -n shop")
        .says(CATALOG)
        .says("resources: [\"pods/proxy\"]");
}

#[test]
fn only_a_daemonsets_pods_are_exporters_and_two_installations_need_a_choice() {
    let api = recorded_cluster();
    let _exporter = install_exporter(&api, "memgap");
    let mut impostor = exporter_pod("tenant");
    impostor["metadata"]["ownerReferences"] = json!([]);
    api.apply(impostor);
    api.run("top -n shop").says("90Mi of active page cache");
    assert!(api.requests_for("/namespaces/tenant/").is_empty());

    let _second = install_exporter(&api, "tenant");
    api.run("top -n shop")
        .fails_with(&["memgap, tenant", "--exporter-namespace"]);
    api.run("top -n shop --exporter-namespace tenant")
        .says("90Mi of active page cache");
}

#[test]
fn an_exporter_that_wants_tls_is_asked_again_with_it_and_one_that_wants_a_password_is_explained() {
    let api = recorded_cluster();
    let exporter = install_exporter(&api, "memgap");
    let refusal = "Client sent an HTTP request to an HTTPS server.\n".to_owned();
    api.fail("/pods/memgap-x7:10078/proxy", Fault::Reply(400, refusal));
    api.proxy(
        "/api/v1/namespaces/memgap/pods/https:memgap-x7:10078/proxy",
        &exporter.address,
    );
    api.run("top -n shop").says("90Mi of active page cache");

    let refusal = "this exporter needs a user name and password".to_owned();
    api.fail("/pods/https:memgap-x7", Fault::Reply(401, refusal));
    api.run("node")
        .says("require credentials")
        .says("--prometheus URL");
}

#[test]
fn a_password_in_an_exporters_address_is_sent_and_never_shown() {
    let server = ApiServer::start();
    server.fail("/api/v1/node", Fault::Reply(401, String::new()));
    let refused = run(&format!(
        "top --exporter http://ann:s%40crets@{}",
        server.address
    ));
    assert!(!refused.says("requires credentials").err.contains("crets"));
    let request = &server.requests_for("/api/v1/node")[0];
    assert_eq!(
        request.header("authorization"),
        Some("Basic YW5uOnNAY3JldHM=")
    );
}

#[test]
fn fit_answers_without_an_exporter_that_hangs() {
    let api = recorded_cluster();
    let _exporter = install_exporter(&api, "memgap");
    api.run("node").says("52.5Mi above its request of 32Mi");
    api.fail(":10078/proxy", Fault::Hang);
    api.run("node --fit 3Gi --timeout 1h")
        .says("misses by 903Mi on lab-node")
        .says("--fit doesn't wait for exporters");
}

#[test]
fn a_clusters_pending_pods_and_autoscaled_workloads_are_placed() {
    let api = recorded_cluster();
    api.apply_file("src/sources/demo-hpa.yaml");
    api.apply_yaml(
        "{apiVersion: v1, kind: Pod, metadata: {name: big, namespace: shop}, status: {phase: Pending},
          spec: {containers: [{name: app, resources: {requests: {memory: 3Gi}}}]}}",
    );
    let fleet = api.run("node -o json").json();
    let catalog = &fleet["workloads"][0];
    assert_eq!(
        [&catalog["placedPods"], &catalog["requestBytes"]],
        [2, 128 * MIB]
    );
    for line in ["node", "node lab-node"] {
        api.run(line)
            .says("shop big 3Gi does not fit: it misses by 903Mi");
    }
}
