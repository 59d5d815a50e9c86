//! Words, tables and charts that the commands and the pages share.

pub mod chart;
pub mod eviction;
pub mod exit;
pub mod freeing;
pub mod gap;
pub mod heap;
pub mod node;
pub mod oom;
pub mod print;
pub mod prose;
pub mod risk;
pub mod screen;
pub mod table;
pub mod trend;
pub mod units;
