//! `oom` and `advise` judge a run's growth alike, and give a container one remedy.

use serde_json::Value;

use crate::made_up_past::{Container, DAY, HOUR, Life, MINUTE, Past, Pod, UNTIL_END};
use crate::prometheus::Store;
use crate::support::{MIB, run};

const DELAYS: &str = "a higher limit only delays";
const RAISE: &str = "raise the limit";

fn store_of(limit: u64, lives: Vec<Life>) -> Store {
    let app = Container::app(limit / 2, limit, lives);
    Past::of([Pod::new("mailer-0", "StatefulSet/mailer", [app]).scraped_each(60)]).store()
}

fn report(command: &str, store: &Store) -> Value {
    let url = &store.url;
    run(&format!("{command} --prometheus {url} {UNTIL_END} -o json")).json()
}

/// Whether it has the warning against a higher limit, and whether it has the call for one.
fn remedies(report: &Value) -> (bool, bool) {
    let text = report.to_string().to_lowercase();
    (text.contains(DELAYS), text.contains(RAISE))
}

fn leak(age: f64) -> f64 {
    112.0 + age / 6.0
}

#[test]
fn a_fast_leak_is_a_leak_with_its_rate_for_both_commands() {
    let store = store_of(512, Life::killed_each(40 * MINUTE, -DAY, leak));
    let oom = report("oom", &store);
    let newest = &oom["ooms"][0];
    let cause = newest["cause"].as_str().unwrap();
    let mib_a_minute = newest["bytesPerSecond"].as_f64().unwrap() * 60.0 / MIB as f64;
    assert_eq!(mib_a_minute.round(), 10.0, "{cause}");
    assert!(cause.contains("Mi a minute"), "{cause}");
    assert!(newest["remedy"].as_str().unwrap().contains("a leak"));
    assert!(report("advise", &store).to_string().contains("a leak"));

    // The oldest kills come without samples, and so with no shape of their own.
    let oldest = oom["ooms"].as_array().unwrap().last().unwrap();
    assert_eq!(oldest["shape"], "unknown");
    assert_eq!(remedies(&oom), (true, false));
}

#[test]
fn a_leaking_container_that_is_near_its_limit_again_is_not_told_to_raise_it() {
    let store = store_of(512, Life::killed_each(40 * MINUTE, -119 * MINUTE, leak));
    let oom = report("oom", &store);
    assert_eq!(oom["atRisk"][0]["container"], "app", "{oom:#}");
    assert_eq!(remedies(&oom), (true, false));
}

#[test]
fn a_warm_up_that_slows_over_hours_is_no_leak() {
    let warm_up = |age: f64| 343.0 - 143.0 * (-age / (31.5 * HOUR as f64)).exp();
    let store = store_of(256, Life::killed_each(15 * HOUR, -2 * DAY, warm_up));
    assert_eq!(remedies(&report("oom", &store)), (false, true));
}
