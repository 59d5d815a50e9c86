//! Partial objects, which kustomize merges into the whole ones.
//!
//! A server-side apply can take what a partial object lacks for deleted. Validation stops that only for built-in
//! kinds, so no custom resource is ever written.

use serde_json::{Map, Value, json};

use super::change::{Figure, What, pointer};
use super::containers::containers;
use super::plan::{Edit, Plan, plans};
use super::{Written, words};
use crate::commands::advise::advised::Report;
use crate::commands::advise::manifest::{CONTAINER_LISTS, HPA, Kind, Tool, nested, pod_spec_keys};
use crate::commands::advise::words::figures::title;
use crate::commands::advise::words::manager::{managed, managed_at_source};

const HEADER: &str = "\
# List this file under `patches:` in a kustomization.
# To change a cluster directly, use `memgap advise -o kubectl`.
";
const NO_CHANGE: &str = "# There is nothing to patch.\n";

pub fn patch(report: &Report) -> Result<Written, serde_saphyr::ser::Error> {
    let mut written = Written::default();
    for plan in plans(report) {
        let title = title(plan.advised);
        let objects: Result<Vec<Value>, String> =
            plan.edits.iter().map(|edit| object(&plan, edit)).collect();
        match objects {
            Ok(objects) => {
                for object in objects {
                    written.text += &format!("---\n{}", serde_saphyr::to_string(&object)?);
                }
                if let Some(manager) = &plan.advised.origins.managed_by {
                    written.warn(format!("{title}: {}", managed(manager)));
                }
            }
            Err(why) => written.warn(format!("{title} is not in the patch. {why}.")),
        }
    }
    let header = if written.text.is_empty() {
        NO_CHANGE
    } else {
        HEADER
    };
    written.text.insert_str(0, header);
    Ok(written)
}

/// Or why it can't be one.
pub fn object(plan: &Plan<'_>, edit: &Edit<'_>) -> Result<Value, String> {
    let object = edit.object;
    if let Some(operator) = object
        .manager
        .as_ref()
        .filter(|each| each.tool == Tool::Operator)
    {
        return Err(managed_at_source(operator));
    }
    let kind = Kind::named(&object.kind).ok_or_else(|| words::unknown_kind(object))?;
    if kind.is_custom() {
        return Err(format!(
            "Applying a part of a {} can delete the rest of it. Its advice is in -o kubectl and -o diff",
            kind.name
        ));
    }
    let body = if kind.name == HPA {
        hpa(edit)
    } else {
        template(edit)
    };
    let body = body.ok_or_else(|| words::unread(object))?;
    Ok(json!({
        "apiVersion": format!("{}/{}", kind.group, kind.version),
        "kind": kind.name,
        "metadata": {"name": object.name, "namespace": plan.advised.namespace},
        "spec": body["spec"],
    }))
}

/// Its metrics are replaced whole, and the series don't hold all of a custom one.
fn hpa(edit: &Edit<'_>) -> Option<Value> {
    let after = edit.after();
    let is_on_a_resource =
        |metric: &Value| metric["type"] == "Resource" || metric["type"] == "ContainerResource";
    let is_whole = edit.object.was_read
        || after["spec"]["metrics"]
            .as_array()?
            .iter()
            .all(is_on_a_resource);
    is_whole.then_some(after)
}

/// Unchanged figures are there too: a server-side apply removes what an earlier one set and this one lacks.
fn template(edit: &Edit<'_>) -> Option<Value> {
    let mut containers = containers(edit.object);
    if !edit.object.was_read {
        // Any container may have been injected, except a pod's only one.
        containers.retain(|container| !container.is_init);
        let [only] = &containers[..] else {
            return None;
        };
        let is_its = |what: &What| *what == only.request.what || *what == only.limit.what;
        if !edit
            .changes
            .iter()
            .all(|change| is_its(&change.figure.what))
        {
            return None;
        }
    }
    let after = edit.after();
    let memory = |key: &str, figure: &Figure| {
        Some((
            key.to_owned(),
            json!({"memory": after.pointer(&pointer(&figure.path))?}),
        ))
    };
    let mut lists = Map::new();
    for (list, is_init) in CONTAINER_LISTS.into_iter().zip([true, false]) {
        let mut entries = Vec::new();
        for container in containers.iter().filter(|each| each.is_init == is_init) {
            let figures = [
                memory("requests", &container.request),
                memory("limits", &container.limit),
            ];
            let resources: Map<String, Value> = figures.into_iter().flatten().collect();
            if !resources.is_empty() {
                entries.push(json!({"name": container.name, "resources": resources}));
            }
        }
        if !entries.is_empty() {
            lists.insert(list.to_owned(), entries.into());
        }
    }
    Some(nested(pod_spec_keys(&edit.object.kind), lists.into()))
}
