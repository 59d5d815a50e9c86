//! Verdicts, thresholds and remedies, from the files in `tests/cases`. The right values are worked by hand.

use serde_json::json;

use crate::hpa_case::{case, case_file, explain_case, explain_text, finding, kinds, replicas};
use crate::support::{MIB, run, run_with};

#[test]
fn a_surge_shows_in_the_workloads_status_where_there_are_no_pods() {
    let hpa = explain_case("surge-without-pods/in.yaml");
    assert_eq!(replicas(&hpa), [8, 9]);
    assert!(finding(&hpa, "surge").contains("10 pods for 8 replicas"));
}

#[test]
fn the_thresholds_allow_for_a_surge() {
    let under = explain_case("surge-thresholds/under.yaml");
    assert_eq!(replicas(&under), [2, 3]);
    assert!(
        under["verdict"]
            .as_str()
            .unwrap()
            .contains("multiplies by the 3 pods")
    );
    let metric = &explain_case("surge-thresholds/level.yaml")["metrics"][0];
    let ends = [
        &metric["scaleInAt"],
        &metric["scaleOutAt"],
        &metric["exceptBetween"][0],
        &metric["exceptBetween"][1],
    ];
    assert_eq!(ends.map(|end| &end["averageUtilization"]), [16, 34, 45, 55]);
    for (usage, desired) in [
        (16, 1),
        (17, 2),
        (33, 2),
        (34, 3),
        (44, 3),
        (45, 2),
        (55, 2),
        (56, 4),
    ] {
        assert_eq!(
            replicas(&explain_case(&format!(
                "surge-thresholds/level.yaml --usage {usage}Mi"
            ))),
            [2, desired],
            "{usage}"
        );
    }
}

#[test]
fn a_pod_near_its_limit_and_a_threshold_above_the_limit_are_findings() {
    let hot = explain_case("hot-pod-near-limit/in.yaml");
    assert!(finding(&hot, "near_limit").contains("web-0 is at 97% of its limit"));
    assert_eq!(kinds(&hot), ["near_limit"]);
    let unreachable = explain_case("hot-pod-near-limit/unreachable.yaml --usage 950Mi");
    assert!(finding(&unreachable, "threshold_above_limit").contains("killed first"));
}

#[test]
fn with_no_usage_nothing_fails_and_the_threshold_is_still_given() {
    let report = run("explain -f tests/cases/manifest-only/in.yaml");
    report
        .says("no usage was given")
        .says("It scales out at 89% (228Mi per pod)");
    assert!(!report.out.contains("fail"), "{}", report.out);
    let hpa = explain_case("manifest-only/in.yaml");
    assert_eq!(
        (&hpa["heldBy"], &hpa["metrics"][0]["failed"]),
        (&json!(["unobserved"]), &json!(false))
    );
}

#[test]
fn at_the_minimum_nothing_is_said_to_go_below_it() {
    let report = run("explain -f tests/cases/pinned-and-minimum/min.yaml --usage 120Mi");
    report.says("it never goes below 2");
    assert!(!report.out.contains("to drop one"), "{}", report.out);
}

#[test]
fn usage_can_be_given_for_each_metric() {
    let file = "cpu-and-memory-what-if/in.yaml";
    assert_eq!(
        replicas(&explain_case(&format!(
            "{file} --usage memory=300Mi --usage cpu=50m"
        ))),
        [6, 3]
    );
    assert_eq!(
        replicas(&explain_case(&format!(
            "{file} --usage cpu=50m,memory=300Mi"
        ))),
        [6, 3]
    );
    run(&format!("explain -f tests/cases/{file} --usage disk=1"))
        .fails_with(&["--usage names disk", "cpu, memory"]);
}

#[test]
fn a_target_is_shown_as_it_was_typed() {
    let report = run("explain -f tests/cases/milli-target/in.yaml");
    report.says("against a target of 3.6Gi");
    assert!(!report.out.contains("3865470566400m"));
}

#[test]
fn a_percentage_beyond_32_bits_wraps_and_scales_in() {
    let hpa = explain_case("percent-overflow/in.yaml");
    assert_eq!(
        hpa["metrics"][0]["current"]["averageUtilization"],
        -2_013_265_920
    );
    assert_eq!(replicas(&hpa), [2, 1]);
    assert!(finding(&hpa, "percent_overflow").contains("83886080000%"));
}

