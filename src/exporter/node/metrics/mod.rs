//! The node exporter's metrics.

pub mod container;
pub mod node;
pub mod oom;
