//! The thread that reads cgroups for the exporter's requests.
//!
//! Requests that are waiting when a survey starts share it, so each gets figures read after it arrived.
//! If a read hangs, another thread takes over, and leaves that cgroup out until the read returns.

use std::io;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::error::SurveyTimeout;
use super::local::NodeReader;
use super::shared::Shared;
use crate::memory::node::NodeReport;
use crate::memory::oom::recorder::Detail;
use crate::sources::cgroup::error::ReadError;
use crate::sources::cgroup::hangs::Watchdog;

/// Reached only while reads hang.
const MAX_WAITING: usize = 1024;
const WATCHDOG_PERIOD: Duration = Duration::from_millis(100);

pub struct Reader {
    state: Shared<State>,
    errors: Shared<ErrorCounts>,
}

struct State {
    /// Each thread gets a copy.
    node_reader: NodeReader,
    thread: Thread,
    /// How many threads there have been before this one.
    generation: u64,
}

struct Thread {
    requests: mpsc::SyncSender<Request>,
    watchdog: Watchdog,
}

struct Request {
    detail: Detail,
    reply: oneshot::Sender<Arc<Snapshot>>,
}

pub struct Snapshot {
    pub report: NodeReport,
    pub time: Timestamp,
    pub duration: Duration,
    /// False if the time ran out, so that there are no figures.
    pub is_complete: bool,
    pub errors: ErrorCounts,
}

/// Since the start.
#[derive(Clone, Copy, Default)]
pub struct ErrorCounts {
    pub parse: u64,
    pub read: u64,
    pub timeout: u64,
}

impl Reader {
    pub fn start(node_reader: NodeReader) -> io::Result<Self> {
        let errors = Shared::default();
        let state = State {
            thread: Thread::spawn(&node_reader, &errors)?,
            node_reader,
            generation: 0,
        };
        Ok(Self {
            state: Shared::new(state),
            errors,
        })
    }

    pub async fn read(
        &self,
        patience: Duration,
        detail: Detail,
    ) -> Result<Arc<Snapshot>, SurveyTimeout> {
        if let Ok(Some(snapshot)) = timeout(patience, self.survey(detail)).await {
            return Ok(snapshot);
        }
        self.errors.lock().timeout += 1;
        let reading = self.state.lock().thread.watchdog.reading();
        let error = SurveyTimeout { patience, reading };
        tracing::warn!(%error, "gave up on a scrape");
        Err(error)
    }

    /// What is left to serve after a timeout: the exporter's health, and what the recorder has counted.
    pub fn without_figures(&self, timeout: &SurveyTimeout) -> Snapshot {
        let report = self.state.lock().node_reader.without_figures();
        Snapshot {
            report,
            time: Timestamp::now(),
            duration: timeout.patience,
            is_complete: false,
            errors: *self.errors.lock(),
        }
    }

    /// None if too many are waiting.
    async fn survey(&self, detail: Detail) -> Option<Arc<Snapshot>> {
        loop {
            let (reply, mut answer) = oneshot::channel();
            let asked = self.send(Request { detail, reply })?;
            while self.generation_after_a_check() == asked {
                if let Ok(snapshot) = timeout(WATCHDOG_PERIOD, &mut answer).await {
                    return snapshot.ok();
                }
            }
        }
    }

    /// Returns the generation of the thread that has it.
    fn send(&self, request: Request) -> Option<u64> {
        let state = self.state.lock();
        state.thread.requests.try_send(request).ok()?;
        Some(state.generation)
    }

    fn generation_after_a_check(&self) -> u64 {
        let mut state = self.state.lock();
        if state.thread.watchdog.abandon_if_stuck().is_some() {
            match Thread::spawn(&state.node_reader, &self.errors) {
                Ok(thread) => (state.thread, state.generation) = (thread, state.generation + 1),
                Err(error) => tracing::error!(%error, "cannot start a thread to read cgroups"),
            }
        }
        state.generation
    }
}

impl Thread {
    fn spawn(node_reader: &NodeReader, errors: &Shared<ErrorCounts>) -> io::Result<Self> {
        let (node_reader, errors) = (node_reader.for_another_thread(), errors.clone());
        let watchdog = node_reader.tree.watchdog();
        let (requests, waiting) = mpsc::sync_channel(MAX_WAITING);
        thread::Builder::new()
            .name("cgroups".to_owned())
            .spawn(move || answer(node_reader, &waiting, &errors))?;
        Ok(Self { requests, watchdog })
    }
}

impl ErrorCounts {
    fn add(&mut self, errors: &[ReadError]) -> Self {
        for error in errors {
            match error {
                ReadError::Malformed { .. } => self.parse += 1,
                ReadError::Hung { .. } => self.timeout += 1,
                ReadError::Unreadable { .. } | ReadError::Gone => self.read += 1,
            }
        }
        *self
    }
}

/// Ends when the reader lets go of the other end of `waiting`.
fn answer(
    mut node_reader: NodeReader,
    waiting: &mpsc::Receiver<Request>,
    counts: &Shared<ErrorCounts>,
) {
    let mut logged = None;
    while let Ok(first) = waiting.recv() {
        let requests: Vec<Request> = [first].into_iter().chain(waiting.try_iter()).collect();
        let detail = requests.iter().map(|request| request.detail).max();
        let started = Instant::now();
        let survey = node_reader.survey_in(detail.unwrap_or(Detail::Scrape));
        let errors = counts.lock().add(&survey.errors);
        // Once for each change, not once for each scrape.
        if let Some(error) = survey.errors.first()
            && logged.as_ref() != Some(error)
        {
            let cgroups = survey.errors.len();
            tracing::warn!(%error, cgroups, "left out the cgroups that can't be read");
        }
        logged = survey.errors.into_iter().next();

        let snapshot = Arc::new(Snapshot {
            report: survey.report,
            time: survey.time,
            duration: started.elapsed(),
            is_complete: true,
            errors,
        });
        for request in requests {
            // A request that has given up needs no reply.
            let _ = request.reply.send(Arc::clone(&snapshot));
        }
    }
}
