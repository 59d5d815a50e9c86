//! The open connections, which of them gives way to a newcomer, and the count of refusals.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::task::AbortHandle;

use super::progress::Progress;
use crate::exporter::metrics::web::{Refusal, WebHealth};

const MAX_CONNECTIONS: usize = 256;
/// A client whose socket has taken nothing for this long counts as stalled.
pub const STALL: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Traffic(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The oldest first.
    open: VecDeque<Connection>,
    health: WebHealth,
}

struct Connection {
    task: AbortHandle,
    progress: Progress,
}

impl Traffic {
    /// At the limit the oldest idle connection gives way, so that idle ones can never keep a probe or a scrape out.
    pub fn add(&self, task: AbortHandle, progress: Progress) {
        let mut state = self.state();
        state.forget_closed();
        if state.open.len() >= MAX_CONNECTIONS {
            let idle = state.oldest(Progress::is_idle);
            state.close(idle.unwrap_or(0), Refusal::Connections);
        }
        state.open.push_back(Connection { task, progress });
    }

    /// Closes the oldest stalled connection, which frees the slot of its reply. Returns whether there was one.
    pub fn close_stalled(&self) -> bool {
        let mut state = self.state();
        state.forget_closed();
        let Some(stalled) = state.oldest(|progress| progress.blocked_for() >= STALL) else {
            return false;
        };
        state.close(stalled, Refusal::Stalled);
        true
    }

    pub fn close_idle(&self) {
        for connection in &self.state().open {
            if connection.progress.is_idle() {
                connection.task.abort();
            }
        }
    }

    pub fn count(&self, refusal: Refusal) {
        self.state().health.count(refusal);
    }

    pub fn set_config_valid(&self, is_valid: bool) {
        self.state().health.is_config_valid = Some(is_valid);
    }

    pub fn health(&self) -> WebHealth {
        self.state().health
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn forget_closed(&mut self) {
        self.open
            .retain(|connection| !connection.task.is_finished());
    }

    fn oldest(&self, is_wanted: fn(&Progress) -> bool) -> Option<usize> {
        self.open
            .iter()
            .position(|connection| is_wanted(&connection.progress))
    }

    fn close(&mut self, position: usize, reason: Refusal) {
        if let Some(connection) = self.open.remove(position) {
            connection.task.abort();
            self.health.count(reason);
        }
    }
}
