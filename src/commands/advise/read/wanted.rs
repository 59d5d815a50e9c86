//! Which workloads the user asked about.

use super::objects::Objects;
use crate::commands::advise::advised::Advised;
use crate::commands::advise::error::AdviseError;
use crate::model::selector::Selector;
use crate::model::series::Window;
use crate::model::workload::Workload;
use crate::past::owners::{OwnedPod, Owners};

/// As kubectl has them.
const SHORT_NAMES: [(&str, &str); 7] = [
    ("deploy", "Deployment"),
    ("sts", "StatefulSet"),
    ("ds", "DaemonSet"),
    ("cj", "CronJob"),
    ("rs", "ReplicaSet"),
    ("ro", "Rollout"),
    ("po", "Pod"),
];

pub struct Wanted<'a> {
    /// None for all.
    pub namespace: Option<&'a str>,
    /// `NAME` or `KIND/NAME`. None for all.
    pub workload: Option<&'a str>,
    pub selector: Option<&'a Selector>,
    pub objects: &'a Objects,
}

/// A workload with all the pods that it ever had.
pub struct Member<'a> {
    pub workload: Workload,
    pub pods: &'a [OwnedPod],
}

impl Wanted<'_> {
    pub fn members<'a>(&self, owners: &'a Owners) -> Vec<Member<'a>> {
        owners
            .workloads()
            .filter(|(namespace, workload, _)| self.includes(namespace, workload))
            .map(|(_, workload, pods)| Member { workload, pods })
            .collect()
    }

    /// What the names of all wanted pods begin with, where that narrows the queries.
    pub fn pod_prefix(&self, members: &[Member<'_>]) -> Option<&str> {
        let name = self.workload?.rsplit('/').next()?;
        let mut pods = members.iter().flat_map(Member::pod_names);
        pods.all(|pod| pod.starts_with(name)).then_some(name)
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
        known.retain(|known| known != name);
        Err(AdviseError::NoSuchWorkload {
            name: name.to_owned(),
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

    fn includes(&self, namespace: &str, workload: &Workload) -> bool {
        if self.namespace.is_some_and(|wanted| wanted != namespace)
            || !self.has_labels(namespace, workload)
        {
            return false;
        }
        let Some(wanted) = self.workload else {
            return true;
        };
        match wanted.split_once('/') {
            // memgap prints NAMESPACE/NAME, and people paste it back.
            Some((prefix, name)) => {
                name == workload.name && (prefix == namespace || names_kind(prefix, &workload.kind))
            }
            None => wanted == workload.name,
        }
    }
}

impl<'a> Member<'a> {
    pub fn pod_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.pods.iter().map(|pod| pod.name.as_str())
    }
}

/// As in `deploy`, `Deployment` or `deployments.apps`.
fn names_kind(text: &str, kind: &str) -> bool {
    let text = text.split('.').next().unwrap_or_default();
    let singular = text.strip_suffix('s').unwrap_or(text);
    SHORT_NAMES.contains(&(text, kind))
        || text.eq_ignore_ascii_case(kind)
        || singular.eq_ignore_ascii_case(kind)
}
