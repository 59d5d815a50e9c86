//! What `memgap doctor` finds, each finding with its fix.

pub mod check;
pub mod cluster;
pub mod machine;
pub mod store;
