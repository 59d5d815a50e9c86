//! How containers die of memory, and which are next: OOM kills, evictions and other exits.
//!
//! `recorder` takes readings and keeps a `pod_record` for each pod, with a `cgroup_record` for each cgroup. When a
//! record has `kill_evidence`, `scope` and `shape` make an `incident` of it. An `eviction` and an `exit` start from the
//! pod's status. `report` lists them all, and each `risk`.

pub mod cgroup_record;
pub mod eviction;
mod eviction_evidence;
pub mod exit;
pub mod growth;
pub mod incident;
mod kill_analysis;
mod kill_evidence;
pub mod lifetime;
pub mod limit_change;
mod lowered_limits;
pub mod plot;
pub mod pod_record;
mod recent;
pub mod recorder;
pub mod report;
mod ring;
pub mod risk;
mod run;
pub mod sample;
mod scope;
pub mod shape;
pub mod status;
pub mod subject;
pub mod tally;

pub use lifetime::{ContainerLifetime, Down, EvictionRisk, NodeLifetime, PodLifetime};
