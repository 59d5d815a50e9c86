//! `memgap explain`: the verdict first, then the sums, the reasons and what would change them.

mod console;
pub mod list;
mod metric;
pub mod report;
