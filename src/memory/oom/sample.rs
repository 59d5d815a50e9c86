//! One reading of a cgroup, as the flight recorder keeps it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::memory::figures::{kubelet_wss, lazily_freed, unreclaimable};
use crate::model::cgroup::Usage;
use crate::model::units::Bytes;

const WHOLE: f64 = u16::MAX as f64;

/// A sample as reports show it.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, PartialEq, Eq)]
#[serde(default, rename_all = "camelCase")]
pub struct Sample {
    pub time: Timestamp,
    pub unreclaimable_bytes: Bytes,
    pub kubelet_wss_bytes: Bytes,
}

/// A sample's figures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Level {
    pub unreclaimable: Kib,
    pub kubelet_wss: Kib,
    /// This and the next three are parts of what is unreclaimable, so they leave out what the kernel can take back.
    pub rss: Kib,
    pub shmem: Kib,
    pub kernel: Kib,
    pub socket: Kib,
}

/// A level in 16 bytes, since a node keeps hundreds for each container.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PackedLevel {
    pub unreclaimable: Kib,
    kubelet_wss: Kib,
    /// As shares of what is unreclaimable, which is exact enough to tell which of them grew.
    parts: [u16; 4],
}

/// The kernel counts in pages, so this loses nothing up to 4 TiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kib(u32);

impl Kib {
    pub fn of(bytes: Bytes) -> Self {
        Self(u32::try_from(bytes.0 >> 10).unwrap_or(u32::MAX))
    }

    pub fn bytes(self) -> Bytes {
        Bytes(u64::from(self.0) << 10)
    }
}

impl Level {
    pub fn of(mut usage: Usage) -> Self {
        // Where the kernel doesn't say what can be reclaimed, the upper bound still shows how memory moves.
        let reclaimable = *usage.stat.reclaimable_kernel.get_or_insert_default();
        let (wss, stat) = (kubelet_wss(&usage), usage.stat);
        let freed = lazily_freed(&stat).unwrap_or_default();
        Self {
            unreclaimable: Kib::of(unreclaimable(&usage).unwrap_or(wss)),
            kubelet_wss: Kib::of(wss),
            rss: Kib::of(stat.rss.unwrap_or_default().saturating_sub(freed)),
            shmem: Kib::of(stat.shmem.unwrap_or_default()),
            kernel: Kib::of(stat.kernel.unwrap_or_default().saturating_sub(reclaimable)),
            socket: Kib::of(stat.socket.unwrap_or_default()),
        }
    }

    /// The one with more unreclaimable memory, with the higher working set of the two.
    pub fn higher(self, other: Self) -> Self {
        let kubelet_wss = self.kubelet_wss.max(other.kubelet_wss);
        let higher = std::cmp::max_by_key(self, other, |level| level.unreclaimable);
        Self {
            kubelet_wss,
            ..higher
        }
    }

    pub fn at(self, second: i64) -> Sample {
        Sample {
            time: Timestamp::from_second(second).unwrap_or_default(),
            unreclaimable_bytes: self.unreclaimable.bytes(),
            kubelet_wss_bytes: self.kubelet_wss.bytes(),
        }
    }
}

impl From<Level> for PackedLevel {
    fn from(level: Level) -> Self {
        let whole = f64::from(level.unreclaimable.0);
        let share = |part: Kib| (f64::from(part.0) / whole * WHOLE).round() as u16;
        Self {
            unreclaimable: level.unreclaimable,
            kubelet_wss: level.kubelet_wss,
            parts: [level.rss, level.shmem, level.kernel, level.socket].map(share),
        }
    }
}

impl From<PackedLevel> for Level {
    fn from(packed: PackedLevel) -> Self {
        let whole = f64::from(packed.unreclaimable.0);
        let amount = |share: u16| Kib((f64::from(share) / WHOLE * whole).round() as u32);
        let [rss, shmem, kernel, socket] = packed.parts.map(amount);
        Self {
            unreclaimable: packed.unreclaimable,
            kubelet_wss: packed.kubelet_wss,
            rss,
            shmem,
            kernel,
            socket,
        }
    }
}

#[cfg(test)]
impl Level {
    pub fn of_rss(bytes: Bytes) -> Self {
        let amount = Kib::of(bytes);
        Self {
            unreclaimable: amount,
            kubelet_wss: amount,
            rss: amount,
            ..Self::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::cgroup::Stat;

    #[test]
    fn heap_that_was_freed_lazily_does_not_seem_to_grow_with_the_rest() {
        let mib = |amount| Some(Bytes::mib(amount));
        for shmem in [0, 300] {
            let stat = Stat {
                rss: mib(600),
                inactive_file: mib(500),
                active_file: mib(0),
                cache: mib(shmem),
                shmem: mib(shmem),
                ..Stat::default()
            };
            let bytes = Bytes::mib(600 + shmem);
            let kept = Level::from(PackedLevel::from(Level::of(Usage { bytes, stat })));
            assert!(kept.rss.0.abs_diff(100 << 10) < 10, "{kept:?}");
        }
    }
}
