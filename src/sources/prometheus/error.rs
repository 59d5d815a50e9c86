//! What can go wrong with a store, and what it says beside its answers.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use axum::http::StatusCode;
use thiserror::Error;

use super::aws::AwsError;
use crate::model::series::Window;
use crate::model::words::{names, seconds};
use crate::sources::http::{BadAddress, HttpError};
use crate::sources::kubernetes::api::ApiError;

/// Where a store is.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum Origin {
    /// Without any password that it was given with.
    #[error("{0}")]
    Url(String),
    /// Behind the API server's service proxy.
    #[error("the Service {namespace}/{name}")]
    Service { namespace: String, name: String },
}

#[derive(Debug, Error)]
pub enum PrometheusError {
    #[error("--prometheus file:PATH takes a readable file with a reply of Prometheus's query API")]
    BadRecording,
    #[error("--prometheus or MEMGAP_PROMETHEUS is not a URL like http://localhost:9090: {0}")]
    BadUrl(BadAddress),
    /// What was given as its path may be the secret itself.
    #[error("cannot read the file that {flag} names: {cause}")]
    UnreadableSecret {
        flag: &'static str,
        cause: io::Error,
    },
    #[error("{} holds no token: --prometheus-token-file takes a file with the token alone, on one line", path.display())]
    BadToken { path: PathBuf },
    #[error("cannot use {}: {cause}. --prometheus-ca-file takes certificates in PEM format", path.display())]
    BadCertificate { path: PathBuf, cause: HttpError },
    #[error(
        "a token, a signature or a CA needs the store's own address, because the API server's service proxy \
         doesn't pass them on. Add --prometheus URL"
    )]
    CredentialsNeedUrl,
    #[error("--prometheus-sigv4 takes the place of a token or a password: give only one of them")]
    TwoKindsOfCredentials,
    #[error(
        "there is no cluster in which to look for Prometheus. Give --prometheus URL, or try --demo"
    )]
    NoCluster,
    #[error("cannot look for Prometheus, so name it with --prometheus URL: {0}")]
    CannotListServices(Box<ApiError>),
    #[error(
        "no Service in this cluster has the labels of Prometheus, Thanos, Mimir or VictoriaMetrics. \
         Give --prometheus URL, or set MEMGAP_PROMETHEUS"
    )]
    NotInstalled,
    #[error("cannot query Prometheus at {origin}: {failure}. {}", failure.fix(origin))]
    Query { origin: Origin, failure: Failure },
    #[error(
        "Prometheus at {origin} has no {matcher} from {:.0} to {:.0}. Check that it scrapes {}, and \
         check the namespace, --prometheus-selector, --since and --until",
        window.start, window.end, exporter_of(metric)
    )]
    MissingSeries {
        origin: Origin,
        metric: Box<str>,
        matcher: Box<str>,
        window: Window,
    },
    #[error(
        "Prometheus at {origin} has {metric}, but it has no label `container`, as under cri-dockerd or with \
         OpenTelemetry's names. Scrape memgap's own exporters, which don't depend on cAdvisor"
    )]
    NoContainerLabel {
        origin: Origin,
        metric: &'static str,
    },
    #[error(
        "Prometheus at {origin} holds several clusters ({}). Choose one, as with --prometheus-selector '{label}={:?}'",
        names(values), values.first().map_or("", String::as_str)
    )]
    SeveralClusters {
        origin: Origin,
        label: String,
        values: Vec<String>,
    },
}

/// Why one request gave no series. A message is in the store's own words.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum Failure {
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    UntrustedCertificate(String),
    #[error("no answer in {} s", .0.as_secs())]
    NoAnswer(Duration),
    #[error(transparent)]
    Unsigned(#[from] AwsError),
    #[error("{}", answered(*status, message))]
    Denied { status: StatusCode, message: String },
    /// Mimir and Cortex, asked without `X-Scope-OrgID`.
    #[error("it asks for a tenant")]
    NoTenant,
    /// With the address that it leads to, less its query.
    #[error("it redirects to {0}, which may be a login page")]
    Redirected(String),
    #[error("it answered with a web page, which may be a login page")]
    WebPage,
    #[error("its reply is not that of the query API ({0})")]
    NotPrometheus(String),
    /// Worth asking again as it is.
    #[error("{}", answered(*status, message))]
    Busy {
        status: StatusCode,
        message: String,
        retry_after: Option<Duration>,
    },
    /// Worth asking again in halves.
    #[error("the query is too large for it ({0})")]
    TooLarge(String),
    #[error("{}", answered(*status, message))]
    Refused { status: StatusCode, message: String },
}

