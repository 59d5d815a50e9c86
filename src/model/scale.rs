//! What an HPA sees of its target: from a scale subresource, or from the workload itself.

use super::meta::Key;
use super::selector::Selector;

#[derive(Clone, Debug, Default)]
pub struct Scale {
    /// From the spec. The controller calls it the current replicas.
    pub replicas: i32,
    pub status_replicas: i32,
    /// None where only the pods' names tell which are the target's.
    pub selector: Option<Selector>,
}

/// A Scale object, or any workload that has `spec.replicas`.
#[derive(Clone, Debug)]
pub struct Scalable {
    pub key: Key,
    pub resource_version: String,
    pub replicas: Option<i32>,
    /// None for a manifest, which no controller has seen.
    pub status_replicas: Option<i32>,
    pub selector: Option<Selector>,
}

impl Scale {
    /// With as many pods as it wants, and no selector.
    pub fn at(replicas: i32) -> Self {
        Self {
            replicas,
            status_replicas: replicas,
            selector: None,
        }
    }
}

impl Scalable {
    /// The API leaves out a count of 0.
    pub fn live_scale(&self) -> Scale {
        Scale {
            replicas: self.replicas.unwrap_or(0),
            status_replicas: self.status_replicas.unwrap_or(0),
            selector: Some(self.selector.clone().unwrap_or_default()),
        }
    }

    /// A manifest has no status, and often leaves its replicas to the HPA.
    pub fn manifest_scale(&self, replicas: i32) -> Scale {
        Scale {
            replicas,
            status_replicas: self.status_replicas.unwrap_or(replicas),
            selector: self.selector.clone(),
        }
    }
}
