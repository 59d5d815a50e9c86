//! Reads history from any store with Prometheus's query API.

mod aws;
mod client;
mod coverage;
mod decode;
mod dialect;
mod discovery;
mod endpoint;
mod error;
mod matcher;
mod progress;

pub use client::Prometheus;
pub use discovery::discover;
pub use endpoint::{Access, Endpoint, Header};
pub use error::{Notice, Origin, PrometheusError};
pub use matcher::{LabelFilter, Matcher, range};
