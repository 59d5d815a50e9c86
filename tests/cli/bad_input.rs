//! Mistakes at the start, each of which must get one message with the cause and the fix.

use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::thread;

use tempfile::NamedTempFile;

use crate::support::{Server, command, finish, pod, run, run_with};

#[test]
fn a_wrong_cgroup_path() {
    run("serve --path.cgroup /no/such/folder").fails_with(&[
        "/no/such/folder",
        "No such file",
        "--path.cgroup",
    ]);
    run("serve --path.cgroup src").fails_with(&["neither cgroup.controllers", "/sys/fs/cgroup"]);
}

#[test]
fn an_unusable_kubeconfig() {
    let serve = "serve --node-name n1 --path.cgroup recordings/v2-systemd/cgroup";
    run(&format!("{serve} --kubeconfig /no/such/file")).fails_with(&[
        "/no/such/file",
        "No such file",
        "--kubeconfig",
    ]);
    run(&format!("{serve} --kubeconfig Cargo.toml")).fails_with(&["Cargo.toml", "--kubeconfig"]);
    run(serve).fails_with(&["~/.kube/config"]);
}

#[test]
fn a_pod_with_no_node_name() {
    let mut serve = command("serve --path.cgroup recordings/v2-systemd/cgroup");
    finish(
        serve
            .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
            .env("NODE_NAME", ""),
        "",
    )
    .fails_with(&["NODE_NAME", "spec.nodeName"]);
}

#[test]
fn a_busy_port() {
    let first = Server::start("--demo");
    run(&format!(
        "serve --demo --web.listen-address {}",
        first.address
    ))
    .fails_with(&[&first.address, "in use", "--web.listen-address"]);
}

#[test]
fn wrong_usage_exits_with_2() {
    for line in [
        "serve --web.listen-address 10078",
        "serve --demo -f x",
        "serve --eviction-threshold 100m",
        "node --demo --fit 3GB",
        "node --provider eks --capacity 8Gi",
        "explain --usage 1Gi",
        "top --demo -l =x",
        "top -f x --exporter x",
    ] {
        assert_eq!(run(line).status, 2, "{line}");
    }
}

#[test]
fn a_malformed_file() {
    let serve = "serve --path.cgroup recordings/v2-systemd/cgroup -f";
    run(&format!("{serve} missing.yaml")).fails_with(&["missing.yaml", "No such file"]);
    let given = |text: &str| run_with(&format!("{serve} -"), text);
    given("{\"kind\": \"Pod\", ").fails_with(&["standard input", "line 1", "JSON or YAML"]);
    given("NAME  READY\nweb   1/1\n").fails_with(&["plain text", "kubectl get -o yaml"]);
    given("").fails_with(&["no Kubernetes object", "kubectl get"]);
    given(&pod(1).to_string().replace("20Mi", "20mb")).fails_with(&[
        "pod-1",
        "requests.memory",
        "20mb",
        "512Mi",
    ]);
    given(&format!(
        "{}{}",
        pod(1),
        pod(2).to_string().replace("n1", "n2")
    ))
    .fails_with(&["2 nodes", "--node-name"]);
}

#[test]
fn errors_are_json_when_logs_are() {
    let failure = run("serve --path.cgroup /no/such/folder --log.format json");
    let line: serde_json::Value = serde_json::from_str(&failure.err).unwrap();
    assert!(
        line["level"] == "ERROR"
            && line["message"]
                .as_str()
                .unwrap()
                .contains("/no/such/folder")
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let huge = NamedTempFile::new().unwrap();
    File::create(huge.path()).unwrap().set_len(9 << 30).unwrap();
    run(&format!("explain -f {}", huge.path().display())).fails_with(&["limit of 8 GiB"]);
    run_with("explain -f -", "[".repeat(100_000)).fails_with(&["nested more than 100 deep"]);
    run_with(
        "explain -f -",
        (0..200)
            .map(|depth| format!("{}a:\n", " ".repeat(depth)))
            .collect::<String>(),
    )
    .fails_with(&["nested more than 100 deep"]);
    let level = |n: u32| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    run_with(
        "explain -f -",
        format!("a0: &a0 [x]\n{}", (1..30).map(level).collect::<String>()),
    )
    .fails_with(&["aliases"]);
}

/// Answers one request with `start` and then `filler` for as long as the client reads.
fn stand_in(start: &'static str, filler: &'static [u8]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        assert!(client.read(&mut [0; 4096]).unwrap() > 0);
        client.write_all(start.as_bytes()).unwrap();
        while !filler.is_empty() && client.write_all(filler).is_ok() {}
    });
    address
}

#[test]
fn an_exporter_that_is_not_one() {
    let ask = |address: String| run(&format!("top --exporter {address}"));
    ask(stand_in("HTTP/1.1 200 OK\r\n\r\n", &[b' '; 65536])).fails_with(&["limit of 32 MiB"]);
    ask(stand_in("HTTP/1.1 200 OK\r\n\r\n{}", b"")).fails_with(&["not that of `memgap serve`"]);
    ask(stand_in("HTTP/1.1 404 Not Found\r\n\r\n\x1b[2Jgone", b""))
        .fails_with(&["404", "\\u{1b}[2Jgone"]);
}
