//! The recorded series as real stores spoil them: doubled, overlapping, with gaps, incomplete, or under other names.

use serde_json::{Value, json};

use super::recording::{FIRST, Recording, Series, WITHOUT_MEMGAP, events, hpa, list, second};
use crate::support::run;

const MIB: f64 = (1 << 20) as f64;

pub fn entry(recording: &Recording, series: &[Series], flags: &str) -> Value {
    recording
        .run_on_series(series, &format!("-o json {flags}"))
        .json()["hpas"][0]
        .clone()
}

pub fn named<'a>(all: &'a [Series], name: &'a str) -> impl Iterator<Item = &'a Series> {
    all.iter().filter(move |series| series.name() == name)
}

pub fn is_container_row(series: &Series) -> bool {
    series.name().starts_with("container_") && series.label("container") == "app"
}

#[test]
#[ignore = "needs Prometheus"]
fn duplicate_jobs_pause_rows_and_dead_containers_never_count_twice() {
    let recording = Recording::serve(FIRST);
    let clean = recording.series_of("sessions");
    let mut spoiled = clean.clone();
    for series in &clean {
        let mut again = series.with("job", "second");
        if series.name().starts_with("kube_horizontal")
            || series.name().starts_with("kube_deployment")
        {
            again.samples.iter_mut().for_each(|sample| sample.0 += 1.0);
        }
        spoiled.push(again);
        if is_container_row(series) {
            spoiled.push(series.with("container", "POD"));
        }
    }
    let (expected, found) = (
        entry(&recording, &clean, ""),
        entry(&recording, &spoiled, ""),
    );
    for key in ["events", "memory", "replay"] {
        assert_eq!(found[key], expected[key], "{key}");
    }

    // Each container restarts, and for five minutes cAdvisor still reports the dead one's last, higher, figure.
    let restart = (recording.start + 1500) as f64;
    let mut restarted = Vec::new();
    for series in &clean {
        let (mut old, mut new) = (series.clone(), series.with("id", "restarted"));
        if is_container_row(series) && series.name().contains("memory") {
            new.samples.retain(|sample| sample.0 > restart);
            old.samples
                .retain(|sample| sample.0 < restart + 300.0 && series.samples[0].0 < restart);
            old = old.with_values(|second, value| {
                if second > restart + 30.0 {
                    900.0 * MIB
                } else {
                    value
                }
            });
            restarted.push(new);
        }
        restarted.push(old);
    }
    assert_eq!(
        entry(&recording, &restarted, "")["replay"]["steps"],
        expected["replay"]["steps"]
    );
}

#[test]
#[ignore = "needs Prometheus"]
fn a_gap_stays_a_gap() {
    let recording = Recording::serve(FIRST);
    let mut series = recording.series_of("catalog");
    // It scaled from 5 to 6 at second 746, and to 7 at second 911.
    let gap = (recording.start + 700) as f64..(recording.start + 950) as f64;
    series
        .iter_mut()
        .for_each(|each| each.samples.retain(|sample| !gap.contains(&sample.0)));
    let found = entry(&recording, &series, "");
    assert_eq!(
        events(&found)[2..],
        ["5>7 unknown", "7>8 usage memory app cache"]
    );
    let [told] = list(&found["gaps"]) else {
        panic!("{found}")
    };
    assert!(
        (second(&told["start"]) as f64 - gap.start).abs() <= 30.0
            && (second(&told["end"]) as f64 - gap.end).abs() <= 30.0
    );
    let whole = recording.run("catalog -o json").json()["hpas"][0]["recorded"]["podHours"]
        .as_f64()
        .unwrap();
    let lost = whole - found["recorded"]["podHours"].as_f64().unwrap();
    assert!(
        (0.3..0.5).contains(&lost),
        "250 s of about 6 pods are {lost} pod-hours"
    );
    recording
        .run_on_series(&series, "")
        .says("The store has nothing of this HPA from");
}

#[test]
#[ignore = "needs Prometheus"]
fn a_missing_series_is_named_with_what_exports_it() {
    let recording = Recording::serve(FIRST);
    let all = recording.series_of("catalog");
    let without = |prefix: &str| {
        let kept: Vec<Series> = all
            .iter()
            .filter(|series| !series.name().starts_with(prefix))
            .cloned()
            .collect();
        recording.run_on_series(&kept, "")
    };
    without("kube_").fails_with(&[
        "kube_horizontalpodautoscaler_spec_max_replicas",
        "kube-state-metrics",
    ]);
    without("container_")
        .says("/metrics/cadvisor")
        .says("There is no replay")
        .says("because of memory");
    without("kube_pod_owner").says("has no pods of Deployment catalog");
    for metric in ["kube_replicaset_owner", "kube_pod_status_ready"] {
        without(metric)
            .says("It scaled out 5 times, because of the cache of app")
            .says(&format!("has no {metric}"));
    }
    without("kube_pod_container_resource").says("no request for memory");
    without("kube_horizontalpodautoscaler_info").says("kube-state-metrics 2.3");
    without("container_memory_rss").says("because of the working set of app");
    // The HPA's own status stands in for both.
    without("kube_deployment").says("It scaled out 5 times, because of the cache of app");
    without("kube_horizontalpodautoscaler_status_target")
        .says("It scaled out 5 times, because of the cache of app");
}

