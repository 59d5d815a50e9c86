//! Pasts on which advice can do harm. They are shaped after public reports, and the right answers are model-labelled.

use std::rc::Rc;

use serde_json::{Value, json};

use super::made_up::{advised, assert_reason, container, object, workload};
use crate::made_up_past::{Container, DAY, HOUR, Life, MINUTE, Past, Pod, Role, UNTIL_END};
use crate::prometheus::Store;
use crate::support::{MIB, run_with};

const TIGHTEN: &str = "--limits tighten";

fn advise(store: &Store, flags: &str, objects: &[Value]) -> Value {
    let file = if objects.is_empty() { "" } else { "-f -" };
    let line = format!(
        "advise --prometheus {} {UNTIL_END} {file} {flags} -o json",
        store.url
    );
    run_with(&line, json!({"kind": "List", "items": objects}).to_string()).json()
}

/// The one pod of the Deployment `web`.
fn web(request: u64, limit: impl Into<Option<u64>>, lives: impl Into<Vec<Life>>) -> Pod {
    Pod::new(
        "web-5d8f-a",
        "Deployment/web",
        [Container::app(request, limit, lives)],
    )
}

fn deployment(app: Value) -> [Value; 1] {
    let spec = json!({"template": {"spec": {"containers": [app]}}});
    [object("apps/v1", "Deployment", "web", spec)]
}

/// With a restart, so that a start is seen.
fn restarted(rss: f64) -> [Life; 2] {
    [
        Life::new(-3 * DAY, -2 * DAY, move |_| rss).ended_by("Error"),
        Life::new(-2 * DAY + 10, 0, move |_| rss),
    ]
}

#[test]
fn a_quiet_fortnight_lowers_no_limit_and_tighten_at_most_halves_one() {
    let store = Past::of([web(16_384, 65_536, restarted(120.0))]).store();
    let manifest = deployment(container("app", "16Gi", "64Gi"));
    assert_eq!(
        advised(&advise(&store, "", &manifest), "web"),
        (128, 65_536)
    );
    assert_eq!(
        advised(&advise(&store, TIGHTEN, &manifest), "web"),
        (128, 32_768)
    );

    let unread = advise(&store, TIGHTEN, &[]);
    assert_eq!(advised(&unread, "web").1, 65_536);
    assert_reason(&unread, "web", "its manifest wasn't read");
}

#[test]
fn tighten_needs_a_start_and_counts_the_kernels_peak() {
    let manifest = deployment(container("app", "128Mi", "1Gi"));
    let store = Past::of([web(128, 1024, [Life::new(-4 * DAY, 0, |_| 100.0)])]).store();
    let report = advise(&store, &format!("{TIGHTEN} --since 3d"), &manifest);
    assert_eq!(advised(&report, "web").1, 1024);
    assert_reason(&report, "web", "no start was seen");

    let mut lives = restarted(100.0);
    lives[1].high_water_mark = Some(402.0);
    let report = advise(
        &Past::of([web(128, 1024, lives)]).store(),
        TIGHTEN,
        &manifest,
    );
    assert_eq!(advised(&report, "web").1, 832);
}

#[test]
fn tighten_leaves_what_a_program_was_told_it_may_use() {
    let store = Past::of([web(128, 4096, restarted(100.0))]).store();
    for (command, reason) in [
        ("java -jar /app.jar", "default heap"),
        (
            "java -XX:MaxRAMPercentage=50 -jar /app.jar",
            "MaxRAMPercentage",
        ),
        ("dotnet app.dll", ".NET"),
        ("redis-server --maxmemory 3gb", "maxmemory"),
    ] {
        let mut app = container("app", "128Mi", "4Gi");
        app["command"] = command.split(' ').collect();
        let report = advise(&store, TIGHTEN, &deployment(app));
        assert_eq!(advised(&report, "web").1, 4096, "{command}");
        assert_reason(&report, "web", reason);
    }
}

#[test]
fn a_request_keeps_room_for_a_buffer_that_is_not_full_yet() {
    let mut app = container("app", "1Gi", "2Gi");
    app["command"] = json!(["postgres", "-c", "shared_buffers=256MB"]);
    let store = Past::of([web(1024, 2048, restarted(100.0))]).store();
    assert_eq!(
        advised(&advise(&store, "", &deployment(app)), "web"),
        (272, 2048)
    );
}

