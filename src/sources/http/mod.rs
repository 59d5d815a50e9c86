//! The one HTTP client. It reaches the API server, and through it kubelets, and exporters and stores either way.

mod address;

use std::error::Error;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use axum::http::header::{CONTENT_ENCODING, USER_AGENT};
use axum::http::uri::Scheme;
use axum::http::{self, HeaderMap, HeaderName, HeaderValue, Request, StatusCode};
use flate2::read::GzDecoder;
use http_body_util::BodyExt;
pub use kube::Client;
pub use kube::client::Body;
use serde::Deserialize;

pub use address::{Address, BadAddress};

pub const FORM: &str = "application/x-www-form-urlencoded";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const AGENT: &str = concat!("memgap/", env!("CARGO_PKG_VERSION"));
/// Of an error's text.
const MOST_CHARACTERS_QUOTED: usize = 300;

pub struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub enum HttpError {
    #[error("{0}")]
    Unreachable(String),
    #[error("its reply broke off: {0}")]
    BrokeOff(String),
    #[error("its reply is larger than the limit of {} MiB", limit >> 20)]
    TooLarge { limit: usize },
}

/// It follows no redirect, and retries nothing: a 503 from a metrics API is a finding, not something to wait out.
pub fn client(mut config: kube::Config) -> Result<Client, kube::Error> {
    config.default_retry = false;
    config.connect_timeout = Some(CONNECT_TIMEOUT);
    let agent = HeaderValue::from_static(AGENT);
    config.headers.push((USER_AGENT, agent));
    // kube would refuse a machine with no certificates, even where it needs none.
    if config.cluster_url.scheme() == Some(&Scheme::HTTP) && config.proxy_url.is_none() {
        config.root_cert.get_or_insert_default();
    }
    config.try_into()
}

/// It has the address's own credentials, and none of the kubeconfig's.
pub fn client_for(address: &Address, ca_file: Option<&Path>) -> Result<Client, HttpError> {
    let mut config = kube::Config::new(address.uri.clone());
    if let Some((name, password)) = &address.user {
        config.auth_info.username = Some(name.clone());
        config.auth_info.password = Some(password.clone().into());
    }
    if let Some(path) = ca_file {
        config.root_cert = Some(Vec::new());
        config.root_cert_file = Some(path.to_owned());
    }
    client(config).map_err(|error| unreachable(&error))
}

/// Reads a whole reply, of at most `limit` bytes both as it is sent and as it is unpacked.
pub async fn fetch(
    client: &Client,
    request: http::Result<Request<Body>>,
    limit: usize,
) -> Result<Reply, HttpError> {
    let request = request.map_err(|error| unreachable(&error))?;
    let response = client.send(request).await;
    let (head, mut frames) = response.map_err(|error| unreachable(&error))?.into_parts();
    let mut reply = Reply {
        status: head.status,
        headers: head.headers,
        body: Vec::new(),
    };
    while let Some(frame) = frames.frame().await {
        let frame = frame.map_err(|error| HttpError::BrokeOff(root_cause(&error)))?;
        let data = frame.into_data().unwrap_or_default();
        if reply.body.len() + data.len() > limit {
            return Err(HttpError::TooLarge { limit });
        }
        reply.body.extend_from_slice(&data);
    }
    if reply.header(CONTENT_ENCODING) == "gzip" {
        reply.body = gunzip(&reply.body, limit)?;
    }
    Ok(reply)
}

impl Reply {
    /// Empty if there is none.
    pub fn header(&self, name: HeaderName) -> &str {
        let value = self.headers.get(name);
        value.and_then(|value| value.to_str().ok()).unwrap_or("")
    }

    pub fn is_web_page(&self) -> bool {
        self.body.trim_ascii_start().starts_with(b"<")
    }

    /// What the server says of a refusal, on one line. A web page has nothing to quote.
    pub fn error_text(&self) -> String {
        const MOST_BYTES_READ: usize = 64 << 10;

        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Said {
            Text(String),
            /// Prometheus has text here, and Google and Azure an object with a message.
            Error {
                error: Box<Said>,
            },
            /// Kubernetes' Status, and Amazon.
            Message {
                #[serde(alias = "Message")]
                message: String,
            },
        }

        if self.is_web_page() {
            return String::new();
        }
        let start = &self.body[..self.body.len().min(MOST_BYTES_READ)];
        let plain = |_| Said::Text(String::from_utf8_lossy(start).into_owned());
        let mut said = serde_json::from_slice(start).unwrap_or_else(plain);
        loop {
            match said {
                Said::Error { error } => said = *error,
                Said::Text(text) | Said::Message { message: text } => return excerpt(&text),
            }
        }
    }
}

/// The start of a server's text, on one line.
pub fn excerpt(text: &str) -> String {
    let words = text.split_whitespace();
    let characters = words.flat_map(|word| [" ", word]).flat_map(str::chars);
    characters.skip(1).take(MOST_CHARACTERS_QUOTED).collect()
}

fn gunzip(packed: &[u8], limit: usize) -> Result<Vec<u8>, HttpError> {
    let mut plain = Vec::new();
    let mut decoder = GzDecoder::new(packed).take(limit as u64 + 1);
    let read = decoder.read_to_end(&mut plain);
    if read.map_err(|error| HttpError::BrokeOff(error.to_string()))? > limit {
        return Err(HttpError::TooLarge { limit });
    }
    Ok(plain)
}

fn unreachable(error: &dyn Error) -> HttpError {
    HttpError::Unreachable(root_cause(error))
}

fn root_cause(mut error: &dyn Error) -> String {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error.to_string()
}
