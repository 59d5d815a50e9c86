//! The exporters' HTTP side: listener, probes and routes.

pub mod connections;
pub mod listen;
pub mod reply;
pub mod security;
pub mod tls;
