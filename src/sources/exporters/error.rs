//! Why exporters can't be found, and why one gives no answer.

use std::mem::discriminant;
use std::path::PathBuf;
use std::time::Duration;

use axum::http::StatusCode;

use crate::model::words::names;
use crate::sources::http::{BadAddress, HttpError};
use crate::sources::kubernetes::api::{ApiError, Cause};

/// A node's report takes about 1.5 KB for each container.
pub const MAX_REPLY_BYTES: usize = 32 << 20;

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error("--exporter is not a URL like http://localhost:10078: {0}")]
    BadUrl(BadAddress),
    #[error("cannot use this machine's certificates: {0}. Give a CA with --exporter-ca-file")]
    NoCertificates(HttpError),
    #[error("cannot use {path}: {cause}. --exporter-ca-file takes certificates in PEM format")]
    BadCertificate { path: PathBuf, cause: String },
    #[error("cannot find the exporters (--exporter-namespace narrows the search): {0}")]
    CannotList(ApiError),
    #[error(
        "no memgap exporter runs in this cluster: install the DaemonSet, or give --exporter URL"
    )]
    NoneInstalled,
    #[error("several namespaces have memgap's DaemonSet ({}): choose one with --exporter-namespace", names(.0))]
    SeveralNamespaces(Vec<String>),
}

/// A node whose exporter gave no answer.
#[derive(Clone, Debug)]
pub struct Silent {
    /// Or the exporter's address, where its node isn't known.
    pub node: String,
    pub error: Silence,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Silence {
    #[error("no exporter runs on it")]
    NotRunning,
    #[error("{}", unreachable(.cause))]
    Unreachable { cause: String },
    #[error("no answer in {0:?} (--timeout allows longer)")]
    TimedOut(Duration),
    #[error(
        "the pod proxy is forbidden. It needs the RBAC rule \
         {{apiGroups: [\"\"], resources: [\"pods/proxy\"], verbs: [\"get\"]}} in namespace {namespace}"
    )]
    ProxyForbidden { namespace: String },
    #[error("it answered {status}: {message:.200}")]
    Refused { status: StatusCode, message: String },
    #[error("{}", needs_credentials(*.is_proxied))]
    NeedsCredentials { is_proxied: bool },
    #[error(
        "it speaks TLS: write https:// before its address, and give a private CA as --exporter-ca-file"
    )]
    NeedsTls,
    /// Its kubelet, which was asked in its place.
    #[error("its kubelet gave no summary: {0}")]
    Kubelet(ApiError),
    #[error("its reply is larger than the limit of {} MiB", MAX_REPLY_BYTES >> 20)]
    TooLarge,
    #[error("its reply broke off: {cause}")]
    BrokeOff { cause: String },
    #[error(
        "its reply to {route} is not that of `memgap serve` {}: {cause}. If it is an older exporter, upgrade it",
        env!("CARGO_PKG_VERSION")
    )]
    NotMemgap { route: &'static str, cause: String },
}

impl SearchError {
    /// Whether there are no exporters for this user, as opposed to a fault or a choice to make.
    pub fn leaves_only_kubernetes(&self) -> bool {
        match self {
            Self::NoneInstalled => true,
            Self::CannotList(error) => error.cause == Cause::Forbidden,
            _ => false,
        }
    }
}

impl Silence {
    pub fn is_like(&self, other: &Self) -> bool {
        discriminant(self) == discriminant(other)
    }
}

fn unreachable(cause: &str) -> String {
    if cause.contains("certificate") {
        return format!(
            "its certificate is not trusted: {cause}. Give its CA as --exporter-ca-file, and use a name that it has"
        );
    }
    format!("its exporter is unreachable: {cause}")
}

fn needs_credentials(is_proxied: bool) -> &'static str {
    if is_proxied {
        "the exporters require credentials, which the API server's pod proxy can't carry. Use --prometheus URL, \
         or run `memgap top --local` in an exporter's pod with `kubectl exec`"
    } else {
        "it requires credentials. For basic auth, write --exporter https://USER:PASSWORD@HOST:PORT. If it wants a \
         client certificate, use --prometheus URL"
    }
}
