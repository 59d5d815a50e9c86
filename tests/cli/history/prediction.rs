//! The replay against twins: workloads that had the same load and other settings under the real controller.

use serde_json::{Value, json};

use super::recording::{FIRST, Recording, SECOND, WITHOUT_MEMGAP, hpa, list, replicas_at};
use crate::support::run;

const PAIRS: [&str; 8] = [
    "cart", "search", "media", "sessions", "rooms", "feed", "catalog", "orders",
];
const ONLY_MEMGAP: &str = "--prometheus-selector job=~memgap.*";
const MIB: f64 = (1 << 20) as f64;

/// The twins' HPAs and Deployments under the names of the first of their pairs.
fn twins_renamed(recording: &Recording) -> String {
    let mut twins = recording.objects();
    twins.retain(|object| {
        object["metadata"]["name"]
            .as_str()
            .unwrap()
            .ends_with("-twin")
    });
    json!(twins).to_string().replace("-twin", "")
}

/// In replicas, at every fifth second from the fifth minute on.
fn mean_error(recording: &Recording, course: &Value, truth: &str) -> f64 {
    let seconds = || (recording.start + 300..recording.end).step_by(5);
    let pairs = seconds().zip(recording.true_replicas(truth, seconds()));
    let errors = pairs.map(|(second, replicas)| (replicas_at(course, second) - replicas).abs());
    errors.sum::<i64>() as f64 / seconds().count() as f64
}

/// With `--nocapture`, it prints the figures of the manual.
#[test]
fn the_first_of_each_pair_predicts_its_twin() {
    for folder in [FIRST, SECOND] {
        let recording = Recording::open(folder);
        for selector in ["", WITHOUT_MEMGAP] {
            let flags = format!(
                "-A -o json {} --with - {selector}",
                recording.objects_flag()
            );
            let report = recording
                .run_on(&recording.store.url, &flags, &twins_renamed(&recording))
                .json();
            let mean = |course: &str, suffix: &str| {
                let errors = PAIRS.map(|name| {
                    mean_error(
                        &recording,
                        &hpa(&report, name)[course],
                        &format!("{name}{suffix}"),
                    )
                });
                let mean = errors.iter().sum::<f64>() / errors.len() as f64;
                println!(
                    "{folder} {selector}: {course} against NAME{suffix}: {mean:.3} {errors:.2?}"
                );
                mean
            };
            let (twins, real, unchanged) = (
                mean("whatIf", "-twin"),
                mean("replay", ""),
                mean("recorded", "-twin"),
            );
            assert!(
                twins <= 0.3 && real <= 0.4 && unchanged > 1.0,
                "{folder}: {twins} {real} {unchanged}"
            );
        }
    }
}

#[test]
fn the_replay_follows_changes_outages_and_outside_scaling_and_knows_its_error() {
    let recording = Recording::open(FIRST);
    let report = recording
        .run(&format!("-A -o json {}", recording.objects_flag()))
        .json();
    for name in [
        "billing", "profile", "login", "reviews", "gateway", "quotes",
    ] {
        let error = mean_error(&recording, &hpa(&report, name)["replay"], name);
        assert!(error <= 0.4, "{name}: {error}");
    }
    // The load tripled a minute into the outage, which ended at second 1,201.
    assert_eq!(
        replicas_at(&hpa(&report, "quotes")["replay"], recording.start + 1150),
        3
    );
    for entry in list(&report["hpas"]) {
        let name = entry["name"].as_str().unwrap();
        let stated = entry["replay"]["match"]["meanError"].as_f64().unwrap();
        let error = mean_error(&recording, &entry["replay"], name);
        assert!(
            (stated - error).abs() <= 0.2,
            "{name}: says {stated}, and is {error}"
        );
    }
}

#[test]
fn the_estimates_are_close_to_how_the_load_was_made() {
    let recording = Recording::open(FIRST);
    let report = recording.run("-A -o json").json();
    for name in ["sessions", "rooms", "feed", "cart", "search", "media"] {
        let entry = hpa(&report, name);
        let made = recording.workloads[name]["model"]["fixed"]
            .as_f64()
            .unwrap();
        let estimated = entry["memory"][0]["fixedBytes"].as_f64().unwrap() / MIB;
        assert!(
            (estimated - made).abs() <= 30.0,
            "{name}: {estimated} for {made}"
        );
        // Each pod took 6 to 35 s, and scrapes 30 s apart tell that to within 15.
        assert!(
            (0..=50).contains(&entry["startUpSeconds"].as_i64().unwrap()),
            "{name}"
        );
    }
    // Its cache filled for 600 s.
    let warm_up = hpa(&report, "catalog")["memory"][0]["warmUpSeconds"]
        .as_i64()
        .unwrap();
    assert!((300..=900).contains(&warm_up), "{warm_up}");
}

