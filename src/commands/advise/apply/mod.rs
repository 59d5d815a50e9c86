//! Turns advice into changes to objects, and writes those as commands, as a patch or as a diff.

pub mod autoscaler;
pub mod change;
mod containers;
pub mod kubectl;
pub mod patch;
mod plan;
mod words;

/// Text for standard output, and sentences on the advice that isn't in it.
#[derive(Default)]
pub struct Written {
    pub text: String,
    pub warnings: Vec<String>,
}
