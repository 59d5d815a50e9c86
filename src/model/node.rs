//! A Node object, reduced to its memory and to what keeps pods off it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::condition::Condition;
use crate::model::meta::Meta;
use crate::model::quantity::Quantity;
use crate::model::units::Bytes;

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
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub capacity: Memory,
    pub allocatable: Memory,
    pub conditions: Vec<Condition>,
    pub node_info: Info,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Quantity>")]
pub struct Memory {
    pub memory: Option<Bytes>,
    /// Of all page sizes together.
    pub huge_pages: Bytes,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Info {
    pub kubelet_version: String,
}

impl Node {
    /// 37 for a kubelet of 1.37.
    pub fn kubelet_minor(&self) -> Option<u16> {
        minor_version(&self.status.node_info.kubelet_version)
    }

    /// What is wrong with the node, by the names of its conditions. A Ready that isn't true is `NotReady`.
    pub fn troubles(&self) -> Vec<String> {
        let mut troubles = Vec::new();
        for Condition { r#type, status, .. } in &self.status.conditions {
            let is_true = *status == Some(true);
            match r#type.as_str() {
                "Ready" if !is_true => troubles.push("NotReady".to_owned()),
                "MemoryPressure" | "DiskPressure" | "PIDPressure" | "NetworkUnavailable"
                    if is_true =>
                {
                    troubles.push(r#type.clone());
                }
                _ => {}
            }
        }
        troubles
    }
}

impl From<BTreeMap<String, Quantity>> for Memory {
    fn from(amounts: BTreeMap<String, Quantity>) -> Self {
        let huge_pages = amounts
            .iter()
            .filter(|(name, _)| name.starts_with("hugepages-"));
        Self {
            memory: amounts.get("memory").map(|amount| amount.bytes()),
            huge_pages: huge_pages.map(|(_, amount)| amount.bytes()).sum(),
        }
    }
}

/// 34, of `v1.34.1-gke.100`.
pub fn minor_version(version: &str) -> Option<u16> {
    let rest = version.trim_start_matches('v').strip_prefix("1.")?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
    digits.parse().ok()
}
