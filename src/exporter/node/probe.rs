//! Follows one pod's cgroups for the flight recorder, reading as little as it can.
//!
//! Each round reads one small file of each container, its usage, and `memory.stat` if that has moved. The counters of
//! kills, and the pod's own cgroup, are read when the kernel sends a notice, and now and then in any case. Where it
//! sends none, they are read at each move.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::memory::oom::cgroup_record::CgroupReading;
use crate::memory::oom::pod_record::{Seen, Visit};
use crate::memory::thresholds::is_near_limit;
use crate::model::cgroup::Usage;
use crate::model::pod::Pod;
use crate::model::units::Bytes;
use crate::sources::cgroup::error::ReadError;
use crate::sources::cgroup::gauge::{Gauge, Gauges};
use crate::sources::cgroup::locate::{self, Locations};
use crate::sources::cgroup::notices::{Fired, Notices, Watch};
use crate::sources::cgroup::read::Cgroup;
use crate::sources::cgroup::tree::Tree;

/// Usage has moved if it is off by this share, and by at least what the kernel charges ahead on one CPU.
const MOVED_SHARE: f64 = 0.005;
const MOVED_BYTES: u64 = 256 << 10;
const SAMPLE_IF_BUSY: Duration = Duration::from_secs(10);
const READ_IN_FULL: Duration = Duration::from_secs(60);
/// Enough for a birth, the limit, the OOM and the kill. Cache that thrashes sends a hundred notices a second.
const NOTICES_PER_ROUND: u8 = 4;

/// What probes read with.
pub struct Instruments {
    pub tree: Tree,
    pub gauges: Gauges,
    pub notices: Notices,
}

pub struct PodProbe {
    pub pod: Arc<Pod>,
    cgroup: Option<PodCgroup>,
    containers: Vec<ContainerProbe>,
    /// The ids of cgroups in the pod that are no container's: the pause process's.
    ignored: Vec<String>,
    /// The status has changed, or a cgroup was found, since the last visit.
    is_stale: bool,
    needs_listing: bool,
    has_notice: bool,
    notices_left: u8,
}

struct PodCgroup {
    path: PathBuf,
    events: Option<Watch>,
    children: Option<Watch>,
}

struct ContainerProbe {
    id: String,
    gauge: Gauge,
    events: Option<Watch>,
    /// A systemd unit's cgroup comes back under its name after a restart, and the watch then hears nothing.
    is_unit: bool,
    limit: Option<Bytes>,
    has_notice: bool,
    /// The usage in the last sample, and its time.
    last: Option<(Bytes, Instant)>,
    read_in_full_at: Option<Instant>,
}

impl PodProbe {
    pub fn new(pod: Arc<Pod>) -> Self {
        Self {
            pod,
            cgroup: None,
            containers: Vec::new(),
            ignored: Vec::new(),
            is_stale: true,
            needs_listing: false,
            has_notice: false,
            notices_left: NOTICES_PER_ROUND,
        }
    }

    pub fn update(&mut self, pod: &Arc<Pod>) {
        if !Arc::ptr_eq(&self.pod, pod) {
            self.pod = Arc::clone(pod);
            self.is_stale = true;
        }
    }

    /// Whether the status speaks of a cgroup that hasn't been found.
    pub fn lacks_a_cgroup(&self) -> bool {
        let mut running = self.pod.running_containers();
        !self.pod.is_finished()
            && (self.cgroup.is_none() || running.any(|(_, id)| !self.follows(id)))
    }

    pub fn take_locations(&mut self, with: &Instruments, locations: &Locations) {
        if let (None, Some(path)) = (&self.cgroup, locations.get(&self.pod.cgroup_uid)) {
            self.cgroup = Some(PodCgroup {
                path: path.to_owned(),
                events: with.notices.watch_events(&with.tree, path),
                children: with.notices.watch_children(&with.tree, path),
            });
            (self.is_stale, self.needs_listing) = (true, true);
        }
        for (_, id) in Arc::clone(&self.pod).running_containers() {
            if let Some(path) = locations.get(id) {
                self.follow(with, id, path);
            }
        }
    }

