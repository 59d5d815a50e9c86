//! Flags that several commands share.

pub mod cluster;
pub mod controller;
pub mod durations;
pub mod exporters;
pub mod output;
pub mod prometheus;
pub mod scope;
pub mod usage;
pub mod web;
pub mod window;
