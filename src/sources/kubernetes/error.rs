//! Why a request to the API server failed.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::library_words;
use super::resource::Resource;

#[derive(Clone, Debug, thiserror::Error)]
pub struct ApiError {
    pub cause: Cause,
    /// What the server or the library said, and nothing more. For `UnknownKind`, the kind.
    pub message: String,
    pub request: Arc<Request>,
}

/// What was asked for, in RBAC's terms.
#[derive(Debug)]
pub struct Request {
    pub verb: String,
    pub subject: Requested,
    pub server: Arc<str>,
}

#[derive(Clone, Debug)]
pub enum Requested {
    Resource(Resource),
    /// What RBAC calls a non-resource URL: `/version`, or a discovery document.
    Path(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// There was no connection, or it broke.
    Unreachable,
    TimedOut(Duration),
    Unauthorized,
    Forbidden,
    NotFound,
    /// The API group is gone, or it has no such kind.
    UnknownKind,
    /// The server no longer has, or doesn't yet have, the resource version that was asked for.
    Expired,
    /// 429, more often or for longer than the request could wait.
    Throttled {
        retry_after: Duration,
    },
    /// 5xx: the server is there, but it or the API behind it fails.
    Unavailable,
    /// The reply is not what that path returns.
    Undecodable,
    Other,
}

impl Cause {
    /// A closed set, for a metric's label.
    pub fn label(self) -> &'static str {
        match self {
            Self::Unreachable => "unreachable",
            Self::TimedOut(_) => "timeout",
            Self::Unauthorized => "unauthorized",
            Self::Forbidden => "forbidden",
            Self::NotFound | Self::UnknownKind => "not_found",
            Self::Throttled { .. } => "throttled",
            Self::Unavailable => "unavailable",
            Self::Expired | Self::Undecodable | Self::Other => "other",
        }
    }

    /// Not for 429, whose wait is in a header.
    pub(super) fn of_status(code: u16, message: &str) -> Self {
        match code {
            401 => Self::Unauthorized,
            403 => Self::Forbidden,
            404 => Self::NotFound,
            410 => Self::Expired,
            // client-go tells this 504 from a timeout by the same words.
            504 if message.contains("Too large resource version") => Self::Expired,
            500.. => Self::Unavailable,
            _ => Self::Other,
        }
    }
}

impl Request {
    pub(super) fn failed(self: &Arc<Self>, cause: Cause, message: impl ToString) -> ApiError {
        ApiError {
            cause,
            message: message.to_string(),
            request: Arc::clone(self),
        }
    }

    /// For a failure with no status code.
    pub(super) fn failed_in_client(self: &Arc<Self>, error: &kube::Error) -> ApiError {
        let mut innermost: &dyn Error = error;
        while let Some(source) = innermost.source() {
            if let Some(refusal) = source.downcast_ref() {
                return self.failed(Cause::Unauthorized, library_words::of_auth(refusal));
            }
            innermost = source;
        }
        self.failed(Cause::Unreachable, innermost)
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Request {
            verb,
            subject,
            server,
        } = &*self.request;
        let message = self.message.trim_end().trim_end_matches('.');
        let failure = format!("cannot {verb} {subject}");
        match self.cause {
            Cause::Unreachable => write!(
                f,
                "cannot reach the API server at {server}: {message}. Check the address and the network"
            ),
            Cause::TimedOut(timeout) => {
                write!(f, "{failure}: no answer in {timeout:?} from {server}")
            }
            Cause::Unauthorized => write!(
                f,
                "{failure}: {message}. The credentials are missing or were refused: renew them"
            ),
            Cause::Forbidden if message.contains("cannot impersonate") => write!(
                f,
                "{failure}: {message}. --as and --as-group need an RBAC rule with the verb \"impersonate\""
            ),
            Cause::Forbidden => write!(
                f,
                "{failure}: {message}. It needs the RBAC rule {}",
                rbac_rule(&self.request)
            ),
            Cause::UnknownKind => write!(
                f,
                "the cluster has no kind {message} in the API group \"{}\": check apiVersion and kind in the HPA",
                group_of(subject)
            ),
            Cause::Throttled { retry_after } => write!(
                f,
                "{failure}: the API server is limiting requests (429). Try again in {retry_after:?}"
            ),
            Cause::Undecodable => {
                write!(
                    f,
                    "{failure}: cannot read the reply from {server}: {message}"
                )
            }
            Cause::NotFound | Cause::Expired | Cause::Unavailable | Cause::Other => {
                write!(f, "{failure}: {message}")
            }
        }
    }
}

impl fmt::Display for Requested {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource(resource) => resource.fmt(f),
            Self::Path(path) => f.write_str(path),
        }
    }
}

fn group_of(subject: &Requested) -> &str {
    match subject {
        Requested::Resource(resource) => &resource.group,
        Requested::Path(_) => "",
    }
}

fn rbac_rule(Request { verb, subject, .. }: &Request) -> String {
    match subject {
        Requested::Resource(resource) => format!(
            "{{apiGroups: [\"{}\"], resources: [\"{}\"], verbs: [\"{verb}\"]}}",
            resource.group, resource.plural
        ),
        Requested::Path(path) => format!("{{nonResourceURLs: [\"{path}\"], verbs: [\"{verb}\"]}}"),
    }
}
