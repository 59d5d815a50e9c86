//! What `top` shows: the figures of containers, or their sums by pod or workload.

pub mod health;
pub mod rows;
