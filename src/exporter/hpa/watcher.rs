//! Keeps every HPA's decision current for `serve-hpa`: four watches, and one sync of all HPAs in each interval.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use jiff::Timestamp;

use crate::hpa::controller::flags::{Flags, Version};
use crate::hpa::controller::observation::Unobserved;
use crate::hpa::explain::situation::NoTarget;
use crate::hpa::explain::summary::HpaSummary;
use crate::model::hpa::Hpa;
use crate::model::pod::Pod;
use crate::model::scale::Scalable;
use crate::sources::autoscalers::readings::{
    AT_ONCE, AdapterValuesFromStatus, MetricsReader, TargetScale,
};
use crate::sources::autoscalers::selection::Pods;
use crate::sources::kubernetes::api::{Api, ApiError, Cause, Query, Resource};
use crate::sources::kubernetes::metrics::MetricsApis;
use crate::sources::kubernetes::object::Object;
use crate::sources::kubernetes::watch::{Health, Watched};

/// The usual targets are watched, so that only other kinds cost a request for each HPA.
const WATCHED_KINDS: [(&str, &str); 2] = [
    ("Deployment", "deployments"),
    ("StatefulSet", "statefulsets"),
];
/// In the counts of errors, for the API server itself.
const API_SERVER: &str = "kube-apiserver";

pub struct Watcher {
    api: Api,
    from_status: AdapterValuesFromStatus,
    hpas: Watched<Hpa>,
    pods: Watched<Pod>,
    workloads: [Watched<Scalable>; 2],
    progress: Mutex<Progress>,
}

#[derive(Clone, Default)]
pub struct Progress {
    pub last_sync: Option<Arc<Sync>>,
    /// Requests that failed, by API and reason.
    pub errors: BTreeMap<(String, &'static str), u64>,
}

pub struct Sync {
    pub hpas: Vec<HpaSummary>,
    pub ended: Timestamp,
    pub duration: Duration,
}

/// The watched objects at one moment, each by namespace and name. None for those that have never been listed.
struct WatchedObjects {
    pods: Option<Vec<Arc<Pod>>>,
    workloads: [Option<Vec<Arc<Scalable>>>; 2],
}

impl Watcher {
    pub fn start(api: Api, namespace: Option<&str>, from_status: AdapterValuesFromStatus) -> Self {
        let query = |resource| Query::all(resource).within(namespace);
        let workloads = WATCHED_KINDS.map(|(_, plural)| query(Resource::new("apps", "v1", plural)));
        let errors = BTreeMap::from([((API_SERVER.to_owned(), Cause::Unreachable.label()), 0)]);
        Self {
            hpas: Watched::start(api.clone(), query(Resource::hpas())),
            pods: Watched::start(api.clone(), query(Resource::pods())),
            workloads: workloads.map(|query| Watched::start(api.clone(), query)),
            progress: Mutex::new(Progress {
                last_sync: None,
                errors,
            }),
            from_status,
            api,
        }
    }

    pub fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn health(&self) -> Vec<Health> {
        let mut watches = vec![self.hpas.health(), self.pods.health()];
        watches.extend(self.workloads.iter().map(Watched::health));
        watches
    }

    /// Never returns. `flags_for` is given the server's version, which an upgrade can change.
    pub async fn run(&self, interval: Duration, flags_for: impl Fn(Option<Version>) -> Flags) {
        self.hpas.first_list().await;
        first_list_or_refusal(&self.pods).await;
        for workloads in &self.workloads {
            first_list_or_refusal(workloads).await;
        }
        let mut ticks = tokio::time::interval(interval);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        let (mut version, mut logged) = (None, Vec::new());
        loop {
            ticks.tick().await;
            let failures = self.sync_if_reachable(&mut version, &flags_for).await;
            self.count_and_log(&failures, &mut logged);
        }
    }

    /// Returns the requests that failed. While the API server is unreachable the last sync stays, as no HPA is to blame.
    async fn sync_if_reachable(
        &self,
        version: &mut Option<Version>,
        flags_for: &impl Fn(Option<Version>) -> Flags,
    ) -> Vec<(String, ApiError)> {
        let apis = MetricsApis::new(&self.api);
        let mut failures = Vec::new();
        match apis.server_version().await {
            Ok(reported) => note_version(version, reported.parse().ok()),
            Err(error) if is_an_outage(&error) => return vec![(API_SERVER.to_owned(), error)],
            Err(error) => failures.push((API_SERVER.to_owned(), error)),
        }
        let reader = MetricsReader {
            apis: &apis,
            flags: &flags_for(*version),
            from_status: self.from_status,
        };
        let sync = self.sync(&reader).await;
        let during_sync = std::mem::take(&mut *apis.failures());
        if let Some(outage) = outage_behind(&during_sync, &apis).await {
            return vec![(API_SERVER.to_owned(), outage)];
        }
        self.progress().last_sync = Some(Arc::new(sync));
        failures.extend(during_sync);
        failures
    }

