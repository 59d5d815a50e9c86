//! For any made-up past, the commands agree with it and so with each other.

use fastrand::Rng;
use serde_json::{Value, json};

use super::builder::{Container, HOUR, MINUTE, OOM_KILLED, Past, Pod, Role, Run, ask};
use crate::prometheus::Store;
use crate::support::MIB;

const WINDOW: i64 = 3 * HOUR;
/// Nothing ends in this time or at the window's edges, so a gap there hides nothing.
const QUIET: std::ops::RangeInclusive<i64> = -100 * MINUTE..=-80 * MINUTE;

/// Who scrapes what.
#[derive(Clone, Copy, Debug)]
enum Install {
    Usual,
    /// kube-state-metrics before 2.12 has no times of ends.
    Old,
    WithMemgap,
    MemgapAlone,
}

fn runs(rng: &mut Rng, start: i64, end: i64, last_reason: &'static str) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut began = start;
    while rng.u8(..4) > 0 {
        let ended = began + rng.i64(3 * MINUTE..50 * MINUTE);
        let next = ended + rng.choice([0, 10, 80, 300]).unwrap();
        let is_quiet = [*QUIET.start()..*QUIET.end(), -WINDOW..-WINDOW]
            .iter()
            .any(|quiet| next > quiet.start - 2 * MINUTE && ended < quiet.end + 2 * MINUTE);
        if !is_quiet && next < end - 5 * MINUTE {
            runs.push(Run::ended(
                began..ended,
                rng.choice([OOM_KILLED, OOM_KILLED, "Error"]).unwrap(),
            ));
            began = next;
        }
    }
    runs.push(Run::ended(began..end, last_reason));
    runs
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
    let template = roles[..rng.usize(1..=2)]
        .iter()
        .map(|&(name, role)| Container {
            role,
            rss: rng.u64(1..200),
            kernel: rng.u64(..100),
            cache: rng.u64(..200),
            ..Container::new(name, (rng.u64(64..512), rng.u64(512..1024)), Vec::new())
        });
    let template: Vec<Container> = template.collect();
    let mut pods = Vec::new();
    for index in rng.usize(..2)..2 {
        let start = rng.i64(-WINDOW - HOUR..-110 * MINUTE);
        let (end, until, reason) = match index {
            0 => (
                -HOUR,
                -HOUR + 3 * MINUTE,
                rng.choice([OOM_KILLED, "Completed"]).unwrap(),
            ),
            _ => (1, 0, ""),
        };
        let containers = template.iter().map(|container| Container {
            runs: runs(rng, start, end, reason),
            ..container.clone()
        });
        let pod = Pod::new(&format!("{prefix}-{index}"), &owner, containers.collect());
        pods.push(Pod { until, ..pod });
    }
    pods
}

fn made_up(seed: u64) -> (Vec<Pod>, Past) {
    let mut rng = Rng::with_seed(seed);
    let pods: Vec<Pod> = (0..5)
        .flat_map(|number| workload(&mut rng, number))
        .collect();
    let install = [
        Install::Usual,
        Install::Old,
        Install::WithMemgap,
        Install::MemgapAlone,
    ][seed as usize % 4];
    let mut past = Past::scraped(-WINDOW - 10 * MINUTE, rng.choice([30, 60]).unwrap());
    for pod in &pods {
        match install {
            Install::Usual => past.pod(pod),
            Install::Old => past.pod(pod).lose(
                "kube_pod_container_status_last_terminated_time",
                i64::MIN..=0,
            ),
            Install::WithMemgap => past.pod(pod).memgap(pod, "container_limit"),
            Install::MemgapAlone => past.memgap(pod, "container_limit"),
        };
    }
    if rng.bool() {
        past.lose(rng.choice(["kube_", "memgap_", ""]).unwrap(), QUIET);
    }
    if rng.bool() {
        past.double();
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
            let [request, limit, unreclaimable] =
                [each.request, each.limit, each.rss + each.kernel].map(|size| size * MIB);
            let in_window = each.kills().filter(|&second| second > -WINDOW);
            kills.extend(in_window.map(|_| json!([kind, name, each.name, request, limit])));
            if pod.until == 0 {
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
                container["oomKills"].as_u64().unwrap() as usize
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
    let first = std::env::var("PROPTEST_RNG_SEED").map_or(0, |seed| seed.parse().unwrap());
    for seed in first..first + 12 {
        let (pods, past) = made_up(seed);
        assert_all_agree(&pods, &past.serve(), seed);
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
