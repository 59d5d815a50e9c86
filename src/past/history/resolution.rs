//! How finely a history is read.

use std::time::Duration;

use crate::model::history::grid::Grid;
use crate::model::series::{Window, millis};
use crate::model::units::DAY;
use crate::past::facts::{Fact, Nature};
use crate::past::reader::Plan;
use crate::sources::prometheus::{Function, Sampling};

const MINUTE: Duration = Duration::from_secs(60);
/// The controller's own period.
const RAW_FRAME_SECONDS: i64 = 15;
/// A frame at the edge of a window needs the samples on both sides of it.
const RAW_MARGIN: Duration = Duration::from_secs(120);
const MOST_RAW_HPA_DAYS: f64 = 5.0;
const MOST_FINE_HPA_DAYS: f64 = 150.0;
/// Requests and the like are read at every so many steps.
const SLOW_STEPS: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    /// Every sample as it was scraped.
    Raw,
    /// One value for each step, but every sample of the replicas, so that no scaling event is lost.
    StepWithEvents(Duration),
    /// One value for each step.
    Step(Duration),
}

impl Resolution {
    /// The finest that keeps the answers small, for so many HPAs.
    pub fn for_window(window: Window, hpas: usize) -> Self {
        let length = window.length();
        let days = length.as_secs_f64() / DAY.as_secs_f64();
        let hpa_days = days * hpas as f64;
        if days <= 1.0 && hpa_days <= MOST_RAW_HPA_DAYS {
            Self::Raw
        } else if days <= 15.0 && hpa_days <= MOST_FINE_HPA_DAYS {
            Self::StepWithEvents(MINUTE)
        } else {
            Self::StepWithEvents(MINUTE * 5)
        }
    }

    pub fn grid(self, window: Window) -> Grid {
        let seconds = self.step().map(|step| millis(step) / 1000);
        let seconds = seconds.unwrap_or(RAW_FRAME_SECONDS);
        Grid::new(window.start, window.end, seconds)
    }

    fn step(self) -> Option<Duration> {
        match self {
            Self::Raw => None,
            Self::StepWithEvents(step) | Self::Step(step) => Some(step),
        }
    }

    pub(super) fn plan(self, fact: Fact, window: Window) -> Plan {
        let step = match (fact.nature, self) {
            (Nature::Setting, Self::Raw) => MINUTE,
            (_, Self::Raw) | (Nature::Replicas, Self::StepWithEvents(_)) => {
                let wider = window.reaching_back(RAW_MARGIN).reaching_on(RAW_MARGIN);
                return Plan::new(Sampling::Raw, wider);
            }
            (Nature::Setting, Self::StepWithEvents(step) | Self::Step(step)) => step * SLOW_STEPS,
            (_, Self::StepWithEvents(step) | Self::Step(step)) => step,
        };
        let sampling = match fact.nature {
            Nature::Peak => Sampling::each(step, Function::Max),
            // The controller goes by the last few seconds, and an average over minutes would blur them.
            Nature::Rate => Sampling::Steps {
                function: Function::LastRate,
                step,
                range: step.max(MINUTE * 5),
            },
            // A plain selector would look back 5 minutes, which fills gaps and keeps dead containers alive.
            _ => Sampling::each(step, Function::Last),
        };
        Plan::new(sampling, window.reaching_on(step))
    }
}
