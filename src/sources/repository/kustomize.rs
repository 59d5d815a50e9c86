//! The objects that a repository deploys: those of each overlay, and those of files that no kustomization lists.

use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;

use regex::Regex;

use super::files::{KUSTOMIZATION_NAMES, Repository, is_kustomization};
use super::merge::{Lists, directive, merged, operated};
use super::node::Node;
use crate::model::selector::Selector;

const MAX_DEPTH: usize = 32;
/// Bases that list each other again and again would never end. No real repository comes near this.
const MAX_STEPS: usize = 1_000_000;

#[derive(Clone)]
pub struct Built {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub node: Rc<Node>,
    /// Its overlay's kustomization, or else its own file.
    pub root: usize,
    /// The Flux Kustomization or Argo CD Application that builds it.
    pub deployer: Option<String>,
    /// A patch can name it as its base does.
    earlier_names: Vec<String>,
}

struct Builder<'a> {
    repository: &'a Repository,
    /// The files that some kustomization lists.
    listed: HashSet<usize>,
    under_way: Vec<usize>,
    steps: usize,
}

/// None if the kustomizations are too tangled to follow.
pub fn build(repository: &Repository) -> Option<Vec<Built>> {
    let mut builder = Builder {
        repository,
        listed: HashSet::new(),
        under_way: Vec::new(),
        steps: 0,
    };
    let files = || repository.files.iter().enumerate();
    let mut built = Vec::new();
    for (_, file) in files() {
        for document in &file.documents {
            built.extend(builder.deployed_by(document).into_iter().flatten());
        }
    }
    let mut overlays = Vec::new();
    for (index, _) in files().filter(|(_, file)| is_kustomization(&file.path)) {
        if !builder.listed.contains(&index) {
            overlays.extend(builder.overlay(index));
        }
    }
    // Only now is it known which of those were bases.
    built.extend(
        overlays
            .into_iter()
            .filter(|each| !builder.listed.contains(&each.root)),
    );
    for (index, file) in files().filter(|(index, _)| !builder.listed.contains(index)) {
        if !is_kustomization(&file.path) {
            built.extend(objects_in(repository, index));
        }
    }
    (builder.steps <= MAX_STEPS).then_some(built)
}

impl Builder<'_> {
    fn deployed_by(&mut self, document: &Node) -> Option<Vec<Built>> {
        let spec = document.get(&["spec"])?;
        let (path, settings) = match document.text_at(&["kind"])? {
            "Kustomization" => (spec.text_at(&["path"])?, Some(spec)),
            "Application" => (
                spec.text_at(&["source", "path"])?,
                spec.get(&["source", "kustomize"]),
            ),
            _ => return None,
        };
        let file = self.kustomization(Path::new(""), path)?;
        self.listed.insert(file);
        let mut objects = self.overlay(file);
        if let Some(settings) = settings {
            self.transform(settings, Path::new(""), &mut objects);
        }
        let owned = |keys: &[&str]| document.text_at(keys).map(str::to_owned);
        for object in &mut objects {
            object.deployer = owned(&["metadata", "name"]);
            object.namespace = owned(&["spec", "targetNamespace"])
                .or(object.namespace.take())
                .or(owned(&["spec", "destination", "namespace"]));
        }
        Some(objects)
    }

    fn overlay(&mut self, file: usize) -> Vec<Built> {
        let mut objects = Vec::new();
        self.apply(file, &mut objects);
        objects.iter_mut().for_each(|object| object.root = file);
        objects
    }

    /// A component changes the `objects` that are there already.
    fn apply(&mut self, file: usize, objects: &mut Vec<Built>) {
        let source = &self.repository.files[file];
        self.steps += 1;
        let is_endless = self.under_way.contains(&file)
            || self.under_way.len() > MAX_DEPTH
            || self.steps > MAX_STEPS;
        let Some(kustomization) = source.documents.first().filter(|_| !is_endless) else {
            return;
        };
        self.under_way.push(file);
        for entry in kustomization
            .texts_at(&["resources"])
            .chain(kustomization.texts_at(&["bases"]))
        {
            if let Some(base) = self.kustomization(source.folder(), entry) {
                self.listed.insert(base);
                objects.extend(self.overlay(base));
            } else if let Some(manifest) = self.repository.find(source.folder(), entry) {
                self.listed.insert(manifest);
                let found = objects_in(self.repository, manifest);
                self.steps += found.len();
                objects.extend(found);
            }
        }
        for entry in kustomization.texts_at(&["components"]) {
            if let Some(component) = self.kustomization(source.folder(), entry) {
                self.listed.insert(component);
                self.apply(component, objects);
            }
        }
        self.transform(kustomization, source.folder(), objects);
        self.under_way.pop();
    }

    fn transform(&mut self, kustomization: &Node, folder: &Path, objects: &mut Vec<Built>) {
        for key in ["patchesStrategicMerge", "patches", "patchesJson6902"] {
            for entry in kustomization.items_at(&[key]) {
                for patch in self.patches(entry, folder) {
                    apply_patch(&patch, entry.get(&["target"]), objects);
                }
            }
        }
        let [namespace, prefix, suffix] =
            ["namespace", "namePrefix", "nameSuffix"].map(|key| kustomization.text_at(&[key]));
        for object in objects {
            object.namespace = namespace.map(str::to_owned).or(object.namespace.take());
            if prefix.or(suffix).is_some() {
                let name = [
                    prefix.unwrap_or_default(),
                    &object.name,
                    suffix.unwrap_or_default(),
                ]
                .concat();
                object
                    .earlier_names
                    .push(std::mem::replace(&mut object.name, name));
            }
        }
    }

    /// An entry is a path or a patch's text, or has one under `path` or `patch`.
    fn patches(&mut self, entry: &Rc<Node>, folder: &Path) -> Vec<Rc<Node>> {
        let written = entry
            .get(&["path"])
            .or(entry.get(&["patch"]))
            .unwrap_or(entry);
        match written
            .text()
            .and_then(|path| self.repository.find(folder, path))
        {
            Some(file) => {
                self.listed.insert(file);
                self.repository.files[file].documents.clone()
            }
            None => self.repository.parse_inside(written),
        }
    }

    fn kustomization(&self, folder: &Path, entry: &str) -> Option<usize> {
        let folder = folder.join(entry);
        KUSTOMIZATION_NAMES
            .iter()
            .find_map(|name| self.repository.find(&folder, name))
    }
}

