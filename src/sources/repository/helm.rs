//! The values of each Helm release that a repository may hold, stacked as Helm stacks them.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::rc::Rc;

use super::files::{Repository, is_kustomization, is_template};
use super::kustomize::Built;
use super::merge::{Lists, empty, merged, with_value};
use super::node::{Content, Node};

/// A chart's folders whose values nobody installs.
const EXAMPLE_FOLDERS: [&str; 4] = ["ci", "examples", "test", "tests"];
/// How the keys begin that only hold an anchor for use elsewhere.
const HOLDER_KEYS: [&str; 8] = [
    "x-", ".", "_", "anchor", "base", "common", "default", "shared",
];

pub struct Values {
    pub node: Rc<Node>,
    pub chart: Option<Rc<Chart>>,
    pub source: ValuesSource,
}

pub enum ValuesSource {
    /// A HelmRelease, an Application, a chart in a kustomization, or an operator's resource.
    Declared {
        kind: String,
        name: String,
        release: Option<String>,
        namespace: Option<String>,
        root: usize,
    },
    /// A file that may be given to Helm with `-f`.
    File(usize),
    /// A chart's `values.yaml` alone.
    Defaults(usize),
}

pub struct Chart {
    pub name: String,
    /// The index of its `Chart.yaml`.
    pub file: usize,
    /// Their names and aliases.
    pub dependencies: Vec<String>,
    templates: Vec<usize>,
    pub defaults: Option<Rc<Node>>,
}

impl Chart {
    pub fn template_texts<'a>(&self, repository: &'a Repository) -> impl Iterator<Item = &'a str> {
        let files = self.templates.iter();
        files.map(|&file| repository.files[file].text.as_str())
    }
}

struct ValuesReader<'a> {
    repository: &'a Repository,
    charts: HashMap<&'a Path, Rc<Chart>>,
    /// The files that a declared release lists.
    listed: HashSet<usize>,
}

pub fn values(repository: &Repository, built: &[Built]) -> Vec<Values> {
    let mut reader = ValuesReader {
        repository,
        charts: charts(repository),
        listed: HashSet::new(),
    };
    let mut all = Vec::new();
    for object in built {
        match object.kind.as_str() {
            "HelmRelease" => all.extend(reader.helm_release(object)),
            "Application" => all.extend(reader.application(object)),
            _ => {}
        }
    }
    for (index, file) in repository.files.iter().enumerate() {
        if is_kustomization(&file.path) {
            all.extend(reader.kustomized(index));
        }
    }
    all.extend((0..repository.files.len()).filter_map(|file| reader.file(file)));
    all
}

fn charts(repository: &Repository) -> HashMap<&Path, Rc<Chart>> {
    let mut charts = HashMap::new();
    for (index, file) in repository.files.iter().enumerate() {
        let is_chart = file.path.ends_with("Chart.yaml");
        let Some(chart) = file.documents.first().filter(|_| is_chart) else {
            continue;
        };
        let dependencies = chart.items_at(&["dependencies"]).iter();
        let names =
            dependencies.flat_map(|each| [each.text_at(&["name"]), each.text_at(&["alias"])]);
        let defaults = repository.find(file.folder(), "values.yaml");
        let chart = Chart {
            name: chart.text_at(&["name"]).unwrap_or_default().to_owned(),
            file: index,
            dependencies: names.flatten().map(str::to_owned).collect(),
            templates: Vec::new(),
            defaults: defaults
                .and_then(|file| repository.first_document(file))
                .map(without_holders),
        };
        charts.insert(file.folder(), chart);
    }
    for (index, file) in repository
        .files
        .iter()
        .enumerate()
        .filter(|(_, file)| is_template(&file.path))
    {
        let folder = file
            .path
            .ancestors()
            .find(|folder| charts.contains_key(folder));
        if let Some(chart) = folder.and_then(|folder| charts.get_mut(folder)) {
            chart.templates.push(index);
        }
    }
    charts
        .into_iter()
        .map(|(folder, chart)| (folder, Rc::new(chart)))
        .collect()
}

