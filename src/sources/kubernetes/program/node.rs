//! The heap of Node.js.

use super::invocation::{Invocation, LIMIT, options};
use super::sizes;
use crate::model::heap::Heap;

pub fn is_run_by(invocation: &Invocation<'_>) -> bool {
    // The word alone more often means a cluster's node.
    let has_script = options(&invocation.line).any(|(word, _)| word.ends_with("js"));
    let first_word = invocation.line.split(' ').next();
    (invocation.names_program("node") && has_script)
        || matches!(first_word, Some("npm" | "npx" | "pnpm"))
        || invocation.image_mentions(&["nodejs"])
        || invocation
            .variable_names()
            .any(|name| matches!(name, "NODE_OPTIONS" | "NODE_ENV"))
}

/// The command wins over `NODE_OPTIONS`, and a percentage over a size.
pub fn heap(invocation: &Invocation<'_>) -> Option<Heap> {
    let variable = invocation.variable("NODE_OPTIONS").unwrap_or_default();
    let (mut size, mut share) = (None, None);
    for (word, value) in options(variable).chain(options(&invocation.line)) {
        match word.replace('_', "-").as_str() {
            "--max-old-space-size" if value == LIMIT => size = Some(Heap::WholeLimit),
            "--max-old-space-size" => size = sizes::shifted(value, 20).map(Heap::MaxOldSpaceSize),
            "--max-old-space-size-percentage" => share = value.parse().ok(),
            _ => {}
        }
    }
    let share = share.and_then(sizes::percentage);
    share.map(Heap::MaxOldSpaceSizePercentage).or(size)
}
