//! Which workloads the user asked about.

use super::objects::Objects;
use crate::commands::advise::advised::Advised;
use crate::commands::advise::error::AdviseError;
use crate::model::object_name::{HPA, ObjectName, SCALED_OBJECT};
use crate::model::selector::Selector;
use crate::model::series::Window;
use crate::model::workload::Workload;
use crate::past::history::listing::Listed;
use crate::past::owners::{OwnedPod, Owners};

pub struct Wanted<'a> {
    /// None for all.
    pub namespace: Option<&'a str>,
    /// Its own name or its HPA's. None for all.
    pub workload: Option<&'a ObjectName>,
    pub selector: Option<&'a Selector>,
    pub objects: &'a Objects,
}

/// A workload with all the pods that it ever had.
pub struct Member<'a> {
    pub workload: Workload,
    pub pods: &'a [OwnedPod],
}

impl Wanted<'_> {
    pub fn names_an_autoscaler(&self) -> bool {
        self.workload
            .is_some_and(|name| name.has_kind(HPA) || name.has_kind(SCALED_OBJECT))
    }

    /// `hpas` are those of the store, for where there are no objects.
    pub fn members<'a>(&self, owners: &'a Owners, hpas: &[Listed]) -> Vec<Member<'a>> {
        owners
            .workloads()
            .filter(|(namespace, workload, _)| self.includes(namespace, workload, hpas))
            .map(|(_, workload, pods)| Member { workload, pods })
            .collect()
    }

    /// What the names of all wanted pods begin with, where that narrows the queries.
    pub fn pod_prefix(&self, members: &[Member<'_>]) -> Option<&str> {
        let name = self.workload?.name.as_str();
        let mut pods = members.iter().flat_map(|member| member.pods);
        pods.all(|pod| pod.name.starts_with(name)).then_some(name)
    }

    pub fn require_found(
        &self,
        advised: &[Advised],
        mut known: Vec<String>,
        window: Window,
    ) -> Result<(), AdviseError> {
        let (Some(name), []) = (self.workload, advised) else {
            return Ok(());
        };
        known.retain(|known| *known != name.to_string());
        Err(AdviseError::NoSuchWorkload {
            name: name.to_string(),
            namespace: self.namespace.map(str::to_owned),
            known,
            window,
        })
    }

    /// Only its object has a workload's labels.
    fn has_labels(&self, namespace: &str, workload: &Workload) -> bool {
        self.selector.is_none_or(|selector| {
            let object = self
                .objects
                .workload(namespace, &workload.kind, &workload.name);
            object.is_some_and(|object| selector.matches(&object.declared.metadata.labels))
        })
    }

    fn includes(&self, namespace: &str, workload: &Workload, hpas: &[Listed]) -> bool {
        if self.namespace.is_some_and(|wanted| wanted != namespace)
            || !self.has_labels(namespace, workload)
        {
            return false;
        }
        let Some(wanted) = self.workload else {
            return true;
        };
        let Workload { kind, name } = workload;
        if wanted.is(namespace, kind, name) {
            return true;
        }
        let stored = hpas
            .iter()
            .filter(|hpa| hpa.target.kind == *kind && hpa.target.name == *name);
        let object = self.objects.hpa_of(namespace, kind, name).cloned();
        let mut own = stored.map(Listed::identity).chain(object);
        self.names_an_autoscaler() && own.any(|hpa| wanted.is_hpa(&hpa))
    }
}
