//! Requests and limits. The expected figures follow from the manual's rules, rounded up.

use serde_json::json;

use super::made_up::{
    HOURS, Samples, WINDOW, advise, advised, assert_reason, container, object, patch_objects,
    stateful_set, workload,
};
use crate::api_server::{ApiServer, Fault};
use crate::support::MIB;

const UNRECLAIMABLE: &str = "memgap_container_unreclaimable_bytes";

fn spike_at(hour: f64, usual: f64, peak: f64) -> impl Fn(f64) -> f64 {
    move |now| if now == hour { peak } else { usual }
}

#[test]
fn the_request_follows_the_usual_and_the_peak_and_a_limit_only_rises() {
    let mut samples = Samples::default();
    samples
        .app("starts")
        .rss(spike_at(0.0, 400.0, 900.0))
        .set(2048, 4096)
        .with("kube_pod_container_status_restarts_total", "", |_| 0.0);
    samples.app("tight").rss(|_| 500.0).set(256, 512);
    samples.app("close").rss(|_| 400.0).set(448, 480);
    let spiky = samples.app("spiky").rss(|_| 400.0).set(2048, 4096);
    spiky.bytes(
        "memgap_container_unreclaimable_recent_max_bytes",
        spike_at(50.0, 400.0, 900.0),
    );
    // Rows for the whole pod and for its pause container, and the same container from a second job.
    for labels in [
        "container=\"\"",
        "container=\"POD\"",
        "container=\"app\",job=\"again\"",
    ] {
        let size = if labels.contains("app") { 400 } else { 3000 };
        let labels = format!("pod=\"close-0\",{labels}");
        samples.add(
            "container_memory_working_set_bytes",
            &labels,
            0..HOURS * 60,
            |_| (size * MIB) as f64,
        );
    }
    let store = samples.record();

    let report = advise(&store, "-o json", &[]).json();
    assert_eq!(advised(&report, "starts"), (608, 4096));
    assert_eq!(advised(&report, "spiky"), (608, 4096));
    assert_eq!(advised(&report, "tight"), (544, 608));
    assert_eq!(advised(&report, "close"), (448, 480));
    assert_eq!(
        workload(&report, "close")["backtest"]["today"]["meanReplicas"],
        1.0
    );
    let order = report["workloads"].as_array().unwrap().iter();
    let order: Vec<_> = order
        .map(|each| each["workload"].as_str().unwrap())
        .collect();
    assert_eq!((order[0], order[3]), ("tight", "close"));
    assert_eq!(workload(&report, "starts")["confidence"], "high");
    assert_eq!(
        advised(
            &advise(&store, "--limits keep -o json", &[]).json(),
            "tight"
        ),
        (512, 512)
    );

    let roomy = advise(&store, "sts/tight --headroom 50 -o json", &[]).json();
    assert_eq!(advised(&roomy, "tight"), (576, 768));
    let short = advise(
        &store,
        "starts --since 20h --until 2026-01-09T00:00:00Z -o json",
        &[],
    )
    .json();
    assert_eq!(advised(&short, "starts"), (2048, 4096));
    assert_eq!(workload(&short, "starts")["confidence"], "low");
    advise(&store, "deploy/starts", &[]).fails_with(&["no workload deploy/starts", "close"]);
}

#[test]
fn a_request_that_is_a_little_short_is_not_worth_a_rollout() {
    let mut samples = Samples::default();
    samples.app("wanders").rss(|_| 35.0).set(34, 64);
    samples.app("large").rss(|_| 521.0).set(512, 608);
    samples.app("tiny").rss(|_| 15.0).set(8, 32);

    let report = advise(&samples.record(), "-o json", &[]).json();
    assert_eq!(advised(&report, "wanders"), (34, 64));
    assert_reason(&report, "wanders", "near enough to stay");
    assert_eq!(advised(&report, "large"), (544, 608));
    assert_eq!(advised(&report, "tiny"), (16, 32));
}

#[test]
fn the_back_test_is_sized_without_the_part_that_judges_it() {
    let mut samples = Samples::default();
    let doubles = |hour| if hour < 170.0 { 400.0 } else { 900.0 };
    samples.app("late").rss(doubles).set(2048, 4096);
    let report = advise(&samples.record(), "-o json", &[]).json();
    let backtest = &workload(&report, "late")["backtest"];
    assert_eq!(advised(&report, "late").0, 960);
    assert_eq!(backtest["tested"][0]["requestBytes"], 416 * MIB);
    assert_eq!(backtest["today"]["aboveRequestRatio"], 0.0);
    assert!(backtest["advised"]["aboveRequestRatio"].as_f64().unwrap() > 0.3);
    assert_eq!(backtest["passed"], false);
    assert_eq!(workload(&report, "late")["confidence"], "low");
    assert_reason(&report, "late", "The back-test failed");
}

