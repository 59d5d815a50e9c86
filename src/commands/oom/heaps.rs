//! Series have no heap settings, so for a past moment they come from the objects as they are now.
//!
//! A container's settings count only if it still has the limit that it had then, since the two change together.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::memory::oom::report::OomReport;
use crate::memory::oom::subject::Subject;
use crate::model::neighbours::WorkloadManifest;
use crate::model::pod::{Container, Pod};
use crate::model::units::Bytes;
use crate::model::workload::Workload;
use crate::sources::files::Documents;
use crate::sources::files::error::FileError;
use crate::sources::kubernetes::api::{Api, ApiError, Query, Resource};

pub fn add_from_files(report: &mut OomReport, documents: &Documents) -> Result<(), FileError> {
    for document in documents.iter() {
        let is_its_workload =
            |of: &Subject| of.workload_kind == document.kind && of.workload == document.name;
        if document.kind == "Pod" {
            add(report, &document.decode()?);
        } else if subjects(report).any(is_its_workload)
            && let Some(mut template) = document.decode::<WorkloadManifest>()?.template
        {
            template.namespace.clone_from(&document.namespace);
            template.workload = Workload::named(&document.kind, &document.name);
            add(report, &template);
        }
    }
    Ok(())
}

pub async fn add_from_cluster(report: &mut OomReport, api: &Api) -> Result<(), ApiError> {
    let namespaces = BTreeSet::from_iter(subjects(report).map(|of| of.namespace.clone()));
    for namespace in &namespaces {
        let pods = Query::all(Resource::pods()).within(Some(namespace));
        api.list_each(&pods, |pod| add(report, &pod)).await?;
    }
    Ok(())
}

fn subjects(report: &OomReport) -> impl Iterator<Item = &Subject> {
    let killed = report.ooms.iter().map(|incident| &incident.subject);
    killed.chain(report.at_risk.iter().map(|risk| &risk.subject))
}

fn add(report: &mut OomReport, pod: &Pod) {
    for incident in &mut report.ooms {
        if let Some(container) = counterpart(pod, &incident.subject, incident.kill.limit_bytes) {
            let incident = Arc::make_mut(incident);
            (incident.heap, incident.hidden_settings) = (container.heap, container.hidden_settings);
        }
    }
    for risk in &mut report.at_risk {
        if let Some(container) = counterpart(pod, &risk.subject, risk.limit_bytes) {
            (risk.heap, risk.hidden_settings) = (container.heap, container.hidden_settings);
        }
    }
}

/// A manifest that names no namespace fits any.
fn counterpart<'a>(pod: &'a Pod, of: &Subject, limit: Option<Bytes>) -> Option<&'a Container> {
    let is_sibling = (pod.namespace.is_empty() || pod.namespace == of.namespace)
        && pod.workload.kind == of.workload_kind
        && pod.workload.name == of.workload;
    let mut containers = pod.containers.iter();
    containers
        .find(|each| is_sibling && each.name == of.container && each.spec_limit_bytes == limit)
}