impl ValuesReader<'_> {
    fn helm_release(&mut self, object: &Built) -> Option<Values> {
        let spec = object.node.get(&["spec"])?;
        let root = Path::new("");
        let chart = self.chart_at(root, spec.text_at(&["chart", "spec", "chart"]));
        let mut layers = self.listed_files(root, spec.texts_at(&["chart", "spec", "valuesFiles"]));
        layers.extend(spec.get(&["values"]).cloned());
        let namespace = spec
            .text_at(&["targetNamespace"])
            .or(object.namespace.as_deref());
        let source = declared(object, spec.text_at(&["releaseName"]), namespace);
        Some(stacked(chart, &layers, spec, source))
    }

    fn application(&mut self, object: &Built) -> Option<Values> {
        let spec = object.node.get(&["spec"])?;
        let mut sources = spec
            .items_at(&["sources"])
            .iter()
            .chain(spec.get(&["source"]));
        let (source, chart) = sources.find_map(|source| {
            let chart = self.chart_at(Path::new(""), source.text_at(&["path"]));
            (chart.is_some() || source.get(&["helm"]).is_some()).then_some((source, chart))
        })?;
        let folder = Path::new(source.text_at(&["path"]).unwrap_or_default());
        // `$values/a.yaml` is from the root of another of its sources.
        let files = source
            .texts_at(&["helm", "valueFiles"])
            .map(|path| match path.find('/') {
                Some(slash) if path.starts_with('$') => &path[slash..],
                _ => path,
            });
        let mut layers = self.listed_files(folder, files);
        match (
            source.get(&["helm", "valuesObject"]),
            source.get(&["helm", "values"]),
        ) {
            (Some(values), _) => layers.push(Rc::clone(values)),
            (None, Some(text)) => layers.extend(self.repository.parse_inside(text)),
            (None, None) => {}
        }
        for parameter in source.items_at(&["helm", "parameters"]) {
            let keys: Vec<&str> = parameter
                .text_at(&["name"])
                .unwrap_or_default()
                .split('.')
                .collect();
            layers.push(with_value(
                &empty(parameter),
                &keys,
                parameter.get(&["value"]),
                false,
            ));
        }
        let (release, namespace) = (
            source.text_at(&["helm", "releaseName"]),
            spec.text_at(&["destination", "namespace"]),
        );
        Some(stacked(
            chart,
            &layers,
            spec,
            declared(object, release, namespace),
        ))
    }

    fn kustomized(&mut self, root: usize) -> Vec<Values> {
        let file = &self.repository.files[root];
        let mut all = Vec::new();
        for entry in file
            .documents
            .iter()
            .flat_map(|document| document.items_at(&["helmCharts"]))
        {
            let files = entry
                .text_at(&["valuesFile"])
                .into_iter()
                .chain(entry.texts_at(&["additionalValuesFiles"]));
            let mut layers = self.listed_files(file.folder(), files);
            layers.extend(entry.get(&["valuesInline"]).cloned());
            let owned = |key| entry.text_at(&[key]).map(str::to_owned);
            let source = ValuesSource::Declared {
                kind: "helmCharts".to_owned(),
                name: owned("name").unwrap_or_default(),
                release: owned("releaseName"),
                namespace: owned("namespace"),
                root,
            };
            all.push(stacked(None, &layers, entry, source));
        }
        all
    }

    /// Any file that holds no object may hold values.
    fn file(&self, index: usize) -> Option<Values> {
        let file = &self.repository.files[index];
        let document = file
            .documents
            .first()
            .filter(|document| document.entries().next().is_some())?;
        let chart = file
            .path
            .ancestors()
            .find_map(|folder| Some((folder, self.charts.get(folder)?)));
        let inside = file
            .path
            .strip_prefix(chart.map_or(Path::new(""), |(folder, _)| folder))
            .ok()?;
        let chart = chart.map(|(_, chart)| Rc::clone(chart));
        if chart.is_some() && inside == Path::new("values.yaml") {
            return Some(stacked(chart, &[], document, ValuesSource::Defaults(index)));
        }
        let name = file.path.file_name()?.to_str()?;
        let is_hidden = inside
            .iter()
            .any(|it| it.to_string_lossy().starts_with('.'));
        let is_example = EXAMPLE_FOLDERS.iter().any(|it| inside.starts_with(it));
        let is_something_else = document.get(&["apiVersion"]).is_some()
            || is_kustomization(&file.path)
            || is_template(inside)
            || name.contains("compose")
            || name.contains("schema")
            || (chart.is_some() && (is_hidden || is_example));
        (!is_something_else && !self.listed.contains(&index)).then(|| {
            stacked(
                chart,
                &[Rc::clone(document)],
                document,
                ValuesSource::File(index),
            )
        })
    }

    fn chart_at(&self, folder: &Path, path: Option<&str>) -> Option<Rc<Chart>> {
        let file = self.repository.find(&folder.join(path?), "Chart.yaml")?;
        self.charts
            .get(self.repository.files[file].folder())
            .cloned()
    }

    fn listed_files<'p>(
        &mut self,
        folder: &Path,
        paths: impl Iterator<Item = &'p str>,
    ) -> Vec<Rc<Node>> {
        let files: Vec<usize> = paths
            .filter_map(|path| self.repository.find(folder, path))
            .collect();
        self.listed.extend(&files);
        files
            .iter()
            .filter_map(|&file| self.repository.first_document(file).cloned())
            .collect()
    }
}

pub fn declared(object: &Built, release: Option<&str>, namespace: Option<&str>) -> ValuesSource {
    ValuesSource::Declared {
        kind: object.kind.clone(),
        name: object.name.clone(),
        release: release.map(str::to_owned),
        namespace: namespace.map(str::to_owned),
        root: object.root,
    }
}

fn stacked(
    chart: Option<Rc<Chart>>,
    layers: &[Rc<Node>],
    beside: &Node,
    source: ValuesSource,
) -> Values {
    let defaults = chart.as_ref().and_then(|chart| chart.defaults.clone());
    let stack = |below: Rc<Node>, layer| merged(&below, &without_holders(layer), Lists::Replace);
    let node = layers
        .iter()
        .fold(defaults.unwrap_or_else(|| empty(beside)), stack);
    Values {
        node,
        chart,
        source,
    }
}

fn without_holders(values: &Rc<Node>) -> Rc<Node> {
    let is_holder = |key: &str, value: &Node| {
        value.has_anchor && HOLDER_KEYS.iter().any(|start| key.starts_with(start))
    };
    let mut entries = values.cloned_entries();
    entries.retain(|key, value| !is_holder(key, value));
    values.with(Content::Map(entries))
}
