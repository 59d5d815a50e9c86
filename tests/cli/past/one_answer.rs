//! Pasts on which the commands once disagreed, or that only one of them could read.

use std::ops::Range;

use serde_json::{Value, json};

use super::asking::{OOM_KILLED, add_memgap, ask, time};
use crate::advise::made_up::{advised, container, object, stateful_set};
use crate::api_server::ApiServer;
use crate::made_up_past::{Container, DAY, END, HOUR, Life, MINUTE, Past, Pod, Role, UNTIL_END};
use crate::prometheus::Store;
use crate::support::{MIB, run_with};

fn json(store: &Store, line: &str) -> Value {
    ask(store, &format!("{line} -o json")).json()
}

fn life(start: i64, end: i64, ended_by: &'static str) -> Life {
    Life::new(start, end, |_| 100.0).ended_by(ended_by)
}

fn stateful(lives: impl Into<Vec<Life>>) -> Pod {
    Pod::new("db-0", "StatefulSet/db", [Container::app(512, 512, lives)]).scraped_each(2 * MINUTE)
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
    let killed = |hour| life(-DAY + hour * HOUR, -DAY + (hour + 1) * HOUR, OOM_KILLED);
    let pod = stateful(Vec::from_iter(
        (-5..0).map(killed).chain([life(-DAY, 0, "")]),
    ));
    let no_times = [
        "memgap_",
        "kube_pod_container_status_last_terminated_timestamp",
    ];
    for lacking in [&[][..], &no_times] {
        let mut past = Past::default();
        past.add_pod(&pod);
        add_memgap(&mut past, &pod, "container_limit");
        for exporter in ["kube_", "memgap_"] {
            past = past
                .with_gap(exporter, -2 * DAY..=-11 * HOUR)
                .with_gap(exporter, -9 * HOUR..=-5 * HOUR);
        }
        let past = lacking
            .iter()
            .fold(past, |past, prefix| past.without(prefix));
        assert_eq!(kills(&past.store(), "12h"), (vec![], 0));
    }
}

#[test]
fn the_date_of_the_last_end_wins_over_a_start_in_the_window() {
    let whole = Past::of([stateful(vec![life(-6 * HOUR, 0, "")])]);
    let mut past = whole
        .without("kube_pod_container_status_")
        .with_gap("kube_", -DAY..=-5 * HOUR);
    let times = Vec::from_iter((-5 * HOUR + 60..=0).step_by(60));
    let app = r#"pod="db-0",container="app""#;
    past.add(
        "kube_pod_container_status_restarts_total",
        app,
        &times,
        |_| 5.0,
    );
    let reason = format!("{app},reason=\"OOMKilled\"");
    past.add(
        "kube_pod_container_status_last_terminated_reason",
        &reason,
        &times,
        |_| 1.0,
    );
    past.add(
        "kube_pod_container_status_last_terminated_timestamp",
        app,
        &times,
        |_| (END - 21 * DAY) as f64,
    );
    assert_eq!(kills(&past.store(), "12h"), (vec![], 0));
}

#[test]
fn of_restarts_in_a_gap_only_the_last_is_known_to_be_a_kill() {
    let past = Past::of([stateful([
        life(-7 * HOUR, -170 * MINUTE, "Error"),
        life(-170 * MINUTE, -160 * MINUTE, "Error"),
        life(-160 * MINUTE, -150 * MINUTE, OOM_KILLED),
        life(-150 * MINUTE, 0, ""),
    ])]);
    let (ooms, counted) = kills(
        &past
            .with_gap("kube_", -175 * MINUTE..=-140 * MINUTE)
            .store(),
        "6h",
    );
    assert_eq!((ooms.len(), counted), (1, 1));
    assert_eq!(ooms[0]["time"], time(-150 * MINUTE));
}

#[test]
fn an_init_container_or_a_sidecar_that_dies_between_scrapes_is_named() {
    for role in [Role::Init, Role::Sidecar] {
        let init = |lives: Vec<Life>| Container {
            name: "wait-for-db",
            role,
            ..Container::app(200, 200, lives)
        };
        let starts = (-2 * HOUR + 5..-200).step_by(312);
        let tries: Vec<Life> = starts
            .map(|start| life(start, start + 12, OOM_KILLED))
            .collect();
        let count = tries.len();
        let done = init(vec![life(-4 * HOUR, -4 * HOUR + 10, "Completed")]);
        let app = Container::app(512, 1024, [life(-4 * HOUR + 10, 0, "")]);
        let stuck = Pod {
            until: Some(0),
            ..Pod::new("web-6c7b-b", "Deployment/web", [init(tries)])
        };
        let pods = [Pod::new("web-5d8f-a", "Deployment/web", [done, app]), stuck];

        let (ooms, counted) = kills(
            &Past::of(pods.map(|pod| pod.scraped_each(30))).store(),
            "3h",
        );
        assert_eq!((ooms.len(), counted), (count, count as u64), "{role:?}");
        for kill in ooms {
            let told = json!([kill["workload"], kill["container"], kill["limitBytes"]]);
            assert_eq!(told, json!(["web", "wait-for-db", 200 * MIB]));
        }
    }
}

