//! The real controller, run in a closed loop over a workload's recorded load.
//!
//! The load is what the pods used between them. The replay starts pods of its own, spreads that load over them, and
//! lets the controller act on what it would have seen.

mod demand;
pub mod difference;
pub mod estimate;
mod fleet;
pub mod held;
pub mod model;
pub mod remedy;
pub mod report;
pub mod settings;
mod simulation;
pub mod start_up;
pub mod statistics;
pub mod totals;
mod warm_up;
