//! For any made-up past, the commands agree with it and so with each other.

use std::ops::RangeInclusive;
use std::rc::Rc;

use fastrand::Rng;
use serde_json::{Value, json};

use super::asking::{OOM_KILLED, add_memgap, ask, kills_of};
use crate::made_up_past::{Container, HOUR, Life, MINUTE, Past, Pod, Role};
use crate::prometheus::Store;
use crate::support::MIB;

const WINDOW: i64 = 3 * HOUR;
/// Nothing ends in this time or at the window's edges, so a gap there hides nothing.
const QUIET: RangeInclusive<i64> = -100 * MINUTE..=-80 * MINUTE;
/// The series that each install lacks. kube-state-metrics has the times of ends from 2.12.
const LACKING: [&[&str]; 4] = [
    &[],
    &["memgap_"],
    &[
        "memgap_",
        "kube_pod_container_status_last_terminated_timestamp",
    ],
    &["kube_", "container_"],
];

/// Splits a life at random.
fn restarted(rng: &mut Rng, mut last: Life) -> Vec<Life> {
    let mut lives = Vec::new();
    while rng.u8(..4) > 0 {
        let end = last.start + rng.i64(3 * MINUTE..50 * MINUTE);
        let next = end + rng.choice([0, 10, 80, 300]).unwrap();
        let is_near = |time: RangeInclusive<i64>| {
            next > time.start() - 2 * MINUTE && end < time.end() + 2 * MINUTE
        };
        if !is_near(QUIET) && !is_near(-WINDOW..=-WINDOW) && next < last.end - 5 * MINUTE {
            let reason = rng.choice([OOM_KILLED, OOM_KILLED, "Error"]).unwrap();
            lives.push(
                Life {
                    end,
                    ..last.clone()
                }
                .ended_by(reason),
            );
            last.start = next;
        }
    }
    lives.push(last);
    lives
}

/// Its last pod runs at the end. An earlier one may be gone.
fn workload(rng: &mut Rng, number: usize) -> Vec<Pod> {
    let (owner, prefix) = match rng.u8(..4) {
        0 => (format!("Deployment/w{number}"), format!("w{number}-5d8f")),
        1 => (format!("StatefulSet/w{number}"), format!("w{number}")),
        2 => (format!("CronJob/w{number}"), format!("w{number}-29000000")),
        _ => (
            format!("Job/w{number}-20260531"),
            format!("w{number}-20260531"),
        ),
    };
    let roles = [("app", Role::Regular), ("proxy", Role::Sidecar)];
    let mut template = Vec::new();
    for &(name, role) in &roles[..rng.usize(1..=2)] {
        let [rss, kernel, cache] = [200, 100, 200].map(|most| f64::from(rng.u32(1..most)));
        let life = Life {
            kernel,
            cache: Rc::new(move |_| cache),
            ..Life::new(0, 0, move |_| rss)
        };
        let container = Container::app(rng.u64(64..512), rng.u64(512..1024), [life]);
        template.push(Container {
            name,
            role,
            ..container
        });
    }
    let mut pods = Vec::new();
    for index in rng.usize(..2)..2 {
        let start = rng.i64(-WINDOW - HOUR..-110 * MINUTE);
        let (end, until, reason) = match index {
            0 => (
                -HOUR,
                -HOUR + 3 * MINUTE,
                rng.choice([OOM_KILLED, "Completed"]).unwrap(),
            ),
            _ => (0, 0, ""),
        };
        let mut containers = template.clone();
        for container in &mut containers {
            let whole = Life {
                start,
                end,
                ..container.lives.remove(0)
            };
            container.lives = restarted(rng, whole.ended_by(reason));
        }
        pods.push(Pod {
            until: Some(until),
            ..Pod::new(&format!("{prefix}-{index}"), &owner, containers)
        });
    }
    pods
}

