//! Chooses a plan for each of an HPA's memory metrics, by what more pods did to that memory.

use std::ops::Range;

use super::case::Case;
use super::past::Spread;
use super::plan::{Plan, counted, request};
use super::result::HpaReason;
use super::stuck::Stuck;
use crate::commands::advise::sizing::demand::Demand;
use crate::commands::advise::sizing::usage::Usage;
use crate::hpa::freeing::{freeing_point, is_over_by_cache, is_within_reach};
use crate::memory::thresholds::is_diluted;
use crate::model::hpa::{Hpa, Source};
use crate::model::units::Bytes;

/// A point that rose by less was only rounded anew.
const MIN_RAISE_OF_POINT: f64 = 1.05;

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
        for plan in &mut plans {
            self.choose(plan);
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
            .filter_map(|&index| Some((self.spread_of(index), self.usage(index)?.usual, index)))
            .max_by_key(|&(spread, usual, _)| (spread == Spread::Shared, usual))?
            .2;
        let main_median = self.usage(main)?.median;
        let point = metric
            .target?
            .point(request(self.case, source, &self.case.pod.settings()));
        let (spread, reason) = self.verdict(source, main, point);
        let median = self.total(source, |usage| usage.median);
        Some(Plan {
            index,
            source: source.clone(),
            spread,
            main,
            others: median.saturating_sub(main_median),
            // A request would bring a failing metric to life, so its point is chosen anew.
            point: Some(point.unwrap_or_default()),
            guard: None,
            reasons: vec![reason],
        })
    }

    fn verdict(&self, source: &Source, main: usize, point: Option<Bytes>) -> (Spread, HpaReason) {
        let Some(point) = point else {
            return (Spread::Unknown, HpaReason::LacksRequest);
        };
        let unreclaimable = self.total(source, |usage| usage.peak_unreclaimable);
        let is_cache_heavy = self.usage(main).is_some_and(|usage| usage.is_cache_heavy());
        let usual = self.total(source, |usage| usage.usual);
        let is_held_by_cache = is_cache_heavy && is_over_by_cache(point, usual, unreclaimable);
        match self.spread_of(main) {
            Spread::Shared => (Spread::Shared, HpaReason::FollowsLoad),
            _ if is_held_by_cache => (Spread::Fixed, HpaReason::HeldByCache),
            Spread::Fixed => (Spread::Fixed, HpaReason::IgnoresLoad),
            Spread::Unknown => (Spread::Unknown, HpaReason::CannotTell),
        }
    }

    fn choose(&self, plan: &mut Plan) {
        let usage = Usage {
            usual: self.total(&plan.source, |usage| usage.usual),
            median: self.total(&plan.source, |usage| usage.median),
            ..Usage::default()
        };
        let tolerances = self.case.tolerances();
        if plan.point == Some(Bytes::ZERO) {
            let point = freeing_point(usage.usual, self.hpa.min_replicas, tolerances);
            plan.move_to(point, HpaReason::Freed(point));
            return;
        }
        if let Some((point, reason)) = self.point_before_harm(plan) {
            plan.move_to(point, reason);
            return;
        }
        let stuck = Stuck {
            case: self.case,
            hpa: self.hpa,
            usage,
            frames: self.frames.clone(),
        };
        if plan.spread == Spread::Shared {
            self.undilute(plan);
            plan.keep_below_limit(self.case);
            stuck.give_room(plan);
            return;
        }
        stuck.free(plan);
        if plan.spread == Spread::Unknown && plan.guard.is_none() {
            self.undilute(plan);
        }
        let limit = plan.limit(self.case);
        let beyond = plan
            .point
            .filter(|&point| !is_within_reach(point, limit, tolerances));
        plan.reasons.extend(beyond.map(HpaReason::PointBeyondLimit));
    }

    /// The point before the last change, if that raised it and all of today's deaths came after.
    fn point_before_harm(&self, plan: &Plan) -> Option<(Bytes, HpaReason)> {
        let past = self.case.past.as_ref()?;
        let changes = past.changes_of_metrics();
        let frame = changes.filter(|frame| self.frames.contains(frame)).last()?;
        let point = past.point_at(&plan.source, frame.checked_sub(1)?)?;
        let deaths = &self.demands[plan.main].as_ref()?.deaths;
        let has_deaths = !deaths.at_limit.is_empty() || !deaths.by_node.is_empty();
        let did_harm = has_deaths && deaths.all().all(|death| death.frame >= frame);
        let was_raised = plan.point? > point.times(MIN_RAISE_OF_POINT);
        let since = self.case.grid.time(frame);
        (did_harm && was_raised).then_some((point, HpaReason::GoesBack { point, since }))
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
        let percent =
            |usage: Bytes, request| (usage.share_of(request).unwrap_or(0.0) * 100.0) as i128;
        let usage = self.usage(plan.main).unwrap_or_default().median;
        let is_diluted = is_diluted(percent(usage, own), percent(usage + plan.others, whole));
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

    fn spread_of(&self, container: usize) -> Spread {
        let past = self.case.past.as_ref();
        past.map_or(Spread::Unknown, |past| past.spread(container))
    }

    fn usage(&self, container: usize) -> Option<Usage> {
        Some(self.demands[container].as_ref()?.current)
    }

    fn total(&self, source: &Source, figure: impl Fn(Usage) -> Bytes) -> Bytes {
        let counted = counted(self.case, source).into_iter();
        counted
            .filter_map(|index| self.usage(index).map(&figure))
            .sum()
    }
}
