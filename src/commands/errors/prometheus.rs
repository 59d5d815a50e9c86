//! What went wrong with a store of history, and the fix.

use std::fmt;

use crate::report::units::{names, seconds};
use crate::sources::prometheus::{Failure, Notice, Origin, PrometheusError};

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Url(url) => f.write_str(url),
            Self::Service { namespace, name } => write!(f, "the Service {namespace}/{name}"),
        }
    }
}

impl std::error::Error for PrometheusError {}

impl fmt::Display for PrometheusError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadUrl => f.write_str(
                "--prometheus or MEMGAP_PROMETHEUS is not a URL like http://localhost:9090",
            ),
            Self::UnreadableFile { path, cause } => {
                write!(f, "cannot read {}: {cause}", path.display())
            }
            Self::BadToken { path } => write!(
                f,
                "{} holds no token: --prometheus-token-file takes a file with the token alone, on one line",
                path.display()
            ),
            Self::BadCertificate { path, cause } => write!(
                f,
                "cannot use {}: {cause}. --prometheus-ca-file takes certificates in PEM format",
                path.display()
            ),
            Self::CredentialsNeedUrl => f.write_str(
                "a token or a CA needs the store's own address, because the API server's service proxy \
                 doesn't pass them on. Add --prometheus URL",
            ),
            Self::NoCluster => f.write_str(
                "there is no cluster in which to look for Prometheus. Give --prometheus URL, or try --demo",
            ),
            Self::CannotListServices(cause) => write!(
                f,
                "cannot look for Prometheus, so name it with --prometheus URL: {cause}"
            ),
            Self::NotInstalled => f.write_str(
                "no Service in this cluster has the labels of Prometheus, Thanos, Mimir or VictoriaMetrics. \
                 Give --prometheus URL, or set MEMGAP_PROMETHEUS",
            ),
            Self::Query { origin, failure } => {
                let (cause, fix) = (cause(failure), fix(failure, origin));
                write!(f, "cannot query Prometheus at {origin}: {cause}. {fix}")
            }
            Self::MissingSeries {
                origin,
                metric,
                matcher,
                window,
            } => write!(
                f,
                "Prometheus at {origin} has no {matcher} from {:.0} to {:.0}. Check that it scrapes {}, and \
                 check the namespace, --prometheus-selector, --since and --until",
                window.start,
                window.end,
                exporter_of(metric)
            ),
            Self::SeveralClusters {
                origin,
                label,
                values,
            } => write!(
                f,
                "Prometheus at {origin} holds several clusters ({}). Choose one, as with \
                 --prometheus-selector '{label}={:?}'",
                names(values),
                values.first().map_or("", String::as_str)
            ),
        }
    }
}

fn cause(failure: &Failure) -> String {
    match failure {
        Failure::Unreachable(cause) | Failure::UntrustedCertificate(cause) => cause.clone(),
        Failure::NoAnswer(wait) => format!("no answer in {} s", wait.as_secs()),
        Failure::Unauthorized => "it answered 401 Unauthorized".to_owned(),
        Failure::NoTenant => "it asks for a tenant".to_owned(),
        Failure::Forbidden => "it answered 403 Forbidden".to_owned(),
        Failure::Redirected(to) => format!("it redirects to {to}, which may be a login page"),
        Failure::WebPage => "it answered with a web page, which may be a login page".to_owned(),
        Failure::NotFound => "it answered 404 Not Found".to_owned(),
        Failure::NotPrometheus(cause) => {
            format!("its reply is not that of the query API ({cause})")
        }
        Failure::TooLarge(message) => format!("the query is too large for it ({message})"),
        Failure::Busy {
            status, message, ..
        }
        | Failure::Refused { status, message } => match message.as_str() {
            "" => format!("it answered {status}"),
            message => format!("it answered {status}: {message}"),
        },
    }
}

fn fix(failure: &Failure, origin: &Origin) -> String {
    let fix = match (failure, origin) {
        (Failure::Forbidden, Origin::Service { namespace, .. }) => {
            return format!(
                "It needs the RBAC rule {{apiGroups: [\"\"], resources: [\"services/proxy\"], verbs: [\"get\", \
                 \"create\"]}} in namespace {namespace}, or the store's own address in --prometheus URL"
            );
        }
        (Failure::NoTenant, _) => "Add --prometheus-header 'X-Scope-OrgID: TENANT'",
        (Failure::TooLarge(_) | Failure::NoAnswer(_), _) => {
            "Ask for less, with --namespace or a shorter --since"
        }
        (Failure::Busy { .. }, _) => {
            "It was asked four times: check that the store is healthy, or name another with --prometheus URL"
        }
        (_, Origin::Service { .. }) => {
            "Give the store's own address with --prometheus URL, and any token with --prometheus-token-file"
        }
        (Failure::Unreachable(_), _) => "Check the address and the network",
        (Failure::UntrustedCertificate(_), _) => {
            "Check the host's name, and give a private CA with --prometheus-ca-file"
        }
        (Failure::Unauthorized | Failure::Forbidden, _) => {
            "Give valid credentials with --prometheus-token-file or --prometheus-header"
        }
        (Failure::Redirected(_) | Failure::WebPage, _) => {
            "Give the address of the query API itself, and credentials with --prometheus-token-file or \
             --prometheus-header"
        }
        (Failure::NotFound | Failure::NotPrometheus(_) | Failure::Refused { .. }, _) => {
            "Check --prometheus-selector and the URL's path: Mimir's ends in /prometheus, and that of a \
             VictoriaMetrics cluster in /select/0/prometheus"
        }
    };
    fix.to_owned()
}

fn exporter_of(metric: &str) -> &'static str {
    match metric.split('_').next() {
        Some("kube") => "kube-state-metrics",
        Some("memgap") => "memgap's exporters",
        _ => "the kubelets' /metrics/cadvisor",
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Warning(text) => write!(
                f,
                "Prometheus warns, so its answer may be incomplete: {text}"
            ),
            Self::Partial => f.write_str(
                "Prometheus gave a partial answer: some of its storage is down, so samples may be missing",
            ),
            Self::ShortHistory { asked, found } => write!(
                f,
                "Prometheus has samples for only {} of the {} asked for, from {:.0} to {:.0}. For more, raise \
                 its retention or name a long-term store with --prometheus",
                whole_minutes(found.length().as_secs()),
                whole_minutes(asked.length().as_secs()),
                found.start,
                found.end
            ),
        }
    }
}

fn whole_minutes(length: u64) -> String {
    let cut = if length < 60 {
        length
    } else {
        length / 60 * 60
    };
    seconds(i64::try_from(cut).unwrap_or(i64::MAX))
}
