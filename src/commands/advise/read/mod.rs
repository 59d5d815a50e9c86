//! Reads workloads and their past, one namespace at a time, and advises each.

mod declared;
pub mod demo;
mod fold;
pub mod live;
pub mod namespace;
pub mod objects;
mod recorded;
mod signals;
mod subject;
pub mod wanted;
