//! What is wrong with a file, and the fix.

use std::fmt;

use crate::sources::files::error::{
    Described, FileError, MAX_ALIAS_EXPANSION, MAX_FILE_BYTES, MAX_YAML_DEPTH, Pasted, Problem,
};

const UNRENDERED: &str = "part of an unrendered Helm template: render it first, as in `helm template CHART | memgap ... -f -`";

impl std::error::Error for FileError {}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = &self.file;
        match &*self.problem {
            Problem::Unreadable(cause) => write!(f, "cannot read {file}: {cause}"),
            Problem::TooLarge => write!(
                f,
                "{file} is larger than the limit of {} GiB: save fewer objects",
                MAX_FILE_BYTES >> 30
            ),
            Problem::NoManifests => write!(
                f,
                "the directory {file} has no .yaml, .yml or .json file. Its subdirectories are not read: give each its own -f"
            ),
            Problem::HelmChart => write!(
                f,
                "{file} is a Helm chart: render it first, as in `helm template {file} | memgap ... -f -`"
            ),
            Problem::Kustomization => write!(
                f,
                "{file} has a kustomization: build it first, as in `kubectl kustomize {file} | memgap ... -f -`"
            ),
            Problem::TakenForName => write!(
                f,
                "the file {file} was taken for NAME, because -f takes one path: give the directory, or -f before each file"
            ),
            Problem::Syntax { cause } => write!(
                f,
                "{file}: {cause}. Give Kubernetes objects as JSON or YAML, as `kubectl get -o yaml` writes them"
            ),
            Problem::TooComplex => write!(
                f,
                "{file} is nested more than {MAX_YAML_DEPTH} deep, or its aliases expand to more than \
                 {MAX_ALIAS_EXPANSION} items. Save it again with `kubectl get -o json`"
            ),
            Problem::NoBreakSpace { line } => write!(
                f,
                "{file}: line {line} has a no-break space, as text from a web page may: use plain ones"
            ),
            Problem::HelmTemplate { line } => write!(f, "{file}: line {line} is {UNRENDERED}"),
            Problem::TemplatedName { name } => {
                write!(f, "{file}: the name {name:?} is {UNRENDERED}")
            }
            Problem::OpenShiftTemplate => write!(
                f,
                "{file} is an OpenShift Template: process it first, as in \
                 `oc process --local -f TEMPLATE -o yaml | memgap ... -f -`"
            ),
            Problem::Pasted(pasted) => write!(f, "{file} {pasted}"),
            Problem::NoKind { name } => write!(
                f,
                "{file}: the object {name:?} has no kind: add one, as in `kind: Pod`"
            ),
            Problem::BadObject {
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

/// Follows the file's name.
impl fmt::Display for Pasted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Usage => f.write_str(
                "is the table that `kubectl top` prints: save `kubectl get podmetrics -o yaml` in its place, \
                 or give `explain` each pod's figure with --usage",
            ),
            Self::Table => f.write_str(
                "is a table in plain text, as `kubectl get` prints it: save the objects with `kubectl get -o yaml`",
            ),
            Self::Description(described) => {
                let command = match described {
                    Described::Hpa => "kubectl get hpa,deployments,pods,podmetrics -o yaml",
                    Described::Node => "kubectl get nodes,pods -A -o yaml",
                    Described::Other => "kubectl get KIND NAME -o yaml",
                };
                write!(
                    f,
                    "is the text that `kubectl describe` prints: save the objects with `{command}`"
                )
            }
            Self::Prompt { line } => write!(
                f,
                "has a shell's prompt and command on line {line}: delete that line, \
                 or pipe the command into `memgap ... -f -`"
            ),
        }
    }
}
