//! No error and no log line repeats a password, a token or a key, wherever it was put.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::api_server::ApiServer;
use crate::support::{Run, command, finish, run_with};

const SECRET: &str = "hunter2";

#[track_caller]
fn assert_keeps_it(failure: &Run, hint: &str) {
    assert_ne!(failure.status, 0, "{failure:?}");
    let all = format!("{}{}", failure.out, failure.err);
    let as_bytes = format!("{:?}", SECRET.as_bytes());
    assert!(
        !all.contains(SECRET) && !all.contains(as_bytes.trim_matches(['[', ']'])),
        "{all}"
    );
    failure.says(hint);
}

#[test]
fn a_url_keeps_its_password_in_any_argument() {
    let server = ApiServer::start();
    for sign in ["", "/", "#", "?", "@"] {
        // With a wrong scheme, nothing is connected to.
        for scheme in ["htp://", "ftp://"] {
            let url = format!("{scheme}ada:{SECRET}{sign}{SECRET}@{}", server.address);
            for line in [
                "top --exporter URL",
                "top --prometheus URL",
                "top URL URL",
                "top --timeout=URL",
                "top -f URL",
                "history --demo URL",
                "advise --demo URL",
                "explain --kubeconfig URL",
                "URL",
            ] {
                assert_keeps_it(&run_with(&line.replace("URL", &url), ""), "error");
            }
        }
    }
}

#[test]
fn a_header_with_no_quotes_is_refused_before_its_token_is_taken_for_a_name() {
    for header in [
        " Authorization: Bearer",
        " Authorization:Bearer",
        "=Authorization=Basic",
        " X-Api-Key:",
    ] {
        let line = format!("history --demo --prometheus-header{header} {SECRET}");
        assert_keeps_it(&run_with(&line, ""), "in quotes");
    }
    let stray = format!("Authorization: Bearer {SECRET}");
    assert_keeps_it(
        &finish(command("doctor").arg(stray), ""),
        "unexpected argument",
    );
}

#[test]
fn contents_in_place_of_a_path_are_not_repeated() {
    let contents = format!("users:\n- name: ada\n  user:\n    token: {SECRET}\n");
    for line in [
        "explain --kubeconfig",
        "explain -f",
        "serve --demo --web.config.file",
    ] {
        assert_keeps_it(&finish(command(line).arg(&contents), ""), "not its path");
    }
    let in_variable = finish(command("explain").env("KUBECONFIG", &contents), "");
    assert_keeps_it(&in_variable, "not its path");
}

#[test]
fn a_faulty_kubeconfig_keeps_its_credentials() {
    let (server, folder) = (ApiServer::start(), TempDir::new().unwrap());
    let address = &server.address;
    let plugin = |script: &str| {
        json!({"exec": {
            "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
            "command": "/bin/sh", "args": ["-c", script, SECRET], "env": [{"name": "KEY", "value": SECRET}],
        }})
    };
    let one_line = BASE64_STANDARD.encode(format!("-----BEGIN PRIVATE KEY----- {SECRET} x\n"));
    let users = [
        (json!(SECRET), "line 1"),
        (json!({"exec": {"interactiveMode": SECRET}}), "line 1"),
        (json!({"tokenFile": SECRET}), "tokenFile"),
        (
            json!({"client-certificate-data": one_line, "client-key": SECRET}),
            "client-key",
        ),
        (
            json!({"client-certificate-data": one_line, "client-key-data": one_line}),
            "PEM",
        ),
        (
            plugin("echo $KEY; echo log in again >&2; exit 1"),
            "log in again",
        ),
        (plugin("echo $KEY"), "ExecCredential"),
    ];
    let clusters = [
        (
            json!({"server": format!("https://ada:{SECRET}@{address}")}),
            "***@",
        ),
        (
            json!({"server": format!("ada:{SECRET}/x@{address}")}),
            "write a URL",
        ),
        (
            json!({"server": server.url(), "proxy-url": format!("ftp://ada:{SECRET}@{address}")}),
            "proxy-url",
        ),
    ];
    let explain = |cluster: &Value, user: &Value| {
        let kubeconfig = json!({
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": cluster}],
            "users": [{"name": "a", "user": user}],
        });
        let file = folder.path().join("config");
        fs::write(&file, kubeconfig.to_string()).unwrap();
        let flags = "--log.level trace --request-timeout 1s";
        finish(
            command(&format!("explain {flags}")).env("KUBECONFIG", file),
            "",
        )
    };
    for (user, hint) in users {
        let cluster = json!({"server": format!("https://{address}")});
        assert_keeps_it(&explain(&cluster, &user), hint);
    }
    for (cluster, hint) in clusters {
        assert_keeps_it(&explain(&cluster, &json!({})), hint);
    }
}

#[test]
fn a_faulty_manifest_keeps_its_secrets() {
    let pod = |setting: String| {
        format!(
            "{{kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: a, {setting}}}]}}}}"
        )
    };
    for (manifest, hint) in [
        (
            format!("kind: Secret\nstringData:\n  key: {SECRET}\n oops: [\n"),
            "line 4",
        ),
        (
            format!("kind: Secret\nstringData:\n  key: *{SECRET}\n"),
            "line 3",
        ),
        (format!("{SECRET}\n"), "plain text"),
        (pod(format!("env: [PASSWORD={SECRET}]")), "env"),
        (pod(format!("args: --password={SECRET}")), "args"),
    ] {
        assert_keeps_it(&run_with("node -f -", manifest), hint);
    }
}
