//! What happened to a container, a pod and a node over time: samples, growth and OOM kills.
//!
//! `recorder` takes readings and keeps a `pod_record` for each pod, with a `trail` for each cgroup. When a record
//! has a `sighting` of a kill, `scope` and `shape` make an `incident` of it.
//! `report` lists the incidents and the risks.

pub mod cgroup_record;
mod growth;
pub mod incident;
mod kill_evidence;
mod lifetime;
pub mod pod_record;
pub mod recorder;
pub mod report;
mod ring;
pub mod sample;
mod scope;
mod shape;
pub mod status;

pub use lifetime::{ContainerLifetime, Down, NodeLifetime, PodLifetime, Tally};
