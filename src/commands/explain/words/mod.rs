//! The sentences of `explain`.

pub mod amounts;
pub mod arithmetic;
pub mod assumptions;
pub mod findings;
pub mod holds;
pub mod missing;
pub mod outlook;
pub mod remedy;
pub mod verdict;
