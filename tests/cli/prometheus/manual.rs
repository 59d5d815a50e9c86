//! The manual's line for each kind of store, run by a shell. A stand-in on loopback takes the place of its host.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use tempfile::TempDir;

use super::Front;
use crate::advise::made_up::{Samples, WINDOW};
use crate::api_server::ApiServer;
use crate::support::{finish, repo};

#[test]
#[ignore = "needs Prometheus"]
fn each_line_reaches_the_query_api_with_its_credentials() {
    let mut samples = Samples::default();
    samples.app("web").rss(|_| 400.0).set(2048, 4096);
    let store = samples.serve();
    let programs = TempDir::new().unwrap();
    symlink(env!("CARGO_BIN_EXE_memgap"), programs.path().join("memgap")).unwrap();
    for name in ["gcloud", "az", "oc"] {
        let path = programs.path().join(name);
        fs::write(&path, format!("#!/bin/sh\necho from-{name}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).unwrap();
    }
    let manual = fs::read_to_string(repo("docs/prometheus.md")).unwrap();

    for (name, front, header, start) in [
        (
            "GKE",
            Some(Front::Google),
            "authorization",
            "Bearer from-gcloud",
        ),
        (
            "EKS",
            None,
            "authorization",
            "AWS4-HMAC-SHA256 Credential=KEY/",
        ),
        ("AKS", Some(Front::Azure), "authorization", "Bearer from-az"),
        (
            "Grafana Cloud",
            None,
            "authorization",
            "Basic VVNFUjpUT0tFTg==",
        ),
        ("Mimir", None, "x-scope-orgid", "TENANT"),
        (
            "Thanos",
            Some(Front::ThanosFrontend),
            "user-agent",
            "memgap/",
        ),
        ("OpenShift", None, "authorization", "Bearer from-oc"),
    ] {
        let mut lines = manual
            .lines()
            .skip_while(|line| *line != format!("# {name}"));
        let line = lines.nth(1).unwrap();
        let url = line.split(' ').nth(3).unwrap();
        let rest = url.split_once("://").unwrap().1;
        let (user, rest) = rest.split_at(rest.find('@').map_or(0, |at| at + 1));
        let path = rest.find('/').map_or("", |at| &rest[at..]);

        let stand_in = ApiServer::start();
        let behind = front.map_or(store.url.clone(), |front| front.before(&store));
        stand_in.proxy(
            &format!("/host{path}"),
            behind.trim_start_matches("http://"),
        );
        let local = format!("http://{user}{}/host{path}", stand_in.address);
        // The samples have no cluster.
        let line = line.replacen(url, &local, 1).replace("=CLUSTER", "!=other");
        let mut shell = Command::new("/bin/bash");
        shell
            .args(["-c", &format!("{line} {WINDOW} -o json")])
            .env_clear();
        shell.env("PATH", programs.path()).envs([
            ("HOME", "/nonexistent"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_REGION", "eu-west-1"),
            ("AWS_ACCESS_KEY_ID", "KEY"),
            ("AWS_SECRET_ACCESS_KEY", "SECRET"),
        ]);
        let report = finish(&mut shell, "").json();
        assert_eq!(
            report["workloads"][0]["workloadKind"], "StatefulSet",
            "{name}"
        );
        for request in stand_in.requests() {
            assert!(request.header(header).unwrap().starts_with(start), "{name}");
        }
    }
}
