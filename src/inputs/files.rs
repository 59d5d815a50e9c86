//! Reads what `-f` names, and says which of it gave nothing.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::model::words::names;
use crate::sources::files::error::FileError;
use crate::sources::files::{Documents, name_of};

/// `is_used` says whether the command has a use for a kind.
pub fn read(
    paths: &[PathBuf],
    is_used: impl Fn(&str) -> bool,
    warnings: &mut Vec<String>,
) -> Result<Documents, FileError> {
    let mut all = Documents::default();
    for path in paths {
        let documents = Documents::read(path)?;
        let kinds = documents.iter().map(|document| document.kind.as_str());
        let kinds: BTreeSet<&str> = kinds.filter(|kind| !kind.is_empty()).collect();
        let file = name_of(path);
        if kinds.is_empty() {
            warnings.push(format!(
                "{file} has no Kubernetes object: save some with `kubectl get -o yaml`"
            ));
        } else if !kinds.iter().any(|kind| is_used(kind)) {
            let kinds = names(&Vec::from_iter(kinds));
            warnings.push(format!(
                "{file} has no object that this command uses, only {kinds}"
            ));
        }
        all = all.and(documents);
    }
    Ok(all)
}
