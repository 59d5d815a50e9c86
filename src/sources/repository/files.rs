//! The YAML and JSON files in a folder that Git doesn't ignore. No link is followed.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use ignore::{DirEntry, WalkBuilder};

use super::node::{self, Node, Position, Style};

pub const KUSTOMIZATION_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const MAX_FILE_BYTES: u64 = 8 << 20;
/// A file of objects with none of these holds no figure and leads to none, so it isn't parsed.
const TELLING_WORDS: [&str; 6] = [
    "emory",
    "eplica",
    "containers",
    "argoproj.io",
    "fluxcd.io",
    "$patch",
];
const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Default)]
pub struct Repository {
    pub files: Vec<File>,
    by_path: HashMap<PathBuf, usize>,
    /// Files that may hold a figure but can't be read, each with the cause.
    pub unread: Vec<String>,
}

pub struct File {
    /// From the repository's folder.
    pub path: PathBuf,
    pub text: String,
    pub documents: Vec<Rc<Node>>,
}

impl Repository {
    pub fn read(folder: &Path) -> Self {
        let mut repository = Self::default();
        // A .gitignore above the repository's root means nothing to Git.
        let is_in_git = folder
            .canonicalize()
            .is_ok_and(|path| path.ancestors().any(|each| each.join(".git").exists()));
        let walk = WalkBuilder::new(folder)
            .hidden(false)
            .ignore(false)
            .require_git(is_in_git)
            .parents(is_in_git)
            .filter_entry(|entry| entry.file_name() != ".git")
            .sort_by_file_name(Ord::cmp)
            .build();
        for entry in walk {
            match entry {
                Ok(entry) if is_data(&entry) => {
                    let path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
                    if let Err(cause) = repository.add(path, &entry) {
                        repository
                            .unread
                            .push(format!("{} ({cause})", path.display()));
                    }
                }
                Ok(_) => {}
                Err(error) => repository.unread.push(error.to_string()),
            }
        }
        repository
    }

    fn add(&mut self, path: &Path, entry: &DirEntry) -> Result<(), String> {
        if path
            .to_str()
            .is_none_or(|path| path.contains(char::is_control))
        {
            return Err("a diff can't name it".to_owned());
        }
        if entry
            .metadata()
            .is_ok_and(|metadata| metadata.len() > MAX_FILE_BYTES)
        {
            return Err(format!("it is over {} MiB", MAX_FILE_BYTES >> 20));
        }
        let bytes = fs::read(entry.path()).map_err(|error| error.to_string())?;
        let text = String::from_utf8(bytes).map_err(|_| "it isn't UTF-8")?;
        let file = self.files.len();
        let is_telling =
            is_kustomization(path) || TELLING_WORDS.iter().any(|word| text.contains(word));
        let mut documents = Vec::new();
        if is_telling || !text.contains("kind") || path.ends_with("Chart.yaml") {
            let end = text.len();
            let start = end - text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text).len();
            match node::parse(&text, Position { file, start, end }) {
                Ok(parsed) => documents = parsed,
                // A chart's templates are no YAML.
                Err(cause) if is_telling && !is_template(path) => return Err(cause),
                Err(_) => {}
            }
        }
        self.by_path.insert(path.to_owned(), file);
        self.files.push(File {
            path: path.to_owned(),
            text,
            documents,
        });
        Ok(())
    }

    /// The index of the file at `relative` from `folder`.
    pub fn find(&self, folder: &Path, relative: &str) -> Option<usize> {
        self.by_path
            .get(&normalized(&folder.join(relative))?)
            .copied()
    }

    pub fn first_document(&self, file: usize) -> Option<&Rc<Node>> {
        self.files[file].documents.first()
    }

    /// The documents in a text that is written after a `|`.
    pub fn parse_inside(&self, scalar: &Node) -> Vec<Rc<Node>> {
        if scalar.style != Style::Literal {
            return Vec::new();
        }
        let text = &self.files[scalar.at.file].text;
        let start = text[..scalar.at.start].trim_end_matches(' ').len();
        node::parse(text, Position { start, ..scalar.at }).unwrap_or_default()
    }

    /// As in `shop/values.yaml:12`.
    pub fn name_of(&self, at: Position) -> String {
        let file = &self.files[at.file];
        format!(
            "{}:{}",
            file.path.display(),
            file.text[..at.start].matches('\n').count() + 1
        )
    }
}

impl File {
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }
}

pub fn is_kustomization(path: &Path) -> bool {
    KUSTOMIZATION_NAMES.iter().any(|name| path.ends_with(name))
}

pub fn is_template(path: &Path) -> bool {
    path.iter().any(|part| part == "templates")
}

fn is_data(entry: &DirEntry) -> bool {
    let extension = entry.path().extension().unwrap_or_default();
    let is_named_so = ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known));
    (is_named_so || is_kustomization(entry.path()))
        && entry.file_type().is_some_and(|kind| kind.is_file())
}

/// None for a path that leaves the repository.
fn normalized(path: &Path) -> Option<PathBuf> {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::ParentDir => normal.pop().then_some(())?,
            Component::RootDir => normal.clear(),
            _ => {}
        }
    }
    Some(normal)
}
