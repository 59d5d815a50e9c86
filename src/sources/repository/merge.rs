//! Patches as kustomize applies them, and values as Helm stacks them. What is left unpatched stays the same node.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::node::{Content, Node};
use crate::sources::files::error::MAX_YAML_DEPTH;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lists {
    /// As in built-in kinds.
    MergeByName,
    Replace,
}

pub fn merged(base: &Rc<Node>, patch: &Rc<Node>, lists: Lists) -> Rc<Node> {
    match (&base.shape, &patch.shape) {
        (Content::Map(entries), Content::Map(_)) if directive(patch) != Some("replace") => {
            let mut entries = entries.clone();
            for (key, new) in patch.entries() {
                let old = entries.remove(key);
                if !new.is_null() && directive(new) != Some("delete") {
                    let value = old.map_or_else(|| Rc::clone(new), |old| merged(&old, new, lists));
                    entries.insert(key.clone(), value);
                }
            }
            base.with(Content::Map(entries))
        }
        (Content::List(items), Content::List(new))
            if lists == Lists::MergeByName
                && !new.is_empty()
                && new.iter().all(|item| name(item).is_some()) =>
        {
            base.with(Content::List(merged_by_name(items.clone(), new)))
        }
        _ => Rc::clone(patch),
    }
}

pub fn directive(patch: &Node) -> Option<&str> {
    patch.text_at(&["$patch"])
}

fn merged_by_name(mut items: Vec<Rc<Node>>, patches: &[Rc<Node>]) -> Vec<Rc<Node>> {
    for patch in patches {
        match items.iter().position(|item| name(item) == name(patch)) {
            Some(index) if directive(patch) == Some("delete") => drop(items.remove(index)),
            Some(index) => items[index] = merged(&items[index], patch, Lists::MergeByName),
            None => items.push(Rc::clone(patch)),
        }
    }
    items
}

fn name(item: &Node) -> Option<&str> {
    item.text_at(&["name"])
}

/// After one operation of a JSON patch.
pub fn operated(base: &Rc<Node>, operation: &Node) -> Rc<Node> {
    let path = operation.text_at(&["path"]).unwrap_or_default();
    let steps: Vec<&str> = path.split('/').skip(1).collect();
    let value = operation.get(&["value"]);
    match operation.text_at(&["op"]) {
        Some("add") if value.is_some() => with_value(base, &steps, value, true),
        Some("replace") if value.is_some() => with_value(base, &steps, value, false),
        Some("remove") => with_value(base, &steps, None, false),
        _ => Rc::clone(base),
    }
}

/// With the value at `steps` set or removed. Maps on the way there are made.
pub fn with_value(
    base: &Rc<Node>,
    steps: &[&str],
    value: Option<&Rc<Node>>,
    inserts: bool,
) -> Rc<Node> {
    let Some((&step, rest)) = steps
        .split_first()
        .filter(|_| steps.len() <= MAX_YAML_DEPTH)
    else {
        return Rc::clone(base);
    };
    let child = |old: &Rc<Node>| match rest {
        [] => value.cloned(),
        _ => Some(with_value(old, rest, value, inserts)),
    };
    if let Content::List(items) = &base.shape {
        let mut items = items.clone();
        let index = step.parse().unwrap_or(usize::MAX).min(items.len());
        let old =
            (index < items.len() && !(inserts && rest.is_empty())).then(|| items.remove(index));
        if let Some(new) = child(&old.unwrap_or_else(|| empty(base))) {
            items.insert(index, new);
        }
        return base.with(Content::List(items));
    }
    let mut entries = base.cloned_entries();
    let old = entries.remove(step).unwrap_or_else(|| empty(base));
    entries.extend(child(&old).map(|new| (step.to_owned(), new)));
    base.with(Content::Map(entries))
}

pub fn empty(beside: &Node) -> Rc<Node> {
    beside.with(Content::Map(BTreeMap::new()))
}
