//! Produces node reports: by joining this machine's cgroups with its pods, or by asking exporters for theirs.

pub mod demo;
pub mod local;
pub mod objects;
mod oom_ledger;
pub mod reader;
pub mod remote;
