//! Requests and HPA targets together, on our recording of the real controller.

use std::fs;

use serde_json::{Value, json};

use super::made_up::{
    HOURS, Samples, advise, advised, assert_reason, container, object, patch_objects, stateful_set,
    workload,
};
use crate::prometheus::Store;
use crate::support::{MIB, repo};

const RECORDED: &str = "--since 2026-12-26T08:36:07Z --until 2026-12-26T09:21:10Z";
const RECORDING: &str = "recordings/history";

fn recorded_objects() -> Vec<Value> {
    let text = fs::read_to_string(repo("recordings/history/objects.json")).unwrap();
    let list: Value = serde_json::from_str(&text).unwrap();
    list["items"].as_array().unwrap().clone()
}

fn find<'a>(objects: &'a mut [Value], kind: &str, name: &str) -> &'a mut Value {
    let mut all = objects.iter_mut();
    all.find(|each| each["kind"] == kind && each["metadata"]["name"] == name)
        .unwrap()
}

fn target<'a>(metrics: &'a Value, resource: &str) -> Option<&'a Value> {
    let mut all = metrics.as_array().unwrap().iter();
    let metric = all.find(|metric| metric["resource"]["name"] == resource)?;
    Some(&metric["resource"]["target"]["averageUtilization"])
}

/// The working set in MiB at which it is on its target.
fn advised_point(report: &Value, name: &str) -> f64 {
    let percent = target(&workload(report, name)["hpa"]["advisedMetrics"], "memory");
    advised(report, name).0 as f64 * percent.unwrap().as_f64().unwrap() / 100.0
}

fn utilization(resource: &str, percent: u32) -> Value {
    let target = json!({"type": "Utilization", "averageUtilization": percent});
    json!({"type": "Resource", "resource": {"name": resource, "target": target}})
}

fn hpa(name: &str, metrics: &[Value]) -> Value {
    let target = json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name});
    let spec = json!({"scaleTargetRef": target, "maxReplicas": 4, "metrics": metrics});
    object("autoscaling/v2", "HorizontalPodAutoscaler", name, spec)
}

/// Does to `objects` what the API server does with the patch.
fn apply(objects: &mut [Value], patch: &[Value]) {
    for part in patch {
        let (kind, name) = (part["kind"].as_str().unwrap(), &part["metadata"]["name"]);
        let spec = &mut find(objects, kind, name.as_str().unwrap())["spec"];
        let Some(containers) = part["spec"]["template"]["spec"]["containers"].as_array() else {
            spec["metrics"] = part["spec"]["metrics"].clone();
            continue;
        };
        for (index, container) in containers.iter().enumerate() {
            let resources = &mut spec["template"]["spec"]["containers"][index]["resources"];
            for key in ["requests", "limits"] {
                resources[key]["memory"] = container["resources"][key]["memory"].clone();
            }
        }
    }
}

