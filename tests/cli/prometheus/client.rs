use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use super::front::Front;
use super::store::{Store, succeed};
use crate::advise::made_up::{HOURS, Samples, WINDOW, advise};
use crate::api_server::{ApiServer, Fault};
use crate::support::{MIB, Run, command, finish, run};

const EMPTY: &str = r#""data":{"resultType":"matrix","result":[]}"#;

pub fn one_workload() -> Samples {
    let mut samples = Samples::default();
    let usage = |hour| if hour == 100.0 { 900.0 } else { 400.0 };
    samples.app("web").rss(usage).set(2048, 4096);
    samples
}

/// Only one sample of `one_workload` has it.
#[track_caller]
pub fn assert_has_the_spike(report: &Value) {
    let container = &report["workloads"][0]["containers"][0];
    assert_eq!(container["peakWorkingSetBytes"], 900 * MIB);
}

/// Passes `/front` on to the store.
fn in_front_of(store: &Store) -> ApiServer {
    let front = ApiServer::start();
    front.proxy("/front", store.url.trim_start_matches("http://"));
    front
}

fn through(front: &ApiServer, flags: &str) -> Run {
    run(&format!(
        "advise --prometheus {}/front {WINDOW} -o json {flags}",
        front.url()
    ))
}

#[test]
fn what_is_not_an_answer_is_a_message_with_the_fix() {
    let bad_data = r#"{"status":"error","errorType":"bad_data","error":"1:9: parse error"}"#;
    for (status, body, texts) in [
        (401, "Unauthorized", ["401", "--prometheus-token-file"]),
        (401, "no org id\n", ["tenant", "X-Scope-OrgID"]),
        (403, "", ["403", "--prometheus-header"]),
        (
            200,
            "<!DOCTYPE html><title>Sign in</title>",
            ["login page", "query API"],
        ),
        (
            403,
            r#"{"error":{"code":403,"message":"Permission monitoring.timeSeries.list denied.","status":"PERMISSION_DENIED"}}"#,
            [
                "403 Forbidden: Permission monitoring.timeSeries.list denied. Give",
                "credentials",
            ],
        ),
        (302, "", ["redirects", "login page"]),
        (404, "404 page not found", ["404", "/prometheus"]),
        (
            200,
            r#"{"status":"success"}"#,
            ["not that of the query API", "data"],
        ),
        (
            200,
            r#"{"status":"succ"#,
            ["not that of the query API", "path"],
        ),
        (
            400,
            bad_data,
            ["400 Bad Request: 1:9: parse error", "--prometheus-selector"],
        ),
    ] {
        let front = ApiServer::start();
        front.fail("/front", Fault::Reply(status, body.to_owned()));
        through(&front, "").fails_with(&texts);
        // Asking again would not help. Which of the first queries are sent before one fails is a race.
        let requests = front.requests_for("/front");
        let distinct: BTreeSet<_> = requests.iter().map(|each| &each.target).collect();
        assert!(!requests.is_empty());
        assert_eq!(distinct.len(), requests.len(), "{status} {body}");
    }
}

#[test]
fn wrong_flags_are_refused_before_any_query() {
    let folder = TempDir::new().unwrap();
    let (empty, text) = (folder.path().join("empty"), folder.path().join("text"));
    fs::write(&empty, "\n").unwrap();
    fs::write(&text, "two\nlines").unwrap();
    let (empty, text) = (empty.display(), text.display());
    let front = ApiServer::start();
    for (flags, status, message) in [
        ("--prometheus-header secret".to_owned(), 2, "'Name: value'"),
        ("--prometheus-selector a}".to_owned(), 2, "label matchers"),
        (
            format!("--prometheus-token-file {empty}"),
            1,
            "holds no token",
        ),
        (
            format!("--prometheus-token-file {text}"),
            1,
            "holds no token",
        ),
        (format!("--prometheus-ca-file {text}"), 1, "PEM format"),
        (
            format!("--prometheus-ca-file {text}.gone"),
            1,
            "cannot read",
        ),
        (
            "--prometheus-token-file secret".to_owned(),
            1,
            "cannot read the file that --prometheus-token-file",
        ),
        ("--since yesterday".to_owned(), 2, "such as 90m or 7d"),
        (
            "--since 2099-01-01T00:00:00Z".to_owned(),
            2,
            "must be before",
        ),
        ("--since 5y".to_owned(), 2, "400 days"),
    ] {
        let result = run(&format!("advise --prometheus {} {flags}", front.url()));
        assert_eq!(result.says(message).status, status, "{result:?}");
        assert!(!result.err.contains("secret"));
    }
    assert_eq!(front.requests().len(), 0);
}

