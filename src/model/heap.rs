//! How large a container's runtime lets its heap grow.

use serde::{Deserialize, Serialize};

use crate::model::units::Bytes;

/// A JVM's heap is at least this, by any percentage, and half of a limit that is too small for it.
const JVM_SMALL_HEAP: Bytes = Bytes(130_862_280);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Heap {
    /// A JVM's `-Xmx` or `-XX:MaxHeapSize`.
    Xmx(Bytes),
    /// With no `-Xmx`, an `-Xms` above the JVM's share of the limit raises the maximum to itself.
    Xms(Bytes),
    MaxRamPercentage(f64),
    JvmDefault,
    /// .NET.
    GcHeapHardLimit(Bytes),
    GcHeapHardLimitPercent(f64),
    DotnetDefault,
    /// Node.js.
    MaxOldSpaceSize(Bytes),
    MaxOldSpaceSizePercentage(f64),
    NodeDefault,
    /// Go's soft limit.
    GoMemLimit(Bytes),
    /// `GOMEMLIMIT` takes its value from `limits.memory`.
    GoMemLimitFromLimit,
    /// `-Xmx` or `--max-old-space-size` does.
    WholeLimit,
    /// Another variable does, and what the program makes of it is unknown.
    VariableFromLimit,
}

impl Heap {
    /// The setting's name, as users write it. A default has the name of the setting that replaces it.
    pub fn setting(self) -> &'static str {
        match self {
            Self::Xmx(_) | Self::JvmDefault => "-Xmx",
            Self::Xms(_) => "-Xms",
            Self::MaxRamPercentage(_) => "MaxRAMPercentage",
            Self::GcHeapHardLimit(_) | Self::DotnetDefault => "DOTNET_GCHeapHardLimit",
            Self::GcHeapHardLimitPercent(_) => "DOTNET_GCHeapHardLimitPercent",
            Self::MaxOldSpaceSize(_) | Self::NodeDefault => "--max-old-space-size",
            Self::MaxOldSpaceSizePercentage(_) => "--max-old-space-size-percentage",
            Self::GoMemLimit(_) | Self::GoMemLimitFromLimit => "GOMEMLIMIT",
            Self::WholeLimit | Self::VariableFromLimit => "resourceFieldRef",
        }
    }

    /// Whether another limit may give another heap.
    pub fn follows_limit(self) -> bool {
        matches!(self, Self::Xms(_)) || self.max_bytes(None).is_none()
    }

    /// How large the heap may grow. None for a share of no limit, and for a share that is unknown.
    pub fn max_bytes(self, limit: Option<Bytes>) -> Option<Bytes> {
        Some(match self {
            Self::Xmx(size)
            | Self::GcHeapHardLimit(size)
            | Self::MaxOldSpaceSize(size)
            | Self::GoMemLimit(size) => size,
            Self::Xms(size) => size.max(Self::JvmDefault.max_bytes(limit).unwrap_or(size)),
            Self::MaxRamPercentage(percent) => jvm_share(limit?, percent),
            Self::JvmDefault => jvm_share(limit?, 25.0),
            Self::GcHeapHardLimitPercent(percent) | Self::MaxOldSpaceSizePercentage(percent) => {
                limit?.times(percent / 100.0)
            }
            Self::DotnetDefault => limit?.times(0.75),
            Self::GoMemLimitFromLimit | Self::WholeLimit => limit?,
            // Node.js's share differs from release to release.
            Self::NodeDefault | Self::VariableFromLimit => return None,
        })
    }

    /// Whether a full heap leaves room under `limit` for stacks, code and native buffers.
    pub fn fits(self, limit: Bytes) -> bool {
        self.max_bytes(Some(limit))
            .is_none_or(|size| size <= limit.times(self.largest_share()))
    }

    /// The lowest limit that the heap fits. None for a share, which moves with the limit.
    pub fn least_limit(self) -> Option<Bytes> {
        Some(self.max_bytes(None)?.times(1.0 / self.largest_share()))
    }

    fn largest_share(self) -> f64 {
        match self {
            // It counts all of the runtime's memory, stacks included.
            Self::GoMemLimit(_) => 0.95,
            // The usual way to set it, and `resourceFieldRef` can give no fraction.
            Self::GoMemLimitFromLimit => 1.0,
            _ => 0.9,
        }
    }
}

/// As HotSpot's `Arguments::set_heap_size` has it.
fn jvm_share(limit: Bytes, percent: f64) -> Bytes {
    let half = limit.times(0.5);
    if half < JVM_SMALL_HEAP {
        return half;
    }
    limit.times(percent / 100.0).max(JVM_SMALL_HEAP)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `java -XX:MaxRAM=LIMIT -XX:+PrintFlagsFinal` of OpenJDK 17, which rounds up to 2Mi.
    #[test]
    fn a_jvms_heap_is_as_large_as_a_real_one() {
        for (heap, limit, real) in [
            (Heap::JvmDefault, 100, 50),
            (Heap::JvmDefault, 288, 126),
            (Heap::JvmDefault, 2048, 512),
            (Heap::MaxRamPercentage(75.0), 200, 100),
            (Heap::MaxRamPercentage(75.0), 250, 188),
            (Heap::MaxRamPercentage(5.0), 1024, 126),
            (Heap::Xms(Bytes::mib(600)), 1024, 600),
        ] {
            let size = heap.max_bytes(Some(Bytes::mib(limit))).unwrap();
            let rounded = Bytes(size.0.next_multiple_of(2 << 20));
            assert_eq!(rounded, Bytes::mib(real), "{heap:?} at {limit}Mi");
        }
    }

    #[test]
    fn a_heap_needs_room_beside_it() {
        let heap = Heap::Xmx(Bytes::mib(1024));
        assert!(!heap.fits(Bytes::mib(1024)));
        assert!(heap.fits(heap.least_limit().unwrap()));
        assert!(Heap::MaxRamPercentage(90.0).fits(Bytes::mib(1000)));
        assert!(!Heap::MaxRamPercentage(95.0).fits(Bytes::mib(1000)));
        assert!(!Heap::WholeLimit.fits(Bytes::mib(1000)));
        assert!(Heap::GoMemLimitFromLimit.fits(Bytes::mib(1000)));
    }
}
