//! Keeps a copy of some objects current: list once, then watch.
//!
//! The watcher in `kube::runtime` is not used because it says nothing when a broken watch recovers, which the health
//! metrics need to know, and because one object that it can't decode stops it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::api::{Api, warn_of};
use super::decode::Undecodable;
use super::error::{ApiError, Cause};
use super::events::{self, Change, Event};
use super::object::Object;
use super::query::Query;
use super::reply::Reply;
use crate::model::meta::Key;

/// The API server sends a bookmark every minute, so a watch this quiet has probably lost its connection.
const LONGEST_SILENCE: Duration = Duration::from_secs(150);
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A restart of the API server expires every node's watch at once, so their lists are spread over this long.
const RELIST_JITTER: Duration = Duration::from_secs(5);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(300);
const MAX_DELETED: usize = 32;

#[derive(Clone)]
pub struct Watched<T>(Arc<Mutex<State<T>>>);

struct State<T> {
    /// None until the first list is in.
    store: Option<Store<T>>,
    health: Health,
}

struct Store<T> {
    objects: BTreeMap<Key, Arc<T>>,
    undecodable: BTreeMap<Key, Undecodable>,
    /// The last few that were deleted, the oldest first.
    deleted: Vec<Arc<T>>,
}

#[derive(Clone, Debug)]
pub struct Health {
    pub resource: String,
    pub down_since: Option<Instant>,
    /// Lists and watches that failed, by reason.
    pub errors: BTreeMap<&'static str, u64>,
    /// How many objects are left out now.
    pub undecodable: usize,
}

impl<T: Object> Watched<T> {
    pub fn start(api: Api, query: Query) -> Self {
        let reasons = ["forbidden", "other", "unauthorized", "unreachable"];
        let health = Health {
            resource: query.resource.plural.clone(),
            down_since: Some(Instant::now()),
            errors: reasons.map(|reason| (reason, 0)).into(),
            undecodable: 0,
        };
        let state = State {
            store: None,
            health,
        };
        let watched = Self(Arc::new(Mutex::new(state)));
        let reflector = Reflector {
            watched: watched.clone(),
            api,
            query,
            version: None,
            must_list: true,
        };
        tokio::spawn(reflector.run());
        watched
    }

    /// By namespace and name. None until the first list is in.
    pub fn objects(&self) -> Option<Vec<Arc<T>>> {
        let state = self.state();
        Some(state.store.as_ref()?.objects.values().cloned().collect())
    }

    /// The last state of objects that are gone, for a reader who may have missed it. Each is given once.
    pub fn take_deleted(&self, is_wanted: impl Fn(&T) -> bool) -> Vec<Arc<T>> {
        match &mut self.state().store {
            Some(store) => store.deleted.extract_if(.., |it| is_wanted(it)).collect(),
            None => Vec::new(),
        }
    }

    /// The objects that `objects` leaves out.
    pub fn undecodable(&self) -> Vec<Undecodable> {
        match &self.state().store {
            Some(store) => store.undecodable.values().cloned().collect(),
            None => Vec::new(),
        }
    }

    pub async fn first_list(&self) -> Vec<Arc<T>> {
        loop {
            match self.objects() {
                Some(objects) => return objects,
                None => sleep(Duration::from_millis(250)).await,
            }
        }
    }

    pub fn is_listed(&self) -> bool {
        self.state().store.is_some()
    }

    pub fn health(&self) -> Health {
        Health {
            undecodable: self.undecodable().len(),
            ..self.state().health.clone()
        }
    }

