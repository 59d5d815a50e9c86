//! How a workload fares with some figures, over part of its history.

use serde::Serialize;

use crate::model::units::Bytes;

#[derive(Clone, Copy, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    #[serde(rename = "reservedBytes")]
    pub mean_reserved: Bytes,
    pub mean_replicas: f64,
    /// The share of the time in which some pod was over the request, for the container where it is largest.
    #[serde(rename = "aboveRequestRatio")]
    pub time_above_request: f64,
    pub times_over_limit: usize,
}
