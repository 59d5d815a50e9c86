//! Advice for other programs to apply or to count.

pub mod csv;
pub mod json;
mod json_proof;
pub mod page;
mod tables;
pub mod terminal;