#[test]
fn cache_counts_where_it_levels_off_and_never_raises_a_limit() {
    let mut samples = Samples::default();
    samples
        .app("levels")
        .rss_and_cache(|_| 100.0, |hour| f64::min(hour * 50.0, 300.0))
        .set(128, 2048);
    samples
        .app("fills")
        .rss_and_cache(|_| 100.0, |_| 410.0)
        .set(128, 512);
    // As a real kernel leaves them: cache that is read again and again, and cache that is written once.
    for (name, working_set) in [("churns", 700.0), ("logs", 120.0)] {
        samples
            .app(name)
            .bytes("container_memory_working_set_bytes", |_| working_set)
            .bytes("container_memory_rss", |_| 100.0)
            .bytes("container_memory_cache", |_| 920.0)
            .set(128, 1024);
    }
    let shared = samples
        .app("shared")
        .rss_and_cache(|_| 100.0, |_| 410.0)
        .set(128, 512);
    shared.bytes(UNRECLAIMABLE, |_| 500.0);
    for (name, limit) in [("rereads", 512), ("rereads-with-room", 704)] {
        let cache = |_| limit as f64 - 402.0;
        let rereads = samples
            .app(name)
            .rss_and_cache(|_| 400.0, cache)
            .set(512, limit);
        let rereads = rereads.bytes(UNRECLAIMABLE, |_| 400.0);
        rereads.with("memgap_container_refaults_total", "", |hour| {
            hour * 3600.0 * 5000.0
        });
    }
    let report = advise(&samples.record(), "-o json", &[]).json();

    assert_eq!(advised(&report, "levels"), (416, 2048));
    assert_eq!(advised(&report, "fills"), (128, 512));
    assert_eq!(advised(&report, "churns"), (128, 1024));
    assert_eq!(advised(&report, "logs"), (128, 1024));
    assert_reason(&report, "fills", "cAdvisor counts shared memory");
    assert_eq!(advised(&report, "shared").1, 608);
    assert_eq!(advised(&report, "rereads").1, 704);
    assert_eq!(advised(&report, "rereads-with-room").1, 704);
}

#[test]
fn a_kill_raises_the_limit_once_and_a_leak_never() {
    let mut samples = Samples::default();
    samples
        .app("killed")
        .rss(|_| 300.0)
        .set(320, 512)
        .killed_at(&[30.0, 90.0]);
    samples
        .app("long-ago")
        .rss(|_| 300.0)
        .set(320, 512)
        .killed_at(&[-30.0]);
    let sawtooth = |hour: f64| 100.0 + hour % 48.0 * 8.0;
    samples
        .app("leaks")
        .rss(sawtooth)
        .set(256, 512)
        .killed_at(&[48.0, 96.0, 144.0]);
    let store = samples.record();

    let report = advise(&store, "-o json", &[]).json();
    assert_eq!(advised(&report, "killed"), (320, 640));
    assert_reason(&report, "killed", "OOM killed 2 times, at a limit of 512Mi");
    assert_eq!(advised(&report, "long-ago"), (320, 512));
    assert_eq!(advised(&report, "leaks"), (256, 512));
    let rate = workload(&report, "leaks")["containers"][0]["leakBytesPerDay"]
        .as_u64()
        .unwrap();
    assert!(rate.abs_diff(8 * 24 * MIB) < 4 * MIB, "{rate}");

    let applied = [stateful_set(
        "killed",
        &[container("app", "320Mi", "640Mi")],
    )];
    let again = advise(&store, "killed -o json", &applied).json();
    assert_eq!(workload(&again, "killed")["changed"], false);
}

#[test]
fn the_runs_of_a_cron_job_count_together() {
    let mut samples = Samples::default();
    for day in 0..8 {
        let (job, pod) = (format!("report-{day}"), format!("report-{day}-x"));
        let minutes = day * 1440 + 60..day * 1440 + 150;
        samples.owned(
            "job",
            &format!("job_name={job:?}"),
            ("CronJob", "report"),
            minutes.clone(),
        );
        samples.pod(&pod, ("Job", &job), minutes.clone());
        let peak = if day == 2 { 900.0 } else { 400.0 };
        samples
            .container(&pod, "app", minutes)
            .rss(|_| peak)
            .set(2048, 2048);
    }
    samples.app("always").rss(|_| 10.0);
    samples.pod("gone-0", ("StatefulSet", "gone"), 0..600);
    samples.container("gone-0", "app", 0..600).rss(|_| 100.0);
    let store = samples.record();

    let report = advise(&store, "-o json", &[]).json();
    assert_eq!(report["workloads"].as_array().unwrap().len(), 2);
    assert_eq!(advised(&report, "report"), (960, 2048));
    let patch = patch_objects(&advise(&store, "report -o patch", &[]));
    let pod = &patch[0]["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    assert_eq!(
        pod["containers"][0]["resources"]["requests"]["memory"],
        "960Mi"
    );
}

