//! Finding a store that no flag names.

use serde_json::{Value, json};

use super::client::{assert_has_the_spike, one_workload};
use crate::advise::made_up::{WINDOW, stateful_set};
use crate::api_server::{ApiServer, Fault};
use crate::support::{command, finish};

fn service(name: &str, labels: &Value, ports: &Value) -> Value {
    let metadata = json!({"name": name, "namespace": "monitoring", "labels": labels});
    json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {"ports": ports}})
}

#[test]
#[ignore = "needs Prometheus"]
fn the_store_is_found_in_the_cluster_or_the_environment() {
    let store = one_workload().serve();
    let api = ApiServer::start();
    api.apply(stateful_set("web", &[json!({"name": "app"})]));
    let line = format!("advise -n shop {WINDOW} -o json");
    api.apply(service(
        "grafana",
        &json!({"app": "grafana"}),
        &json!([{"port": 80}]),
    ));
    api.run(&line)
        .fails_with(&["no Service", "--prometheus URL"]);

    let ports = json!([{"name": "reloader-web", "port": 8080}, {"name": "http-web", "port": 9090}]);
    api.apply(service(
        "stack",
        &json!({"app": "kube-prometheus-stack-prometheus"}),
        &ports,
    ));
    let proxy = "/api/v1/namespaces/monitoring/services/stack:9090/proxy";
    api.proxy(proxy, store.url.trim_start_matches("http://"));
    // It comes first, but wants a token.
    api.apply(service(
        "thanos",
        &json!({"app.kubernetes.io/name": "thanos-query"}),
        &ports,
    ));
    api.fail("services/thanos", Fault::Reply(401, String::new()));
    let found = api.run(&line);
    assert_has_the_spike(&found.json());
    found.says("using Prometheus at the Service monitoring/stack");

    // It asks for a tenant, and has the series under the usual one.
    let labels =
        json!({"app.kubernetes.io/name": "mimir", "app.kubernetes.io/component": "query-frontend"});
    api.apply(service("mimir", &labels, &ports));
    let proxy = "/api/v1/namespaces/monitoring/services/mimir:9090/proxy/prometheus";
    api.proxy(proxy, store.url.trim_start_matches("http://"));
    api.fail_times(
        "services/mimir",
        1,
        Fault::Reply(401, "no org id\n".to_owned()),
    );
    let counted = r#"{"status":"success","data":{"result":[{"metric":{},"value":[1,"1"]}]}}"#;
    api.fail_times(
        "query=count+by+%28%29+%28container",
        1,
        Fault::Reply(200, counted.to_owned()),
    );
    api.run(&line)
        .says("using Prometheus at the Service monitoring/mimir");
    let last = api.requests_for("services/mimir").pop().unwrap();
    assert_eq!(last.header("x-scope-orgid"), Some("anonymous"));
    api.delete("Service", "monitoring", "mimir");

    api.fail("/proxy", Fault::Forbidden);
    api.delete("Service", "monitoring", "thanos");
    api.run(&line)
        .fails_with(&["services/proxy", "in namespace monitoring"]);

    let named = finish(command(&line).env("MEMGAP_PROMETHEUS", &store.url), "");
    assert_has_the_spike(&named.json());
    named.says("from MEMGAP_PROMETHEUS");
}
