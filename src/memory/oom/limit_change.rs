//! A change of a container's limit, and what it says of the deaths around it.

use std::borrow::Borrow;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::exit::{OtherExit, Suspect};
use super::incident::{Incident, Scope};
use super::subject::Subject;
use crate::model::pod::Pod;
use crate::model::units::Bytes;

/// A death this long after a limit was lowered is still put down to it. A daily peak comes within that.
pub const AFTER_LOWERING: SignedDuration = SignedDuration::from_hours(24);

/// A limit that fell, in a rollout or in place.
#[derive(Clone, Debug)]
pub struct LoweredLimit {
    /// Its pod is the first that had the new limit.
    pub subject: Subject,
    pub time: Timestamp,
    pub from: Bytes,
    pub to: Bytes,
}

impl LoweredLimit {
    /// Of two pods or templates of one workload. A container that was failing before is left out.
    pub fn between(before: &Pod, after: &Pod, time: Timestamp) -> impl Iterator<Item = Self> {
        after.containers.iter().filter_map(move |container| {
            let mut earlier = before.containers.iter();
            let earlier = earlier.find(|each| each.name == container.name)?;
            let (from, to) = (earlier.limit_bytes?, container.limit_bytes?);
            let was_failing = earlier.restarts > 0 && earlier.running_id.is_none();
            (to < from && !was_failing).then(|| Self {
                subject: Subject::of(after, &container.name),
                time,
                from,
                to,
            })
        })
    }

    /// Whether that is a failure of the same container in the day before, so that the failures didn't begin here.
    pub fn was_preceded_by(&self, exit: &OtherExit) -> bool {
        self.subject.is_replica_of(&exit.subject)
            && exit.time.is_some_and(|time| is_soon_after(self.time, time))
    }

    /// Whether a container died under the new limit soon afterwards.
    fn led_to(&self, victim: &Subject, time: Timestamp, limit: Option<Bytes>) -> bool {
        self.subject.is_replica_of(victim)
            && limit == Some(self.to)
            && is_soon_after(time, self.time)
    }
}

/// A runtime that sizes its heap by the limit exits by itself when that is full, and the kernel sees nothing.
pub fn blame_exits(exits: &mut [OtherExit], lowered: &[LoweredLimit]) {
    for exit in exits {
        let led_to_it = |fall: &&LoweredLimit| {
            (exit.time).is_some_and(|time| fall.led_to(&exit.subject, time, exit.limit_bytes))
        };
        if let Some(fall) = lowered.iter().rfind(led_to_it) {
            exit.suspect = Some(Suspect::LoweredLimit);
            exit.earlier_limit_bytes = Some(fall.from);
        }
    }
}

/// Gives each kill the limit to go back to, and takes away one that any of `kills` shows to be too low as well.
pub fn blame_kills(kills: &mut [Arc<Incident>], lowered: &[LoweredLimit]) {
    for index in 0..kills.len() {
        let incident = &kills[index];
        let (victim, time, limit) = (&incident.subject, incident.kill.time, own_limit(incident));
        let has_killed_too = |earlier: Bytes| {
            let mut own = kills.iter().filter(|it| it.subject.is_replica_of(victim));
            own.any(|it| own_limit(it) >= Some(earlier))
        };
        let fall = lowered
            .iter()
            .rfind(|fall| fall.led_to(victim, time, limit));
        let earlier = fall.map(|fall| fall.from).or(incident.earlier_limit_bytes);
        let earlier = earlier.filter(|&earlier| !has_killed_too(earlier));
        if earlier != incident.earlier_limit_bytes {
            Arc::make_mut(&mut kills[index]).earlier_limit_bytes = earlier;
        }
    }
}

/// A limit has been raised once no pod of the workload has the old one, since a rollout can be stuck or undone.
pub fn note_raised_limits(kills: &mut [Arc<Incident>], pods: &[impl Borrow<Pod>]) {
    for incident in kills {
        let victim = &incident.subject;
        let replicas = pods
            .iter()
            .map(Borrow::borrow)
            .filter(|pod| pod.is_staying() && victim.is_in_workload_of(pod));
        let own = replicas
            .flat_map(|pod| &pod.containers)
            .filter(|each| each.name == victim.container);
        let lowest = own.map(|container| container.limit_bytes).min().flatten();
        let later = lowest.filter(|&now| own_limit(incident).is_some_and(|fatal| now > fatal));
        if later != incident.later_limit_bytes {
            Arc::make_mut(incident).later_limit_bytes = later;
        }
    }
}

/// The container's limit, unless the kill is known to have been for another.
fn own_limit(incident: &Incident) -> Option<Bytes> {
    let is_own = matches!(incident.kill.scope, Scope::ContainerLimit | Scope::Unknown);
    incident.kill.limit_bytes.filter(|_| is_own)
}

fn is_soon_after(time: Timestamp, earlier: Timestamp) -> bool {
    (SignedDuration::ZERO..AFTER_LOWERING).contains(&time.duration_since(earlier))
}
