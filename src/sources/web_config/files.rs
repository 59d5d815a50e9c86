//! Reads a configuration's files, and tells later whether any has changed.

use std::fs;
use std::path::{Path, PathBuf};

use super::error::{Fault, MAX_FILE_BYTES};

pub struct ConfigFiles {
    /// Relative paths start here.
    folder: PathBuf,
    /// None for a file that couldn't be read.
    seen: Vec<(PathBuf, Option<Vec<u8>>)>,
}

impl ConfigFiles {
    pub fn beside(config: &Path) -> Self {
        Self {
            folder: config.parent().map(Path::to_owned).unwrap_or_default(),
            seen: Vec::new(),
        }
    }

    pub fn text(&mut self, path: &Path) -> Result<String, Fault> {
        let bytes = read(path);
        self.seen
            .push((path.to_owned(), bytes.as_ref().ok().cloned()));
        // Editors on Windows add a byte order mark, and PowerShell writes UTF-16.
        Ok(encoding_rs::UTF_8.decode(&bytes?).0.into_owned())
    }

    /// The text of a file that the configuration names.
    pub fn named(&mut self, path: &Path) -> Result<String, Fault> {
        self.text(&self.folder.join(path))
    }

    /// By their contents, since a modification time can stay the same through a change.
    pub fn have_changed(&self) -> bool {
        self.seen
            .iter()
            .any(|(path, bytes)| read(path).ok() != *bytes)
    }
}

fn read(path: &Path) -> Result<Vec<u8>, Fault> {
    let unreadable = |cause| Fault::Unreadable {
        path: path.to_owned(),
        cause,
    };
    let metadata = fs::metadata(path).map_err(unreadable)?;
    // A pipe would be empty the second time, or block.
    if !metadata.is_file() {
        return Err(Fault::NotAFile(path.to_owned()));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(Fault::TooLarge(path.to_owned()));
    }
    fs::read(path).map_err(unreadable)
}