#[test]
fn memory_stops_holding_what_it_does_not_help_and_keeps_scaling_what_it_does() {
    let store = Store::of_export(RECORDING);
    let without_ours = r#"--prometheus-selector job!~"memgap.*""#;
    for (selector, objects) in [("", recorded_objects()), (without_ours, Vec::new())] {
        let report = advise(&store, &format!("{RECORDED} {selector} -o json"), &objects).json();

        // Each of catalog's pods comes to hold 492Mi, however many there are.
        assert_eq!(
            workload(&report, "catalog")["hpa"]["advisedMetrics"],
            json!([utilization("cpu", 70)])
        );
        let backtest = &workload(&report, "catalog")["backtest"];
        assert_eq!(backtest["today"]["meanReplicas"], 8.0);
        assert!(
            backtest["advised"]["meanReplicas"].as_f64().unwrap() < 6.0,
            "{backtest}"
        );
        assert_eq!(
            workload(&report, "orders")["hpa"]["advisedMetrics"],
            json!([utilization("cpu", 70)])
        );

        for (name, percent) in [("sessions", 70.0), ("rooms", 80.0), ("feed", 75.0)] {
            let point = advised_point(&report, name);
            assert!(
                (point / (5.12 * percent) - 1.0).abs() < 0.02,
                "{name}: {point}"
            );
            assert_reason(&report, name, "Memory follows the load");
        }
        // Its load moved during each of its scaling events, so they tell nothing. But it keeps scaling in.
        assert_reason(&report, "feed-twin", "can't tell");
        assert!((advised_point(&report, "feed-twin") / (4.48 * 75.0) - 1.0).abs() < 0.02);
        let mut cpu_metrics = 0;
        for each in report["workloads"].as_array().unwrap() {
            let today = target(&each["hpa"]["metrics"], "cpu");
            let advised = target(&each["hpa"]["advisedMetrics"], "cpu");
            assert!(today.is_none() || advised == today, "{each:#}");
            cpu_metrics += usize::from(today.is_some());
        }
        assert_eq!(cpu_metrics, 12);
    }
}

#[test]
fn applied_advice_does_not_move() {
    let store = Store::of_export(RECORDING);
    let mut objects = recorded_objects();
    let patch = patch_objects(&advise(&store, &format!("{RECORDED} -o patch"), &objects));
    assert!(patch.len() > 5);
    apply(&mut objects, &patch);
    let again = advise(&store, &format!("{RECORDED} -o patch"), &objects);
    assert!(!again.out.contains("kind:"), "{}", again.out);
}

#[test]
fn a_point_that_fails_its_workload_is_moved() {
    let store = Store::of_export(RECORDING);
    let mut objects = recorded_objects();
    // The load needs up to 1200Mi, and each pod 150Mi of its own: 12 pods can't get down to 30% of 512Mi.
    find(&mut objects, "HorizontalPodAutoscaler", "sessions")["spec"]["metrics"] =
        json!([utilization("memory", 30)]);
    find(&mut objects, "HorizontalPodAutoscaler", "rooms")["spec"]["metrics"] =
        json!([utilization("memory", 900)]);
    let report = advise(&store, &format!("{RECORDED} -o json"), &objects).json();

    assert_eq!(workload(&report, "sessions")["risk"], "stuck_hpa");
    assert!((200.0..360.0).contains(&advised_point(&report, "sessions")));
    assert_eq!(workload(&report, "rooms")["risk"], "scales_too_late");
    assert!(advised_point(&report, "rooms") * 1.1 < advised(&report, "rooms").1 as f64);
}

#[test]
fn keda_is_advised_on_its_scaled_object() {
    let store = Store::of_export(RECORDING);
    let mut objects = recorded_objects();
    let cpu = json!({"type": "cpu", "metricType": "Utilization", "metadata": {"value": "70"}});
    let memory =
        json!({"type": "memory", "metricType": "Utilization", "metadata": {"value": "70"}});
    for (name, triggers) in [
        ("orders", json!([memory, cpu])),
        ("billing", json!([memory])),
    ] {
        let owner = json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "name": name, "controller": true});
        find(&mut objects, "HorizontalPodAutoscaler", name)["metadata"]["ownerReferences"] =
            json!([owner]);
        let spec = json!({"scaleTargetRef": {"name": name}, "triggers": triggers});
        objects.push(object("keda.sh/v1alpha1", "ScaledObject", name, spec));
    }
    let report = advise(&store, &format!("{RECORDED} -o json"), &objects).json();
    let triggers = |name| &workload(&report, name)["hpa"]["advisedTriggers"];
    assert_eq!(*triggers("orders"), json!([cpu]));

    let percent = target(
        &workload(&report, "billing")["hpa"]["advisedMetrics"],
        "memory",
    )
    .unwrap();
    let trigger = &triggers("billing")[0];
    assert_eq!(trigger["metadata"]["value"], percent.to_string());
    let patch = patch_objects(&advise(&store, &format!("{RECORDED} -o patch"), &objects));
    let hpas = patch
        .iter()
        .filter(|each| each["kind"] == "HorizontalPodAutoscaler");
    assert!(
        hpas.clone().count() > 0
            && hpas
                .clone()
                .all(|each| each["metadata"]["name"] != "orders")
    );
}

