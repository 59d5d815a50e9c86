//! Finds the failures that began when a limit was lowered, by the limits of the workload's pods over time.

use std::time::Duration;

use jiff::Timestamp;

use crate::memory::oom::eviction::Eviction;
use crate::memory::oom::exit::{AFTER_LOWERING, LoweredLimit, OtherExit};
use crate::model::series::{Window, millis, timestamp};
use crate::past::facts;
use crate::past::owners::Owners;
use crate::past::reader::{Names, Plan, Reader};
use crate::past::table::bytes;
use crate::sources::prometheus::{Function, PrometheusError, Sampling, Store};

/// Each costs a query.
const CONTAINERS_LOOKED_AT: usize = 30;
const STEP: Duration = Duration::from_secs(60);

/// The last failure of each container. `failures` has all of them, the newest first.
pub async fn with_suspects(
    store: &dyn Store,
    owners: &Owners,
    mut failures: Vec<OtherExit>,
    evictions: &[Eviction],
) -> Result<Vec<OtherExit>, PrometheusError> {
    failures.retain(|exit| !evictions.iter().any(|each| each.has_caused(exit)));
    let mut last: Vec<OtherExit> = Vec::new();
    let mut looked_at: Vec<&OtherExit> = Vec::new();
    for exit in &failures {
        if last.iter().all(|it| it.subject.key() != exit.subject.key()) {
            last.push(exit.clone());
        }
        let is_known = |it: &&OtherExit| it.subject.is_replica_of(&exit.subject);
        if exit.may_follow_a_lowered_limit() && !looked_at.iter().any(is_known) {
            looked_at.push(exit);
        }
    }
    for exit in looked_at.into_iter().take(CONTAINERS_LOOKED_AT) {
        let mut lowered = lowered_limits(store, owners, exit).await?;
        lowered.retain(|lowered| !failures.iter().any(|it| lowered.was_preceded_by(it)));
        OtherExit::blame(&mut last, &lowered);
    }
    Ok(last)
}

async fn lowered_limits(
    store: &dyn Store,
    owners: &Owners,
    exit: &OtherExit,
) -> Result<Vec<LoweredLimit>, PrometheusError> {
    let of = &exit.subject;
    let time = exit.time.unwrap_or_default();
    let day = Window::instant(time).reaching_back(AFTER_LOWERING.unsigned_abs());
    let plan = Plan {
        by: Some(&["container"]),
        ..Plan::new(Sampling::each(STEP, Function::Last), day.step_ends(STEP))
    };
    let prefixes = [of.workload.as_str()];
    let reader = Reader::new(store, Some(&of.namespace)).only(Names::StartingWith(&prefixes));
    let pods = owners.pods_of(&of.namespace, &of.workload_kind, &of.workload);

    // Each pod's first limit, and each change in place.
    let mut settings = Vec::new();
    for series in reader.read(facts::LIMIT, plan).await? {
        let is_own = pods.iter().any(|pod| pod.name == series.label("pod"));
        if is_own && series.label("container") == of.container {
            let levels = series.samples.chunk_by(|a, b| a.value == b.value);
            settings.extend(levels.map(|level| (level[0].millis, bytes(level[0].value))));
        }
    }
    settings.sort_unstable();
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
