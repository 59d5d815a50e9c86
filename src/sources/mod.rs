//! Where the figures come from. Each source gives the model, and knows nothing of the others' callers.

pub mod autoscalers;
pub mod cgroup;
pub mod demo;
pub mod exporters;
pub mod files;
pub mod fleet;
pub mod http;
pub mod kubelet;
pub mod kubernetes;
pub mod node_requests;
pub mod prometheus;
pub mod repository;
pub mod revisions;
pub mod web_config;
