//! What manages an object, by the marks that each tool leaves in its metadata.

use serde_json::Value;

use crate::commands::advise::manifest::{Manager, Tool};

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const INSTANCE: &str = "app.kubernetes.io/instance";

/// In this order, since operators copy their owner's labels, and Flux and Argo CD render Helm's.
pub fn of(metadata: &Value) -> Option<Manager> {
    [operator, flux, argo_cd, helm]
        .iter()
        .find_map(|find| find(metadata))
}

pub fn release(metadata: &Value) -> Option<String> {
    let name = annotation(metadata, "meta.helm.sh/release-name")
        .or_else(|| label(metadata, INSTANCE))
        .or_else(|| label(metadata, "release"));
    name.map(str::to_owned)
}

fn operator(metadata: &Value) -> Option<Manager> {
    let owners = list(&metadata["ownerReferences"]);
    let controller = owners.iter().find(|owner| owner["controller"] == true);
    if let Some(owner) = controller.or(owners.first()) {
        return Some(manager(
            Tool::Operator,
            owner["kind"].as_str(),
            owner["name"].as_str(),
        ));
    }
    let name = label(metadata, MANAGED_BY).filter(|name| name.ends_with("operator"))?;
    Some(manager(Tool::Operator, None, Some(name)))
}

fn flux(metadata: &Value) -> Option<Manager> {
    let marks = [
        ("helm.toolkit.fluxcd.io/name", "HelmRelease"),
        ("kustomize.toolkit.fluxcd.io/name", "Kustomization"),
    ];
    marks.into_iter().find_map(|(key, kind)| {
        let name = label(metadata, key)?;
        Some(manager(Tool::Flux, Some(kind), Some(name)))
    })
}

fn argo_cd(metadata: &Value) -> Option<Manager> {
    let tracked =
        annotation(metadata, "argocd.argoproj.io/tracking-id").and_then(|id| id.split(':').next());
    // Before 3.0 it tracked by a label that every chart sets too, so only the field manager tells.
    let mut writers = list(&metadata["managedFields"])
        .iter()
        .filter_map(|entry| entry["manager"].as_str());
    let is_writer = writers.any(|writer| writer.starts_with("argocd-"));
    let name = tracked.or_else(|| label(metadata, "argocd.argoproj.io/instance"));
    (name.is_some() || is_writer).then(|| {
        manager(
            Tool::ArgoCd,
            Some("Application"),
            name.or(label(metadata, INSTANCE)),
        )
    })
}

fn helm(metadata: &Value) -> Option<Manager> {
    let is_marked = annotation(metadata, "meta.helm.sh/release-name").is_some()
        || [MANAGED_BY, "heritage"]
            .iter()
            .any(|key| label(metadata, key) == Some("Helm"));
    is_marked.then(|| manager(Tool::Helm, None, release(metadata).as_deref()))
}

fn manager(tool: Tool, kind: Option<&str>, name: Option<&str>) -> Manager {
    Manager {
        tool,
        kind: kind.map(str::to_owned),
        name: name.map(str::to_owned),
    }
}

fn label<'a>(metadata: &'a Value, key: &str) -> Option<&'a str> {
    metadata["labels"][key].as_str()
}

fn annotation<'a>(metadata: &'a Value, key: &str) -> Option<&'a str> {
    metadata["annotations"][key].as_str()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
