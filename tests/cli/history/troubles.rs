//! Troubles and their remedies, on three made-up hours of an HPA `web` with 2 to 10 replicas.

use std::fmt::Write;
use std::ops::Range;

use jiff::Timestamp;
use serde_json::Value;

use crate::prometheus::Store;
use crate::support::{MIB, run};

const START: i64 = 1_767_225_600;
const WHOLE: Range<i64> = 0..3 * 3600;
const SCRAPE: i64 = 30;

/// Values are by the second since the start.
#[derive(Default)]
struct Samples(String);

impl Samples {
    fn add(&mut self, name: &str, labels: &str, seconds: Range<i64>, value: impl Fn(i64) -> f64) {
        for second in seconds.step_by(SCRAPE as usize) {
            let (value, time) = (value(second), START + second);
            writeln!(
                self.0,
                "{name}{{namespace=\"shop\",{labels}}} {value} {time}"
            )
            .unwrap();
        }
    }

    fn hpa(replicas: impl Fn(i64) -> f64) -> Self {
        let mut samples = Self::default();
        let target = r#",scaletargetref_kind="StatefulSet",scaletargetref_name="web""#;
        samples.of_hpa("info", target, |_| 1.0);
        samples.of_hpa("spec_min_replicas", "", |_| 2.0);
        samples.of_hpa("spec_max_replicas", "", |_| 10.0);
        samples.of_hpa("status_current_replicas", "", &replicas);
        samples.of_hpa("status_desired_replicas", "", &replicas);
        samples.add(
            "kube_statefulset_replicas",
            r#"statefulset="web""#,
            WHOLE,
            replicas,
        );
        samples
    }

    fn of_hpa(&mut self, name: &str, labels: &str, value: impl Fn(i64) -> f64) {
        let name = format!("kube_horizontalpodautoscaler_{name}");
        self.add(
            &name,
            &format!("horizontalpodautoscaler=\"web\"{labels}"),
            WHOLE,
            value,
        );
    }

    /// With a target of 70%.
    fn metric(&mut self, name: &str, percent: impl Fn(i64) -> f64) {
        let labels = format!(",metric_name={name:?},metric_target_type=\"utilization\"");
        self.of_hpa("spec_target_metric", &labels, |_| 70.0);
        self.of_hpa("status_target_metric", &labels, percent);
    }

