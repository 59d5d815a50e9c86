//! Which places `-o diff` changes. `tests/cluster/test_diff.py` renders its result with Helm and kustomize.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::made_up::{Samples, advise, container, object, stateful_set};
use crate::prometheus::Store;
use crate::support::{Run, finish, run};

/// In a file, `NEW` is a figure of today's that must change, and `OLD` one that must stay.
const TODAY: &str = "1Gi";
const FIGURES: &str = "{requests: {memory: NEW}}";
const KEPT: &str = "{requests: {memory: OLD}}";
const CHART: (&str, &str) = ("shop/Chart.yaml", "{apiVersion: v2, name: shop}");

/// `api` and `twin` get the same advice.
fn store() -> Store {
    let mut samples = Samples::default();
    for (name, usage) in [("api", 400.0), ("twin", 400.0), ("worker", 200.0)] {
        samples.app(name).rss(|_| usage).set(1024, 2048);
    }
    samples.record()
}

fn plain(name: &str) -> Value {
    stateful_set(name, &[container("app", TODAY, "2Gi")])
}

fn released(name: &str) -> Value {
    let mut workload = plain(name);
    workload["metadata"]["labels"] = json!({"helm.sh/chart": "shop-1.0.0"});
    workload["metadata"]["annotations"] = json!({"meta.helm.sh/release-name": "store"});
    workload
}

fn manifest(name: &str, resources: &str) -> String {
    let spec =
        format!("{{template: {{spec: {{containers: [{{name: app, resources: {resources}}}]}}}}}}");
    format!("apiVersion: apps/v1\nkind: StatefulSet\nmetadata: {{name: {name}}}\nspec: {spec}\n")
}

fn write(folder: &Path, files: &[(&str, &str)]) {
    for (path, text) in files {
        fs::create_dir_all(folder.join(path).parent().unwrap()).unwrap();
        fs::write(
            folder.join(path),
            text.replace("NEW", TODAY).replace("OLD", TODAY),
        )
        .unwrap();
    }
}

#[track_caller]
fn check_in(
    folder: &Path,
    store: &Store,
    flags: &str,
    objects: &[Value],
    files: &[(&str, &str)],
) -> Run {
    write(folder, files);
    let diff = advise(
        store,
        &format!("{flags} -o diff --repo {}", folder.display()),
        objects,
    );
    assert_eq!(diff.status, 0, "{diff:?}");
    let applied = finish(
        Command::new("git")
            .args(["apply", "--allow-empty"])
            .current_dir(folder),
        &diff.out,
    );
    assert_eq!(applied.status, 0, "{applied:?} {diff:?}");
    let report = advise(store, "api -o json", objects).json();
    let advised = report["workloads"][0]["containers"][0]["advisedRequestBytes"]
        .as_u64()
        .unwrap()
        >> 20;
    for (path, text) in files {
        let expected = text
            .replace("NEW", &format!("{advised}Mi"))
            .replace("OLD", TODAY);
        assert_eq!(
            fs::read_to_string(folder.join(path)).unwrap(),
            expected,
            "{path}: {diff:?}"
        );
    }
    diff
}

#[track_caller]
fn check(store: &Store, flags: &str, objects: &[Value], files: &[(&str, &str)]) -> Run {
    check_in(
        tempfile::tempdir().unwrap().path(),
        store,
        flags,
        objects,
        files,
    )
}

