//! A configuration that is wrong stops the exporter with one line that names the key.

use super::site::{HASH, P256, Site, TLS, users};

#[test]
fn an_unsupported_key_or_value_is_named() {
    let tls = |line: &str| format!("{TLS}  {line}\n");
    let header = |line: &str| format!("http_server_config:\n  headers:\n    {line}\n");
    let verified = "client_auth_type: RequireAndVerifyClientCert";
    let cases = [
        ("tls_config: {}".to_owned(), "tls_config"),
        (tls("certfile: a"), "certfile"),
        ("http_server_config: {timeout: 1}".to_owned(), "timeout"),
        (
            "rate_limit: {interval: 1s, burst: 2}".to_owned(),
            "rate_limit is not",
        ),
        (
            "http_server_config: {http2: true}".to_owned(),
            "http2: true",
        ),
        (header("Server: x"), "\"Server\" is not supported"),
        (header("X-Frame-Options: allow"), "deny, sameorigin"),
        (header("Content-Security-Policy: \"a\\nb\""), "one line"),
        (
            tls("client_auth_type: Require"),
            "RequireAndVerifyClientCert",
        ),
        (tls("min_version: TLS10"), "min_version: \"TLS10\""),
        (
            tls("min_version: TLS13\n  max_version: TLS12"),
            "above max_version",
        ),
        (
            tls("cipher_suites: [TLS_RSA_WITH_RC4_128_SHA]"),
            "cipher_suites",
        ),
        (tls("curve_preferences: [CurveP521]"), "CurveP521"),
        (tls("client_ca: text"), "Add client_auth_type"),
        (tls(verified), "needs client_ca_file"),
        (tls("client_allowed_sans: [a]"), "client_allowed_sans needs"),
        (
            tls(&format!("{verified}\n  client_allowed_sans: []")),
            "is empty",
        ),
        (
            tls(&format!("{verified}\n  client_allowed_sans: [a@b.test]")),
            "e-mail",
        ),
        (tls("cert: text"), "both cert_file and cert"),
        (
            "tls_server_config: {min_version: TLS13}".to_owned(),
            "needs cert_file",
        ),
        (
            "tls_server_config: {cert_file: .}".to_owned(),
            "regular file",
        ),
        (TLS.to_owned(), "server.crt: No such file"),
        (users("alice", &HASH.replace("$04$", "$31$")), "cost of 31"),
        (users("\"a:b\"", HASH), "has a colon"),
        (format!("{0}{0}", users("alice", HASH)), "basic_auth_users"),
        (format!("{{}}\n---\n{}", users("alice", HASH)), "document"),
        ("#".repeat(2 << 20), "limit of 1 MiB"),
    ];
    let site = Site::new();
    for (config, named) in cases {
        site.refuse(&config).fails_with(&["web.yaml", named]);
    }
}

#[test]
fn a_password_or_a_key_in_the_wrong_place_is_refused_and_not_repeated() {
    let site = Site::new();
    for config in [
        "basic_auth_users:\n  alice: hunter2\n",
        "basic_auth_users:\n  alice: hunter2\n bob: [\n",
        "basic_auth_users: alice:hunter2\n",
        "basic_auth_users:\n  - alice: hunter2\n",
        "basic_auth_users: {alice:hunter2: x}",
        "basic_auth_users: {alice:hunter2}",
        "tls_server_config: {cert: text, key_file: hunter2}",
        "tls_server_config:\n  cert: text\n  key_file: |\n    -----BEGIN PRIVATE KEY-----\n    hunter2\n",
        "tls_server_config:\n  cert_file: |\n    -----BEGIN PRIVATE KEY-----\n    hunter2\n",
    ] {
        let refusal = site.refuse(config);
        refusal.fails_with(&["web.yaml"]);
        assert!(!refusal.err.contains("hunter2"), "{refusal:?}");
    }
}

#[test]
#[ignore = "needs openssl"]
fn the_wrong_certificate_or_key_is_named() {
    let site = Site::with_certificates();
    site.issue("other", "ca", "DNS:other", P256);
    site.openssl("pkey -in server.key -aes256 -passout pass:word -out locked.key");
    site.write("cut.crt", &site.read("server.crt")[..200]);
    for (certificate, key, named) in [
        ("server.crt", "other.key", "not that of the certificate"),
        ("server.crt", "locked.key", "no passphrase"),
        ("server.crt", "server.crt", "PEM private key"),
        ("server.key", "server.key", "PEM certificates"),
        ("cut.crt", "server.key", "PEM certificates"),
    ] {
        let config = format!("tls_server_config: {{cert_file: {certificate}, key_file: {key}}}");
        site.refuse(&config).fails_with(&[named]);
    }
}
