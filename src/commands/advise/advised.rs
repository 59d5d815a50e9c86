//! The result of `memgap advise`.

use std::cmp::Reverse;
use std::sync::Arc;

use super::manifest::{Manager, Manifest, SCALED_OBJECT};
use super::sizing::spec::Policy;
use super::workload::result::Advice;
use crate::model::series::Window;
use crate::model::units::Bytes;
use crate::model::workload::Workload;

pub struct Report {
    /// Where the series came from, in words.
    pub origin: String,
    pub window: Window,
    pub policy: Policy,
    /// Risks first, and then by what they save.
    pub workloads: Vec<Advised>,
    /// All that were read, whether they were asked about or not.
    pub manifests: Vec<Arc<Manifest>>,
}

pub struct Advised {
    pub namespace: String,
    pub workload: Workload,
    pub advice: Advice,
    pub origins: Origins,
}

/// Where today's settings are written.
#[derive(Clone, Default)]
pub struct Origins {
    /// Whether its manifest was read. Without it, heap settings are unknown.
    pub has_manifest: bool,
    pub managed_by: Option<Manager>,
    /// The workload itself, or the one that a Rollout refers to.
    pub template: Arc<Manifest>,
    /// Its HPA, or the ScaledObject that KEDA makes it of.
    pub autoscaler: Option<Arc<Manifest>>,
}

impl Origins {
    pub fn scaled_object(&self) -> Option<&Manifest> {
        self.autoscaler
            .as_deref()
            .filter(|each| each.kind == SCALED_OBJECT)
    }
}

impl Report {
    pub fn new(
        origin: String,
        window: Window,
        policy: Policy,
        mut workloads: Vec<Advised>,
    ) -> Self {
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
            origin,
            window,
            policy,
            workloads,
            manifests: Vec::new(),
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

    /// Of all pods on average, today and with the advice. A container with no limit adds nothing.
    pub fn limits_over_requests(&self) -> (Bytes, Bytes) {
        let today = self.advice().map(|advice| advice.unreserved);
        let advised = self.advice().map(|advice| advice.advised_unreserved);
        (today.sum(), advised.sum())
    }

    pub fn saving(&self) -> i64 {
        self.reserved().signed() - self.advised_reserved().signed()
    }
}
