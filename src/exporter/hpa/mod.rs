//! The HPA exporter.

pub mod metrics;
pub mod routes;
pub mod watcher;
