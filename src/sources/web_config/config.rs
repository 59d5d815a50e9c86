//! A web configuration that has been checked.

use std::collections::BTreeMap;

use axum::http::{HeaderMap, HeaderName, HeaderValue};

use super::error::{BCRYPT_COSTS, Fault};
use super::files::ConfigFiles;
pub use super::tls::Tls;
use super::wire::{HttpSection, Sections, TlsSection};

/// The default is plain HTTP that anyone may read.
#[derive(Default)]
pub struct WebConfig {
    pub tls: Option<Tls>,
    /// With none, no password is asked for.
    pub users: BTreeMap<String, PasswordHash>,
    pub headers: HeaderMap,
}

#[derive(Clone)]
pub struct PasswordHash {
    pub bcrypt: String,
    pub cost: u32,
}

impl WebConfig {
    pub(super) fn of(sections: Sections, files: &mut ConfigFiles) -> Result<Self, Fault> {
        if sections.rate_limit.is_some() {
            return Err(Fault::RateLimit);
        }
        let tls = sections.tls_server_config.unwrap_or_default();
        let has_tls = tls != TlsSection::default();
        Ok(Self {
            users: users(sections.basic_auth_users.unwrap_or_default())?,
            headers: headers(sections.http_server_config.unwrap_or_default())?,
            tls: has_tls.then(|| Tls::of(&tls, files)).transpose()?,
        })
    }

    /// Each thing that keeps somebody out.
    pub(super) fn protections(&self) -> impl Iterator<Item = &'static str> {
        let tls = self.tls.as_ref();
        let all = [
            ("TLS", tls.is_some()),
            (
                "client certificates",
                tls.is_some_and(|tls| tls.requires_certificate),
            ),
            (
                "client certificates from client_ca_file",
                tls.is_some_and(|tls| tls.requires_known_issuer),
            ),
            (
                "client_allowed_sans",
                tls.is_some_and(|tls| !tls.allowed_sans.is_empty()),
            ),
            ("passwords", !self.users.is_empty()),
        ];
        all.into_iter()
            .filter_map(|(name, is_on)| is_on.then_some(name))
    }
}

fn users(hashes: BTreeMap<String, String>) -> Result<BTreeMap<String, PasswordHash>, Fault> {
    let mut users = BTreeMap::new();
    for (user, hash) in hashes {
        // Basic auth ends the name at the first colon.
        if let Some((user, _maybe_password)) = user.split_once(':') {
            return Err(Fault::ColonInUser {
                user: user.to_owned(),
            });
        }
        let bcrypt = hash.trim().to_owned();
        let Ok(parts) = bcrypt.parse::<bcrypt::HashParts>() else {
            return Err(Fault::NotBcrypt { user });
        };
        let cost = parts.get_cost();
        if !BCRYPT_COSTS.contains(&cost) {
            return Err(Fault::BcryptCost { user, cost });
        }
        users.insert(user, PasswordHash { bcrypt, cost });
    }
    Ok(users)
}

/// The headers that other exporters allow, each with its values where there are only a few.
const HEADERS: [(&str, &[&str]); 5] = [
    ("Content-Security-Policy", &[]),
    ("Strict-Transport-Security", &[]),
    ("X-Content-Type-Options", &["nosniff"]),
    ("X-Frame-Options", &["deny", "sameorigin"]),
    ("X-XSS-Protection", &[]),
];

fn headers(section: HttpSection) -> Result<HeaderMap, Fault> {
    if section.http2 == Some(true) {
        return Err(Fault::Http2);
    }
    let mut headers = HeaderMap::new();
    for (name, value) in section.headers.unwrap_or_default() {
        let (name, value) = checked_header(&name, value.trim())?;
        headers.insert(name, value);
    }
    Ok(headers)
}

fn checked_header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), Fault> {
    let known = HEADERS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name));
    let Some(&(known, values)) = known else {
        return Err(Fault::UnsupportedValue {
            key: "headers",
            value: name.to_owned(),
            supported: HEADERS.map(|(known, _)| known).to_vec(),
        });
    };
    if !values.is_empty() && !values.iter().any(|each| each.eq_ignore_ascii_case(value)) {
        return Err(Fault::UnsupportedValue {
            key: known,
            value: value.to_owned(),
            supported: values.to_vec(),
        });
    }
    match (known.parse(), value.parse()) {
        (Ok(name), Ok(value)) => Ok((name, value)),
        _ => Err(Fault::BadHeaderValue { header: known }),
    }
}
