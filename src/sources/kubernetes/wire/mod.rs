//! Objects as the API writes them, and how each becomes the model.

mod hpa;
mod neighbours;
mod pod;
mod pod_spec;
mod scale;
