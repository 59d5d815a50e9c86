//! What the recording lacks: series that count twice, kills, and the HPA series of `serve-hpa`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::prometheus::Store;
use crate::support::{MIB, Run, run};

/// The first of 120 scrapes, 30 s apart.
const START: i64 = 1_800_000_000;
const LAST: i64 = 119;
const ALWAYS: RangeInclusive<i64> = 0..=LAST;

/// Samples by series and scrape, in the namespace `shop`.
#[derive(Default)]
pub struct Samples(BTreeMap<String, BTreeMap<i64, f64>>);

impl Samples {
    /// `labels` is as in `pod=web-0 container=app`.
    pub fn add(&mut self, metric: &str, labels: &str, scrapes: RangeInclusive<i64>, value: f64) {
        let pairs = labels.split(' ').map(|pair| pair.split_once('=').unwrap());
        // Sorted, so that one series has one spelling.
        let labels: String = BTreeMap::from_iter(pairs)
            .into_iter()
            .map(|(name, text)| format!(",{name}=\"{text}\""))
            .collect();
        let series = self
            .0
            .entry(format!("{metric}{{namespace=\"shop\"{labels}}}"));
        series
            .or_default()
            .extend(scrapes.map(|scrape| (scrape, value)));
    }

    /// A pod of the StatefulSet `web`, whose container `app` requests 100Mi and may have 200Mi.
    pub fn pod(&mut self, pod: &str, scrapes: RangeInclusive<i64>) {
        let app = format!("container=app node=n1 {pod}");
        for (metric, labels, value) in [
            (
                "owner",
                format!("{pod} owner_kind=StatefulSet owner_name=web owner_is_controller=true"),
                1.0,
            ),
            ("info", format!("{pod} node=n1"), 1.0),
            ("status_phase", format!("{pod} phase=Running"), 1.0),
            ("status_phase", format!("{pod} phase=Failed"), 0.0),
            (
                "container_status_restarts_total",
                format!("{pod} container=app"),
                0.0,
            ),
            (
                "container_resource_requests",
                format!("{app} resource=memory"),
                mib(100),
            ),
            (
                "container_resource_limits",
                format!("{app} resource=memory"),
                mib(200),
            ),
        ] {
            self.add(
                &format!("kube_pod_{metric}"),
                &labels,
                scrapes.clone(),
                value,
            );
        }
    }

    pub fn cadvisor(&mut self, labels: &str, scrapes: RangeInclusive<i64>, mebibytes: u64) {
        for metric in ["container_memory_working_set_bytes", "container_memory_rss"] {
            self.add(metric, labels, scrapes.clone(), mib(mebibytes));
        }
    }

    pub fn status(&mut self, metric: &str, labels: &str, scrapes: RangeInclusive<i64>, value: f64) {
        let (metric, labels) = (
            format!("kube_pod_container_status_{metric}"),
            format!("container=app {labels}"),
        );
        self.add(&metric, &labels, scrapes, value);
    }

    pub fn serve(&self) -> Store {
        let mut lines = String::new();
        for (series, samples) in &self.0 {
            for (scrape, value) in samples {
                lines += &format!("{series} {value} {}\n", second(*scrape));
            }
        }
        Store::of_recording(&lines)
    }
}

pub fn mib(count: u64) -> f64 {
    (count * MIB) as f64
}

pub fn second(scrape: i64) -> i64 {
    START + 30 * scrape
}

pub fn time(second: i64) -> String {
    Timestamp::from_second(second).unwrap().to_string()
}

fn at(store: &Store, scrape: i64, line: &str) -> Run {
    let until = time(second(scrape) + 1);
    run(&format!(
        "{line} -n shop --prometheus {} --until {until}",
        store.url
    ))
}

/// Some keys of each entry, in a fixed order.
fn pick(entries: &Value, keys: &[&str]) -> Value {
    let entries = entries.as_array().unwrap().iter();
    let mut picked: Vec<Value> = entries
        .map(|entry| keys.iter().map(|key| entry[key].clone()).collect())
        .collect();
    picked.sort_by_key(Value::to_string);
    picked.into()
}

