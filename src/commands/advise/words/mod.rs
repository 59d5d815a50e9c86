//! Advice in words.

pub mod figures;
pub mod reasons;
