//! The figures and causes that it gives for real programs, which start slowly, restart, and differ from pod to pod.

use super::recording::{events, hpa, list};
use crate::prometheus::Store;
use crate::support::{MIB, run};

#[test]
#[ignore = "needs Prometheus"]
fn the_figures_are_ones_that_a_pod_had_and_the_causes_are_the_true_ones() {
    let store = Store::of_archive("recordings/real-programs/tsdb.tar.gz");
    let window = "--since 2026-12-29T14:25:00Z --until 2026-12-29T15:23:00Z";
    let report = run(&format!(
        "history -n shop --prometheus {} {window} -o json",
        store.url
    ))
    .json();

    // Its JVMs settled at 155Mi to 223Mi.
    let orders = hpa(&report, "orders");
    for key in ["usualBytes", "fixedBytes"] {
        let size = orders["memory"][0][key].as_u64().unwrap() / MIB;
        assert!((155..=223).contains(&size), "{key}: {size}");
    }
    // The request and the target changed together, and the target alone would have done it.
    assert_eq!(
        events(orders),
        [
            "1>2 usage memory app rss",
            "2>3 usage memory app rss",
            "3>2 target_changed memory",
            "2>1 target_changed memory"
        ]
    );
    let first = orders["events"][0]["reason"].as_str().unwrap();
    assert!(!first.contains("grew"), "it had only just started: {first}");

    // It restarted four minutes before, and holds about 75Mi at rest.
    let reason = list(&hpa(&report, "web")["events"])[0]["reason"]
        .as_str()
        .unwrap();
    let (_, from) = reason.split_once("grew from ").unwrap();
    let base: f64 = from.split_once("Mi").unwrap().0.parse().unwrap();
    assert!((72.0..78.0).contains(&base), "{reason}");
}
