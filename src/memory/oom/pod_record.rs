//! One pod's past: the record of each of its cgroups, and the kills that are found in them.

use std::sync::Arc;

use jiff::Timestamp;

use super::cgroup_record::{CgroupReading, CgroupRecord};
use super::incident::Incident;
use super::kill_analysis::Scene;
use super::kill_evidence::{KillEvidence, KnownKills, SAME_KILL, STATUS_DELAY};
use super::run::{self, Run};
use crate::model::cgroup::Usage;
use crate::model::pod::{Container, Pod};
use crate::model::units::Bytes;

const MAX_ENDED_RUNS: usize = 4;
/// A container that still has processes this many seconds after a kill has survived it.
const SURVIVAL: i64 = 10;

/// One look at a pod's cgroups.
#[derive(Default)]
pub struct Visit {
    /// By container id. It has every cgroup that is being followed.
    pub containers: Vec<(String, Seen)>,
    /// Read after the containers', so that it counts all that they count.
    pub pod: Option<CgroupReading>,
}

pub enum Seen {
    Unchanged,
    /// With no notice that its counters have changed.
    Moved(Box<Usage>),
    Read(Box<CgroupReading>),
    Gone,
}

#[derive(Default)]
pub(super) struct PodRecord {
    pub pod: Arc<Pod>,
    pub own: CgroupRecord,
    /// The oldest first.
    pub runs: Vec<Run>,
    kills: KnownKills,
    /// Whether a cgroup that is found now was made while the recorder ran.
    sees_births: bool,
    /// A run that the status says ended before this second is no news.
    news_since: i64,
    /// The highest usage of the pod's cgroup, as last read.
    peak: Option<Bytes>,
}

impl PodRecord {
    /// For a pod whose cgroups are made while the recorder runs, so that all that they count is news.
    pub fn from_birth(news_since: i64) -> Self {
        Self {
            own: CgroupRecord::from_birth(),
            peak: Some(Bytes::ZERO),
            sees_births: true,
            ..Self::met_late(news_since)
        }
    }

    pub fn met_late(news_since: i64) -> Self {
        Self {
            news_since,
            ..Self::default()
        }
    }

    pub fn observe(&mut self, pod: &Arc<Pod>, visit: Visit, now: Timestamp) {
        self.drop_unfollowed(&visit, now.as_second());
        self.sees_births |= self.runs.iter().any(|run| run.cgroup.latest.is_some());
        let known_runs = self.runs.len();
        for (id, seen) in visit.containers {
            self.observe_container(id, seen, now);
        }
        if let Some(reading) = visit.pod {
            if self.own.observe(now.as_second(), reading) {
                self.kills.in_pod(now);
            }
            self.sees_births = true;
            if let (Some(peak), Some(usage)) = (reading.peak, reading.usage) {
                self.peak = Some(peak);
                run::note_pods_peak(&mut self.runs, peak, usage.bytes, now.as_second());
            }
        }
        let leftover = self.leftover();
        for new_run in &mut self.runs[known_runs..] {
            new_run.leftover = leftover;
        }
        self.observe_status(pod, now);
    }

    pub fn observe_status(&mut self, pod: &Arc<Pod>, now: Timestamp) {
        if !Arc::ptr_eq(&self.pod, pod) {
            let earlier = std::mem::replace(&mut self.pod, Arc::clone(pod));
            self.note_kills_in_status(&earlier, now);
        }
        self.name_runs();
    }

    /// The oldest first.
    pub fn runs_of(&self, name: &str) -> impl DoubleEndedIterator<Item = &Run> + Clone {
        let runs = self.runs.iter();
        runs.filter(move |run| run.name.as_deref() == Some(name))
    }

    /// None if nothing ran in the pod then.
    pub fn working_set_at(&self, second: i64) -> Option<Bytes> {
        let running = self.runs.iter();
        let running = running.filter_map(|run| Some((run.working_set_at(second)?, run.leftover)));
        let (owned, leftover) = running.reduce(|a, b| (a.0 + b.0, a.1.max(b.1)))?;
        Some(owned + leftover)
    }

