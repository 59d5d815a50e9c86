//! Tells which cgroup a thread is reading, so that one whose read hangs can be left out by the others.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A cgroup's files take well under a millisecond.
const LONGEST_READ: Duration = Duration::from_secs(1);
/// If this many are stuck, the fault is the kernel's as a whole, and more threads would only join them.
const MAX_STUCK_THREADS: usize = 8;

/// What one thread is reading.
#[derive(Clone, Default)]
pub struct Activity(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// Counts the reads, which is cheaper than asking the clock for each.
    serial: u64,
    path: PathBuf,
    is_reading: bool,
    is_abandoned: bool,
}

/// Lives for as long as the read does.
pub struct ReadInProgress<'a>(&'a Activity);

/// The threads that were given up on, each with the serial number of the read that it is stuck in.
#[derive(Clone, Default)]
pub struct Hangs(Arc<Mutex<Vec<(Activity, u64)>>>);

/// Looks at one reading thread from another.
pub struct Watchdog {
    activity: Activity,
    hangs: Hangs,
    last_seen: Option<(u64, Instant)>,
}

impl Activity {
    pub fn begin(&self, path: &Path) -> ReadInProgress<'_> {
        let mut state = self.state();
        state.serial += 1;
        state.is_reading = true;
        path.clone_into(&mut state.path);
        ReadInProgress(self)
    }

    /// Whether another thread has taken this one's place.
    pub fn is_abandoned(&self) -> bool {
        self.state().is_abandoned
    }

    fn serial(&self) -> Option<u64> {
        let state = self.state();
        state.is_reading.then_some(state.serial)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for ReadInProgress<'_> {
    fn drop(&mut self) {
        self.0.state().is_reading = false;
    }
}

impl Hangs {
    pub fn contains(&self, path: &Path) -> bool {
        let stuck = self.still_stuck();
        stuck.iter().any(|(thread, _)| thread.state().path == path)
    }

    fn still_stuck(&self) -> MutexGuard<'_, Vec<(Activity, u64)>> {
        let mut stuck = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        stuck.retain(|(thread, serial)| thread.serial() == Some(*serial));
        stuck
    }
}

impl Watchdog {
    pub fn new(activity: Activity, hangs: Hangs) -> Self {
        Self {
            activity,
            hangs,
            last_seen: None,
        }
    }

    pub fn reading(&self) -> Option<PathBuf> {
        let state = self.activity.state();
        state.is_reading.then(|| state.path.clone())
    }

    /// Gives up on the thread if it has been in one read since an earlier call, for too long.
    /// Returns the cgroup, which other threads then skip until that read returns.
    pub fn abandon_if_stuck(&mut self) -> Option<PathBuf> {
        let serial = self.activity.serial()?;
        let since = match self.last_seen {
            Some((seen, since)) if seen == serial => since,
            _ => self.last_seen.insert((serial, Instant::now())).1,
        };
        let mut stuck = self.hangs.still_stuck();
        if since.elapsed() < LONGEST_READ || stuck.len() >= MAX_STUCK_THREADS {
            return None;
        }
        stuck.push((self.activity.clone(), serial));
        let mut state = self.activity.state();
        state.is_abandoned = true;
        Some(state.path.clone())
    }
}
