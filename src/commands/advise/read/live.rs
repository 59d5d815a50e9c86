//! Reads a store. The queries grow with namespaces and days, and one namespace's usage is held at a time.

use std::collections::BTreeSet;
use std::time::Duration;

use super::fold::{Fold, Folded};
use super::namespace::{Namespace, Rules};
use super::recorded::RecordedPods;
use super::signals::{DAY, MEMGAP_WORKING_SET, Pods};
use super::wanted::{Member, Wanted};
use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::error::AdviseError;
use crate::model::history::grid::Grid;
use crate::model::series::{Window, millis};
use crate::past::history;
use crate::past::history::fetch::Resolution;
use crate::past::history::listing;
use crate::past::history::metrics;
use crate::past::history::owners::Owners;
use crate::sources::prometheus::{Matcher, Prometheus, PrometheusError, range};

/// A week in steps of 5 minutes. Each step keeps its peak, so a longer one loses detail but no spike.
const MAX_STEPS: u64 = 2016;
const STEP_SECONDS: [u64; 11] = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600];
/// Their series are held together, and their names go into one query.
const HPAS_AT_ONCE: usize = 50;
const LIMIT_STEP: Duration = Duration::from_secs(3600);

struct Reader<'a> {
    store: &'a Prometheus,
    window: Window,
    step: Duration,
    rules: Rules<'a>,
}

pub async fn advise(
    store: &Prometheus,
    wanted: &Wanted<'_>,
    window: Window,
    rules: Rules<'_>,
) -> Result<Report, AdviseError> {
    let usage = store
        .containers(metrics::WORKING_SET)
        .in_namespace(wanted.namespace);
    let (usage, window) = coverage(store, usage, wanted.namespace, window).await?;
    let reader = Reader {
        store,
        window,
        step: choose_step(store, &usage, window).await?,
        rules,
    };
    let namespaces = match wanted.namespace {
        Some(namespace) => BTreeSet::from([namespace.to_owned()]),
        None => namespaces(store, &usage, window).await?,
    };

    let mut advised = Vec::new();
    let mut known = Vec::new();
    for namespace in &namespaces {
        let owners = Owners::load(store, Some(namespace), window).await?;
        known.extend(owners.workloads().map(|(_, workload, _)| workload.name));
        let members = wanted.members(&owners);
        if !members.is_empty() {
            let prefix = wanted.pod_prefix(&members);
            advised.extend(reader.advise(namespace, &owners, &members, prefix).await?);
        }
    }
    if known.is_empty() {
        return Err(AdviseError::NoOwners);
    }
    wanted.require_found(&advised, known, window)?;
    Ok(Report::new(window, rules.policy, advised))
}

/// Goes by cAdvisor's working set, or in a store without it by memgap's.
async fn coverage(
    store: &Prometheus,
    usage: Matcher,
    namespace: Option<&str>,
    window: Window,
) -> Result<(Matcher, Window), PrometheusError> {
    let missing = match store.coverage(&usage, window).await {
        Err(error @ PrometheusError::MissingSeries { .. }) => error,
        found => return Ok((usage, found?)),
    };
    let ours = store.containers(MEMGAP_WORKING_SET).in_namespace(namespace);
    match store.coverage(&ours, window).await {
        Err(PrometheusError::MissingSeries { .. }) => Err(missing),
        found => Ok((ours, found?)),
    }
}

/// No shorter than the time between scrapes, so that a step without a sample is a real gap.
async fn choose_step(
    store: &Prometheus,
    usage: &Matcher,
    window: Window,
) -> Result<Duration, PrometheusError> {
    let recent = window.length().min(Duration::from_secs(3600));
    let expression = format!("max(count_over_time({usage}{}))", range(recent));
    let answer = store.instant(&expression, window.end).await?;
    let scrapes = answer.first().and_then(|series| series.samples.first());
    let scrapes = scrapes.map_or(u64::MAX, |sample| (sample.value as u64).saturating_add(1));
    let least = u64::max(
        recent.as_secs() / scrapes,
        window.length().as_secs().div_ceil(MAX_STEPS),
    );
    let step = STEP_SECONDS.into_iter().find(|&step| step >= least);
    Ok(Duration::from_secs(step.unwrap_or(least)))
}

async fn namespaces(
    store: &Prometheus,
    usage: &Matcher,
    window: Window,
) -> Result<BTreeSet<String>, PrometheusError> {
    let step = window.length().min(DAY);
    let expression = format!("count by (namespace) ({})", usage.peak(step));
    let all = store
        .stepped(&expression, window.step_ends(step), step)
        .await?;
    let names = all
        .iter()
        .filter_map(|series| series.labels.get("namespace"));
    Ok(names.cloned().collect())
}

impl Reader<'_> {
    async fn advise(
        &self,
        name: &str,
        owners: &Owners,
        members: &[Member<'_>],
        prefix: Option<&str>,
    ) -> Result<Vec<Advised>, PrometheusError> {
        let pods = Pods {
            store: self.store,
            namespace: name,
            prefix,
        };
        let namespace = Namespace::new(name, self.grid(), self.rules);
        let folded = self.fold(pods, members).await?;
        let recorded = RecordedPods::load(pods, self.window).await?;
        let workloads = members.iter().map(|member| member.workload.clone());
        let subjects = namespace.subjects(workloads.zip(folded), &recorded);

        let listed = listing::list(self.store, Some(name), self.window).await?;
        let mut advised = Vec::new();
        let (mut hpas, mut autoscaled) = (Vec::new(), Vec::new());
        for subject in subjects {
            match namespace.hpa_to_load(&subject.workload, &listed) {
                Some(hpa) => {
                    hpas.push(hpa);
                    autoscaled.push(subject);
                }
                None => advised.push(namespace.advise(subject, None)),
            }
        }
        let mut autoscaled = autoscaled.into_iter();
        for batch in hpas.chunks(HPAS_AT_ONCE) {
            let histories =
                history::load(self.store, owners, batch, self.window, self.resolution());
            for (history, subject) in histories.await?.iter().zip(&mut autoscaled) {
                advised.push(namespace.advise(subject, Some(history)));
            }
        }
        Ok(advised)
    }

    async fn fold(
        &self,
        pods: Pods<'_>,
        members: &[Member<'_>],
    ) -> Result<Vec<Folded>, PrometheusError> {
        let grid = self.grid();
        let mut fold = Fold::new(grid, members.iter().map(Member::pod_names));
        let steps_in_a_day = millis(DAY) / millis(self.step);
        for day in self
            .window
            .step_ends(self.step)
            .split(self.step, steps_in_a_day)
        {
            let frames = grid.nearest(day.start.as_second())..grid.nearest(day.end.as_second()) + 1;
            fold.add(&pods.signals(day, self.step).await?, frames);
        }
        let mut limits = Vec::new();
        if fold.has_kills() {
            let step = (self.step * 6).min(LIMIT_STEP).max(self.step);
            limits = pods.lowest_limits(self.window, step).await?;
        }
        Ok(fold.finish(&limits))
    }

    fn grid(&self) -> Grid {
        let steps = self.window.step_ends(self.step);
        Grid::new(steps.start, steps.end, millis(self.step) / 1000)
    }

    fn resolution(&self) -> Resolution {
        if self.step < Duration::from_secs(60) {
            return Resolution::Raw;
        }
        Resolution::Step(self.step)
    }
}
