//! Why a file gives no objects.

use std::io;

use crate::sources::kubernetes::decode::Undecodable;

/// Twice what `kubectl get pods -A -o json` writes for 150,000 pods of 25 KB each.
pub const MAX_FILE_BYTES: u64 = 8 << 30;
pub const MAX_YAML_DEPTH: usize = 100;
/// How many YAML events all of a file's aliases may expand to.
pub const MAX_ALIAS_EXPANSION: usize = 250_000;

const UNRENDERED: &str = "part of an unrendered Helm template: render it first, as in `helm template CHART | memgap ... -f -`";

/// Each starts with the file's name. Lines count from 1.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("cannot read {0}: {1}")]
    Unreadable(String, io::Error),
    #[error("{0} is larger than the limit of {limit} GiB: save fewer objects", limit = MAX_FILE_BYTES >> 30)]
    TooLarge(String),
    #[error(
        "the directory {0} has no .yaml, .yml or .json file. Its subdirectories are not read: give each its own -f"
    )]
    NoManifests(String),
    #[error("{0} is a Helm chart: render it first, as in `helm template {0} | memgap ... -f -`")]
    HelmChart(String),
    /// A directory whose files are patches, which would be taken for whole objects.
    #[error(
        "{0} has a kustomization: build it first, as in `kubectl kustomize {0} | memgap ... -f -`"
    )]
    Kustomization(String),
    /// The shell put several files after one `-f`.
    #[error(
        "the file {0} was taken for NAME, because -f takes one path: give the directory, or -f before each file"
    )]
    TakenForName(String),
    #[error(
        "{0}: {1}. Give Kubernetes objects as JSON or YAML, as `kubectl get -o yaml` writes them"
    )]
    Syntax(String, String),
    #[error(
        "{0} is nested more than {MAX_YAML_DEPTH} deep, or its aliases expand to more than \
         {MAX_ALIAS_EXPANSION} items. Save it again with `kubectl get -o json`"
    )]
    TooComplex(String),
    #[error("{0}: line {1} has a no-break space, as text from a web page may: use plain ones")]
    NoBreakSpace(String, usize),
    #[error("{0}: line {1} is {UNRENDERED}")]
    HelmTemplate(String, usize),
    /// A name such as `{{ .Release.Name }}`, which in quotes is valid YAML.
    #[error("{0}: the name {1:?} is {UNRENDERED}")]
    TemplatedName(String, String),
    #[error(
        "{0} is an OpenShift Template: process it first, as in \
         `oc process --local -f TEMPLATE -o yaml | memgap ... -f -`"
    )]
    OpenShiftTemplate(String),
    #[error("{0} {1}")]
    Pasted(String, Pasted),
    #[error("{0}: the object {1:?} has no kind: add one, as in `kind: Pod`")]
    NoKind(String, String),
    /// With its kind.
    #[error("{0}: {1} {name}: {2}", name = .2.name)]
    BadObject(String, String, Box<Undecodable>),
}

/// Text from a terminal. Its words follow the file's name.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Pasted {
    #[error(
        "is the table that `kubectl top` prints: save `kubectl get podmetrics -o yaml` in its place, \
         or give `explain` each pod's figure with --usage"
    )]
    Usage,
    #[error(
        "is a table in plain text, as `kubectl get` prints it: save the objects with `kubectl get -o yaml`"
    )]
    Table,
    #[error("is the text that `kubectl describe` prints: save the objects with `{0}`")]
    Description(&'static str),
    #[error(
        "has a shell's prompt and command on line {line}: delete that line, or pipe the command into `memgap ... -f -`"
    )]
    Prompt { line: usize },
}
