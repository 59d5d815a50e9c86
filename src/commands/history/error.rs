//! Why there is no history to show.

use crate::model::words::{in_namespace, names};

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error(
        "the store has no HPA{}{} in this window{}: `memgap history -A` lists all, and --since looks further back",
        named(.name), in_namespace(.namespace), others(.known)
    )]
    NoSuchHpa {
        name: Option<String>,
        namespace: Option<String>,
        /// The HPAs that the store does have there.
        known: Vec<String>,
    },
    /// The files with other settings hold none of these objects.
    #[error(
        "--with replaces nothing: its files need an HPA or a workload with the same name and namespace as {}",
        names(.wanted)
    )]
    NothingReplaced { wanted: Vec<String> },
}

fn named(name: &Option<String>) -> String {
    match name {
        Some(name) => format!(" named {name}"),
        None => String::new(),
    }
}

fn others(known: &[String]) -> String {
    match known {
        [] => String::new(),
        _ => format!(", but it has {}", names(known)),
    }
}
