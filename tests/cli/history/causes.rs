//! The story against what was really done to the recorded workloads.

use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::recording::{
    FIRST, Recording, SECOND, WITHOUT_MEMGAP, agent, events, hpa, list, second,
};
use crate::prometheus::program;
use crate::support::eventually;

/// Each of these had something done to it, which is the cause of at least one event.
const DISTURBED: [(&str, &str); 5] = [
    ("billing", "request_changed"),
    ("profile", "outside"),
    ("login", "bounds_changed"),
    ("reviews", "target_changed"),
    ("quotes", "metrics_returned"),
];
const BEGAN_BELOW_ITS_MINIMUM: &str = "media-twin";
/// A scrape every 30 s, and a moment for the watch to deliver.
const SCRAPE_SECONDS: f64 = 32.0;

fn each_report(check: impl Fn(&Recording, &Value)) {
    for folder in [FIRST, SECOND] {
        let recording = Recording::open(folder);
        for selector in ["", WITHOUT_MEMGAP] {
            let report = recording.run(&format!("-A -o json {selector}")).json();
            assert_eq!(list(&report["hpas"]).len(), 22);
            check(&recording, &report);
        }
    }
}

#[test]
fn each_event_happened_and_has_the_cause_that_it_was_given() {
    each_report(|recording, report| {
        for entry in list(&report["hpas"]) {
            check_events_are_real(recording, entry);
            check_causes(recording, entry);
        }
        for (name, expected) in [
            ("gateway", "usage memory proxy rss"),
            ("catalog", "usage memory app cache"),
            ("sessions", "usage memory app rss"),
            ("cart", "usage cpu"),
        ] {
            let found = events(hpa(report, name));
            let scale_outs = list(&hpa(report, name)["events"]).iter().zip(&found);
            let mut scale_outs =
                scale_outs.filter(|(event, _)| event["to"].as_i64() > event["from"].as_i64());
            assert!(
                found.len() >= 3 && scale_outs.all(|(_, line)| line.ends_with(expected)),
                "{name}: {found:?}"
            );
        }
    });
}

/// The API server reported each event's replicas since the scrape before, and none is missing that lasted for two scrapes.
fn check_events_are_real(recording: &Recording, entry: &Value) {
    let name = entry["name"].as_str().unwrap();
    let (scales, told) = (recording.scales(name), list(&entry["events"]));
    let shows = |event: &Value, at: f64, to: i64| {
        event["to"] == to
            && (-1.0..SCRAPE_SECONDS * 2.0).contains(&(second(&event["time"]) as f64 - at))
    };
    for event in told {
        assert!(
            scales
                .iter()
                .any(|scale| shows(event, scale.second, scale.to)),
            "{name}: {event}"
        );
    }
    let next_seconds = scales
        .iter()
        .skip(1)
        .map(|scale| scale.second)
        .chain([recording.end as f64]);
    for (scale, next) in scales.iter().zip(next_seconds) {
        let is_caught = next - scale.second > SCRAPE_SECONDS;
        let is_told = told
            .iter()
            .any(|event| shows(event, scale.second, scale.to));
        assert!(
            is_told || !is_caught || name == "profile",
            "{name}: {} to {}",
            scale.from,
            scale.to
        );
    }
}

fn check_causes(recording: &Recording, entry: &Value) {
    let name = entry["name"].as_str().unwrap();
    let mut others: Vec<&Value> = list(&entry["events"])
        .iter()
        .filter(|event| event["cause"] != "usage")
        .collect();
    if name == BEGAN_BELOW_ITS_MINIMUM {
        assert_eq!(events(entry)[0], "3>4 bounds_changed");
        others.remove(0);
    }
    let Some((_, cause)) = DISTURBED.iter().find(|(disturbed, _)| *disturbed == name) else {
        assert!(others.is_empty(), "{name}: {others:?}");
        return;
    };
    assert!(!others.is_empty(), "{name}: {:?}", events(entry));
    for event in others {
        let mut actions = list(&recording.workloads[name]["actions"]).iter();
        let since =
            |action: &Value| second(&event["time"]) as f64 - action["time"].as_f64().unwrap();
        let follows_an_action = actions.any(|action| (0.0..420.0).contains(&since(action)));
        assert!(
            event["cause"] == *cause && follows_an_action,
            "{name}: {event}"
        );
    }
}

