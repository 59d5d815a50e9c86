//! Produces a node's report by joining its cgroups with its pods, and feeds the flight recorder.

pub mod error;
pub mod local;
pub mod metrics;
pub mod objects;
mod oom_ledger;
pub mod page;
mod probe;
pub mod reader;
pub mod routes;
pub mod sampler;
mod shared;
