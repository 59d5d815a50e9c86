//! Basic auth and headers, over plain HTTP.

use std::fs;
use std::io::Write;
use std::net::TcpStream;

use super::site::{HASH, OTHER_HASH, OTHER_PASSWORD, PASSWORD, Site, basic, users};
use crate::api_server::ApiServer;
use crate::support::{Scrape, Server};

fn status_as(server: &Server, user: &str, password: &str) -> u16 {
    server
        .get("/metrics", &[("authorization", &basic(user, password))])
        .status
}

fn scrape_as_alice(server: &Server) -> Scrape {
    let reply = server.get("/metrics", &[("authorization", &basic("alice", PASSWORD))]);
    assert_eq!(reply.status, 200);
    Scrape::parse(reply.text())
}

#[test]
fn every_route_but_the_probes_needs_the_password() {
    let site = Site::new();
    let server = site.serve(users("alice", HASH));
    let closed = [
        "/",
        "/metrics",
        "/api/v1/node",
        "/api/v1/ooms",
        "/healthz/../metrics",
        "/metrics?/healthz",
    ];
    for route in closed {
        let reply = server.get(route, &[]);
        assert_eq!(reply.status, 401, "{route}");
        assert!(reply.headers.contains_key("www-authenticate"));
    }
    for probe in ["/healthz", "/readyz"] {
        assert_eq!(server.get(probe, &[]).status, 200);
    }
    let refusals =
        scrape_as_alice(&server).value("memgap_http_refusals_total", &[("reason", "unauthorized")]);
    assert_eq!(refusals, Some(closed.len() as f64));
}

#[test]
fn serve_hpa_takes_the_same_file() {
    let (site, api) = (Site::new(), ApiServer::start());
    site.configure(users("alice", HASH));
    let server = api.serve(&format!("serve-hpa {}", site.flag()));
    server.wait_until_ready();
    assert_eq!(server.get("/metrics", &[]).status, 401);
    assert_eq!(
        scrape_as_alice(&server).value("memgap_web_config_valid", &[]),
        Some(1.0)
    );
}

#[test]
fn a_password_opens_only_its_own_account() {
    let site = Site::new();
    let server = site.serve(format!("{}  bob: {OTHER_HASH}\n", users("alice", HASH)));
    assert_eq!(status_as(&server, "alice", PASSWORD), 200);
    assert_eq!(status_as(&server, "bob", OTHER_PASSWORD), 200);
    for (user, password) in [
        ("alice", OTHER_PASSWORD),
        ("alice", ""),
        ("alice", HASH),
        ("Alice", PASSWORD),
        ("carol", PASSWORD),
        ("", ""),
    ] {
        assert_eq!(status_as(&server, user, password), 401, "{user}:{password}");
    }
    for malformed in [
        "Basic",
        "Basic !",
        "Basic YWxpY2U=",
        "Basic /zr/",
        "Bearer token",
    ] {
        assert_eq!(
            server
                .get("/metrics", &[("authorization", malformed)])
                .status,
            401
        );
    }
}

#[test]
fn a_change_of_users_applies_to_the_next_request() {
    let site = Site::new();
    let server = site.serve(users("alice", HASH));
    assert_eq!(status_as(&server, "alice", PASSWORD), 200);

    site.configure(users("alice", OTHER_HASH));
    assert_eq!(status_as(&server, "alice", PASSWORD), 401);
    assert_eq!(status_as(&server, "alice", OTHER_PASSWORD), 200);

    site.configure(users("bob", OTHER_HASH));
    assert_eq!(status_as(&server, "alice", OTHER_PASSWORD), 401);
    assert_eq!(status_as(&server, "bob", OTHER_PASSWORD), 200);
}

