//! The Kubernetes API, or files saved from it, turned into small structs of our own.

pub mod api;
pub mod discovery;
pub mod files;
pub mod hpa;
pub mod meta;
pub mod node;
pub mod pod;
pub mod quantity;
pub mod resources;
pub mod scale;
pub mod selector;
pub mod usage;
pub mod watch;
pub mod workload;
