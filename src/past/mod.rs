//! A store's series become workloads' pasts.
//!
//! `facts` names the series, `reader` asks for them, and `pod` makes sense of a pod's. `owners`, `ends` and `coverage`
//! each answer one question for all commands. `history` puts the past on a grid, and `moment` rebuilds one instant.

mod behavior;
pub mod coverage;
pub mod demo;
pub mod ends;
mod fact;
#[rustfmt::skip]
pub mod facts;
pub mod history;
mod hpa_metric;
mod install;
pub mod moment;
pub mod needs;
pub mod owners;
pub mod pod;
pub mod reader;
mod scrapes;
mod stand_in;
pub mod stretch;
pub mod survey;
pub mod table;
