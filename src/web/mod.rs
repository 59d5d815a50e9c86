//! The exporters' HTTP side.

pub mod hpa;
pub mod listen;
pub mod node;
mod page;
mod reply;
pub mod server;