#[test]
fn memgaps_own_series_are_enough() {
    let mut samples = Samples::default();
    let pod = r#"pod="web-0",workload_kind="StatefulSet",workload="web""#;
    samples.add("memgap_pod_kubelet_wss_bytes", pod, 0..HOURS * 60, |_| 1.0);
    samples
        .container("web-0", "app", 0..HOURS * 60)
        .bytes("memgap_container_kubelet_wss_bytes", |_| 400.0)
        .bytes(UNRECLAIMABLE, |_| 400.0)
        .bytes("memgap_container_request_bytes", |_| 420.0)
        .bytes("memgap_container_limit_bytes", |_| 512.0)
        .with("memgap_container_ooms_total", "", |hour| {
            f64::from(hour > 50.0)
        });
    let report = advise(&samples.record(), "-o json", &[]).json();
    assert_eq!(advised(&report, "web"), (420, 640));
}

#[test]
fn heaps_bound_the_limit() {
    let mut samples = Samples::default();
    let mut objects = Vec::new();
    for (name, limit, variable, value) in [
        ("idle-heap", "4Gi", "JAVA_TOOL_OPTIONS", "-Xmx1g"),
        ("large-heap", "1Gi", "JAVA_OPTS", "-Xmx1g"),
        ("share", "4Gi", "JAVA_OPTS", "-XX:MaxRAMPercentage=75"),
        ("go", "4Gi", "GOMEMLIMIT", "900MiB"),
    ] {
        samples.app(name).rss(|_| 400.0);
        let mut app = container("app", "512Mi", limit);
        app["env"] = json!([{"name": variable, "value": value}]);
        objects.push(stateful_set(name, &[app]));
    }
    let report = advise(&samples.record(), "-o json", &objects).json();
    let limits = ["idle-heap", "large-heap", "share", "go"].map(|name| advised(&report, name).1);
    assert_eq!(limits, [4096, 1280, 4096, 4096]);
    assert_eq!(workload(&report, "large-heap")["risk"], "heap_too_large");
}

#[test]
fn advice_keeps_to_the_clusters_own_rules() {
    let mut samples = Samples::default();
    let api = ApiServer::start();
    for (name, usual, peak) in [
        ("guaranteed", 400.0, 900.0),
        ("owned", 400.0, 400.0),
        ("small", 20.0, 20.0),
        ("large", 3000.0, 3500.0),
        ("meshed", 400.0, 400.0),
    ] {
        samples.app(name).rss(spike_at(9.0, usual, peak));
        let mut app = container("app", "2Gi", "2Gi");
        if name == "guaranteed" {
            app["resources"]["limits"]["cpu"] = json!("1");
        }
        api.apply(stateful_set(name, &[app]));
    }
    samples
        .container("meshed-0", "mesh", 0..HOURS * 60)
        .rss(|_| 50.0)
        .set(512, 1024);
    samples.app("deleted").rss(|_| 400.0);
    let target =
        json!({"targetRef": {"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "owned"}});
    api.apply(object(
        "autoscaling.k8s.io/v1",
        "VerticalPodAutoscaler",
        "its-vpa",
        target,
    ));
    let bounds = json!({"limits": [{"type": "Container", "min": {"memory": "64Mi"}, "max": {"memory": "3Gi"}}]});
    api.apply(object("v1", "LimitRange", "sizes", bounds));
    let status = json!({"allocatable": {"memory": "2500Mi"}});
    api.apply(
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}, "status": status}),
    );
    let store = samples.record();
    let command = format!("advise -n shop --prometheus {} {WINDOW}", store.url);

    let report = api.run(&format!("{command} -o json")).json();
    assert_eq!(report["workloads"].as_array().unwrap().len(), 5);
    assert_eq!(advised(&report, "guaranteed"), (2048, 2048));
    assert_reason(&report, "guaranteed", "--allow-burstable it would be 608Mi");
    assert_eq!(advised(&report, "owned"), (2048, 2048));
    assert_reason(&report, "owned", "VerticalPodAutoscaler its-vpa");
    assert_eq!(advised(&report, "small"), (64, 2048));
    assert_eq!(advised(&report, "large"), (2500, 3072));
    assert_reason(&report, "large", "the LimitRange sizes");
    assert_reason(&report, "large", "the largest node");

    let burstable = api
        .run(&format!("{command} guaranteed --allow-burstable -o json"))
        .json();
    assert_eq!(advised(&burstable, "guaranteed"), (608, 2048));
    let patch = patch_objects(&api.run(&format!("{command} meshed -o patch")));
    assert_eq!(
        patch[0]["spec"]["template"]["spec"]["containers"]
            .as_array()
            .unwrap()
            .len(),
        1
    );

    api.fail("/nodes", Fault::Forbidden);
    let without_nodes = api.run(&format!("{command} large -o json"));
    assert_eq!(advised(&without_nodes.json(), "large"), (3072, 3072));
    assert!(without_nodes.err.contains("nodes"), "{without_nodes:?}");
}
