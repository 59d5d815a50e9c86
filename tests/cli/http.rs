//! The routes, and what clients that misbehave can do to them.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::thread;

use flate2::read::GzDecoder;

use crate::support::{MIB, Node, Scrape, Server, command, container_cgroup, eventually, repo};

const RSS: &str = "memgap_container_rss_bytes";
const ERRORS: &str = "memgap_scrape_errors_total";
const PROMETHEUS_3: &str = "application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.6,\
    application/openmetrics-text;version=0.0.1;q=0.5,text/plain;version=1.0.0;escaping=allow-utf-8;q=0.4,\
    text/plain;version=0.0.4;q=0.3,*/*;q=0.2";

#[test]
fn the_format_follows_accept() {
    let server = Server::start("--demo");
    for (accept, is_open_metrics) in [
        (PROMETHEUS_3, true),
        (
            "application/openmetrics-text; version=0.0.1,text/plain;version=0.0.4;q=0.5,*/*;q=0.1",
            true,
        ),
        (
            "text/plain;version=0.0.4;q=0.9,application/openmetrics-text;q=0.2",
            false,
        ),
        ("application/openmetrics-text;q=0", false),
        ("*/*", false),
        ("nonsense", false),
    ] {
        let reply = server.get("/metrics", &[("accept", accept)]);
        let expected = if is_open_metrics {
            "application/openmetrics-text; version=1.0.0"
        } else {
            "text/plain; version=0.0.4"
        };
        assert_eq!(
            reply.headers["content-type"],
            format!("{expected}; charset=utf-8"),
            "{accept}"
        );
        assert_eq!(
            reply.text().ends_with("# EOF\n"),
            is_open_metrics,
            "{accept}"
        );
    }
}

#[test]
fn gzip_carries_the_same_series() {
    let server = Server::start("--demo");
    let reply = server.get("/metrics", &[("accept-encoding", "gzip")]);
    let mut text = String::new();
    GzDecoder::new(&reply.body[..])
        .read_to_string(&mut text)
        .unwrap();
    assert!(
        Scrape::parse(&text)
            .samples
            .keys()
            .eq(server.scrape().samples.keys())
    );
}

#[test]
fn a_reply_is_gzipped_only_for_a_client_that_accepts_it() {
    let server = Server::start("--demo");
    for (offers, is_accepted) in [
        ("gzip, deflate, br, zstd", true),
        ("br;q=1.0, GZIP; q=0.8", true),
        ("gzip;q=0.0, identity", false),
        ("identity", false),
        ("", false),
    ] {
        for route in ["/", "/metrics", "/api/v1/node"] {
            let reply = server.get(route, &[("accept-encoding", offers)]);
            let unpacked = std::io::read_to_string(GzDecoder::new(&reply.body[..]));
            assert_eq!(unpacked.is_ok(), is_accepted, "{route} {offers}");
        }
    }
}

#[test]
fn every_route_answers_from_any_folder() {
    let server =
        Server::of(command("serve --demo --web.listen-address localhost:0").current_dir("/"));
    let statuses = [
        "/",
        "/healthz",
        "/readyz",
        "/api/v1/node",
        "/api/v1/ooms",
        "/nothing",
    ]
    .map(|route| server.get(route, &[]).status);
    assert_eq!(statuses, [200, 200, 200, 200, 200, 404]);
}

#[test]
fn sigterm_stops_it_cleanly_even_with_an_idle_connection() {
    let mut server = Server::start("--demo");
    let _idle = TcpStream::connect(&server.address).unwrap();
    server.scrape();
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -TERM {}", server.child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(server.child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_hundred_scrapers_each_get_a_whole_scrape_or_a_503() {
    let node = Node::new(true);
    let server = Server::start(&node.with(&node.populate(100)));
    let replies: Vec<_> = thread::scope(|scope| {
        let scrapers: Vec<_> = (0..100)
            .map(|_| scope.spawn(|| server.get("/metrics", &[])))
            .collect();
        assert_eq!(server.get("/healthz", &[]).status, 200);
        scrapers
            .into_iter()
            .map(|scraper| scraper.join().unwrap())
            .collect()
    });
    assert!(replies.iter().any(|reply| reply.status == 200));
    for reply in replies {
        match reply.status {
            200 => assert_eq!(
                Scrape::parse(reply.text())
                    .all("memgap_container_rss_bytes", &[])
                    .len(),
                100
            ),
            status => assert!(
                status == 503 && reply.text().contains("--web.max-requests"),
                "{status}"
            ),
        }
    }
}

