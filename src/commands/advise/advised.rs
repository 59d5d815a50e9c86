//! The result of `memgap advise`.

use std::cmp::Reverse;

use serde_json::Value;

use super::sizing::spec::Policy;
use super::workload::result::Advice;
use crate::model::series::Window;
use crate::model::units::Bytes;
use crate::model::workload::Workload;

pub struct Report {
    pub window: Window,
    pub policy: Policy,
    /// Risks first, and then by what they save.
    pub workloads: Vec<Advised>,
}

pub struct Advised {
    pub namespace: String,
    pub workload: Workload,
    pub advice: Advice,
    pub origins: Origins,
}

/// Where today's settings came from, which decides what a patch can say.
#[derive(Clone, Default)]
pub struct Origins {
    /// Whether its manifest was read. Without it, heap settings are unknown.
    pub has_manifest: bool,
    /// Whether its HPA's object was read. The series don't hold all of a custom metric.
    pub has_hpa_object: bool,
    /// The workload that holds the template, where a Rollout refers to another.
    pub template_owner: Option<Workload>,
    pub rollout_spec: Option<Value>,
    pub scaled_object: Option<ScaledObjectOrigin>,
}

#[derive(Clone)]
pub struct ScaledObjectOrigin {
    pub name: String,
    pub spec: Option<Value>,
}

impl Report {
    pub fn new(window: Window, policy: Policy, mut workloads: Vec<Advised>) -> Self {
        workloads.sort_by_cached_key(|Advised { advice, .. }| {
            let risk = advice.risk();
            (
                risk.is_none(),
                risk,
                !advice.is_change(),
                Reverse(advice.saving()),
            )
        });
        Self {
            window,
            policy,
            workloads,
        }
    }

    pub fn advice(&self) -> impl Iterator<Item = &Advice> {
        self.workloads.iter().map(|each| &each.advice)
    }

    pub fn has_several_namespaces(&self) -> bool {
        let mut pairs = self.workloads.windows(2);
        pairs.any(|pair| pair[0].namespace != pair[1].namespace)
    }

    pub fn reserved(&self) -> Bytes {
        self.advice().map(|advice| advice.reserved).sum()
    }

    pub fn advised_reserved(&self) -> Bytes {
        self.advice().map(|advice| advice.advised_reserved).sum()
    }

    pub fn saving(&self) -> i64 {
        self.reserved().signed() - self.advised_reserved().signed()
    }
}
