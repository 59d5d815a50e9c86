//! Files that kubectl reads, and text that is given in their place. The samples are beside this file.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Run, repo, run, run_with};

const SAMPLES: &str = "tests/cli/files";

fn sample(name: &str) -> String {
    fs::read_to_string(repo(SAMPLES).join(name)).unwrap()
}

fn explain(name: &str) -> Run {
    run(&format!(
        "explain -f {SAMPLES}/{name} --usage 250Mi -o json"
    ))
}

/// Two pods at 250Mi of 256Mi are at 97%, against a target of 80%.
#[track_caller]
fn assert_scales_out(explained: &Run) {
    let hpa = &explained.json()["hpas"][0];
    assert_eq!([&hpa["currentReplicas"], &hpa["desiredReplicas"]], [2, 3]);
}

#[test]
fn yaml_that_kubectl_reads_is_read() {
    for name in [
        "duplicate-key",
        "joined-windows-files",
        "nbsp",
        "sha",
        "tight-comment",
        "whole-float",
    ] {
        assert_scales_out(&explain(&format!("yaml/{name}.yaml")));
    }
}

#[test]
fn the_later_of_two_equal_keys_wins() {
    let twice = sample("pasted-kubectl-text/web.yaml")
        .replace("{memory: 256Mi}", "{memory: 9Gi, memory: 256Mi}");
    assert_scales_out(&run_with("explain -f - --usage 250Mi -o json", twice));
}

/// Each is a string that `kubectl get -o yaml` writes with no quotes.
#[test]
fn a_label_that_only_looks_like_a_number_keeps_its_text() {
    let manifest = sample("pasted-kubectl-text/web.yaml");
    for label in ["41e9025", "1e400", "inf", "nan", "Infinity", "tRuE", "0x1G"] {
        for labels in [format!("{{c: {label}}}"), format!("\n    c: {label}")] {
            let metadata = format!("metadata:\n  name: web\n  labels: {labels}");
            let input = manifest.replacen("metadata: {name: web}", &metadata, 1);
            let line = format!("explain -f - --usage 250Mi -o json -l c={label}");
            assert_scales_out(&run_with(&line, input));
        }
    }
}

#[test]
fn a_no_break_space_is_refused_only_where_it_changes_the_structure() {
    let manifest = sample("pasted-kubectl-text/web.yaml");
    let explain = |input: String| run_with("explain -f - --usage 250Mi -o json", input);
    for harmless in [
        "# Note:\u{a0}hello",
        "note: a long line that\n  goes on:\u{a0}here",
        "notes:\n- |\n  \u{a0}indented\n\n  Note:\u{a0}hello",
        "notes:\n- \"Note:\u{a0}hello\"",
    ] {
        assert_scales_out(&explain(format!("{manifest}{harmless}\n")));
    }
    for (from, to, line) in [
        ("  minReplicas: 2", "  minReplicas:\u{a0}2", "line 6"),
        ("    resource:", "  \u{a0} resource:", "line 10"),
        ("  - type", "  -\u{a0}type", "line 9"),
    ] {
        explain(manifest.replace(from, to)).fails_with(&[line, "no-break space"]);
    }
}

#[test]
fn a_directory_stands_for_the_manifests_directly_in_it() {
    assert_scales_out(&explain("directory/k8s"));

    let folder = TempDir::new().unwrap();
    let explain = || {
        run(&format!(
            "explain --usage 250Mi -o json -f {}",
            folder.path().display()
        ))
    };
    let save = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    fs::create_dir(folder.path().join("old.yaml")).unwrap();
    save("README.md", "These: are: not objects");
    explain().fails_with(&["no .yaml, .yml or .json file"]);

    let hpa: Value = serde_saphyr::from_str(&sample("directory/k8s/hpa.yaml")).unwrap();
    let deployment = sample("directory/k8s/deployment.yaml");
    save("hpa.json", &hpa.to_string());
    save("a.yaml", &deployment.replace("256Mi", "9Gi"));
    save("b.yml", &deployment);
    assert_scales_out(&explain());

    save("kustomization.yaml", "resources: [a.yaml]");
    explain().fails_with(&["kubectl kustomize"]);
}

#[test]
fn text_from_a_terminal_gets_the_command_that_would_work() {
    for (name, what_it_is, fix) in [
        ("top", "`kubectl top`", "--usage"),
        ("describe-hpa", "`kubectl describe`", "kubectl get hpa,"),
        ("describe-node", "`kubectl describe`", "kubectl get nodes,"),
        ("prompt", "prompt and command on line 1", "delete that line"),
    ] {
        let file = format!("{SAMPLES}/pasted-kubectl-text/{name}.txt");
        let beside = format!("{SAMPLES}/pasted-kubectl-text/web.yaml");
        run(&format!("explain -f {beside} -f {file}")).fails_with(&[&file, what_it_is, fix]);
    }
}

#[test]
fn deleting_the_prompt_is_enough() {
    let pasted = sample("pasted-kubectl-text/prompt.txt");
    let (_, objects) = pasted.split_once('\n').unwrap();
    let explained = run_with("explain -f - -o json", objects).json();
    assert_eq!(explained["hpas"][0]["desiredReplicas"], 2);
}

#[test]
fn what_must_be_rendered_first_gets_the_command_for_it() {
    explain("openshift-template/in.yaml").fails_with(&["OpenShift Template", "oc process"]);
    run("explain -f deploy/helm/memgap").fails_with(&["helm template deploy/helm/memgap"]);
}

#[test]
fn a_glob_is_told_that_a_file_was_taken_for_the_name() {
    let [deployment, hpa] =
        ["deployment", "hpa"].map(|name| format!("{SAMPLES}/directory/k8s/{name}.yaml"));
    for files in [
        format!("{deployment} {hpa}"),
        format!("{deployment} {hpa} {deployment}"),
    ] {
        let refused = run(&format!("explain -f {files}"));
        refused
            .says(&format!("{hpa} was taken for NAME"))
            .says("give the directory");
        assert_eq!(refused.status, 2);
    }
}
