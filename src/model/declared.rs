//! A workload and its pod template, as its manifest has them.

use crate::model::hpa::Reference;
use crate::model::meta::Meta;
use crate::model::pod::Role;
use crate::model::program::Program;
use crate::model::resources::Requirements;

#[derive(Clone, Debug, Default)]
pub struct Declared {
    /// The workload's own, not its template's.
    pub metadata: Meta,
    pub containers: Vec<DeclaredContainer>,
    pub pod_level: Requirements,
    /// An Argo Rollout's `workloadRef`: the workload whose template it runs.
    pub workload_ref: Option<Reference>,
}

#[derive(Clone, Debug, Default)]
pub struct DeclaredContainer {
    pub name: String,
    pub role: Role,
    pub resources: Requirements,
    pub program: Program,
}

/// A pod, read as its own template.
pub struct DeclaredPod(pub Declared);
