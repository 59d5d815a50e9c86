//! Reads from the Kubernetes API. Every request ends within the timeout.

use std::sync::Arc;
use std::time::Duration;

use axum::http::header::RETRY_AFTER;
use axum::http::{self, Response, StatusCode};
use kube::client::Body;
use kube::config::Config;
use kube::core::Status;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::{Instant, sleep, timeout};

use super::decode::{self, Undecodable};
pub use super::error::{ApiError, Cause};
use super::error::{Request, Requested};
pub use super::kubeconfig::runs_in_a_pod;
pub use super::query::Query;
use super::reply::Reply;
pub use super::resource::{Resource, escape};
use crate::model::secrets::without_password;
use crate::sources::http::client;

/// The API server's own limit for a request that is no watch.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MOST_RETRIES_WHEN_THROTTLED: u32 = 5;
const SHORTEST_RETRY_AFTER: Duration = Duration::from_secs(1);
/// Of an error that is no Status, such as a proxy's page.
const MOST_CHARACTERS_QUOTED: usize = 200;

#[derive(Clone)]
pub struct Api {
    pub client: kube::Client,
    server: Arc<str>,
    timeout: Duration,
}

impl Api {
    pub fn with_request_timeout(config: Config, timeout: Duration) -> Result<Self, kube::Error> {
        Ok(Self {
            server: without_password(&config.cluster_url.to_string()).into(),
            client: client(config)?,
            timeout,
        })
    }

    /// The same client, with a timeout that is no longer than this.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self {
            timeout: self.timeout.min(timeout),
            ..self.clone()
        }
    }

    /// As in `v1.34.1-gke.100`.
    pub async fn server_version(&self) -> Result<String, ApiError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Info {
            git_version: String,
        }
        let info: Info = self.get_path("/version").await?;
        Ok(info.git_version)
    }

    /// `verb` and `resource` say which RBAC rule to ask for if `path` is forbidden.
    pub async fn get<T: DeserializeOwned>(
        &self,
        path: &str,
        verb: &str,
        resource: &Resource,
    ) -> Result<T, ApiError> {
        let request = self.request(verb, Requested::Resource(resource.clone()));
        self.get_object(&request, path).await
    }

    /// For a path that names no resource.
    pub(super) async fn get_path<T: DeserializeOwned>(&self, path: &str) -> Result<T, ApiError> {
        let request = self.request("get", Requested::Path(path.to_owned()));
        self.get_object(&request, path).await
    }

    pub async fn list<T: DeserializeOwned>(&self, query: &Query) -> Result<Vec<T>, ApiError> {
        let mut objects = Vec::new();
        self.list_each(query, |object| objects.push(object)).await?;
        Ok(objects)
    }

    /// Holds one object at a time, and skips with a warning those that it can't decode.
    pub async fn list_each<T: DeserializeOwned>(
        &self,
        query: &Query,
        mut each: impl FnMut(T),
    ) -> Result<(), ApiError> {
        let skip_undecodable = |item| match item {
            Ok(object) => each(object),
            Err(undecodable) => warn_of(&query.resource, &undecodable),
        };
        self.list_decoded(query, skip_undecodable).await
    }

    /// For a caller that reports undecodable objects itself.
    pub async fn list_decoded<T: DeserializeOwned>(
        &self,
        query: &Query,
        each: impl FnMut(Result<T, Undecodable>),
    ) -> Result<(), ApiError> {
        self.list_since(query, None, each).await.map(drop)
    }

    /// Returns the list's resource version, which is no older than `seen`.
    pub(super) async fn list_since<T: DeserializeOwned>(
        &self,
        query: &Query,
        seen: Option<&str>,
        mut each: impl FnMut(Result<T, Undecodable>),
    ) -> Result<String, ApiError> {
        let request = self.request("list", Requested::Resource(query.resource.clone()));
        let mut params = query.list_params(seen);
        loop {
            let path = path_of(&request, query.request().list(&params))?;
            let page = async { self.send(&request, &path).await?.items(&mut each).await };
            let metadata = self.in_time(&request, page).await?;
            let next_page = metadata.continue_.filter(|token| !token.is_empty());
            if next_page.is_none() {
                return Ok(metadata.resource_version.unwrap_or_default());
            }
            if next_page == params.continue_token {
                return Err(request.failed(Cause::Undecodable, "it repeats a page"));
            }
            params.continue_token = next_page;
        }
    }

    /// The timeout covers only the opening.
    pub(super) async fn watch(&self, query: &Query, version: &str) -> Result<Reply, ApiError> {
        let request = self.request("watch", Requested::Resource(query.resource.clone()));
        let built = query.request().watch(&query.watch_params(), version);
        let path = path_of(&request, built)?;
        self.in_time(&request, self.send(&request, &path)).await
    }

    pub(super) fn request(&self, verb: &str, subject: Requested) -> Arc<Request> {
        Arc::new(Request {
            verb: verb.to_owned(),
            subject,
            server: Arc::clone(&self.server),
        })
    }

    async fn get_object<T: DeserializeOwned>(
        &self,
        request: &Arc<Request>,
        path: &str,
    ) -> Result<T, ApiError> {
        let reply = async { self.send(request, path).await?.whole().await };
        let json = self.in_time(request, reply).await?;
        decode::from_slice(&json).map_err(|bad| request.failed(Cause::Undecodable, bad))
    }

    async fn in_time<T>(
        &self,
        request: &Arc<Request>,
        work: impl Future<Output = Result<T, ApiError>>,
    ) -> Result<T, ApiError> {
        match timeout(self.timeout, work).await {
            Ok(result) => result,
            Err(_) => Err(request.failed(Cause::TimedOut(self.timeout), "")),
        }
    }

    /// Waits out a 429 for as long as the server says, if there is time for that.
    async fn send(&self, request: &Arc<Request>, path: &str) -> Result<Reply, ApiError> {
        let started = Instant::now();
        let mut retries = 0;
        loop {
            let error = match self.send_once(request, path).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let Cause::Throttled { retry_after } = error.cause else {
                return Err(error);
            };
            let time_left = self.timeout.saturating_sub(started.elapsed());
            if retries == MOST_RETRIES_WHEN_THROTTLED || retry_after >= time_left {
                return Err(error);
            }
            retries += 1;
            sleep(retry_after).await;
        }
    }

    async fn send_once(&self, request: &Arc<Request>, path: &str) -> Result<Reply, ApiError> {
        let built = http::Request::get(path).body(Body::empty());
        let built = built.map_err(|error| request.failed(Cause::Other, error))?;
        let response = self.client.send(built).await;
        let response = response.map_err(|error| request.failed_in_client(&error))?;
        if !response.status().is_success() {
            return Err(refusal(request, response).await);
        }
        Ok(Reply::new(Arc::clone(request), response.into_body()))
    }
}

