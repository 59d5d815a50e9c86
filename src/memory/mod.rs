//! The arithmetic of memory. No I/O and no clock, so every output shows the same figures.

pub mod container;
pub mod eviction;
pub mod eviction_forecast;
pub mod figures;
pub mod growth;
pub mod node;
pub mod oom;
pub mod placement;
pub mod pod;
pub mod provider;
pub mod requests;
pub mod room;
pub mod start;
pub mod thresholds;
pub mod totals;
pub mod views;
pub mod working_set;
