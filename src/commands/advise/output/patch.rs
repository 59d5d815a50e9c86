//! Partial objects, which a server-side apply and kustomize both merge into the whole ones.

use serde_json::{Map, Value, json};

use super::metrics;
use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::read::objects::{ROLLOUT, WORKLOAD_KINDS};
use crate::commands::advise::sizing::spec::Reason;
use crate::commands::advise::words::figures::{quantity, title};
use crate::commands::advise::workload::result::{ContainerAdvice, HpaAdvice};
use crate::model::hpa::Source;
use crate::model::pod::Role;

pub const HEADER: &str = "\
# Apply it with:  kubectl apply --server-side --force-conflicts --field-manager=memgap -f FILE
# Or list the file under `patches:` in a kustomization.
";
pub const NO_CHANGE: &str = "# There is nothing to patch.\n";

#[derive(Default)]
pub struct Patch {
    pub objects: Vec<Value>,
    /// A sentence for each workload whose advice no patch can carry.
    pub left_out: Vec<String>,
}

/// A request and a target are one decision, so a workload is in the patch whole or not at all.
pub fn patch(report: &Report) -> Patch {
    let mut patch = Patch::default();
    for advised in report
        .workloads
        .iter()
        .filter(|each| each.advice.is_change())
    {
        match objects(advised) {
            Ok(objects) => patch.objects.extend(objects),
            Err(why) => patch
                .left_out
                .push(format!("{} is not in the patch: {why}", title(advised))),
        }
    }
    patch
}

fn objects(advised: &Advised) -> Result<Vec<Value>, &'static str> {
    let mut objects = Vec::new();
    if advised.advice.changes_containers() {
        objects.push(workload(advised)?);
    }
    if let Some(hpa) = advised.advice.hpa.as_ref().filter(|hpa| hpa.is_change()) {
        objects.push(autoscaler(advised, hpa)?);
    }
    Ok(objects)
}

fn workload(advised: &Advised) -> Result<Value, &'static str> {
    let owner = advised
        .origins
        .template_owner
        .as_ref()
        .unwrap_or(&advised.workload);
    let Some([kind, group, version, _]) =
        WORKLOAD_KINDS.iter().find(|[kind, ..]| *kind == owner.kind)
    else {
        return Err("memgap can't patch the template of this kind, so change it where it is made");
    };
    let pod = if *kind == ROLLOUT {
        let spec = advised.origins.rollout_spec.as_ref();
        let spec =
            spec.ok_or("a Rollout's patch repeats its containers, so give its manifest with -f")?;
        whole_lists(advised, &spec["template"]["spec"])
    } else {
        merged_lists(advised)
    };
    let mut spec = json!({"template": {"spec": pod}});
    if *kind == "CronJob" {
        spec = json!({"jobTemplate": {"spec": spec}});
    }
    Ok(object(
        &format!("{group}/{version}"),
        kind,
        advised,
        &owner.name,
        spec,
    ))
}

/// Unchanged figures are there too: a server-side apply removes what an earlier one set and this one lacks.
fn merged_lists(advised: &Advised) -> Map<String, Value> {
    let mut lists = Map::new();
    for key in ["initContainers", "containers"] {
        let mut list = Vec::new();
        for container in own_containers(advised).filter(|each| list_key(each.role) == key) {
            let mut entry = json!({"name": container.name});
            set_memory(&mut entry, container);
            list.push(entry);
        }
        if !list.is_empty() {
            lists.insert(key.to_owned(), list.into());
        }
    }
    lists
}

/// A custom resource's lists are replaced, not merged by name.
fn whole_lists(advised: &Advised, pod: &Value) -> Map<String, Value> {
    let mut lists = Map::new();
    for key in ["initContainers", "containers"] {
        let Some(mut list) = pod[key].as_array().cloned() else {
            continue;
        };
        for entry in &mut list {
            if let Some(container) = own_containers(advised).find(|each| entry["name"] == each.name)
            {
                set_memory(entry, container);
            }
        }
        lists.insert(key.to_owned(), list.into());
    }
    lists
}

fn own_containers(advised: &Advised) -> impl Iterator<Item = &ContainerAdvice> {
    advised.advice.containers.iter().filter(|container| {
        let mut reasons = container.reasons.iter();
        !reasons.any(|reason| matches!(reason, Reason::SetElsewhere { .. }))
    })
}

fn list_key(role: Role) -> &'static str {
    match role {
        Role::Init | Role::Sidecar => "initContainers",
        Role::Regular | Role::Ephemeral => "containers",
    }
}

fn set_memory(entry: &mut Value, container: &ContainerAdvice) {
    let settings = container.advised;
    for (key, amount) in [("requests", settings.request), ("limits", settings.limit)] {
        if let Some(amount) = amount {
            *field(field(field(entry, "resources"), key), "memory") = quantity(amount).into();
        }
    }
}

/// Indexing anything but an object would panic, and a manifest can hold anything.
fn field<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    if !value.is_object() {
        *value = json!({});
    }
    &mut value[key]
}

fn autoscaler(advised: &Advised, hpa: &HpaAdvice) -> Result<Value, &'static str> {
    if let Some(scaled) = &advised.origins.scaled_object {
        let triggers = scaled
            .spec
            .as_ref()
            .and_then(|spec| metrics::triggers(spec, hpa));
        let triggers = triggers.ok_or("its ScaledObject was not read, so give it with -f")?;
        let spec = json!({"triggers": triggers});
        return Ok(object(
            "keda.sh/v1alpha1",
            "ScaledObject",
            advised,
            &scaled.name,
            spec,
        ));
    }
    let mut sources = hpa.metrics.iter().map(|metric| &metric.source);
    let has_only_resources = sources.all(|source| matches!(source, Source::Resource { .. }));
    if !advised.origins.has_hpa_object && !has_only_resources {
        return Err(
            "the series don't hold all of its HPA's custom metrics, so give the HPA with -f",
        );
    }
    let spec = json!({"metrics": metrics::v2(&hpa.metrics)});
    Ok(object(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        advised,
        &hpa.today.name,
        spec,
    ))
}

fn object(api_version: &str, kind: &str, advised: &Advised, name: &str, spec: Value) -> Value {
    json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, "namespace": advised.namespace},
        "spec": spec,
    })
}