    /// One line for each API and reason when it begins to fail, and not one at each sync.
    fn count_and_log(
        &self,
        failures: &[(String, ApiError)],
        logged: &mut Vec<(String, &'static str)>,
    ) {
        let mut failing = Vec::new();
        for (api, error) in failures {
            let key = (api.clone(), error.cause.label());
            *self.progress().errors.entry(key.clone()).or_default() += 1;
            if !failing.contains(&key) && !logged.contains(&key) {
                tracing::warn!(api, %error, "a request of the sync failed");
            }
            if !failing.contains(&key) {
                failing.push(key);
            }
        }
        if failing.is_empty() && !logged.is_empty() {
            tracing::info!("every request of the sync is answered again");
        }
        *logged = failing;
    }

    async fn sync(&self, reader: &MetricsReader<'_>) -> Sync {
        let started = Instant::now();
        let hpas = self.hpas.objects().unwrap_or_default();
        let objects = WatchedObjects {
            pods: self.pods.objects(),
            workloads: self.workloads.each_ref().map(Watched::objects),
        };
        let namespaces = stream::iter(hpas.chunk_by(|a, b| a.namespace == b.namespace));
        let summaries = namespaces.map(|hpas| sync_namespace(hpas, &objects, reader));
        Sync {
            hpas: summaries.buffered(AT_ONCE).concat().await,
            ended: Timestamp::now(),
            duration: started.elapsed(),
        }
    }
}

/// Without the right to list them, the HPAs' statuses stand in.
async fn first_list_or_refusal<T: Object>(watched: &Watched<T>) {
    while !watched.is_listed()
        && watched
            .health()
            .errors
            .get(Cause::Forbidden.label())
            .is_none_or(|&count| count == 0)
    {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

/// A timeout or a 503 can come from a metrics API or from the API server in front of it, so it asks which.
async fn outage_behind(failures: &[(String, ApiError)], apis: &MetricsApis) -> Option<ApiError> {
    let mut errors = failures.iter().map(|(_, error)| error);
    if let Some(unreachable) = errors
        .clone()
        .find(|error| error.cause == Cause::Unreachable)
    {
        return Some(unreachable.clone());
    }
    if !errors.any(is_an_outage) {
        return None;
    }
    apis.server_version().await.err().filter(is_an_outage)
}

fn is_an_outage(error: &ApiError) -> bool {
    matches!(
        error.cause,
        Cause::Unreachable | Cause::TimedOut(_) | Cause::Unavailable
    )
}

fn note_version(known: &mut Option<Version>, reported: Option<Version>) {
    if let Some(version) = reported
        && reported != *known
        && version > Version::NEWEST_KNOWN
    {
        tracing::warn!(%version, newest_known = %Version::NEWEST_KNOWN, "this Kubernetes is newer than memgap's rules for the HPA");
    }
    *known = reported.or(*known);
}

async fn sync_namespace(
    hpas: &[Arc<Hpa>],
    objects: &WatchedObjects,
    reader: &MetricsReader<'_>,
) -> Vec<HpaSummary> {
    let namespace = hpas.first().map_or("", |hpa| &hpa.namespace);
    let pods = objects.pods_in(namespace).ok_or(Unobserved::PodsNotListed);
    let scaling = stream::iter(hpas).map(async |hpa| {
        let target = match objects.target_of(hpa) {
            Some(target) => target,
            None => reader.target(hpa).await,
        };
        (Arc::clone(hpa), target.scale)
    });
    let scaled = scaling.buffered(AT_ONCE).collect().await;
    let situations =
        Pods::new(pods.clone().unwrap_or_default()).select(scaled, Some(Timestamp::now()));
    let situations = reader.read(situations, pods).await;
    situations
        .iter()
        .map(|situation| HpaSummary::of(situation, reader.flags))
        .collect()
}

impl WatchedObjects {
    fn pods_in(&self, namespace: &str) -> Option<&[Arc<Pod>]> {
        let pods = self.pods.as_ref()?;
        let start = pods.partition_point(|pod| pod.namespace.as_str() < namespace);
        let end = pods.partition_point(|pod| pod.namespace.as_str() <= namespace);
        pods.get(start..end)
    }

    /// None if its kind isn't watched.
    fn target_of(&self, hpa: &Hpa) -> Option<TargetScale> {
        if hpa.target.group() != "apps" {
            return None;
        }
        let kind = WATCHED_KINDS
            .iter()
            .position(|&(kind, _)| kind == hpa.target.kind)?;
        let workloads = self.workloads[kind].as_ref()?;
        let wanted = (&hpa.namespace, &hpa.target.name);
        let scale = match workloads.binary_search_by(|each| (&each.key.0, &each.key.1).cmp(&wanted))
        {
            Ok(position) => Ok(workloads[position].live_scale()),
            Err(_) => Err(NoTarget::NotFound),
        };
        Some(TargetScale::known(scale))
    }
}
