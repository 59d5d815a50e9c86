//! Why there is no advice.

use crate::model::series::Window;
use crate::sources::prometheus::PrometheusError;

#[derive(Debug)]
pub enum AdviseError {
    Prometheus(Box<PrometheusError>),
    /// Containers have usage, but nothing says whose they are.
    NoOwners,
    NoSuchWorkload {
        name: String,
        namespace: Option<String>,
        known: Vec<String>,
        window: Window,
    },
}

impl From<PrometheusError> for AdviseError {
    fn from(error: PrometheusError) -> Self {
        Self::Prometheus(Box::new(error))
    }
}
