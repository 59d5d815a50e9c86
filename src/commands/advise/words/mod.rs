//! Advice in words.

mod bounds;
pub mod figures;
pub mod reasons;