#[test]
fn kernel_memory_cannot_be_reclaimed_for_any_command() {
    let full = Life {
        kernel: 390.0,
        ..life(-2 * DAY, 0, "")
    };
    let store = Past::of([stateful([full])]).store();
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
    let app = Container::app(512, 1024, [life(-3 * HOUR, 0, "")]);
    let store = Past::of([Pod::new(
        "migrate-20260531-a",
        "Job/migrate-20260531",
        [app],
    )])
    .store();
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
    let app = Container::app(64, 128, [life(-3 * HOUR, -2 * HOUR - 1, OOM_KILLED)]);
    let pod = Pod {
        until: Some(-2 * HOUR + 2 * MINUTE),
        ..Pod::new("report-29000000-a", "CronJob/report", [app]).scraped_each(30)
    };
    let mut of_memgap = Past::default();
    add_memgap(&mut of_memgap, &pod, "node");
    // Only memgap has the very second.
    for (past, scope, second) in [
        (of_memgap, "node", -2 * HOUR - 1),
        (Past::of([pod]), "unknown", -2 * HOUR),
    ] {
        let (ooms, counted) = kills(&past.store(), "4h");
        let told = ["workload", "node", "time", "scope"].map(|key| &ooms[0][key]);
        assert_eq!(
            json!(told),
            json!(["report", "node-1", time(second), scope])
        );
        assert_eq!((ooms.len(), counted), (1, 1));
    }
}

#[test]
fn memgaps_count_has_the_kills_that_no_status_shows() {
    let pod = stateful([life(-7 * HOUR, 0, "")]);
    let times = pod.scrapes(-7 * HOUR, 0);
    let mut past = Past::of([pod]);
    let counter = r#"pod="db-0",container="app",scope="container_limit""#;
    let count = |now| 2.0 + 3.0 * f64::from(now > -4 * HOUR) + 2.0 * f64::from(now > -HOUR);
    past.add("memgap_container_ooms_total", counter, &times, count);
    let (ooms, counted) = kills(&past.store(), "6h");
    assert_eq!((ooms.len(), counted), (5, 5));
    assert!(ooms.iter().all(|kill| kill["scope"] == "container_limit"));
}

#[test]
fn each_eviction_counts_once() {
    let pod = |name: &str, life| {
        Pod::new(
            &format!("web-5d8f-{name}"),
            "Deployment/web",
            [Container::app(64, 512, [life])],
        )
    };
    // The first was before the window, and its pod is still there.
    let evicted = [("a", -6), ("b", -3), ("c", -2)].map(|(name, hour)| Pod {
        is_evicted: true,
        until: Some(0),
        ..pod(
            name,
            life((hour - 1) * HOUR, hour * HOUR - 1, "ContainerStatusUnknown"),
        )
    });
    let counted = evicted[2].scrapes(-2 * HOUR + MINUTE, -2 * HOUR + 15 * MINUTE);
    let mut past = Past::of(
        evicted
            .into_iter()
            .chain([pod("z", life(-2 * HOUR, 0, ""))]),
    );
    past.add(
        "memgap_pod_evictions_total",
        r#"pod="web-5d8f-c""#,
        &counted,
        |_| 1.0,
    );
    let advice = json(&past.store(), "advise --since 4h");
    let times = &advice["workloads"][0]["containers"][0]["evictionTimes"];
    assert_eq!(*times, json!([time(-3 * HOUR), time(-2 * HOUR)]));
}

#[test]
fn a_heap_that_is_too_large_for_the_limit_is_no_leak_for_any_command() {
    let lives = Life::killed_each(2 * HOUR, -7 * HOUR, |age| 60.0 + age / 55.0);
    let jvm = Container::app(192, 192, lives);
    let store = Past::of([Pod::new("db-0", "StatefulSet/db", [jvm]).scraped_each(60)]).store();
    let with_limit = |limit| {
        let mut app = container("app", "192Mi", limit);
        app["command"] = json!(["java", "-Xmx512m", "Service"]);
        app
    };
    let with_manifest = |command: &str, limit| {
        let line = format!("{command} -f - --prometheus {} {UNTIL_END}", store.url);
        run_with(&line, stateful_set("db", &[with_limit(limit)]).to_string())
    };
    let api = ApiServer::start();
    let mut pod = object(
        "v1",
        "Pod",
        "db-1",
        json!({"containers": [with_limit("192Mi")]}),
    );
    pod["metadata"]["ownerReferences"] =
        json!([{"kind": "StatefulSet", "name": "db", "controller": true}]);
    api.apply(pod);

    let advice = with_manifest("advise -o json", "192Mi").json();
    assert_eq!(advised(&advice, "db").1, 640);
    let from_cluster = ask(&store, &format!("oom {}", api.flag()));
    for oom in [with_manifest("oom", "192Mi"), from_cluster] {
        let words = Vec::from_iter(oom.out.split_whitespace()).join(" ");
        assert!(words.contains("raise the limit to 640Mi"), "{words}");
        assert!(!words.contains("leak"), "{words}");
    }
    // With its limit, its heap may have changed since.
    assert!(!with_manifest("oom", "256Mi").out.contains("-Xmx"));
}

