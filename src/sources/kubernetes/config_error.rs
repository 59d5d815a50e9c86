//! What is wrong with a kubeconfig, and the fix.

use std::fmt;
use std::path::PathBuf;

use kube::config::{InClusterError, KubeconfigError};

use super::library_words;
use crate::model::secrets::{shown_path, without_password};
use crate::model::words::names;

#[derive(Debug, thiserror::Error)]
pub struct ConfigError {
    pub files: KubeconfigFiles,
    pub problem: KubeconfigProblem,
}

/// Where the kubeconfig was looked for.
#[derive(Clone, Debug)]
pub enum KubeconfigFiles {
    Named(PathBuf),
    /// `$KUBECONFIG`.
    Listed(Vec<PathBuf>),
    /// `~/.kube/config`.
    Default,
}

#[derive(Debug)]
pub enum KubeconfigProblem {
    /// None of the files exists.
    Missing,
    Unusable(Box<KubeconfigError>),
    NoCurrentContext {
        known: Vec<String>,
    },
    NoSuchEntry {
        /// `context`, `cluster` or `user`.
        entry: &'static str,
        name: String,
        known: Vec<String>,
    },
    BadServer(String),
    NoServiceAccount(Box<InClusterError>),
    /// A certificate, a key or a credential plugin fails.
    Client(Box<kube::Error>),
}

impl From<KubeconfigError> for KubeconfigProblem {
    fn from(error: KubeconfigError) -> Self {
        Self::Unusable(Box::new(error))
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let files = &self.files;
        match &self.problem {
            KubeconfigProblem::Missing => write!(
                f,
                "there is no kubeconfig at {files}: name one with --kubeconfig or $KUBECONFIG"
            ),
            KubeconfigProblem::Unusable(cause) => write!(
                f,
                "cannot use the kubeconfig {files} (choose another with --kubeconfig or --context): {}",
                library_words::of_kubeconfig(cause)
            ),
            KubeconfigProblem::NoCurrentContext { known } => write!(
                f,
                "the kubeconfig {files} has no current context: choose one with --context. {}",
                choices(known)
            ),
            KubeconfigProblem::NoSuchEntry { entry, name, known } => write!(
                f,
                "the kubeconfig {files} has no {entry} {name:?}: choose one with --{entry}. {}",
                choices(known)
            ),
            KubeconfigProblem::BadServer(server) => write!(
                f,
                "the kubeconfig {files} has the server {:?}: write a URL such as https://example.org:6443",
                without_password(server)
            ),
            KubeconfigProblem::NoServiceAccount(cause) => write!(
                f,
                "cannot use the pod's service account: {cause}. Set automountServiceAccountToken to true for this pod"
            ),
            KubeconfigProblem::Client(cause) => write!(
                f,
                "cannot use the credentials or the certificates of the kubeconfig {files}: {}",
                library_words::of_client(cause)
            ),
        }
    }
}

impl fmt::Display for KubeconfigFiles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(path) => f.write_str(&shown_path(path)),
            Self::Listed(paths) => {
                let paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
                f.write_str(&shown_path(paths.join(":").as_ref()))
            }
            Self::Default => f.write_str("~/.kube/config"),
        }
    }
}

fn choices(known: &[String]) -> String {
    if known.is_empty() {
        return "It has none".to_owned();
    }
    format!("It has {}", names(known))
}
