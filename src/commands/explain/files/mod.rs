//! Builds situations from whatever objects the user saved.

pub mod gather;
mod namespace;
mod values;