#[test]
fn the_verdict_names_the_trouble_and_the_list_ranks_by_it() {
    let recording = Recording::open(FIRST);
    let report = recording.run("-A -o json").json();
    // It reached its maximum of 8 at second 1,016 of 2,703.
    let at_maximum = hpa(&report, "catalog")["recorded"]["secondsAtMaximum"]
        .as_i64()
        .unwrap();
    assert!((at_maximum - 1687).abs() <= 45, "{at_maximum}");

    let named = |has: &dyn Fn(&Value) -> bool| -> Vec<&str> {
        let hpas = list(&report["hpas"]).iter().filter(|entry| has(entry));
        hpas.map(|entry| entry["name"].as_str().unwrap()).collect()
    };
    assert_eq!(named(&|entry| entry["blockedBy"] != json!([])), ["orders"]);
    assert_eq!(hpa(&report, "orders")["blockedBy"][0]["metric"], "memory");
    assert_eq!(named(&|entry| entry["outages"] != json!([])), ["quotes"]);
    let flapping = named(&|entry| entry["flaps"] == true);
    assert!(
        flapping.contains(&"cart") && !flapping.contains(&"rooms"),
        "{flapping:?}"
    );

    let table = recording.run("-A --no-headers").out;
    let place = |name: &str| {
        table
            .lines()
            .position(|line| line.split_whitespace().nth(1) == Some(name))
    };
    assert_eq!(table.lines().count(), 22);
    assert!(
        ["catalog", "gateway", "orders"]
            .iter()
            .all(|name| place(name) < place("rooms")),
        "{table}"
    );
    recording.run("cart").says("2 → 8 in").says("It flaps");
}

struct VictoriaMetrics {
    url: String,
    child: Child,
    _folder: TempDir,
}

impl VictoriaMetrics {
    fn with_samples_of(recording: &Recording) -> Self {
        let folder = TempDir::new().unwrap();
        // It can't be asked to choose a port and tell it.
        let address = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let child = Command::new(program("victoria-metrics"))
            .args([
                "-retentionPeriod=100y",
                "-storageDataPath=data",
                &format!("-httpListenAddr={address}"),
            ])
            .current_dir(&folder)
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let store = Self {
            url: format!("http://{address}"),
            child,
            _folder: folder,
        };
        let get = |route: &str| agent().get(format!("{}{route}", store.url)).call();
        eventually("VictoriaMetrics to start", || get("/health").is_ok());

        let mut lines = String::new();
        for series in recording.series(
            "{__name__=~'kube_.*|container_.*|memgap_container_(non_rss|unreclaimable)_bytes'}",
        ) {
            let millis: Vec<i64> = series
                .samples
                .iter()
                .map(|sample| (sample.0 * 1000.0).round() as i64)
                .collect();
            let values: Vec<f64> = series.samples.iter().map(|sample| sample.1).collect();
            lines += &format!(
                "{}\n",
                json!({"metric": series.labels, "timestamps": millis, "values": values})
            );
        }
        agent()
            .post(format!("{}/api/v1/import", store.url))
            .send(lines)
            .unwrap();
        get("/internal/force_flush").unwrap();
        store
    }
}

impl Drop for VictoriaMetrics {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
#[ignore = "needs Prometheus and VictoriaMetrics"]
fn victoria_metrics_gives_the_same_events() {
    let recording = Recording::serve(FIRST);
    let other = VictoriaMetrics::with_samples_of(&recording);
    for selector in ["", WITHOUT_MEMGAP] {
        let flags = format!("-A -o json {selector}");
        let (expected, found) = (
            recording.run(&flags).json(),
            recording.run_on(&other.url, &flags, "").json(),
        );
        assert_eq!(list(&found["hpas"]).len(), 22);
        for entry in list(&expected["hpas"]) {
            let name = entry["name"].as_str().unwrap();
            assert_eq!(hpa(&found, name)["events"], entry["events"], "{name}");
        }
    }
}
