//! The words for each error: the object, the cause and the fix. The errors themselves are data, in the layers above.

mod advise;
mod cgroup;
mod exporters;
mod files;
mod fleet;
mod history;
mod hpa;
mod kubernetes;
mod past;
mod prometheus;
mod quantity;
mod web;