fn made_up(seed: u64) -> (Vec<Pod>, Past) {
    let mut rng = Rng::with_seed(seed);
    let scrape_seconds = rng.choice([30, 60]).unwrap();
    let pods = (0..4).flat_map(|number| workload(&mut rng, number));
    let pods: Vec<Pod> = pods.map(|pod| pod.scraped_each(scrape_seconds)).collect();
    let mut past = Past::default();
    for pod in &pods {
        past.add_pod(pod);
        add_memgap(&mut past, pod, "container_limit");
    }
    for prefix in LACKING[seed as usize % LACKING.len()] {
        past = past.without(prefix);
    }
    past = past.with_gap("", i64::MIN..=-WINDOW - 10 * MINUTE);
    if rng.bool() {
        past = past.with_gap(rng.choice(["kube_", "memgap_", ""]).unwrap(), QUIET);
    }
    if rng.bool() {
        past = past.doubled();
    }
    (pods, past)
}

fn sorted(all: Vec<Value>) -> Vec<String> {
    let mut all: Vec<String> = all.iter().map(Value::to_string).collect();
    all.sort();
    all
}

fn pick(entry: &Value, keys: &str) -> Vec<Value> {
    keys.split(' ').map(|key| entry[key].clone()).collect()
}

#[track_caller]
fn assert_all_agree(pods: &[Pod], store: &Store, seed: u64) {
    let list = |line: &str, key: &str| {
        let report = ask(store, &format!("{line} --since {WINDOW}s -o json")).json();
        report[key].as_array().unwrap().clone()
    };
    let (mut kills, mut containers) = (Vec::new(), Vec::new());
    for pod in pods {
        let (kind, name) = pod.owner.split_once('/').unwrap();
        for each in &pod.containers {
            let [request, limit] = [each.request, each.limit].map(|size| size.unwrap() * MIB);
            let life = &each.lives[0];
            let unreclaimable = ((life.rss)(0.0) + life.kernel) as u64 * MIB;
            let in_window = kills_of(each).filter(|&second| second > -WINDOW);
            kills.extend(in_window.map(|_| json!([kind, name, each.name, request, limit])));
            if pod.until == Some(0) {
                containers.push(json!([
                    kind,
                    name,
                    each.name,
                    request,
                    limit,
                    unreclaimable
                ]));
            }
        }
    }
    let (kills, containers) = (sorted(kills), sorted(containers));

    let keys = "workloadKind workload container requestBytes limitBytes";
    let by_oom = list("oom", "ooms")
        .iter()
        .map(|kill| pick(kill, keys).into())
        .collect();
    assert_eq!(sorted(by_oom), kills, "oom, seed {seed}");

    let rows = list("top", "rows");
    let by_top = rows.iter().filter(|row| !row["kubeletWssBytes"].is_null());
    let by_top = by_top.map(|row| pick(row, &format!("{keys} unreclaimableBytes")).into());
    assert_eq!(sorted(by_top.collect()), containers, "top, seed {seed}");

    let (mut advised, mut counted) = (Vec::new(), Vec::new());
    for workload in list("advise", "workloads") {
        for container in workload["containers"].as_array().unwrap() {
            let mut told = pick(&workload, "workloadKind workload");
            told.extend(pick(container, "container requestBytes limitBytes"));
            counted.extend(vec![
                json!(told);
                container["oomKills"].as_u64().unwrap_or(0) as usize
            ]);
            told.push(container["peakUnreclaimableBytes"].clone());
            advised.push(json!(told));
        }
    }
    assert_eq!(
        (sorted(advised), sorted(counted)),
        (containers, kills),
        "advise, seed {seed}"
    );
}

#[test]
fn all_commands_agree_on_owners_kills_settings_and_what_cannot_be_reclaimed() {
    let first = std::env::var("PROPTEST_RNG_SEED").map_or(200, |seed| seed.parse().unwrap());
    for seed in first..first + 16 {
        let (pods, past) = made_up(seed);
        assert_all_agree(&pods, &past.store(), seed);
    }
}

#[test]
#[ignore = "needs Prometheus"]
fn so_they_do_on_a_real_prometheus() {
    for seed in 100..104 {
        let (pods, past) = made_up(seed);
        assert_all_agree(&pods, &Store::of_samples(&past.lines(), &[]), seed);
    }
}
