//! `memgap history`, on recordings of the real HPA controller.

mod causes;
mod demo;
mod edges;
mod prediction;
mod real_programs;
pub mod recording;
mod stores;
mod troubles;
mod variations;
