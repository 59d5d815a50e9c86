//! Finds the deaths that began when a limit was lowered, by the limits of the workload's pods over time.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::memory::oom::exit::OtherExit;
use crate::memory::oom::incident::Incident;
use crate::memory::oom::limit_change::{self, AFTER_LOWERING, LoweredLimit};
use crate::memory::oom::subject::Subject;
use crate::model::series::{Window, millis, timestamp};
use crate::past::facts;
use crate::past::owners::Owners;
use crate::past::reader::{Names, Plan, Reader};
use crate::past::table::bytes;
use crate::sources::prometheus::{Function, PrometheusError, Sampling, Store};

/// Each costs a few queries.
const CONTAINERS_LOOKED_AT: usize = 30;
const STEP: Duration = Duration::from_secs(60);

/// The last failure of each container. `failures` has all of them, the newest first.
pub async fn last_failures(
    store: &dyn Store,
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
    let mut lowered = lowered_before(store, deaths).await?;
    lowered.retain(|fall| !failures.iter().any(|it| fall.was_preceded_by(it)));
    limit_change::blame_exits(&mut last, &lowered);
    Ok(last)
}

/// `kills` has the newest first.
pub async fn blame_kills(
    store: &dyn Store,
    kills: &mut [Arc<Incident>],
) -> Result<(), PrometheusError> {
    let deaths = kills.iter().map(|it| (&it.subject, it.kill.time));
    let lowered = lowered_before(store, deaths).await?;
    limit_change::blame_kills(kills, &lowered);
    Ok(())
}

/// For each workload's container, in the day before its newest death. `deaths` has the newest first.
async fn lowered_before(
    store: &dyn Store,
    deaths: impl Iterator<Item = (&Subject, Timestamp)>,
) -> Result<Vec<LoweredLimit>, PrometheusError> {
    let mut looked_at: Vec<&Subject> = Vec::new();
    let mut lowered = Vec::new();
    for (victim, time) in deaths {
        if looked_at.len() < CONTAINERS_LOOKED_AT
            && !looked_at.iter().any(|it| it.is_replica_of(victim))
        {
            looked_at.push(victim);
            let window = Window::instant(time).reaching_back(AFTER_LOWERING.unsigned_abs());
            lowered.extend(lowered_within(store, victim, window).await?);
        }
    }
    Ok(lowered)
}

async fn lowered_within(
    store: &dyn Store,
    of: &Subject,
    window: Window,
) -> Result<Vec<LoweredLimit>, PrometheusError> {
    let plan = Plan {
        by: Some(&["container"]),
        ..Plan::new(Sampling::each(STEP, Function::Last), window.step_ends(STEP))
    };
    let prefixes = [of.workload.as_str()];
    let reader = Reader::new(store, Some(&of.namespace)).only(Names::StartingWith(&prefixes));
    // The pods that had the old limit may have gone before the window that was asked for.
    let owners = Owners::load(reader, window).await?;
    let pods = owners.pods_of(&of.namespace, &of.workload_kind, &of.workload);

    // Each pod's first limit, and each change in place.
    let mut settings = Vec::new();
    for series in reader.read(facts::LIMIT, plan).await? {
        let own = pods.binary_search_by_key(&series.label("pod"), |pod| &pod.name);
        if let Ok(index) = own
            && series.label("container") == of.container
        {
            let levels = series.samples.chunk_by(|a, b| a.value == b.value);
            let revision = pods[index].revision.as_str();
            settings.extend(levels.map(|level| (level[0].millis, bytes(level[0].value), revision)));
        }
    }
    settings.sort_unstable();
    // An old ReplicaSet can gain a pod in the middle of a rollout, which changes nothing.
    let mut seen = HashSet::new();
    settings.retain(|&(_, limit, revision)| seen.insert((limit, revision)));
    let falls = settings.windows(2).filter(|pair| pair[1].1 < pair[0].1);
    let lowered = falls.map(|pair| LoweredLimit {
        subject: of.clone(),
        time: start_of_step(pair[1].0),
        from: pair[0].1,
        to: pair[1].1,
    });
    Ok(lowered.collect())
}

/// With a step more for the scrape that showed it.
fn start_of_step(end_millis: i64) -> Timestamp {
    timestamp(end_millis - 2 * millis(STEP))
}
