//! What manages a workload, and where its figures have to be changed.

use crate::commands::advise::manifest::{Manager, Tool};

pub fn managed(manager: &Manager) -> String {
    format!("{}.", managed_at_source(manager))
}

/// A sentence without its end.
pub fn managed_at_source(manager: &Manager) -> String {
    let name = manager.name.as_deref().unwrap_or("with no name");
    let source = format!("{} {name}", manager.kind.as_deref().unwrap_or("release"));
    match manager.tool {
        Tool::Helm => format!(
            "Helm manages it ({source}), and its next upgrade would undo a patch or fail on it. Change the \
             figures in its values"
        ),
        Tool::ArgoCd => format!(
            "Argo CD manages it ({source}) and would undo a patch. Change the figures in Git"
        ),
        Tool::Flux => {
            format!("Flux manages it ({source}) and would undo a patch. Change the figures in Git")
        }
        Tool::Operator if manager.kind.is_none() => format!(
            "An operator manages it ({name}) and would undo a patch. Change the figures in the operator's own \
             resource"
        ),
        Tool::Operator => {
            format!(
                "An operator manages it and would undo a patch. Change the figures in the {source}"
            )
        }
    }
}