#[test]
fn a_url_gets_its_own_credentials_and_never_the_kubeconfigs() {
    let (api, front) = (ApiServer::start(), ApiServer::start());
    front.reply(
        "/api/v1/query",
        &format!(r#"{{"status":"success",{EMPTY}}}"#),
    );
    let folder = TempDir::new().unwrap();
    let token = folder.path().join("token");
    fs::write(&token, "\u{feff}s3cret\r\n").unwrap();
    let with_token = format!(
        "{} --prometheus-token-file {}",
        front.url(),
        token.display()
    );
    for (flags, authorization) in [
        (front.url(), None),
        (with_token, Some("Bearer s3cret")),
        (
            format!("me:s3cret@{}", front.address),
            Some("Basic bWU6czNjcmV0"),
        ),
    ] {
        let result = api.run(&format!(
            "advise --prometheus-header X-Scope-OrgID:a --prometheus {flags}"
        ));
        result.fails_with(&[
            "has no container_memory_working_set_bytes",
            "/metrics/cadvisor",
        ]);
        assert!(!result.err.contains("s3cret"));
        let request = front.requests().pop().unwrap();
        assert_eq!(request.header("authorization"), authorization);
        assert_eq!(request.header("x-scope-orgid"), Some("a"));
        assert_eq!(request.parameter("partial_response"), "false");
    }
    assert!(
        api.requests()
            .iter()
            .all(|request| request.header("authorization").is_some())
    );
}

#[test]
#[ignore = "needs Prometheus"]
fn a_busy_store_is_asked_again_but_not_for_ever() {
    let store = one_workload().serve();
    let front = in_front_of(&store);
    front.fail_times("container_memory_rss", 2, Fault::Unavailable);
    front.fail_times("container_memory_cache", 1, Fault::BreakOff);
    front.fail_times("kube_pod_owner", 1, Fault::TooManyRequests(1));
    assert_has_the_spike(&through(&front, "").json());

    front.fail(
        "container_memory_rss",
        Fault::Reply(502, "<html>Bad Gateway</html>".to_owned()),
    );
    through(&front, "").fails_with(&["it answered 502 Bad Gateway.", "four times"]);
}

#[test]
#[ignore = "needs Prometheus"]
fn a_query_with_too_many_samples_is_split_and_keeps_its_peak() {
    let samples = one_workload();
    let lenient = samples.serve();
    let strict = samples.serve_with(&["--query.max-samples=200"]);
    let fronts = [in_front_of(&strict), in_front_of(&lenient)];
    for front in &fronts {
        assert_has_the_spike(&through(front, "").json());
    }
    assert!(fronts[0].requests().len() > fronts[1].requests().len());
    let hopeless = samples.serve_with(&["--query.max-samples=1"]);
    advise(&hopeless, "", &[]).fails_with(&["too large", "shorter --since"]);
}

#[test]
#[ignore = "needs Prometheus"]
fn a_store_that_rounds_ranges_or_refuses_some_gives_the_same_advice() {
    let mut samples = one_workload();
    // It shows only in the last minutes, which rounding would cut off.
    let late = |hour| {
        if hour > HOURS as f64 - 2.5 {
            900.0
        } else {
            200.0
        }
    };
    samples.app("grown").rss(late).set(1024, 1024);
    let store = samples.serve();
    let advice = |url: &str| {
        let window = "--since 2026-01-06T00:00:00Z --until 2026-01-08T22:47:13Z";
        let mut memgap = command(&format!("advise --prometheus {url} {window} -o json"));
        // Plain HTTP needs no certificates.
        memgap
            .env("SSL_CERT_FILE", "/dev/null")
            .env("SSL_CERT_DIR", "/nonexistent");
        finish(&mut memgap, "").json()["workloads"].take()
    };
    let plain = advice(&store.url);
    assert_eq!(plain.as_array().unwrap().len(), 2);
    for front in [Front::ThanosFrontend, Front::ThanosLimit, Front::Google] {
        assert_eq!(advice(&front.before(&store)), plain, "{front:?}");
    }
}

#[test]
#[ignore = "needs Prometheus"]
fn warnings_partial_answers_and_a_short_retention_are_shown() {
    let store = one_workload().serve();
    let front = in_front_of(&store);
    let warned = format!(r#"{{"status":"success",{EMPTY},"warnings":["store b is down"]}}"#);
    front.reply("restarts_total", &warned);
    front.reply(
        "container_memory_rss",
        &format!(r#"{{"status":"success","isPartial":true,{EMPTY}}}"#),
    );
    let line = format!(
        "advise --prometheus {}/front --until 2026-01-09T00:00:00Z -o json",
        front.url()
    );
    let result = run(&line);
    let warnings = result.json()["warnings"].to_string();
    for text in [
        "store b is down",
        "partial answer",
        "of the 14d asked for, from 2026-01-01T00:00:00Z",
    ] {
        assert_eq!(
            result.err.matches(text).count(),
            1,
            "{text}: {}",
            result.err
        );
        assert!(warnings.contains(text));
    }
}

#[test]
#[ignore = "needs Prometheus"]
fn several_clusters_are_refused_until_one_is_chosen() {
    let mut samples = Samples::default();
    for (cluster, size) in [("east", 400), ("west", 3000)] {
        let pod = format!("cluster={cluster:?},pod=\"web-0\"");
        samples.owned("pod", &pod, ("StatefulSet", "web"), 0..HOURS * 60);
        let labels = format!("{pod},container=\"app\"");
        samples.add(
            "container_memory_working_set_bytes",
            &labels,
            0..HOURS * 60,
            |_| (size * MIB) as f64,
        );
    }
    let store = samples.serve();
    advise(&store, "", &[])
        .fails_with(&["east, west", r#"--prometheus-selector 'cluster="east"'"#]);
    let report = advise(&store, "--prometheus-selector cluster=east -o json", &[]).json();
    let container = &report["workloads"][0]["containers"][0];
    assert_eq!(container["peakWorkingSetBytes"], 400 * MIB);
}

#[test]
#[ignore = "needs Prometheus"]
fn usage_without_owners_says_what_to_scrape() {
    let mut samples = Samples::default();
    samples
        .container("web-0", "app", 0..HOURS * 60)
        .rss(|_| 400.0);
    advise(&samples.serve(), "", &[]).fails_with(&["kube_pod_owner", "kube-state-metrics"]);
}

#[test]
#[ignore = "needs Prometheus"]
fn a_private_ca_is_trusted_only_when_it_is_given() {
    let folder = TempDir::new().unwrap();
    let new_key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    for arguments in [
        "-subj /CN=ca -keyout ca.key -out ca.crt",
        "-subj /CN=store -keyout store.key -out store.crt -CA ca.crt -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let words = new_key.split(' ').chain(arguments.split_whitespace());
        succeed(Command::new("openssl").args(words).current_dir(&folder));
    }
    let config = folder.path().join("web.yaml");
    fs::write(
        &config,
        "tls_server_config: {cert_file: store.crt, key_file: store.key}",
    )
    .unwrap();
    let mut store =
        one_workload().serve_with(&[&format!("--web.config.file={}", config.display())]);
    store.url = store.url.replace("http:", "https:");

    advise(&store, "", &[]).fails_with(&["certificate", "--prometheus-ca-file"]);
    let flags = format!(
        "--prometheus-ca-file {}/ca.crt -o json",
        folder.path().display()
    );
    assert_has_the_spike(&advise(&store, &flags, &[]).json());
}
