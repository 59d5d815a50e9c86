//! The recorded series changed into what the recording lacks: shared memory, behavior, an adapter, other workloads.

use super::recording::{FIRST, Recording, Series, events};
use super::stores::{entry, is_container_row, named};
use crate::api_server::{ApiServer, Fault};

const MIB: f64 = (1 << 20) as f64;

#[test]
fn memgaps_series_tell_shared_memory_from_cache_and_keep_spikes() {
    let recording = Recording::open(FIRST);
    let mut series = recording.series_of("catalog");
    let rows: Vec<Series> = named(&series, "container_memory_cache")
        .filter(|each| is_container_row(each))
        .cloned()
        .collect();
    for row in &rows {
        series.push(
            row.with("__name__", "memgap_container_non_rss_bytes")
                .with("part", "shmem"),
        );
    }
    let spike_second = rows[0].samples[3].0;
    let spike = rows[0].with(
        "__name__",
        "memgap_container_unreclaimable_recent_max_bytes",
    );
    series.push(spike.with_values(|second, _| {
        if second == spike_second {
            3072.0 * MIB
        } else {
            MIB
        }
    }));
    let found = entry(&recording, &series, "");
    assert!(
        events(&found)
            .iter()
            .all(|event| event.ends_with("app shmem")),
        "{:?}",
        events(&found)
    );
    assert_eq!(found["recorded"]["containers"][0]["peakLimitRatio"], 0.75);
}

#[test]
fn behavior_comes_from_the_series_the_cluster_or_a_file() {
    let recording = Recording::open(FIRST);
    let mut series = recording.series_of("media");
    let from_file = entry(&recording, &series, &recording.objects_flag());
    let assumed = entry(&recording, &series, "");
    assert_eq!(
        [&from_file["behaviorFrom"], &assumed["behaviorFrom"]],
        ["object", "default"]
    );
    assert_ne!(assumed["replay"]["steps"], from_file["replay"]["steps"]);

    let api = ApiServer::start();
    api.apply_file("recordings/history/objects.json");
    let line = format!(
        "history media -n shop --prometheus {} {} -o json",
        recording.store.url,
        recording.window_flags()
    );
    assert_eq!(
        api.run(&line).json()["hpas"][0]["replay"]["steps"],
        from_file["replay"]["steps"]
    );

    // The series that serve-hpa exports of the same object, as if they had been scraped all along.
    let exporter = api.serve("serve-hpa --interval 200ms");
    exporter.wait_until_ready();
    let times = named(&series, "kube_horizontalpodautoscaler_info")
        .next()
        .unwrap()
        .samples
        .clone();
    for (head, &value) in &exporter.scrape().samples {
        if head.starts_with("memgap_hpa_behavior") && head.contains("\"media\"") {
            let (name, labels) = head.trim_end_matches('}').split_once('{').unwrap();
            let pairs = labels.split(',').map(|pair| pair.split_once('=').unwrap());
            let labels =
                pairs.map(|(key, value)| (key.to_owned(), value.trim_matches('"').to_owned()));
            let exported = Series {
                labels: labels.collect(),
                samples: times.clone(),
            };
            series.push(exported.with("__name__", name).with_values(|_, _| value));
        }
    }
    let from_series = entry(&recording, &series, "");
    assert_eq!(from_series["behaviorFrom"], "series");
    assert_eq!(from_series["replay"]["steps"], from_file["replay"]["steps"]);

    api.fail("horizontalpodautoscalers", Fault::Forbidden);
    let forbidden = api.run(&line);
    forbidden.says("cannot read the HPAs from the cluster");
    assert_eq!(forbidden.json()["hpas"][0]["behaviorFrom"], "default");
}

