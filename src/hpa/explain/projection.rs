//! The steps that the windows and policies allow from now on, if the load stays as it is.

use std::ops::ControlFlow;

use jiff::{SignedDuration, Timestamp};

use super::situation::Situation;
use crate::hpa::controller::flags::Flags;
use crate::hpa::controller::observation::Observation;
use crate::hpa::controller::outcome::{Hold, Outcome};
use crate::hpa::controller::state::State;
use crate::hpa::spread::Spread;
use crate::hpa::timeline::{self, Load};
use crate::model::hpa::{Hpa, Source};

const MAX_STEPS: usize = 30;
/// The longest window that the API allows. No policy's period is longer.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(1);

#[derive(Debug, Default)]
pub struct Projection {
    pub steps: Vec<ProjectedStep>,
    /// False if it goes on past the last step.
    pub settles: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct ProjectedStep {
    pub after: SignedDuration,
    pub replicas: i32,
}

pub fn project(start: &Situation, spread_of: fn(&Source) -> Spread, flags: &Flags) -> Projection {
    if start.scale.is_err() {
        return Projection::default();
    }
    let mut load = SteadyLoad {
        start,
        spread_of,
        scaled: None,
        projection: Projection::default(),
    };
    timeline::run(
        &mut load,
        &mut State::steady(&start.hpa),
        start.sync_time(),
        Timestamp::MAX,
        flags,
    );
    load.projection
}

/// Today's load, on pods that are ready as soon as they are asked for.
struct SteadyLoad<'a> {
    start: &'a Situation,
    spread_of: fn(&Source) -> Spread,
    /// None until the first step.
    scaled: Option<Situation>,
    projection: Projection,
}

impl Load for SteadyLoad<'_> {
    fn observe(&mut self, _: Timestamp) -> Option<(&Hpa, Observation<'_>)> {
        let situation = self.scaled.as_ref().unwrap_or(self.start);
        Some((&situation.hpa, situation.observation()?))
    }

    fn apply(&mut self, now: Timestamp, outcome: &Outcome) -> ControlFlow<()> {
        let after = now.duration_since(self.start.sync_time());
        let steps = &mut self.projection.steps;
        let replicas = outcome.desired_replicas;
        if replicas != outcome.current_replicas {
            steps.push(ProjectedStep { after, replicas });
            self.scaled = Some(self.start.clone().with_replicas(replicas, self.spread_of));
            return if steps.len() < MAX_STEPS {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            };
        }
        let is_waiting = outcome.is_held_by(Hold::Window) || outcome.is_held_by(Hold::Policy);
        let waited = after - steps.last().map_or(SignedDuration::ZERO, |step| step.after);
        if is_waiting && waited <= LONGEST_WAIT {
            return ControlFlow::Continue(());
        }
        self.projection.settles = true;
        ControlFlow::Break(())
    }
}