#[test]
fn memory_is_never_called_fixed_where_it_was_shared_or_the_other_way_round() {
    for folder in [FIRST, SECOND] {
        let recording = Recording::open(folder);
        let report = recording.run("-A -o json").json();
        let mut verdicts = 0;
        for entry in list(&report["hpas"]) {
            let (name, memory) = (entry["name"].as_str().unwrap(), &entry["memory"][0]);
            if !memory["fixedBytes"].is_null() {
                let was_fixed = recording.workloads[name]["model"]["shared"] == 0;
                let is_called_fixed = memory["fixedBytes"] == memory["usualBytes"];
                assert_eq!(is_called_fixed, was_fixed, "{folder}: {name}");
                verdicts += 1;
            }
        }
        assert!(verdicts >= 18, "{folder}: {verdicts}");
    }
}

#[test]
fn with_no_scaling_to_learn_from_both_extremes_are_shown() {
    let mut recording = Recording::open(FIRST);
    // rooms ran 4 replicas all through these minutes.
    (recording.start, recording.end) = (recording.start + 1300, recording.start + 2200);
    let report = recording.run("rooms --target 55% -o json").json();
    let entry = hpa(&report, "rooms");
    assert_eq!(entry["memory"][0]["fixedBytes"], Value::Null);
    let courses = [&entry["whatIf"], &entry["whatIf"]["otherExtreme"]];
    let highest = |assumption: &str| {
        let course = courses
            .iter()
            .find(|course| course["assumes"] == assumption)
            .unwrap();
        course["highestReplicas"].as_i64().unwrap()
    };
    assert_eq!(highest("memory_fixed"), 12);
    assert!((5..=7).contains(&highest("memory_shared")));
    recording
        .run("rooms --target 55%")
        .says("If memory is fixed, it")
        .says("If memory is shared, it");
}

#[test]
fn the_other_past_has_the_twins_costs_and_peak() {
    let recording = Recording::open(FIRST);
    let twin = recording.run("rooms-twin -o json").json()["hpas"][0]["recorded"].clone();
    let what_if =
        recording.run("rooms --request 768Mi -o json").json()["hpas"][0]["whatIf"].clone();
    for figure in [
        "/podHours",
        "/meanReservedBytes",
        "/containers/0/peakWorkingSetBytes",
    ] {
        let [real, predicted] =
            [&twin, &what_if].map(|course| course.pointer(figure).unwrap().as_f64().unwrap());
        assert!(
            (predicted / real - 1.0).abs() <= 0.15,
            "{figure}: {predicted} for {real}"
        );
    }
    // With the replicas that it really had, a pod never held that much.
    let over = |flags: &str| {
        let report = recording
            .run(&format!("rooms --limit 640Mi -o json {flags}"))
            .json();
        report["hpas"][0]["whatIf"]["containers"][0]["timesOverLimit"]
            .as_u64()
            .unwrap()
    };
    assert!(over("") == 0 && over("--max-replicas 2") > 0);
}

/// Each of these windows once gave the wrong verdict. Some have clear steps only in quiet times, and others begin with
/// pods of which memgap's series of that time don't give the age.
#[test]
#[ignore = "needs Prometheus"]
fn no_window_takes_load_for_fixed_memory_or_the_other_way_round() {
    for (folder, since, until, selector) in [
        (SECOND, "10:28", "11:05", ""),
        (SECOND, "10:28", "11:13", ""),
        (SECOND, "10:38", "11:13", ""),
        (SECOND, "10:43", "11:13", WITHOUT_MEMGAP),
        (SECOND, "10:40", "10:50", WITHOUT_MEMGAP),
        (SECOND, "10:37", "11:13", ONLY_MEMGAP),
        (FIRST, "08:46", "09:13", ONLY_MEMGAP),
    ] {
        let recording = Recording::serve(folder);
        let window = format!("--since 2026-12-26T{since}:00Z --until 2026-12-26T{until}:00Z");
        let store = &recording.store.url;
        let line = format!("history -A -o json --prometheus {store} {window} {selector}");
        let report = run(&line).json();
        for (name, truth) in recording.workloads.as_object().unwrap() {
            let is_shared = truth["model"]["shared"] != 0;
            let estimates = hpa(&report, name)["memory"]
                .as_array()
                .into_iter()
                .flatten();
            for memory in estimates.filter(|memory| !memory["fixedBytes"].is_null()) {
                let seems_shared = memory["fixedBytes"] != memory["usualBytes"];
                assert_eq!(seems_shared, is_shared, "{name}: {line}");
            }
        }
    }
}
