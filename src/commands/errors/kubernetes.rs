//! What went wrong with the Kubernetes API or the kubeconfig, and the fix.

use std::fmt;

use crate::model::selector::SelectorError;
use crate::report::units::names;
use crate::sources::kubernetes::decode::Undecodable;
use crate::sources::kubernetes::error::{ApiError, Cause, Request, Subject};
use crate::sources::kubernetes::kubeconfig::{ConfigError, Entry, Files, Problem};

impl std::error::Error for ApiError {}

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

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Resource(resource) => resource.fmt(f),
            Self::Path(path) => f.write_str(path),
        }
    }
}

fn group_of(subject: &Subject) -> &str {
    match subject {
        Subject::Resource(resource) => &resource.group,
        Subject::Path(_) => "",
    }
}

fn rbac_rule(Request { verb, subject, .. }: &Request) -> String {
    match subject {
        Subject::Resource(resource) => format!(
            "{{apiGroups: [\"{}\"], resources: [\"{}\"], verbs: [\"{verb}\"]}}",
            resource.group, resource.plural
        ),
        Subject::Path(path) => format!("{{nonResourceURLs: [\"{path}\"], verbs: [\"{verb}\"]}}"),
    }
}

/// The field and what is wrong with it. The caller names the object.
impl fmt::Display for Undecodable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.field == "." {
            return f.write_str(&self.cause);
        }
        write!(f, "{}: {}", self.field, self.cause)
    }
}

impl std::error::Error for SelectorError {}

impl fmt::Display for SelectorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} is not a label selector: write key=value, key!=value, key in (a,b), key or !key",
            self.term
        )
    }
}

impl std::error::Error for ConfigError {}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = &self.files;
        match &self.problem {
            Problem::Missing => write!(
                f,
                "there is no kubeconfig at {files}: name one with --kubeconfig or $KUBECONFIG"
            ),
            Problem::Unusable(cause) => write!(
                f,
                "cannot use the kubeconfig {files} (choose another with --kubeconfig or --context): {}",
                first_line(cause)
            ),
            Problem::NoCurrentContext { known } => write!(
                f,
                "the kubeconfig {files} has no current context: choose one with --context. {}",
                choices(known)
            ),
            Problem::NoSuchEntry { entry, name, known } => write!(
                f,
                "the kubeconfig {files} has no {entry} {name:?}: choose one with --{entry}. {}",
                choices(known)
            ),
            Problem::BadServer(server) => write!(
                f,
                "the kubeconfig {files} has the server {server:?}: write a URL such as https://example.org:6443"
            ),
            Problem::NoServiceAccount(cause) => write!(
                f,
                "cannot use the pod's service account: {cause}. Set automountServiceAccountToken to true for this pod"
            ),
            Problem::Client(cause) => write!(
                f,
                "cannot use the credentials or the certificates of the kubeconfig {files}: {}",
                first_line(cause)
            ),
        }
    }
}

impl fmt::Display for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(path) => path.display().fmt(f),
            Self::Listed(paths) => {
                let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
                f.write_str(&paths.join(":"))
            }
            Self::Default => f.write_str("~/.kube/config"),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Context => "context",
            Self::Cluster => "cluster",
            Self::User => "user",
        })
    }
}

fn choices(known: &[String]) -> String {
    if known.is_empty() {
        return "It has none".to_owned();
    }
    format!("It has {}", names(known))
}

/// The YAML parser goes on to quote the file, whose next line may be a token.
fn first_line(error: &dyn fmt::Display) -> String {
    let text = error.to_string();
    text.lines().next().unwrap_or_default().to_owned()
}