#[test]
fn the_remedy_for_a_stuck_hpa_is_valid_and_returns_it_to_its_minimum() {
    let stuck = case_file("pinned-and-minimum/max.yaml");
    run_with("explain -f -", &stuck)
        .says("More pods won't lower that, so memory is the wrong metric");
    let remedy = &explain_text(&stuck, "")["remedy"];
    // 326Mi and a tenth must be at most 45% of the request: half of the target, for the step from 2 to 1.
    assert_eq!(
        [
            &remedy["requestBytes"],
            &remedy["limitBytes"],
            &remedy["reservedBytes"]
        ],
        [797 * MIB; 3]
    );
    assert_eq!(
        [&remedy["container"], &remedy["reservedTodayBytes"]],
        [&json!("app"), &json!(5 * 256 * MIB)]
    );
    let target = format!("--target {}%", remedy["target"]["averageUtilization"]);
    for flags in ["--request 797Mi", &target] {
        let steps = explain_text(&stuck, flags)["timeline"]["steps"].take();
        assert_eq!(
            steps.as_array().unwrap().last().unwrap()["replicas"],
            1,
            "{flags}"
        );
    }
}

#[test]
fn there_is_no_remedy_that_leaves_the_replicas_where_they_are() {
    let stuck = "remedy-to-same-count/in.yaml --replicas 6 --request 512Mi --usage memory=450Mi";
    assert_eq!(explain_case(stuck)["remedy"], json!(null));

    let metric = |name| json!({"type": "Resource", "resource": {"name": name, "target": {"type": "Utilization", "averageUtilization": 80}}});
    let mut frozen = case(&[190; 4]);
    frozen.hpa["spec"]["maxReplicas"] = json!(4);
    frozen.hpa["spec"]["metrics"] = json!([metric("memory")]);
    assert_ne!(frozen.explain("")["remedy"], json!(null));
    frozen.hpa["spec"]["behavior"] = json!({"scaleDown": {"selectPolicy": "Disabled"}});
    assert_eq!(frozen.explain("")["remedy"], json!(null));
}

#[test]
fn the_remedy_resizes_the_container_that_uses_most_and_heeds_a_limit_range() {
    let sidecar = json!({"name": "proxy", "resources": {"requests": {"memory": "50Mi"}}});
    let mut stuck = case(&[190; 4]).with_sidecar("containers", &sidecar);
    stuck.hpa["spec"]["maxReplicas"] = json!(4);
    // 200Mi and a tenth at 40% is 550Mi for the pod, of which the sidecar has 50Mi.
    let remedy = stuck.explain("")["remedy"].take();
    assert_eq!(
        [
            &remedy["container"],
            &remedy["requestBytes"],
            &remedy["limitBytes"]
        ],
        [&json!("app"), &json!(500 * MIB), &json!(null)]
    );
    let limits = json!([{"type": "Container", "max": {"memory": "400Mi"}}]);
    stuck.pods.push(
        json!({"kind": "LimitRange", "metadata": {"name": "small"}, "spec": {"limits": limits}}),
    );
    stuck.says("LimitRange small allows at most 400Mi");
}

#[test]
fn cache_that_fills_the_limit_is_not_given_a_higher_one() {
    let flags = "--usage 500Mi --rss 50Mi --active-cache 450Mi --limit 512Mi";
    let remedy = &explain_case(&format!("pinned-and-minimum/max.yaml {flags}"))["remedy"];
    assert_eq!(
        [&remedy["wrongMetric"], &remedy["requestBytes"]],
        [&json!("cache_fills_the_limit"), &json!(null)]
    );
}

#[test]
fn the_hpa_view_beside_the_consoles_is_the_controllers() {
    let objects =
        std::fs::read_to_string(crate::support::repo("recordings/v2-systemd/objects.json"))
            .unwrap();
    let mut hpa = case(&[]).hpa;
    hpa["metadata"]["namespace"] = json!("shop");
    let scale = json!({"kind": "Scale", "metadata": {"name": "web", "namespace": "shop"}, "spec": {"replicas": 1}, "status": {"replicas": 1, "selector": "only=this"}});
    // The pod `sidecar` uses 66.6Mi. Its app requests 64Mi.
    for (sidecar_request, pod_level, percent) in [
        ("0", json!({}), 104),
        ("200Mi", json!({"requests": {"memory": "400Mi"}}), 16),
    ] {
        let mut list: serde_json::Value = serde_json::from_str(&objects).unwrap();
        let pod = list["items"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .find(|item| item["metadata"]["name"] == "sidecar")
            .unwrap();
        pod["metadata"]["labels"] = json!({"only": "this"});
        pod["spec"]["initContainers"][1]["resources"]["requests"]["memory"] =
            json!(sidecar_request);
        pod["spec"]["resources"] = pod_level;
        let ours = explain_text(
            &json!([list, hpa, scale]).to_string(),
            "--path.cgroup recordings/v2-systemd/cgroup",
        );
        let beside_console = ours["console"]["views"]["kubeletWssRequestRatio"]
            .as_f64()
            .unwrap();
        assert_eq!(ours["metrics"][0]["current"]["averageUtilization"], percent);
        assert_eq!((beside_console * 100.0) as i64, percent);
    }
}
