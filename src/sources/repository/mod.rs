//! A repository of manifests, kustomizations and Helm values, with the place in which each value is written.

pub mod files;
pub mod helm;
pub mod kustomize;
mod merge;
pub mod node;
