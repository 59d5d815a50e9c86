//! Mistakes in the arguments.

/// A mistake in the arguments that shows only once they are put together. It exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WrongUsage(pub String);