#[test]
fn a_sidecar_that_dilutes_the_figure_is_left_out_of_it() {
    let mut samples = Samples::default();
    samples.app("web").rss(|_| 400.0);
    samples
        .container("web-0", "proxy", 0..HOURS * 60)
        .rss(|_| 50.0);
    let selector = json!({"matchLabels": {"queue": "a"}});
    let target = json!({"type": "AverageValue", "averageValue": "1500m"});
    let external = json!({"type": "External", "external": {"metric": {"name": "backlog", "selector": selector}, "target": target}});
    let objects = [
        stateful_set(
            "web",
            &[
                container("app", "512Mi", "2Gi"),
                container("proxy", "512Mi", "1Gi"),
            ],
        ),
        hpa("web", &[external.clone(), utilization("memory", 70)]),
    ];
    let report = advise(&samples.record(), "-o json", &objects).json();

    let metrics = &workload(&report, "web")["hpa"]["advisedMetrics"];
    assert_eq!(metrics[0], external);
    let own = &metrics[1]["containerResource"];
    assert_eq!(own["container"], "app");
    // The pod scales at 70% of 1Gi, of which the proxy holds 50Mi.
    let (request, limit) = advised(&report, "web");
    let point = request * own["target"]["averageUtilization"].as_u64().unwrap() / 100;
    assert!(
        point.abs_diff(717 - 50) < 5 && limit > point * 11 / 10,
        "{point} {limit}"
    );
    assert_eq!(
        workload(&report, "web")["containers"][1]["advisedRequestBytes"],
        52 * MIB
    );
}

#[test]
fn a_target_goes_back_if_the_kills_began_when_it_was_raised() {
    const RAISED_AT_HOUR: f64 = 120.0;

    let report_with = |kills: &[f64]| {
        let by_target =
            |before, after| move |hour| if hour < RAISED_AT_HOUR { before } else { after };
        let mut samples = Samples::default();
        let app = samples.app("web").rss(by_target(340.0, 760.0));
        app.set(512, 1024).killed_at(kills);
        let mut of_hpa = |metric: &str, labels: &str, (before, after)| {
            let metric = format!("kube_horizontalpodautoscaler_{metric}");
            let labels = format!(r#"horizontalpodautoscaler="web"{labels}"#);
            samples.add(&metric, &labels, 0..HOURS * 60, by_target(before, after));
        };
        let memory = r#",metric_name="memory",metric_target_type="utilization""#;
        of_hpa("spec_target_metric", memory, (70.0, 150.0));
        of_hpa("spec_max_replicas", "", (4.0, 4.0));
        of_hpa("status_desired_replicas", "", (1.0, 1.0));
        let objects = [
            stateful_set("web", &[container("app", "512Mi", "1Gi")]),
            hpa("web", &[utilization("memory", 150)]),
        ];
        advise(&samples.record(), "-o json", &objects).json()
    };
    let share_of_512 = |report: &Value| advised_point(report, "web") / 512.0;

    let harmed = report_with(&[130.0, 150.0, 170.0]);
    assert!((share_of_512(&harmed) - 0.7).abs() < 0.02, "{harmed:#}");
    assert_eq!(workload(&harmed, "web")["risk"], "harmful_change");
    assert_reason(&harmed, "web", "Go back to scaling at 358Mi");

    let killed_before = report_with(&[100.0, 150.0, 170.0]);
    assert!(
        (share_of_512(&killed_before) - 1.5).abs() < 0.02,
        "{killed_before:#}"
    );
}