#[test]
fn nothing_counts_twice() {
    let mut samples = Samples::default();
    for job in ["job=a", "job=b"] {
        samples.pod(&format!("pod=web-0 {job}"), ALWAYS);
        samples.cadvisor(
            &format!("pod=web-0 container=app id=/0/app {job}"),
            ALWAYS,
            10,
        );
        samples.cadvisor(
            &format!("pod=web-0 container=POD id=/0/pause {job}"),
            ALWAYS,
            1,
        );
        samples.cadvisor(&format!("pod=web-0 id=/0 {job}"), ALWAYS, 11);
    }
    // The dead run is no longer sampled, but is within the lookback.
    samples.pod("pod=web-1", ALWAYS);
    samples.cadvisor("pod=web-1 container=app id=/1/zz-dead", 0..=LAST - 2, 199);
    samples.cadvisor("pod=web-1 container=app id=/1/alive", LAST - 1..=LAST, 20);
    // cAdvisor goes on reporting the dead run.
    samples.pod("pod=web-2", ALWAYS);
    samples.cadvisor("pod=web-2 container=app id=/2/zz-dead", ALWAYS, 199);
    samples.cadvisor("pod=web-2 container=app id=/2/alive", LAST - 1..=LAST, 30);
    samples.add(
        "kube_pod_container_info",
        "pod=web-2 container=app container_id=containerd://alive",
        ALWAYS,
        1.0,
    );
    // Both have it, and memgap's figure wins.
    samples.pod("pod=web-3", ALWAYS);
    samples.cadvisor("pod=web-3 container=app id=/3/app", ALWAYS, 41);
    samples.add(
        "memgap_container_kubelet_wss_bytes",
        "pod=web-3 container=app node=n1",
        ALWAYS,
        mib(40),
    );
    // A pod that is gone.
    samples.pod("pod=web-4", 0..=LAST - 12);
    samples.cadvisor("pod=web-4 container=app id=/4/app", 0..=LAST - 3, 199);
    let store = samples.serve();

    let rows = &at(&store, LAST, "top -o json").json()["rows"];
    let expected = [(0, 10), (1, 20), (2, 30), (3, 40)]
        .map(|(pod, size)| json!([format!("web-{pod}"), size * MIB]));
    assert_eq!(pick(rows, &["pod", "kubeletWssBytes"]), json!(expected));
    let rows = &at(&store, LAST, "top --by workload -o json").json()["rows"];
    let sums = pick(rows, &["workload", "kubeletWssBytes", "requestBytes"]);
    assert_eq!(sums, json!([["web", 100 * MIB, 400 * MIB]]));
}

#[test]
fn a_gap_stays_a_gap() {
    let mut samples = Samples::default();
    for (pod, until) in [("pod=web-0", LAST), ("pod=web-1", LAST - 8)] {
        samples.pod(pod, ALWAYS);
        samples.cadvisor(&format!("{pod} container=app id=/{until}"), 0..=until, 10);
    }
    let top = at(&samples.serve(), LAST, "top -o json");
    top.says("no recent sample").says("web-1");
    let rows = pick(&top.json()["rows"], &["pod", "kubeletWssBytes"]);
    assert!(
        rows.as_array()
            .unwrap()
            .iter()
            .all(|row| row[0] == "web-0" || row[1].is_null()),
        "{rows}"
    );
}

#[test]
fn two_clusters_in_one_store_are_refused_until_one_is_chosen() {
    let mut samples = Samples::default();
    for (cluster, size) in [("east", 10), ("west", 20)] {
        samples.pod(&format!("pod=web-0 cluster={cluster}"), ALWAYS);
        samples.cadvisor(
            &format!("pod=web-0 container=app id=/0 cluster={cluster}"),
            ALWAYS,
            size,
        );
    }
    let store = samples.serve();
    at(&store, LAST, "top").fails_with(&["--prometheus-selector", "east"]);
    let top = at(
        &store,
        LAST,
        "top -o json --prometheus-selector cluster=west",
    );
    assert_eq!(top.json()["rows"][0]["kubeletWssBytes"], 20 * MIB);
}

