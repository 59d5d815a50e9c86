//! Objects from files: JSON or YAML, one object, lists or several documents.

mod disk;
mod document;
pub mod error;
mod mistakes;
mod yaml;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use serde::de::DeserializeOwned;

pub use self::disk::name_of;
pub use self::document::Document;
use self::document::Flattened;
use self::error::FileError;

#[derive(Default)]
pub struct Documents(Vec<Document>);

impl Documents {
    /// The path is a file, a directory, or `-` for standard input.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let mut all = Self::default();
        for file in disk::files_at(path)? {
            all = all.and(Self::parse(&name_of(&file), &disk::read(&file)?)?);
        }
        Ok(all)
    }

    pub fn parse(file: &str, bytes: &[u8]) -> Result<Self, FileError> {
        let (mut text, ..) = encoding_rs::UTF_8.decode(bytes);
        // Files from Windows that were joined each bring their own byte order mark.
        if text.contains("\n\u{feff}") {
            text = text.replace("\n\u{feff}", "\n").into();
        }
        let mut documents = objects_in(file, &text)?;
        let shared_name: Arc<str> = file.into();
        for document in &mut documents {
            check(file, document)?;
            document.file = Arc::clone(&shared_name);
        }
        Ok(Self(documents))
    }

    /// Objects that come from no file. `origin` stands for its name in errors.
    pub fn of_objects(origin: &str, objects: impl Iterator<Item = serde_json::Value>) -> Self {
        let origin: Arc<str> = origin.into();
        let mut documents: Vec<Document> = objects.map(Document::new).collect();
        for document in &mut documents {
            document.file = Arc::clone(&origin);
        }
        Self(documents)
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn iter(&self) -> impl Iterator<Item = &Document> {
        self.0.iter()
    }

    /// By namespace and name. As with `kubectl apply`, the last of two with one name wins.
    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &Document> {
        let mut by_name = BTreeMap::new();
        for document in self.iter().filter(|document| document.kind == kind) {
            by_name.insert((&document.namespace, &document.name), document);
        }
        by_name.into_values()
    }

    pub fn parse_all<T: DeserializeOwned>(&self, kind: &str) -> Result<Vec<T>, FileError> {
        self.of_kind(kind).map(Document::decode).collect()
    }
}

/// For the argument that follows a file's path. After `-f *.yaml`, it is the second file.
pub fn refuse_as_name(argument: &Path) -> Result<(), FileError> {
    if disk::is_manifest(argument) {
        return Err(FileError::TakenForName(name_of(argument)));
    }
    Ok(())
}

fn objects_in(file: &str, text: &str) -> Result<Vec<Document>, FileError> {
    // In kubectl's order: a stream of JSON values, or else YAML.
    let values = serde_json::Deserializer::from_str(text).into_iter();
    let parts: Vec<Flattened> = values
        .collect::<Result<_, _>>()
        .or_else(|_| yaml::parse(file, text))
        .map_err(|error| mistakes::recognise(file, text).unwrap_or(error))?;
    let documents: Vec<Document> = parts.into_iter().flat_map(|part| part.0).collect();
    // What `kubectl describe` prints is often valid YAML.
    if documents.iter().any(|document| document.kind.is_empty())
        && let Some(pasted @ FileError::Pasted(..)) = mistakes::recognise(file, text)
    {
        return Err(pasted);
    }
    Ok(documents)
}

fn check(file: &str, document: &Document) -> Result<(), FileError> {
    let name = &document.name;
    if document.kind.is_empty() && !name.is_empty() {
        return Err(FileError::NoKind(file.to_owned(), name.clone()));
    }
    if name.contains("{{") {
        return Err(FileError::TemplatedName(file.to_owned(), name.clone()));
    }
    // Before OpenShift 4, it was in the core group.
    let openshift_versions = ["template.openshift.io/v1", "v1"];
    if document.kind == "Template" && openshift_versions.contains(&&*document.api_version) {
        return Err(FileError::OpenShiftTemplate(file.to_owned()));
    }
    Ok(())
}
