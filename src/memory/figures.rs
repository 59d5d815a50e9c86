//! What a container's cgroup says: the three figures, and the parts that lie between them.

use std::ops::Add;

use serde::{Deserialize, Serialize};

use crate::model::cgroup::{ContainerReading, Stat, Usage};
use crate::model::units::Bytes;

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Figures {
    pub rss_bytes: Option<Bytes>,
    pub wss_bytes: Option<Bytes>,
    pub kubelet_wss_bytes: Bytes,
    pub cache_bytes: Option<Bytes>,
    pub inactive_file_bytes: Option<Bytes>,
    pub non_rss_bytes: Parts,
    pub unreclaimable_bytes: Option<Bytes>,
    /// Dirty pages and those under writeback: cache that can be freed only once the disk has taken it.
    pub unwritten_bytes: Option<Bytes>,
    pub peak_bytes: Option<Bytes>,
    pub swap_bytes: Option<Bytes>,
    pub pressure_waiting_seconds: Option<f64>,
    pub pressure_stalled_seconds: Option<f64>,
    pub oom_kills: Option<u64>,
}

/// Kubelet WSS less RSS. What the kernel doesn't name is in `other`, so the sum is exact.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Parts {
    pub active_cache: Option<i64>,
    pub shmem: Option<i64>,
    pub kernel: Option<i64>,
    pub socket: Option<i64>,
    /// This and the next two are rare, so only a container that has some gets the figure and its series.
    pub huge_pages: Option<i64>,
    pub locked: Option<i64>,
    pub zswap: Option<i64>,
    pub lazy_free: Option<i64>,
    pub other: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    ActiveCache,
    Shmem,
    Kernel,
    Socket,
    HugePages,
    Locked,
    Zswap,
    LazyFree,
    Other,
}

impl Part {
    pub const ALL: [Self; 9] = [
        Self::ActiveCache,
        Self::Shmem,
        Self::Kernel,
        Self::Socket,
        Self::HugePages,
        Self::Locked,
        Self::Zswap,
        Self::LazyFree,
        Self::Other,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::ActiveCache => "active_cache",
            Self::Shmem => "shmem",
            Self::Kernel => "kernel",
            Self::Socket => "socket",
            Self::HugePages => "huge_pages",
            Self::Locked => "locked",
            Self::Zswap => "zswap",
            Self::LazyFree => "lazy_free",
            Self::Other => "other",
        }
    }
}

impl Parts {
    fn of(stat: &Stat) -> Self {
        // The kernel's total includes the pool of compressed pages.
        let zswap = stat.zswap.unwrap_or_default();
        let kernel = stat.kernel.map(|kernel| kernel.saturating_sub(zswap));
        Self {
            active_cache: stat.active_file.map(Bytes::signed),
            shmem: stat.shmem.map(Bytes::signed),
            kernel: kernel.map(Bytes::signed),
            socket: stat.socket.map(Bytes::signed),
            huge_pages: if_any(stat.hugetlb),
            locked: if_any(locked_files(stat)),
            zswap: if_any(stat.zswap),
            lazy_free: lazily_freed(stat).map(|bytes| -bytes.signed()),
            other: None,
        }
    }

    fn from_fn(size: impl Fn(Part) -> Option<i64>) -> Self {
        Self {
            active_cache: size(Part::ActiveCache),
            shmem: size(Part::Shmem),
            kernel: size(Part::Kernel),
            socket: size(Part::Socket),
            huge_pages: size(Part::HugePages),
            locked: size(Part::Locked),
            zswap: size(Part::Zswap),
            lazy_free: size(Part::LazyFree),
            other: size(Part::Other),
        }
    }

    pub fn divided(&self, count: u64) -> Self {
        Self::from_fn(|part| self.get(part)?.checked_div(i64::try_from(count).ok()?))
    }

