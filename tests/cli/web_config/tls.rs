//! TLS and client certificates, with curl as the client.

use jiff::{SignedDuration, Timestamp};

use super::site::{HASH, OTHER_HASH, OTHER_PASSWORD, P256, PASSWORD, Site, TLS, users};
use crate::support::{Scrape, eventually, run};

const VERIFIED: &str = "  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: ca.crt\n";

fn presenting(name: &str) -> String {
    format!("--cert {name}.crt --key {name}.key")
}

#[test]
#[ignore = "needs curl and openssl"]
fn with_tls_on_plain_http_reaches_only_the_probes() {
    let site = Site::with_certificates();
    let server = site.serve(format!("{TLS}{VERIFIED}{}", users("alice", HASH)));
    for probe in ["/healthz", "/readyz"] {
        assert_eq!(server.get(probe, &[]).status, 200);
        assert_eq!(site.curl(&server, probe, ""), 200);
    }
    let plain = server.get("/metrics", &[]);
    assert!(plain.status == 400 && plain.text().contains("HTTPS server"));

    site.issue("client", "ca", "DNS:client", P256);
    let (certificate, password) = (presenting("client"), format!("--user alice:{PASSWORD}"));
    assert_eq!(site.curl(&server, "/metrics", &certificate), 401);
    assert_eq!(site.curl(&server, "/metrics", &password), 401);
    assert_eq!(
        site.curl(&server, "/metrics", &format!("{certificate} {password}")),
        200
    );

    let scrape = Scrape::parse(&site.read("reply"));
    assert!(!scrape.all("memgap_container_rss_bytes", &[]).is_empty());
    let refusals = ["tls", "unauthorized"]
        .map(|reason| scrape.value("memgap_http_refusals_total", &[("reason", reason)]));
    assert_eq!(refusals, [Some(1.0), Some(2.0)]);
}

#[test]
#[ignore = "needs curl and openssl"]
fn each_client_auth_type_lets_in_whom_it_names() {
    let site = Site::with_certificates();
    site.authority("foreign");
    site.issue("known", "ca", "DNS:client", P256);
    site.issue("stranger", "foreign", "DNS:client", P256);
    for (auth_type, none_known_stranger) in [
        ("RequestClientCert", [200, 200, 200]),
        ("RequireAnyClientCert", [401, 200, 200]),
        ("VerifyClientCertIfGiven", [200, 200, 0]),
        ("RequireAndVerifyClientCert", [401, 200, 0]),
    ] {
        let server = site.serve(format!(
            "{TLS}  client_ca_file: ca.crt\n  client_auth_type: {auth_type}\n"
        ));
        for version in ["--tls-max 1.2", "--tlsv1.3"] {
            let clients = [String::new(), presenting("known"), presenting("stranger")];
            let statuses = clients
                .map(|client| site.curl(&server, "/metrics", &format!("{version} {client}")));
            assert_eq!(statuses, none_known_stranger, "{auth_type} {version}");
        }
    }
}

#[test]
#[ignore = "needs curl and openssl"]
fn allowed_sans_are_matched_exactly() {
    let site = Site::with_certificates();
    let allowed = "[prometheus.monitoring.svc, 10.0.0.7, 'spiffe://lab.test/prometheus']";
    let server = site.serve(format!("{TLS}{VERIFIED}  client_allowed_sans: {allowed}\n"));
    for (sans, status) in [
        ("DNS:other,DNS:prometheus.monitoring.svc", 200),
        ("IP:10.0.0.7", 200),
        ("URI:spiffe://lab.test/prometheus", 200),
        ("DNS:*.monitoring.svc", 401),
        (
            "DNS:prometheus.monitoring.svc.test,IP:10.0.0.8,URI:spiffe://lab.test/",
            401,
        ),
    ] {
        site.issue("client", "ca", sans, P256);
        assert_eq!(
            site.curl(&server, "/metrics", &presenting("client")),
            status,
            "{sans}"
        );
    }
}

#[test]
#[ignore = "needs curl and openssl"]
fn versions_suites_and_curves_are_kept_to() {
    let site = Site::with_certificates();
    let server = site.serve(TLS);
    for (setting, within, outside) in [
        ("min_version: TLS13", "--tlsv1.3", "--tls-max 1.2"),
        ("max_version: TLS12", "--tls-max 1.2", "--tlsv1.3"),
        (
            "curve_preferences: [CurveP384]",
            "--curves P-384",
            "--curves X25519",
        ),
        (
            "cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]",
            "--tls-max 1.2 --ciphers ECDHE-ECDSA-AES256-GCM-SHA384",
            "--tls-max 1.2 --ciphers ECDHE-ECDSA-AES128-GCM-SHA256",
        ),
    ] {
        site.configure(TLS);
        assert_eq!(site.curl(&server, "/metrics", outside), 200, "{outside}");
        site.configure(format!("{TLS}  {setting}\n"));
        let statuses = [within, outside].map(|options| site.curl(&server, "/metrics", options));
        assert_eq!(statuses, [200, 0], "{setting}");
    }
}

