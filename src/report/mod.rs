//! Words, tables and JSON for people and scripts.

pub mod doctor;
pub mod explain;
pub mod gap;
pub mod node;
pub mod screen;
pub mod top;
pub mod units;
