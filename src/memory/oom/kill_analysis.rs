//! Makes an incident of a kill, from the cgroups' records around it.

use jiff::Timestamp;

use super::cgroup_record::CgroupRecord;
use super::incident::{Incident, Kill, Scope};
use super::kill_evidence::KillEvidence;
use super::ring::Ring;
use super::run::Run;
use super::scope::Clues;
use super::shape::{self, Moment};
use crate::model::pod::{Container, Pod};
use crate::model::units::Bytes;

pub(super) struct Scene<'a> {
    pub pod: &'a Pod,
    pub pod_cgroup: &'a CgroupRecord,
    /// None where nothing told which of the pod's containers it was.
    pub container: Option<&'a Container>,
    /// None if the victim's cgroup was never seen.
    pub run: Option<&'a Run>,
    pub started: Option<i64>,
    /// Shared memory that earlier containers left in the pod.
    pub leftover: Bytes,
}

impl Scene<'_> {
    pub fn incident(&self, evidence: &KillEvidence) -> Incident {
        let (container, run) = (self.container, self.run);
        // The status is late, and the cgroup's end is nearer to the kill.
        let second = evidence.time.as_second();
        let second = second.min(run.and_then(|run| run.ended).unwrap_or(second));
        let clues = Clues {
            second,
            container: run.map(|run| &run.cgroup),
            pod: self.pod_cgroup,
            container_limit: container.and_then(|container| container.limit_bytes),
            pod_level_limit: self.pod.pod_level_limit(),
            leftover: self.leftover,
            witness: evidence.witness,
        };
        let scope = clues.scope();
        let no_samples = Ring::default();
        let own_samples = run.map_or(&no_samples, |run| &run.cgroup.ring);
        let (ring, limit, reached) = match (scope, clues.pod_level_limit) {
            (Scope::ContainerLimit, _) => {
                (own_samples, clues.container_limit, clues.container_limit)
            }
            (Scope::PodLimit, Some(limit)) => (&self.pod_cgroup.ring, Some(limit), Some(limit)),
            (Scope::PodLimit, None) => {
                let room = self
                    .pod_cgroup
                    .limit
                    .map(|all| all.saturating_sub(clues.leftover));
                (
                    own_samples,
                    self.pod_cgroup.limit,
                    room.min(clues.container_limit),
                )
            }
            (Scope::Node | Scope::Unknown, _) => (own_samples, clues.container_limit, None),
        };
        let age = self.started.map(|started| (second - started).max(0));
        let mut rise = shape::rise(
            ring,
            Moment {
                second,
                age,
                reached,
            },
        );
        if let (Some(run), Some(reached)) = (run, reached) {
            rise.heed_unwritten(run.cgroup.unwritten, reached);
        }
        let is_from_leftover = scope == Scope::PodLimit && clues.pod_level_limit.is_none();
        let kill = Kill {
            time: Timestamp::from_second(second).unwrap_or(evidence.time),
            scope,
            shape: rise.shape,
            part: rise.part,
            limit_bytes: limit,
            age_seconds: age.and_then(|age| u32::try_from(age).ok()),
        };
        Incident {
            is_recorded: true,
            before_bytes: rise.before_bytes,
            bytes_per_second: rise.bytes_per_second,
            leftover_bytes: is_from_leftover.then_some(clues.leftover),
            may_swap: run.is_some_and(|run| run.cgroup.may_swap),
            samples: rise.samples,
            ..Incident::new(self.pod, container, kill)
        }
    }
}
