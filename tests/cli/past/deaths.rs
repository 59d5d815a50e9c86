//! Evictions, leaks and other exits, from a store.

use serde_json::{Value, json};

use super::made_up::{Samples, mib, second, time};
use crate::prometheus::Store;
use crate::support::{MIB, Run, run};

const APP: &str = "pod=web-0 container=app";

fn oom(samples: &Samples, flags: &str) -> Run {
    let (store, until) = (samples.serve(), time(second(119)));
    run(&format!(
        "oom -n shop --prometheus {} --until {until} {flags}",
        store.url
    ))
}

/// `web-0` grows by 2Mi a minute to 190Mi, at the scrape 60.
fn leaking() -> Samples {
    let mut samples = Samples::default();
    samples.pod("pod=web-0", 0..=70);
    for scrape in 0..=60 {
        samples.cadvisor(APP, scrape..=scrape, 130 + scrape.unsigned_abs());
    }
    samples
}

#[test]
fn an_eviction_has_its_figures_and_counts_unless_the_node_had_no_memory_pressure() {
    let mut samples = leaking();
    samples.add(
        "kube_pod_status_reason",
        "pod=web-0 reason=Evicted",
        61..=70,
        1.0,
    );
    let eviction = |samples: &Samples| oom(samples, "-o json").json()["evictions"][0].clone();
    let told = eviction(&samples);
    assert_eq!(
        [&told["usageBytes"], &told["requestBytes"]],
        [190 * MIB, 100 * MIB]
    );
    assert_eq!(
        [&told["container"], &told["time"]],
        ["app", &time(second(61))]
    );
    oom(&samples, "web-0")
        .says("doesn't say whether its node was short of memory or of disk")
        .says("was growing by 2Mi a minute")
        .says("A request of 200Mi would have spared it");

    let pressure = "node=n1 condition=MemoryPressure status=true";
    samples.add("kube_node_status_condition", pressure, 0..=119, 0.0);
    assert_eq!(eviction(&samples), Value::Null);
    samples.add("kube_node_status_condition", pressure, 61..=71, 1.0);
    assert_eq!(eviction(&samples)["isResourceUnknown"], false);
}

#[test]
fn memgaps_own_series_are_enough_to_explain_an_eviction_of_a_pod_that_is_gone() {
    let mut samples = Samples::default();
    let pod = "node=n1 pod=web-0 workload_kind=Pod workload=web-0";
    for (scrapes, usage) in [(100..=112, 900), (113..=113, 30)] {
        for metric in ["kubelet_wss", "unreclaimable"] {
            let (metric, app) = (
                format!("memgap_container_{metric}_bytes"),
                format!("{pod} container=app"),
            );
            samples.add(&metric, &app, scrapes.clone(), mib(usage));
            samples.add(
                "memgap_container_request_bytes",
                &app,
                scrapes.clone(),
                mib(64),
            );
        }
        samples.add("memgap_pod_kubelet_wss_bytes", pod, scrapes, mib(usage));
    }
    samples.add("memgap_pod_evictions_total", pod, 114..=119, 1.0);
    oom(&samples, "web-0").says("The node ran short of memory, and the kubelet evicted this pod. It used 900Mi against a request of 64Mi.");
}

#[test]
fn failures_count_against_a_lowered_limit_only_if_they_began_with_it() {
    let mut samples = Samples::default();
    samples.pod("pod=web-0", 0..=119);
    samples.cadvisor(APP, 0..=119, 50);
    let limit = "pod=web-0 container=app node=n1 resource=memory";
    samples.add(
        "kube_pod_container_resource_limits",
        limit,
        0..=59,
        mib(1024),
    );
    let fail_at = |samples: &mut Samples, scrape, restarts| {
        samples.status("restarts_total", "pod=web-0", scrape..=119, restarts);
        samples.status(
            "last_terminated_reason",
            "pod=web-0 reason=Error",
            scrape..=119,
            1.0,
        );
    };
    fail_at(&mut samples, 62, 1.0);
    oom(&samples, "").says("lowered from 1Gi to 200Mi");
    fail_at(&mut samples, 20, 1.0);
    fail_at(&mut samples, 62, 2.0);
    assert_eq!(oom(&samples, "-o json").json()["otherExits"], json!([]));
}

