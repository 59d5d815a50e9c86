//! Why a piece of advice is what it is.

use super::manager::managed;
use super::{container, hpa, proof};
use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::manifest::Kind;
use crate::report::units::count;
use crate::sources::kubernetes::api::ApiError;

/// Each names the container or the HPA that it is about.
pub fn reasons(advised: &Advised) -> Vec<String> {
    let mut sentences = Vec::new();
    for container in &advised.advice.containers {
        for reason in &container.reasons {
            let sentence = container::sentence(container, reason);
            sentences.push(format!("{}: {sentence}", container.name));
        }
    }
    if let Some(hpa) = &advised.advice.hpa {
        let subject = match advised.origins.scaled_object() {
            Some(object) => format!("ScaledObject {}", object.name),
            None => format!("HPA {}", hpa.today.name),
        };
        for metric in &hpa.changes {
            let parts = metric
                .reasons
                .iter()
                .map(|&reason| hpa::sentence(hpa, metric, reason));
            sentences.push(format!(
                "{subject}: {}",
                parts.collect::<Vec<_>>().join(" ")
            ));
        }
    }
    sentences.extend(advised.origins.managed_by.as_ref().map(managed));
    sentences.extend(proof::kills_unseen(&advised.advice));
    sentences.extend(proof::doubt(&advised.advice));
    sentences
}

/// What holds for many workloads, and so is said once.
pub fn caveat(report: &Report) -> Option<String> {
    let unread = report
        .workloads
        .iter()
        .filter(|each| !each.origins.has_manifest);
    let kinds: Vec<&str> = unread.map(|each| each.workload.kind.as_str()).collect();
    // Only workloads are listed in a cluster, and a bare pod is read only from a file.
    let fix = if kinds.iter().any(|kind| Kind::named(kind).is_some()) {
        " Give the manifests with -f, or a kubeconfig that can read them."
    } else if kinds.contains(&"Pod") {
        " Give the pods with -f, as `kubectl get pods -o yaml` writes them."
    } else {
        ""
    };
    (!kinds.is_empty()).then(|| {
        format!(
            "No manifest was read for {}, so heap settings such as -Xmx are unknown there.{fix}",
            count(kinds.len() as u64, "workload")
        )
    })
}

pub fn unread_list(error: &ApiError) -> String {
    format!("the advice can't allow for objects that it can't see: {error}")
}