#[test]
fn a_shared_figure_changes_only_if_all_want_the_same() {
    let store = store();
    let all = ["api", "twin", "worker"].map(released);
    let anchored = |figures: &str, other: &str| {
        format!(
            "x-size: &size {figures}\napi: {{resources: *size}}\n{other}: {{resources: {{<<: *size}}}}\n"
        )
    };
    check(
        &store,
        "",
        &all[..2],
        &[CHART, ("shop/values.yaml", &anchored(FIGURES, "twin"))],
    );
    check(
        &store,
        "api",
        &all[..2],
        &[CHART, ("shop/values.yaml", &anchored(KEPT, "twin"))],
    )
    .says("is shared");
    check(
        &store,
        "",
        &all[..1],
        &[CHART, ("shop/values.yaml", &anchored(KEPT, "unknown"))],
    );
    let one_key = format!("resources: {KEPT}");
    check(
        &store,
        "api",
        &all,
        &[CHART, ("shop/values.yaml", &one_key)],
    )
    .says("shop/values.yaml:1 is shared");

    let overlay = |namespace| format!("namespace: {namespace}\nresources: [../base]");
    let base = [
        ("base/kustomization.yaml", "resources: [api.yaml]"),
        ("base/api.yaml", &manifest("api", KEPT)),
    ];
    let overlays = [
        ("a/kustomization.yaml", &*overlay("shop")),
        ("b/kustomization.yaml", &overlay("other")),
    ];
    check(&store, "api", &[plain("api")], &[base, overlays].concat())
        .says("a patch in its overlay");

    let in_a_variable = manifest(
        "api",
        "{requests: {memory: &heap OLD}}, env: [{name: HEAP, value: *heap}]",
    );
    check(
        &store,
        "api",
        &[plain("api")],
        &[("api.yaml", &in_a_variable)],
    )
    .says("is shared");
}

#[test]
fn values_are_found_by_release_chart_and_keys() {
    let store = store();
    let api = [released("api")];
    let (ours, kept) = (
        format!("resources: {FIGURES}"),
        format!("resources: {KEPT}"),
    );
    let other_chart = [
        ("other/Chart.yaml", "{apiVersion: v2, name: other}"),
        ("other/values.yaml", &kept),
    ];
    check(
        &store,
        "api",
        &api,
        &[other_chart, [CHART, ("shop/values.yaml", &ours)]].concat(),
    );
    check(
        &store,
        "api",
        &api,
        &[
            ("apps/billing/values.yaml", &kept),
            ("my apps/store/values.yaml", &ours),
        ],
    );
    check(
        &store,
        "api",
        &api,
        &[
            ("apps/billing/values.yaml", &kept),
            ("api.yaml", &manifest("api", KEPT)),
        ],
    )
    .says("No file has today's memory request of app")
    .says("The lines for the container app: resources: requests: memory:");
    check(
        &store,
        "api",
        &api,
        &[
            CHART,
            ("shop/values.yaml", &kept),
            ("shop/values-shop.yaml", &ours),
        ],
    );
    check(
        &store,
        "api",
        &api,
        &[
            CHART,
            ("shop/values-a.yaml", &kept),
            ("shop/values-b.yaml", &kept),
        ],
    )
    .says("shop/values-a.yaml:1, shop/values-b.yaml:1");
    let inheriting = [
        ("shop/values-a.yaml", "replicas: 1"),
        ("shop/values-b.yaml", "replicas: 2"),
    ];
    check(
        &store,
        "api",
        &api,
        &[[CHART, ("shop/values.yaml", &kept)], inheriting].concat(),
    )
    .says("is shared");
    let other_limit = "a: {resources: {requests: {memory: OLD}, limits: {memory: 3Gi}}}\nb: {resources: {requests: {memory: NEW}}}";
    check(
        &store,
        "api",
        &api,
        &[CHART, ("shop/values.yaml", other_limit)],
    );

    let no_figures = [CHART, ("shop/values.yaml", "resources: {}")];
    check(&store, "api", &api, &no_figures).says("The likeliest place: shop/values.yaml:1");
    // The twin's figures are not in the repository, and those that are aren't its.
    let only_api = format!("api: {{{ours}}}");
    check(
        &store,
        "",
        &["api", "twin"].map(released),
        &[CHART, ("shop/values.yaml", &only_api)],
    )
    .says("shop/twin is not in the diff");

    let mut tracked = plain("api");
    tracked["metadata"]["annotations"] =
        json!({"argocd.argoproj.io/tracking-id": "argocd_one:apps/StatefulSet:shop/api"});
    let application = |name: &str, helm: &str| {
        let spec = format!("{{sources: [{{chart: any, helm: {helm}}}, {{ref: git}}]}}");
        format!(
            "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\nspec: {spec}\n"
        )
    };
    let listing = |name| application(name, &format!("{{valueFiles: [$git/envs/{name}.yaml]}}"));
    let applications = [listing("one"), listing("two")].join("---\n");
    let files = [
        ("apps.yaml", &*applications),
        ("envs/one.yaml", &ours),
        ("envs/two.yaml", &kept),
    ];
    check(&store, "api", &[tracked.clone()], &files);
    let parameter = application(
        "one",
        "{parameters: [{name: resources.requests.memory, value: NEW}]}",
    );
    check(&store, "api", &[tracked], &[("app.yaml", &parameter)]);

    let mut owned = plain("api");
    owned["metadata"]["ownerReferences"] = json!([{"kind": "Database", "name": "main"}]);
    let database = format!(
        "apiVersion: example.org/v1\nkind: Database\nmetadata: {{name: main}}\nspec: {{{ours}}}"
    );
    check(&store, "api", &[owned], &[("database.yaml", &database)]);
}

