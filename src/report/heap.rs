//! A heap, and where its settings may be.

use super::units::{bytes, bytes_at_least, decimal};
use crate::memory::thresholds::size_around_heap;
use crate::model::heap::Heap;
use crate::model::program::HiddenIn;
use crate::model::units::Bytes;

/// A phrase, such as "-Xmx of 1Gi" or "the JVM's default heap of 512Mi".
pub fn heap(heap: Heap, limit: Option<Bytes>) -> String {
    let size = heap.max_bytes(limit);
    let of_size = size.map_or_else(String::new, |size| format!(" of {}", bytes(size)));
    let setting = heap.setting();
    match heap {
        Heap::Xmx(size)
        | Heap::Xms(size)
        | Heap::GcHeapHardLimit(size)
        | Heap::MaxOldSpaceSize(size)
        | Heap::GoMemLimit(size) => format!("{setting} of {}", bytes(size)),
        Heap::MaxRamPercentage(percent)
        | Heap::GcHeapHardLimitPercent(percent)
        | Heap::MaxOldSpaceSizePercentage(percent) => {
            format!("{setting} of {}%", decimal(percent, 1))
        }
        Heap::JvmDefault => format!("the JVM's default heap{of_size}"),
        Heap::DotnetDefault => format!(".NET's default heap{of_size}"),
        Heap::NodeDefault => "the default heap of Node.js".to_owned(),
        Heap::GoMemLimitFromLimit => "GOMEMLIMIT from limits.memory".to_owned(),
        Heap::WholeLimit => "a heap size from limits.memory".to_owned(),
        Heap::VariableFromLimit => "a variable from limits.memory".to_owned(),
    }
}

/// A phrase: where a heap's size may be set out of sight.
pub fn hidden(place: HiddenIn) -> &'static str {
    match place {
        HiddenIn::ConfigMap => "a ConfigMap, a Secret or the image",
        HiddenIn::Image => "the image",
    }
}

/// What to do first for a container that reaches its limit, where its heap is or may be the cause.
pub fn remedy(heap: Option<Heap>, hidden_in: Option<HiddenIn>, limit: Bytes) -> Option<String> {
    let heap = heap?;
    if !heap.fits(limit) {
        return Some(format!("{} {}", too_large(heap, limit), make_it_fit(heap)));
    }
    Some(format!(
        "Its heap's size may be set in {}, which memgap can't read. A heap grows to that size whatever the limit \
         is, so look there first: it should be at most about {}.",
        hidden(hidden_in?),
        bytes(limit.times(0.75))
    ))
}

pub fn too_large(heap: Heap, limit: Bytes) -> String {
    format!(
        "{} lets the heap grow to {}, which leaves too little of the limit of {} for the rest of the process.",
        heap.setting(),
        bytes(heap.max_bytes(Some(limit)).unwrap_or(limit)),
        bytes(limit)
    )
}

pub fn make_it_fit(heap: Heap) -> String {
    match size_around_heap(heap) {
        Some(limit) => format!("Lower it, or raise the limit to {}.", bytes_at_least(limit)),
        None => "Give the heap about 75% of the limit.".to_owned(),
    }
}
