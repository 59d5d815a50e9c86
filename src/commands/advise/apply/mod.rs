//! Turns advice into changes to objects, and writes those as commands, as a patch or as a diff.

pub mod autoscaler;
pub mod change;
mod containers;
pub mod diff;
pub mod kubectl;
pub mod patch;
mod plan;
mod words;

/// Text for standard output, and sentences on the advice that isn't in it.
#[derive(Default)]
pub struct Written {
    pub text: String,
    pub warnings: Vec<Warning>,
}

pub struct Warning {
    pub sentence: String,
    /// Lines to print below it.
    pub details: Vec<String>,
}

impl Written {
    fn warn(&mut self, sentence: String) {
        self.warnings.push(Warning {
            sentence,
            details: Vec::new(),
        });
    }
}
