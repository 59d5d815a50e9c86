//! The shared flags, resolved into what a command reads.

pub mod command_line;
pub mod files;
pub mod flags;
pub mod local_node;
pub mod logs;
pub mod origin;
pub mod what_if;
