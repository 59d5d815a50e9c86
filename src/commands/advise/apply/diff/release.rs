//! How sure it is that some values are those of an object's release.

use std::path::Path;

use super::names::{
    Words, is_for_another_stage, is_named_for, is_stage, mentions, telling_in_path, words,
};
use super::place::Object;
use crate::commands::advise::manifest::Tool;
use crate::sources::repository::files::Repository;
use crate::sources::repository::helm::{Chart, Values, ValuesSource};
use crate::sources::repository::node::Position;

/// Values, with the words of their path.
pub struct Release<'a> {
    pub values: &'a Values,
    /// Of the file that they are known by.
    pub start: Position,
    path: Words,
    /// Without those of the chart's folder.
    own_path: Words,
    is_called_values: bool,
}

/// An object, with the words of its names.
pub struct NamedObject<'a> {
    pub object: Object<'a>,
    namespace: Words,
    release: Words,
    chart: Words,
    name: Words,
}

/// From the weakest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tie {
    /// Only a key that names the workload can tie them to it.
    ByKeyAlone,
    /// With how many of its release, its chart and its namespace the path is named for.
    ByPath(usize),
    /// With whether the path is named for its namespace.
    Declared(bool),
}

impl<'a> NamedObject<'a> {
    pub fn new(object: Object<'a>) -> Self {
        Self {
            object,
            namespace: words(object.namespace),
            release: words(object.manifest.release.as_deref().unwrap_or_default()),
            chart: words(object.chart().unwrap_or_default()),
            name: words(&object.manifest.name),
        }
    }
}

impl<'a> Release<'a> {
    pub fn new(repository: &Repository, values: &'a Values) -> Self {
        let (ValuesSource::Declared { root: file, .. }
        | ValuesSource::File(file)
        | ValuesSource::Defaults(file)) = values.source;
        let path = &repository.files[file].path;
        let folder = values
            .chart
            .as_ref()
            .map_or(Path::new(""), |chart| repository.files[chart.file].folder());
        Self {
            values,
            start: Position {
                file,
                start: 0,
                end: 0,
            },
            path: telling_in_path(path),
            own_path: telling_in_path(path.strip_prefix(folder).unwrap_or(path)),
            is_called_values: path.to_string_lossy().contains("values"),
        }
    }

    /// None if they aren't its.
    pub fn tie(&self, repository: &Repository, owner: &NamedObject<'_>) -> Option<Tie> {
        let object = owner.object;
        let is_for_namespace = || is_named_for(&self.own_path, &owner.namespace);
        if let ValuesSource::Declared {
            kind,
            name,
            release,
            namespace,
            ..
        } = &self.values.source
        {
            let manager_kind = object.manager().and_then(|manager| manager.kind.as_deref());
            let is_its = if manager_kind == Some(kind) {
                object.is_deployed_by(name)
            } else {
                let release = release.as_ref().unwrap_or(name);
                !object.is_managed_by(Tool::Operator)
                    && object.manifest.release.as_ref() == Some(release)
            };
            let is_there = namespace.as_ref().is_none_or(|own| own == object.namespace);
            return (is_its && is_there).then(|| Tie::Declared(is_for_namespace()));
        }
        if is_for_another_stage(&self.own_path, &owner.namespace)
            || is_for_another_stage(&self.own_path, &owner.release)
        {
            return None;
        }
        let by_path = || {
            let names = [&owner.release, &owner.chart]
                .into_iter()
                .filter(|name| mentions(&self.own_path, name));
            Tie::ByPath(names.count() + usize::from(is_for_namespace()))
        };
        let is_named = [&owner.release, &owner.chart, &owner.name]
            .iter()
            .any(|name| mentions(&self.path, name));
        match (&self.values.chart, object.chart()) {
            (Some(chart), Some(own)) if chart.name == own => Some(by_path()),
            (Some(chart), Some(own)) => chart
                .dependencies
                .iter()
                .any(|name| name == own)
                .then_some(Tie::ByKeyAlone),
            (Some(chart), None) if is_named || names_it(repository, chart, owner) => {
                Some(by_path())
            }
            (Some(_), None) => Some(Tie::ByKeyAlone),
            (None, _) if !object.is_from_a_chart() && !self.is_called_values => None,
            (None, _) if is_named => Some(by_path()),
            (None, _) => {
                let says_nothing_else = self
                    .path
                    .iter()
                    .all(|word| is_stage(word) || owner.namespace.contains(word));
                says_nothing_else.then(|| {
                    if object.is_from_a_chart() {
                        by_path()
                    } else {
                        Tie::ByKeyAlone
                    }
                })
            }
        }
    }
}

/// For a chart that doesn't label its objects with its name.
fn names_it(repository: &Repository, chart: &Chart, owner: &NamedObject<'_>) -> bool {
    let name = words(&chart.name);
    let line = format!("name: {}", owner.object.manifest.name);
    let mut templates = chart.template_texts(repository);
    let has_line = |text: &str| {
        let mut after = text
            .match_indices(&line)
            .map(|(start, _)| &text[start + line.len()..]);
        after
            .any(|rest| !rest.starts_with(|letter: char| letter.is_alphanumeric() || letter == '-'))
    };
    mentions(&owner.name, &name) || mentions(&owner.release, &name) || templates.any(has_line)
}
