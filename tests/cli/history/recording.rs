//! A recording's files, which hold the right answers, and its samples, which a test can change and serve again.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use jiff::Timestamp;
use serde_json::Value;

use crate::prometheus::{Store, exported};
use crate::support::{Run, repo, run_with};

pub const FIRST: &str = "recordings/history";
pub const SECOND: &str = "recordings/history/second";
pub const WITHOUT_MEMGAP: &str = "--prometheus-selector job!~memgap.*";

pub struct Recording {
    folder: &'static str,
    pub store: Store,
    pub start: i64,
    pub end: i64,
    pub workloads: Value,
}

/// A change of the replicas, as the API server reported it.
pub struct Scale {
    pub second: f64,
    pub from: i64,
    pub to: i64,
}

#[derive(Clone)]
pub struct Series {
    pub labels: BTreeMap<String, String>,
    /// Seconds and values.
    pub samples: Vec<(f64, f64)>,
}

impl Recording {
    pub fn open(folder: &'static str) -> Self {
        Self::with_store(folder, Store::of_export(folder))
    }

    /// All of it, in a real Prometheus.
    pub fn serve(folder: &'static str) -> Self {
        Self::with_store(folder, Store::of_archive(&format!("{folder}/tsdb.tar.gz")))
    }

    fn with_store(folder: &'static str, store: Store) -> Self {
        let text = fs::read(repo(folder).join("workloads.json")).unwrap();
        let about: Value = serde_json::from_slice(&text).unwrap();
        Self {
            folder,
            store,
            start: second(&about["start"]),
            end: second(&about["end"]),
            workloads: about["workloads"].clone(),
        }
    }

    pub fn objects_flag(&self) -> String {
        format!("-f {}/objects.json", self.folder)
    }

    pub fn objects(&self) -> Vec<Value> {
        let text = fs::read(repo(self.folder).join("objects.json")).unwrap();
        list(&serde_json::from_slice::<Value>(&text).unwrap()["items"]).to_vec()
    }

    pub fn window_flags(&self) -> String {
        let [since, until] =
            [self.start, self.end].map(|second| Timestamp::from_second(second).unwrap());
        format!("--since {since} --until {until}")
    }

    pub fn run(&self, flags: &str) -> Run {
        self.run_on(&self.store.url, flags, "")
    }

    pub fn run_on(&self, url: &str, flags: &str, input: &str) -> Run {
        run_with(
            &format!("history --prometheus {url} {} {flags}", self.window_flags()),
            input,
        )
    }

    /// On a store that has only `series`.
    pub fn run_on_series(&self, series: &[Series], flags: &str) -> Run {
        self.run_on(&self.store_of(series).url, flags, "")
    }

    pub fn scales(&self, name: &str) -> Vec<Scale> {
        let file = File::open(repo(self.folder).join("scales.jsonl.gz")).unwrap();
        let lines = BufReader::new(GzDecoder::new(file)).lines();
        lines
            .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap())
            .filter(|row| row["name"] == name)
            .map(|row| Scale {
                second: row["time"].as_f64().unwrap(),
                from: row["from"].as_i64().unwrap(),
                to: row["to"].as_i64().unwrap(),
            })
            .collect()
    }

    /// The true replicas, which no scrape is involved in. Every workload began with 3.
    pub fn true_replicas(&self, name: &str, seconds: impl Iterator<Item = i64>) -> Vec<i64> {
        let scales = self.scales(name);
        let at = |second: i64| scales.iter().rfind(|scale| scale.second <= second as f64);
        seconds
            .map(|second| at(second).map_or(3, |scale| scale.to))
            .collect()
    }

    /// The series of cAdvisor and kube-state-metrics about one workload.
    pub fn series_of(&self, name: &str) -> Vec<Series> {
        let named =
            |text: &str, parts: usize| text.rsplitn(parts + 1, '-').nth(parts) == Some(name);
        let is_about_it = |series: &Series| {
            named(series.label("pod"), 2)
                || named(series.label("replicaset"), 1)
                || [
                    series.label("deployment"),
                    series.label("horizontalpodautoscaler"),
                ]
                .contains(&name)
        };
        let mut all = if self.is_in_prometheus() {
            self.series(&format!(
                "{{pod=~'{name}-.*|',namespace='shop',job!~'memgap.*'}}"
            ))
        } else {
            decoded(exported(self.folder).as_bytes())
        };
        all.retain(|series| is_about_it(series) && !series.name().starts_with("memgap_"));
        all
    }

    /// Of the same kind as its own.
    pub fn store_of(&self, all: &[Series]) -> Store {
        if self.is_in_prometheus() {
            return Store::of_samples(&lines(all), &[]);
        }
        Store::of_recording(&lines(all))
    }

    fn is_in_prometheus(&self) -> bool {
        self.store.url.starts_with("http")
    }

    pub fn series(&self, selector: &str) -> Vec<Series> {
        let form = [
            ("query", format!("{selector}[1h]")),
            ("time", (self.end + 60).to_string()),
        ];
        let request = agent().post(format!("{}/api/v1/query", self.store.url));
        let mut reply = request.send_form(form).unwrap();
        let body = reply
            .body_mut()
            .with_config()
            .limit(1 << 30)
            .read_to_vec()
            .unwrap();
        decoded(&body)
    }
}