pub(super) fn warn_of(resource: &Resource, undecodable: &Undecodable) {
    tracing::warn!(
        %resource,
        namespace = undecodable.namespace,
        name = undecodable.name,
        error = undecodable.to_string(),
        "leaving out an object that can't be decoded"
    );
}

fn path_of(
    request: &Arc<Request>,
    built: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
) -> Result<String, ApiError> {
    match built {
        Ok(built) => Ok(built.uri().to_string()),
        Err(error) => Err(request.failed(Cause::Other, error)),
    }
}

async fn refusal(request: &Arc<Request>, response: Response<Body>) -> ApiError {
    let (code, retry_after) = (response.status(), retry_after(&response));
    let reply = Reply::new(Arc::clone(request), response.into_body());
    let message = message_in(&reply.whole().await.unwrap_or_default(), code);
    let cause = match code {
        StatusCode::TOO_MANY_REQUESTS => Cause::Throttled { retry_after },
        _ => Cause::of_status(code.as_u16(), &message),
    };
    request.failed(cause, message)
}

/// The API server gives seconds, never a date.
fn retry_after(response: &Response<Body>) -> Duration {
    let header = response.headers().get(RETRY_AFTER);
    let seconds = header.and_then(|header| header.to_str().ok()?.parse().ok());
    Duration::from_secs(seconds.unwrap_or(0)).max(SHORTEST_RETRY_AFTER)
}

/// Most errors are a Status, but the aggregator, the router and rate limiting send plain text.
fn message_in(body: &[u8], code: StatusCode) -> String {
    if let Ok(status) = serde_json::from_slice::<Status>(body)
        && !status.message.is_empty()
    {
        return status.message;
    }
    let text = String::from_utf8_lossy(body);
    match text.trim().lines().next() {
        Some(line) if !line.starts_with('<') => line.chars().take(MOST_CHARACTERS_QUOTED).collect(),
        _ => code.to_string(),
    }
}
