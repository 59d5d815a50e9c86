//! What a memory cgroup's files say, in terms that mean the same on v1 and v2.

use crate::model::units::Bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    V1,
    V2,
}

impl Version {
    pub fn label(self) -> &'static str {
        match self {
            Self::V1 => "v1",
            Self::V2 => "v2",
        }
    }
}

/// The figures of `memory.stat`, for a cgroup with its descendants. None where the kernel has no such key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stat {
    pub rss: Option<Bytes>,
    pub cache: Option<Bytes>,
    pub active_file: Option<Bytes>,
    pub inactive_file: Option<Bytes>,
    pub shmem: Option<Bytes>,
    pub swap: Option<Bytes>,
    pub kernel: Option<Bytes>,
    /// v1 doesn't say which kernel memory is reclaimable, so there the reader counts all of it.
    pub reclaimable_kernel: Option<Bytes>,
    pub socket: Option<Bytes>,
    /// Only where cgroup v2 is mounted with `memory_hugetlb_accounting`.
    pub hugetlb: Option<Bytes>,
    /// Pages that are locked in memory, both anonymous and of files.
    pub unevictable: Option<Bytes>,
    /// The compressed pool, which is part of `kernel`.
    pub zswap: Option<Bytes>,
    /// Dirty pages and those under writeback.
    pub unwritten: Option<Bytes>,
    /// File pages that were read back after they had been reclaimed.
    pub refaults: Option<u64>,
}

/// Microseconds in which some tasks, and in which all tasks, waited for memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pressure {
    pub some: Option<u64>,
    pub full: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub bytes: Bytes,
    pub stat: Stat,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ContainerReading {
    pub usage: Usage,
    pub peak: Option<Bytes>,
    pub pressure: Pressure,
    pub oom_kills: Option<u64>,
    pub limit_hits: Option<u64>,
    pub may_swap: bool,
}

/// A pod's cgroup, or the one that holds all pods.
#[derive(Clone, Copy, Debug, Default)]
pub struct GroupReading {
    pub usage: Usage,
    pub limit: Option<Bytes>,
    pub peak: Option<Bytes>,
    pub oom_kills: Option<u64>,
    /// Of this cgroup's limit, and not of those below it.
    pub own_limit_hits: Option<u64>,
}

/// On v2 these count for the cgroups below too, even after those are gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Events {
    /// Times that a limit forced reclaim, or that `memory.high` throttled.
    pub limit_hits: Option<u64>,
    /// Times that reclaim at a limit was not enough.
    pub ooms: Option<u64>,
    /// Processes killed, by whichever OOM killer.
    pub oom_kills: Option<u64>,
}

/// What a cgroup tells of OOM kills.
#[derive(Clone, Copy, Debug, Default)]
pub struct OomReading {
    pub oom_kills: Option<u64>,
    /// At this cgroup's limit or one below it. None on v1.
    pub ooms: Option<u64>,
    /// At this cgroup's limit alone. None on v1, and before Linux 5.2.
    pub own_ooms: Option<u64>,
    /// Read only on v1, where it stands in for `ooms`.
    pub peak: Option<Bytes>,
    /// Read only where a limit may have been reached.
    pub limit: Option<Bytes>,
}
