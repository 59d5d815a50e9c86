//! What a store has of a window, and whether it is all from one cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use super::error::{Notice, PrometheusError};
use super::matcher::Matcher;
use super::query::{Aggregate, Function, Query, Sampling};
use super::store::Store;
use crate::model::series::{Series, Window, millis};

/// The labels by which shared stores usually tell clusters apart.
const CLUSTER_LABELS: [&str; 7] = [
    "cluster",
    "cluster_name",
    "cluster_id",
    "clusterName",
    "k8s_cluster",
    "k8s_cluster_name",
    "kubernetes_cluster",
];
const COARSE_STEP: Duration = Duration::from_secs(3600);
const FINE_STEP: Duration = Duration::from_secs(15);
/// Prometheus's own lookback. Less than this at either end is only the time between scrapes.
const SLACK_MILLIS: i64 = 300_000;

impl dyn Store + '_ {
    /// The part of `window` from the matcher's first sample to its last. Notes it if that is much shorter.
    pub async fn coverage(
        &self,
        matcher: &Matcher,
        window: Window,
    ) -> Result<Window, PrometheusError> {
        let Some(coarse) = self.span(matcher, window, COARSE_STEP).await? else {
            return Err(PrometheusError::MissingSeries {
                origin: self.origin().clone(),
                metric: matcher.metric().into(),
                matcher: matcher.to_string().into(),
                window,
            });
        };
        let (start, end) = (coarse.start_millis(), coarse.end_millis());
        let first_hour = Window::from_millis(start, end.min(start + millis(COARSE_STEP)));
        let last_hour = Window::from_millis(start.max(end - millis(COARSE_STEP)), end);
        let (first, last) = tokio::try_join!(
            self.span(matcher, first_hour, FINE_STEP),
            self.span(matcher, last_hour, FINE_STEP),
        )?;

        let (first, last) = (first.unwrap_or(coarse), last.unwrap_or(coarse));
        let mut found = window;
        if first.start_millis() - window.start_millis() > SLACK_MILLIS {
            found.start = first.start;
        }
        if window.end_millis() - last.end_millis() > SLACK_MILLIS {
            found.end = last.end;
        }
        if found != window {
            self.note(Notice::ShortHistory {
                asked: window,
                found,
            });
        }
        Ok(found)
    }

    /// The highest value in the window's last hour, which is quick to ask, or if there is none there in all of it.
    pub async fn highest(
        &self,
        selectors: Vec<Matcher>,
        window: Window,
    ) -> Result<Option<f64>, PrometheusError> {
        let last_hour = Window::instant(window.end).reaching_back(COARSE_STEP.min(window.length()));
        for window in [last_hour, window] {
            let step = window.equal_step();
            let mut query = Query::new(selectors.clone(), Sampling::each(step, Function::Max));
            query.is_sparse = true;
            let answer = self
                .read(&query.by(Aggregate::Max, &[]), window.step_ends(step))
                .await?;
            let samples = answer.iter().flat_map(|series| &series.samples);
            if let Some(highest) = samples.map(|sample| sample.value).reduce(f64::max) {
                return Ok(Some(highest));
            }
        }
        Ok(None)
    }

    /// From the start of the first step that has a sample to the end of the last.
    async fn span(
        &self,
        matcher: &Matcher,
        window: Window,
        step: Duration,
    ) -> Result<Option<Window>, PrometheusError> {
        let step = step.min(window.length()).max(Duration::from_secs(1));
        let query = Query::new([matcher.clone()], Sampling::each(step, Function::Count));
        let query = query.by(Aggregate::Count, &CLUSTER_LABELS);
        let clusters = self.read(&query, window.step_ends(step)).await?;
        self.require_one_cluster(&clusters)?;

        let samples = clusters.iter().flat_map(|series| &series.samples);
        let times: BTreeSet<i64> = samples.map(|sample| sample.millis).collect();
        let (Some(first), Some(&last)) = (times.first(), times.last()) else {
            return Ok(None);
        };
        let start = window.start_millis().max(first - millis(step));
        Ok(Some(Window::from_millis(start, last)))
    }

    fn require_one_cluster(&self, all: &[Series]) -> Result<(), PrometheusError> {
        for label in CLUSTER_LABELS {
            let values = all.iter().filter_map(|series| series.labels.get(label));
            let values: BTreeSet<&str> = values.collect();
            if values.len() > 1 {
                return Err(PrometheusError::SeveralClusters {
                    origin: self.origin().clone(),
                    label: label.to_owned(),
                    values: values.into_iter().map(str::to_owned).collect(),
                });
            }
        }
        Ok(())
    }
}