#[test]
fn an_adapters_metric_is_replayed_from_the_hpas_status() {
    let recording = Recording::open(FIRST);
    let mut series = recording.series_of("media");
    let at = |metric: &str, second: f64| {
        let all = named(&series, metric).next().unwrap();
        all.samples
            .iter()
            .find(|sample| sample.0 == second)
            .unwrap()
            .1
    };
    // A queue that asks for just the replicas that there were, shown as its average over the pods that the HPA found.
    let average = |second: f64, _| {
        80.0 * at("kube_deployment_spec_replicas", second)
            / at(
                "kube_horizontalpodautoscaler_status_current_replicas",
                second,
            )
    };
    let as_queue = |series: &Series| {
        series
            .with("metric_name", "queue")
            .with("metric_target_type", "average")
    };
    let queue: Vec<Series> = named(&series, "kube_horizontalpodautoscaler_status_target_metric")
        .map(|each| as_queue(each).with_values(average))
        .chain(named(&series, "kube_horizontalpodautoscaler_spec_target_metric").map(as_queue))
        .collect();
    series.retain(|each| each.label("metric_name").is_empty());
    series.extend(queue);

    let found = entry(
        &recording,
        &series,
        "--downscale-stabilization 0s --min-replicas 4 --max-replicas 5",
    );
    let error = found["replay"]["match"]["meanError"].as_f64().unwrap();
    assert!(
        error <= 0.1 && found["replay"]["highestReplicas"] == 6,
        "{}",
        found["replay"]
    );
    assert_eq!(
        [
            &found["whatIf"]["lowestReplicas"],
            &found["whatIf"]["highestReplicas"]
        ],
        [4, 5]
    );
}

#[test]
fn a_rollout_is_the_cause_where_no_request_changed() {
    let recording = Recording::open(FIRST);
    let same_request = |series: Series| match (series.name(), series.label("resource")) {
        ("kube_pod_container_resource_requests", "memory") => {
            series.with_values(|_, _| 384.0 * MIB)
        }
        _ => series,
    };
    let series: Vec<Series> = recording
        .series_of("billing")
        .into_iter()
        .map(same_request)
        .collect();
    assert_eq!(
        events(&entry(&recording, &series, "")).last().unwrap(),
        "2>3 rollout memory"
    );
}

#[test]
fn a_stateful_set_with_a_native_sidecar_and_an_init_container_tells_the_same() {
    let recording = Recording::open(FIRST);
    let deployment = recording.series_of("gateway");
    let mut series = Vec::new();
    for each in &deployment {
        let init_name = each.name().replace("pod_container", "pod_init_container");
        series.push(match (each.name(), each.label("container")) {
            ("kube_horizontalpodautoscaler_info", _) => {
                each.with("scaletargetref_kind", "StatefulSet")
            }
            ("kube_deployment_spec_replicas", _) => each
                .with("__name__", "kube_statefulset_replicas")
                .with("statefulset", "gateway"),
            ("kube_pod_owner", _) => each
                .with("owner_kind", "StatefulSet")
                .with("owner_name", "gateway"),
            (name, "proxy") if name.starts_with("kube_pod_container_resource") => {
                each.with("__name__", &init_name)
            }
            _ => each.clone(),
        });
        if each.name() == "kube_pod_owner" {
            let info = each.with("__name__", "kube_pod_init_container_info");
            series.push(
                info.with("container", "proxy")
                    .with("restart_policy", "Always"),
            );
            series.push(info.with("container", "migrate"));
        }
        if is_container_row(each) {
            series.push(each.with("container", "migrate"));
        }
    }
    let (expected, found) = (
        entry(&recording, &deployment, ""),
        entry(&recording, &series, ""),
    );
    assert_eq!(found["workloadKind"], "StatefulSet");
    assert_eq!(
        [&found["events"], &found["replay"]],
        [&expected["events"], &expected["replay"]]
    );
}

#[test]
fn samples_that_come_twice_or_out_of_order_make_no_gaps() {
    let recording = Recording::open(FIRST);
    let clean = recording.series_of("catalog");
    let mut spoiled = clean.clone();
    for series in &mut spoiled {
        series.samples.extend(series.samples.clone());
        series.samples.reverse();
    }
    let found = entry(&recording, &spoiled, "");
    assert_eq!(found["gaps"], serde_json::json!([]));
    assert_eq!(found, entry(&recording, &clean, ""));
}
