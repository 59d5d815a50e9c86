//! What a container's request and limit should be, given its past.

pub mod bound;
pub mod bounds;
mod container;
mod current;
pub mod deaths;
pub mod demand;
pub mod evidence;
mod limit;
pub mod observed;
pub mod outlier;
pub mod pod;
pub mod reason;
mod request;
pub mod run;
pub mod spec;
#[cfg(test)]
mod tests;
mod tighten;
pub mod trend;
pub mod usage;
mod want;
