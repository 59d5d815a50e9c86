//! Whose limit a kill was for.

use super::cgroup_record::Trail;
use super::incident::Scope;
use super::kill_evidence::Witness;
use super::shape::last_before_the_fall;
use crate::memory::thresholds::is_near_limit;
use crate::model::units::Bytes;

/// The kernel writes its report to the console between reaching a limit and killing, which can take seconds.
const LONGEST_DELAY: i64 = 10;
/// Of the container's limit. More than this, left in the pod by earlier containers, is worth naming.
const LARGE_LEFTOVER: f64 = 0.1;

pub struct Clues<'a> {
    pub second: i64,
    /// None if the container's cgroup was never seen.
    pub container: Option<&'a Trail>,
    pub pod: &'a Trail,
    pub container_limit: Option<Bytes>,
    pub pod_level_limit: Option<Bytes>,
    pub leftover: Bytes,
    pub witness: Witness,
}

impl Clues<'_> {
    pub fn scope(&self) -> Scope {
        let container_reached = self
            .container
            .is_some_and(|trail| self.reached_any_limit(trail));
        if container_reached {
            return Scope::ContainerLimit;
        }
        if self.is_recent(self.pod.own_limit_at) {
            return self.scope_of_the_pods_cgroup();
        }
        if self.is_recent(self.pod.limit_below_at) {
            return Scope::ContainerLimit;
        }
        if self.is_recent(self.pod.some_limit_at) {
            let could_be_either = self.witness != Witness::ContainerCounter
                && self.container_limit.is_some()
                && self.pod_level_limit.is_some();
            if could_be_either {
                return Scope::Unknown;
            }
            return self.scope_of_the_pods_cgroup();
        }
        // The kernel counted a kill, and no limit in the pod was reached.
        if self.pod.counts_ooms() && self.witness != Witness::Status {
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
    fn reached_any_limit(&self, trail: &Trail) -> bool {
        [
            trail.own_limit_at,
            trail.limit_below_at,
            trail.some_limit_at,
        ]
        .into_iter()
        .any(|second| self.is_recent(second))
    }

    fn is_recent(&self, second: Option<i64>) -> bool {
        second.is_some_and(|second| (second - self.second).abs() <= LONGEST_DELAY)
    }

    fn ended_near(&self, trail: Option<&Trail>, limit: Option<Bytes>) -> bool {
        let last = trail.and_then(|trail| last_before_the_fall(&trail.ring, self.second));
        let (Some((_, last)), Some(limit)) = (last, limit) else {
            return false;
        };
        is_near_limit(last.unreclaimable.bytes(), limit)
    }
}
