//! A change of a container's limit, and what it says of the deaths around it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::exit::{OtherExit, Suspect};
use super::incident::{Incident, Scope};
use super::subject::Subject;
use crate::model::pod::Pod;
use crate::model::units::Bytes;

/// A death this long after a limit was lowered is still put down to it. A daily peak comes within that.
pub const AFTER_LOWERING: SignedDuration = SignedDuration::from_hours(24);

/// In a rollout or in place.
#[derive(Clone, Debug)]
pub struct LimitChange {
    /// Its pod is the first that had the new limit.
    pub subject: Subject,
    pub time: Timestamp,
    pub from: Bytes,
    pub to: Bytes,
}

impl LimitChange {
    /// Of two pods or templates of one workload. A fall is left out if the container was failing before it.
    pub fn between(before: &Pod, after: &Pod, time: Timestamp) -> impl Iterator<Item = Self> {
        after.containers.iter().filter_map(move |container| {
            let mut earlier = before.containers.iter();
            let earlier = earlier.find(|each| each.name == container.name)?;
            let (from, to) = (earlier.limit_bytes?, container.limit_bytes?);
            let was_failing = earlier.restarts > 0 && earlier.running_id.is_none();
            (to > from || (to < from && !was_failing)).then(|| Self {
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

    /// Whether it is a fall to the limit under which a container died soon afterwards.
    fn led_to(&self, victim: &Subject, time: Timestamp, limit: Option<Bytes>) -> bool {
        self.subject.is_replica_of(victim)
            && self.to < self.from
            && limit == Some(self.to)
            && is_soon_after(time, self.time)
    }
}

/// A runtime that sizes its heap by the limit exits by itself when that is full, and the kernel sees nothing.
pub fn explain_exits(exits: &mut [OtherExit], changes: &[LimitChange]) {
    for exit in exits {
        let led_to_it = |change: &&LimitChange| {
            (exit.time).is_some_and(|time| change.led_to(&exit.subject, time, exit.limit_bytes))
        };
        if let Some(fall) = changes.iter().rfind(led_to_it) {
            exit.suspect = Some(Suspect::LoweredLimit);
            exit.earlier_limit_bytes = Some(fall.from);
        }
    }
}

/// Gives each kill the limit to go back to, and the higher one that has replaced its own.
pub fn explain_kills(kills: &mut [Arc<Incident>], changes: &[LimitChange]) {
    for index in 0..kills.len() {
        let Incident { subject, kill, .. } = &*kills[index];
        if kill.scope == Scope::Node {
            continue;
        }
        let has_killed_too = |limit| {
            let mut own = kills.iter().filter(|it| it.subject.is_replica_of(subject));
            own.any(|it| it.kill.scope != Scope::Node && it.kill.limit_bytes >= Some(limit))
        };
        let mut all = changes.iter();
        let fall = all.rfind(|change| change.led_to(subject, kill.time, kill.limit_bytes));
        let earlier = fall.map(|fall| fall.from).filter(|&it| !has_killed_too(it));

        let own = changes
            .iter()
            .filter(|it| it.subject.is_replica_of(subject));
        let last = own.max_by_key(|change| change.time);
        let raise = last.filter(|it| {
            it.time > kill.time && kill.limit_bytes.is_some_and(|fatal| it.to > fatal)
        });
        let later = raise.map(|raise| raise.to);

        if earlier.is_some() || later.is_some() {
            let incident = Arc::make_mut(&mut kills[index]);
            incident.earlier_limit_bytes = earlier.or(incident.earlier_limit_bytes);
            incident.later_limit_bytes = later.or(incident.later_limit_bytes);
        }
    }
}

fn is_soon_after(time: Timestamp, earlier: Timestamp) -> bool {
    (SignedDuration::ZERO..AFTER_LOWERING).contains(&time.duration_since(earlier))
}