fn job(start: i64, seconds: i64, limit: u64, rss: fn(f64) -> f64) -> Pod {
    let life = Life::new(start, start + seconds, rss).ended_by("Completed");
    let name = format!("tick-{}-a", start / 60 + 29_000_000);
    Pod::new(&name, "CronJob/tick", [Container::app(512, limit, [life])])
}

#[test]
fn a_job_that_is_too_short_for_the_scrapes_is_not_cut() {
    let late_peak = |age| if age >= 30.0 { 900.0 } else { 20.0 + 2.0 * age };
    let runs = (-3 * DAY..0).step_by(HOUR as usize).map(|start| Pod {
        until: Some(start + 600),
        ..job(start - 8, 40, 4096, late_peak).scraped_each(60)
    });
    let report = advise(&Past::of(runs).store(), TIGHTEN, &[]);
    assert_eq!(advised(&report, "tick"), (512, 4096));
    assert_eq!(workload(&report, "tick")["confidence"], "low");
    assert_reason(&report, "tick", "too short for the scrapes");
}

#[test]
fn jobs_that_follow_each_other_reserve_one_pod() {
    let starts = (-6 * HOUR..0).step_by(MINUTE as usize);
    let runs = starts.map(|start| job(start, 50, 1024, |_| 120.0).scraped_each(15));
    let report = advise(&Past::of(runs).store(), "", &[]);
    let tick = workload(&report, "tick");
    let reserved = tick["reservedBytes"].as_u64().unwrap();
    assert!((384 * MIB..=512 * MIB).contains(&reserved), "{tick:#}");
    assert!(tick["backtest"]["today"]["meanReplicas"].as_f64().unwrap() <= 1.0);
}

#[test]
fn a_store_without_kills_says_so_and_tightens_nothing() {
    let past = Past::of([web(
        512,
        1024,
        Life::killed_each(DAY, -8 * DAY + 7200, |_| 300.0),
    )]);
    let store = past.without("kube_pod_container_status_").store();
    let report = advise(
        &store,
        TIGHTEN,
        &deployment(container("app", "512Mi", "1Gi")),
    );
    assert_eq!(advised(&report, "web").1, 1024);
    assert_reason(
        &report,
        "web",
        "kube_pod_container_status_last_terminated_reason",
    );
    assert_eq!(
        workload(&report, "web")["containers"][0]["oomKills"],
        Value::Null
    );
    assert_eq!(workload(&report, "web")["confidence"], "medium");
}

#[test]
fn the_heap_of_a_pod_that_nothing_owns_is_read_from_the_pod() {
    let app = Container::app(192, 192, [Life::new(-HOUR, 0, |_| 120.0)]);
    let store = Past::of([Pod::new("legacy-jvm", "<none>/<none>", [app])]).store();
    let mut jvm = container("app", "192Mi", "192Mi");
    jvm["command"] = json!(["java", "-Xmx512m", "Service"]);
    let pod = object("v1", "Pod", "legacy-jvm", json!({"containers": [jvm]}));
    let report = advise(&store, "", &[pod]);
    assert_eq!(advised(&report, "legacy-jvm"), (192, 640));
    assert_reason(&report, "legacy-jvm", "-Xmx of 512Mi");

    // No kubeconfig would help, since a cluster's pods are never listed.
    let warnings = advise(&store, "", &[])["warnings"].to_string();
    assert!(warnings.contains("Give the pods with -f"), "{warnings}");
    assert!(!warnings.contains("kubeconfig"), "{warnings}");
}

#[test]
fn a_warm_up_that_the_limit_cuts_short_is_no_leak() {
    let warm_up = |age: f64| 343.0 - 143.0 * (-age / (31.5 * HOUR as f64)).exp();
    let store = Past::of([web(
        128,
        256,
        Life::killed_each(15 * HOUR, -7 * DAY, warm_up),
    )])
    .store();
    let report = advise(&store, "", &[]);
    let (request, limit) = advised(&report, "web");
    assert!(request >= 240 && limit >= 356, "{report:#}");
    assert_reason(&report, "web", "a warm-up");
}

