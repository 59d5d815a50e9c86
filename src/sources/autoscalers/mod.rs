//! Collects what the HPA controller would look at, from the API or from files.

pub mod gathered;
pub mod index;
pub mod live;
pub mod readings;
pub mod selection;
pub mod surroundings;
pub mod usage;