    /// Whether the run with this id survived a kill so many seconds ago. None if that doesn't show yet, or not here.
    pub fn survived(&self, id: &str, seconds_ago: i64) -> Option<bool> {
        let mut endings = self.pod.containers.iter().flat_map(Container::terminations);
        if endings.any(|ended| ended.id == id) || self.run(id)?.ended.is_some() {
            return Some(false);
        }
        (seconds_ago >= SURVIVAL).then_some(self.run(id)?.has_processes())
    }

    /// Carries the samples on to `now`, and forgets the runs that ended more than `keep_seconds` ago.
    pub fn tick(&mut self, now: i64, keep_seconds: i64) {
        self.own.hold(now);
        let mut ended = 0;
        for run in &mut self.runs {
            match run.ended {
                Some(_) => ended += 1,
                None => run.cgroup.hold(now),
            }
        }
        let oldest = now - keep_seconds.max(3 * STATUS_DELAY);
        self.runs.retain(|run| {
            let is_dropped = run
                .ended
                .is_some_and(|at| at < oldest || ended > MAX_ENDED_RUNS);
            ended -= usize::from(is_dropped);
            !is_dropped
        });
    }

    /// The kills whose victim is known, and those that have waited long enough for it.
    pub fn take_incidents(&mut self, now: Timestamp, is_last_chance: bool) -> Vec<Incident> {
        let mut incidents = Vec::new();
        let mut kills = std::mem::take(&mut self.kills);
        for evidence in kills.unreported() {
            let waited = now.as_second() - evidence.time.as_second();
            if evidence.victim.is_none() && (waited >= SAME_KILL || is_last_chance) {
                evidence.victim = self.only_run_that_ended(evidence.time);
                evidence.is_guess = true;
            }
            let victim = evidence.victim.as_deref();
            let container = match victim.and_then(|id| self.container_of(id)) {
                Some(container) => Some(container),
                None if waited.abs() < STATUS_DELAY && !is_last_chance => continue,
                None => self.only_container_in_doubt(),
            };
            incidents.push(self.incident(evidence, container));
            evidence.is_reported = true;
        }
        self.kills = kills;
        incidents
    }

    /// The pause container is followed only until it is told from the others.
    fn drop_unfollowed(&mut self, visit: &Visit, now: i64) {
        self.runs.retain_mut(|run| {
            if run.ended.is_some() || visit.containers.iter().any(|(id, _)| *id == run.id) {
                return true;
            }
            run.ended = Some(now);
            run.name.is_some()
        });
    }

    fn observe_container(&mut self, id: String, seen: Seen, now: Timestamp) {
        let second = now.as_second();
        let known = self.runs.iter().position(|run| run.id == id);
        match (seen, known) {
            (Seen::Unchanged, _) | (Seen::Gone | Seen::Moved(_), None) => {}
            (Seen::Moved(usage), Some(index)) => self.runs[index].cgroup.sample(second, *usage),
            (Seen::Gone, Some(index)) => drop(self.runs[index].ended.get_or_insert(second)),
            (Seen::Read(reading), known) => {
                let index = known.unwrap_or_else(|| self.add_run(&id, second));
                self.runs[index].ended = None;
                if self.runs[index].cgroup.observe(second, *reading) {
                    let started = self.runs[index].started;
                    self.kills.in_container(id, started, now);
                }
            }
        }
    }

    fn add_run(&mut self, id: &str, now: i64) -> usize {
        let was_running = self.pod.running_containers().any(|(_, known)| known == id);
        let is_newborn = self.sees_births && !was_running;
        self.runs.reserve_exact(1);
        self.runs.push(Run {
            id: id.to_owned(),
            cgroup: if is_newborn {
                CgroupRecord::from_birth()
            } else {
                CgroupRecord::default()
            },
            started: is_newborn.then_some(now),
            pod_peak_before: self.peak,
            ..Run::default()
        });
        self.runs.len() - 1
    }

