//! Advice in words.

mod bounds;
mod container;
mod deaths;
pub mod figures;
mod hpa;
pub mod manager;
pub mod proof;
pub mod reasons;
pub mod risks;
