//! What to do with one of an HPA's memory metrics. It chooses the point at which the HPA scales, in bytes, so that
//! the choice doesn't depend on the request.

use std::ops::Range;

use super::case::Case;
use super::past::Spread;
use super::result::HpaReason;
use crate::commands::advise::sizing::demand::Demand;
use crate::commands::advise::sizing::spec::Settings;
use crate::model::hpa::{Hpa, Metric, Source, Target};
use crate::model::units::Bytes;

/// Sidecars dilute a pod's figure once they hold this much of its request.
const DILUTING_SHARE: f64 = 0.15;
/// So that ordinary noise doesn't undo a freed HPA.
const FREEING_MARGIN: f64 = 1.1;
const PINNED_SHARE: f64 = 0.5;
const UNPINNED_SHARE: f64 = 0.1;
const SEARCH_FACTOR: f64 = 1.15;
const SEARCH_STEPS: usize = 10;

#[derive(Clone, Debug)]
pub struct Plan {
    /// Of the metric in the HPA's list.
    pub index: usize,
    pub source: Source,
    pub spread: Spread,
    /// The container that the load falls on.
    pub main: usize,
    /// What the metric's other containers usually hold.
    pub others: Bytes,
    /// None to take the metric out.
    pub point: Option<Bytes>,
    pub reasons: Vec<HpaReason>,
}

pub struct Planner<'a> {
    pub case: &'a Case<'a>,
    pub hpa: &'a Hpa,
    pub demands: &'a [Option<Demand>],
    pub frames: Range<usize>,
}

