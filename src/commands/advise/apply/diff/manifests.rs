//! Finds a figure among objects that have its workload's kind and name.

use std::collections::HashMap;
use std::rc::Rc;

use super::names::{is_for_another_stage, is_named_for, prefer, telling_in_path, words};
use super::place::{Deployed, Found, Object, Place, amount};
use crate::commands::advise::apply::change::{Figure, Step, What, pointer};
use crate::sources::repository::files::{Repository, is_template};
use crate::sources::repository::kustomize::Built;
use crate::sources::repository::node::Node;

pub struct Manifests<'a> {
    repository: &'a Repository,
    built: &'a [Built],
    by_name: HashMap<(&'a str, &'a str), Vec<usize>>,
}

/// The objects that may be one of the cluster's.
pub struct Namesakes {
    /// Those whose figures are today's.
    fitting: Vec<usize>,
    all: Vec<usize>,
}

impl<'a> Manifests<'a> {
    pub fn new(repository: &'a Repository, built: &'a [Built]) -> Self {
        let mut by_name: HashMap<_, Vec<usize>> = HashMap::new();
        for (index, object) in built.iter().enumerate() {
            by_name
                .entry((object.kind.as_str(), object.name.as_str()))
                .or_default()
                .push(index);
        }
        Self {
            repository,
            built,
            by_name,
        }
    }

    pub fn namesakes(&self, object: Object<'_>) -> Namesakes {
        let key = (object.manifest.kind.as_str(), object.manifest.name.as_str());
        let mut all = self.by_name.get(&key).cloned().unwrap_or_default();
        let own = |index: &usize| &self.built[*index];
        let path = |index: &usize| telling_in_path(&self.repository.files[own(index).root].path);
        let namespace = words(object.namespace);
        all.retain(|index| match &own(index).namespace {
            Some(namespace) => namespace == object.namespace,
            None => !is_for_another_stage(&path(index), &namespace),
        });
        all.retain(|index| !object.is_installed_as_release() || self.is_from_a_chart(own(index)));
        prefer(&mut all, |index| {
            own(index)
                .deployer
                .as_ref()
                .is_some_and(|name| object.is_deployed_by(name))
        });
        prefer(&mut all, |index| own(index).namespace.is_some());
        prefer(&mut all, |index| is_named_for(&path(index), &namespace));
        let figures = object.figures();
        let is_as_today = |index: &usize| {
            let differs = |figure: &Figure| {
                let written = follow(&own(index).node, &figure.path);
                !written.is_empty() && !written.iter().any(|node| amount(node) == figure.amount())
            };
            !figures.iter().any(differs)
        };
        Namesakes {
            fitting: all.iter().copied().filter(is_as_today).collect(),
            all,
        }
    }

    pub fn find(&self, object: Object<'_>, namesakes: &Namesakes, figure: &Figure) -> Found {
        let fitting = namesakes
            .fitting
            .iter()
            .flat_map(|&index| self.places(index, object, figure));
        let others = namesakes.all.iter().map(|&index| {
            // As near to the figure as the object gets.
            let lengths = (0..=figure.path.len()).rev();
            let mut nearest =
                lengths.flat_map(|length| follow(&self.built[index].node, &figure.path[..length]));
            nearest.next().map(|node| node.at)
        });
        Found::of(fitting.collect(), others.flatten().collect())
    }

    fn places(&self, index: usize, object: Object<'_>, figure: &Figure) -> Vec<Place> {
        let (root, path) = (&self.built[index].node, &figure.path);
        let has = |node: &Rc<Node>, path: &[Step], figure: &Figure| {
            follow(node, path)
                .iter()
                .any(|written| figure.today.is_some() && amount(written) == figure.amount())
        };
        if !matches!(figure.what, What::Metric(_)) {
            let written = follow(root, path)
                .into_iter()
                .filter(|node| has(node, &[], figure));
            return written
                .map(|node| place(index, figure, node, None))
                .collect();
        }
        let list = follow(root, &path[..path.len() - 1]).pop();
        let Some(target) = object.target_in(figure) else {
            return list
                .map(|list| place(index, figure, list, None))
                .into_iter()
                .collect();
        };
        let entries = follow(root, path)
            .into_iter()
            .filter(|entry| has(entry, &target.path[path.len()..], &target));
        entries
            .map(|entry| place(index, figure, entry, list.clone()))
            .collect()
    }

    /// A manifest that was left behind in a move to Helm is not.
    fn is_from_a_chart(&self, object: &Built) -> bool {
        is_template(&self.repository.files[object.root].path)
            || object
                .node
                .labels_at(&["metadata", "labels"])
                .values()
                .any(|value| value == "Helm")
    }
}

impl Namesakes {
    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }
}

fn place(index: usize, figure: &Figure, node: Rc<Node>, list: Option<Rc<Node>>) -> Place {
    Place {
        tree: Deployed::Built(index),
        route: vec![pointer(&figure.path)],
        node,
        list,
    }
}

fn follow(root: &Rc<Node>, path: &[Step]) -> Vec<Rc<Node>> {
    let mut nodes = vec![root];
    for step in path {
        nodes = match step {
            Step::Key(key) => nodes
                .into_iter()
                .filter_map(|node| node.get(&[key]))
                .collect(),
            Step::Item { marks, .. } => {
                let is_marked = |item: &&Rc<Node>| {
                    marks
                        .iter()
                        .all(|(keys, value)| item.text_at(keys) == Some(value))
                };
                nodes
                    .into_iter()
                    .flat_map(|list| list.items())
                    .filter(is_marked)
                    .collect()
            }
        };
    }
    nodes
        .into_iter()
        .filter(|node| !node.is_null())
        .cloned()
        .collect()
}
