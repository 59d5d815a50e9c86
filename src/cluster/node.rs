//! A Node object, reduced to its memory.

use serde::Deserialize;

use super::meta::{Key, Meta, Object};
use super::resources::Amounts;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub unschedulable: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub capacity: Amounts,
    pub allocatable: Amounts,
}

impl Object for Node {
    fn key(&self) -> Key {
        (String::new(), self.metadata.name.clone())
    }

    fn resource_version(&self) -> &str {
        &self.metadata.resource_version
    }
}
