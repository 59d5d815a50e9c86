//! `sync` against every sync of the real controller in a recording. `MEMGAP_TEST_HISTORY` names another such folder.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::GzDecoder;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::flags::Flags;
use super::observation::{MetricReading, Observation, Selection};
use super::pods::resource_values;
use super::state::State;
use super::sync::sync;
use crate::model::hpa::Hpa;
use crate::model::pod::Pod;
use crate::model::usage::PodMetrics;

/// A sync's change of replicas is recorded within this time of it.
const SECONDS_TO_SCALE: f64 = 5.0;

/// One sync, with what the real controller made of it.
struct Recorded<'a> {
    time: f64,
    replicas: i64,
    pods: &'a [Value],
    desired_replicas: i64,
}

#[test]
fn recorded_syncs() {
    let other = std::env::var_os("MEMGAP_TEST_HISTORY").map(PathBuf::from);
    let folder = other
        .clone()
        .unwrap_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("recordings/history"));
    let passes = read_lines(&folder.join("passes.jsonl.gz"));
    let scales = read_lines(&folder.join("scales.jsonl.gz"));
    let plan: Value =
        serde_json::from_slice(&fs::read(folder.join("workloads.json")).unwrap()).unwrap();

    let (mut with_metrics, mut steps, mut wrong) = (0, 0, Vec::new());
    for (name, workload) in plan["workloads"].as_object().unwrap() {
        let mut state = State::default();
        for recorded in syncs_of(name, &passes, &scales) {
            let ours = replay(&spec_at(workload, recorded.time), &recorded, &mut state);
            if ours != recorded.desired_replicas {
                let Recorded {
                    time,
                    replicas,
                    desired_replicas,
                    ..
                } = recorded;
                wrong.push(format!(
                    "{name} at {time}: {replicas} to {ours}, and not to {desired_replicas}"
                ));
            }
            with_metrics += usize::from(!recorded.pods.is_empty());
            steps += usize::from(ours != recorded.replicas);
        }
    }
    assert_eq!(wrong, [""; 0]);
    assert!(!passes.is_empty());
    assert_eq!(with_metrics, passes.len());
    assert_eq!(
        steps,
        scales.iter().filter(|scale| scale["by"] == "hpa").count()
    );
    if other.is_none() {
        assert_eq!(passes.len(), 3822);
    }
}

fn read_lines(path: &Path) -> Vec<Value> {
    let file = File::open(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let lines = BufReader::new(GzDecoder::new(file)).lines();
    lines
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}

fn time_of(row: &Value) -> f64 {
    row["time"].as_f64().unwrap()
}

fn syncs_of<'a>(name: &str, passes: &'a [Value], scales: &[Value]) -> Vec<Recorded<'a>> {
    let mut steps: Vec<&Value> = scales
        .iter()
        .filter(|scale| scale["name"] == name && scale["by"] == "hpa")
        .collect();
    let mut syncs = Vec::new();
    for pass in passes.iter().filter(|pass| pass["name"] == name) {
        let (time, replicas) = (time_of(pass), pass["replicas"].as_i64().unwrap());
        let own_step = steps
            .iter()
            .position(|step| (time..time + SECONDS_TO_SCALE).contains(&time_of(step)));
        syncs.push(Recorded {
            time,
            replicas,
            pods: pass["pods"].as_array().unwrap(),
            desired_replicas: own_step.map_or(replicas, |position| {
                steps.remove(position)["to"].as_i64().unwrap()
            }),
        });
    }
    // A jump to a bound asks for no metrics, so only its step was recorded.
    for step in steps {
        syncs.push(Recorded {
            time: time_of(step),
            replicas: step["from"].as_i64().unwrap(),
            pods: &[],
            desired_replicas: step["to"].as_i64().unwrap(),
        });
    }
    syncs.sort_by(|a, b| a.time.total_cmp(&b.time));
    syncs
}

/// The settings at the start, with the changes that had been made by then.
fn spec_at(workload: &Value, time: f64) -> Hpa {
    let settings = &workload["settings"];
    let mut spec = json!({
        "scaleTargetRef": {},
        "minReplicas": settings["min"],
        "maxReplicas": settings["max"],
        "metrics": metrics(&settings["targets"]),
        "behavior": settings["behavior"],
    });
    for action in workload["actions"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|action| time_of(action) <= time)
    {
        match action["what"].as_str().unwrap() {
            "targets" => spec["metrics"] = metrics(&action["value"]),
            field @ ("minReplicas" | "maxReplicas" | "behavior") => {
                spec[field] = action["value"].clone()
            }
            // The others show in the pods, their metrics or the replicas.
            _ => {}
        }
    }
    serde_json::from_value(json!({"spec": spec})).unwrap()
}

fn metrics(targets: &Value) -> Value {
    let targets = targets.as_object().unwrap().iter();
    targets
        .map(|(name, percent)| json!({"type": "Resource", "resource": {"name": name, "target": {"averageUtilization": percent}}}))
        .collect()
}

fn replay(spec: &Hpa, recorded: &Recorded<'_>, state: &mut State) -> i64 {
    let flags = Flags::default();
    let now = Timestamp::from_millisecond((recorded.time * 1000.0).round() as i64).unwrap();
    let pods: Vec<Arc<Pod>> = recorded.pods.iter().map(pod).collect();
    let metrics: Vec<PodMetrics> = recorded.pods.iter().filter_map(pod_metrics).collect();
    let metrics: Vec<&PodMetrics> = metrics.iter().collect();
    let sources = spec.metrics.iter().map(|metric| &metric.source);
    let readings: Vec<MetricReading> = sources
        .map(|source| resource_values(source, &pods, &metrics, Some(now), &flags))
        .collect();
    let replicas = i32::try_from(recorded.replicas).unwrap();
    let observation = Observation {
        replicas,
        status_replicas: replicas,
        selection: Selection::Valid,
        readings: &readings,
    };
    sync(spec, &observation, state, now, &flags)
        .desired_replicas
        .into()
}

fn pod(recorded: &Value) -> Arc<Pod> {
    let requests = recorded["requests"].as_object().unwrap().iter();
    let containers: Value = requests
        .map(|(name, requests)| json!({"name": name, "resources": {"requests": requests}}))
        .collect();
    let ready = json!({"type": "Ready", "status": recorded["ready"], "lastTransitionTime": recorded["readySince"]});
    let mut pod: Pod = serde_json::from_value(json!({
        "metadata": {"name": recorded["name"]},
        "spec": {"containers": containers},
        "status": {
            // The API server's own, until the kubelet has reported.
            "phase": recorded["phase"].as_str().unwrap_or("Pending"),
            "startTime": recorded["startTime"],
            "conditions": [ready],
        },
    }))
    .unwrap();
    pod.terminating = recorded["deleting"] == true;
    Arc::new(pod)
}

fn pod_metrics(recorded: &Value) -> Option<PodMetrics> {
    let mut metrics = recorded["metrics"].as_object()?.clone();
    metrics.insert("metadata".to_owned(), json!({"name": recorded["name"]}));
    Some(serde_json::from_value(metrics.into()).unwrap())
}
