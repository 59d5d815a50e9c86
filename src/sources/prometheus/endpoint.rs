//! One HTTP exchange with a store, at its own URL or through the API server's service proxy.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use axum::http::{self as types, HeaderName, HeaderValue, Request, StatusCode, header};

use super::aws::Signer;
use super::decode::{self, Answer, MAX_REPLY_BYTES};
use super::error::{Failure, Origin, PrometheusError};
use crate::sources::http::{self, Address, Body, Client, Reply};
use crate::sources::kubernetes::api::{Api, escape};

/// A little over Prometheus's own limit for a query, so that its message arrives first.
const TIMEOUT: Duration = Duration::from_secs(130);
/// Proxies refuse longer URLs. Shorter queries go by GET, which needs fewer RBAC verbs.
const MAX_GET_BYTES: usize = 4000;
/// Where an address that is copied from a browser or a data source may end.
const PAGES: [&str; 5] = ["/graph", "/vmui", "/query_range", "/query", "/api/v1"];
/// How stores say that a query holds too much.
const TOO_LARGE_PHRASES: [&str; 9] = [
    "too many samples",
    "exceeded maximum resolution",
    "query timed out",
    // Mimir.
    "the query exceeded",
    // Thanos, for series, chunks, bytes and samples alike.
    "violated (got",
    "exceeded samples limit",
    // VictoriaMetrics.
    "exceeds the limit",
    "maxsamplesper",
    "not enough memory",
];

pub type Header = (HeaderName, HeaderValue);

/// What a store asks of its callers.
#[derive(Default)]
pub struct Access {
    pub headers: Vec<Header>,
    pub token_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub signs_for_aws: bool,
}

pub struct Endpoint {
    pub(super) origin: Origin,
    client: Client,
    /// The path before `/api/v1`, where the client doesn't add it.
    prefix: String,
    headers: Vec<Header>,
    signer: Option<Signer>,
}

impl Access {
    pub(super) fn has_token(&self) -> bool {
        let mut names = self.headers.iter().map(|(name, _)| name);
        self.token_file.is_some() || names.any(|name| name == header::AUTHORIZATION)
    }
}

impl Endpoint {
    pub fn at_url(url: &str, access: &Access) -> Result<Self, PrometheusError> {
        let address = Address::parse(url, &PAGES).map_err(PrometheusError::BadUrl)?;
        if access.signs_for_aws && (access.has_token() || address.has_user()) {
            return Err(PrometheusError::TwoKindsOfCredentials);
        }
        let origin = Origin::Url(address.to_string());
        let failed = |failure| PrometheusError::Query {
            origin: origin.clone(),
            failure,
        };
        let mut headers = access.headers.clone();
        if let Some(path) = &access.token_file {
            headers.push((header::AUTHORIZATION, bearer_token(path)?));
        }
        let ca_file = access.ca_file.as_deref();
        let read = |path| read_text(path, "--prometheus-ca-file");
        ca_file.map(read).transpose()?;
        let client = http::client_for(&address, ca_file).map_err(|cause| match ca_file {
            Some(path) => PrometheusError::BadCertificate {
                path: path.to_owned(),
                cause,
            },
            None => failed(Failure::UntrustedCertificate(cause.to_string())),
        })?;
        let signer = access.signs_for_aws.then(|| Signer::new(&address.uri));
        Ok(Self {
            signer: signer.transpose().map_err(|error| failed(error.into()))?,
            origin,
            client,
            prefix: String::new(),
            headers,
        })
    }

    pub(super) fn behind_proxy(
        api: &Api,
        (namespace, name): (&str, &str),
        port: u16,
        path: &str,
        headers: &[Header],
    ) -> Self {
        let service = format!("{}/services/{}:{port}", escape(namespace), escape(name));
        Self {
            origin: Origin::Service {
                namespace: namespace.to_owned(),
                name: name.to_owned(),
            },
            client: api.client.clone(),
            prefix: format!("/api/v1/namespaces/{service}/proxy{path}"),
            headers: headers.to_vec(),
            signer: None,
        }
    }

    /// `form` holds the encoded parameters.
    pub(super) async fn ask(&self, route: &str, form: &str) -> Result<Answer, Failure> {
        let path = format!("{}/api/v1/{route}", self.prefix);
        let signature = match &self.signer {
            Some(signer) => signer.headers_for_post(&path, form).await?,
            None => Vec::new(),
        };
        let request = self.request(&path, form, signature);
        let exchange = http::fetch(&self.client, request, MAX_REPLY_BYTES);
        let reply = tokio::time::timeout(TIMEOUT, exchange).await;
        let reply = reply.map_err(|_| Failure::NoAnswer(TIMEOUT))??;
        if !reply.status.is_success() {
            return Err(refusal(&reply));
        }
        if reply.is_web_page() {
            return Err(Failure::WebPage);
        }
        decode::answer(&reply.body)?.ok_or_else(|| refusal(&reply))
    }

    fn request(
        &self,
        path: &str,
        form: &str,
        signature: Vec<(&str, String)>,
    ) -> types::Result<Request<Body>> {
        let (mut request, body) = if form.len() <= MAX_GET_BYTES && signature.is_empty() {
            (Request::get(format!("{path}?{form}")), Body::empty())
        } else {
            let request = Request::post(path).header(header::CONTENT_TYPE, http::FORM);
            (request, Body::from(form.as_bytes().to_vec()))
        };
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        for (name, value) in signature {
            request = request.header(name, value);
        }
        request
            .header(header::ACCEPT, "application/json")
            .header(header::ACCEPT_ENCODING, "gzip")
            .body(body)
    }
}

fn read_text(path: &Path, flag: &'static str) -> Result<String, PrometheusError> {
    fs::read_to_string(path).map_err(|cause| PrometheusError::UnreadableSecret { flag, cause })
}

fn bearer_token(path: &Path) -> Result<HeaderValue, PrometheusError> {
    let text = read_text(path, "--prometheus-token-file")?;
    let token = text.trim_start_matches('\u{feff}').trim();
    let token = token.strip_prefix("Bearer ").unwrap_or(token);
    match HeaderValue::from_str(&format!("Bearer {token}")) {
        Ok(mut value) if !token.is_empty() => {
            value.set_sensitive(true);
            Ok(value)
        }
        _ => Err(PrometheusError::BadToken {
            path: path.to_owned(),
        }),
    }
}

fn refusal(reply: &Reply) -> Failure {
    let (status, mut message) = (reply.status, reply.error_text());
    let lowercase = message.to_lowercase();
    let says = |phrase: &&str| lowercase.contains(phrase);
    match status {
        _ if status.is_redirection() => {
            let location = reply.header(header::LOCATION);
            Failure::Redirected(location.split('?').next().unwrap_or_default().to_owned())
        }
        _ if says(&"no org id") => Failure::NoTenant,
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            // Amazon goes on to quote the request, with its session token.
            message.truncate(message.find(" The Canonical").unwrap_or(message.len()));
            Failure::Denied { status, message }
        }
        _ if TOO_LARGE_PHRASES.iter().any(says) => Failure::TooLarge(message),
        _ if matches!(status.as_u16(), 429 | 500 | 502..=504) => {
            let seconds = reply.header(header::RETRY_AFTER).parse().ok();
            Failure::Busy {
                status,
                message,
                retry_after: seconds.map(Duration::from_secs),
            }
        }
        _ => Failure::Refused { status, message },
    }
}