impl Planner<'_> {
    /// One for each memory metric that has a target and samples.
    pub fn plans(&self) -> Vec<Plan> {
        let indexes = 0..self.hpa.metrics.len();
        let mut plans: Vec<Plan> = indexes.filter_map(|index| self.assess(index)).collect();
        let fixed = plans.iter().filter(|plan| plan.spread == Spread::Fixed);
        let has_another_metric = self.hpa.metrics.len() > fixed.count();
        for plan in &mut plans {
            match plan.spread {
                Spread::Fixed if has_another_metric => plan.take_out(),
                Spread::Fixed => self.free_only_metric(plan),
                Spread::Shared => self.follow_load(plan),
                Spread::Unknown => self.allow_for_both(plan),
            }
            if !plan.reasons.iter().any(|reason| reason.is_a_point()) {
                plan.reasons.extend(plan.point.map(HpaReason::KeepsPoint));
            }
        }
        plans
    }

    /// Today's point, and how the memory answers to more pods.
    fn assess(&self, index: usize) -> Option<Plan> {
        let metric = &self.hpa.metrics[index];
        if !metric.source.is_memory() {
            return None;
        }
        let source = &metric.source;
        let counted = counted(self.case, source);
        let main = counted
            .iter()
            .filter_map(|&index| Some((self.spread_of(index), self.demands[index]?.usual, index)))
            .max_by_key(|&(spread, usual, _)| (spread == Spread::Shared, usual))?
            .2;
        let main_median = self.demands[main]?.median;
        let point = match metric.target? {
            Target::Utilization(percent) => request(self.case, source, &self.case.pod.settings())
                .map(|request| request.times(f64::from(percent) / 100.0)),
            Target::AverageValue(amount) | Target::Value(amount) => Some(amount.bytes()),
        };
        let (spread, reason) = self.verdict(source, main, point);
        let median = self.total(source, |demand| demand.median);
        Some(Plan {
            index,
            source: source.clone(),
            spread,
            main,
            others: median.saturating_sub(main_median),
            // A request would bring a failing metric to life, so it is freed like one that is stuck.
            point: Some(point.unwrap_or_default()),
            reasons: vec![reason],
        })
    }

    fn verdict(&self, source: &Source, main: usize, point: Option<Bytes>) -> (Spread, HpaReason) {
        let Some(point) = point else {
            return (Spread::Unknown, HpaReason::LacksRequest);
        };
        let unreclaimable = self.total(source, |demand| demand.peak_unreclaimable);
        let is_cache_heavy = self.demands[main].is_some_and(|demand| demand.is_cache_heavy());
        let is_held_by_cache = is_cache_heavy
            && unreclaimable < point
            && point < self.total(source, |demand| demand.usual);
        match self.spread_of(main) {
            Spread::Shared => (Spread::Shared, HpaReason::FollowsLoad),
            _ if is_held_by_cache => (Spread::Fixed, HpaReason::HeldByCache),
            Spread::Fixed => (Spread::Fixed, HpaReason::IgnoresLoad),
            Spread::Unknown => (Spread::Unknown, HpaReason::CannotTell),
        }
    }

    fn free_only_metric(&self, plan: &mut Plan) {
        if plan.point < Some(self.freeing_point(&plan.source)) {
            self.free(plan);
        }
        plan.reasons.push(HpaReason::NeedsAnotherMetric);
    }

    fn follow_load(&self, plan: &mut Plan) {
        self.undilute(plan);
        plan.keep_below_limit(
            self.case,
            self.case.pod.containers[plan.main].settings.limit,
        );
        if let Some(point) = self.unpinning_point(plan) {
            plan.reasons.retain(|reason| !reason.is_a_point());
            plan.point = Some(point);
            plan.reasons.push(HpaReason::BetterPoint(point));
        }
    }

    /// A higher point frees it if its memory is fixed, and with a limit above that point is safe if it isn't.
    fn allow_for_both(&self, plan: &mut Plan) {
        let pods = self
            .frames
            .clone()
            .rev()
            .find_map(|frame| self.case.pods_at(frame));
        let is_above_minimum = pods.is_some_and(|pods| i32::from(pods) > self.hpa.min_replicas);
        let past = self.case.past.as_ref();
        let scales_in = past.is_some_and(|past| past.scaled_in_lately(self.frames.clone()));
        let is_held =
            is_above_minimum && !scales_in && plan.point < Some(self.freeing_point(&plan.source));
        if is_held || plan.point == Some(Bytes::ZERO) {
            self.free(plan);
            return;
        }
        self.undilute(plan);
        let limit = self.case.pod.containers[plan.main].settings.limit;
        if let (Some(point), Some(limit)) = (plan.point, limit)
            && point.saturating_sub(plan.others) >= limit
        {
            plan.reasons.push(HpaReason::PointBeyondLimit(point));
        }
    }

    fn free(&self, plan: &mut Plan) {
        let point = self.freeing_point(&plan.source).times(FREEING_MARGIN);
        plan.point = Some(point);
        plan.reasons.push(HpaReason::Freed(point));
    }

    /// The controller rounds up, so to drop one of n pods the usage must be at most (n - 1) / n of the target, and
    /// outside the tolerance. The last pod above the minimum is the hardest.
    fn freeing_point(&self, source: &Source) -> Bytes {
        let minimum = f64::from(self.hpa.min_replicas.max(1));
        let highest_ratio =
            (minimum / (minimum + 1.0)).min(0.99 - self.case.tolerances().scale_down);
        let usual = self.total(source, |demand| demand.usual);
        usual.times(1.0 / highest_ratio.max(0.1))
    }

    /// Measures the main container alone, at the usage at which the pod scales today.
    fn undilute(&self, plan: &mut Plan) {
        let main = &self.case.pod.containers[plan.main];
        let counted = counted(self.case, &plan.source);
        let shared = counted
            .iter()
            .filter(|&&index| self.spread_of(index) == Spread::Shared);
        let whole = request(self.case, &plan.source, &self.case.pod.settings());
        let (Some(whole), Some(own), Some(point)) = (whole, main.settings.request, plan.point)
        else {
            return;
        };
        let is_diluted = counted.len() > 1 && own < whole.times(1.0 - DILUTING_SHARE);
        let mut metrics = self.hpa.metrics.iter();
        let has_its_own =
            metrics.any(|metric| metric.source.is_memory() && metric.source.container().is_some());
        if !is_diluted || has_its_own || shared.count() > 1 || point <= plan.others {
            return;
        }
        plan.source = Source::Resource {
            name: "memory".to_owned(),
            container: Some(main.name.clone()),
        };
        plan.point = Some(point.saturating_sub(plan.others));
        plan.others = Bytes::ZERO;
        plan.reasons.push(HpaReason::Diluted);
    }

    /// A higher point always packs the load into fewer pods, so a search for the cheapest would never settle.
    /// Only an HPA that has lost the room to scale gets another: the lowest that gives it back.
    fn unpinning_point(&self, plan: &Plan) -> Option<Bytes> {
        let mut point = plan.point?;
        let has_room = self.hpa.min_replicas < self.hpa.max_replicas;
        if !has_room || self.time_at_maximum(plan, point)? < PINNED_SHARE {
            return None;
        }
        for _ in 0..SEARCH_STEPS {
            point = point.times(SEARCH_FACTOR);
            if self.time_at_maximum(plan, point)? <= UNPINNED_SHARE {
                return Some(point);
            }
        }
        None
    }

    /// With this metric alone.
    fn time_at_maximum(&self, plan: &Plan, point: Bytes) -> Option<f64> {
        let hpa = Hpa {
            metrics: vec![plan.in_bytes(point)],
            ..self.hpa.clone()
        };
        let past = self.case.past.as_ref()?;
        let replay = past.replay(&hpa, &self.case.pod.settings(), self.frames.clone())?;
        Some(replay.time_at_maximum)
    }

    fn spread_of(&self, container: usize) -> Spread {
        let past = self.case.past.as_ref();
        past.map_or(Spread::Unknown, |past| past.spread(container))
    }

    fn total(&self, source: &Source, figure: impl Fn(Demand) -> Bytes) -> Bytes {
        let counted = counted(self.case, source).into_iter();
        counted
            .filter_map(|index| self.demands[index].map(&figure))
            .sum()
    }
}