#[test]
fn a_request_and_its_target_change_together_or_not_at_all() {
    let store = store();
    let triggers =
        json!([{"type": "memory", "metricType": "Utilization", "metadata": {"value": "70"}}]);
    let spec =
        json!({"scaleTargetRef": {"kind": "StatefulSet", "name": "api"}, "triggers": triggers});
    let objects = [
        plain("api"),
        object("keda.sh/v1alpha1", "ScaledObject", "api", spec),
    ];
    check(
        &store,
        "api",
        &objects,
        &[("api.yaml", &manifest("api", KEPT))],
    )
    .says("No file has today's memory target");

    let folder = tempfile::tempdir().unwrap();
    // A number of bytes needs quotes once it has a unit.
    let json = json!(objects).to_string().replace("\"1Gi\"", "1073741824");
    write(folder.path(), &[("all.json", &json)]);
    check_in(folder.path(), &store, "api", &objects, &[]);
    let after: Vec<Value> =
        serde_json::from_slice(&fs::read(folder.path().join("all.json")).unwrap()).unwrap();
    assert_ne!(after[1], objects[1]);
    assert_eq!(
        advise(&store, "api -o json", &after).json()["workloads"][0]["changed"],
        false
    );
}

#[test]
fn what_git_ignores_and_what_is_behind_a_link_is_skipped() {
    let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let kept = manifest("api", KEPT);
    write(outside.path(), &[("api.yaml", &kept)]);
    symlink(outside.path(), folder.path().join("linked")).unwrap();
    symlink(
        outside.path().join("api.yaml"),
        folder.path().join("link.yaml"),
    )
    .unwrap();
    let escape = format!(
        "resources: [{}/api.yaml, ../api.yaml, .]",
        outside.path().display()
    );
    let laughs: String = (1..40)
        .map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1))
        .collect();
    let files = [
        (".gitignore", "out/\n"),
        ("out/api.yaml", &kept),
        ("kustomization.yaml", &escape),
        ("broken.yaml", "memory: [1"),
        ("laughs.yaml", &format!("a0: &a0 memory\n{laughs}")),
        (
            ".hidden/api.yaml",
            &manifest("api", FIGURES).replace('\n', "\r"),
        ),
    ];
    check_in(folder.path(), &store(), "api", &[plain("api")], &files)
        .says("2 files that can't be read: broken.yaml (");
}

#[test]
fn a_diff_and_its_folder_come_together() {
    assert_eq!(run("advise --demo -o diff").says("--repo <DIR>").status, 2);
    assert_eq!(
        run("advise --demo -o diff --repo Cargo.toml")
            .says("must be a folder")
            .status,
        2
    );
    run("advise --demo --repo docs").fails_with(&["-o diff"]);
}
