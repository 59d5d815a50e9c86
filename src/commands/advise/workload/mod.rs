//! A workload's requests, limits and HPA targets as one decision, tested on its own past.

pub mod assemble;
mod backtest;
pub mod case;
mod decide;
pub mod last_change;
pub mod outcome;
pub mod past;
mod plan;
mod planner;
pub mod result;
mod stuck;
