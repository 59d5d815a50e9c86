//! Reads from the Kubernetes API.

pub mod api;
mod config_error;
pub mod decode;
pub mod discovery;
pub mod error;
mod events;
pub mod kubeconfig;
mod library_words;
pub mod metric_specs;
pub mod metrics;
pub mod object;
mod program;
mod query;
mod reply;
mod resource;
pub mod watch;
mod wire;
