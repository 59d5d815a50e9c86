//! The client of the query API, against a real Prometheus and a stand-in for what stands in front of one.

mod client;
mod discovery;
mod front;
mod manual;
mod sigv4;
mod store;

pub use front::Front;
pub use store::{Store, exported, program};
