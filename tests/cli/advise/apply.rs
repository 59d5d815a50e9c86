//! What `-o kubectl` and `-o patch` leave out. `tests/cluster/test_apply.py` runs the rest.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use super::made_up::{
    HOURS, Samples, advise, assert_reason, container, object, patch_objects, stateful_set, workload,
};
use crate::support::finish;

fn oversized(name: &str) -> Value {
    stateful_set(name, &[container("app", "1Gi", "2Gi")])
}

fn commands(script: &str) -> Vec<&str> {
    script
        .lines()
        .filter(|line| line.trim_start().starts_with("kubectl"))
        .collect()
}

#[test]
fn a_managed_workload_is_named_and_gets_no_command() {
    let helm =
        json!({"app.kubernetes.io/managed-by": "Helm", "app.kubernetes.io/instance": "shop"});
    let tracked = json!({"argocd.argoproj.io/tracking-id": "store:apps/StatefulSet:shop/argo"});
    let owner = json!({"apiVersion": "monitoring.coreos.com/v1", "kind": "Prometheus", "name": "k8s", "controller": true});
    let flux =
        json!({"app.kubernetes.io/managed-by": "Helm", "helm.toolkit.fluxcd.io/name": "store"});
    let cases = [
        (
            "helm",
            json!({"labels": helm}),
            json!({"tool": "helm", "name": "shop"}),
            "Helm",
        ),
        (
            "argo",
            json!({"labels": helm, "annotations": tracked}),
            json!({"tool": "argocd", "name": "store"}),
            "Argo CD",
        ),
        (
            "old-argo",
            json!({"labels": helm, "managedFields": [{"manager": "argocd-controller"}]}),
            json!({"tool": "argocd", "name": "shop"}),
            "Argo CD",
        ),
        (
            "flux",
            json!({"labels": flux}),
            json!({"tool": "flux", "name": "store"}),
            "HelmRelease store",
        ),
        (
            "owned",
            json!({"labels": helm, "ownerReferences": [owner]}),
            json!({"tool": "operator", "name": "k8s", "kind": "Prometheus"}),
            "the Prometheus k8s",
        ),
        (
            "plain",
            json!({"labels": {"app.kubernetes.io/instance": "shop"}}),
            Value::Null,
            "",
        ),
    ];
    let mut samples = Samples::default();
    let mut objects = Vec::new();
    for (name, metadata, ..) in &cases {
        samples.app(name).rss(|_| 400.0).set(1024, 2048);
        let mut object = oversized(name);
        object["metadata"]
            .as_object_mut()
            .unwrap()
            .extend(metadata.as_object().unwrap().clone());
        objects.push(object);
    }
    let store = samples.record();
    let report = advise(&store, "-o json", &objects).json();
    let script = advise(&store, "-o kubectl", &objects);
    for (name, _, managed_by, words) in &cases {
        assert_eq!(workload(&report, name)["managedBy"], *managed_by);
        assert_eq!(workload(&report, name)["changed"], true);
        assert_reason(&report, name, words);
        script.says(&format!(
            "StatefulSet {name}: memory request of app: 1Gi to"
        ));
    }
    let commands = commands(&script.out);
    assert!(
        commands.len() == 1 && commands[0].contains("/plain "),
        "{script:?}"
    );
    advise(&store, "helm", &objects).says("Helm manages it (release shop)");
    advise(&store, "-o patch", &objects).says("shop/owned is not in the patch");

    let selected = advise(&store, "-l helm.toolkit.fluxcd.io/name -o json", &objects).json();
    assert_eq!(selected["workloads"], json!([workload(&report, "flux")]));
    advise(&store, "-l a=b", &[]).fails_with(&["--selector", "-f"]);
}

#[test]
fn nothing_is_written_that_could_delete_a_field_or_add_a_container() {
    let mut samples = Samples::default();
    for (kind, name) in [("Rollout", "canary"), ("Cluster", "database")] {
        let pod = format!("{name}-1");
        samples.pod(&pod, (kind, name), 0..HOURS * 60);
        samples
            .container(&pod, "app", 0..HOURS * 60)
            .rss(|_| 400.0)
            .set(1024, 2048);
    }
    for name in ["meshed", "unread"] {
        samples.app(name).rss(|_| 400.0).set(1024, 2048);
        let sidecar = samples.container(&format!("{name}-0"), "mesh", 0..HOURS * 60);
        sidecar.rss(|_| 50.0).set(512, 1024);
    }
    let spec = json!({"template": {"spec": {"containers": [container("app", "1Gi", "2Gi")]}}});
    let objects = [
        object("argoproj.io/v1alpha1", "Rollout", "canary", spec),
        oversized("meshed"),
    ];
    let store = samples.record();

    let patch = advise(&store, "-o patch", &objects);
    for left_out in [
        "Rollout shop/canary",
        "Cluster shop/database",
        "StatefulSet shop/unread",
    ] {
        patch.says(&format!("{left_out} is not in the patch"));
    }
    patch.says("Its advice is in -o kubectl");
    assert_eq!(patch_objects(&patch).len(), 1);
    assert!(!patch.out.contains("name: mesh\n"), "{patch:?}");

    let script = advise(&store, "-o kubectl", &objects);
    let commands = commands(&script.out).join("\n");
    assert!(commands.contains("/canary ") && commands.contains("/meshed "));
    assert!(
        commands.lines().count() == 2 && !commands.contains("\"mesh\""),
        "{commands}"
    );
    script.says("Cluster database: memory request of app: 1Gi to");
}

#[test]
fn names_reach_kubectl_as_text() {
    let name = "a'b $(echo c);`echo d`";
    let mut samples = Samples::default();
    samples.app(name).rss(|_| 400.0).set(1024, 2048);
    let script = advise(
        &samples.record(),
        "-o kubectl --context=x&y",
        &[oversized(name)],
    )
    .out;

    let folder = tempfile::tempdir().unwrap();
    let kubectl = folder.path().join("kubectl");
    fs::write(&kubectl, "#!/bin/sh\nprintf '%s\\n' \"$@\"; exit 1\n").unwrap();
    fs::set_permissions(&kubectl, fs::Permissions::from_mode(0o755)).unwrap();
    let run = finish(Command::new("/bin/sh").env("PATH", folder.path()), script);
    let arguments: Vec<&str> = run.out.lines().collect();
    let object = format!("statefulsets.v1.apps/{name}");
    assert_eq!(
        arguments[..4],
        ["patch", &object, "--namespace=shop", "--context=x&y"]
    );
    run.fails_with(&[&format!("Not patched: shop/{name}.")]);
}