/// A Deployment's pods, one after another, each with its limit, its hours and the reason for its end.
fn rollouts(pods: &[(u64, Range<i64>, &'static str)]) -> Store {
    let pod = |(limit, hours, reason): &(u64, Range<i64>, &'static str)| {
        let (start, end) = (hours.start * HOUR, hours.end * HOUR);
        let lives = match *reason {
            "" => vec![life(start, end, "")],
            _ => vec![life(start, end - HOUR, reason), life(end - HOUR, end, "")],
        };
        let name = format!("web-r{limit}-a");
        Pod::new(
            &name,
            "Deployment/web",
            [Container::app(112, *limit, lives)],
        )
        .scraped_each(MINUTE)
    };
    Past::of(pods.iter().map(pod)).store()
}

#[test]
fn after_a_kill_and_a_change_of_the_limit_oom_and_advise_name_the_same_limit() {
    for (pods, remedy, limit) in [
        (
            [(1024, -9..-3, ""), (128, -3..0, OOM_KILLED)],
            "Go back to a limit of 1Gi.",
            1024,
        ),
        (
            [(256, -9..-3, OOM_KILLED), (128, -3..0, "")],
            "raise the limit to 368Mi",
            368,
        ),
        (
            [(128, -9..-3, OOM_KILLED), (512, -3..0, "")],
            "has since been raised to 512Mi",
            512,
        ),
    ] {
        let store = rollouts(&pods);
        let told = json(&store, "oom")["ooms"][0]["remedy"].to_string();
        assert!(told.contains(remedy), "{told}");
        assert_eq!(advised(&json(&store, "advise"), "web").1, limit, "{remedy}");
    }
}

#[test]
fn nobody_is_sent_back_to_a_limit_that_has_killed_too() {
    let store = rollouts(&[(256, -9..-3, OOM_KILLED), (128, -3..0, OOM_KILLED)]);
    for line in ["oom", "oom web-r128-a"] {
        assert!(!ask(&store, line).out.contains("Go back"), "{line}");
    }
    assert_eq!(advised(&json(&store, "advise"), "web").1, 368);
}

#[test]
fn oom_takes_a_workloads_name_and_gives_no_all_clear_for_a_typo() {
    let store = rollouts(&[(128, -3..0, OOM_KILLED)]);
    for name in [
        "web",
        "deploy/web",
        "shop/web",
        "rs/web-r128",
        "pod/web-r128-a",
    ] {
        let ooms = json(&store, &format!("oom {name}"))["ooms"].take();
        assert_eq!(ooms[0]["pod"], "web-r128-a", "{name}");
    }
    for name in ["wbe", "pod/web", "sts/web"] {
        ask(&store, &format!("oom {name}")).says("No kill or eviction is known under that name");
    }
}

#[test]
fn a_kill_at_the_pods_limit_does_not_size_a_container_by_that_limit() {
    let mut past = Past::of([stateful([
        life(-3 * HOUR, -HOUR, OOM_KILLED),
        life(-HOUR, 0, ""),
    ])]);
    let (app, times) = (
        r#"pod="db-0",container="app""#,
        Vec::from_iter((-3 * HOUR..=0).step_by(120)),
    );
    let count = |time| f64::from(time >= -HOUR);
    past.add(
        "memgap_container_ooms_total",
        &format!("{app},scope=\"pod_limit\""),
        &times,
        count,
    );
    past.add(
        "memgap_container_last_oom_limit_bytes",
        app,
        &times[60..],
        |_| (4096 * MIB) as f64,
    );
    let store = past.store();
    assert_eq!(json(&store, "oom")["ooms"][0]["limitBytes"], 4096 * MIB);
    assert_eq!(advised(&json(&store, "advise"), "db").1, 640);
}

#[test]
fn a_leak_that_has_not_yet_killed_has_its_time_left_at_a_past_moment() {
    // 1Mi a minute, with 32Mi to go.
    let leak = Life::new(-2 * HOUR, 0, |age| 360.0 + age / 60.0);
    let store = Past::of([stateful([leak])]).store();
    let risk = json(&store, "oom")["atRisk"][0].take();
    let left = risk["secondsToLimit"].as_i64().unwrap();
    assert!((left - 32 * MINUTE).abs() < 3 * MINUTE, "{risk}");
    assert!(risk["remedy"].to_string().contains("look for a leak"));
    assert_eq!(json(&store, "top")["rows"][0]["secondsToLimit"], left);
}
