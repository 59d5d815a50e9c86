//! `memgap oom`, on made-up cgroups, files and a scripted API server.

use serde_json::{Value, json};

use crate::api_server::{ApiServer, Fault};
use crate::oom::crashed;
use crate::support::{MIB, Node, container_cgroup, pod, run, run_with};

#[test]
fn a_container_that_may_swap_is_not_said_to_be_killed_at_its_limit() {
    let node = Node::new(true);
    let flags = node.with(&node.populate(1));
    let stat = format!(
        "anon {}\nactive_file 0\ninactive_file 0\nslab_reclaimable 0\n",
        38 * MIB
    );
    node.cgroup(&container_cgroup(1), 38 * MIB);
    node.write(&container_cgroup(1), "memory.stat", &stat);
    node.write(&container_cgroup(1), "memory.swap.max", "0\n");
    run(&format!("oom {flags}"))
        .says("95% of its limit of 40Mi. With a little more, it is killed.");
    node.write(&container_cgroup(1), "memory.swap.max", "104857600\n");
    run(&format!("oom {flags}")).says("With a little more, it starts to swap.");
}

#[test]
fn a_kill_of_a_jvm_with_no_visible_heap_size_says_where_one_may_be() {
    let remedy = |pod: &Value| {
        let report = run_with("oom -f - -o json", pod.to_string()).json();
        assert_eq!(report["heapFindings"], json!([]));
        report["ooms"][0]["remedy"].as_str().unwrap().to_owned()
    };
    let mut pod = crashed(1, "OOMKilled");
    assert!(!remedy(&pod).contains("heap"));
    pod["spec"]["containers"][0]["command"] = json!(["java", "Service"]);
    assert!(remedy(&pod).contains("may be set in the image"));
    pod["spec"]["containers"][0]["envFrom"] = json!([{"configMapRef": {"name": "legacy"}}]);
    assert!(remedy(&pod).contains("may be set in a ConfigMap"));
}

#[test]
fn a_heap_that_does_not_fit_is_a_finding_and_the_remedy_for_its_kill() {
    let mut pod = crashed(1, "OOMKilled");
    pod["spec"]["containers"][0]["args"] = json!(["--port", 8080]);
    pod["spec"]["containers"][0]["env"] = json!([
        {"name": "SECRET", "valueFrom": {"secretKeyRef": {"name": "a", "key": "b"}}},
        {"name": "JAVA_TOOL_OPTIONS", "value": "-Xmx90m"},
    ]);
    let report = run_with("oom -f - -o json", pod.to_string()).json();
    let remedy = report["ooms"][0]["remedy"].as_str().unwrap();
    assert!(
        remedy.contains("-Xmx lets the heap grow to 90Mi"),
        "{remedy}"
    );
    assert_eq!(
        report["heapFindings"][0]["remedy"],
        "Lower it, or raise the limit to 224Mi."
    );
    pod["spec"]["containers"][0]["resources"]["limits"]["memory"] = json!("100Mi");
    assert_eq!(
        run_with("oom -f - -o json", pod.to_string()).json()["heapFindings"],
        json!([])
    );
}

#[test]
fn a_cluster_with_no_exporter_gives_what_the_status_knows_and_names_a_typo() {
    let api = ApiServer::start();
    api.apply(crashed(1, "OOMKilled"));
    api.apply(pod(2));
    let report = api.run("oom -A -o json");
    report
        .says("no memgap exporter runs")
        .says("only the pods' status");
    let kill = &report.json()["ooms"][0];
    assert_eq!(
        [&kill["pod"], &kill["scope"], &kill["shape"]],
        ["pod-1", "unknown", "startup"]
    );
    api.run("oom pod/pod-2 -n test")
        .says("No recent OOM kills.");
    api.run("oom").says("only namespace default was looked at");
    assert_eq!(
        api.run("oom pod-3 -n test")
            .says("there is no pod or workload pod-3 in namespace test")
            .status,
        1
    );
    api.fail("/pods", Fault::Forbidden);
    assert_eq!(api.run("oom -A").status, 1);
}

#[test]
fn an_exporter_that_cannot_be_read_is_to_be_upgraded() {
    let older = ApiServer::start();
    older.fail("/api/v1/ooms", Fault::Reply(404, String::new()));
    let report = json!({"node": "n1", "source": "kubernetes", "cgroupVersion": "v2", "signals": [], "pods": []});
    older.reply("/api/v1/node", &report.to_string());
    for command in ["oom", "top"] {
        run(&format!("{command} --exporter {}", older.url())).fails_with(&["upgrade it"]);
    }
}

#[test]
fn the_demo_says_that_it_is_a_recording_and_takes_the_filters() {
    run("oom --demo reprots").says("can't tell whether it exists");
    run("oom --demo -n stroe").says("only namespace stroe was looked at");
    run("oom --demo")
        .says("this is a recording")
        .says("At risk");
    run("oom --demo -n real")
        .says("the kubelet evicted this pod")
        .says("against a request of 256Mi");
    let pods = |flags: &str| -> Vec<Value> {
        let report = run(&format!("oom --demo -o json {flags}")).json();
        report["ooms"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| each["pod"].clone())
            .collect()
    };
    assert_eq!(pods("reports"), ["reports"]);
    assert!(pods("-n store").len() > 4);
    assert!(
        ["-n other", "--node other", "-l a=b"]
            .map(pods)
            .iter()
            .all(Vec::is_empty)
    );
}