    /// It requests a core and 1000Mi, and holds 800Mi.
    fn pod(&mut self, name: &str, life: Range<i64>, cores: impl Fn(i64) -> f64) {
        let born = life.start;
        let mut add = |metric: &str, labels: &str, value: &dyn Fn(i64) -> f64| {
            self.add(
                metric,
                &format!("pod={name:?}{labels}"),
                life.clone(),
                value,
            );
        };
        add(
            "kube_pod_owner",
            r#",owner_kind="StatefulSet",owner_name="web""#,
            &|_| 1.0,
        );
        add("kube_pod_created", "", &|_| (START + born) as f64);
        add("kube_pod_status_ready", r#",condition="true""#, &|_| 1.0);
        let requests = "kube_pod_container_resource_requests";
        add(requests, r#",container="app",resource="cpu""#, &|_| 1.0);
        add(requests, r#",container="app",resource="memory""#, &|_| {
            (1000 * MIB) as f64
        });
        let app = r#",container="app",image="app""#;
        add("container_memory_working_set_bytes", app, &|_| {
            (800 * MIB) as f64
        });
        let used = |now| {
            (born..now)
                .step_by(SCRAPE as usize)
                .map(&cores)
                .sum::<f64>()
                * SCRAPE as f64
        };
        add("container_cpu_usage_seconds_total", app, &used);
    }
}

fn history(store: &Store, since: i64) -> Value {
    let [since, until] =
        [since, WHOLE.end].map(|second| Timestamp::from_second(START + second).unwrap());
    let line = format!(
        "history web -n shop --prometheus {} --since {since} --until {until} -o json",
        store.url
    );
    run(&line).json()["hpas"][0].take()
}

/// Every twelve minutes, the two lasting pods burn 1.3 cores each for a while. The HPA adds two pods, and removes them again.
fn bursts(seconds: i64) -> String {
    let cycle = 720;
    let extra = SCRAPE..seconds + 330;
    let replicas = |second: i64| {
        if extra.contains(&(second % cycle)) {
            4.0
        } else {
            2.0
        }
    };
    let cores = |second: i64| match second % cycle {
        within if within < seconds => 2.6 / if within < 60 { 2.0 } else { 4.0 },
        _ => 0.5 / replicas(second),
    };
    let mut samples = Samples::hpa(replicas);
    samples.metric("cpu", |second| {
        100.0 * cores((second - SCRAPE).rem_euclid(cycle))
    });
    for name in ["web-0", "web-1"] {
        samples.pod(name, WHOLE, cores);
    }
    for start in WHOLE.step_by(cycle as usize) {
        for letter in ["a", "b"] {
            let life = start + extra.start..start + extra.end;
            let once_warm = |second: i64| {
                if second % cycle < 60 {
                    0.125
                } else {
                    cores(second)
                }
            };
            samples.pod(&format!("web-{start}{letter}"), life, once_warm);
        }
    }
    samples.0
}

#[test]
fn the_window_that_calms_flapping_is_the_one_that_the_replay_finds_better() {
    for (burst_seconds, field, effect) in [(60, "scaleUp", "fewer"), (240, "scaleDown", "more")] {
        let entry = history(&Store::of_recording(&bursts(burst_seconds)), 0);
        assert_eq!(entry["flaps"], true);
        let remedy = entry["toDo"][0].as_str().unwrap();
        assert!(remedy.contains(&format!("`behavior.{field}.")), "{remedy}");
        let (_, rest) = remedy.split_once("ends the flapping, with ").unwrap();
        assert_eq!(rest.split(' ').nth(1), Some(effect), "{remedy}");
    }
}

#[test]
fn a_request_that_was_added_in_the_window_is_no_part_of_what_a_remedy_changes() {
    let whole = bursts(240);
    let is_early_request = |line: &&str| {
        let (_, second) = line.rsplit_once(' ').unwrap();
        line.contains(r#"resource="cpu""#) && second.parse::<i64>().unwrap() < START + 3600
    };
    let added = Vec::from_iter(whole.lines().filter(|line| !is_early_request(line))).join("\n");
    let [whole, added] = [whole, added].map(|lines| history(&Store::of_recording(&lines), 0));
    assert_eq!(added["toDo"], whole["toDo"]);
}

#[test]
fn a_maximum_that_is_too_low_for_the_load_is_raised_to_what_it_asked_for() {
    let mut samples = Samples::hpa(|_| 10.0);
    // 9 cores, at 70% of a core for each pod, ask for 13 pods.
    samples.metric("cpu", |_| 90.0);
    for pod in 0..10 {
        samples.pod(&format!("web-{pod}"), -3600..WHOLE.end, |_| 0.9);
    }
    let entry = history(&Store::of_recording(&samples.0), 0);
    let remedy = entry["toDo"][0].as_str().unwrap();
    assert!(remedy.starts_with("Raise `maxReplicas` to 13,"), "{remedy}");
}

#[test]
fn time_held_up_by_memory_counts_whether_or_not_the_window_has_its_scale_out() {
    let mut samples = Samples::hpa(|second| if second < 1800 { 3.0 } else { 4.0 });
    samples.metric("cpu", |_| 10.0);
    samples.metric("memory", |second| {
        if (1740..1860).contains(&second) {
            80.0
        } else {
            70.0
        }
    });
    let store = Store::of_recording(&samples.0);
    for since in [0, 3600] {
        let entry = history(&store, since);
        let held = &entry["blockedBy"][0];
        assert_eq!(held["metric"], "memory");
        assert!(
            (held["seconds"].as_i64().unwrap() - (WHOLE.end - since)).abs() <= 60,
            "{held}"
        );
        assert_eq!(entry["secondsInTrouble"], held["seconds"]);
    }
}
