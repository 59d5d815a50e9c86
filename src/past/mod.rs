//! A store's series become workloads' pasts.

pub mod history;
pub mod moment;