#[test]
#[ignore = "needs Prometheus"]
fn several_clusters_are_refused_until_one_is_chosen() {
    let recording = Recording::serve(FIRST);
    let mut both: Vec<Series> = recording
        .series_of("catalog")
        .iter()
        .map(|each| each.with("cluster", "a"))
        .collect();
    let doubled = both.iter().map(|each| {
        each.with("cluster", "b")
            .with_values(|_, value| value * 2.0)
    });
    both.extend(doubled.collect::<Vec<_>>());
    let store = recording.store_of(&both);
    recording
        .run_on(&store.url, "", "")
        .fails_with(&["--prometheus-selector", "cluster=\"a\""]);
    let chosen = recording.run_on(&store.url, "--prometheus-selector cluster=a", "");
    chosen.says("between 3 and 8 replicas");
}

#[test]
#[ignore = "needs Prometheus"]
fn a_long_window_is_read_in_steps_and_tells_the_same() {
    let mut recording = Recording::serve(FIRST);
    let whole = recording.run("-A -o json").json();
    let names = [
        "billing", "profile", "login", "reviews", "quotes", "gateway", "catalog", "sessions",
        "media",
    ];
    let mut series: Vec<Series> = names
        .iter()
        .flat_map(|name| recording.series_of(name))
        .collect();
    // One old sample makes the store cover three days.
    recording.start -= 3 * 86_400;
    let old = series
        .iter_mut()
        .find(|each| each.name().ends_with("spec_max_replicas"))
        .unwrap();
    old.samples.insert(0, ((recording.start + 30) as f64, 12.0));

    let report = recording
        .run_on_series(&series, &format!("-A -o json {}", recording.objects_flag()))
        .json();
    for name in names {
        let entry = hpa(&report, name);
        assert_eq!(entry["resolutionSeconds"], 60);
        assert_eq!(events(entry), events(hpa(&whole, name)), "{name}");
        assert!(
            entry["replay"]["match"]["meanError"].as_f64().unwrap() <= 0.6,
            "{name}: {}",
            entry["replay"]
        );
    }
}

#[test]
#[ignore = "needs Prometheus"]
fn names_stay_text_in_queries_and_on_the_page() {
    const NAME: &str = "<script>a\".*|(b";
    let recording = Recording::serve(FIRST);
    let mut series = recording.series_of("catalog");
    for value in series.iter_mut().flat_map(|each| each.labels.values_mut()) {
        *value = if value == "app" {
            NAME.to_owned()
        } else {
            value.replace("catalog", NAME)
        };
    }
    let store = recording.store_of(&series);
    let report = recording.run_on(&store.url, &format!("{NAME} -o json"), "");
    assert_eq!(
        report.json()["hpas"][0]["events"][0]["container"],
        json!(NAME)
    );
    let page = recording
        .run_on(&store.url, "-o html --request 1Gi", "")
        .out;
    assert!(page.contains("<svg") && !page.contains("<script"));
}

#[test]
#[ignore = "needs Prometheus"]
fn a_short_retention_is_shown_in_every_format() {
    let recording = Recording::serve(FIRST);
    let until = jiff::Timestamp::from_second(recording.end).unwrap();
    let line = format!(
        "history catalog --prometheus {} --since 14d --until {until}",
        recording.store.url
    );
    let report = run(&format!("{line} -o json")).json();
    let [warning] = list(&report["warnings"]) else {
        panic!("{report}")
    };
    let start = warning
        .as_str()
        .unwrap()
        .split(' ')
        .take(4)
        .collect::<Vec<_>>()
        .join(" ");
    assert!(
        run(&line).err.contains(&start) && run(&format!("{line} -o html")).out.contains(&start)
    );
    assert_eq!(list(&report["hpas"][0]["events"]).len(), 5);
}

#[test]
#[ignore = "needs Prometheus"]
fn a_recording_answers_as_prometheus_does() {
    let [real, recorded] = [Recording::serve(FIRST), Recording::open(FIRST)].map(|recording| {
        let flags = format!("{WITHOUT_MEMGAP} {} -A -o json", recording.objects_flag());
        let advise = format!(
            "advise --prometheus {} {} {flags}",
            recording.store.url,
            recording.window_flags()
        );
        (recording.run(&flags).json(), run(&advise).json())
    });
    for (real, recorded) in list(&real.0["hpas"]).iter().zip(list(&recorded.0["hpas"])) {
        assert_eq!(real, recorded);
    }
    let advice = |report: &Value| -> Vec<Value> {
        let workloads = list(&report["workloads"]).iter();
        let containers = workloads.flat_map(|workload| list(&workload["containers"]));
        containers
            .map(|each| json!([each["advisedRequestBytes"], each["advisedLimitBytes"]]))
            .collect()
    };
    assert_eq!(list(&recorded.0["hpas"]).len(), 22);
    assert_eq!(advice(&real.1), advice(&recorded.1));
}
