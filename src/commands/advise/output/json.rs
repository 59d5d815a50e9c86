//! `memgap advise -o json`.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::json_proof::{Change, Proof, change, proof};
use crate::commands::advise::advised::{Advised, Report};
use crate::commands::advise::apply::autoscaler;
use crate::commands::advise::apply::change::changed;
use crate::commands::advise::manifest::{Manager, Manifest, Tool};
use crate::commands::advise::sizing::demand::Demand;
use crate::commands::advise::sizing::evidence::Confidence;
use crate::commands::advise::sizing::observed::Cause;
use crate::commands::advise::words::figures::risk_key;
use crate::commands::advise::words::reasons::{caveat, reasons};
use crate::commands::advise::workload::result::{ContainerAdvice, HpaAdvice};
use crate::model::units::Bytes;
use crate::sources::kubernetes::metric_specs;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Document<'a> {
    since: Timestamp,
    until: Timestamp,
    headroom_ratio: f64,
    reserved_bytes: Bytes,
    advised_reserved_bytes: Bytes,
    limits_over_requests_bytes: Bytes,
    advised_limits_over_requests_bytes: Bytes,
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
    confidence: Confidence,
    observed_seconds: i64,
    reasons: Vec<String>,
    reserved_bytes: Bytes,
    advised_reserved_bytes: Bytes,
    containers: Vec<Container<'a>>,
    hpa: Option<Hpa<'a>>,
    backtest: Option<Proof<'a>>,
    last_change: Option<Change<'a>>,
}

#[derive(Serialize)]
struct ManagedBy<'a> {
    tool: Tool,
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
    oom_kill_times: Vec<Timestamp>,
    eviction_times: Vec<Timestamp>,
    leak_bytes_per_day: Option<Bytes>,
    growth_bytes_per_day: Option<Bytes>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Hpa<'a> {
    name: &'a str,
    metrics: Vec<Value>,
    advised_metrics: Vec<Value>,
    min_replicas: i32,
    advised_min_replicas: i32,
    #[serde(skip_serializing_if = "Option::is_none")]
    scaled_object: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    advised_triggers: Option<Vec<Value>>,
}

pub fn document<'a>(report: &'a Report, warnings: &[String]) -> Document<'a> {
    let (today, advised) = report.limits_over_requests();
    Document {
        since: report.window.start,
        until: report.window.end,
        headroom_ratio: report.policy.headroom,
        reserved_bytes: report.reserved(),
        advised_reserved_bytes: report.advised_reserved(),
        limits_over_requests_bytes: today,
        advised_limits_over_requests_bytes: advised,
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
        managed_by: advised.origins.managed_by.as_ref().map(managed_by),
        changed: advice.is_change(),
        risk: advice.risk().map(risk_key),
        confidence: advice.confidence,
        observed_seconds: advice.evidence.seconds,
        reasons: reasons(advised),
        reserved_bytes: advice.reserved,
        advised_reserved_bytes: advice.advised_reserved,
        containers: advice.containers.iter().map(container).collect(),
        hpa: advice.hpa.as_ref().map(|each| hpa(advised, each)),
        backtest: advice.backtest.as_ref().map(|each| proof(advice, each)),
        last_change: advice.last_change.as_ref().map(|each| change(advice, each)),
    }
}

fn managed_by(manager: &Manager) -> ManagedBy<'_> {
    let kind = manager.kind.as_deref();
    ManagedBy {
        tool: manager.tool,
        name: manager.name.as_deref(),
        kind: kind.filter(|_| manager.tool == Tool::Operator),
    }
}

fn container(advice: &ContainerAdvice) -> Container<'_> {
    let demand = advice.demand.as_ref();
    let deaths = || demand.into_iter().flat_map(|demand| demand.deaths.all());
    let times = |wanted: fn(Cause) -> bool| {
        let mut times: Vec<Timestamp> = deaths()
            .filter(|each| wanted(each.cause))
            .map(|each| each.time)
            .collect();
        times.sort();
        times
    };
    Container {
        container: &advice.name,
        request_bytes: advice.today.request,
        limit_bytes: advice.today.limit,
        advised_request_bytes: advice.advised.request,
        advised_limit_bytes: advice.advised.limit,
        usual_working_set_bytes: demand.map(|demand| demand.whole.usual),
        peak_working_set_bytes: demand.map(|demand| demand.whole.peak_working_set),
        peak_unreclaimable_bytes: demand.map(|demand| demand.whole.peak_unreclaimable),
        oom_kills: demand
            .filter(|demand| demand.evidence.can_show_kills || demand.deaths.oom_kills() > 0)
            .map(|demand| demand.deaths.oom_kills()),
        oom_kill_times: times(Cause::is_oom_kill),
        eviction_times: times(|cause| cause == Cause::Evicted),
        leak_bytes_per_day: demand.and_then(Demand::leak_per_day),
        growth_bytes_per_day: demand.and_then(Demand::growth_per_day),
    }
}

fn hpa<'a>(advised: &'a Advised, advice: &'a HpaAdvice) -> Hpa<'a> {
    let scaled_object = advised.origins.scaled_object();
    let read = scaled_object.filter(|object| object.was_read);
    Hpa {
        name: &advice.today.name,
        metrics: metric_specs::v2(&advice.today.metrics),
        advised_metrics: metric_specs::v2(&advice.metrics),
        min_replicas: advice.today.min_replicas,
        advised_min_replicas: advice.min_replicas,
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
