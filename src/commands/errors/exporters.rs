//! Why exporters can't be found, and why one gives no answer, in words.

use std::fmt;

use crate::report::units::names;
use crate::sources::exporters::error::{MAX_REPLY_BYTES, SearchError, Silence};

impl std::error::Error for SearchError {}

impl fmt::Display for SearchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadUrl { url, cause } => write!(
                f,
                "--exporter {url} is not a URL like http://localhost:10078: {cause}"
            ),
            Self::BadCertificate { path, cause } => write!(
                f,
                "cannot use {}: {cause}. --exporter-ca-file takes certificates in PEM format",
                path.display()
            ),
            Self::CannotList(error) => write!(
                f,
                "cannot find the exporters (--exporter-namespace narrows the search): {error}"
            ),
            Self::NoneInstalled => f.write_str(
                "no memgap exporter runs in this cluster: install the DaemonSet, or give --exporter URL",
            ),
            Self::SeveralNamespaces(namespaces) => write!(
                f,
                "several namespaces have memgap's DaemonSet ({}): choose one with --exporter-namespace",
                names(namespaces)
            ),
        }
    }
}

impl fmt::Display for Silence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotRunning => f.write_str("no exporter runs on it"),
            Self::Unreachable { cause } if cause.contains("certificate") => write!(
                f,
                "its certificate is not trusted: {cause}. Give its CA as --exporter-ca-file, and use a name that it has"
            ),
            Self::Unreachable { cause } => write!(f, "its exporter is unreachable: {cause}"),
            Self::TimedOut(timeout) => {
                write!(f, "no answer in {timeout:?} (--timeout allows longer)")
            }
            Self::ProxyForbidden { namespace } => write!(
                f,
                "the pod proxy is forbidden. It needs the RBAC rule \
                 {{apiGroups: [\"\"], resources: [\"pods/proxy\"], verbs: [\"get\"]}} in namespace {namespace}"
            ),
            Self::Refused { status, message } => write!(f, "it answered {status}: {message:.200}"),
            Self::NeedsCredentials { is_proxied: true } => f.write_str(
                "the exporters require credentials, which the API server's pod proxy can't carry. Use --prometheus URL, \
                 or run `memgap top --local` in an exporter's pod with `kubectl exec`",
            ),
            Self::NeedsCredentials { is_proxied: false } => f.write_str(
                "it requires credentials. For basic auth, write --exporter https://USER:PASSWORD@HOST:PORT. If it wants a \
                 client certificate, use --prometheus URL",
            ),
            Self::NeedsTls => f.write_str(
                "it speaks TLS: write https:// before its address, and give a private CA as --exporter-ca-file",
            ),
            Self::Kubelet(error) => write!(f, "its kubelet gave no summary: {error}"),
            Self::TooLarge => write!(
                f,
                "its reply is larger than the limit of {} MiB",
                MAX_REPLY_BYTES >> 20
            ),
            Self::BrokeOff { cause } => write!(f, "its reply broke off: {cause}"),
            Self::NotMemgap { route, cause } => write!(
                f,
                "its reply to {route} is not that of `memgap serve`: {cause}"
            ),
        }
    }
}
