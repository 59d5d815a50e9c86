//! The kernel's notices that a cgroup has reached its limit, had an OOM kill or got a child.
//!
//! They come through inotify, so any number of cgroups takes one descriptor. Cgroup v1 sends none for limits and
//! kills. There, and where a watch can't be set, the rounds read the counters instead.

use std::os::fd::OwnedFd;
use std::path::Path;
use std::rc::Rc;
use std::thread;
use std::time::Duration;

use super::tree::{Backing, Tree};
use crate::model::cgroup::Version;

/// The id of the notice that says that others were lost.
const OVERFLOW: i32 = -1;

pub struct Notices(Option<Rc<OwnedFd>>);

/// Ends when it is dropped. The kernel doesn't end a watch on a cgroup that is removed.
pub struct Watch {
    queue: Rc<OwnedFd>,
    id: i32,
}

/// The watches that have had a notice.
#[derive(Default)]
pub struct Fired(Vec<i32>);

#[derive(Clone, Copy)]
enum Change {
    Content,
    Children,
}

impl Notices {
    pub fn for_tree(tree: &Tree) -> Self {
        match tree.backing {
            Backing::BuiltIn(_) => Self(None),
            Backing::Kernel { .. } | Backing::Copy => Self(system::queue().map(Rc::new)),
        }
    }

    pub fn watch_events(&self, tree: &Tree, cgroup: &Path) -> Option<Watch> {
        if tree.version == Version::V1 {
            return None;
        }
        let file = tree.root.join(cgroup).join("memory.events");
        self.watch(&file, Change::Content)
    }

    pub fn watch_children(&self, tree: &Tree, cgroup: &Path) -> Option<Watch> {
        self.watch(&tree.root.join(cgroup), Change::Children)
    }

    fn watch(&self, path: &Path, change: Change) -> Option<Watch> {
        let queue = Rc::clone(self.0.as_ref()?);
        let id = system::add(&queue, path, change)?;
        Some(Watch { queue, id })
    }

    /// Returns at the first notice, or with none after `patience`.
    pub fn wait(&self, patience: Duration) -> Fired {
        let Some(queue) = &self.0 else {
            thread::sleep(patience);
            return Fired::default();
        };
        Fired(system::wait(queue, patience))
    }
}

impl Fired {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn includes(&self, watch: Option<&Watch>) -> bool {
        watch.is_some_and(|watch| self.0.contains(&watch.id) || self.0.contains(&OVERFLOW))
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        system::remove(&self.queue, self.id);
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::mem::MaybeUninit;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    use super::{Change, Duration, OwnedFd, Path};

    /// Enough for every watch on a large node to fire once.
    const MAX_NOTICES_AT_ONCE: usize = 4096;

    pub fn queue() -> Option<OwnedFd> {
        inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()
    }

    pub fn add(queue: &OwnedFd, path: &Path, change: Change) -> Option<i32> {
        let flags = match change {
            Change::Content => WatchFlags::MODIFY,
            Change::Children => WatchFlags::CREATE | WatchFlags::DELETE,
        };
        inotify::add_watch(queue, path, flags).ok()
    }

    pub fn remove(queue: &OwnedFd, id: i32) {
        // It fails only if the watch has ended already.
        let _ = inotify::remove_watch(queue, id);
    }

    pub fn wait(queue: &OwnedFd, patience: Duration) -> Vec<i32> {
        let timeout = Timespec::try_from(patience).unwrap_or_default();
        let mut ids = Vec::new();
        if poll(&mut [PollFd::new(queue, PollFlags::IN)], Some(&timeout)) != Ok(1) {
            return ids;
        }
        let mut buffer = [MaybeUninit::uninit(); 2048];
        let mut reader = inotify::Reader::new(queue, &mut buffer);
        while ids.len() < MAX_NOTICES_AT_ONCE
            && let Ok(notice) = reader.next()
        {
            ids.push(notice.wd());
        }
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}

/// Other systems read only copies of cgroups.
#[cfg(not(target_os = "linux"))]
mod system {
    use super::{Change, Duration, OwnedFd, Path};

    pub fn queue() -> Option<OwnedFd> {
        None
    }

    pub fn add(_: &OwnedFd, _: &Path, _: Change) -> Option<i32> {
        None
    }

    pub fn remove(_: &OwnedFd, _: i32) {}

    pub fn wait(_: &OwnedFd, _: Duration) -> Vec<i32> {
        Vec::new()
    }
}