#[test]
fn a_broken_empty_or_missing_file_leaves_the_last_valid_one_in_force() {
    let site = Site::new();
    let server = site.serve(users("alice", HASH));
    for (broken, logged) in [
        (Some("basic_auth_user: {}"), "basic_auth_user`"),
        (Some(""), "no longer asks for passwords"),
        (None, "cannot read"),
    ] {
        match broken {
            Some(text) => site.configure(text),
            None => fs::remove_file(site.path("web.yaml")).unwrap(),
        }
        assert_eq!(server.get("/metrics", &[]).status, 401);
        assert_eq!(
            scrape_as_alice(&server).value("memgap_web_config_valid", &[]),
            Some(0.0)
        );
        server.wait_for_log(logged);
    }
    assert_eq!(server.log().matches("stays in force").count(), 3);

    site.configure(users("alice", HASH));
    assert_eq!(
        scrape_as_alice(&server).value("memgap_web_config_valid", &[]),
        Some(1.0)
    );
}

#[test]
fn the_file_works_however_it_was_saved() {
    let clean = users("alice", HASH);
    let utf16 = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let variants: [Vec<u8>; 6] = [
        format!("\u{feff}{clean}").into(),
        clean.replace('\n', "\r\n").into(),
        utf16,
        format!("---\n# Users\n{clean}tls_server_config:\nhttp_server_config: {{http2: false}}")
            .into(),
        format!("basic_auth_users:\n  alice: |\n    {HASH}\n").into(),
        format!(r#"{{"basic_auth_users": {{"alice": "{HASH}"}}}}"#).into(),
    ];
    for variant in variants {
        let site = Site::new();
        let server = site.serve(variant);
        assert_eq!(server.get("/metrics", &[]).status, 401);
        assert_eq!(status_as(&server, "alice", PASSWORD), 200);
    }
}

#[test]
fn an_empty_file_at_the_start_turns_nothing_on() {
    let site = Site::new();
    assert_eq!(
        site.serve("# Nothing yet\n").get("/metrics", &[]).status,
        200
    );
}

#[test]
fn headers_go_on_every_reply_and_the_page_keeps_its_own_policy() {
    let site = Site::new();
    let server = site.serve(
        "http_server_config:\n  headers:\n    X-Frame-Options: deny\n    x-xss-protection: 0\n    \
         Content-Security-Policy: frame-ancestors 'none'\n",
    );
    for route in ["/metrics", "/healthz", "/nothing"] {
        let headers = server.get(route, &[]).headers;
        assert_eq!(headers["x-frame-options"], "deny");
        assert_eq!(headers["x-xss-protection"], "0");
    }
    let page = server.get("/", &[]).headers;
    assert_eq!(page.get_all("content-security-policy").iter().count(), 2);
}

#[test]
fn a_file_that_is_cut_short_anywhere_lets_nobody_in() {
    let headers = "http_server_config:\n  headers:\n    X-Frame-Options: deny\n";
    let whole = format!("{headers}{}", users("alice", HASH));
    let site = Site::new();
    let server = site.serve(&whole);
    for length in 0..whole.len() {
        site.configure(&whole[..length]);
        assert_eq!(server.get("/metrics", &[]).status, 401, "{length}");
    }
}

#[test]
fn a_backlog_of_wrong_passwords_does_not_hold_up_the_first_right_one() {
    const WRONG: u32 = 200;
    let site = Site::new();
    // Every failure takes as long as the dearest hash.
    let dear = HASH.replace("$04$", "$08$");
    let server = site.serve(format!("{}  bob: {dear}\n", users("alice", HASH)));
    let send_wrong = |number: u32| {
        let mut client = TcpStream::connect(&server.address).unwrap();
        let login = basic("alice", &number.to_string());
        let request =
            format!("GET /metrics HTTP/1.1\r\nhost: test\r\nauthorization: {login}\r\n\r\n");
        client.write_all(request.as_bytes()).unwrap();
        client
    };
    let _waiting: Vec<TcpStream> = (0..WRONG).map(send_wrong).collect();
    let scrape = scrape_as_alice(&server);
    let refused_first = scrape.value("memgap_http_refusals_total", &[("reason", "unauthorized")]);
    assert!(refused_first.unwrap() < f64::from(WRONG / 2));
}
