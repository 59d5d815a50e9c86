//! Other settings against the replay of the real ones. Against what happened, the replay's own error would count as a change.

use serde::Serialize;

use super::model::Replay;
use super::statistics::rounded;
use super::totals::Match;
use crate::model::history::History;

/// Each is a share of the replay's figure, as -0.25 for a quarter less.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Difference {
    /// 0 where it is within `error`.
    #[serde(rename = "podHoursChange", serialize_with = "rounded")]
    pub pod_hours: f64,
    #[serde(rename = "reservedChange", serialize_with = "rounded")]
    pub reserved: Option<f64>,
    /// How far that replay is from what happened, on average.
    #[serde(rename = "errorRatio", serialize_with = "rounded")]
    pub error: f64,
}

impl Difference {
    pub fn between(history: &History, real: &Replay, other: &Replay) -> Self {
        let (before, after) = (&real.totals, &other.totals);
        let error =
            Match::between(history, &real.replicas).mean_error / before.mean_replicas.max(1.0);
        // With the same steps, both have the same error, and it cancels out.
        let noise = if real.steps == other.steps {
            0.0
        } else {
            error
        };
        let change = |before: f64, after: f64| {
            let change = (after - before) / before;
            if change.abs() > noise { change } else { 0.0 }
        };
        let reserved = before.reserved.zip(after.reserved);
        Self {
            pod_hours: change(before.pod_hours, after.pod_hours),
            reserved: reserved.map(|(before, after)| change(before.as_f64(), after.as_f64())),
            error,
        }
    }
}
