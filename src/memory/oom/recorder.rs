//! The flight recorder's memory for one node. It is given readings and the time, and reads nothing itself.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::eviction::Eviction;
use super::eviction_evidence;
use super::incident::Incident;
use super::kill_evidence::STATUS_DELAY;
use super::lifetime::NodeLifetime;
use super::limit_change::{blame_exits, blame_kills};
use super::lowered_limits::LoweredLimits;
use super::pod_record::{PodRecord, Visit};
pub use super::recent::Detail;
use super::recent::Recent;
use super::subject::Subject;
use super::tally::Tallies;
use crate::memory::pod::PodReport;
use crate::model::node::Node;
use crate::model::pod::Pod;
use crate::model::units::DAY_SECONDS;

const MAX_INCIDENTS: usize = 50;
/// So that one crash loop doesn't push out all the others.
const MAX_INCIDENTS_OF_A_CONTAINER: usize = 5;
const MAX_EVICTIONS: usize = 20;
const INCIDENT_LIFE: i64 = DAY_SECONDS;

pub struct Recorder {
    node: String,
    since: Timestamp,
    /// In seconds, for the recent maxima.
    window: i64,
    rounds: u64,
    /// By UID. Boxed, since the map keeps up to half of its room empty.
    pods: HashMap<String, Box<PodRecord>>,
    /// Stands for a pod that has not been sampled yet.
    no_record: PodRecord,
    /// These two have the newest first.
    incidents: Vec<Arc<Incident>>,
    evictions: Vec<Arc<Eviction>>,
    tallies: Tallies,
    lowered_limits: LoweredLimits,
}

impl Recorder {
    pub fn new(node: String, since: Timestamp, window: Duration) -> Self {
        Self {
            node,
            since,
            window: window.as_secs_f64().ceil() as i64,
            rounds: 0,
            pods: HashMap::new(),
            no_record: PodRecord::default(),
            incidents: Vec::new(),
            evictions: Vec::new(),
            tallies: Tallies::default(),
            lowered_limits: LoweredLimits::default(),
        }
    }

    pub fn observe(&mut self, pod: &Arc<Pod>, visit: Visit, now: Timestamp) {
        match self.pods.get_mut(&pod.cgroup_uid) {
            Some(record) => record.observe(pod, visit, now),
            None => {
                let mut record = self.meet(pod, now);
                record.observe(pod, visit, now);
                self.pods.insert(pod.cgroup_uid.clone(), Box::new(record));
            }
        }
    }

    /// A pod can be met late, as after an outage of the API, or again, as when a static pod's mirror is made anew.
    /// What its cgroups have counted until then is no news, and nor is a kill in its status that was counted before.
    fn meet(&self, pod: &Arc<Pod>, now: Timestamp) -> PodRecord {
        if self.rounds > 0 && is_newborn(pod, now) {
            return PodRecord::from_birth(self.since.as_second());
        }
        let incidents = self.incidents.iter();
        let own = incidents.filter(|each| each.subject.is_in_pod(&pod.namespace, &pod.name));
        let counted_until = own.map(|each| each.kill.time.as_second() + STATUS_DELAY);
        let news_since = counted_until.fold(self.since.as_second(), i64::max);
        PodRecord::met_late(news_since)
    }

    /// Call it when the pods have changed, before they are observed. `deleted` has the last state of those that went.
    /// Returns the new evictions.
    pub fn note_changes(
        &mut self,
        pods: &[Arc<Pod>],
        deleted: &[Arc<Pod>],
        node: Option<&Node>,
        now: Timestamp,
    ) -> Vec<Arc<Eviction>> {
        let mut evictions = Vec::new();
        for pod in deleted.iter().chain(pods) {
            evictions.extend(self.note_eviction(pod, node, now));
        }
        for pod in deleted {
            if let Some(record) = self.pods.get_mut(&pod.cgroup_uid) {
                record.observe_status(pod, now);
            }
            self.lowered_limits.note_departure(Arc::clone(pod));
        }
        for pod in pods {
            match self.pods.get(&pod.cgroup_uid) {
                Some(record) if Arc::ptr_eq(&record.pod, pod) => {}
                Some(record) => self.lowered_limits.note_change(&record.pod, pod, now),
                None => self.lowered_limits.note_arrival(pod, pods, now),
            }
        }
        evictions
    }

    fn note_eviction(
        &mut self,
        pod: &Pod,
        node: Option<&Node>,
        now: Timestamp,
    ) -> Option<Arc<Eviction>> {
        let time = pod.evicted.as_ref()?.time;
        let record = self.pods.get(&pod.cgroup_uid);
        let is_news = match record {
            Some(record) => record.pod.evicted.is_none(),
            None => time.is_some_and(|time| time.as_second() >= self.since.as_second()),
        };
        if !is_news {
            return None;
        }
        let mut eviction = Eviction::in_status(pod)?;
        let second = eviction.time.get_or_insert(now).as_second();
        if let Some(record) = record {
            eviction = eviction_evidence::add(
                eviction,
                second,
                record,
                self.pods.values().map(Box::as_ref),
                node,
            );
        }
        self.tallies.entry(Subject::of(pod, "")).evictions += 1;
        let eviction = Arc::new(eviction);
        self.evictions.insert(0, Arc::clone(&eviction));
        self.evictions.truncate(MAX_EVICTIONS);
        Some(eviction)
    }