    pub fn get(&self, part: Part) -> Option<i64> {
        match part {
            Part::ActiveCache => self.active_cache,
            Part::Shmem => self.shmem,
            Part::Kernel => self.kernel,
            Part::Socket => self.socket,
            Part::HugePages => self.huge_pages,
            Part::Locked => self.locked,
            Part::Zswap => self.zswap,
            Part::LazyFree => self.lazy_free,
            Part::Other => self.other,
        }
    }

    /// Those that have a figure.
    pub fn iter(&self) -> impl Iterator<Item = (Part, i64)> {
        Part::ALL
            .into_iter()
            .filter_map(|part| Some((part, self.get(part)?)))
    }

    /// Puts into `other` whatever of the difference the named parts leave.
    pub fn completed(self, kubelet_wss: Bytes, rss: Bytes) -> Self {
        let named = self.iter().filter(|&(part, _)| part != Part::Other);
        let named: i128 = named.map(|(_, bytes)| i128::from(bytes)).sum();
        let rest = i128::from(kubelet_wss.0) - i128::from(rss.0) - named;
        Self {
            other: i64::try_from(rest).ok(),
            ..self
        }
    }
}

impl Add for Parts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::from_fn(|part| {
            let known = self.get(part).into_iter().chain(other.get(part));
            known.reduce(i64::saturating_add)
        })
    }
}

impl Figures {
    pub fn of(reading: &ContainerReading) -> Self {
        let stat = &reading.usage.stat;
        let kubelet_wss_bytes = kubelet_wss(&reading.usage);
        let non_rss_bytes = match stat.rss {
            Some(rss) => Parts::of(stat).completed(kubelet_wss_bytes, rss),
            None => Parts::default(),
        };
        Self {
            rss_bytes: stat.rss,
            wss_bytes: wss(stat),
            kubelet_wss_bytes,
            cache_bytes: stat.cache,
            inactive_file_bytes: stat.inactive_file,
            non_rss_bytes,
            unreclaimable_bytes: unreclaimable(&reading.usage),
            unwritten_bytes: stat.unwritten,
            peak_bytes: reading.peak,
            swap_bytes: stat.swap,
            pressure_waiting_seconds: reading.pressure.some.map(seconds),
            pressure_stalled_seconds: reading.pressure.full.map(seconds),
            oom_kills: reading.oom_kills,
        }
    }
}

/// What the HPA, `kubectl top` and eviction go by. Like cAdvisor, it takes nothing off where the key is missing.
pub fn kubelet_wss(usage: &Usage) -> Bytes {
    let inactive_file = usage.stat.inactive_file.unwrap_or_default();
    usage.bytes.saturating_sub(inactive_file)
}

/// The working set of vendors' manuals, which leaves out kernel memory.
pub fn wss(stat: &Stat) -> Option<Bytes> {
    Some((stat.cache? + stat.rss?).saturating_sub(stat.inactive_file?))
}

/// What only swap or an OOM kill can free.
pub fn unreclaimable(usage: &Usage) -> Option<Bytes> {
    let reclaimable = file_lists(&usage.stat)? + usage.stat.reclaimable_kernel?;
    Some(usage.bytes.saturating_sub(reclaimable))
}

fn file_lists(stat: &Stat) -> Option<Bytes> {
    Some(stat.active_file? + stat.inactive_file?)
}

/// The cache of real files. Shared memory counts as cache too, but is on the anonymous lists.
fn file_cache(stat: &Stat) -> Option<Bytes> {
    Some(stat.cache?.saturating_sub(stat.shmem?))
}

/// MADV_FREE pages stay in RSS but move to the file lists, which then hold more than the files' cache.
pub fn lazily_freed(stat: &Stat) -> Option<Bytes> {
    Some(file_lists(stat)?.saturating_sub(file_cache(stat)?))
}

