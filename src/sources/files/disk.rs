//! Finds and reads the files that a path stands for.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::error::{FileProblem, MAX_FILE_BYTES};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn is_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension == *known) && path.is_file()
}

/// As with kubectl, a directory stands for the manifests directly in it, by name.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>, FileProblem> {
    if is_standard_input(path) || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    if path.join("Chart.yaml").exists() {
        return Err(FileProblem::HelmChart);
    }
    if path.join("kustomization.yaml").exists() || path.join("kustomization.yml").exists() {
        return Err(FileProblem::Kustomization);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.push(entry?.path());
    }
    files.retain(|file| is_manifest(file));
    files.sort();
    if files.is_empty() {
        return Err(FileProblem::NoManifests);
    }
    Ok(files)
}

pub fn read(path: &Path) -> Result<Vec<u8>, FileProblem> {
    if is_standard_input(path) {
        return read_within_limit(io::stdin());
    }
    let file = File::open(path)?;
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(FileProblem::TooLarge);
    }
    read_within_limit(file)
}

fn read_within_limit(source: impl Read) -> Result<Vec<u8>, FileProblem> {
    let mut bytes = Vec::new();
    let length = source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if length as u64 > MAX_FILE_BYTES {
        return Err(FileProblem::TooLarge);
    }
    Ok(bytes)
}
