//! What a container's request and limit should be, given its past.

pub mod bound;
pub mod bounds;
pub mod container;
pub mod demand;
pub mod leak;
pub mod observed;
pub mod pod;
pub mod spec;
#[cfg(test)]
mod tests;
