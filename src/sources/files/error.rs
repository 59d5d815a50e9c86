//! Why a file gives no objects.

use std::fmt;
use std::io;
use std::sync::Arc;

/// Twice what `kubectl get pods -A -o json` writes for 150,000 pods of 25 KB each.
pub const MAX_FILE_BYTES: u64 = 8 << 30;
pub const MAX_YAML_DEPTH: usize = 100;
/// How many YAML events all of a file's aliases may expand to.
pub const MAX_ALIAS_EXPANSION: usize = 250_000;

#[derive(Clone, Debug, thiserror::Error)]
pub struct FileError {
    pub file: Arc<str>,
    pub problem: Box<FileProblem>,
}

/// Lines count from 1.
#[derive(Clone, Debug)]
pub enum FileProblem {
    Unreadable(Arc<io::Error>),
    TooLarge,
    /// A directory with no `.yaml`, `.yml` or `.json` file.
    NoManifests,
    /// A directory that only Helm can turn into objects.
    HelmChart,
    /// A directory whose files are patches, which would be taken for whole objects.
    Kustomization,
    /// The shell put several files after one `-f`.
    TakenForName,
    Syntax {
        cause: String,
    },
    TooComplex,
    NoBreakSpace {
        line: usize,
    },
    HelmTemplate {
        line: usize,
    },
    /// A name such as `{{ .Release.Name }}`, which in quotes is valid YAML.
    TemplatedName {
        name: String,
    },
    OpenShiftTemplate,
    Pasted(Pasted),
    NoKind {
        name: String,
    },
    BadObject {
        kind: String,
        name: String,
        /// As in `spec.minReplicas`, or `.` for the object as a whole.
        field: String,
        cause: String,
    },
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
    #[error("is the text that `kubectl describe` prints: save the objects with `{}`", .0.command())]
    Description(Described),
    #[error(
        "has a shell's prompt and command on line {line}: delete that line, or pipe the command into `memgap ... -f -`"
    )]
    Prompt { line: usize },
}

/// What `kubectl describe` was asked about.
#[derive(Clone, Copy, Debug)]
pub enum Described {
    Hpa,
    Node,
    Other,
}

impl Described {
    fn command(self) -> &'static str {
        match self {
            Self::Hpa => "kubectl get hpa,deployments,pods,podmetrics -o yaml",
            Self::Node => "kubectl get nodes,pods -A -o yaml",
            Self::Other => "kubectl get KIND NAME -o yaml",
        }
    }
}

impl FileProblem {
    pub(super) fn in_file(self, file: impl Into<Arc<str>>) -> FileError {
        FileError {
            file: file.into(),
            problem: Box::new(self),
        }
    }
}

impl From<io::Error> for FileProblem {
    fn from(error: io::Error) -> Self {
        Self::Unreadable(Arc::new(error))
    }
}

const UNRENDERED: &str = "part of an unrendered Helm template: render it first, as in `helm template CHART | memgap ... -f -`";

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = &self.file;
        match &*self.problem {
            FileProblem::Unreadable(cause) => write!(f, "cannot read {file}: {cause}"),
            FileProblem::TooLarge => write!(
                f,
                "{file} is larger than the limit of {} GiB: save fewer objects",
                MAX_FILE_BYTES >> 30
            ),
            FileProblem::NoManifests => write!(
                f,
                "the directory {file} has no .yaml, .yml or .json file. Its subdirectories are not read: give each its own -f"
            ),
            FileProblem::HelmChart => write!(
                f,
                "{file} is a Helm chart: render it first, as in `helm template {file} | memgap ... -f -`"
            ),
            FileProblem::Kustomization => write!(
                f,
                "{file} has a kustomization: build it first, as in `kubectl kustomize {file} | memgap ... -f -`"
            ),
            FileProblem::TakenForName => write!(
                f,
                "the file {file} was taken for NAME, because -f takes one path: give the directory, or -f before each file"
            ),
            FileProblem::Syntax { cause } => write!(
                f,
                "{file}: {cause}. Give Kubernetes objects as JSON or YAML, as `kubectl get -o yaml` writes them"
            ),
            FileProblem::TooComplex => write!(
                f,
                "{file} is nested more than {MAX_YAML_DEPTH} deep, or its aliases expand to more than \
                 {MAX_ALIAS_EXPANSION} items. Save it again with `kubectl get -o json`"
            ),
            FileProblem::NoBreakSpace { line } => write!(
                f,
                "{file}: line {line} has a no-break space, as text from a web page may: use plain ones"
            ),
            FileProblem::HelmTemplate { line } => write!(f, "{file}: line {line} is {UNRENDERED}"),
            FileProblem::TemplatedName { name } => {
                write!(f, "{file}: the name {name:?} is {UNRENDERED}")
            }
            FileProblem::OpenShiftTemplate => write!(
                f,
                "{file} is an OpenShift Template: process it first, as in \
                 `oc process --local -f TEMPLATE -o yaml | memgap ... -f -`"
            ),
            FileProblem::Pasted(pasted) => write!(f, "{file} {pasted}"),
            FileProblem::NoKind { name } => write!(
                f,
                "{file}: the object {name:?} has no kind: add one, as in `kind: Pod`"
            ),
            FileProblem::BadObject {
                kind,
                name,
                field,
                cause,
            } => match field.as_str() {
                "." => write!(f, "{file}: {kind} {name}: {cause}"),
                _ => write!(f, "{file}: {kind} {name}: {field}: {cause}"),
            },
        }
    }
}
