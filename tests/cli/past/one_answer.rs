//! Pasts on which the commands once disagreed, or that only one of them could read.

use serde_json::{Value, json};

use super::builder::{Container, DAY, HOUR, MINUTE, OOM_KILLED, Past, Pod, Role, Run, ask, time};
use crate::prometheus::Store;
use crate::support::MIB;

fn json(store: &Store, line: &str) -> Value {
    ask(store, &format!("{line} -o json")).json()
}

fn stateful(container: Container) -> Pod {
    Pod::new("db-0", "StatefulSet/db", vec![container])
}

/// By `oom`, and by `advise`.
fn kills(store: &Store, since: &str) -> (Vec<Value>, u64) {
    let ooms = json(store, &format!("oom --since {since}"))["ooms"].take();
    let advice = json(store, &format!("advise --since {since}"));
    let workloads = advice["workloads"].as_array().unwrap().iter();
    let containers = workloads.flat_map(|each| each["containers"].as_array().unwrap());
    let counted = containers
        .filter_map(|each| each["oomKills"].as_u64())
        .sum();
    (ooms.as_array().unwrap().clone(), counted)
}

#[test]
fn old_kills_that_show_after_a_gap_are_not_in_the_window() {
    let long_ago = |index: i64| -21 * DAY - (5 - index) * HOUR;
    let mut runs: Vec<Run> = (0..5)
        .map(|index| Run::ended(long_ago(index)..long_ago(index + 1), OOM_KILLED))
        .collect();
    runs.push(Run::since(-21 * DAY));
    let pod = stateful(Container::new("app", (256, 512), runs));
    let mut past = Past::scraped(-2 * DAY, 2 * MINUTE);
    past.pod(&pod).memgap(&pod, "container_limit");
    for exporter in ["kube_", "memgap_"] {
        past.lose(exporter, -2 * DAY..=-2 * DAY + HOUR)
            .lose(exporter, -9 * HOUR..=-5 * HOUR);
    }
    assert_eq!(kills(&past.serve(), "2d"), (vec![], 0));
    past.lose("memgap_", -2 * DAY..=0).lose(
        "kube_pod_container_status_last_terminated_time",
        -2 * DAY..=0,
    );
    assert_eq!(kills(&past.serve(), "2d"), (vec![], 0));
}

#[test]
fn of_restarts_in_a_gap_only_the_last_is_known_to_be_a_kill() {
    let runs = vec![
        Run::ended(-DAY..-170 * MINUTE, "Error"),
        Run::ended(-170 * MINUTE..-160 * MINUTE, "Error"),
        Run::ended(-160 * MINUTE..-150 * MINUTE, OOM_KILLED),
        Run::since(-150 * MINUTE),
    ];
    let mut past = Past::scraped(-6 * HOUR, MINUTE);
    past.pod(&stateful(Container::new("app", (256, 512), runs)));
    let (ooms, counted) = kills(
        &past.lose("kube_", -175 * MINUTE..=-140 * MINUTE).serve(),
        "6h",
    );
    assert_eq!((ooms.len(), counted), (1, 1));
    assert_eq!(ooms[0]["time"], time(-150 * MINUTE));
}

#[test]
fn an_init_container_or_a_sidecar_that_dies_between_scrapes_is_named() {
    for role in [Role::Init, Role::Sidecar] {
        let starts = (-2 * HOUR + 5..-200).step_by(312);
        let tries: Vec<Run> = starts
            .map(|start| Run::ended(start..start + 12, OOM_KILLED))
            .collect();
        let count = tries.len();
        let init = Container {
            role,
            ..Container::new("wait-for-db", (200, 200), tries)
        };
        let done = Container {
            runs: vec![Run::ended(-4 * HOUR..-4 * HOUR + 10, "Completed")],
            ..init.clone()
        };
        let app = Container::new("app", (512, 1024), vec![Run::since(-3 * HOUR)]);
        let mut past = Past::scraped(-3 * HOUR, 30);
        past.pod(&Pod::new("web-5d8f-a", "Deployment/web", vec![done, app]));
        past.pod(&Pod::new("web-6c7b-b", "Deployment/web", vec![init]));

        let (ooms, counted) = kills(&past.serve(), "3h");
        assert_eq!((ooms.len(), counted), (count, count as u64), "{role:?}");
        for kill in ooms {
            let told = json!([kill["workload"], kill["container"], kill["limitBytes"]]);
            assert_eq!(told, json!(["web", "wait-for-db", 200 * MIB]));
        }
    }
}

