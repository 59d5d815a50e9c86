//! A chart, drawn once for the terminal and once for HTML.

pub mod html;
pub mod model;
mod terminal;