    pub fn follow(&mut self, with: &Instruments, id: &str, path: &Path) {
        if self.follows(id) {
            return;
        }
        // Most pods have one container, and a vector would start with room for four.
        self.containers.reserve_exact(1);
        self.containers.push(ContainerProbe {
            id: id.to_owned(),
            gauge: with.gauges.gauge(&with.tree, path),
            events: with.notices.watch_events(&with.tree, path),
            is_unit: self.pod.cgroup_uid.is_empty(),
            limit: None,
            has_notice: false,
            last: None,
            read_in_full_at: None,
        });
        self.is_stale = true;
    }

    /// None if nothing has changed.
    pub fn visit_in_round(&mut self, with: &Instruments, now: Instant) -> Option<Visit> {
        self.notices_left = NOTICES_PER_ROUND;
        let hears_of_births = self.cgroup.as_ref().is_none_or(|c| c.children.is_some());
        self.needs_listing |= !hears_of_births && !self.is_complete();
        self.visit(with, now)
    }

    /// None if none of the notices is for this pod, or if it has had its share until the next round.
    pub fn visit_on_notice(&mut self, with: &Instruments, fired: &Fired) -> Option<Visit> {
        let mut is_for_this_pod = false;
        if let Some(cgroup) = &self.cgroup {
            let (events, children) = (cgroup.events.as_ref(), cgroup.children.as_ref());
            self.has_notice |= fired.includes(events);
            self.needs_listing |= fired.includes(children);
            is_for_this_pod = fired.includes(events) || fired.includes(children);
        }
        for container in &mut self.containers {
            if fired.includes(container.events.as_ref()) {
                (container.has_notice, is_for_this_pod) = (true, true);
            }
        }
        if !is_for_this_pod || self.notices_left == 0 {
            return None;
        }
        self.notices_left -= 1;
        self.visit(with, Instant::now())
    }

    fn visit(&mut self, with: &Instruments, now: Instant) -> Option<Visit> {
        if std::mem::take(&mut self.needs_listing) {
            self.list_containers(with);
        }
        if self.is_stale {
            self.take_limits();
        }
        let has_notice = std::mem::take(&mut self.has_notice);
        let mut seen = Vec::with_capacity(self.containers.len());
        for container in &mut self.containers {
            let look = container.look(&with.tree, now);
            // The directory can come a moment before its memory files do.
            self.needs_listing |= matches!(look, Seen::Gone) && container.last.is_none();
            seen.push(look);
        }
        let is_unchanged = seen.iter().all(|look| matches!(look, Seen::Unchanged));
        if is_unchanged && !has_notice && !self.is_stale {
            return None;
        }
        let have_runs_changed = self.is_stale || seen.iter().any(|look| matches!(look, Seen::Gone));
        let wants_pod = have_runs_changed
            || has_notice
            || seen.iter().any(|look| matches!(look, Seen::Read(_)))
            || self.pod.pod_level_limit().is_some()
            || self.cgroup.as_ref().is_some_and(|it| it.events.is_none());
        let ids = self.containers.iter().map(|probe| probe.id.clone());
        let mut visit = Visit {
            containers: ids.zip(seen).collect(),
            pod: None,
        };
        if wants_pod {
            visit.pod = self.read_pod(&with.tree, have_runs_changed);
        }
        self.is_stale = false;
        self.drop_gone_and_unnamed(&visit);
        Some(visit)
    }

    fn list_containers(&mut self, with: &Instruments) {
        let Some(cgroup) = &self.cgroup else {
            return;
        };
        let found = locate::containers_in(&with.tree, &cgroup.path).unwrap_or_default();
        self.ignored
            .retain(|ignored| found.iter().any(|(id, _)| id == ignored));
        for (id, path) in found {
            if !self.ignored.contains(&id) {
                self.follow(with, &id, &path);
            }
        }
    }

    fn take_limits(&mut self) {
        for (container, id) in self.pod.running_containers() {
            if let Some(probe) = self.containers.iter_mut().find(|probe| probe.id == id) {
                probe.limit = container.limit_bytes.or(self.pod.pod_level_limit());
            }
        }
    }