#[test]
#[ignore = "needs Prometheus"]
fn the_real_programs_eviction_and_the_jvm_that_ran_out_of_heap_are_explained() {
    let store = Store::of_archive("recordings/real-programs/tsdb.tar.gz");
    let window = "--since 1h --until 2026-12-29T15:23:00Z";
    let report = run(&format!(
        "oom -n shop -o json --prometheus {} {window}",
        store.url
    ))
    .json();
    let [eviction] = &report["evictions"].as_array().unwrap()[..] else {
        panic!("{}", report["evictions"]);
    };
    assert_eq!(eviction["workload"], "importer");
    // The kubelet's message says 3789040Ki.
    let usage = eviction["usageBytes"].as_u64().unwrap();
    assert!(usage.abs_diff(3_789_040 << 10) < 60 * MIB, "{usage}");
    let exits = report["otherExits"].as_array().unwrap().iter();
    let lowered: Vec<_> = exits
        .filter(|it| it["suspect"] == "lowered_limit")
        .collect();
    assert_eq!(lowered.len(), 1, "{lowered:?}");
    assert_eq!(lowered[0]["workload"], "search");
    assert_eq!(lowered[0]["limitBytes"], 288 * MIB);
}

#[test]
#[ignore = "needs Prometheus"]
fn the_commands_agree_on_the_real_programs_deaths() {
    let store = Store::of_archive("recordings/real-programs/tsdb.tar.gz");
    let at = |time: &str, line: &str| {
        let flags = format!("-n shop --prometheus {} --since 1h", store.url);
        run(&format!("{line} {flags} --until 2026-12-29T{time}Z"))
    };
    for (time, workload, in_oom, in_advise) in [
        (
            "15:23:00",
            "postgres",
            "Go back to a limit of 1Gi",
            "Go back to a limit of 1Gi",
        ),
        (
            "15:17:30",
            "redis",
            "Go back to a limit of 272Mi",
            "Go back to a limit of 272Mi",
        ),
        (
            "15:23:00",
            "web",
            "raise the limit to 368Mi",
            "184Mi -> 368Mi",
        ),
        ("15:23:00", "importer", "A request of 4Gi", "256Mi -> 4Gi"),
    ] {
        at(time, &format!("oom {workload}")).says(in_oom);
        at(time, &format!("advise {workload}")).says(in_advise);
    }
    // The pod that had the old limit was gone before this window.
    let lately = format!("--prometheus {} --until 2026-12-29T15:23:00Z", store.url);
    run(&format!("oom search -n shop --since 8m {lately}")).says("Go back to a limit of 1Gi");
    // It restarted 7 times, which memgap's own series don't show.
    let only_memgap = "--prometheus-selector job=~memgap.*";
    let advice = at("15:23:00", &format!("advise search -o json {only_memgap}")).json();
    let after = &advice["workloads"][0]["lastChange"]["after"];
    assert_eq!(
        [&after["oomKills"], &after["restarts"]],
        [&json!(0), &Value::Null]
    );
    assert!(!at("14:26:00", "advise").err.contains("no label"));
    // The kernel killed it 197 s later.
    let left = &at("14:52:00", "oom notifier -o json").json()["atRisk"][0]["secondsToLimit"];
    assert!((170..230).contains(&left.as_u64().unwrap()), "{left}");
    let explained = at("15:02:00", "explain web -o json").json();
    let containers = explained["hpas"][0]["containers"]
        .as_array()
        .unwrap()
        .iter();
    let kills: u64 = containers.map(|it| it["ooms"].as_u64().unwrap()).sum();
    assert_eq!(kills, 2);
}
