//! The command line, on the recording that is built in.

use serde_json::{Value, json};

use super::recording::{FIRST, Recording, events, hpa, list};
use crate::support::{run, run_with};

fn manifest(name: &str, metrics: &Value) -> String {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name});
    let spec =
        json!({"scaleTargetRef": target, "minReplicas": 2, "maxReplicas": 8, "metrics": metrics});
    json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec}).to_string()
}

#[test]
#[ignore = "needs Prometheus"]
fn the_demo_tells_what_the_whole_recording_does() {
    let whole = Recording::serve(FIRST).run("-A -o json").json();
    let demo = run("history --demo -n shop -o json").json();
    assert_eq!(list(&demo["hpas"]).len(), 7);
    for entry in list(&demo["hpas"]) {
        assert_eq!(
            events(entry),
            events(hpa(&whole, entry["name"].as_str().unwrap()))
        );
    }
}

#[test]
fn the_demo_opens_with_the_real_jvm_that_holds_its_hpa_up() {
    run("history --demo")
        .says("HPA real/orders")
        .says("It sat at its maximum for 29m");
    // As recordings/real-programs/README.md has it.
    let report = run("history --demo -n real -o json").json();
    assert_eq!(
        events(hpa(&report, "orders")),
        ["1>2 usage memory app rss", "2>3 usage memory app rss"]
    );
}

#[test]
fn the_verdict_comes_before_the_charts_and_the_events() {
    let out = run("history catalog --demo").out;
    let places = [
        "because of the cache of app",
        "at its maximum",
        "┤",
        "Scaling events",
        "replayed",
        "What to do",
    ]
    .map(|text| out.find(text));
    assert!(places[0].is_some() && places.is_sorted(), "{out}");
    assert!(out.lines().all(|line| line.chars().count() <= 110), "{out}");
}

#[test]
fn steps_begin_with_the_window_in_json_and_yaml_alike() {
    let report = run("history hpa/catalog --demo --request 1536Mi -o json").json();
    let entry = &report["hpas"][0];
    for course in ["recorded", "replay", "whatIf"] {
        assert_eq!(
            entry[course]["steps"][0],
            json!({"time": entry["start"], "replicas": 3})
        );
    }
    let yaml = run("history catalog --demo --request 1536Mi -o yaml").out;
    assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), report);
    assert_eq!(
        run("history catalog --demo -o json").json()["hpas"][0].get("whatIf"),
        None
    );
}

