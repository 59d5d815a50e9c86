//! Reads workloads and their past, one namespace at a time, and advises each.

mod annotations;
mod declared;
mod fold;
pub mod live;
mod manager;
mod manifest;
pub mod namespace;
pub mod objects;
mod placement;
mod quota;
mod releases;
mod runs;
mod subject;
mod surroundings;
mod unknown;
pub mod wanted;
