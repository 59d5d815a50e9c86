//! The shared flags, resolved into what a command reads.

pub mod choice;
pub mod command_line;
pub mod files;
pub mod flags;
pub mod local_node;
pub mod logs;
pub mod opened;
pub mod what_if;
