//! An HPA that memory keeps from scaling in. It gets fewer pods only where the past shows that they will do.

use std::ops::Range;
use std::slice;

use super::case::Case;
use super::past::{Past, Replay, Spread};
use super::plan::{self, Plan};
use super::result::HpaReason;
use crate::commands::advise::sizing::usage::Usage;
use crate::hpa::freeing::{Held, LATELY_SECONDS, PINNED_SHARE, has_cpu_metric, is_within_reach};
use crate::hpa::replay::model::Extreme;
use crate::model::hpa::Hpa;

/// Of the time at its maximum.
const UNPINNED_SHARE: f64 = 0.1;
/// Memory is flat if it usually stays within this many times its median.
const FLAT_FACTOR: f64 = 1.1;
const SEARCH_FACTOR: f64 = 1.15;
const SEARCH_STEPS: usize = 10;

pub struct Stuck<'a> {
    pub case: &'a Case<'a>,
    pub hpa: &'a Hpa,
    /// Of the containers that the metric counts, together.
    pub usage: Usage,
    pub frames: Range<usize>,
}

impl Stuck<'_> {
    /// For memory that isn't known to follow the load.
    pub fn free(&self, plan: &mut Plan) {
        let Some(past) = self.case.past.as_ref() else {
            return;
        };
        let cpu = past.cpu(self.frames.clone());
        let is_proven = plan.spread == Spread::Fixed;
        let held = Held {
            hpa: self.hpa,
            tolerances: self.case.tolerances(),
            usual: self.usage.usual,
            limit: plan.limit(self.case),
            cpu: cpu.as_ref(),
            is_proven,
        };
        if !self.is_held(past, plan, &held) {
            return;
        }
        let is_flat = self.usage.usual <= self.usage.median.times(FLAT_FACTOR);
        let ignores_load = is_flat && cpu.as_ref().is_some_and(|cpu| cpu.has_moved());
        if !is_proven && ignores_load {
            plan.reasons = vec![HpaReason::FlatUnderLoad];
        }
        let freeing = match held.freeing() {
            Ok(freeing) => freeing,
            Err(why) => return plan.reasons.push(HpaReason::NotFreed(why)),
        };
        let mut freed = Plan {
            point: freeing.point,
            guard: Some(freeing.guard),
            ..plan.clone()
        };
        let change = freeing.point.map_or(HpaReason::TakenOut, HpaReason::Freed);
        freed
            .reasons
            .extend([change, HpaReason::Guarded(freeing.guard)]);
        if !is_proven {
            if !self.is_safe_if_shared(plan, &freed, ignores_load) {
                return plan.reasons.push(HpaReason::UnsafeIfShared);
            }
            freed.reasons.push(HpaReason::SafeEitherWay);
        }
        *plan = freed;
    }

    /// For memory that follows the load. A higher point always packs the load into fewer pods, so a search for the
    /// cheapest would never settle. Only an HPA that has lost the room to scale gets another: the lowest that gives
    /// it back.
    pub fn give_room(&self, plan: &mut Plan) {
        let has_range = self.hpa.min_replicas < self.hpa.max_replicas;
        let today = self.replay_alone(plan);
        if !has_range || today.is_none_or(|replay| replay.time_at_maximum < PINNED_SHARE) {
            return;
        }
        let mut tried = plan.clone();
        for _ in 0..SEARCH_STEPS {
            tried.point = tried.point.map(|point| point.times(SEARCH_FACTOR));
            let (Some(point), Some(replay)) = (tried.point, self.replay_alone(&tried)) else {
                break;
            };
            let lacks_cpu = replay.is_short_of_cpu && !has_cpu_metric(self.hpa);
            if lacks_cpu || !is_within_reach(point, plan.limit(self.case), self.case.tolerances()) {
                break;
            }
            if replay.time_at_maximum <= UNPINNED_SHARE {
                return plan.move_to(point, HpaReason::BetterPoint(point));
            }
        }
        plan.reasons.push(HpaReason::NoBetterPoint);
    }

    fn is_held(&self, past: &Past<'_>, plan: &Plan, held: &Held<'_>) -> bool {
        let lately = self.case.grid.frames_in(LATELY_SECONDS);
        let lately = self
            .frames
            .end
            .saturating_sub(lately)
            .max(self.frames.start)..self.frames.end;
        let (Some(point), Some(totals)) = (plan.point, past.recorded(lately)) else {
            return false;
        };
        held.is_held_at(point, self.usage.median, &totals)
    }

    /// A load that was seen to leave memory alone excuses time above the request, but never a kill.
    fn is_safe_if_shared(&self, today: &Plan, freed: &Plan, ignores_load: bool) -> bool {
        let outcome = |plan| Some(self.replay(self.hpa, plan, Extreme::AllShared)?.outcome);
        let (Some(today), Some(freed)) = (outcome(today), outcome(freed)) else {
            return false;
        };
        freed.times_over_limit <= today.times_over_limit
            && (ignores_load || freed.time_above_request <= today.time_above_request)
    }

    /// With this metric and no other.
    fn replay_alone(&self, plan: &Plan) -> Option<Replay> {
        let alone = Hpa {
            metrics: vec![self.hpa.metrics[plan.index].clone()],
            ..self.hpa.clone()
        };
        let first = Plan {
            index: 0,
            ..plan.clone()
        };
        self.replay(&alone, &first, Extreme::AllFixed)
    }

    fn replay(&self, hpa: &Hpa, plan: &Plan, extreme: Extreme) -> Option<Replay> {
        let planned = plan::applied(hpa, slice::from_ref(plan), Plan::in_bytes);
        let settings = self.case.pod.settings();
        let past = self.case.past.as_ref()?;
        past.replay_at(extreme, &planned, &settings, self.frames.clone())
    }
}
