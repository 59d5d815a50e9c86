//! Requests and limits.

use serde::Deserialize;

use crate::model::quantity::Quantity;
use crate::model::units::{Bytes, Milli};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Cpu,
    Memory,
}

/// An amount of each resource, where one is given.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
pub struct Amounts {
    pub cpu: Option<Quantity>,
    pub memory: Option<Quantity>,
}

impl Amounts {
    pub fn get(&self, resource: Resource) -> Option<Milli> {
        let quantity = match resource {
            Resource::Cpu => self.cpu,
            Resource::Memory => self.memory,
        };
        quantity.map(Quantity::milli_value)
    }

    pub fn memory_bytes(&self) -> Option<Bytes> {
        self.memory.map(Quantity::bytes)
    }

    pub fn is_empty(&self) -> bool {
        self.cpu.is_none() && self.memory.is_none()
    }

    pub fn or(self, fallback: Self) -> Self {
        Self {
            cpu: self.cpu.or(fallback.cpu),
            memory: self.memory.or(fallback.memory),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Amounts,
    pub limits: Amounts,
}

impl Requirements {
    /// To the kubelet, a limit of 0 is none.
    pub fn memory_limit(&self) -> Option<Bytes> {
        self.limits
            .memory_bytes()
            .filter(|&limit| limit > Bytes::ZERO)
    }
}
