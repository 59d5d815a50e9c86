//! Sets deaths beside the changes of their container's limit, by the limits of the workload's pods over time.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::memory::oom::exit::OtherExit;
use crate::memory::oom::incident::Incident;
use crate::memory::oom::limit_change::{self, AFTER_LOWERING, LimitChange};
use crate::memory::oom::subject::Subject;
use crate::model::series::{Window, millis, timestamp};
use crate::past::facts;
use crate::past::owners::Owners;
use crate::past::reader::{Names, Plan, Reader};
use crate::past::table::bytes;
use crate::sources::prometheus::{Function, PrometheusError, Sampling, Store};

/// Each costs a query for each day.
const CONTAINERS_LOOKED_AT: usize = 30;
const SHORTEST_STEP: Duration = Duration::from_secs(60);
/// Two days in steps of a minute.
const MOST_STEPS: u64 = 2880;

pub struct Limits<'a> {
    pub store: &'a dyn Store,
    pub owners: &'a Owners,
    pub moment: Timestamp,
}

impl Limits<'_> {
    /// The last failure of each container. `failures` has all of them, the newest first.
    pub async fn last_failures(
        &self,
        failures: &[OtherExit],
    ) -> Result<Vec<OtherExit>, PrometheusError> {
        let mut last: Vec<OtherExit> = Vec::new();
        for exit in failures {
            if last.iter().all(|it| it.subject.key() != exit.subject.key()) {
                last.push(exit.clone());
            }
        }
        let in_doubt = failures.iter().filter(|it| it.may_follow_a_lowered_limit());
        let deaths = in_doubt.filter_map(|exit| Some((&exit.subject, exit.time?)));
        let mut changes = self.changes_around(deaths).await?;
        changes.retain(|change| !failures.iter().any(|it| change.was_preceded_by(it)));
        limit_change::explain_exits(&mut last, &changes);
        Ok(last)
    }

    /// `kills` has the newest first.
    pub async fn explain_kills(&self, kills: &mut [Arc<Incident>]) -> Result<(), PrometheusError> {
        let deaths = kills.iter().map(|it| (&it.subject, it.kill.time));
        let changes = self.changes_around(deaths).await?;
        limit_change::explain_kills(kills, &changes);
        Ok(())
    }

    /// For each workload's container, from a day before its newest death. `deaths` has the newest first.
    async fn changes_around(
        &self,
        deaths: impl Iterator<Item = (&Subject, Timestamp)>,
    ) -> Result<Vec<LimitChange>, PrometheusError> {
        let mut looked_at: Vec<&Subject> = Vec::new();
        let mut changes = Vec::new();
        for (victim, time) in deaths {
            if looked_at.len() < CONTAINERS_LOOKED_AT
                && !looked_at.iter().any(|it| it.is_replica_of(victim))
            {
                looked_at.push(victim);
                let since = Window {
                    start: time,
                    end: self.moment,
                };
                let window = since.reaching_back(AFTER_LOWERING.unsigned_abs());
                changes.extend(self.changes(victim, window).await?);
            }
        }
        Ok(changes)
    }

    async fn changes(
        &self,
        of: &Subject,
        window: Window,
    ) -> Result<Vec<LimitChange>, PrometheusError> {
        let step = Duration::from_secs(window.length().as_secs() / MOST_STEPS).max(SHORTEST_STEP);
        let plan = Plan {
            by: Some(&["container"]),
            ..Plan::new(Sampling::each(step, Function::Last), window.step_ends(step))
        };
        let prefixes = [of.workload.as_str()];
        let reader =
            Reader::new(self.store, Some(&of.namespace)).only(Names::StartingWith(&prefixes));
        let pods = self
            .owners
            .pods_of(&of.namespace, &of.workload_kind, &of.workload);

        // Each pod's first limit, and each change in place.
        let mut settings = Vec::new();
        for series in reader.read(facts::LIMIT, plan).await? {
            let is_own = pods
                .binary_search_by_key(&series.label("pod"), |pod| &pod.name)
                .is_ok();
            if is_own && series.label("container") == of.container {
                let levels = series.samples.chunk_by(|a, b| a.value == b.value);
                settings.extend(levels.map(|level| (level[0].millis, bytes(level[0].value))));
            }
        }
        settings.sort_unstable();
        let changed = settings.windows(2).filter(|pair| pair[1].1 != pair[0].1);
        let changes = changed.map(|pair| {
            let [(_, from), (seen, to)] = [pair[0], pair[1]];
            // It came in the step that shows it, or in the one before. A fall must count as before the deaths that it
            // caused, and a raise as after those that it ended.
            let early = if to < from { 2 * millis(step) } else { 0 };
            LimitChange {
                subject: of.clone(),
                time: timestamp(seen - early),
                from,
                to,
            }
        });
        Ok(changes.collect())
    }
}