    fn leftover(&self) -> Bytes {
        let running = self.runs.iter().filter(|run| run.ended.is_none());
        let owned = running.map(|run| run.cgroup.shmem()).sum();
        self.own.shmem().saturating_sub(owned)
    }

    fn name_runs(&mut self) {
        for run in &mut self.runs {
            if let Some((container, started)) = in_status(&self.pod, &run.id) {
                run.name.get_or_insert_with(|| container.name.clone());
                run.started = started.or(run.started);
            }
        }
    }

    fn note_kills_in_status(&mut self, earlier: &Pod, now: Timestamp) {
        let pod = Arc::clone(&self.pod);
        for container in &pod.containers {
            let before = earlier.containers.iter().find(|c| c.name == container.name);
            for ended in container.terminations() {
                let mut known = before.iter().flat_map(|before| before.terminations());
                let is_old = ended.finished_at.unwrap_or(now).as_second() < self.news_since;
                if is_old || known.any(|known| known.is_same_as(ended)) {
                    continue;
                }
                let id = match before.and_then(|before| before.running_id.as_ref()) {
                    Some(was_running) if ended.id.is_empty() => was_running,
                    Some(_) | None => &ended.id,
                };
                self.kills.in_status(id, ended, now, self.own.counts_ooms());
            }
        }
    }

    fn only_run_that_ended(&self, time: Timestamp) -> Option<String> {
        let moment = time.as_second() - 1..=time.as_second() + SAME_KILL;
        let runs = self.runs.iter();
        let ended = runs.filter(|run| run.ended.is_some_and(|at| moment.contains(&at)));
        only(ended).map(|run| run.id.clone())
    }

    /// For a victim that the status never names, as while the API server is unreachable.
    fn only_container_in_doubt(&self) -> Option<&Container> {
        let unfinished = || self.pod.containers.iter().filter(|c| !c.is_done());
        only(unfinished()).or_else(|| only(unfinished().filter(|c| !self.is_seen_running(c))))
    }

    fn is_seen_running(&self, container: &Container) -> bool {
        let run = container.running_id.as_deref().and_then(|id| self.run(id));
        run.is_some_and(|run| run.ended.is_none())
    }

    fn run(&self, id: &str) -> Option<&Run> {
        self.runs.iter().find(|run| run.id == id)
    }

    fn container_of(&self, id: &str) -> Option<&Container> {
        if let Some((container, _)) = in_status(&self.pod, id) {
            return Some(container);
        }
        let name = self.run(id)?.name.as_ref()?;
        self.pod.containers.iter().find(|each| each.name == *name)
    }

    fn incident(&self, evidence: &KillEvidence, container: Option<&Container>) -> Incident {
        let id = evidence.victim.as_deref().unwrap_or_default();
        let run = self.run(id);
        let started = in_status(&self.pod, id).and_then(|(_, started)| started);
        let scene = Scene {
            pod: &self.pod,
            pod_cgroup: &self.own,
            container,
            run,
            started: started.or(run.and_then(|run| run.started)),
            leftover: run.map_or_else(|| self.leftover(), |run| run.leftover),
        };
        Incident {
            // A run that was never seen was over before it could be.
            survived: run.map_or(container.map(|_| false), |_| self.survived(id, 0)),
            run_id: evidence.victim.clone(),
            ..scene.incident(evidence)
        }
    }
}

/// The container that has or had this id, and when that run started.
fn in_status<'a>(pod: &'a Pod, id: &str) -> Option<(&'a Container, Option<i64>)> {
    pod.containers.iter().find_map(|container| {
        let started = if container.running_id.as_deref() == Some(id) {
            container.running_since
        } else {
            container.terminations().find(|t| t.id == id)?.started_at
        };
        Some((container, started.map(Timestamp::as_second)))
    })
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    let first = items.next()?;
    items.next().is_none().then_some(first)
}
