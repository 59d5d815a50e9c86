//! Stores that lack something, or have it under other labels.

use serde_json::json;

use super::as_stored::named;
use super::shop::{self, WINDOW};
use super::story;
use crate::history::recording::{Series, lines};
use crate::prometheus::Store;
use crate::support::{Run, run};

fn ask(all: &[Series], command: &str) -> Run {
    let store = Store::of_recording(&lines(all));
    run(&format!(
        "{command} -n shop --prometheus {} {WINDOW}",
        store.url
    ))
}

fn stored_by(install: &str, is_kept: impl Fn(&Series) -> bool) -> Vec<Series> {
    let mut all = shop::series();
    all.retain(is_kept);
    named(install).store(&all)
}

#[test]
fn rows_of_whole_pods_alone_are_said_to_lack_their_label() {
    let mut all = stored_by("plain", |series| series.label("pod").starts_with("grown"));
    for series in all
        .iter_mut()
        .filter(|series| series.name().starts_with("container_"))
    {
        series.labels.remove("container");
    }
    ask(&all, "advise")
        .fails_with(&["has container_memory_working_set_bytes, but it has no label `container`"]);
}

#[test]
fn there_is_no_all_clear_where_no_kill_could_have_been_seen() {
    let is_quiet = |series: &Series| series.label("pod").starts_with("grown");
    let mut all = stored_by("plain", is_quiet);
    ask(&all, "oom").says("No recent OOM kills");
    all.retain(|series| !series.name().starts_with("kube_pod_container_status_"));
    for command in ["oom", "advise"] {
        let answer = ask(&all, command);
        answer.says(
            "no kube_pod_container_status_last_terminated_reason, so OOM kills can't be seen",
        );
        assert!(!answer.out.contains("No recent OOM kills"), "{answer:?}");
    }
}

#[test]
fn a_kill_from_before_the_first_sample_has_its_containers_limit() {
    let is_kept = |series: &Series| {
        series.label("workload") == "api" && !series.name().contains("last_oom_limit")
    };
    let mut all = stored_by("memgap", is_kept);
    for series in &mut all {
        series.samples.drain(..series.samples.len() - 10);
    }
    let report = ask(&all, "oom -o json").json();
    assert_eq!(report["ooms"][0]["limitBytes"], 2_u64 << 30, "{report}");
}

#[test]
fn with_no_requests_in_the_store_and_no_objects_nothing_is_changed() {
    let all = stored_by("plain", |series| {
        series.name() != "kube_pod_container_resource_requests"
    });
    let report = ask(&all, "advise -o json").json();
    for workload in report["workloads"].as_array().unwrap() {
        assert_eq!(workload["changed"], false, "{workload}");
        assert!(
            workload["reasons"]
                .to_string()
                .contains("no kube_pod_container_resource_requests")
        );
    }
}

#[test]
fn no_limit_is_added_where_the_store_has_none_to_show() {
    let all = stored_by("plain", |series| !series.name().ends_with("_limits"));
    let answer = ask(&all, "advise grown --limits tighten -o json");
    let container = &answer.says("no kube_pod_container_resource_limits").json()["workloads"][0]["containers"]
        [0];
    assert!(
        container["advisedRequestBytes"].is_u64() && container["advisedLimitBytes"].is_null(),
        "{container}"
    );
}

#[test]
fn an_hpa_on_cpu_is_replayed_from_memgaps_series_alone() {
    let on_memory = stored_by("memgap", |series| series.label("workload") == "web");
    let mut on_cpu = Vec::new();
    for series in on_memory.iter().cloned() {
        if series.name() == "memgap_hpa_metric_target" {
            let request = series.with("__name__", "memgap_hpa_metric_cpu_request_cores");
            on_cpu.push(request.with("metric", "cpu").with_values(|_, _| 0.5));
        }
        on_cpu.push(if series.label("metric") == "memory" {
            series.with("metric", "cpu")
        } else {
            series
        });
    }
    let history = ask(&on_cpu, "history web -o json");
    assert!(
        story(&history)[0][0].as_str().unwrap().contains("cpu"),
        "{history:?}"
    );
    let replay = &history.json()["hpas"][0]["replay"];
    assert!(
        replay["match"]["withinOneRatio"].as_f64().unwrap() > 0.95,
        "{replay}"
    );
}

#[test]
fn a_past_moment_knows_that_the_hpa_itself_scaled_to_zero() {
    let mut all = stored_by("plain", |series| {
        series.label("deployment") == "web"
            || series.name().contains("autoscaler")
            || series.label("pod").starts_with("grown")
    });
    for series in &mut all {
        if series.name().ends_with("_replicas") && !series.name().contains("max") {
            *series = series.clone().with_values(|_, _| 0.0);
        } else if series.name().ends_with("target_metric") {
            let jobs = series
                .with("metric_name", "jobs")
                .with("metric_target_type", "value");
            *series = jobs.with_values(|_, _| 10.0);
        }
    }
    let is_off = |all: &[Series]| {
        let report = ask(all, "explain web --kubernetes-version 1.37 -o json").json();
        report["hpas"][0]["heldBy"] == json!(["scaling_disabled"])
    };
    assert!(is_off(&all));
    let condition = all
        .iter()
        .find(|series| series.name().ends_with("condition"))
        .unwrap();
    all.push(condition.with("condition", "ScaledToZero"));
    assert!(!is_off(&all));
}