#[test]
fn kernel_memory_cannot_be_reclaimed_for_any_command() {
    let container = Container {
        kernel: 390,
        ..Container::new("app", (512, 512), vec![Run::since(-2 * DAY)])
    };
    let store = Past::scraped(-2 * DAY, 2 * MINUTE)
        .pod(&stateful(container))
        .serve();
    let advice = &json(&store, "advise")["workloads"][0];
    let figures = [
        &advice["containers"][0]["peakUnreclaimableBytes"],
        &json(&store, "top")["rows"][0]["unreclaimableBytes"],
        &json(&store, "oom")["atRisk"][0]["unreclaimableBytes"],
    ];
    assert_eq!(figures, [&json!(490 * MIB); 3]);
    assert_eq!(advice["risk"], "near_limit");
}

#[test]
fn a_known_owner_wins_over_a_guess_from_the_name() {
    let app = Container::new("app", (512, 1024), vec![Run::since(-3 * HOUR)]);
    let pod = Pod::new("migrate-20260531-a", "Job/migrate-20260531", vec![app]);
    let store = Past::scraped(-3 * HOUR, 30).pod(&pod).serve();
    for (line, list) in [("advise", "workloads"), ("top --by workload", "rows")] {
        let entry = &json(&store, line)[list][0];
        assert_eq!(
            json!([entry["workloadKind"], entry["workload"]]),
            json!(["Job", "migrate-20260531"])
        );
    }
}

#[test]
fn a_kill_is_found_where_nothing_runs_now() {
    let run = Run::ended(-3 * HOUR..-2 * HOUR, OOM_KILLED);
    let pod = Pod {
        until: -2 * HOUR + 2 * MINUTE,
        ..Pod::new(
            "report-29000000-a",
            "CronJob/report",
            vec![Container::new("app", (64, 128), vec![run])],
        )
    };
    let of_cluster = Past::scraped(-4 * HOUR, 30).pod(&pod).serve();
    let of_memgap = Past::scraped(-4 * HOUR, 30).memgap(&pod, "node").serve();
    for (store, scope) in [(of_cluster, "unknown"), (of_memgap, "node")] {
        let (ooms, counted) = kills(&store, "4h");
        let told = ["workload", "node", "time", "scope"].map(|key| &ooms[0][key]);
        assert_eq!(json!(told), json!(["report", "n1", time(-2 * HOUR), scope]));
        assert_eq!((ooms.len(), counted), (1, 1));
    }
}

#[test]
fn memgaps_count_has_the_kills_that_no_status_shows() {
    let pod = stateful(Container::new("app", (256, 512), vec![Run::since(-DAY)]));
    let mut past = Past::scraped(-6 * HOUR, MINUTE);
    let counter = r#"pod="db-0",container="app",scope="container_limit""#;
    let count = |now| 2 + 3 * i64::from(now > -4 * HOUR) + 2 * i64::from(now > -HOUR);
    past.pod(&pod)
        .add("memgap_container_ooms_total", counter, -DAY..=0, count);
    let (ooms, counted) = kills(&past.serve(), "6h");
    assert_eq!((ooms.len(), counted), (5, 5));
    assert!(ooms.iter().all(|kill| kill["scope"] == "container_limit"));
}

#[test]
fn each_eviction_counts_once() {
    let mut past = Past::scraped(-4 * HOUR, MINUTE);
    let app = |run| vec![Container::new("app", (64, 512), vec![run])];
    // The first was before the window, and its pod is still there.
    for hour in [-6, -3, -2] {
        let run = Run::ended((hour - 1) * HOUR..hour * HOUR, "ContainerStatusUnknown");
        let pod = Pod {
            is_evicted: true,
            ..Pod::new(&format!("web-5d8f-{}", -hour), "Deployment/web", app(run))
        };
        past.pod(&pod);
    }
    let counted = -2 * HOUR + MINUTE..=-2 * HOUR + 15 * MINUTE;
    past.add(
        "memgap_pod_evictions_total",
        r#"pod="web-5d8f-2""#,
        counted,
        |_| 1,
    );
    past.pod(&Pod::new(
        "web-5d8f-z",
        "Deployment/web",
        app(Run::since(-2 * HOUR)),
    ));
    let advice = json(&past.serve(), "advise --since 4h");
    let times = &advice["workloads"][0]["containers"][0]["evictionTimes"];
    assert_eq!(*times, json!([time(-3 * HOUR), time(-2 * HOUR)]));
}

#[test]
fn a_store_that_cannot_show_kills_says_so() {
    let pod = stateful(Container::new("app", (256, 512), vec![Run::since(-DAY)]));
    let mut past = Past::scraped(-HOUR, MINUTE);
    let lacks = "kube_pod_container_status_last_terminated_reason";
    assert!(!ask(&past.pod(&pod).serve(), "oom").err.contains(lacks));
    ask(
        &past.lose("kube_pod_container_status_", -HOUR..=0).serve(),
        "oom",
    )
    .says(lacks);
}
