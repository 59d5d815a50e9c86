//! The memory hierarchy as directories and files, on disk or built into the binary.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{Mode, OFlags};

use super::stat::Version;

/// Far above any real file but `cgroup.procs`, of which only the start matters.
const MAX_FILE_BYTES: u64 = 64 << 10;

pub struct Tree {
    pub version: Version,
    /// The top of the memory hierarchy. Cgroups are named by their path from here.
    pub root: PathBuf,
    pub last_opened: LastOpened,
    recording: Option<&'static include_dir::Dir<'static>>,
}

/// The cgroup that is being read, so that another thread can name it if the read hangs.
#[derive(Clone, Default)]
pub struct LastOpened(Arc<Mutex<PathBuf>>);

impl LastOpened {
    pub fn path(&self) -> PathBuf {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, path: PathBuf) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = path;
    }
}

/// One open cgroup. Reading through one handle means that a path is resolved once, not once per file.
pub enum Directory {
    Disk(OwnedFd),
    Recorded(&'static include_dir::Dir<'static>),
}

impl Tree {
    pub fn on_disk(path: &Path) -> Result<Self> {
        let (root, version) = detect(path).with_context(|| {
            format!(
                "cannot read cgroups in {} (--path.cgroup must be the host's /sys/fs/cgroup, or a copy)",
                path.display()
            )
        })?;
        Ok(Self { version, root, last_opened: LastOpened::default(), recording: None })
    }

    pub fn recorded(version: Version, recording: &'static include_dir::Dir<'static>) -> Self {
        Self { version, root: PathBuf::new(), last_opened: LastOpened::default(), recording: Some(recording) }
    }

    /// Whether cgroup v2 is mounted too, without the memory controller.
    pub fn is_hybrid(&self) -> bool {
        self.version == Version::V1 && self.root.with_file_name("unified").exists()
    }

    pub fn open(&self, cgroup: &Path) -> io::Result<Directory> {
        match self.recording {
            Some(top) => recorded(top, cgroup).map(Directory::Recorded),
            None => {
                let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
                let path = self.root.join(cgroup);
                self.last_opened.set(path.clone());
                Ok(Directory::Disk(rustix::fs::open(path, flags, Mode::empty())?))
            }
        }
    }

    pub fn children(&self, cgroup: &Path) -> io::Result<Vec<String>> {
        if let Some(top) = self.recording {
            let names = recorded(top, cgroup)?.dirs().filter_map(|child| child.path().file_name()?.to_str());
            return Ok(names.map(str::to_owned).collect());
        }
        let entries = fs::read_dir(self.root.join(cgroup))?.flatten();
        let directories = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        Ok(directories.filter_map(|entry| entry.file_name().into_string().ok()).collect())
    }
}

impl Directory {
    /// Replaces what is in `buffer`.
    pub fn read(&self, file: &str, buffer: &mut String) -> io::Result<()> {
        buffer.clear();
        match self {
            Self::Disk(directory) => {
                let file = rustix::fs::openat(directory, file, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
                File::from(file).take(MAX_FILE_BYTES).read_to_string(buffer)?
            }
            Self::Recorded(directory) => directory
                .get_file(directory.path().join(file))
                .ok_or(ErrorKind::NotFound)?
                .contents()
                .read_to_string(buffer)?,
        };
        Ok(())
    }
}

fn recorded(top: &'static include_dir::Dir<'static>, cgroup: &Path) -> io::Result<&'static include_dir::Dir<'static>> {
    if cgroup.as_os_str().is_empty() { Ok(top) } else { Ok(top.get_dir(cgroup).ok_or(ErrorKind::NotFound)?) }
}

/// A hybrid host has the memory controller on v1, so its `unified` directory plays no part.
fn detect(path: &Path) -> Result<(PathBuf, Version)> {
    fs::read_dir(path)?;
    for root in [path.join("memory"), path.to_owned()] {
        if root.join("memory.usage_in_bytes").exists() {
            return Ok((root, Version::V1));
        }
    }
    if let Ok(controllers) = fs::read_to_string(path.join("cgroup.controllers")) {
        ensure!(
            controllers.split_whitespace().any(|controller| controller == "memory"),
            "the memory controller is not in its cgroup.controllers. On a hybrid host give the directory above; \
             otherwise boot with cgroup_enable=memory"
        );
    } else if !path.join("memory.current").exists() {
        bail!("it has neither cgroup.controllers (v2) nor memory/memory.usage_in_bytes (v1)");
    }
    Ok((path.to_owned(), Version::V2))
}