#[test]
fn each_kill_is_listed_once_with_the_limit_that_it_met() {
    let mut samples = Samples::default();
    samples.pod("pod=healthy", ALWAYS);
    samples.cadvisor("pod=healthy container=app id=/0", ALWAYS, 10);

    // An old kube-state-metrics: two kills, the second with a back-off, and then an end for another reason.
    samples.pod("pod=counted", ALWAYS);
    samples.status(
        "last_terminated_reason",
        "pod=counted reason=OOMKilled",
        20..=59,
        1.0,
    );
    samples.status(
        "last_terminated_reason",
        "pod=counted reason=Error",
        60..=LAST,
        1.0,
    );
    samples.status(
        "waiting_reason",
        "pod=counted reason=CrashLoopBackOff",
        40..=42,
        1.0,
    );
    for (from, restarts) in [(20, 1.0), (43, 2.0), (60, 3.0)] {
        samples.status("restarts_total", "pod=counted", from..=LAST, restarts);
    }
    let limit = "container=app node=n1 pod=counted resource=memory";
    samples.add(
        "kube_pod_container_resource_limits",
        limit,
        30..=LAST,
        mib(300),
    );

    samples.cadvisor("pod=counted container=app id=/first", 0..=19, 190);
    samples.cadvisor("pod=counted container=app id=/second", 21..=39, 280);

    // Its only kill was before the store's first sample.
    samples.pod("pod=long-ago", ALWAYS);
    samples.status(
        "last_terminated_reason",
        "pod=long-ago reason=OOMKilled",
        ALWAYS,
        1.0,
    );
    samples.status("restarts_total", "pod=long-ago", ALWAYS, 1.0);

    // A new kube-state-metrics and memgap both saw it, and the pod is gone.
    samples.pod("pod=gone", 0..=70);
    let killed = (second(50) - 7) as f64;
    samples.status(
        "last_terminated_reason",
        "pod=gone reason=OOMKilled",
        50..=70,
        1.0,
    );
    samples.status("last_terminated_timestamp", "pod=gone", 50..=70, killed);
    samples.status("restarts_total", "pod=gone", 50..=70, 1.0);
    let own = "pod=gone container=app node=n1";
    samples.add(
        "memgap_container_last_oom_timestamp_seconds",
        own,
        50..=70,
        killed + 1.0,
    );
    for (scope, count) in [("container_limit", 0.0), ("node", 1.0)] {
        samples.add(
            "memgap_container_ooms_total",
            &format!("{own} scope={scope}"),
            0..=49,
            0.0,
        );
        samples.add(
            "memgap_container_ooms_total",
            &format!("{own} scope={scope}"),
            50..=70,
            count,
        );
    }

    // It is never restarted.
    samples.pod("pod=job", 70..=100);
    samples.status(
        "terminated_reason",
        "pod=job reason=OOMKilled",
        80..=100,
        1.0,
    );
    let store = samples.serve();

    let kills = |scrape, flags: &str| {
        let report = at(&store, scrape, &format!("oom -o json {flags}")).json();
        pick(
            &report["ooms"],
            &["time", "pod", "workload", "scope", "limitBytes"],
        )
    };
    let all = [
        json!([time(second(20)), "counted", "web", "unknown", 200 * MIB]),
        json!([time(second(40)), "counted", "web", "unknown", 300 * MIB]),
        json!([time(second(50) - 7), "gone", "web", "node", 200 * MIB]),
        json!([time(second(80)), "job", "web", "unknown", 200 * MIB]),
    ];
    assert_eq!(kills(LAST, ""), json!(all));
    assert_eq!(kills(45, ""), json!(all[..2]));
    assert_eq!(kills(LAST, "--since 37m"), json!(all[2..]));

    let second_kill = &at(&store, 45, "oom counted -o json").json()["ooms"][0];
    let sizes = pick(&second_kill["samples"], &["unreclaimableBytes"]);
    assert_eq!(sizes, json!(vec![[280 * MIB]; 19]));
}

#[test]
fn an_hpa_is_rebuilt_with_its_behavior_and_its_adapters_values() {
    let mut samples = Samples::default();
    for pod in ["pod=web-0", "pod=web-1"] {
        samples.pod(pod, ALWAYS);
        samples.cadvisor(&format!("{pod} container=app id=/app"), ALWAYS, 50);
    }
    let memory = "metric_index=0 metric=memory metric_type=ContainerResource target_type=Utilization container=app";
    let queue = "metric_index=1 metric=queue metric_type=External target_type=AverageValue";
    let policy = "direction=up policy_index=0 select_policy=Max type=Pods period_seconds=60";
    for (metric, labels, value) in [
        ("min_replicas", "job=a", 1.0),
        ("max_replicas", "job=a", 20.0),
        ("current_replicas", "job=a", 2.0),
        ("metric_target", memory, 0.57),
        ("metric_target", queue, 0.5),
        ("metric_value", queue, 2.5),
        ("behavior_set", "job=a", 1.0),
        ("behavior_window_seconds", "direction=up", 0.0),
        ("behavior_policy", policy, 3.0),
    ] {
        let labels =
            format!("horizontalpodautoscaler=web workload_kind=StatefulSet workload=web {labels}");
        samples.add(&format!("memgap_hpa_{metric}"), &labels, ALWAYS, value);
    }
    let explained = at(&samples.serve(), LAST, "explain web -o json");
    let hpa = &explained.json()["hpas"][0];
    let metrics = json!([
        ["ContainerResource", {"averageUtilization": 57}, 2],
        ["External", {"averageValue": "500m"}, 10],
    ]);
    assert_eq!(
        pick(&hpa["metrics"], &["type", "target", "proposedReplicas"]),
        metrics
    );
    assert_eq!(hpa["desiredReplicas"], 5);
    assert!(!explained.err.contains("behavior"), "{explained:?}");
}
