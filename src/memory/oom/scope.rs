//! Whose limit a kill was for.

use super::cgroup_record::{CgroupRecord, Event};
use super::incident::Scope;
use super::kill_evidence::Witness;
use super::shape::last_before_the_fall;
use crate::memory::thresholds::is_near_limit;
use crate::model::units::Bytes;

/// The kernel writes its report to the console between reaching a limit and killing, which can take seconds.
const LONGEST_DELAY: i64 = 10;
/// A kill is the node's only if no limit in the pod was reached within this many seconds of it.
const CLEAR_OF_LIMITS: i64 = 60;
/// Of the container's limit. More than this, left in the pod by earlier containers, is worth naming.
const LARGE_LEFTOVER: f64 = 0.1;

pub struct Clues<'a> {
    pub second: i64,
    /// None if the container's cgroup was never seen.
    pub container: Option<&'a CgroupRecord>,
    pub pod: &'a CgroupRecord,
    pub container_limit: Option<Bytes>,
    pub pod_level_limit: Option<Bytes>,
    pub leftover: Bytes,
    pub witness: Witness,
}

impl Clues<'_> {
    pub fn scope(&self) -> Scope {
        let container_reached = self
            .container
            .is_some_and(|cgroup| self.reached_any_limit(cgroup));
        if container_reached {
            return Scope::ContainerLimit;
        }
        if self.pod_had(Event::OwnLimit) {
            return self.scope_of_the_pods_cgroup();
        }
        if self.pod_had(Event::LimitBelow) {
            return Scope::ContainerLimit;
        }
        if self.pod_had(Event::SomeLimit) {
            let could_be_either = self.witness != Witness::ContainerCounter
                && self.container_limit.is_some()
                && self.pod_level_limit.is_some();
            if could_be_either {
                return Scope::Unknown;
            }
            return self.scope_of_the_pods_cgroup();
        }
        if self.is_from_outside_the_pod() {
            return Scope::Node;
        }
        if self.ended_near(self.container, self.container_limit) {
            return Scope::ContainerLimit;
        }
        if self.ended_near(Some(self.pod), self.pod_level_limit) {
            return Scope::PodLimit;
        }
        Scope::Unknown
    }

    /// The kubelet sets the pod's limit to the sum of its containers'. The pause process counts against it, so a
    /// container that is alone reaches the pod's limit just before its own. To its owner, that is its own.
    fn scope_of_the_pods_cgroup(&self) -> Scope {
        let Some(limit) = self.container_limit else {
            return Scope::PodLimit;
        };
        let has_leftover = self.leftover.as_f64() > LARGE_LEFTOVER * limit.as_f64();
        if self.pod_level_limit.is_some() || has_leftover {
            return Scope::PodLimit;
        }
        Scope::ContainerLimit
    }

    /// A limit that a container sets below its own cgroup is its own too.
    fn reached_any_limit(&self, cgroup: &CgroupRecord) -> bool {
        let mut events = cgroup.events_around(self.second, LONGEST_DELAY);
        events.any(|event| event != Event::Kill)
    }

    fn pod_had(&self, wanted: Event) -> bool {
        let mut events = self.pod.events_around(self.second, LONGEST_DELAY);
        events.any(|event| event == wanted)
    }

    /// The pod's cgroup counts each kill in it and each limit that was reached. It counted this kill, and no limit.
    fn is_from_outside_the_pod(&self) -> bool {
        let mut events = self.pod.events_around(self.second, CLEAR_OF_LIMITS);
        self.pod.counts_ooms()
            && self.pod_had(Event::Kill)
            && events.all(|event| event == Event::Kill)
    }

    fn ended_near(&self, cgroup: Option<&CgroupRecord>, limit: Option<Bytes>) -> bool {
        let last = cgroup.and_then(|cgroup| last_before_the_fall(&cgroup.ring, self.second));
        let (Some((_, last)), Some(limit)) = (last, limit) else {
            return false;
        };
        is_near_limit(last.unreclaimable.bytes(), limit)
    }
}