#[test]
fn a_metric_with_no_history_is_left_out_and_named() {
    let queue = json!({"type": "External", "external": {"metric": {"name": "queue"}, "target": {"type": "Value", "value": "5"}}});
    let cpu = json!({"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}});
    let both = run_with(
        "history catalog --demo --with -",
        manifest("catalog", &json!([queue, cpu])),
    );
    both.says("no history of queue")
        .says("would have run 2 to 3 replicas");
    let alone = run_with(
        "history catalog --demo --with - -o json",
        manifest("catalog", &json!([queue])),
    )
    .json();
    assert_eq!(
        alone["hpas"][0]["whatIf"],
        json!({"steps": [], "metricsWithoutHistory": ["queue"]})
    );
}

#[test]
fn a_change_that_moves_nothing_says_so() {
    let same = "scaled just as the replay of the real settings does";
    run("history sessions --demo --max-replicas 20").says(same);
    assert!(
        !run("history sessions --demo --max-replicas 4")
            .out
            .contains(same)
    );
}

#[test]
fn a_what_if_is_compared_with_the_replay_and_its_error_is_no_difference() {
    let what_if =
        |flags| run(&format!("history sessions --demo {flags} -o json")).json()["hpas"][0].take();
    let hours = |entry: &Value, course: &str| entry[course]["podHours"].as_f64().unwrap();
    let change = |entry: &Value| {
        entry["whatIf"]["againstReplay"]["podHoursChange"]
            .as_f64()
            .unwrap()
    };

    let same = what_if("--max-replicas 20");
    assert_ne!(hours(&same, "whatIf"), hours(&same, "recorded"));
    assert_eq!(change(&same), 0.0);
    let slight = what_if("--target 71%");
    assert_ne!(hours(&slight, "whatIf"), hours(&slight, "replay"));
    assert_eq!(change(&slight), 0.0);
    let large = what_if("--target 90%");
    let expected = hours(&large, "whatIf") / hours(&large, "replay") - 1.0;
    assert!(expected < -0.2 && (change(&large) - expected).abs() < 0.002);
}

#[test]
fn what_to_do_about_a_held_hpa_is_what_advise_says() {
    let advice = run("advise --demo -n shop -o json").json();
    let histories = run("history --demo -n shop -o json").json();
    let mut freed = Vec::new();
    for workload in list(&advice["workloads"]) {
        let name = workload["workload"].as_str().unwrap();
        let (reasons, to_do) = (
            workload["reasons"].to_string(),
            hpa(&histories, name)["toDo"].to_string(),
        );
        let is_taken_out = reasons.contains("Take this memory metric out");
        assert_eq!(
            to_do.contains("Take the metric memory out"),
            is_taken_out,
            "{name}: {to_do}"
        );
        for guard in [
            "Add a CPU metric",
            "Its CPU metric keeps",
            "but the pods stay",
        ] {
            assert_eq!(
                to_do.contains(guard),
                reasons.contains(guard),
                "{name}: {to_do} {reasons}"
            );
        }
        freed.extend(is_taken_out.then_some(name));
    }
    assert!(freed.contains(&"orders"), "{freed:?}");
}

#[test]
fn a_manifest_is_named_by_what_it_changes() {
    let memory = json!([{"type": "Resource", "resource": {"name": "memory", "target": {"type": "Utilization", "averageUtilization": 70}}}]);
    let mut object: Value = serde_json::from_str(&manifest("catalog", &memory)).unwrap();
    let with = |object: &Value| run_with("history catalog --demo --with -", object.to_string());
    with(&object).says("What if: its latest settings, unchanged");
    let slowly = json!([{"type": "Pods", "value": 1, "periodSeconds": 300}]);
    object["spec"]["behavior"] =
        json!({"scaleUp": {"stabilizationWindowSeconds": 120}, "scaleDown": {"policies": slowly}});
    with(&object).says("What if: scale-up window 2m instead of 0s, scale-down policy 1 pod in 5m instead of 100% in 15s");
}

#[test]
fn a_container_resource_metric_leaves_the_sidecar_out() {
    let target = json!({"type": "Utilization", "averageUtilization": 70});
    let app = json!([{"type": "ContainerResource", "containerResource": {"name": "memory", "container": "app", "target": target}}]);
    // app holds 250Mi of 512Mi whatever the load.
    let report = run_with(
        "history gateway --demo --with - -o json",
        manifest("gateway", &app),
    )
    .json();
    assert_eq!(report["hpas"][0]["whatIf"]["highestReplicas"], 3);
}

#[test]
fn an_hpa_is_found_by_each_name_that_explain_takes() {
    for name in ["hpa/catalog", "deploy/catalog", "shop/catalog"] {
        run(&format!("history {name} --demo")).says("HPA shop/catalog");
        run(&format!("explain {name} --demo")).says("shop/catalog scales out");
    }
    for name in ["other/catalog", "sts/catalog"] {
        run(&format!("history {name} --demo")).fails_with(&[name]);
        run(&format!("explain {name} --demo")).fails_with(&["there is no HPA"]);
    }
}

#[test]
fn settings_that_could_not_run_are_not_passed_off_as_a_saving() {
    let refused = "The API server would refuse";
    let report = run("history catalog --demo --limit 100Mi");
    report.says(refused).says("would have been OOM-killed");
    assert!(!report.out.contains("fewer pod-hours"));
    run("history catalog --demo --request 8Gi").says(refused);
    assert!(
        !run("history catalog --demo --request 4Gi")
            .out
            .contains(refused)
    );
}

#[test]
fn mistakes_get_a_message_with_the_fix() {
    run("history catalg --demo").fails_with(&[
        "no HPA named catalg",
        "catalog",
        "memgap history -A",
    ]);
    run("history --demo -n other").fails_with(&["no HPA in namespace other"]);
    run("history catalog --demo --min-replicas 9").fails_with(&["9", "8"]);
    run("history catalog --demo --metric cpu --target 50%").fails_with(&["cpu", "memory"]);
    run("history catalog --demo --with missing.yaml").fails_with(&["missing.yaml"]);
    run_with(
        "history catalog --demo --with -",
        manifest("cart", &json!([])),
    )
    .fails_with(&["--with replaces nothing", "shop/catalog"]);
    run("history catalog --demo --target 0.85").fails_with(&["--target", "85%"]);
    run("history").fails_with(&["--prometheus"]);
    run("history --demo -A --metric cpu --target 50%")
        .says("no what-if for HPA shop/catalog")
        .says("POD-HOURS WHAT IF");
}

#[test]
fn an_hpa_that_runs_away_reaches_any_maximum_without_harm() {
    let report = run("history catalog --demo --target 1% --max-replicas 2147483647 -o json").json();
    assert_eq!(report["hpas"][0]["whatIf"]["highestReplicas"], i32::MAX);
}
