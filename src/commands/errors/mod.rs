//! The words for a store's errors.

mod prometheus;
