//! Words, tables and charts that the commands and the pages share.

pub mod chart;
pub mod gap;
pub mod heap;
pub mod node;
pub mod oom;
pub mod print;
pub mod prose;
pub mod screen;
pub mod table;
pub mod units;
