//! One past moment, from a store: what the exporters and the API would have said then.
//!
//! Pods and HPAs are rebuilt as objects, so that everything after this is the code that reads files.

mod autoscalers;
mod deaths;
mod evictions;
mod figures;
mod growth;
mod incidents;
mod limits;
mod pods;
mod reports;
mod samples;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::coverage::require;
use super::ends;
use super::facts;
use super::needs::{Command, Lacks};
use super::reader::Reader;
use crate::memory::node::NodeReport;
use crate::model::history::BehaviorOrigin;
use crate::model::hpa::Hpa;
use crate::model::series::Window;
use crate::model::units::DAY;
use crate::sources::files::Documents;
use crate::sources::prometheus::{Notice, PrometheusError, Store};
use autoscalers::Autoscalers;
use deaths::Deaths;
use pods::{LOOKBACK, PastPod, Pods};
pub use reports::SOURCE;

/// How far back kills are looked for.
pub const DEFAULT_WINDOW: Duration = DAY;

pub struct Past {
    store: Box<dyn Store>,
    /// It ends at the moment.
    window: Window,
    kills_lack: Cell<Option<&'static str>>,
    caveats: RefCell<BTreeSet<Caveat>>,
}

/// Something that the series couldn't tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Caveat {
    /// Some container has only cAdvisor's figures.
    #[error(
        "some figures are cAdvisor's, for want of memgap's own series. In those, active cache includes tmpfs \
         and shared memory, and unreclaimable memory is a lower bound"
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
    pub fn new(store: Box<dyn Store>, window: Window) -> Self {
        Self {
            store,
            window,
            kills_lack: Cell::default(),
            caveats: RefCell::default(),
        }
    }

    pub fn moment(&self) -> Timestamp {
        self.window.end
    }

    pub fn notices(&self) -> Vec<Notice> {
        self.store.notices()
    }

    /// The series for want of which the reports may have missed kills.
    pub fn kills_lack(&self) -> Option<&'static str> {
        self.kills_lack.get()
    }

    /// Of the answers so far.
    pub fn caveats(&self) -> Vec<Caveat> {
        self.caveats.borrow().iter().copied().collect()
    }

    /// With the deaths of the whole window.
    pub async fn reports(
        &self,
        namespace: Option<&str>,
    ) -> Result<Vec<NodeReport>, PrometheusError> {
        let reader = Reader::new(&*self.store, namespace);
        let (pods, ends) = tokio::try_join!(
            Pods::load(reader, self.moment()),
            ends::read(reader, self.window)
        )?;
        // Nothing may run now, in a namespace of Jobs or after a crash.
        let is_empty = pods.iter().next().is_none();
        self.check(
            reader,
            &pods,
            if is_empty {
                self.window
            } else {
                self.lookback()
            },
        )
        .await?;
        let lacks = Lacks::noted(reader, self.window, Command::Oom).await?;
        self.kills_lack
            .set(lacks.first_of(&[facts::LAST_END_REASON, facts::TERMINATED]));
        let mut nodes = reports::of(&pods, Deaths::of(reader, &ends, self.window).await?);
        growth::add(reader.store, &ends, self.moment(), &mut nodes).await?;
        Ok(nodes)
    }

    /// The HPAs with their targets, pods and pod metrics. `today` is the HPAs as they are now, if they can be had.
    pub async fn autoscalers(
        &self,
        namespace: Option<&str>,
        today: &[Hpa],
    ) -> Result<(Documents, Vec<NodeReport>), PrometheusError> {
        let reader = Reader::new(&*self.store, namespace);
        let (pods, hpas) = tokio::try_join!(
            Pods::load(reader, self.moment()),
            Autoscalers::load(reader, self.moment(), today)
        )?;
        self.check(reader, &pods, self.lookback()).await?;
        require(
            reader,
            [facts::HPA_MAX, facts::OWN_HPA_MAX],
            self.lookback(),
        )
        .await?;

        Lacks::noted(reader, self.lookback(), Command::Explain).await?;
        self.note_if(
            hpas.behaviors.contains(&BehaviorOrigin::Object),
            Caveat::BehaviorFromToday,
        );
        self.note_if(
            hpas.behaviors.contains(&BehaviorOrigin::Assumed),
            Caveat::BehaviorUnknown,
        );
        let has_states = pods.table.has(facts::PHASE) || pods.table.has(facts::READINESS);
        self.note_if(!has_states, Caveat::PodsAssumedReady);
        let objects = hpas.objects.into_iter();
        // Only kube-state-metrics has CPU requests. A pod without one would fail the metric, while with no pods the
        // value in the HPA's status is used.
        let known = pods.iter().filter(|pod| {
            let workload = (pod.key.0.clone(), pod.workload().name);
            pod.row.has(facts::POD_OWNER) || !hpas.on_cpu.contains(&workload)
        });
        let objects = objects.chain(known.map(PastPod::object));
        let objects = objects.chain(pods.iter().filter_map(PastPod::metrics));
        let documents = Documents::of_objects(&self.store.origin().to_string(), objects);
        let ends = ends::read(reader, self.window).await?;
        Ok((documents, reports::of(&pods, Deaths::kills_alone(&ends))))
    }

    async fn check(
        &self,
        reader: Reader<'_>,
        pods: &Pods,
        window: Window,
    ) -> Result<(), PrometheusError> {
        // memgap's series have both the usage and the pods. Without them it takes cAdvisor and kube-state-metrics.
        for usual in [facts::WORKING_SET, facts::POD_OWNER] {
            require(reader, [usual, facts::OWN_WORKING_SET], window).await?;
        }
        self.note_if(pods.iter().any(PastPod::lacks_parts), Caveat::PartsUnknown);
        Ok(())
    }

    fn lookback(&self) -> Window {
        Window::instant(self.moment()).reaching_back(LOOKBACK)
    }

    fn note_if(&self, applies: bool, caveat: Caveat) {
        if applies {
            self.caveats.borrow_mut().insert(caveat);
        }
    }
}
