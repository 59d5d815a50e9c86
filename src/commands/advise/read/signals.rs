//! The queries for containers' usage and kills. Each gives one series for each container of each pod.

use std::time::Duration;

use futures_util::future::try_join_all;

use crate::memory::thresholds::REREAD_PAGES_PER_SECOND;
use crate::model::series::{Series, Window};
use crate::past::history::metrics;
use crate::sources::prometheus::{Matcher, Prometheus, PrometheusError, range};

pub const DAY: Duration = Duration::from_secs(86_400);
const CACHE: &str = "container_memory_cache";
pub const MEMGAP_WORKING_SET: &str = "memgap_container_kubelet_wss_bytes";
pub const MEMGAP_LIMIT: &str = "memgap_container_limit_bytes";
const MEMGAP_CACHE: &str = "memgap_container_cache_bytes";
const MEMGAP_OOMS: &str = "memgap_container_ooms_total";
const MEMGAP_REFAULTS: &str = "memgap_container_refaults_total";
const RESTARTS: [&str; 2] = [
    "kube_pod_container_status_restarts_total",
    "kube_pod_init_container_status_restarts_total",
];
const END_REASONS: [&str; 4] = [
    "kube_pod_container_status_last_terminated_reason",
    "kube_pod_container_status_terminated_reason",
    "kube_pod_init_container_status_last_terminated_reason",
    "kube_pod_init_container_status_terminated_reason",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    WorkingSet,
    Rss,
    Cache,
    /// Only memgap's series have it.
    Unreclaimable,
    Restarts,
    /// Its last end was an OOM kill. That stays so until its next end.
    EndedByOom,
    /// memgap's count, which also has the kills that left the container running.
    Ooms,
    Rereading,
}

/// The pods that queries are about.
#[derive(Clone, Copy)]
pub struct Pods<'a> {
    pub store: &'a Prometheus,
    pub namespace: &'a str,
    /// It only narrows the queries. Owners decide which pods count.
    pub prefix: Option<&'a str>,
}

impl Signal {
    pub const ALL: [Self; 8] = [
        Self::WorkingSet,
        Self::Rss,
        Self::Cache,
        Self::Unreclaimable,
        Self::Restarts,
        Self::EndedByOom,
        Self::Ooms,
        Self::Rereading,
    ];

    /// Of two series with the same labels the first counts, so those with spikes come first.
    pub fn metrics(self) -> &'static [&'static str] {
        match self {
            Self::WorkingSet => &[
                metrics::WORKING_SET,
                metrics::MEMGAP_WORKING_SET_SPIKE,
                MEMGAP_WORKING_SET,
            ],
            Self::Rss => &[metrics::RSS],
            Self::Cache => &[CACHE, MEMGAP_CACHE],
            Self::Unreclaimable => &[
                metrics::MEMGAP_UNRECLAIMABLE_SPIKE,
                metrics::MEMGAP_UNRECLAIMABLE,
            ],
            Self::Restarts => &RESTARTS,
            Self::EndedByOom => &END_REASONS,
            Self::Ooms => &[MEMGAP_OOMS],
            Self::Rereading => &[MEMGAP_REFAULTS],
        }
    }

    pub fn is_usage(self) -> bool {
        matches!(
            self,
            Self::WorkingSet | Self::Rss | Self::Cache | Self::Unreclaimable
        )
    }

    fn expression(self, pods: Pods<'_>, step: Duration) -> String {
        let terms = self.metrics().iter().map(|metric| {
            let matcher = pods.matcher(metric);
            match self {
                Self::WorkingSet | Self::Rss | Self::Cache | Self::Unreclaimable => {
                    matcher.peak(step)
                }
                // Zeros would be most of the answer.
                Self::Restarts | Self::Ooms => format!("{} > 0", matcher.peak(step)),
                Self::EndedByOom => {
                    format!("{} > 0", matcher.equal("reason", "OOMKilled").peak(step))
                }
                // A rate needs two samples, and a step may hold one.
                Self::Rereading => format!(
                    "rate({matcher}{}) > {REREAD_PAGES_PER_SECOND}",
                    range(step * 3)
                ),
            }
        });
        // `max` makes one of what two jobs, or a container and the one before it, both report.
        format!("max by (pod,container) ({})", union(terms))
    }
}

impl Pods<'_> {
    pub fn matcher(self, metric: &str) -> Matcher {
        let matcher = self.store.containers(metric);
        let matcher = matcher.equal("namespace", self.namespace);
        match self.prefix {
            Some(prefix) => matcher.starts_with_any("pod", [prefix]),
            None => matcher,
        }
    }

    /// One answer for each of `Signal::ALL`.
    pub async fn signals(
        self,
        steps: Window,
        step: Duration,
    ) -> Result<Vec<Vec<Series>>, PrometheusError> {
        let expressions = Signal::ALL.map(|signal| signal.expression(self, step));
        let answers = expressions
            .iter()
            .map(|expression| self.store.stepped(expression, steps, step));
        try_join_all(answers).await
    }

    /// A setting of each container, as it was at the end of each day.
    pub async fn daily_values(
        self,
        metric: &str,
        window: Window,
    ) -> Result<Vec<Series>, PrometheusError> {
        let step = window.length().min(DAY);
        let expression = format!(
            "max by (pod,container,resource,restart_policy) (last_over_time({}{}))",
            self.matcher(metric),
            range(step)
        );
        self.store
            .stepped(&expression, window.step_ends(step), step)
            .await
    }

    /// The lowest limit in each step, which is the one that killed if it was raised in place afterwards.
    pub async fn lowest_limits(
        self,
        window: Window,
        step: Duration,
    ) -> Result<Vec<Series>, PrometheusError> {
        let matchers = [
            self.matcher(metrics::LIMITS).equal("resource", "memory"),
            self.matcher(metrics::INIT_LIMITS)
                .equal("resource", "memory"),
            self.matcher(MEMGAP_LIMIT),
        ];
        let terms = matchers.map(|matcher| format!("min_over_time({matcher}{})", range(step)));
        let expression = format!("min by (pod,container) ({})", union(terms));
        let steps = window.step_ends(step);
        self.store.stepped(&expression, steps, step).await
    }
}

fn union(terms: impl IntoIterator<Item = String>) -> String {
    terms.into_iter().collect::<Vec<_>>().join(" or ")
}