#[test]
fn idle_connections_and_oversized_requests_keep_nobody_out_of_1024_descriptors() {
    let node = Node::new(true);
    let line = format!(
        "ulimit -n 1024; exec \"$0\" serve --web.listen-address 127.0.0.1:0 {}",
        node.with(&node.populate(1250))
    );
    let server = Server::of(
        Command::new("sh")
            .args(["-c", &line, env!("CARGO_BIN_EXE_memgap")])
            .env_remove("NODE_NAME")
            .current_dir(repo("")),
    );
    let _idle: Vec<_> = (0..400)
        .map(|_| TcpStream::connect(&server.address).unwrap())
        .collect();
    assert_eq!(server.get("/healthz", &[]).status, 200);
    // A debug build on a busy machine can run out of time for one scrape.
    eventually("a whole scrape", || {
        server.scrape().all(RSS, &[]).len() == 1250
    });
    if cfg!(target_os = "linux") {
        assert!(server.count("fd") < 280);
    }

    let mut oversized = TcpStream::connect(&server.address).unwrap();
    oversized
        .write_all(format!("GET /metrics HTTP/1.1\r\nx: {}", "x".repeat(20_000)).as_bytes())
        .unwrap();
    let mut start = [0; 12];
    oversized.read_exact(&mut start).unwrap();
    assert_eq!(&start, b"HTTP/1.1 431");
}

/// Opening a pipe that has no writer blocks.
fn make_reads_hang(file: &Path) {
    fs::remove_file(file).unwrap();
    assert!(Command::new("mkfifo").arg(file).status().unwrap().success());
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "counts threads in /proc")]
fn a_read_that_hangs_costs_only_its_cgroup_and_piles_up_no_threads() {
    let node = Node::new(true);
    let flags = node.with(&node.populate(3));
    let stat = node.path(&container_cgroup(2)).join("memory.stat");
    make_reads_hang(&stat);
    let server = Server::start(&flags);

    let scrape = server.scrape();
    assert_eq!(scrape.all(RSS, &[]).len(), 2);
    assert_eq!(scrape.value(RSS, &[("pod", "pod-2")]), None);
    assert_eq!(scrape.value("memgap_scrape_success", &[]), Some(1.0));
    assert_eq!(scrape.value(ERRORS, &[("reason", "timeout")]), Some(1.0));
    server.wait_for_log(&format!("{} hangs", container_cgroup(2)));
    eventually("the recorder goes on", || {
        server.scrape().value("memgap_sample_rounds_total", &[]) > Some(1.0)
    });
    (0..20).for_each(|_| drop(server.scrape()));
    assert!(server.count("task") < 12, "{}", server.count("task"));

    let writer = fs::OpenOptions::new().write(true).open(&stat).unwrap();
    fs::remove_file(&stat).unwrap();
    node.cgroup(&container_cgroup(2), MIB);
    drop(writer);
    eventually("it is back", || server.scrape().all(RSS, &[]).len() == 3);
}

