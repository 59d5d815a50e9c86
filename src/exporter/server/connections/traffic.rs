//! The open connections, which of them gives way to a newcomer, and the count of refusals.

use std::collections::{HashMap, VecDeque};
use std::net::IpAddr;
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
    client: IpAddr,
    progress: Progress,
}

impl Traffic {
    /// At the limit, the address with the most connections gives one up, so that it can't keep a probe or a scrape out.
    pub fn add(&self, task: AbortHandle, client: IpAddr, progress: Progress) {
        let mut state = self.state();
        state.forget_closed();
        if state.open.len() >= MAX_CONNECTIONS {
            let position = state.most_expendable();
            state.close(position, Refusal::Connections);
        }
        state.open.push_back(Connection {
            task,
            client,
            progress,
        });
    }

    /// Closes the oldest stalled connection, which frees the slot of its reply. Returns whether there was one.
    pub fn close_stalled(&self) -> bool {
        let mut state = self.state();
        state.forget_closed();
        let is_stalled = |connection: &Connection| connection.progress.blocked_for() >= STALL;
        let Some(stalled) = state.open.iter().position(is_stalled) else {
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

    /// Of the address with the most, the oldest idle one, or else the oldest.
    fn most_expendable(&self) -> usize {
        let mut counts = HashMap::<IpAddr, usize>::new();
        for connection in &self.open {
            *counts.entry(connection.client).or_default() += 1;
        }
        let newest_first = self.open.iter().enumerate().rev();
        newest_first
            .max_by_key(|(_, each)| (counts.get(&each.client), each.progress.is_idle()))
            .map_or(0, |(position, _)| position)
    }

    fn close(&mut self, position: usize, reason: Refusal) {
        if let Some(connection) = self.open.remove(position) {
            connection.task.abort();
            self.health.count(reason);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_crowd_from_one_address_pushes_out_only_its_own() {
        let traffic = Traffic::default();
        let connect = |host: u8, progress: Progress| {
            let task = tokio::spawn(std::future::pending::<()>());
            traffic.add(task.abort_handle(), [10, 0, 0, host].into(), progress);
        };
        connect(1, Progress::default());
        for _ in 0..2 * MAX_CONNECTIONS {
            let has_asked = Progress::default();
            has_asked.note_request();
            connect(2, has_asked);
        }
        let open = &traffic.state().open;
        assert_eq!(
            (open.len(), open[0].client),
            (MAX_CONNECTIONS, [10, 0, 0, 1].into())
        );
    }
}