#[test]
fn a_leak_in_short_lives_is_found_unless_a_heap_may_be_filling() {
    let lives = Life::killed_each(40 * MINUTE, -DAY - 20 * MINUTE, |age| 112.0 + age / 6.0);
    let store = Past::of([web(256, 512, lives).scraped_each(60)]).store();
    let report = advise(&store, "", &[]);
    assert_eq!(advised(&report, "web"), (256, 512));
    assert_reason(&report, "web", "600Mi an hour");
    assert_reason(&report, "web", "a leak");

    let mut jvm = container("app", "256Mi", "512Mi");
    jvm["command"] = json!(["java", "-jar", "/app.jar"]);
    jvm["envFrom"] = json!([{"configMapRef": {"name": "options"}}]);
    let report = advise(&store, "", &deployment(jvm));
    assert_reason(&report, "web", "ConfigMap");
    assert!(
        !workload(&report, "web")["reasons"]
            .to_string()
            .contains("leak")
    );
}

#[test]
fn a_kill_by_the_node_raises_the_request_and_never_the_limit() {
    let advised_with = |request| {
        let lives = [
            Life::new(-2 * DAY, -HOUR, |_| 28_000.0).ended_by("OOMKilled"),
            Life::new(-HOUR + 10, 0, |_| 28_000.0),
        ];
        let mut past = Past::of([web(request, 102_400, lives)]);
        let times: Vec<i64> = (-2 * DAY..=0).step_by(300).collect();
        let labels = r#"pod="web-5d8f-a",container="app",scope="node""#;
        past.add("memgap_container_ooms_total", labels, &times, |time| {
            (time >= -HOUR).into()
        });
        let report = advise(&past.store(), "", &[]);
        assert_reason(&report, "web", "The node ran out");
        assert_reason(&report, "web", "2026-05-31 23:00 UTC");
        advised(&report, "web")
    };
    assert_eq!(advised_with(63_488), (63_488, 102_400));
    // A tenth over what it held, rounded up.
    assert_eq!(advised_with(8192), (31_744, 102_400));
}

#[test]
fn evictions_are_counted() {
    let pod = |start: i64| {
        let life = Life::new(start, start + 35 * MINUTE, |age| 3000.0 + 21.0 * age);
        Pod {
            name: format!("web-5d8f-{}", -start),
            until: Some(0),
            is_evicted: true,
            ..web(15_360, None, [life.ended_by("ContainerStatusUnknown")]).scraped_each(60)
        }
    };
    let starts = (-3 * HOUR..-30 * MINUTE).step_by(40 * MINUTE as usize);
    let running = web(15_360, None, [Life::new(-20 * MINUTE, 0, |_| 3000.0)]);
    let report = advise(&Past::of(starts.map(pod).chain([running])).store(), "", &[]);
    assert_eq!(workload(&report, "web")["risk"], "evicted");
    assert_reason(&report, "web", "evicted 4 times");
}

#[test]
fn cache_with_no_limit_raises_no_request() {
    let life = Life {
        cache: Rc::new(|age| f64::min(age / 10.0, 9000.0)),
        ..Life::new(-3 * DAY, 0, |_| 200.0)
    };
    let report = advise(&Past::of([web(512, None, [life])]).store(), TIGHTEN, &[]);
    let app = &workload(&report, "web")["containers"][0];
    assert_eq!(app["advisedRequestBytes"], 512 * MIB);
    assert_eq!(app["advisedLimitBytes"], Value::Null);
}

#[test]
fn a_limit_under_which_nothing_runs_until_a_scrape_is_advised_back() {
    let tries = (-3 * HOUR + 30..0)
        .step_by(600)
        .map(|start| Life::new(start, start + 5, |_| 60.0).ended_by("OOMKilled"));
    let lowered = Pod {
        name: "web-6c7b-b".to_owned(),
        until: Some(0),
        ..web(64, 64, Vec::from_iter(tries))
    };
    let before = web(256, 1024, [Life::new(-2 * DAY, -3 * HOUR, |_| 240.0)]);
    let report = advise(&Past::of([before, lowered]).store(), "", &[]);
    let web = workload(&report, "web");
    assert_eq!(web["containers"][0]["limitBytes"], 64 * MIB);
    assert_eq!(web["risk"], "harmful_change");
    assert_eq!(advised(&report, "web").1, 1024);
}

