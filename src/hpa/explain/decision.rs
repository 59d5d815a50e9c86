//! The next replica count, and how far the controller's hidden state could move it.

use jiff::{SignedDuration, Timestamp};

use super::situation::Situation;
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::{
    MetricReading, MetricValues, NoValue, Observation, Unobserved,
};
use crate::hpa::controller::outcome::{Hold, Outcome};
use crate::hpa::controller::replica_calculator::Proposal;
use crate::hpa::controller::state::State;
use crate::hpa::controller::sync::sync;
use crate::model::hpa::{Hpa, Metric, Target};
use crate::model::units::Milli;

/// A value this many times the target stands for any that is high.
const FAR_ABOVE_TARGET: i128 = 10_000;

#[derive(Clone, Debug)]
pub struct Decision {
    /// One for each of the HPA's metrics.
    pub proposals: Vec<Result<Proposal, NoValue>>,
    /// None if the target's scale is unknown.
    pub replicas: Option<Replicas>,
    /// The metric with the largest proposal, if the sync gets as far as acting on it.
    pub leading: Option<usize>,
    pub holds: Vec<Hold>,
}

#[derive(Clone, Copy, Debug)]
pub struct Replicas {
    pub current: i32,
    /// Given that usage has been steady for the whole window and nothing scaled lately.
    pub desired: i32,
    pub lowest: i32,
    pub highest: i32,
}

pub fn decide(situation: &Situation, flags: &Flags) -> Decision {
    let Some(observation) = situation.observation() else {
        return without_target(situation);
    };
    let controller = Controller {
        hpa: &situation.hpa,
        observation,
        now: situation.sync_time(),
        flags,
    };
    let outcome = controller.sync_on(State::steady(&situation.hpa));
    let current = outcome.current_replicas;
    let mut holds = outcome.holds.clone();
    let desired = if outcome.is_held_by(Hold::Unobserved) {
        desired_in_status(&situation.hpa, current).unwrap_or(current)
    } else {
        outcome.desired_replicas
    };

    let mut possible = vec![desired];
    for (hold, state) in extreme_states(situation, current) {
        let replicas = controller.sync_on(state).desired_replicas;
        if replicas.abs_diff(current) < outcome.desired_replicas.abs_diff(current) {
            holds.push(hold);
        }
        possible.push(replicas);
    }
    possible.extend(controller.with_extreme_values(&outcome));
    holds.sort();
    holds.dedup();
    Decision {
        replicas: Some(Replicas {
            current,
            desired,
            lowest: possible.iter().copied().fold(desired, i32::min),
            highest: possible.iter().copied().fold(desired, i32::max),
        }),
        proposals: outcome.proposals,
        leading: outcome.leading,
        holds,
    }
}

fn without_target(situation: &Situation) -> Decision {
    let hold = match &situation.scale {
        Err(no_target) if no_target.is_failure() => Hold::NoTarget,
        _ => Hold::Unobserved,
    };
    Decision {
        proposals: vec![Err(Unobserved::NoTarget.into()); situation.hpa.metrics.len()],
        replicas: None,
        leading: None,
        holds: vec![hold],
    }
}

/// None if the status is from before the replicas or the bounds last changed.
fn desired_in_status(hpa: &Hpa, current: i32) -> Option<i32> {
    let desired = hpa.desired_replicas()?;
    let is_current = hpa.current_replicas() == Some(current)
        && (hpa.min_replicas..=hpa.max_replicas).contains(&desired);
    is_current.then_some(desired)
}

/// The controller at one moment, in whichever state.
#[derive(Clone, Copy)]
struct Controller<'a> {
    hpa: &'a Hpa,
    observation: Observation<'a>,
    now: Timestamp,
    flags: &'a Flags,
}

impl Controller<'_> {
    fn sync_on(&self, mut state: State) -> Outcome {
        sync(
            self.hpa,
            &self.observation,
            &mut state,
            self.now,
            self.flags,
        )
    }

    /// The counts if the metrics that memgap couldn't observe were at 0, and if they were very high.
    fn with_extreme_values(&self, outcome: &Outcome) -> Vec<i32> {
        if !outcome.proposals.iter().any(is_unobserved) {
            return Vec::new();
        }
        let mut counts = Vec::new();
        for times_target in [0, FAR_ABOVE_TARGET] {
            let mut readings = self.observation.readings.to_vec();
            for ((reading, metric), proposal) in readings
                .iter_mut()
                .zip(&self.hpa.metrics)
                .zip(&outcome.proposals)
            {
                if is_unobserved(proposal) {
                    *reading =
                        at_times_target(metric, outcome.current_replicas.max(1), times_target);
                }
            }
            let observation = Observation {
                readings: &readings,
                ..self.observation
            };
            let controller = Controller {
                observation,
                ..*self
            };
            counts.push(controller.sync_on(State::steady(self.hpa)).desired_replicas);
        }
        counts
    }
}

fn is_unobserved(proposal: &Result<Proposal, NoValue>) -> bool {
    matches!(proposal, Err(NoValue::Unobserved(_)))
}

fn at_times_target(metric: &Metric, pods: i32, times: i128) -> MetricReading {
    Ok(match metric.target.ok_or(Unobserved::NoUsageInInput)? {
        Target::Utilization(percent) => MetricValues::Percentage {
            pods,
            utilization: i32::try_from(i128::from(percent) * times).unwrap_or(i32::MAX),
            average: None,
        },
        Target::AverageValue(target) if metric.source.is_per_pod() => {
            MetricValues::alike(pods, target * times, Ok(Milli::ZERO))
        }
        Target::AverageValue(target) | Target::Value(target) => MetricValues::Total {
            value: target * times,
            ready_pods: pods,
        },
    })
}

