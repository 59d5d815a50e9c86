//! Why the replicas changed. The first cause that fits wins, and usage is what remains.

use std::ops::RangeInclusive;

use super::event::{Bound, Cause, Event, MetricValue};
use super::evidence::{Evidence, REACTION_SECONDS, SAMPLE_SKEW_SECONDS, target_of};
use super::growth::growth;
use super::metrics::amount;
use super::scalings::{Scaling, Witness};
use crate::model::hpa::{Source, Target};
use crate::model::units::Milli;

/// With samples further apart, the metrics are too coarse to say that the HPA can't have made a change.
const FINE_SAMPLE_SECONDS: i64 = 60;
/// How much more than any sample shows the controller may have seen, and how much less.
const UNSEEN_SPIKE: f64 = 1.5;
const UNSEEN_DIP: f64 = 1.15;
/// A mean request that moves by less has not changed.
const REQUEST_NOISE: f64 = 0.01;

impl Evidence<'_> {
    pub fn explain(&self, earlier: &[Event]) -> Event {
        let metric = self.leading_metric();
        let cause = self.cause(metric.as_ref(), earlier);
        let has_metric = !matches!(
            cause,
            Cause::Outside | Cause::BoundsChanged { .. } | Cause::Unknown { .. }
        );
        Event {
            time: self.scaling.time,
            from: self.scaling.from,
            to: self.scaling.to,
            cause,
            metric: if has_metric { metric } else { None },
        }
    }

    fn cause(&self, metric: Option<&MetricValue>, earlier: &[Event]) -> Cause {
        match self.scaling.witness {
            Witness::Gap => return Cause::Unknown { follows_gap: true },
            Witness::Other => return Cause::Outside,
            _ => {}
        }
        if let Some(cause) = self.bounds_changed().or_else(|| self.new_hpas_bound()) {
            return cause;
        }
        let corrects_outside = earlier
            .last()
            .is_some_and(|previous| self.corrects(previous));
        if self.is_beyond_the_hpa() {
            return Cause::Outside;
        }
        let changed = metric.and_then(|metric| self.request_changed(metric));
        let changed = changed.or_else(|| self.target_changed(metric));
        let changed = changed.or_else(|| self.follows_new_target(metric?, earlier.last()?));
        if let Some(cause) = changed.or_else(|| self.metrics_returned()) {
            return cause;
        }
        if !corrects_outside && self.metrics_rule_out_the_hpa() {
            return Cause::Outside;
        }
        if self.is_in_a_rollout() {
            return Cause::Rollout;
        }
        match metric {
            Some(metric) => Cause::Usage {
                growth: growth(
                    self.history,
                    &metric.source,
                    self.since_last_turn(earlier),
                    self.is_scale_out,
                ),
                corrects_outside,
            },
            None => Cause::Unknown { follows_gap: false },
        }
    }

    /// The frames since the HPA last scaled the other way.
    fn since_last_turn(&self, earlier: &[Event]) -> RangeInclusive<usize> {
        let turn = earlier
            .iter()
            .rfind(|event| event.is_scale_out() != self.is_scale_out);
        let first = turn.map_or(0, |event| self.history.grid.nearest(event.time.as_second()));
        first..=self.frame
    }

    fn bounds_changed(&self) -> Option<Cause> {
        let (from, now) = (self.scaling.from, self.spec);
        for old in self.recent_specs() {
            let minimum = (Bound::Minimum, old.min_replicas, now.min_replicas);
            let maximum = (Bound::Maximum, old.max_replicas, now.max_replicas);
            // A bound that is moved either pushes the replicas, or lets go of them.
            let (bound, from, to) = match self.is_scale_out {
                true if old.min_replicas <= from && from < now.min_replicas => minimum,
                true if old.max_replicas <= from && from < now.max_replicas => maximum,
                false if now.max_replicas < from && from <= old.max_replicas => maximum,
                false if now.min_replicas < from && from <= old.min_replicas => minimum,
                _ => continue,
            };
            let from = Some(from);
            return Some(Cause::BoundsChanged { bound, from, to });
        }
        None
    }

    /// A first sync that finds the replicas outside the bounds moves them to the nearer one, whatever the metrics say.
    fn new_hpas_bound(&self) -> Option<Cause> {
        let (bound, to) = match self.is_scale_out {
            true => (Bound::Minimum, self.spec.min_replicas),
            false => (Bound::Maximum, self.spec.max_replicas),
        };
        let from = None;
        (self.scaling.is_hpa_new && self.scaling.from > 0 && self.scaling.to == to)
            .then_some(Cause::BoundsChanged { bound, from, to })
    }

    /// An HPA never leaves its bounds, and with a minimum above 0 never wakes a workload.
    fn is_beyond_the_hpa(&self) -> bool {
        let Scaling { from, to, .. } = self.scaling;
        !self.recent_specs().any(|spec| {
            (spec.min_replicas..=spec.max_replicas).contains(&to)
                && (from > 0 || spec.min_replicas == 0)
        })
    }

    fn corrects(&self, previous: &Event) -> bool {
        matches!(previous.cause, Cause::Outside)
            && previous.is_scale_out() != self.is_scale_out
            && self.is_soon_after(previous)
    }

    fn is_soon_after(&self, previous: &Event) -> bool {
        let elapsed = self.scaling.time.as_second() - previous.time.as_second();
        elapsed <= self.window_seconds + REACTION_SECONDS
    }

    /// Whether a metric at this multiple of its target would have made the step too.
    fn would_step_at(&self, ratio: f64) -> bool {
        let asked = (ratio * f64::from(self.scaling.from)).ceil();
        let to = f64::from(self.scaling.to);
        let reaches = if self.is_scale_out {
            asked >= to
        } else {
            asked <= to
        };
        reaches && !self.tolerances.is_within(ratio)
    }

    /// A new target can take several steps to have its whole effect.
    fn follows_new_target(&self, metric: &MetricValue, previous: &Event) -> Option<Cause> {
        let Cause::TargetChanged { source, from, .. } = &previous.cause else {
            return None;
        };
        let goes_on = *source == metric.source
            && previous.is_scale_out() == self.is_scale_out
            && self.is_soon_after(previous);
        let old_ratio = metric.value / amount((*from)?);
        (goes_on && !self.would_step_at(old_ratio)).then(|| previous.cause.clone())
    }

    fn request_changed(&self, metric: &MetricValue) -> Option<Cause> {
        if !matches!(metric.target, Target::Utilization(_)) {
            return None;
        }
        let request = |frame| self.history.request(&metric.source, frame);
        let old = self.recent_frames().find_map(request)?;
        let now = self.recent_frames().rev().find_map(request)?;
        if (now - old).abs() <= old * REQUEST_NOISE || (now < old) != self.is_scale_out {
            return None;
        }
        if self.would_step_at(metric.value * now / old / amount(metric.target)) {
            return None;
        }
        // Halfway through a rollout, the mean is neither the old request nor the new one.
        let frames = &self.history.frames;
        let is_settled = |&frame: &usize| frames[frame].outdated_share == 0.0;
        let first = (0..=*self.recent_frames().start()).rfind(is_settled);
        let last = (self.frame..frames.len()).find(is_settled);
        Some(Cause::RequestChanged {
            from: Milli::nearest(first.and_then(request).unwrap_or(old)),
            to: Milli::nearest(last.and_then(request).unwrap_or(now)),
        })
    }

    fn target_changed(&self, leading: Option<&MetricValue>) -> Option<Cause> {
        let old = self.recent_specs().next()?;
        let changed = |source: &Source| Cause::TargetChanged {
            source: source.clone(),
            from: target_of(old, source),
            to: target_of(self.spec, source),
        };
        let mut sources = old.metrics.iter().map(|metric| &metric.source);
        let removed = sources.find(|source| target_of(self.spec, source).is_none());
        if let (Some(removed), false) = (removed, self.is_scale_out) {
            return Some(changed(removed));
        }
        let leading = leading?;
        let explains = match target_of(old, &leading.source) {
            None => self.is_scale_out,
            Some(old) if old == leading.target => false,
            Some(old) if old.type_name() != leading.target.type_name() => true,
            Some(old) => (amount(leading.target) < amount(old)) == self.is_scale_out,
        };
        explains.then(|| changed(&leading.source))
    }

    fn metrics_returned(&self) -> Option<Cause> {
        let lacks_metrics = |&frame: &usize| self.history.frames[frame].lacks_metrics;
        let last = self.recent_frames().rfind(lacks_metrics)?;
        let frames = (0..=last).rev().take_while(lacks_metrics).count();
        let outage_seconds = self.history.grid.seconds_in(frames);
        // One failed sync delays nothing.
        let has_ended = last < self.frame;
        (has_ended && outage_seconds > SAMPLE_SKEW_SECONDS)
            .then_some(Cause::MetricsReturned { outage_seconds })
    }

    fn is_in_a_rollout(&self) -> bool {
        let frames = &self.history.frames[self.recent_frames()];
        let rollouts = self.history.frames[self.frame].rollouts;
        frames
            .iter()
            .any(|frame| frame.rollouts < rollouts || frame.outdated_share > 0.0)
    }

    /// Where the status can't tell who made a change, the metrics can: an HPA goes no further than they ask.
    fn metrics_rule_out_the_hpa(&self) -> bool {
        let Scaling {
            from, to, witness, ..
        } = self.scaling;
        let is_back_in_bounds = from.max(self.spec.min_replicas).min(self.spec.max_replicas) == to;
        if witness == Witness::Hpa
            || is_back_in_bounds
            || self.history.sample_seconds > FINE_SAMPLE_SECONDS
        {
            return false;
        }
        let frames = &self.history.frames[self.before..=self.frame];
        if frames.iter().all(|frame| frame.lacks_metrics) {
            return true;
        }
        let ratios: Option<Vec<f64>> = self.in_force().map(|each| self.ratio(each)).collect();
        let Some(ratio) = ratios.into_iter().flatten().reduce(f64::max) else {
            return false;
        };
        let (asked, to) = (ratio * f64::from(from), f64::from(to));
        // Where the status hints at an outsider, the metrics get no benefit of the doubt.
        let is_suspect = matches!(witness, Witness::Passing | Witness::Late);
        if self.is_scale_out {
            return ratio <= 1.0 || to > (asked * UNSEEN_SPIKE).ceil();
        }
        let is_stabilized = self.window_seconds >= FINE_SAMPLE_SECONDS;
        is_stabilized && asked > if is_suspect { to } else { to * UNSEEN_DIP }
    }
}
