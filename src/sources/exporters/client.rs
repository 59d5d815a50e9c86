//! Fetches one route from many exporters.

use std::path::Path;
use std::time::Duration;

use axum::http::{Request, StatusCode};
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde::de::DeserializeOwned;

use super::error::{MAX_REPLY_BYTES, SearchError, Silence, Silent};
use crate::sources::http::{self, Address, Body, Client, HttpError, Reply};
use crate::sources::kubernetes::api::{Resource, escape};

pub const NODE_ROUTE: &str = "/api/v1/node";
const AT_ONCE: usize = 16;

pub struct Exporter {
    /// The node, or the address where that isn't known.
    pub name: String,
    pub client: Client,
    pub access: Access,
}

pub enum Access {
    Direct,
    PodProxy {
        namespace: String,
        pod: String,
        port: u16,
    },
    NotRunning,
}

impl Exporter {
    /// Takes the address as users have it at hand: with no scheme, or with the route of a scrape.
    pub fn at(url: &str, ca_file: Option<&Path>) -> Result<Self, SearchError> {
        let address =
            Address::parse(url, &["/metrics", NODE_ROUTE]).map_err(SearchError::BadUrl)?;
        let client = http::client_for(&address, ca_file).map_err(|cause| match ca_file {
            Some(path) => SearchError::BadCertificate {
                path: path.to_owned(),
                cause: cause.to_string(),
            },
            None => SearchError::NoCertificates(cause),
        })?;
        Ok(Self {
            name: address.to_string(),
            client,
            access: Access::Direct,
        })
    }

    async fn get<T: DeserializeOwned>(&self, route: &'static str) -> Result<T, Silence> {
        let cause = match self.body(route).await {
            Ok(body) => match serde_json::from_slice(&body) {
                Ok(reply) => return Ok(reply),
                Err(error) => error.to_string(),
            },
            // The API server says so where it is the pod that is missing.
            Err(Silence::Refused {
                status: StatusCode::NOT_FOUND,
                message,
            }) if !message.starts_with("pods ") => format!("it answered 404 {message:.200}")
                .trim_end()
                .to_owned(),
            Err(other) => return Err(other),
        };
        Err(Silence::NotMemgap { route, cause })
    }

    async fn body(&self, route: &str) -> Result<Vec<u8>, Silence> {
        match &self.access {
            Access::NotRunning => Err(Silence::NotRunning),
            Access::Direct => self.fetch(route).await,
            Access::PodProxy {
                namespace,
                pod,
                port,
            } => {
                let pods = Resource::pods().path(Some(namespace));
                let target = format!("{}:{port}/proxy{route}", escape(pod));
                match self.fetch(&format!("{pods}/{target}")).await {
                    Err(Silence::NeedsTls) => self.fetch(&format!("{pods}/https:{target}")).await,
                    reply => reply,
                }
            }
        }
    }

    async fn fetch(&self, path: &str) -> Result<Vec<u8>, Silence> {
        let request = Request::get(path).body(Body::empty());
        match http::fetch(&self.client, request, MAX_REPLY_BYTES).await {
            Ok(reply) if reply.status.is_success() => Ok(reply.body),
            Ok(reply) => Err(self.refusal(&reply)),
            Err(HttpError::Unreachable(cause)) => Err(Silence::Unreachable { cause }),
            Err(HttpError::BrokeOff(cause)) => Err(Silence::BrokeOff { cause }),
            Err(HttpError::TooLarge { .. }) => Err(Silence::TooLarge),
        }
    }

    fn refusal(&self, reply: &Reply) -> Silence {
        let (status, message) = (reply.status, reply.error_text());
        match (status, &self.access) {
            (StatusCode::FORBIDDEN, Access::PodProxy { namespace, .. }) => {
                Silence::ProxyForbidden {
                    namespace: namespace.clone(),
                }
            }
            (StatusCode::UNAUTHORIZED, access) => Silence::NeedsCredentials {
                is_proxied: !matches!(access, Access::Direct),
            },
            (StatusCode::BAD_REQUEST, _) if message.contains("HTTPS server") => Silence::NeedsTls,
            _ => Silence::Refused { status, message },
        }
    }
}

/// Hands over each reply as it arrives, so that a large cluster's are never all held. Returns the silent ones by name.
pub async fn ask_each<T: DeserializeOwned>(
    exporters: &[Exporter],
    route: &'static str,
    timeout: Duration,
    mut on_reply: impl FnMut(T),
) -> Vec<Silent> {
    let ask = async |exporter: &Exporter| {
        let reply = tokio::time::timeout(timeout, exporter.get::<T>(route)).await;
        let reply = reply.unwrap_or(Err(Silence::TimedOut(timeout)));
        (exporter.name.clone(), reply)
    };
    let progress = progress_bar(exporters.len());
    let mut pending = stream::iter(exporters).map(&ask).buffer_unordered(AT_ONCE);
    let mut silent = Vec::new();
    while let Some((node, reply)) = pending.next().await {
        progress.inc(1);
        match reply {
            Ok(reply) => on_reply(reply),
            Err(error) => silent.push(Silent { node, error }),
        }
    }
    progress.finish_and_clear();
    silent.sort_by(|a, b| a.node.cmp(&b.node));
    silent
}

/// It shows only if standard error is a terminal.
fn progress_bar(nodes: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("asking nodes {bar:40} {pos}/{len}");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    let progress = ProgressBar::new(nodes as u64).with_style(style);
    progress.tick();
    progress
}