fn decoded(reply: &[u8]) -> Vec<Series> {
    let answer: Value = serde_json::from_slice(reply).unwrap();
    let sample = |pair: &Value| {
        (
            pair[0].as_f64().unwrap(),
            pair[1].as_str().unwrap().parse().unwrap(),
        )
    };
    let series = |series: &Value| Series {
        labels: serde_json::from_value(series["metric"].clone()).unwrap(),
        samples: list(&series["values"]).iter().map(sample).collect(),
    };
    list(&answer["data"]["result"]).iter().map(series).collect()
}

impl Series {
    pub fn label(&self, name: &str) -> &str {
        self.labels.get(name).map_or("", String::as_str)
    }

    pub fn name(&self) -> &str {
        self.label("__name__")
    }

    pub fn with(&self, label: &str, value: &str) -> Self {
        let mut series = self.clone();
        series.labels.insert(label.to_owned(), value.to_owned());
        series
    }

    pub fn with_values(mut self, value: impl Fn(f64, f64) -> f64) -> Self {
        for sample in &mut self.samples {
            sample.1 = value(sample.0, sample.1);
        }
        self
    }
}

pub fn lines(all: &[Series]) -> String {
    let mut lines = String::new();
    for series in all {
        let labels = series.labels.iter().filter(|(name, _)| *name != "__name__");
        let labels: Vec<String> = labels
            .map(|(name, value)| format!("{name}={value:?}"))
            .collect();
        let head = format!("{}{{{}}}", series.name(), labels.join(","));
        for (second, value) in &series.samples {
            writeln!(lines, "{head} {value} {second:.3}").unwrap();
        }
    }
    lines
}

pub fn agent() -> ureq::Agent {
    ureq::Agent::config_builder()
        .proxy(None)
        .build()
        .new_agent()
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
pub fn second(time: &Value) -> i64 {
    time.as_str()
        .unwrap()
        .parse::<Timestamp>()
        .unwrap()
        .as_second()
}

#[track_caller]
pub fn hpa<'a>(report: &'a Value, name: &str) -> &'a Value {
    list(&report["hpas"])
        .iter()
        .find(|hpa| hpa["name"] == name)
        .unwrap()
}

/// Each event as `FROM>TO cause`, with its metric, container and part where it has them.
pub fn events(hpa: &Value) -> Vec<String> {
    let line = |event: &Value| {
        let words = ["cause", "metric", "container", "part"].map(|key| event[key].as_str());
        let words: Vec<&str> = words.into_iter().flatten().collect();
        format!("{}>{} {}", event["from"], event["to"], words.join(" "))
    };
    list(&hpa["events"]).iter().map(line).collect()
}

pub fn replicas_at(course: &Value, at: i64) -> i64 {
    let mut steps = list(&course["steps"]).iter();
    let step = steps.rfind(|step| second(&step["time"]) <= at).unwrap();
    step["replicas"].as_i64().unwrap()
}
