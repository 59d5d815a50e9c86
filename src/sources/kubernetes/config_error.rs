//! What is wrong with a kubeconfig, and the fix.

use std::fmt;
use std::path::PathBuf;

use kube::config::{InClusterError, KubeconfigError};

use super::library_words;
use crate::model::secrets::{shown_path, without_password};
use crate::model::words::names;

/// Where the kubeconfig was looked for.
#[derive(Clone, Debug)]
pub enum KubeconfigFiles {
    Named(PathBuf),
    /// `$KUBECONFIG`.
    Listed(Vec<PathBuf>),
    /// `~/.kube/config`.
    Default,
}

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    /// None of the files exists.
    #[error("there is no kubeconfig at {0}: name one with --kubeconfig or $KUBECONFIG")]
    Missing(KubeconfigFiles),
    #[error("cannot use the kubeconfig {0} (choose another with --kubeconfig or --context): {why}", why = library_words::of_kubeconfig(.1))]
    Unusable(KubeconfigFiles, Box<KubeconfigError>),
    #[error("the kubeconfig {0} has no current context: choose one with --context. {known}", known = choices(.1))]
    NoCurrentContext(KubeconfigFiles, Vec<String>),
    #[error("the kubeconfig {files} has no {entry} {name:?}: choose one with --{entry}. {}", choices(.known))]
    NoSuchEntry {
        files: KubeconfigFiles,
        /// `context`, `cluster` or `user`.
        entry: &'static str,
        name: String,
        known: Vec<String>,
    },
    #[error("the kubeconfig {0} has the server {server:?}: write a URL such as https://example.org:6443", server = without_password(.1))]
    BadServer(KubeconfigFiles, String),
    #[error(
        "cannot use the pod's service account: {0}. Set automountServiceAccountToken to true for this pod"
    )]
    NoServiceAccount(Box<InClusterError>),
    /// A certificate, a key or a credential plugin fails.
    #[error("cannot use the credentials or the certificates of the kubeconfig {0}: {why}", why = library_words::of_client(.1))]
    Client(KubeconfigFiles, Box<kube::Error>),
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
