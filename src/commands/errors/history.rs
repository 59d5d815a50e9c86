//! Why there is no history to show.

use std::fmt;

use crate::commands::history::error::HistoryError;
use crate::report::units;

impl fmt::Display for HistoryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSuchHpa {
                name,
                namespace,
                known,
            } => {
                write!(f, "the store has no HPA")?;
                if let Some(name) = name {
                    write!(f, " named {name}")?;
                }
                if let Some(namespace) = namespace {
                    write!(f, " in namespace {namespace}")?;
                }
                write!(f, " in this window")?;
                if !known.is_empty() {
                    write!(f, ", but it has {}", units::names(known))?;
                }
                write!(
                    f,
                    ": `memgap history -A` lists all, and --since looks further back"
                )
            }
            Self::NothingReplaced { wanted } => write!(
                f,
                "--with replaces nothing: its files need an HPA or a workload with the same name and namespace as {}",
                units::names(wanted)
            ),
        }
    }
}

impl std::error::Error for HistoryError {}
