//! The requests and limits in a pod template, and their changes.

use serde_json::Value;

use super::change::{Change, Figure, Step, What, keys};
use crate::commands::advise::manifest::{CONTAINER_LISTS, Manifest, at, pod_spec_keys};
use crate::commands::advise::words::figures::quantity;
use crate::commands::advise::workload::result::ContainerAdvice;

pub struct Container {
    pub name: String,
    pub is_init: bool,
    pub request: Figure,
    pub limit: Figure,
}

pub fn containers(template: &Manifest) -> Vec<Container> {
    let (tree, pod) = (template.tree(), pod_spec_keys(&template.kind));
    let mut containers = Vec::new();
    for list in CONTAINER_LISTS {
        let entries = at(&tree, pod)[list].as_array().into_iter().flatten();
        for (index, entry) in entries.enumerate() {
            let name = entry["name"].as_str().unwrap_or_default().to_owned();
            let item = Step::Item {
                index,
                marks: vec![(vec!["name"], name.clone())],
            };
            let entry = [keys(pod), vec![Step::Key(list), item]].concat();
            let figure = |what, key| {
                let path = [entry.clone(), keys(&["resources", key, "memory"])].concat();
                Figure::new(what, path, &tree)
            };
            containers.push(Container {
                is_init: list == "initContainers",
                request: figure(What::Request(name.clone()), "requests"),
                limit: figure(What::Limit(name.clone()), "limits"),
                name,
            });
        }
    }
    containers
}

/// A container that isn't in the template has none.
pub fn changes(template: &Manifest, advice: &[ContainerAdvice]) -> Vec<Change> {
    let mut changes = Vec::new();
    for container in containers(template) {
        let (request, limit) = (container.request, container.limit);
        let own = advice.iter().find(|each| each.name == container.name);
        let Some(ContainerAdvice { today, advised, .. }) = own else {
            continue;
        };
        let new_limit = advised.limit.filter(|_| advised.limit != today.limit);
        // A request that isn't written follows the limit that is.
        let left_alone = match request.today {
            None => new_limit.or(today.request),
            Some(_) => today.request,
        };
        let new_request = advised.request.filter(|_| advised.request != left_alone);
        for (figure, amount) in [(request, new_request), (limit, new_limit)] {
            changes.extend(amount.map(|amount| figure.to(Value::from(quantity(amount)))));
        }
    }
    changes
}
