//! Reads one cgroup's usage as cheaply as it can be done, to tell whether it has moved, and then what it consists of.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rustix::process::{Resource, getrlimit};

use super::error::ReadError;
use super::read::{Cgroup, MAX_FILE_BYTES};
use super::stat;
use super::tree::{Backing, Tree};
use crate::model::cgroup::Stat;
use crate::model::units::Bytes;

/// For connections, and for the files that scrapes keep open.
const RESERVED_DESCRIPTORS: u64 = 896;
/// Each open file pins a page of the kernel's, which is charged to the exporter. To open one anew costs several reads.
const MAX_OPEN_FILES: u64 = 2048;

/// Hands out gauges, and lets only so many of them keep their file open.
pub struct Gauges {
    capacity: usize,
    /// Each gauge with an open file holds a clone, so the count of references is the count of files.
    ticket: Rc<()>,
}

pub struct Gauge {
    /// From the root of the file system.
    cgroup: PathBuf,
    kept: Option<(File, Rc<()>)>,
}

impl Gauges {
    pub fn for_tree(tree: &Tree) -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let spare = descriptors.saturating_sub(RESERVED_DESCRIPTORS);
        let capacity = match tree.backing {
            Backing::Kernel { .. } => spare.min(MAX_OPEN_FILES) as usize,
            Backing::Copy | Backing::BuiltIn(_) => 0,
        };
        Self {
            capacity,
            ticket: Rc::default(),
        }
    }

    pub fn gauge(&self, tree: &Tree, cgroup: &Path) -> Gauge {
        let cgroup = tree.root.join(cgroup);
        let mut kept = None;
        if Rc::strong_count(&self.ticket) <= self.capacity
            && let Ok(file) = File::open(cgroup.join(tree.usage_file()))
        {
            kept = Some((file, Rc::clone(&self.ticket)));
        }
        Gauge { cgroup, kept }
    }
}

impl Gauge {
    /// As `Cgroup::open` takes it.
    pub fn cgroup(&self, tree: &Tree) -> &Path {
        self.cgroup.strip_prefix(&tree.root).unwrap_or(&self.cgroup)
    }

    /// None if it can't be read, for whatever reason: reading the whole cgroup then tells which.
    pub fn read(&self, tree: &Tree) -> Option<Bytes> {
        if let Backing::BuiltIn(_) = tree.backing {
            return Some(self.open(tree).ok()?.usage().ok()?.bytes);
        }
        let _reading = tree.begin_reading(&self.cgroup).ok()?;
        let mut buffer = [0; 24];
        let text = match &self.kept {
            Some((file, _)) => text_of(file, &mut buffer),
            None => text_of(&self.open_file(tree.usage_file())?, &mut buffer),
        };
        stat::size(text?).ok()
    }

    /// None as for `read`.
    pub fn stat(&self, tree: &Tree) -> Option<Stat> {
        let _reading = tree.begin_reading(&self.cgroup).ok()?;
        let mut buffer = [0; MAX_FILE_BYTES];
        let text = text_of(&self.open_file("memory.stat")?, &mut buffer)?;
        stat::memory_stat(text, tree.version).ok()
    }

    fn open_file(&self, name: &str) -> Option<File> {
        File::open(self.cgroup.join(name)).ok()
    }

    pub fn open<'a>(&'a self, tree: &'a Tree) -> Result<Cgroup<'a>, ReadError> {
        Cgroup::open(tree, self.cgroup(tree))
    }
}

fn text_of<'a>(file: &File, buffer: &'a mut [u8]) -> Option<&'a str> {
    let length = file.read_at(buffer, 0).ok()?;
    str::from_utf8(&buffer[..length]).ok()
}