/// Something that makes an answer less than whole.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum Notice {
    #[error("Prometheus warns, so its answer may be incomplete: {0}")]
    Warning(String),
    #[error(
        "Prometheus gave a partial answer: some of its storage is down, so samples may be missing"
    )]
    Partial,
    #[error(
        "Prometheus has samples for only {} of the {} asked for, from {:.0} to {:.0}. For more, raise \
         its retention or name a long-term store with --prometheus",
        whole_minutes(found), whole_minutes(asked), found.start, found.end
    )]
    ShortHistory { asked: Window, found: Window },
    #[error("Prometheus has {what}. {how_to_keep}, or scrape memgap's own exporters")]
    Lacks {
        what: String,
        how_to_keep: &'static str,
    },
}

impl From<HttpError> for Failure {
    fn from(error: HttpError) -> Self {
        match (error.to_string(), error) {
            (text, HttpError::TooLarge { .. }) => Self::TooLarge(text),
            (text, _) if text.contains("certificate") => Self::UntrustedCertificate(text),
            (text, _) => Self::Unreachable(text),
        }
    }
}

impl Failure {
    fn fix(&self, origin: &Origin) -> String {
        let fix = match (self, origin) {
            (Self::Denied { status, .. }, Origin::Service { namespace, .. })
                if *status == StatusCode::FORBIDDEN =>
            {
                return format!(
                    "It needs the RBAC rule {{apiGroups: [\"\"], resources: [\"services/proxy\"], verbs: [\"get\", \
                     \"create\"]}} in namespace {namespace}, or the store's own address in --prometheus URL"
                );
            }
            (Self::Unsigned(error), _) => error.fix(),
            (Self::NoTenant, _) => "Add --prometheus-header 'X-Scope-OrgID: TENANT'",
            (Self::TooLarge(_) | Self::NoAnswer(_), _) => {
                "Ask for less, with --namespace or a shorter --since"
            }
            (Self::Busy { .. }, _) => {
                "It was asked four times: check that the store is healthy, or name another with --prometheus URL"
            }
            (_, Origin::Service { .. }) => {
                "Give the store's own address with --prometheus URL, and any token with --prometheus-token-file"
            }
            (Self::Unreachable(_), _) => "Check the address and the network",
            (Self::UntrustedCertificate(_), _) => {
                "Check the host's name, and give a private CA with --prometheus-ca-file"
            }
            (Self::Denied { .. }, _) => {
                "Give valid credentials with --prometheus-token-file or --prometheus-header, or on AWS with \
                 --prometheus-sigv4"
            }
            (Self::Redirected(_) | Self::WebPage, _) => {
                "Give the address of the query API itself, and credentials with --prometheus-token-file or \
                 --prometheus-header"
            }
            (Self::NotPrometheus(_) | Self::Refused { .. }, _) => {
                "Check --prometheus-selector and the URL's path: Mimir's ends in /prometheus, and that of a \
                 VictoriaMetrics cluster in /select/0/prometheus"
            }
        };
        fix.to_owned()
    }
}

fn answered(status: StatusCode, message: &str) -> String {
    match message.trim_end_matches('.') {
        "" => format!("it answered {status}"),
        message => format!("it answered {status}: {message}"),
    }
}

fn exporter_of(metric: &str) -> &'static str {
    match metric.split('_').next() {
        Some("kube") => "kube-state-metrics",
        Some("memgap") => "memgap's exporters",
        _ => "the kubelets' /metrics/cadvisor",
    }
}

fn whole_minutes(window: &Window) -> String {
    let length = (window.end_millis() - window.start_millis()) / 1000;
    seconds(if length < 60 {
        length
    } else {
        length / 60 * 60
    })
}
