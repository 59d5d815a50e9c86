//! A heap, and where its settings may be.

use super::units::{bytes, decimal};
use crate::model::heap::Heap;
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
