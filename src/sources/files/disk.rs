//! Finds and reads the files that a path stands for.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::error::{FileError, MAX_FILE_BYTES};
use crate::model::secrets::shown_path;

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn name_of(path: &Path) -> String {
    if is_standard_input(path) {
        return "standard input".to_owned();
    }
    shown_path(path)
}

pub fn is_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS.iter().any(|known| extension == *known) && path.is_file()
}

/// As with kubectl, a directory stands for the manifests directly in it, by name.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>, FileError> {
    if is_standard_input(path) || !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    if path.join("Chart.yaml").exists() {
        return Err(FileError::HelmChart(name_of(path)));
    }
    if path.join("kustomization.yaml").exists() || path.join("kustomization.yml").exists() {
        return Err(FileError::Kustomization(name_of(path)));
    }
    let unreadable = |cause| FileError::Unreadable(name_of(path), cause);
    let mut files = Vec::new();
    for entry in fs::read_dir(path).map_err(unreadable)? {
        files.push(entry.map_err(unreadable)?.path());
    }
    files.retain(|file| is_manifest(file));
    files.sort();
    if files.is_empty() {
        return Err(FileError::NoManifests(name_of(path)));
    }
    Ok(files)
}

pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    let unreadable = |cause| FileError::Unreadable(name_of(path), cause);
    let source: Box<dyn Read> = if is_standard_input(path) {
        Box::new(io::stdin())
    } else if fs::metadata(path).map_err(unreadable)?.len() > MAX_FILE_BYTES {
        return Err(FileError::TooLarge(name_of(path)));
    } else {
        Box::new(File::open(path).map_err(unreadable)?)
    };
    let mut bytes = Vec::new();
    let read = source.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes);
    if read.map_err(unreadable)? as u64 > MAX_FILE_BYTES {
        return Err(FileError::TooLarge(name_of(path)));
    }
    Ok(bytes)
}