    fn read_pod(&mut self, tree: &Tree, have_runs_changed: bool) -> Option<CgroupReading> {
        let wants_usage = have_runs_changed || self.pod.pod_level_limit().is_some();
        let read = Cgroup::open(tree, &self.cgroup.as_ref()?.path).and_then(|mut cgroup| {
            let usage = wants_usage.then(|| cgroup.usage_with_kernel());
            let peak = have_runs_changed.then(|| cgroup.peak());
            Ok(CgroupReading {
                peak: peak.transpose()?.flatten(),
                usage: usage.transpose()?,
                oom: cgroup.oom_reading()?,
                may_swap: false,
            })
        });
        if read.as_ref().is_err_and(|error| *error == ReadError::Gone) {
            self.cgroup = None;
        }
        read.ok()
    }

    /// Once every container is accounted for, a cgroup that the status doesn't name is the pause process's.
    fn drop_gone_and_unnamed(&mut self, visit: &Visit) {
        for (id, seen) in &visit.containers {
            if matches!(seen, Seen::Gone) {
                self.containers.retain(|probe| probe.id != *id);
            }
        }
        if !self.is_complete() {
            return;
        }
        let pod = &self.pod;
        let unnamed = self.containers.extract_if(.., |probe| {
            pod.running_containers().all(|(_, id)| id != probe.id)
        });
        for probe in unnamed {
            self.ignored.push(probe.id);
            // So that the next visit tells the recorder.
            self.is_stale = true;
        }
    }

    /// Whether no container is still to start.
    fn is_complete(&self) -> bool {
        self.pod.containers.iter().all(|container| {
            let id = container.running_id.as_deref();
            container.is_done() || id.is_some_and(|id| self.follows(id))
        })
    }

    fn follows(&self, id: &str) -> bool {
        self.containers.iter().any(|probe| probe.id == id)
    }
}

impl ContainerProbe {
    fn look(&mut self, tree: &Tree, now: Instant) -> Seen {
        if !std::mem::take(&mut self.has_notice)
            && let Some(seen) = self.glance(tree, now)
        {
            return seen;
        }
        match self.read(tree) {
            Ok(reading) => {
                self.last = reading.usage.map(|usage| (usage.bytes, now));
                self.read_in_full_at = Some(now);
                Seen::Read(Box::new(reading))
            }
            Err(ReadError::Gone) => Seen::Gone,
            // Scrapes meet the same error, and count and log it.
            Err(_) => Seen::Unchanged,
        }
    }

    /// None if the cgroup has to be read in full.
    fn glance(&mut self, tree: &Tree, now: Instant) -> Option<Seen> {
        if now.duration_since(self.read_in_full_at?) >= READ_IN_FULL {
            return None;
        }
        let bytes = self.gauge.read(tree)?;
        if !self.is_due(bytes, now) {
            return Some(Seen::Unchanged);
        }
        // With no notices, only the counters tell of a kill.
        if self.events.is_none() || self.is_unit {
            return None;
        }
        let stat = self.gauge.stat(tree)?;
        self.last = Some((bytes, now));
        Some(Seen::Moved(Box::new(Usage { bytes, stat })))
    }

    fn is_due(&self, usage: Bytes, now: Instant) -> bool {
        let Some((last, sampled_at)) = self.last else {
            return true;
        };
        let change = usage.0.abs_diff(last.0);
        let has_moved = change >= MOVED_BYTES && change as f64 >= MOVED_SHARE * last.as_f64();
        // At its limit a container trades cache for heap while its usage stands still.
        let is_busy = change > 0 || self.limit.is_some_and(|limit| is_near_limit(usage, limit));
        has_moved || (is_busy && now.duration_since(sampled_at) >= SAMPLE_IF_BUSY)
    }

    fn read(&self, tree: &Tree) -> Result<CgroupReading, ReadError> {
        let mut cgroup = self.gauge.open(tree)?;
        let usage = cgroup.usage_with_kernel()?;
        Ok(CgroupReading {
            usage: Some(usage),
            oom: cgroup.oom_reading()?,
            may_swap: cgroup.may_swap()?,
            peak: None,
        })
    }
}
