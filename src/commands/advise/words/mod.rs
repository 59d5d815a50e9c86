//! Advice in words.

mod bounds;
pub mod figures;
pub mod manager;
pub mod reasons;
pub mod risks;