/// The states that would move the result furthest each way, each with the hold that it would be.
fn extreme_states(situation: &Situation, current: i32) -> Vec<(Hold, State)> {
    let (hpa, now) = (&*situation.hpa, situation.sync_time());
    let mut states = Vec::new();
    for recommendation in [0, highest_earlier_recommendation(hpa, current)] {
        let mut state = State::steady(hpa);
        state.record_just_before(now, recommendation);
        states.push((Hold::Window, state));
    }
    let last_scale = time_since_last_scale(situation).and_then(|age| now.checked_sub(age).ok());
    if let Some(time) = last_scale {
        for from in [hpa.min_replicas.min(1), hpa.max_replicas] {
            let mut state = State::steady(hpa);
            state.store_scale_event(hpa.behavior.as_ref(), time, from, current);
            states.push((Hold::Policy, state));
        }
    }
    states
}

/// One above today's count was acted on, unless the status shows that it was cut short.
fn highest_earlier_recommendation(hpa: &Hpa, current: i32) -> i32 {
    match &hpa.status {
        Some(status) if status.was_rate_limited => hpa.max_replicas,
        Some(status) => status.desired_replicas.unwrap_or(current).max(current),
        None => current,
    }
}

/// The least that it can be. None if the HPA has never scaled.
fn time_since_last_scale(situation: &Situation) -> Option<SignedDuration> {
    let Some(status) = &situation.hpa.status else {
        return Some(SignedDuration::ZERO);
    };
    let last = status.last_scale_time?;
    Some(
        situation
            .now
            .map_or(SignedDuration::ZERO, |now| now.duration_since(last)),
    )
}

impl Decision {
    pub fn leading_proposal(&self) -> Option<&Proposal> {
        self.proposals.get(self.leading?)?.as_ref().ok()
    }

    pub fn is_held_by(&self, hold: Hold) -> bool {
        self.holds.contains(&hold)
    }

    pub fn has_a_failed_metric(&self) -> bool {
        self.proposals
            .iter()
            .any(|proposal| proposal.as_ref().is_err_and(NoValue::is_failure))
    }

    /// Whether the HPA's own status wants a count that no state explains. None where there is nothing to compare.
    pub fn disagrees_with(&self, hpa: &Hpa) -> Option<bool> {
        // A sync that fails leaves an old count in the status.
        self.leading?;
        let ours = self.replicas?;
        let theirs = hpa.desired_replicas()?;
        Some(theirs < ours.lowest || theirs > ours.highest)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::model::scale::Scale;

    fn any_rules() -> impl Strategy<Value = Value> {
        let policy = (prop_oneof!["Pods", "Percent"], prop_oneof![1..300, Just(i32::MAX)], 1..1800)
            .prop_map(|(unit, value, period)| json!({"type": unit, "value": value, "periodSeconds": period}));
        let policies = proptest::collection::vec(policy, 0..3);
        (prop_oneof!["Max", "Min", "Disabled"], 0..900, policies).prop_map(|(select, window, policies)| {
            json!({"selectPolicy": select, "stabilizationWindowSeconds": window, "policies": policies})
        })
    }

    fn situation(hpa: &Hpa, replicas: i32, usage: i128, now: Timestamp) -> Situation {
        let scale = Scale::at(replicas);
        let mut situation = Situation::new(Arc::new(hpa.clone()), Ok(scale), Some(now));
        let values = MetricValues::alike(replicas, Milli(usage), Ok(Milli(1000)));
        situation.readings.push(Ok(values));
        situation
    }

    proptest! {
        #![proptest_config(crate::seeded_properties())]

        /// The range is worked out from four states, and here it must cover those that whole histories lead to.
        #[test]
        fn the_range_covers_what_a_controller_with_any_history_does(
            (min, span, first) in (1..6, 0..40, 1..50),
            usages in proptest::collection::vec(prop_oneof![0..3000_i128, 600..1000_i128], 1..40),
            rules in proptest::option::of((any_rules(), any_rules())),
            version in 21..38_u16,
        ) {
            let target = json!({"name": "memory", "target": {"averageUtilization": 80}});
            let behavior = rules.map(|(up, down)| json!({"scaleUp": up, "scaleDown": down}));
            let mut hpa: Hpa = serde_json::from_value(json!({"spec": {
                "scaleTargetRef": {}, "minReplicas": min, "maxReplicas": min + span, "behavior": behavior,
                "metrics": [{"type": "Resource", "resource": target}],
            }})).unwrap();
            let flags = Flags { version: crate::hpa::controller::flags::Version(version), ..Flags::default() };
            let (mut state, mut replicas, mut now) = (State::default(), first, Timestamp::UNIX_EPOCH);
            for usage in usages {
                let seen = situation(&hpa, replicas, usage, now);
                let Replicas { lowest, highest, .. } = decide(&seen, &flags).replicas.unwrap();
                let outcome = sync(&hpa, &seen.observation().unwrap(), &mut state, now, &flags);
                let desired = outcome.desired_replicas;
                prop_assert!([min, lowest, desired, highest, min + span].is_sorted(), "{lowest} {desired} {highest}");

                let status = hpa.status.get_or_insert_default();
                status.desired_replicas = Some(desired);
                status.was_rate_limited = outcome.is_held_by(Hold::Policy) && desired >= replicas;
                if desired != replicas {
                    status.last_scale_time = Some(now);
                }
                (replicas, now) = (desired, now + flags.sync_period);
            }
        }
    }
}