#[test]
#[ignore = "needs curl and openssl"]
fn a_new_certificate_is_served_once_its_key_has_arrived() {
    let site = Site::with_certificates();
    let server = site.serve(TLS);
    site.authority("next-ca");
    site.issue("next", "next-ca", "IP:127.0.0.1", "rsa:2048");
    // cert-manager's default form.
    site.openssl("rsa -traditional -in next.key -out pkcs1.key");
    let trusting_old_and_next =
        || ["", "--cacert next-ca.crt"].map(|options| site.curl(&server, "/metrics", options));

    site.write("server.crt", site.read("next.crt"));
    assert_eq!(trusting_old_and_next(), [200, 0]);
    site.write("server.key", site.read("pkcs1.key"));
    assert_eq!(trusting_old_and_next(), [0, 200]);
}

#[test]
#[ignore = "needs curl and openssl"]
fn the_certificate_and_key_may_stand_in_the_file() {
    let site = Site::with_certificates();
    let (certificate, key) = (site.read("server.crt"), site.read("server.key"));
    let server = site.serve(format!(
        "tls_server_config:\n  cert: {certificate:?}\n  key: {key:?}\n"
    ));
    assert_eq!(site.curl(&server, "/metrics", ""), 200);
}

#[test]
#[ignore = "needs openssl"]
fn a_command_reaches_an_exporter_by_url_or_says_what_it_lacks() {
    let site = Site::with_certificates();
    let server = site.serve(format!("{TLS}{}", users("alice", OTHER_HASH)));
    let address = &server.address;
    let trust = format!("--exporter-ca-file {}", site.path("ca.crt").display());
    let top = |exporter: String| run(&format!("top -A --exporter {exporter}"));

    top(format!("https://alice:{OTHER_PASSWORD}@{address} {trust}")).says("skewed-0");
    top(format!("http://{address}")).says("https://");
    top(format!("https://{address}")).says("--exporter-ca-file");
    let refused = top(format!("https://alice:hunter2@{address} {trust}"));
    refused.says("requires credentials");
    assert!(!refused.err.contains("hunter2"), "{refused:?}");
}

#[test]
#[ignore = "needs curl and openssl"]
fn a_reload_drops_no_protection() {
    let site = Site::with_certificates();
    site.issue("client", "ca", "DNS:client", P256);
    let (sans, alice) = ("  client_allowed_sans: [client]\n", users("alice", HASH));
    let any = "  client_auth_type: RequireAnyClientCert\n";
    let server = site.serve(format!("{TLS}{VERIFIED}{sans}{alice}"));
    let login = format!("{} --user alice:{PASSWORD}", presenting("client"));
    for (weaker, dropped) in [
        (alice.clone(), "TLS."),
        (format!("{alice}{TLS}"), "client certificates."),
        (format!("{alice}{TLS}{any}"), "client certificates from"),
        (format!("{alice}{TLS}{VERIFIED}"), "client_allowed_sans."),
        (format!("{TLS}{VERIFIED}{sans}"), "passwords."),
    ] {
        site.configure(weaker);
        assert_eq!(site.curl(&server, "/metrics", &presenting("client")), 401);
        assert_eq!(site.curl(&server, "/metrics", &login), 200);
        let scrape = Scrape::parse(&site.read("reply"));
        assert_eq!(scrape.value("memgap_web_config_valid", &[]), Some(0.0));
        server.wait_for_log(&format!("no longer asks for {dropped}"));
    }
}

#[test]
#[ignore = "needs curl and openssl"]
fn an_expired_certificate_is_invalid() {
    let site = Site::with_certificates();
    let server = site.serve(TLS);
    let validity = |options: &str| {
        assert_eq!(site.curl(&server, "/metrics", options), 200);
        Scrape::parse(&site.read("reply")).value("memgap_web_config_valid", &[])
    };
    site.renew_until("server", Timestamp::now() - SignedDuration::from_hours(1));
    assert_eq!(validity(""), Some(0.0));
    site.refuse(TLS).fails_with(&["certificate has expired"]);

    site.renew_until("server", Timestamp::now() + SignedDuration::from_hours(1));
    assert_eq!(validity(""), Some(1.0));
    site.renew_until("server", Timestamp::now() + SignedDuration::from_secs(2));
    eventually("its expiry", || validity("--insecure") == Some(0.0));
}
