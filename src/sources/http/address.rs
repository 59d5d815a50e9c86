//! A server's address as people have it at hand. Its password is kept apart, so that no message can repeat it.

use std::fmt;

use axum::http::Uri;
use percent_encoding::percent_decode_str;

pub struct Address {
    pub uri: Uri,
    /// A name and a password.
    pub(super) user: Option<(String, String)>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadAddress {
    #[error("it must be http:// or https://, a host, and perhaps a port and a path")]
    Malformed,
    #[error(
        "its @ may end a password or be part of its path. In a password write / as %2F, ? as %3F and # as %23, \
         and in a path write @ as %40"
    )]
    Ambiguous,
}

impl Address {
    /// The scheme may be missing. A query is dropped, and so is each of `pages` in turn where it ends the path.
    pub fn parse(text: &str, pages: &[&str]) -> Result<Self, BadAddress> {
        let text = text.trim();
        let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
        if !matches!(scheme, "http" | "https") {
            return Err(BadAddress::Malformed);
        }
        let (user, rest) = match rest.rsplit_once('@') {
            Some((user, rest)) => (Some(parse_user(user)?), rest),
            None => (None, rest),
        };
        let rest = rest.split(['?', '#']).next().unwrap_or_default();
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        if !is_host(host) {
            return Err(BadAddress::Malformed);
        }
        let mut path = path.trim_end_matches('/');
        for page in pages {
            path = path.strip_suffix(page).unwrap_or(path);
        }
        let uri = format!("{scheme}://{host}{path}").parse();
        let uri = uri.map_err(|_| BadAddress::Malformed)?;
        Ok(Self { uri, user })
    }

    pub fn has_user(&self) -> bool {
        self.user.is_some()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.uri.to_string().trim_end_matches('/'))
    }
}

fn parse_user(text: &str) -> Result<(String, String), BadAddress> {
    if text
        .split_once(['/', '?', '#'])
        .is_some_and(|(start, _)| is_host(start))
    {
        return Err(BadAddress::Ambiguous);
    }
    let (name, password) = text.split_once(':').unwrap_or((text, ""));
    let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    Ok((decoded(name), decoded(password)))
}

/// With or without a port.
fn is_host(text: &str) -> bool {
    let after_ipv6 = text.rsplit(']').next().unwrap_or_default();
    let port = after_ipv6.split_once(':').map(|(_, port)| port);
    !text.is_empty() && port.is_none_or(|port| port.parse::<u16>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Address, BadAddress> {
        Address::parse(text, &["/graph", "/query", "/api/v1"])
    }

    #[test]
    fn takes_an_address_as_it_is_copied() {
        for (text, expected) in [
            ("localhost:9090", "http://localhost:9090"),
            ("[::1]:9090/", "http://[::1]:9090"),
            ("https://a/graph?g0.expr=up", "https://a"),
            ("http://a/prometheus/api/v1/query", "http://a/prometheus"),
            ("http://me:pw@a/select/0/", "http://a/select/0"),
        ] {
            assert_eq!(parse(text).unwrap().to_string(), expected);
        }
        for text in ["", "ftp://a", "a b", "http://me:password"] {
            assert_eq!(parse(text).err(), Some(BadAddress::Malformed), "{text}");
        }
    }

    #[test]
    fn a_password_may_hold_anything_that_leaves_no_doubt() {
        for (typed, password) in [("p%40ss", "p@ss"), ("p/a?s#s@", "p/a?s#s@")] {
            let address = parse(&format!("https://me:{typed}@a")).unwrap();
            assert_eq!(address.to_string(), "https://a");
            assert_eq!(address.user, Some(("me".to_owned(), password.to_owned())));
        }
        for text in ["me:123/4@a", "http://a/b@c"] {
            assert_eq!(parse(text).err(), Some(BadAddress::Ambiguous), "{text}");
        }
    }
}
