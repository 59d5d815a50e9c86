//! Plain data and units. No I/O, no clock and no wording.

pub mod cgroup;
pub mod condition;
pub mod declared;
pub mod evicted;
pub mod heap;
pub mod history;
pub mod hpa;
pub mod meta;
pub mod neighbours;
pub mod node;
pub mod object_name;
pub mod pod;
pub mod program;
pub mod quantity;
pub mod resources;
pub mod scale;
pub mod secrets;
pub mod selector;
pub mod series;
pub mod series_labels;
pub mod units;
pub mod usage;
pub mod words;
pub mod workload;
