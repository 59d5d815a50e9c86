//! Reduces an object to a manifest, or makes one up from what the series say.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::manager;
use crate::commands::advise::manifest::{
    CONTAINER_LISTS, HPA, Manifest, ROLLOUT, SCALED_OBJECT, at, nested, pod_spec_keys,
};
use crate::commands::advise::sizing::spec::PodSpec;
use crate::model::hpa::Hpa;
use crate::model::meta::Labels;
use crate::model::pod::Role;
use crate::model::quantity::Quantity;
use crate::model::workload::Workload;
use crate::sources::kubernetes::decode::text_at;
use crate::sources::kubernetes::metric_specs;

pub fn of_workload(kind: &str, object: &Value) -> Manifest {
    let keys = pod_spec_keys(kind);
    let mut lists = Map::new();
    for list in CONTAINER_LISTS {
        if let Some(containers) = at(object, keys)[list].as_array() {
            let reduced = containers.iter().map(|each| container(kind, each));
            lists.insert(list.to_owned(), reduced.collect());
        }
    }
    read(kind, object, &nested(keys, lists.into()))
}

pub fn of_hpa(hpa: &Hpa, object: &Value) -> Manifest {
    let mut tree = hpa_tree(hpa);
    // Older versions write their metrics in other ways.
    if object["apiVersion"]
        .as_str()
        .is_none_or(|version| version == "autoscaling/v2")
        && let Some(written) = object["spec"]["metrics"]
            .as_array()
            .filter(|all| !all.is_empty())
    {
        tree["spec"]["metrics"] = written.iter().cloned().map(with_stored_amounts).collect();
    }
    read(HPA, object, &tree)
}

pub fn of_scaled_object(object: &Value) -> Manifest {
    let mut spec = object["spec"].as_object().cloned().unwrap_or_default();
    spec.retain(|key, _| key == "triggers" || key == "minReplicaCount");
    read(SCALED_OBJECT, object, &json!({"spec": spec}))
}

pub fn of_unread_workload(namespace: &str, workload: &Workload, pod: &PodSpec) -> Manifest {
    let (mut init, mut regular) = (Vec::new(), Vec::new());
    for container in pod.containers.iter().filter(|each| each.set_by.is_none()) {
        let mut resources = Map::new();
        let settings = container.settings;
        for (key, amount) in [("requests", settings.request), ("limits", settings.limit)] {
            if let Some(amount) = amount {
                resources.insert(
                    key.to_owned(),
                    json!({"memory": Quantity::binary(amount.milli())}),
                );
            }
        }
        let entry = json!({"name": container.name, "resources": resources});
        match container.role {
            Role::Init | Role::Sidecar => init.push(entry),
            Role::Regular | Role::Ephemeral => regular.push(entry),
        }
    }
    let lists = json!({"initContainers": init, "containers": regular});
    let tree = nested(pod_spec_keys(&workload.kind), lists);
    unread(&workload.kind, namespace, &workload.name, &tree)
}

pub fn of_unread_hpa(namespace: &str, hpa: &Hpa) -> Manifest {
    unread(HPA, namespace, &hpa.name, &hpa_tree(hpa))
}

pub fn of_unread_scaled_object(namespace: &str, name: &str, hpa: &Hpa) -> Manifest {
    let triggers: Vec<Value> = hpa
        .metrics
        .iter()
        .filter_map(metric_specs::trigger)
        .collect();
    let spec = json!({"triggers": triggers, "minReplicaCount": hpa.min_replicas});
    unread(SCALED_OBJECT, namespace, name, &json!({"spec": spec}))
}

fn read(kind: &str, object: &Value, tree: &Value) -> Manifest {
    let metadata = &object["metadata"];
    let (namespace, name) = (text_at(metadata, "/namespace"), text_at(metadata, "/name"));
    Manifest {
        labels: Labels::deserialize(&metadata["labels"]).unwrap_or_default(),
        manager: manager::of(metadata),
        release: manager::release(metadata),
        was_read: true,
        ..unread(kind, &namespace, &name, tree)
    }
}

fn unread(kind: &str, namespace: &str, name: &str, tree: &Value) -> Manifest {
    Manifest {
        kind: kind.to_owned(),
        namespace: namespace.to_owned(),
        name: name.to_owned(),
        figures_json: tree.to_string(),
        ..Manifest::default()
    }
}

fn hpa_tree(hpa: &Hpa) -> Value {
    json!({"spec": {"minReplicas": hpa.min_replicas, "metrics": metric_specs::v2(&hpa.metrics)}})
}

/// As the API server stores it, since a patch compares text: 1024Mi becomes 1Gi, except in a custom resource.
fn container(kind: &str, container: &Value) -> Value {
    let mut reduced = container.as_object().cloned().unwrap_or_default();
    reduced.retain(|key, _| key == "name" || key == "resources");
    if kind == ROLLOUT {
        return reduced.into();
    }
    let mut resources = Map::new();
    for key in ["requests", "limits"] {
        let mut amounts = container["resources"][key]
            .as_object()
            .cloned()
            .unwrap_or_default();
        amounts.values_mut().for_each(store_amount);
        if !amounts.is_empty() {
            resources.insert(key.to_owned(), amounts.into());
        }
    }
    reduced.insert("resources".to_owned(), resources.into());
    reduced.into()
}

fn with_stored_amounts(mut metric: Value) -> Value {
    for body in metric.as_object_mut().into_iter().flat_map(Map::values_mut) {
        for pointer in ["/target/value", "/target/averageValue"] {
            body.pointer_mut(pointer).into_iter().for_each(store_amount);
        }
    }
    metric
}

fn store_amount(amount: &mut Value) {
    if let Ok(quantity) = Quantity::deserialize(&*amount) {
        *amount = json!(quantity);
    }
}