#[test]
fn a_namespace_in_which_nothing_ran_is_not_blamed_on_the_scrapes() {
    let store = Past::of([web(256, 1024, restarted(120.0))]).store();
    let flags = UNTIL_END.replace("shop", "default");
    run_with(&format!("advise --prometheus {} {flags}", store.url), "")
        .fails_with(&["nothing ran in the namespace default", "-A"]);
}

#[test]
fn a_store_with_no_series_of_init_containers_says_so_where_one_runs() {
    let warnings = |unlisted: &str| {
        let mut past = Past::of([web(256, 1024, restarted(120.0))]);
        let labels = format!(r#"pod="web-5d8f-a",container="{unlisted}""#);
        past.add(
            "container_memory_working_set_bytes",
            &labels,
            &[-600, -300, 0],
            |_| 1e7,
        );
        advise(&past.store(), "", &[])["warnings"].to_string()
    };
    let lack = "no kube_pod_init_container_info, so native sidecars";
    assert!(warnings("proxy").contains(lack));
    assert!(!warnings("debugger-x7k2p").contains(lack));
}

#[test]
fn exits_that_began_with_a_lower_limit_are_advised_back() {
    let tries = (-HOUR..0)
        .step_by(600)
        .map(|start| Life::new(start, start + 20, |_| 200.0).ended_by("Error"));
    let lowered = Pod {
        name: "web-6c7b-b".to_owned(),
        until: Some(0),
        ..web(224, 288, Vec::from_iter(tries))
    };
    let before = web(256, 1024, [Life::new(-2 * DAY, -HOUR, |_| 240.0)]);
    let report = advise(&Past::of([before, lowered]).store(), "", &[]);
    assert_eq!(advised(&report, "web"), (256, 1024));
    let web = workload(&report, "web");
    assert_eq!(web["risk"], "harmful_change");
    let sides = ["before", "after"].map(|side| &web["lastChange"][side]);
    assert_eq!(
        sides.map(|side| &side["containers"][0]["limitBytes"]),
        [1024 * MIB, 288 * MIB]
    );
    assert_eq!(sides.map(|side| &side["restarts"]), [0, 5]);
}

#[test]
fn an_init_containers_new_limit_is_the_last_change() {
    let pod = |name, limit, start: i64, end| {
        let migrate = Container {
            name: "migrate",
            role: Role::Init,
            ..Container::app(
                64,
                limit,
                [Life::new(start, start + 300, |_| 40.0).ended_by("Completed")],
            )
        };
        let app = Container::app(256, 512, [Life::new(start + 300, end, |_| 200.0)]);
        Pod::new(name, "Deployment/web", [migrate, app])
    };
    let pods = [
        pod("web-5d8f-a", 64, -6 * HOUR, -2 * HOUR),
        pod("web-6c7b-b", 168, -3 * HOUR, 0),
    ];
    let report = advise(&Past::of(pods).store(), "", &[]);
    let limits = ["before", "after"].map(|side| {
        let containers = &workload(&report, "web")["lastChange"][side]["containers"];
        let mut all = containers.as_array().unwrap().iter();
        all.find(|each| each["container"] == "migrate").unwrap()["limitBytes"].clone()
    });
    assert_eq!(limits, [64 * MIB, 168 * MIB]);
}

#[test]
fn a_rollout_that_dies_before_any_scrape_is_advised_back() {
    let starts = (-HOUR + 10..-600).step_by(600);
    let tries = starts.map(|start| Life::new(start, start + 20, |_| 200.0).ended_by("Error"));
    let stuck = Pod {
        name: "web-6c7b-b".to_owned(),
        until: Some(0),
        ..web(224, 288, Vec::from_iter(tries))
    };
    let old = web(256, 1024, [Life::new(-2 * DAY, 0, |_| 240.0)]);
    let report = advise(&Past::of([old, stuck]).store(), "", &[]);
    assert_eq!(
        workload(&report, "web")["containers"][0]["limitBytes"],
        288 * MIB
    );
    assert_eq!(advised(&report, "web"), (256, 1024));
}