    fn same_as(&self, object: &T) -> Option<Arc<T>> {
        let known = Arc::clone(self.state().store.as_ref()?.objects.get(&object.key())?);
        (known.resource_version() == object.resource_version()).then_some(known)
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Object> Store<T> {
    fn apply(&mut self, object: Result<T, Undecodable>, query: &Query) {
        match object {
            Ok(object) => {
                let key = object.key();
                self.undecodable.remove(&key);
                self.objects.insert(key, Arc::new(object));
            }
            Err(undecodable) => {
                let key = (undecodable.namespace.clone(), undecodable.name.clone());
                // Its status may change every few seconds, and one line in the log is enough.
                if !self.undecodable.contains_key(&key) {
                    warn_of(&query.resource, &undecodable);
                }
                self.objects.remove(&key);
                self.undecodable.insert(key, undecodable);
            }
        }
    }

    fn delete(&mut self, key: &Key) {
        if self.deleted.len() == MAX_DELETED {
            self.deleted.remove(0);
        }
        self.deleted.extend(self.objects.remove(key));
        self.undecodable.remove(key);
    }
}

/// The task that fills a `Watched`, named after its model in client-go.
struct Reflector<T> {
    watched: Watched<T>,
    api: Api,
    query: Query,
    /// The last resource version seen.
    version: Option<String>,
    must_list: bool,
}

impl<T: Object> Reflector<T> {
    async fn run(mut self) {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(SHORTEST_PAUSE)
            .with_max_delay(LONGEST_PAUSE)
            .with_jitter()
            .without_max_times();
        let mut pauses = backoff.build();
        loop {
            let (started, resumed) = (Instant::now(), !self.must_list);
            let outcome = self.list_and_watch().await;
            let was_steady = self.is_up() && started.elapsed() > LONGEST_PAUSE;
            if was_steady {
                pauses = backoff.build();
            }
            match outcome {
                Ok(()) => sleep_until(started + SHORTEST_PAUSE).await,
                // Routine, unless it comes right after a list.
                Err(error) if error.cause == Cause::Expired && (resumed || was_steady) => {
                    tracing::info!(resource = %self.query.resource, "the watch expired; listing again");
                    self.mark_down();
                    self.must_list = true;
                    sleep(RELIST_JITTER.mul_f64(fastrand::f64())).await;
                }
                Err(error) => {
                    self.record(&error);
                    let pause = pauses.next().unwrap_or(LONGEST_PAUSE);
                    sleep(pause + asked_to_wait(&error)).await;
                }
            }
        }
    }

    /// Returns when the watch ends.
    async fn list_and_watch(&mut self) -> Result<(), ApiError> {
        if self.must_list {
            self.list().await?;
        }
        let version = self.version.as_deref().unwrap_or_default();
        let reply = self.api.watch(&self.query, version).await?;
        if self.watched.state().health.down_since.take().is_some() {
            tracing::info!(resource = %self.query.resource, "watching");
        }
        self.follow(reply).await
    }

    async fn list(&mut self) -> Result<(), ApiError> {
        let mut store = Store {
            objects: BTreeMap::new(),
            undecodable: BTreeMap::new(),
            deleted: Vec::new(),
        };
        let keep = |object: Result<T, Undecodable>| {
            // So that a relist doesn't hold a second copy of each.
            match object.as_ref().ok().and_then(|it| self.watched.same_as(it)) {
                Some(known) => drop(store.objects.insert(known.key(), known)),
                None => store.apply(object, &self.query),
            }
        };
        let seen = self.version.as_deref();
        self.version = Some(self.api.list_since(&self.query, seen, keep).await?);
        self.must_list = false;
        tracing::info!(resource = %self.query.resource, objects = store.objects.len(), "listed");
        // Swapped in whole, so that a scrape during a relist sees the old objects and never none.
        self.watched.state().store = Some(store);
        Ok(())
    }

    async fn follow(&mut self, mut reply: Reply) -> Result<(), ApiError> {
        let request = Arc::clone(reply.request());
        loop {
            let line = match timeout(LONGEST_SILENCE, reply.line()).await {
                Ok(Ok(Some(line))) => line,
                Ok(Err(error)) if error.cause != Cause::Unreachable => return Err(error),
                // Load balancers cut long connections. If the server is gone, the next watch will say so.
                _ => return Ok(()),
            };
            match events::parse(line) {
                Ok(Event::Change { change, version }) => {
                    self.apply(change);
                    self.version = Some(version);
                }
                Ok(Event::Error(status)) => {
                    let cause = Cause::of_status(status.code, &status.message);
                    return Err(request.failed(cause, status.message));
                }
                Err(error) => return Err(request.failed(Cause::Undecodable, error)),
            }
        }
    }

    fn apply(&self, change: Change<T>) {
        let mut state = self.watched.state();
        let Some(store) = &mut state.store else {
            return;
        };
        match change {
            Change::Applied(object) => store.apply(object, &self.query),
            Change::Deleted(key) => store.delete(&key),
            Change::None => {}
        }
    }

    fn record(&mut self, error: &ApiError) {
        tracing::warn!(
            error = error.to_string(),
            "serving the last known objects, and retrying"
        );
        // After any other failure the watch can resume, and a list would only add to the server's load.
        if matches!(
            error.cause,
            Cause::Expired | Cause::Undecodable | Cause::Other
        ) {
            self.must_list = true;
            self.version = None;
        }
        let reason = match error.cause {
            Cause::Forbidden => "forbidden",
            Cause::Unauthorized => "unauthorized",
            Cause::Unreachable | Cause::TimedOut(_) => "unreachable",
            _ => "other",
        };
        self.mark_down();
        *self
            .watched
            .state()
            .health
            .errors
            .entry(reason)
            .or_default() += 1;
    }

    fn is_up(&self) -> bool {
        self.watched.state().health.down_since.is_none()
    }

    fn mark_down(&self) {
        let health = &mut self.watched.state().health;
        health.down_since.get_or_insert_with(Instant::now);
    }
}

fn asked_to_wait(error: &ApiError) -> Duration {
    match error.cause {
        Cause::Throttled { retry_after } => retry_after.min(LONGEST_RETRY_AFTER),
        _ => Duration::ZERO,
    }
}

/// Whether a watch can be opened.
pub async fn try_once(api: &Api, query: &Query) -> Result<(), ApiError> {
    api.watch(query, "0").await.map(drop)
}
