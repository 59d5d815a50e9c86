//! The formats, and what each does with hostile names.

use serde_json::Value;

use super::made_up::{Samples, advise, patch_objects};
use crate::support::run;

#[test]
fn the_demo_gives_the_same_advice_in_every_format() {
    let report = run("advise --demo -o json").json();
    let yaml: Value = serde_saphyr::from_str(&run("advise --demo -o yaml").out).unwrap();
    assert_eq!(
        yaml["workloads"][0]["containers"],
        report["workloads"][0]["containers"]
    );

    let workloads = report["workloads"].as_array().unwrap();
    let containers = workloads
        .iter()
        .flat_map(|each| each["containers"].as_array().unwrap());
    let requests: Vec<String> = containers
        .map(|each| each["advisedRequestBytes"].to_string())
        .collect();
    let csv = run("advise --demo -o csv").out;
    let rows = csv::Reader::from_reader(csv.as_bytes()).into_records();
    let column: Vec<String> = rows.map(|row| row.unwrap()[5].to_owned()).collect();
    assert_eq!(column, requests);

    let page = run("advise --demo -o html").out;
    assert_eq!(page.matches("<section").count(), workloads.len());
    assert_eq!(page.matches("<figure").count(), requests.len());
    assert!(!page.contains("<script") && !page.contains("src="));
    let wide = run("advise --demo -o wide").out.to_lowercase();
    assert_eq!(wide.matches("back-test").count(), workloads.len());
}

#[test]
fn wrong_arguments_are_refused_with_the_fix() {
    run("advise").fails_with(&["--prometheus URL", "--demo"]);
    run("advise --demo catalogue").fails_with(&["no workload catalogue", "catalog"]);
    run("advise --demo other/catalog").fails_with(&["no workload other/catalog"]);
    run("advise --demo shop/catalog").says("Deployment shop/catalog");
    run("advise --demo -n shpo").says("Check --namespace");
    assert_eq!(
        run("advise --demo --headroom 1.5")
            .says("whole percentage")
            .status,
        2
    );
}

#[test]
fn names_stay_text() {
    let mut samples = Samples::default();
    for name in ["=1+1", "1e3", "<i>\"}|.*"] {
        samples.app(name).rss(|_| 400.0).set(1024, 2048);
    }
    let store = samples.record();
    let csv = advise(&store, "-o csv", &[]).out;
    assert!(csv.contains(",'=1+1,") && csv.contains(",'1e3,"), "{csv}");
    let page = advise(&store, "-o html", &[]).out;
    assert!(page.contains("=1+1") && !page.contains("<i>"));
    let patch = patch_objects(&advise(&store, "1e3 -o patch", &[]));
    assert_eq!(patch[0]["metadata"]["name"], "1e3");
    let one = advise(&store, "<i>\"}|.* -o json", &[]).json();
    assert_eq!(one["workloads"].as_array().unwrap().len(), 1);
}
