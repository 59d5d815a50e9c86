//! The part of an object's metadata that memgap reads.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta<A = Annotations> {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub labels: Labels,
    pub annotations: A,
    pub owner_references: Vec<Owner>,
    pub deletion_timestamp: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Annotations {
    /// On the mirror of a static pod: the kubelet's own UID for it.
    #[serde(rename = "kubernetes.io/config.mirror")]
    pub mirror: Option<String>,
    #[serde(rename = "helm.sh/hook")]
    pub helm_hook: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Owner {
    pub kind: String,
    pub name: String,
    #[serde(default)]
    pub controller: bool,
}

/// Namespace and name: unique among the objects of one kind.
pub type Key = (String, String);