#[test]
fn a_scrape_that_runs_out_of_time_still_has_the_health_series() {
    let node = Node::new(true);
    let flags = node.with(&node.populate(1));
    make_reads_hang(&node.path(&container_cgroup(1)).join("memory.stat"));
    let server = Server::start(&format!("{flags} --sample.interval 0"));
    let hurried = [("x-prometheus-scrape-timeout-seconds", "0.05")];
    let reply = server.get("/metrics", &hurried);
    assert_eq!(reply.status, 200);
    let scrape = Scrape::parse(reply.text());
    assert_eq!(scrape.value("memgap_scrape_success", &[]), Some(0.0));
    assert_eq!(scrape.value(ERRORS, &[("reason", "timeout")]), Some(1.0));
    assert_eq!(scrape.value("memgap_build_info", &[]), Some(1.0));
    assert_eq!(scrape.value(RSS, &[]), None);
}

fn recorded_node(node: &str, flags: &str) -> Scrape {
    let source =
        format!("--path.cgroup recordings/{node}/cgroup -f recordings/{node}/objects.json");
    Server::start(&format!("{source} {flags}")).scrape()
}

fn steady_lines(scrape: &Scrape) -> String {
    let volatile = [
        "memgap_scrape_duration_seconds",
        "memgap_build_info",
        "memgap_sample_rounds_total",
    ];
    let lines = scrape.text.lines();
    let steady = lines.filter(|line| !volatile.iter().any(|name| line.starts_with(name)));
    steady.collect::<Vec<_>>().join("\n")
}

/// After a change that is meant, run with INSTA_UPDATE=always and read the diff.
#[test]
fn a_whole_scrape_is_unchanged() {
    for node in ["v1-cgroupfs", "v2-systemd", "v2-mglru"] {
        insta::assert_snapshot!(node, steady_lines(&recorded_node(node, "")));
    }
}

/// The name and the group of each metric in the manual that starts with `prefix`.
fn documented(prefix: &str) -> Vec<(String, String)> {
    let page = fs::read_to_string(repo("docs/metrics.md")).unwrap();
    let rows = page
        .lines()
        .filter(|row| row.starts_with(&format!("| `{prefix}")));
    rows.map(|row| {
        let cells: Vec<&str> = row
            .split('|')
            .map(|cell| cell.trim_matches([' ', '`']))
            .collect();
        (
            cells[1].split('{').next().unwrap().to_owned(),
            cells[2].to_owned(),
        )
    })
    .collect()
}

#[test]
fn the_demo_is_the_v2_node_labelled_as_a_recording_and_has_every_metric() {
    let demo = Server::start("--demo").scrape();
    assert_eq!(
        steady_lines(&demo),
        steady_lines(&recorded_node("v2-systemd", ""))
            .replace("source=\"files\"", "source=\"recording\"")
    );
    let names = ["memgap_container_", "memgap_pod_", "memgap_node_"]
        .map(documented)
        .concat();
    assert!(names.len() > 30);
    for (name, _) in names {
        // No pod on that node was evicted, or has pod-level resources, or both a limit and leftover tmpfs.
        assert_eq!(
            demo.all(&name, &[]).is_empty(),
            name == "memgap_pod_level_limit_bytes"
                || name == "memgap_pod_evictions_total"
                || name == "memgap_pod_unreclaimable_limit_ratio",
            "{name}"
        );
    }
}

#[test]
fn each_group_of_metrics_can_be_left_out_and_takes_only_what_the_manual_says() {
    let names = |flags: &str| -> BTreeSet<String> {
        let series = recorded_node("v2-systemd", flags).samples.into_keys();
        series
            .map(|each| each.split('{').next().unwrap().to_owned())
            .collect()
    };
    let all = names("");
    for group in ["ratios", "details", "pressure", "recent", "oom-details"] {
        let in_group = documented("memgap_container_")
            .into_iter()
            .filter(|(_, each)| each == group);
        let expected: BTreeSet<String> = in_group.map(|(name, _)| name).collect();
        assert!(!expected.is_empty());
        assert_eq!(&all - &names(&format!("--metrics.omit {group}")), expected);
    }
    let lean = recorded_node("v2-systemd", "--metrics.lean");
    let of_one = lean
        .samples
        .keys()
        .filter(|series| series.starts_with("memgap_container_") && series.contains("oom-once"));
    assert!((10..=16).contains(&of_one.count()));
}
