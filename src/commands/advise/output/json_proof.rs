//! The back-test and the last change, in `memgap advise -o json`.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use crate::commands::advise::sizing::spec::Settings;
use crate::commands::advise::workload::last_change::{LastChange, Period};
use crate::commands::advise::workload::outcome::Outcome;
use crate::commands::advise::workload::result::{Advice, Backtest};
use crate::model::units::Bytes;
use crate::sources::kubernetes::metric_specs;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Proof<'a> {
    sized_since: Timestamp,
    judged_since: Timestamp,
    judged_until: Timestamp,
    replayed: bool,
    passed: bool,
    tested: Vec<Figures<'a>>,
    today: Outcome,
    advised: Outcome,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Figures<'a> {
    container: &'a str,
    request_bytes: Option<Bytes>,
    limit_bytes: Option<Bytes>,
}

#[derive(Serialize)]
pub struct Change<'a> {
    time: Timestamp,
    before: Side<'a>,
    after: Side<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Side<'a> {
    seconds: i64,
    containers: Vec<Figures<'a>>,
    metrics: Vec<Value>,
    reserved_bytes: Bytes,
    mean_replicas: f64,
    above_request_ratio: Option<f64>,
    oom_kills: Option<usize>,
    evictions: usize,
    restarts: Option<usize>,
}

pub fn proof<'a>(advice: &'a Advice, backtest: &Backtest) -> Proof<'a> {
    Proof {
        sized_since: backtest.sized_on.start,
        judged_since: backtest.judged_on.start,
        judged_until: backtest.judged_on.end,
        replayed: backtest.is_replayed,
        passed: !backtest.has_failed(),
        tested: figures(advice, &backtest.tested),
        today: backtest.today,
        advised: backtest.advised,
    }
}

pub fn change<'a>(advice: &'a Advice, change: &LastChange) -> Change<'a> {
    let side = |period: &Period| Side {
        seconds: period.seconds,
        containers: figures(advice, &period.settings),
        metrics: metric_specs::v2(&period.metrics),
        reserved_bytes: period.mean_reserved,
        mean_replicas: period.mean_replicas,
        above_request_ratio: period.time_above_request,
        oom_kills: period.oom_kills,
        evictions: period.evictions,
        restarts: period.restarts,
    };
    Change {
        time: change.time,
        before: side(&change.before),
        after: side(&change.after),
    }
}

fn figures<'a>(advice: &'a Advice, settings: &[Settings]) -> Vec<Figures<'a>> {
    let containers = advice.containers.iter().zip(settings);
    containers
        .map(|(container, settings)| Figures {
            container: &container.name,
            request_bytes: settings.request,
            limit_bytes: settings.limit,
        })
        .collect()
}
