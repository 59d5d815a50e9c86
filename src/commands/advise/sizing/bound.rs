//! What can keep a figure from being what its past calls for.

use crate::model::units::Bytes;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bound {
    LimitRange(String),
    PodLevel,
    /// The most that any node can allocate.
    Node(Bytes),
}
