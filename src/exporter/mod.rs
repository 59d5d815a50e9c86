//! The two exporters, and the server that they share.

pub mod hpa;
pub mod metrics;
pub mod node;
pub mod server;
