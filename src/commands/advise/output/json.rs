//! `memgap advise -o json`.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::metrics;
use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::apply::autoscaler;
use crate::commands::advise::apply::change::changed;
use crate::commands::advise::manifest::{Manifest, Tool};
use crate::commands::advise::words::figures::{confidence, risk_key};
use crate::commands::advise::words::manager::tool_key;
use crate::commands::advise::words::reasons::{caveat, reasons};
use crate::commands::advise::workload::result::{
    Advice, Backtest, ContainerAdvice, HpaAdvice, Outcome,
};
use crate::model::units::Bytes;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Document<'a> {
    since: Timestamp,
    until: Timestamp,
    headroom_ratio: f64,
    reserved_bytes: Bytes,
    advised_reserved_bytes: Bytes,
    warnings: Vec<String>,
    workloads: Vec<Workload<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Workload<'a> {
    namespace: &'a str,
    workload_kind: &'a str,
    workload: &'a str,
    managed_by: Option<ManagedBy<'a>>,
    changed: bool,
    risk: Option<String>,
    confidence: &'static str,
    observed_seconds: i64,
    reasons: Vec<String>,
    reserved_bytes: Bytes,
    advised_reserved_bytes: Bytes,
    containers: Vec<Container<'a>>,
    hpa: Option<Hpa<'a>>,
    backtest: Option<Proof<'a>>,
}

#[derive(Serialize)]
struct ManagedBy<'a> {
    tool: &'static str,
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Container<'a> {
    container: &'a str,
    request_bytes: Option<Bytes>,
    limit_bytes: Option<Bytes>,
    advised_request_bytes: Option<Bytes>,
    advised_limit_bytes: Option<Bytes>,
    usual_working_set_bytes: Option<Bytes>,
    peak_working_set_bytes: Option<Bytes>,
    peak_unreclaimable_bytes: Option<Bytes>,
    oom_kills: Option<usize>,
    leak_bytes_per_day: Option<Bytes>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Hpa<'a> {
    name: &'a str,
    metrics: Vec<Value>,
    advised_metrics: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scaled_object: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    advised_triggers: Option<Vec<Value>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Proof<'a> {
    sized_since: Timestamp,
    judged_since: Timestamp,
    judged_until: Timestamp,
    replayed: bool,
    tested: Vec<Tested<'a>>,
    today: Judged,
    advised: Judged,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Tested<'a> {
    container: &'a str,
    request_bytes: Option<Bytes>,
    limit_bytes: Option<Bytes>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Judged {
    reserved_bytes: Bytes,
    mean_replicas: f64,
    above_request_ratio: f64,
    times_over_limit: usize,
}

pub fn document<'a>(report: &'a Report, warnings: &[String]) -> Document<'a> {
    Document {
        since: report.window.start,
        until: report.window.end,
        headroom_ratio: report.policy.headroom,
        reserved_bytes: report.reserved(),
        advised_reserved_bytes: report.advised_reserved(),
        warnings: warnings.iter().cloned().chain(caveat(report)).collect(),
        workloads: report.workloads.iter().map(workload).collect(),
    }
}

fn workload(advised: &Advised) -> Workload<'_> {
    let advice = &advised.advice;
    Workload {
        namespace: &advised.namespace,
        workload_kind: &advised.workload.kind,
        workload: &advised.workload.name,
        managed_by: advised
            .origins
            .managed_by
            .as_ref()
            .map(|manager| ManagedBy {
                tool: tool_key(manager.tool),
                name: manager.name.as_deref(),
                kind: manager
                    .kind
                    .as_deref()
                    .filter(|_| manager.tool == Tool::Operator),
            }),
        changed: advice.is_change(),
        risk: advice.risk().map(risk_key),
        confidence: confidence(advice.confidence),
        observed_seconds: advice.observed_seconds,
        reasons: reasons(advised),
        reserved_bytes: advice.reserved,
        advised_reserved_bytes: advice.advised_reserved,
        containers: advice.containers.iter().map(container).collect(),
        hpa: advice.hpa.as_ref().map(|each| hpa(advised, each)),
        backtest: advice.backtest.as_ref().map(|each| proof(advice, each)),
    }
}

fn container(advice: &ContainerAdvice) -> Container<'_> {
    let demand = advice.demand;
    Container {
        container: &advice.name,
        request_bytes: advice.today.request,
        limit_bytes: advice.today.limit,
        advised_request_bytes: advice.advised.request,
        advised_limit_bytes: advice.advised.limit,
        usual_working_set_bytes: demand.map(|demand| demand.usual),
        peak_working_set_bytes: demand.map(|demand| demand.peak_working_set),
        peak_unreclaimable_bytes: demand.map(|demand| demand.peak_unreclaimable),
        oom_kills: demand.map(|demand| demand.kills),
        leak_bytes_per_day: demand.and_then(|demand| demand.leak_per_day),
    }
}

fn hpa<'a>(advised: &'a Advised, advice: &'a HpaAdvice) -> Hpa<'a> {
    let scaled_object = advised.origins.scaled_object();
    let read = scaled_object.filter(|object| object.was_read);
    Hpa {
        name: &advice.today.name,
        metrics: metrics::v2(&advice.today.metrics),
        advised_metrics: metrics::v2(&advice.metrics),
        scaled_object: scaled_object.map(|object| object.name.as_str()),
        advised_triggers: read.and_then(|object| advised_triggers(object, advice)),
    }
}

fn advised_triggers(scaled_object: &Manifest, advice: &HpaAdvice) -> Option<Vec<Value>> {
    let tree = changed(
        scaled_object.tree(),
        &autoscaler::changes(scaled_object, advice),
    );
    tree["spec"]["triggers"].as_array().cloned()
}

fn proof<'a>(advice: &'a Advice, backtest: &Backtest) -> Proof<'a> {
    let tested = advice.containers.iter().zip(&backtest.tested);
    Proof {
        sized_since: backtest.sized_on.start,
        judged_since: backtest.judged_on.start,
        judged_until: backtest.judged_on.end,
        replayed: backtest.is_replayed,
        tested: tested
            .map(|(container, settings)| Tested {
                container: &container.name,
                request_bytes: settings.request,
                limit_bytes: settings.limit,
            })
            .collect(),
        today: judged(backtest.today),
        advised: judged(backtest.advised),
    }
}

fn judged(outcome: Outcome) -> Judged {
    Judged {
        reserved_bytes: outcome.mean_reserved,
        mean_replicas: outcome.mean_replicas,
        above_request_ratio: outcome.time_above_request,
        times_over_limit: outcome.times_over_limit,
    }
}
