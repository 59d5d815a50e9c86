//! Scaling at the very start of an HPA's life, and at either end of the window.

use serde_json::Value;

use super::recording::{FIRST, Recording, Series, events, hpa, list, second};
use super::stores::entry;

fn keep_the_hpa_only_after(second: f64, series: &mut [Series]) {
    for each in series {
        if each.name().starts_with("kube_horizontalpodautoscaler") {
            each.samples.retain(|sample| sample.0 > second);
        }
    }
}

#[test]
fn what_a_new_hpa_does_in_its_first_sync_is_told() {
    let recording = Recording::open(FIRST);
    for (name, expected) in [
        ("cart", "3>4 usage cpu"),
        ("media-twin", "3>4 bounds_changed"),
    ] {
        let first_sync = recording.scales(name)[0].second;
        // A scrape may or may not see an HPA between its creation and its first sync.
        for first_seen in [0.0, first_sync] {
            let mut series = recording.series_of(name);
            keep_the_hpa_only_after(first_seen, &mut series);
            let found = entry(&recording, &series, "");
            assert_eq!(events(&found)[0], expected, "{name}");
            let late = second(&found["events"][0]["time"]) as f64 - first_sync;
            assert!((-1.0..32.0).contains(&late), "{name}: {late}");
        }
    }
    recording
        .run("media-twin")
        .says("the HPA was new, and its minReplicas was 4");
}

#[test]
fn scaling_from_before_there_was_an_hpa_is_not_its_story() {
    let recording = Recording::open(FIRST);
    let mut series = recording.series_of("catalog");
    // It scaled from 5 to 6 at second 746, to 7 at second 911, and to 8 at second 1,016.
    keep_the_hpa_only_after((recording.start + 960) as f64, &mut series);
    assert_eq!(
        events(&entry(&recording, &series, "")),
        ["7>8 usage memory app cache"]
    );
}

#[test]
fn a_windows_first_scrape_can_show_an_event() {
    let mut recording = Recording::open(FIRST);
    let whole = recording.run("catalog -o json").json();
    let event = list(&whole["hpas"][0]["events"]).last().unwrap();
    let shown = second(&event["time"]);
    for seconds_before in [0, 10, 20, 29] {
        recording.start = shown - seconds_before;
        let report = recording.run("catalog -o json").json();
        let found = hpa(&report, "catalog");
        assert_eq!(events(found), ["7>8 usage memory app cache"]);
        let verdict = found["verdict"][0].as_str().unwrap();
        assert!(verdict.contains("between 7 and 8 replicas"), "{verdict}");
    }
    recording.start = shown + 1;
    let later = recording.run("catalog -o json").json();
    assert_eq!(events(hpa(&later, "catalog")), [""; 0]);
}

#[test]
fn a_window_has_the_events_up_to_its_end_and_none_after() {
    let mut recording = Recording::open(FIRST);
    let whole = recording.run("catalog -o json").json();
    let all = events(hpa(&whole, "catalog"));
    let last = list(&whole["hpas"][0]["events"]).last().unwrap();
    let shown = second(&last["time"]);
    // Each time, the last step falls at another distance from the end.
    for _ in 0..3 {
        recording.start -= 5;
        for (end, count) in [(shown, all.len()), (shown - 1, all.len() - 1)] {
            recording.end = end;
            let report = recording.run("catalog -o json").json();
            assert_eq!(events(hpa(&report, "catalog")), all[..count]);
        }
    }
}

#[test]
fn coarse_steps_lose_no_event_of_a_new_hpa() {
    let mut recording = Recording::open(FIRST);
    let changes = |entry: &Value| -> Vec<[Value; 3]> {
        let all = list(&entry["events"]).iter();
        all.map(|event| ["time", "from", "to"].map(|key| event[key].clone()))
            .collect()
    };
    let expected = changes(&recording.run("cart -o json").json()["hpas"][0]);
    let mut series = recording.series_of("cart");
    // One old sample makes the store cover twenty days.
    recording.start -= 20 * 86_400;
    let old = series
        .iter_mut()
        .find(|each| each.name().ends_with("spec_max_replicas"))
        .unwrap();
    old.samples.insert(0, (recording.start as f64, 12.0));
    let store = recording.store_of(&series);

    // Each time, the steps fall at other moments of the HPA's first minutes.
    for _ in 0..4 {
        recording.start -= 70;
        let report = recording.run_on(&store.url, "-o json", "").json();
        assert_eq!(report["hpas"][0]["resolutionSeconds"], 300);
        assert_eq!(changes(&report["hpas"][0]), expected);
    }
}

#[test]
fn scaling_before_an_hpas_first_sync_is_from_outside() {
    let recording = Recording::open(FIRST);
    let [scaled, first_sync] = [200, 300].map(|second| (recording.start + second) as f64);
    let change = |series: Series| match series.name() {
        "kube_deployment_spec_replicas" => {
            series.with_values(|second, value| if second < scaled { 4.0 } else { value })
        }
        name if name.starts_with("kube_horizontalpodautoscaler_status") => {
            series.with_values(|second, value| if second < first_sync { 0.0 } else { value })
        }
        _ => series,
    };
    let series: Vec<Series> = recording
        .series_of("catalog")
        .into_iter()
        .map(change)
        .collect();
    assert_eq!(events(&entry(&recording, &series, ""))[0], "4>3 outside");
}
