//! One past moment, from a store: what the exporters and the API would have said then.
//!
//! Pods and HPAs are rebuilt as objects, so that everything after this is the code that reads files.

mod autoscalers;
mod figures;
mod hpa_metrics;
mod kills;
mod names;
mod pods;
mod reports;
mod samples;
mod table;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::memory::node::NodeReport;
use crate::model::series::Window;
use crate::sources::files::Documents;
use crate::sources::prometheus::{Notice, Prometheus, PrometheusError};
use autoscalers::{Autoscalers, BehaviorFrom};
use pods::{PastPod, Pods};
pub use reports::SOURCE;
use table::Table;

/// How far back kills are looked for.
pub const DEFAULT_WINDOW: Duration = Duration::from_secs(24 * 3600);
/// Prometheus's own: a sample that is older says nothing of the moment.
const LOOKBACK_MILLIS: i64 = 300_000;

pub struct Past {
    store: Prometheus,
    /// It ends at the moment.
    window: Window,
    caveats: RefCell<BTreeSet<Caveat>>,
}

/// Something that the series couldn't tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Caveat {
    /// Some container has only cAdvisor's figures.
    #[error(
        "some figures are cAdvisor's, for want of memgap's own series. In those, active cache includes tmpfs \
         and shared memory, and unreclaimable memory is only the RSS"
    )]
    PartsUnknown,
    /// There is no kube-state-metrics, so no pod's phase, readiness or CPU request.
    #[error("the store has no pod series from kube-state-metrics, so each pod is taken as ready")]
    PodsAssumedReady,
    #[error(
        "the store has no series for an HPA's `behavior`, so it is taken from the HPA as it is now"
    )]
    BehaviorFromToday,
    #[error(
        "the store has no series for an HPA's `behavior`, so none is assumed. If it has one, give the HPA with -f"
    )]
    BehaviorUnknown,
}

impl Past {
    pub fn new(store: Prometheus, window: Window) -> Self {
        Self {
            store,
            window,
            caveats: RefCell::default(),
        }
    }

    pub fn moment(&self) -> Timestamp {
        self.window.end
    }

    pub fn notices(&self) -> Vec<Notice> {
        self.store.notices()
    }

    /// Of the answers so far.
    pub fn caveats(&self) -> Vec<Caveat> {
        self.caveats.borrow().iter().copied().collect()
    }

    /// With the kills of the whole window.
    pub async fn reports(
        &self,
        namespace: Option<&str>,
    ) -> Result<Vec<NodeReport>, PrometheusError> {
        let (pods, kills) = tokio::try_join!(
            self.pods(namespace),
            kills::load(&self.store, namespace, self.window)
        )?;
        Ok(reports::of(&pods, kills))
    }

    /// The HPAs with their targets, pods and pod metrics. `today` is the HPAs as they are now, if they can be had.
    pub async fn autoscalers(
        &self,
        namespace: Option<&str>,
        today: &[Value],
    ) -> Result<(Documents, Vec<NodeReport>), PrometheusError> {
        let (pods, hpas) = tokio::try_join!(
            self.pods(namespace),
            Autoscalers::load(&self.store, namespace, self.moment())
        )?;
        let (own, usual) = (names::MEMGAP_HPA_MAX, names::HPA_MAX);
        self.require(&hpas.hpas, own, usual, namespace).await?;

        let rebuilt = hpas.rebuild(today);
        self.note_if(
            rebuilt.behaviors.contains(&BehaviorFrom::Today),
            Caveat::BehaviorFromToday,
        );
        self.note_if(
            rebuilt.behaviors.contains(&BehaviorFrom::Nowhere),
            Caveat::BehaviorUnknown,
        );
        self.note_if(!pods.table.has(names::POD_PHASE), Caveat::PodsAssumedReady);
        let objects = rebuilt.objects.into_iter();
        // Only kube-state-metrics has CPU requests. A pod without one would fail the metric, while with no pods the
        // value in the HPA's status is used.
        let known = pods.iter().filter(|pod| {
            let workload = (pod.key.0.clone(), pod.workload().name);
            pod.row.has(names::POD_OWNER) || !rebuilt.on_cpu.contains(&workload)
        });
        let objects = objects.chain(known.map(PastPod::object));
        let objects = objects.chain(pods.iter().filter_map(PastPod::metrics));
        let documents = Documents::of_objects(&self.store.origin().to_string(), objects);
        Ok((documents, reports::of(&pods, Vec::new())))
    }

    async fn pods(&self, namespace: Option<&str>) -> Result<Pods, PrometheusError> {
        let pods = Pods::load(&self.store, namespace, self.moment()).await?;
        // memgap's series have both the usage and the pods. Without them it takes cAdvisor and kube-state-metrics.
        for usual in [names::WORKING_SET, names::POD_OWNER] {
            self.require(&pods.table, names::MEMGAP_KUBELET_WSS, usual, namespace)
                .await?;
        }
        self.note_if(pods.iter().any(PastPod::lacks_parts), Caveat::PartsUnknown);
        Ok(pods)
    }

    /// Fails unless the store has one of the two series at the moment, and from one cluster only.
    async fn require(
        &self,
        table: &Table,
        own: &str,
        usual: &str,
        namespace: Option<&str>,
    ) -> Result<(), PrometheusError> {
        let metric = if table.has(own) && !table.has(usual) {
            own
        } else {
            usual
        };
        let matcher = self.store.matcher(metric).in_namespace(namespace);
        let end = self.window.end_millis();
        let lookback = Window::from_millis(end - LOOKBACK_MILLIS, end);
        self.store.coverage(&matcher, lookback).await.map(drop)
    }

    fn note_if(&self, applies: bool, caveat: Caveat) {
        if applies {
            self.caveats.borrow_mut().insert(caveat);
        }
    }
}
