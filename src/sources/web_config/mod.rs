//! The web configuration file of Prometheus exporters: TLS, client certificates, users and headers.

mod certificates;
pub mod config;
pub mod error;
mod files;
pub mod followed;
mod tls;
mod unverified;
mod wire;
