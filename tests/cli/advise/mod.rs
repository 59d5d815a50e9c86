//! `memgap advise`, on made-up series and on our recording.

mod apply;
mod autoscalers;
mod bounds;
mod demo;
mod diff;
mod harm;
pub mod made_up;
mod output;
mod page;
mod sizing;