/// Locked pages of files are on neither file list. Locked heap is in RSS already, and locked tmpfs in `shmem`.
fn locked_files(stat: &Stat) -> Option<Bytes> {
    let unlisted = file_cache(stat)?.saturating_sub(file_lists(stat)?);
    Some(unlisted.min(stat.unevictable?))
}

fn if_any(bytes: Option<Bytes>) -> Option<i64> {
    bytes.map(Bytes::signed).filter(|&bytes| bytes > 0)
}

fn seconds(microseconds: u64) -> f64 {
    microseconds as f64 / 1e6
}

#[cfg(test)]
pub mod tests {
    use proptest::option;
    use proptest::prelude::*;

    use super::*;

    fn figures(bytes: Bytes, stat: Stat) -> Figures {
        Figures::of(&ContainerReading {
            usage: Usage { bytes, stat },
            ..ContainerReading::default()
        })
    }

    /// Counters that need not agree with each other, as the kernel's don't, and any of which may be missing.
    pub fn any_figures() -> impl Strategy<Value = Figures> {
        let counter = || prop_oneof![Just(0), 0..1_u64 << 32, 0..1_u64 << 58].prop_map(Bytes);
        let counters = proptest::array::uniform11(option::weighted(0.9, counter()));
        (counter(), counters).prop_map(|(bytes, counters)| {
            let stat = Stat {
                rss: counters[0],
                cache: counters[1],
                active_file: counters[2],
                inactive_file: counters[3],
                shmem: counters[4],
                kernel: counters[5],
                reclaimable_kernel: counters[6],
                socket: counters[7],
                hugetlb: counters[8],
                unevictable: counters[9],
                zswap: counters[10],
                ..Stat::default()
            };
            figures(bytes, stat)
        })
    }

    proptest! {
        #![proptest_config(crate::seeded_properties())]

        #[test]
        fn counters_that_disagree_still_give_parts_that_sum(figures in any_figures()) {
            let sum = figures.non_rss_bytes.iter().map(|(_, bytes)| bytes).reduce(|a, b| a + b);
            prop_assert_eq!(sum, figures.rss_bytes.map(|rss| figures.kubelet_wss_bytes.signed() - rss.signed()));
            prop_assert!(figures.non_rss_bytes.lazy_free <= Some(0));
        }

        /// Starts from pages of each kind, and counts them as the kernel's manual says. So `other` has no rest to hide.
        #[test]
        fn each_kind_of_page_comes_back_as_its_own_part(
            pages in proptest::array::uniform11(1..1_u64 << 40),
            is_lazy in any::<bool>(),
        ) {
            let [heap, locked_heap, active, inactive, tmpfs, dentries, stacks, sockets, huge, pool, odd] = pages;
            // These two move the file lists in opposite ways, so the counters show only their difference.
            let (lazy, locked_file) = if is_lazy { (odd, 0) } else { (0, odd) };
            let known = |bytes| Some(Bytes(bytes));
            let stat = Stat {
                rss: known(heap + locked_heap + lazy),
                cache: known(active + inactive + tmpfs + locked_file),
                active_file: known(active),
                inactive_file: known(inactive + lazy),
                shmem: known(tmpfs),
                kernel: known(dentries + stacks + pool),
                reclaimable_kernel: known(dentries),
                socket: known(sockets),
                hugetlb: known(huge),
                unevictable: known(locked_heap + locked_file),
                zswap: known(pool),
                ..Stat::default()
            };
            let figures = figures(Bytes(pages.iter().sum()), stat);

            let found = Part::ALL.map(|part| figures.non_rss_bytes.get(part).unwrap_or(0).unsigned_abs());
            prop_assert_eq!(found, [active, tmpfs, dentries + stacks, sockets, huge, locked_file, pool, lazy, 0]);
            let pinned = heap + locked_heap + tmpfs + stacks + sockets + huge + pool + locked_file;
            prop_assert_eq!(figures.unreclaimable_bytes, known(pinned));
        }
    }
}
