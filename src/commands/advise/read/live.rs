//! Reads a store. The queries grow with namespaces and days, and one namespace's usage is held at a time.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;

use super::fold::{Fold, Folded};
use super::namespace::{Namespace, Rules};
use super::unknown::Unknowns;
use super::wanted::{Member, Wanted};
use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::error::AdviseError;
use crate::model::history::grid::Grid;
use crate::model::series::{Window, millis};
use crate::model::units::HOUR;
use crate::past::history;
use crate::past::history::listing;
use crate::past::history::resolution::Resolution;
use crate::past::needs::{Command, Lacks};
use crate::past::owners::Owners;
use crate::past::reader::{Names, Reader};
use crate::past::stretch::Stretch;
use crate::past::survey::Survey;
use crate::past::{coverage, ends, facts};
use crate::sources::prometheus::{
    Aggregate, Function, Matcher, PrometheusError, Query, Sampling, Store,
};

/// A week in steps of 5 minutes. Each step keeps its peak, so a longer one loses detail but no spike.
const MAX_STEPS: u64 = 2016;
const STEP_SECONDS: [u64; 11] = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600];
/// Their series are held together, and their names go into one query.
const HPAS_AT_ONCE: usize = 25;

struct Pass<'a> {
    reader: Reader<'a>,
    /// The part of `asked` that has usage or deaths.
    window: Window,
    last_usage: Timestamp,
    asked: Window,
    step: Duration,
    rules: Rules<'a>,
    lacks: Lacks,
}

pub async fn advise(
    store: &dyn Store,
    wanted: &Wanted<'_>,
    asked: Window,
    rules: Rules<'_>,
) -> Result<Report, AdviseError> {
    let survey = Survey::new(wanted.namespace, asked);
    let reader = Reader::new(store, wanted.namespace).knowing(&survey);
    let (usage, used) = usage(reader, asked).await?;
    let window = until_last_death(reader, used, asked).await?;
    let pass = Pass {
        reader,
        window,
        last_usage: used.end,
        asked,
        step: choose_step(store, &usage, used, window).await?,
        rules,
        lacks: Lacks::noted(reader, asked, Command::Advise).await?,
    };
    let namespaces = match wanted.namespace {
        Some(namespace) => BTreeSet::from([namespace.to_owned()]),
        None => namespaces(store, &usage, window).await?,
    };

    let mut advised = Vec::new();
    let mut known = Vec::new();
    for namespace in &namespaces {
        let reader = reader.within(namespace);
        let owners = Owners::load(reader, window).await?;
        known.extend(owners.workloads().map(|(_, workload, _)| workload.name));
        let mut hpas = Vec::new();
        if wanted.names_an_autoscaler() {
            hpas = listing::list(reader, window).await?;
        }
        let members = wanted.members(&owners, &hpas);
        if !members.is_empty() {
            let prefix = wanted.pod_prefix(&members);
            advised.extend(pass.advise(namespace, &owners, &members, prefix).await?);
        }
    }
    if known.is_empty() {
        return Err(AdviseError::NoOwners);
    }
    wanted.require_found(&advised, known, window)?;
    Ok(Report {
        manifests: rules.objects.manifests(),
        ..Report::new(store.origin().to_string(), window, rules.policy, advised)
    })
}

/// The series of containers' memory that the store has, and the part of the window in which it has them.
async fn usage(reader: Reader<'_>, asked: Window) -> Result<(Matcher, Window), AdviseError> {
    let either = [facts::WORKING_SET, facts::OWN_WORKING_SET];
    let found = coverage::require(reader, either, asked).await;
    if let (Err(PrometheusError::MissingSeries { .. }), Some(namespace)) =
        (&found, reader.namespace)
    {
        let anywhere = Reader::new(reader.store, None).selectors(&either).await?;
        if reader.store.highest(anywhere, asked).await?.is_some() {
            return Err(AdviseError::EmptyNamespace(namespace.to_owned()));
        }
    }
    let (fact, window) = found?;
    Ok((reader.usual(fact), window))
}

/// Under a limit that is far too low, containers die before any scrape, and their namespace has no more usage.
async fn until_last_death(
    reader: Reader<'_>,
    used: Window,
    asked: Window,
) -> Result<Window, PrometheusError> {
    if used.end == asked.end {
        return Ok(used);
    }
    let later = ends::read(
        reader,
        Window {
            start: used.end,
            ..asked
        },
    )
    .await?;
    let times = later
        .values()
        .flatten()
        .map(|end| Window::instant(end.time()));
    Ok(times.fold(used, Window::joined))
}

/// No shorter than the time between scrapes, so that a step without a sample is a real gap.
async fn choose_step(
    store: &dyn Store,
    usage: &Matcher,
    used: Window,
    window: Window,
) -> Result<Duration, PrometheusError> {
    let recent = used.length().min(HOUR);
    let query = Query::new([usage.clone()], Sampling::each(recent, Function::Count));
    let answer = store
        .read(&query.by(Aggregate::Max, &[]), Window::instant(used.end))
        .await?;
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
    store: &dyn Store,
    usage: &Matcher,
    window: Window,
) -> Result<BTreeSet<String>, PrometheusError> {
    let step = window.equal_step();
    let query = Query::new([usage.clone()], Sampling::each(step, Function::Max));
    let query = query.by(Aggregate::Count, &["namespace"]);
    let all = store.read(&query, window.step_ends(step)).await?;
    let names = all
        .iter()
        .filter_map(|series| series.labels.get("namespace"));
    Ok(names.map(str::to_owned).collect())
}

impl Pass<'_> {
    async fn advise(
        &self,
        name: &str,
        owners: &Owners,
        members: &[Member<'_>],
        prefix: Option<&str>,
    ) -> Result<Vec<Advised>, PrometheusError> {
        let reader = self.reader.within(name);
        let pods = match prefix {
            Some(_) => reader.only(Names::StartingWith(prefix.as_slice())),
            None => reader,
        };
        let namespace = Namespace::new(name, self.grid(), self.rules);
        let folded = self.fold(pods, members).await?;
        let workloads = members.iter().map(|member| member.workload.clone());
        let subjects = namespace.subjects(workloads.zip(folded), self.last_usage);

        let listed = listing::list(reader, self.window).await?;
        let mut advised = Vec::new();
        let (mut hpas, mut autoscaled) = (Vec::new(), Vec::new());
        let unknowns = Unknowns {
            namespace: name,
            lacks: &self.lacks,
            hpas: &listed,
            objects: self.rules.objects,
        };
        for mut subject in subjects {
            unknowns.hold(&mut subject);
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
            let histories = history::load(reader, owners, batch, self.window, self.resolution());
            for (history, subject) in histories.await?.zip(&mut autoscaled) {
                advised.push(namespace.advise(subject, Some(&history)));
            }
        }
        Ok(advised)
    }

    async fn fold(
        &self,
        pods: Reader<'_>,
        members: &[Member<'_>],
    ) -> Result<Vec<Folded>, PrometheusError> {
        let grid = self.grid();
        let ends = ends::read(pods, self.asked).await?;
        let mut fold = Fold::new(grid, &ends, members);
        for frames in Stretch::all_of(grid) {
            fold.add(&Stretch::read(pods, grid, frames).await?);
        }
        let whole_namespace = pods.only(Names::All);
        let (kills, exits) = tokio::try_join!(
            coverage::can_show_kills(whole_namespace, self.asked),
            coverage::can_show_exits(whole_namespace, self.asked)
        )?;
        Ok(fold.finish(kills, exits))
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
