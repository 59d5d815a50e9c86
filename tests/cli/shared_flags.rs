//! What one command takes, the others take alike.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::api_server::ApiServer;
use crate::support::{Run, command, finish, run, run_with};

const STORE_COMMANDS: [&str; 5] = ["top", "oom", "explain", "history", "advise"];

fn forms_of(name: &str) -> Vec<String> {
    let prefixes = [
        "",
        "hpa/",
        "HPA/",
        "Deploy/",
        "deployments.apps/",
        "shop/",
        "shop/deploy/",
    ];
    prefixes.map(|prefix| format!("{prefix}{name}")).to_vec()
}

#[test]
fn history_and_advise_take_the_same_names() {
    for name in forms_of("billing") {
        let history = run(&format!("history --demo -o json {name}")).json();
        let advice = run(&format!("advise --demo -o json {name}")).json();
        for (found, key) in [
            (&history["hpas"], "name"),
            (&advice["workloads"], "workload"),
        ] {
            assert_eq!(
                (&found[0][key], found.get(1)),
                (&json!("billing"), None),
                "{name}"
            );
        }
    }
    for command in ["history", "advise"] {
        for name in ["sts/billing", "other/billing"] {
            run(&format!("{command} --demo {name}")).fails_with(&[name]);
        }
    }
}

#[test]
fn a_namespace_before_the_name_takes_the_place_of_the_contexts() {
    let api = ApiServer::start();
    api.apply(json!({
        "apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"maxReplicas": 2, "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}},
    }));
    for name in forms_of("web") {
        let flag = if name.starts_with("shop/") {
            ""
        } else {
            "-n shop"
        };
        let explained = api.run(&format!("explain -o json {name} {flag}")).json();
        assert_eq!(explained["hpas"][0]["namespace"], "shop", "{name}");
    }
}

#[test]
fn oom_and_node_take_a_kind_too() {
    let kill = &run("oom --demo -o json").json()["ooms"][0];
    let [namespace, pod] = ["namespace", "pod"].map(|key| kill[key].as_str().unwrap());
    for prefix in ["Pod", "po", namespace] {
        assert_eq!(
            &run(&format!("oom --demo -o json {prefix}/{pod}")).json()["ooms"][0],
            kill
        );
    }
    run(&format!("oom --demo deploy/{pod}")).says("No kill or eviction is known under that name");

    let nodes = run("node --demo -o json").json();
    let node = nodes["nodes"][0]["name"].as_str().unwrap();
    for prefix in ["Node", "nodes", "no"] {
        assert_eq!(
            run(&format!("node --demo -o json {prefix}/{node}")).json(),
            nodes
        );
    }
}

#[test]
fn beside_a_store_only_a_cluster_that_was_named_has_to_work() {
    let folder = TempDir::new().unwrap();
    let (store, kubeconfig) = (folder.path().join("series"), folder.path().join("config"));
    fs::write(
        &store,
        r#"{"status": "success", "data": {"resultType": "matrix", "result": []}}"#,
    )
    .unwrap();
    let ask = |line: String| -> Run {
        let line = format!("{line} --prometheus file:{}", store.display());
        finish(command(&line).env("KUBECONFIG", &kubeconfig), "")
    };
    for contents in [None, Some("current-context: ''")] {
        if let Some(contents) = contents {
            fs::write(&kubeconfig, contents).unwrap();
        }
        for command in STORE_COMMANDS {
            // It gets as far as the store, which is empty.
            let unnamed = ask(command.to_owned());
            let error = unnamed.err.lines().last().unwrap();
            assert!(
                error.contains("--since") && !error.contains("kubeconfig"),
                "{unnamed:?}"
            );
            ask(format!("{command} --context work")).fails_with(&["kubeconfig"]);
        }
    }
}

#[test]
fn a_file_with_no_usable_object_is_said_to_be_so() {
    let service = "{kind: Service, metadata: {name: web}}";
    for command in ["top", "oom", "node", "explain"] {
        run_with(&format!("{command} -f -"), "# Nothing\n")
            .fails_with(&["standard input has no Kubernetes object"]);
    }
    let beside = run_with("explain -f docs/examples/two-pods.yaml -f -", "replicas: 2");
    assert_eq!(
        beside
            .says("standard input has no Kubernetes object")
            .status,
        0
    );
    run_with("advise --demo billing -f -", service)
        .says("no object that this command uses, only Service");
}

#[test]
fn a_time_with_no_zone_is_said_to_be_utc_and_needs_its_quotes() {
    run("history --since 2026-01-30 --until 2026-01-31T03:00")
        .says("--until is taken as 2026-01-31 03:00 UTC");
    assert_eq!(
        run("history --since 2026-01-31 03:00")
            .says("in quotes")
            .status,
        2
    );
}
