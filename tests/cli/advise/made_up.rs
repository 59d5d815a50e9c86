//! Eight days of made-up series, and the manifests that go with them.

use std::fmt::Write;
use std::ops::Range;

use serde_json::{Value, json};

use crate::prometheus::Store;
use crate::support::{MIB, Run, run_with};

const START: i64 = 1_767_225_600;
pub const HOURS: i64 = 8 * 24;
pub const WINDOW: &str = "--since 2026-01-01T00:00:00Z --until 2026-01-09T00:00:00Z";
const SCRAPE_MINUTES: usize = 10;

#[derive(Default)]
pub struct Samples(String);

/// One container of one pod. Usage is in MiB, by the hour since the start.
pub struct Container<'a> {
    samples: &'a mut Samples,
    labels: String,
    minutes: Range<i64>,
}

impl Samples {
    /// The container `app` of a StatefulSet's one pod, for the whole window.
    pub fn app(&mut self, workload: &str) -> Container<'_> {
        let pod = format!("{workload}-0");
        self.pod(&pod, ("StatefulSet", workload), 0..HOURS * 60);
        self.container(&pod, "app", 0..HOURS * 60)
    }

    pub fn pod(&mut self, pod: &str, owner: (&str, &str), minutes: Range<i64>) {
        self.owned("pod", &format!("pod={pod:?}"), owner, minutes);
    }

    pub fn owned(
        &mut self,
        kind: &str,
        labels: &str,
        (owner, name): (&str, &str),
        minutes: Range<i64>,
    ) {
        let labels = format!("{labels},owner_kind={owner:?},owner_name={name:?}");
        self.add(&format!("kube_{kind}_owner"), &labels, minutes, |_| 1.0);
    }

    pub fn container(&mut self, pod: &str, name: &str, minutes: Range<i64>) -> Container<'_> {
        Container {
            samples: self,
            labels: format!("pod={pod:?},container={name:?}"),
            minutes,
        }
    }

    pub fn add(
        &mut self,
        metric: &str,
        labels: &str,
        minutes: Range<i64>,
        value: impl Fn(f64) -> f64,
    ) {
        for minute in minutes.step_by(SCRAPE_MINUTES) {
            let (value, time) = (value(minute as f64 / 60.0), START + minute * 60 + 7);
            writeln!(
                self.0,
                "{metric}{{namespace=\"shop\",{labels}}} {value} {time}"
            )
            .unwrap();
        }
    }

    pub fn record(&self) -> Store {
        Store::of_recording(&self.0)
    }

    /// In a real Prometheus.
    pub fn serve(&self) -> Store {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, flags: &[&str]) -> Store {
        Store::of_samples(&self.0, flags)
    }
}

impl Container<'_> {
    pub fn bytes(self, metric: &str, mib: impl Fn(f64) -> f64) -> Self {
        self.with(metric, "", |hour| (mib(hour) * MIB as f64).round())
    }

    /// `labels` is empty or starts with a comma.
    pub fn with(self, metric: &str, labels: &str, value: impl Fn(f64) -> f64) -> Self {
        let labels = format!("{}{labels}", self.labels);
        self.samples
            .add(metric, &labels, self.minutes.clone(), value);
        self
    }

    pub fn rss(self, rss: impl Fn(f64) -> f64) -> Self {
        self.rss_and_cache(rss, |_| 0.0)
    }

    pub fn rss_and_cache(self, rss: impl Fn(f64) -> f64, cache: impl Fn(f64) -> f64) -> Self {
        self.bytes("container_memory_working_set_bytes", |hour| {
            rss(hour) + cache(hour)
        })
        .bytes("container_memory_rss", &rss)
        .bytes("container_memory_cache", &cache)
    }

    pub fn set(self, request: u64, limit: u64) -> Self {
        let memory = ",resource=\"memory\"";
        self.with("kube_pod_container_resource_requests", memory, |_| {
            (request * MIB) as f64
        })
        .with("kube_pod_container_resource_limits", memory, |_| {
            (limit * MIB) as f64
        })
    }

    /// As kube-state-metrics shows it: the reason stays, and only the restarts count on.
    pub fn killed_at(self, hours: &[f64]) -> Self {
        let kills = |now: f64| hours.iter().filter(|&&hour| hour <= now).count() as f64;
        let labels = format!("{},reason=\"OOMKilled\"", self.labels);
        let minutes = ((hours[0] * 60.0) as i64).max(0)..self.minutes.end;
        let reason = "kube_pod_container_status_last_terminated_reason";
        self.samples.add(reason, &labels, minutes, |_| 1.0);
        self.with("kube_pod_container_status_restarts_total", "", kills)
    }
}

pub fn container(name: &str, request: &str, limit: &str) -> Value {
    let resources = json!({"requests": {"memory": request}, "limits": {"memory": limit}});
    json!({"name": name, "image": name, "resources": resources})
}

pub fn stateful_set(name: &str, containers: &[Value]) -> Value {
    let spec = json!({"template": {"spec": {"containers": containers}}});
    object("apps/v1", "StatefulSet", name, spec)
}

pub fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "shop"});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

/// With `objects` as a file, if there are any.
pub fn advise(store: &Store, flags: &str, objects: &[Value]) -> Run {
    let window = if flags.contains("--since") {
        ""
    } else {
        WINDOW
    };
    let file = if objects.is_empty() { "" } else { "-f -" };
    let line = format!("advise --prometheus {} {window} {file} {flags}", store.url);
    run_with(
        &line,
        json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
    )
}

#[track_caller]
pub fn workload<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut all = report["workloads"].as_array().unwrap().iter();
    let found = all.find(|each| each["workload"] == name);
    assert!(found.is_some(), "no {name} in {report:#}");
    found.unwrap()
}

/// The request and the limit of its first container, in MiB.
#[track_caller]
pub fn advised(report: &Value, name: &str) -> (u64, u64) {
    let container = &workload(report, name)["containers"][0];
    let [request, limit] =
        ["advisedRequestBytes", "advisedLimitBytes"].map(|key| container[key].as_u64().unwrap());
    assert_eq!((request % MIB, limit % MIB), (0, 0));
    (request / MIB, limit / MIB)
}

#[track_caller]
pub fn assert_reason(report: &Value, name: &str, text: &str) {
    let reasons = workload(report, name)["reasons"].to_string();
    assert!(reasons.contains(text), "{text:?} is not in {reasons}");
}

pub fn patch_objects(run: &Run) -> Vec<Value> {
    assert_eq!(run.status, 0, "{run:?}");
    serde_saphyr::from_multiple(&run.out).unwrap()
}
