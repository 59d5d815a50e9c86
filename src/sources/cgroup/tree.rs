//! The memory hierarchy as directories and files, on disk or built into the binary.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use include_dir::Dir;

use super::directory::{self, KeptFiles};
use super::error::{ReadError, TreeError, TreeFault};
use super::hangs::{Activity, Hangs, ReadInProgress, Watchdog};
use super::kernel;
use crate::model::cgroup::Version;

/// The magic numbers of cgroup v1 and v2.
const CGROUP_FILESYSTEMS: [u64; 2] = [0x27_e0eb, 0x6367_7270];

/// One thread's way into the hierarchy.
pub struct Tree {
    pub version: Version,
    /// The top of the memory hierarchy. Cgroups are named by their path from here.
    pub root: PathBuf,
    pub(super) backing: Backing,
    kept: KeptFiles,
    activity: Activity,
    hangs: Hangs,
}

#[derive(Clone, Copy)]
pub(super) enum Backing {
    Kernel {
        has_swap: bool,
    },
    /// Ordinary files, which can be replaced while the old ones still read.
    Copy,
    BuiltIn(&'static Dir<'static>),
}

pub enum Directory<'a> {
    Disk {
        files: directory::Directory<'a>,
        _reading: ReadInProgress<'a>,
    },
    BuiltIn(&'static Dir<'static>),
}

impl Tree {
    pub fn on_disk(path: &Path) -> Result<Self, TreeError> {
        let (root, version) = detect(path).map_err(|cause| TreeError {
            path: path.to_owned(),
            cause,
        })?;
        let is_live = rustix::fs::statfs(&root)
            .is_ok_and(|found| CGROUP_FILESYSTEMS.contains(&(found.f_type as u64)));
        let backing = if is_live {
            Backing::Kernel {
                has_swap: kernel::has_swap(),
            }
        } else {
            Backing::Copy
        };
        Ok(Self::new(version, root, backing))
    }

    pub fn recorded(version: Version, recording: &'static Dir<'static>) -> Self {
        Self::new(version, PathBuf::new(), Backing::BuiltIn(recording))
    }

    fn new(version: Version, root: PathBuf, backing: Backing) -> Self {
        Self {
            version,
            root,
            backing,
            kept: KeptFiles::new(matches!(backing, Backing::Kernel { .. })),
            activity: Activity::default(),
            hangs: Hangs::default(),
        }
    }

    /// For another thread. The two share only their knowledge of reads that hang.
    pub fn for_another_thread(&self) -> Self {
        Self {
            hangs: self.hangs.clone(),
            ..Self::new(self.version, self.root.clone(), self.backing)
        }
    }

    pub fn keeping_no_files(self) -> Self {
        Self {
            kept: KeptFiles::new(false),
            ..self
        }
    }

    pub fn watchdog(&self) -> Watchdog {
        Watchdog::new(self.activity.clone(), self.hangs.clone())
    }

    /// Whether the watchdog has given up on this thread.
    pub fn is_abandoned(&self) -> bool {
        self.activity.is_abandoned()
    }

    /// Whether cgroup v2 is mounted too, without the memory controller.
    pub fn is_hybrid(&self) -> bool {
        self.version == Version::V1 && self.root.with_file_name("unified").exists()
    }

    pub fn open(&self, cgroup: &Path) -> Result<Directory<'_>, ReadError> {
        if let Backing::BuiltIn(top) = self.backing {
            return built_in(top, cgroup).map(Directory::BuiltIn);
        }
        let path = self.root.join(cgroup);
        Ok(Directory::Disk {
            _reading: self.begin_reading(&path)?,
            files: self.kept.open(path),
        })
    }

    pub fn end_survey(&self) {
        self.kept.end_survey();
    }

    pub fn children(&self, cgroup: &Path) -> Result<Vec<String>, ReadError> {
        if let Backing::BuiltIn(top) = self.backing {
            let children = built_in(top, cgroup)?.dirs();
            let names = children.filter_map(|child| child.path().file_name()?.to_str());
            return Ok(names.map(str::to_owned).collect());
        }
        // A cgroup whose files hang can still be listed, and its children read.
        let path = self.root.join(cgroup);
        let entries = fs::read_dir(&path).map_err(|error| ReadError::from_io(&path, &error))?;
        Ok(entries
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect())
    }

    /// `path` is the cgroup's, from the root of the file system.
    pub(super) fn begin_reading(&self, path: &Path) -> Result<ReadInProgress<'_>, ReadError> {
        if self.hangs.contains(path) {
            return Err(ReadError::Hung {
                path: path.to_owned(),
            });
        }
        Ok(self.activity.begin(path))
    }

    pub(super) fn by_version(&self, v1: &'static str, v2: &'static str) -> &'static str {
        match self.version {
            Version::V1 => v1,
            Version::V2 => v2,
        }
    }

    pub(super) fn usage_file(&self) -> &'static str {
        self.by_version("memory.usage_in_bytes", "memory.current")
    }
}

impl Directory<'_> {
    /// Returns the length of the text, which is cut to the buffer's.
    pub fn read(&mut self, file: &'static str, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Disk { files, .. } => files.read(file, buffer),
            Self::BuiltIn(directory) => {
                let found = directory.get_file(directory.path().join(file));
                found.ok_or(ErrorKind::NotFound)?.contents().read(buffer)
            }
        }
    }
}

fn built_in(top: &'static Dir<'static>, cgroup: &Path) -> Result<&'static Dir<'static>, ReadError> {
    if cgroup.as_os_str().is_empty() {
        return Ok(top);
    }
    top.get_dir(cgroup).ok_or(ReadError::Gone)
}

/// A hybrid host has the memory controller on v1, so its `unified` directory plays no part.
fn detect(path: &Path) -> Result<(PathBuf, Version), TreeFault> {
    fs::read_dir(path).map_err(TreeFault::Unreadable)?;
    for root in [path.join("memory"), path.to_owned()] {
        if root.join("memory.usage_in_bytes").exists() {
            return Ok((root, Version::V1));
        }
    }
    match fs::read_to_string(path.join("cgroup.controllers")) {
        Ok(names) if !names.split_whitespace().any(|name| name == "memory") => {
            Err(TreeFault::NoMemoryController)
        }
        Err(_) if !path.join("memory.current").exists() => Err(TreeFault::NotCgroups),
        Ok(_) | Err(_) => Ok((path.to_owned(), Version::V2)),
    }
}
