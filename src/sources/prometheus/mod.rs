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
mod query;
mod recording;
mod relabelled;
mod store;

pub use client::Prometheus;
pub use discovery::discover;
pub use endpoint::{Access, Endpoint, Header};
pub use error::{Notice, Origin, PrometheusError};
pub use matcher::{LabelFilter, Matcher};
pub use query::{Aggregate, Function, Query, Sampling};
pub use recording::Recording;
pub use relabelled::Relabelled;
pub use store::{Answer, Store};
