//! A container's memory at one moment, from memgap's series or else from cAdvisor's.

use std::time::Duration;

use crate::memory::figures::{Figures, Part, Parts, wss};
use crate::model::cgroup::Stat;
use crate::model::series::Series;
use crate::model::units::Bytes;
use crate::past::facts;
use crate::past::pod::Memory;
use crate::past::table::{self, Row};

/// cAdvisor's samples carry their own time, so a dead container's last one stays in a query for 5 minutes. A live
/// one's is at most a scrape interval and a housekeeping interval old.
pub const OLDEST_SAMPLE: Duration = Duration::from_secs(150);

/// One container's series.
#[derive(Clone, Copy)]
pub struct Measured<'a> {
    pub row: &'a Row,
    pub container: &'a str,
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
        self.row.value(facts::CPU, &filter)
    }

    fn by_memgap(self) -> Option<Figures> {
        let own = [("container", self.container)];
        let bytes = |fact| self.row.bytes(fact, &own);
        let kills = self.row.value(facts::OWN_KILLED_PROCESSES, &own);
        Some(Figures {
            kubelet_wss_bytes: bytes(facts::OWN_WORKING_SET)?,
            rss_bytes: bytes(facts::OWN_RSS),
            wss_bytes: bytes(facts::OWN_WSS),
            cache_bytes: bytes(facts::OWN_CACHE),
            inactive_file_bytes: bytes(facts::OWN_INACTIVE_FILE),
            non_rss_bytes: self.parts(),
            unreclaimable_bytes: bytes(facts::OWN_UNRECLAIMABLE),
            peak_bytes: bytes(facts::OWN_HIGH_WATER_MARK),
            swap_bytes: bytes(facts::OWN_SWAP),
            oom_kills: kills.map(|count| count as u64),
            ..Figures::default()
        })
    }

    fn parts(self) -> Parts {
        let part = |part: Part| {
            let filter = [("container", self.container), ("part", part.label())];
            Some(self.row.value(facts::OWN_PARTS, &filter)? as i64)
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
        let bytes = |fact| self.row.bytes(fact, &own);
        let working_set = bytes(facts::WORKING_SET)?;
        let stat = Stat {
            rss: bytes(facts::RSS),
            cache: bytes(facts::CACHE),
            inactive_file: bytes(facts::USAGE).map(|usage| usage.saturating_sub(working_set)),
            ..Stat::default()
        };
        let memory = Memory {
            working_set: self.row.value(facts::WORKING_SET, &own)?,
            rss: self.row.value(facts::RSS, &own),
            cache: self.row.value(facts::CACHE, &own),
            measured_unreclaimable: None,
        };
        Some(Figures {
            kubelet_wss_bytes: working_set,
            rss_bytes: stat.rss,
            wss_bytes: wss(&stat),
            cache_bytes: stat.cache,
            inactive_file_bytes: stat.inactive_file,
            non_rss_bytes: cache_and_the_rest(working_set, &stat),
            unreclaimable_bytes: Some(table::bytes(memory.unreclaimable())),
            swap_bytes: bytes(facts::SWAP),
            ..Figures::default()
        })
    }

    /// The `id` of the container's present run. After a restart, cAdvisor has the dead one's series too.
    fn cgroup(self) -> Option<&'a str> {
        let filter = [("container", self.container)];
        let runs = self.row.all(facts::WORKING_SET, &filter);
        let newest = runs.into_iter().max_by_key(|run| self.recency(run))?;
        Some(newest.label("id"))
    }

    /// Whether the pod's status names this run, when it started, and when it was sampled. A store may lack the first two.
    fn recency(self, run: &Series) -> (bool, i64, i64) {
        let (container, cgroup) = (("container", self.container), run.label("id"));
        let info = self.row.one(facts::CONTAINER_INFO, &[container]);
        let running_id = info.and_then(|info| info.label("container_id").split_once("://"));
        let started = self
            .row
            .value(facts::RUN_STARTED, &[container, ("id", cgroup)]);
        (
            running_id.is_some_and(|(_, id)| cgroup.contains(id)),
            started.unwrap_or(0.0) as i64,
            run.samples.last().map_or(0, |sample| sample.millis),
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
