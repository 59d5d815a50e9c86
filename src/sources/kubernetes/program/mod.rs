//! Reads a container's command and variables as the kubelet and the program's runtime would.

mod dotnet;
mod invocation;
mod jvm;
mod node;
mod sizes;
#[cfg(test)]
mod tests;

pub use invocation::{Invocation, VariableSource};

use crate::model::heap::Heap;
use crate::model::program::{HiddenIn, Program};
use crate::model::units::Bytes;
use invocation::LIMIT;

pub fn read(invocation: &Invocation<'_>, limit: Option<Bytes>) -> Program {
    let default = default_heap(invocation);
    let set = jvm::heap(invocation, limit)
        .or_else(|| node::heap(invocation))
        .or_else(|| dotnet::heap(invocation))
        .or_else(|| go_memory_limit(invocation));
    let shows_maximum = set.is_some_and(|heap| !matches!(heap, Heap::Xms(_)));
    let hidden_in = if invocation.may_take_options_from_outside {
        HiddenIn::ConfigMap
    } else {
        HiddenIn::Image
    };
    let from_limit = invocation.takes_limit.then_some(Heap::VariableFromLimit);
    Program {
        heap: set.or(from_limit).or(default),
        hidden_settings: (default.is_some() && !shows_maximum).then_some(hidden_in),
        stated_size: sizes::largest_stated(invocation),
        follows_request: invocation.takes_request,
    }
}

fn default_heap(invocation: &Invocation<'_>) -> Option<Heap> {
    if jvm::is_run_by(invocation) {
        Some(Heap::JvmDefault)
    } else if dotnet::is_run_by(invocation) {
        Some(Heap::DotnetDefault)
    } else {
        node::is_run_by(invocation).then_some(Heap::NodeDefault)
    }
}

fn go_memory_limit(invocation: &Invocation<'_>) -> Option<Heap> {
    let text = invocation.variable("GOMEMLIMIT")?.trim();
    if text.starts_with(LIMIT) {
        return Some(Heap::GoMemLimitFromLimit);
    }
    let units = [("KiB", 10), ("MiB", 20), ("GiB", 30), ("TiB", 40), ("B", 0)];
    sizes::with_unit(text, &units).map(Heap::GoMemLimit)
}
