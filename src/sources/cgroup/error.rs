//! What can go wrong in reading cgroups.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

/// Why a folder can't be used as a memory hierarchy.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot read cgroups in {path} (--path.cgroup must be the host's /sys/fs/cgroup, or a copy): {cause}"
)]
pub struct TreeError {
    pub path: PathBuf,
    pub cause: TreeFault,
}

#[derive(Debug, thiserror::Error)]
pub enum TreeFault {
    #[error(transparent)]
    Unreadable(io::Error),
    #[error(
        "the memory controller is not in its cgroup.controllers. On a hybrid host give the directory above; \
         otherwise boot with cgroup_enable=memory"
    )]
    NoMemoryController,
    #[error("it has neither cgroup.controllers (v2) nor memory/memory.usage_in_bytes (v1)")]
    NotCgroups,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    /// The cgroup was removed, which is routine.
    #[error("the cgroup is gone")]
    Gone,
    /// The cause is in the operating system's words.
    #[error("cannot read {path}: {cause}")]
    Unreadable { path: PathBuf, cause: String },
    #[error("cannot parse {path}: {cause}")]
    Malformed { path: PathBuf, cause: ParseError },
    /// An earlier read of this cgroup has not returned.
    #[error("a read of {path} hangs: look for a hung task in the node's kernel log")]
    Hung { path: PathBuf },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("it is not text")]
    NotText,
    #[error("it has none of the keys of a memory.stat file")]
    NoKnownKey,
    #[error("{0:?} is not a key and a whole number")]
    Line(String),
    #[error("{0:?} is not a whole number")]
    Number(String),
}

impl ReadError {
    pub fn from_io(path: &Path, error: &io::Error) -> Self {
        // A file that was open when its cgroup went reads as ENODEV.
        let was_removed = Errno::from_io_error(error) == Some(Errno::NODEV);
        if was_removed || error.kind() == ErrorKind::NotFound {
            return Self::Gone;
        }
        Self::Unreadable {
            path: path.to_owned(),
            cause: error.to_string(),
        }
    }
}