fn objects_in(repository: &Repository, file: usize) -> Vec<Built> {
    let documents = repository.files[file].documents.iter();
    let nodes = documents.flat_map(|document| {
        let items = document.items().iter().chain(document.items_at(&["items"]));
        items.chain([document])
    });
    let built = nodes.filter_map(|node| {
        Some(Built {
            kind: node.text_at(&["kind"])?.to_owned(),
            name: node.text_at(&["metadata", "name"])?.to_owned(),
            namespace: node.text_at(&["metadata", "namespace"]).map(str::to_owned),
            node: Rc::clone(node),
            root: file,
            deployer: None,
            earlier_names: Vec::new(),
        })
    });
    built.collect()
}

fn apply_patch(patch: &Rc<Node>, target: Option<&Rc<Node>>, objects: &mut Vec<Built>) {
    let is_target = matcher(patch, target);
    if directive(patch) == Some("delete") {
        objects.retain(|object| !is_target(object));
    }
    for object in objects.iter_mut().filter(|object| is_target(object)) {
        let group = object.node.text_at(&["apiVersion"]).unwrap_or_default();
        let lists = if group.contains('.') {
            Lists::Replace
        } else {
            Lists::MergeByName
        };
        object.node = match patch.items() {
            [] => merged(&object.node, patch, lists),
            operations => operations
                .iter()
                .fold(Rc::clone(&object.node), |node, each| operated(&node, each)),
        };
    }
}

/// Without a target, a patch is for the object that it names.
fn matcher<'a>(patch: &'a Node, target: Option<&'a Rc<Node>>) -> impl Fn(&Built) -> bool + 'a {
    let (identity, metadata) = match target {
        Some(target) => (&**target, Some(target)),
        None => (patch, patch.get(&["metadata"])),
    };
    let field = |key| metadata.and_then(|metadata| metadata.text_at(&[key]));
    let (kind, name, namespace) = (
        identity.text_at(&["kind"]),
        field("name"),
        field("namespace"),
    );
    let pattern = name
        .filter(|name| target.is_some() && name.contains(['*', '|', '[', '+', '?']))
        .and_then(|name| Regex::new(&format!("^(?:{name})$")).ok());
    let selectors = [
        ("labelSelector", "labels"),
        ("annotationSelector", "annotations"),
    ]
    .map(|(key, of)| {
        (
            field(key).and_then(|text| text.parse::<Selector>().ok()),
            of,
        )
    });
    move |object| {
        let is_named = |each: &String| {
            pattern
                .as_ref()
                .map_or(name == Some(each), |pattern| pattern.is_match(each))
        };
        let has_labels = |(selector, of): &(Option<Selector>, &str)| {
            selector
                .as_ref()
                .is_none_or(|selector| selector.matches(&object.node.labels_at(&["metadata", of])))
        };
        kind.map_or(target.is_some(), |kind| kind == object.kind)
            && (name.is_none()
                || is_named(&object.name)
                || object.earlier_names.iter().any(is_named))
            && namespace
                .zip(object.namespace.as_deref())
                .is_none_or(|(wanted, own)| wanted == own)
            && selectors.iter().all(has_labels)
    }
}