impl Plan {
    /// What the main container holds when the HPA adds a pod, which is only beyond the tolerance.
    pub fn main_usage_at_point(&self, case: &Case<'_>) -> Option<Bytes> {
        let whole = self.point?.times(1.0 + case.tolerances().scale_up);
        Some(whole.saturating_sub(self.others))
    }

    /// Otherwise its pods are killed before it adds one.
    pub fn keep_below_limit(&mut self, case: &Case<'_>, limit: Option<Bytes>) {
        let Some(limit) = limit else {
            return;
        };
        if self.main_usage_at_point(case) < Some(limit) {
            return;
        }
        let whole = limit.times(1.0 / case.policy.limit_factor()) + self.others;
        let point = whole.times(1.0 / (1.0 + case.tolerances().scale_up));
        self.point = Some(point);
        self.reasons.retain(|reason| !reason.is_a_point());
        self.reasons.push(HpaReason::LoweredPoint(point));
    }

    /// The metric with an AverageValue target.
    pub fn in_bytes(&self, point: Bytes) -> Metric {
        Metric {
            source: self.source.clone(),
            target: Some(Target::AverageValue(point.milli())),
            reported: None,
        }
    }

    fn take_out(&mut self) {
        self.point = None;
        self.reasons.push(HpaReason::TakenOut);
    }
}

/// What a Utilization target is a percentage of. None if a container that counts has no request.
pub fn request(case: &Case<'_>, source: &Source, settings: &[Settings]) -> Option<Bytes> {
    if let (None, Some(request)) = (source.container(), case.pod.pod_level.request) {
        return Some(request);
    }
    let counted = counted(case, source).into_iter();
    let total: Bytes = counted
        .map(|index| settings[index].request)
        .sum::<Option<_>>()?;
    (total > Bytes::ZERO).then_some(total)
}

/// The indexes of the containers that a metric counts.
fn counted(case: &Case<'_>, source: &Source) -> Vec<usize> {
    let mut lasting: Vec<usize> = case.pod.lasting().collect();
    if let Some(name) = source.container() {
        lasting.retain(|&index| case.pod.containers[index].name == name);
    }
    lasting
}