    /// Forgets the samples of all other pods. Returns the incidents that were still open in them.
    pub fn keep_only(&mut self, pods: &[Arc<Pod>], now: Timestamp) -> Vec<Arc<Incident>> {
        self.settle_survivals(now);
        let uids: HashSet<&str> = pods.iter().map(|pod| pod.cgroup_uid.as_str()).collect();
        let gone = self.pods.extract_if(|uid, _| !uids.contains(uid.as_str()));
        let open = gone.flat_map(|(_, mut record)| record.take_incidents(now, true));
        let open = open.collect();
        let incidents = self.keep_all(open);
        self.tallies.note_departures(pods, now.as_second());
        incidents
    }

    /// Returns the new incidents.
    pub fn end_round(&mut self, now: Timestamp) -> Vec<Arc<Incident>> {
        let second = now.as_second();
        let mut incidents = Vec::new();
        for record in self.pods.values_mut() {
            incidents.extend(record.take_incidents(now, false));
            record.tick(second, self.window);
        }
        self.rounds += 1;
        let is_recent = |time: Timestamp| time.as_second() > second - INCIDENT_LIFE;
        self.incidents.retain(|each| is_recent(each.kill.time));
        self.evictions
            .retain(|each| each.time.is_some_and(is_recent));
        self.tallies.forget_the_old(second);
        self.settle_survivals(now);
        self.keep_all(incidents)
    }

    /// A kill is reported at once, and whether the container survives it shows only later.
    fn settle_survivals(&mut self, now: Timestamp) {
        for incident in &mut self.incidents {
            let age = now.as_second() - incident.kill.time.as_second();
            let Some(id) = incident.run_id.as_deref().filter(|_| age <= STATUS_DELAY) else {
                continue;
            };
            let survived = self.pods.values().find_map(|pod| pod.survived(id, age));
            if survived.is_some() && survived != incident.survived {
                Arc::make_mut(incident).survived = survived;
            }
        }
    }

    pub fn node_lifetime(&self) -> NodeLifetime {
        NodeLifetime {
            recording_since: Some(self.since),
            rounds: Some(self.rounds),
            incidents: self.incidents.clone(),
            evictions: self.evictions.clone(),
            exits: Vec::new(),
            tallies: self.tallies.0.clone(),
        }
    }

    pub fn blame_lowered_limits(&self, lifetime: &mut NodeLifetime) {
        blame_exits(&mut lifetime.exits, self.lowered_limits.all());
        blame_kills(&mut lifetime.incidents, self.lowered_limits.all());
    }

    /// Adds the past to the report of a pod that was just read.
    pub fn annotate(&self, uid: &str, pod: &mut PodReport, now: Timestamp, detail: Detail) {
        for container in &mut pod.containers {
            let key = [&*pod.namespace, &*pod.pod, &*container.container];
            if let Some(tally) = self.tallies.get(key) {
                container.lifetime.ooms = Some(tally.kills);
                container.lifetime.last_oom = tally.last_kill.map(Box::new);
            }
        }
        let recent = Recent {
            record: self.pods.get(uid).map_or(&self.no_record, Box::as_ref),
            now: now.as_second(),
            window: self.window,
            detail,
        };
        recent.add_to(pod);
    }

    fn keep_all(&mut self, incidents: Vec<Incident>) -> Vec<Arc<Incident>> {
        incidents.into_iter().map(|each| self.keep(each)).collect()
    }

    fn keep(&mut self, mut incident: Incident) -> Arc<Incident> {
        incident.subject.node.clone_from(&self.node);
        self.tallies
            .entry(incident.subject.clone())
            .add(incident.kill);

        let incident = Arc::new(incident);
        self.incidents.insert(0, Arc::clone(&incident));
        let mut kept = 0;
        self.incidents.retain(|earlier| {
            if !earlier.has_the_victim_of(&incident) {
                return true;
            }
            kept += 1;
            kept <= MAX_INCIDENTS_OF_A_CONTAINER
        });
        self.incidents.truncate(MAX_INCIDENTS);
        incident
    }
}

/// A static pod's mirror starts with no status, however long the pod has run.
fn is_newborn(pod: &Pod, now: Timestamp) -> bool {
    let mut containers = pod.containers.iter();
    let has_run = containers.any(|c| c.running_id.is_some() || c.terminations().next().is_some());
    let has_just_started = pod
        .start_time
        .is_some_and(|start| now.as_second() - start.as_second() < STATUS_DELAY);
    !pod.is_static && (!has_run || has_just_started)
}

#[cfg(test)]
mod tests;
