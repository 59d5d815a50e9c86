//! The demo's week, against what recordings/real-programs says of its programs.

use serde_json::Value;

use crate::support::{MIB, run};

#[test]
fn the_advice_fits_what_the_real_programs_did() {
    let report = run("advise --demo -n real -o json").json();
    let workloads = report["workloads"].as_array().unwrap();
    let of = |name: &str| -> &Value {
        let mut all = workloads.iter();
        all.find(|each| each["workload"] == name).unwrap()
    };
    let mib = |name, key: &str| of(name)["containers"][0][key].as_u64().unwrap() / MIB;

    // Stretching repeats no death.
    for (name, kills) in [("redis", 1), ("web", 2), ("orders", 0), ("postgres", 0)] {
        assert_eq!(of(name)["containers"][0]["oomKills"], kills, "{name}");
        assert_eq!(of(name)["confidence"], "high", "{name}");
    }
    // A snapshot can copy all of the 100Mi that Redis holds.
    assert!(mib("redis", "advisedLimitBytes") > 200);
    // PostgreSQL may touch all of shared_buffers.
    assert!((256..512).contains(&mib("postgres", "advisedRequestBytes")));
    // With no heap flag, the JVM's heap follows its limit.
    assert_eq!(mib("search", "advisedLimitBytes"), 1024);
    assert!(mib("search", "advisedRequestBytes") < 512);
    // Each JVM keeps up to 223Mi, and the HPA must let go of them.
    let target = &of("orders")["hpa"]["advisedMetrics"][0]["resource"]["target"];
    let percent = target["averageUtilization"].as_u64().unwrap();
    assert!(percent * mib("orders", "advisedRequestBytes") / 100 > 223);
}

#[test]
fn it_says_that_the_week_is_stretched_and_finds_nothing_that_never_happened() {
    let report = run("advise --demo -o wide");
    report.says("stretched over a week").says("evicted 1 time");
    // web's pods are alike, though a spike killed one just before the end.
    for never in ["leak", "usually holds"] {
        assert!(!report.out.contains(never), "{}", report.out);
    }
    run("advise --demo redis -o html").says("stretched over a week");
}

#[test]
fn a_name_is_looked_for_in_both_recordings() {
    run("advise --demo orders")
        .says("Deployment real/orders")
        .says("Deployment shop/orders");
    run("advise --demo postgre").fails_with(&["no workload postgre", "There are "]);
    run("advise --demo shop/redis").fails_with(&["no workload shop/redis"]);
}
