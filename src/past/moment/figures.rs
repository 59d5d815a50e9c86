//! A container's memory at one moment, from memgap's series or else from cAdvisor's.

use super::names;
use super::table::{Row, last_value};
use crate::memory::figures::{Figures, Part, Parts, wss};
use crate::model::cgroup::Stat;
use crate::model::series::Series;
use crate::model::units::Bytes;

/// cAdvisor's samples carry their own time, so a dead container's last one stays in a query for 5 minutes. A live
/// one's is at most a scrape interval and a housekeeping interval old.
const OLDEST_SAMPLE_SECONDS: f64 = 150.0;

/// One container's series.
#[derive(Clone, Copy)]
pub struct Measured<'a> {
    pub row: &'a Row,
    pub container: &'a str,
    /// The moment, in Unix seconds.
    pub second: i64,
}

impl<'a> Measured<'a> {
    pub fn figures(self) -> Option<Figures> {
        self.by_memgap().or_else(|| self.by_cadvisor())
    }

    pub fn is_by_cadvisor(self) -> bool {
        self.by_memgap().is_none() && self.by_cadvisor().is_some()
    }

    pub fn cores(self) -> Option<f64> {
        let filter = [("container", self.container), ("id", self.cgroup()?)];
        self.row.value(names::CPU_CORES, &filter)
    }

    fn by_memgap(self) -> Option<Figures> {
        let own = [("container", self.container)];
        let bytes = |metric| self.row.bytes(metric, &own);
        let kills = self.row.value(names::MEMGAP_OOM_KILLS, &own);
        Some(Figures {
            kubelet_wss_bytes: bytes(names::MEMGAP_KUBELET_WSS)?,
            rss_bytes: bytes(names::MEMGAP_RSS),
            wss_bytes: bytes(names::MEMGAP_WSS),
            cache_bytes: bytes(names::MEMGAP_CACHE),
            inactive_file_bytes: bytes(names::MEMGAP_INACTIVE_FILE),
            non_rss_bytes: self.parts(),
            unreclaimable_bytes: bytes(names::MEMGAP_UNRECLAIMABLE),
            peak_bytes: bytes(names::MEMGAP_PEAK),
            swap_bytes: bytes(names::MEMGAP_SWAP),
            oom_kills: kills.map(|count| count as u64),
            ..Figures::default()
        })
    }

    fn parts(self) -> Parts {
        let part = |part: Part| {
            let filter = [("container", self.container), ("part", part.label())];
            Some(self.row.value(names::MEMGAP_PARTS, &filter)? as i64)
        };
        Parts {
            active_cache: part(Part::ActiveCache),
            shmem: part(Part::Shmem),
            kernel: part(Part::Kernel),
            socket: part(Part::Socket),
            huge_pages: part(Part::HugePages),
            locked: part(Part::Locked),
            zswap: part(Part::Zswap),
            lazy_free: part(Part::LazyFree),
            other: part(Part::Other),
        }
    }

    fn by_cadvisor(self) -> Option<Figures> {
        let own = [("container", self.container), ("id", self.cgroup()?)];
        let bytes = |metric| self.row.bytes(metric, &own);
        let working_set = bytes(names::WORKING_SET)?;
        let stat = Stat {
            rss: bytes(names::RSS),
            cache: bytes(names::CACHE),
            inactive_file: bytes(names::USAGE).map(|usage| usage.saturating_sub(working_set)),
            ..Stat::default()
        };
        Some(Figures {
            kubelet_wss_bytes: working_set,
            rss_bytes: stat.rss,
            wss_bytes: wss(&stat),
            cache_bytes: stat.cache,
            inactive_file_bytes: stat.inactive_file,
            non_rss_bytes: cache_and_the_rest(working_set, &stat),
            // A lower bound.
            unreclaimable_bytes: stat.rss,
            swap_bytes: bytes(names::SWAP),
            ..Figures::default()
        })
    }

    /// The `id` of the container's present run. After a restart, cAdvisor has the dead one's series too.
    fn cgroup(self) -> Option<&'a str> {
        let filter = [("container", self.container)];
        let mut runs = self.row.all(names::SAMPLE_TIME, &filter);
        let oldest = self.second as f64 - OLDEST_SAMPLE_SECONDS;
        runs.retain(|run| last_value(run) >= Some(oldest));
        let newest = runs.into_iter().max_by_key(|run| self.recency(run))?;
        Some(newest.label("id"))
    }

    /// Whether the pod's status names this run, when it started, and when it was sampled. A store may lack the first two.
    fn recency(self, run: &Series) -> (bool, i64, i64) {
        let (container, cgroup) = (("container", self.container), run.label("id"));
        let info = self.row.one(names::CONTAINER_INFO, &[container]);
        let running_id = info.and_then(|info| info.label("container_id").split_once("://"));
        let started = self
            .row
            .value(names::CONTAINER_STARTED, &[container, ("id", cgroup)]);
        (
            running_id.is_some_and(|(_, id)| cgroup.contains(id)),
            started.unwrap_or(0.0) as i64,
            last_value(run).unwrap_or(0.0) as i64,
        )
    }
}

/// cAdvisor's cache includes tmpfs, and it has no figure for kernel memory.
fn cache_and_the_rest(working_set: Bytes, stat: &Stat) -> Parts {
    let Some(rss) = stat.rss else {
        return Parts::default();
    };
    let inactive = stat.inactive_file.unwrap_or_default();
    let not_rss = working_set.saturating_sub(rss);
    let active = stat
        .cache
        .map(|cache| cache.saturating_sub(inactive).min(not_rss));
    let named = Parts {
        active_cache: active.map(Bytes::signed),
        ..Parts::default()
    };
    named.completed(working_set, rss)
}
