//! `memgap explain -o json`.

use serde_json::{Value, json};

use super::words::amounts::{MetricFormat, pod_name};
use super::words::{assumptions, findings, missing, remedy, verdict};
use crate::hpa::controller::observation::{NoValue, PodValue};
use crate::hpa::controller::outcome::Hold;
use crate::hpa::controller::replica_calculator::Proposal;
use crate::hpa::explain::console::Console;
use crate::hpa::explain::explanation::Explanation;
use crate::hpa::explain::levers;
use crate::hpa::explain::line::MetricLine;
use crate::hpa::explain::remedy::{Remedy, SizedPart, WrongMetric};
use crate::memory::container::ContainerReport;
use crate::model::neighbours::HpaEvent;
use crate::model::units::Milli;
use crate::sources::autoscalers::gathered::Broken;

pub fn of(entries: &[Result<Explanation, Broken>]) -> Value {
    let hpas = entries.iter().map(|entry| match entry {
        Ok(explanation) => hpa(explanation),
        Err(broken) => json!({"namespace": broken.namespace, "name": broken.name, "error": broken.error.to_string()}),
    });
    json!({"hpas": hpas.collect::<Value>()})
}

fn hpa(explanation: &Explanation) -> Value {
    let (situation, replicas) = (&explanation.situation, explanation.decision.replicas);
    let hpa = &situation.hpa;
    let findings = explanation.findings.iter();
    let findings = findings
        .map(|each| json!({"kind": findings::kind(each), "message": findings::message(each)}));
    let steps = explanation.projection.steps.iter();
    let steps =
        steps.map(|step| json!({"afterSeconds": step.after.as_secs(), "replicas": step.replicas}));
    json!({
        "namespace": hpa.namespace,
        "name": hpa.name,
        "scaleTargetRef": hpa.target,
        "scaledObject": hpa.scaled_object,
        "verdict": verdict::sentence(explanation),
        "minReplicas": hpa.min_replicas,
        "maxReplicas": hpa.max_replicas,
        "currentReplicas": replicas.map(|replicas| replicas.current),
        "desiredReplicas": replicas.map(|replicas| replicas.desired),
        "desiredReplicasRange": replicas.map(|replicas| [replicas.lowest, replicas.highest]),
        "heldBy": explanation.decision.holds.iter().copied().map(Hold::label).collect::<Value>(),
        "metrics": explanation.lines().map(metric).collect::<Value>(),
        "findings": findings.collect::<Value>(),
        "remedy": explanation.remedy.as_ref().map(|each| remedy(explanation, each)),
        "console": explanation.console.as_ref().map(console),
        "containers": explanation.containers.iter().map(container).collect::<Value>(),
        "lastScaleTime": hpa.last_scale_time(),
        "events": situation.neighbours.events.iter().map(event).collect::<Value>(),
        "timeline": {"steps": steps.collect::<Value>(), "settles": explanation.projection.settles},
        "assumptions": assumptions::about_the_input(explanation),
    })
}

fn metric(line: MetricLine<'_>) -> Value {
    let (amounts, source) = (MetricFormat(line.metric), &line.metric.source);
    let mut entry = match line.proposal {
        Ok(proposed) => proposal(line, proposed),
        Err(cause) => {
            json!({"error": missing::no_value(source, cause), "failed": cause.is_failure()})
        }
    };
    if !matches!(line.proposal, Err(NoValue::Failed(_))) {
        let thresholds = line.thresholds();
        entry["scaleInAt"] = json!(thresholds.scale_in);
        entry["scaleOutAt"] = json!(thresholds.scale_out);
        entry["exceptBetween"] = json!(thresholds.except_between);
    }
    entry["type"] = json!(source.type_name());
    entry["name"] = json!(source.name());
    entry["container"] = json!(source.container());
    entry["target"] = json!(
        line.metric
            .target
            .map(|target| amounts.target_as_current(target))
    );
    entry["impliedRequestRange"] = json!(
        line.implied_request()
            .map(|range| range.map(|end| amounts.exact(end)))
    );
    let pods = line.pods();
    entry["pods"] = pods
        .iter()
        .enumerate()
        .map(|(index, each)| pod(amounts, &pod_name(pods, index), each))
        .collect();
    entry
}

fn proposal(line: MetricLine<'_>, proposal: &Proposal) -> Value {
    let (amounts, calculator) = (MetricFormat(line.metric), proposal.calculator);
    json!({
        "current": proposal.current,
        "proposedReplicas": proposal.replicas.max(0),
        "ratio": proposal.usage_ratio,
        "total": (!calculator.is_per_pod).then(|| amounts.exact(calculator.measured.usage)),
        "holdingRequest": exact(amounts, levers::holding_request(line.metric, proposal)),
        "holdingTarget": levers::holding_target(line.metric, proposal).map(|target| amounts.target_as_current(target)),
        "proposedReplicasWithOtherTargetType": levers::with_other_target_type(calculator).map(|other| other.replicas),
    })
}

fn pod(amounts: MetricFormat<'_>, name: &str, pod: &PodValue) -> Value {
    let containers = pod.containers.iter().map(|each| {
        json!({"name": each.name, "usage": exact(amounts, each.usage), "request": exact(amounts, each.request)})
    });
    json!({ "name": name,
        "count": pod.copies,
        "group": pod.group,
        "usage": exact(amounts, pod.usage),
        "request": exact(amounts, pod.request.as_ref().ok().copied()),
        "containers": containers.collect::<Value>(),
    })
}

fn exact(amounts: MetricFormat<'_>, amount: Option<Milli>) -> Value {
    json!(amount.map(|amount| amounts.exact(amount)))
}

fn remedy(explanation: &Explanation, found: &Remedy) -> Value {
    let (hpa, resize) = (&explanation.situation.hpa, found.resize.as_ref());
    let container = match resize.map(|resize| &resize.place) {
        Some(SizedPart::Container(name)) => Some(name),
        _ => None,
    };
    let wrong_metric = match found.wrong_metric {
        WrongMetric::CacheFillsTheLimit => "cache_fills_the_limit",
        WrongMetric::IdlePods(_) => "idle_pods",
        WrongMetric::Likely => "likely",
    };
    json!({
        "message": remedy::paragraphs(explanation, found).join(" "),
        "wrongMetric": wrong_metric,
        "replicas": found.replicas,
        "target": hpa.metrics.get(found.metric).map(|metric| MetricFormat(metric).target_as_current(found.target)),
        "container": container,
        "requestBytes": resize.map(|resize| resize.request),
        "limitBytes": resize.and_then(|resize| resize.limit),
        "reservedBytes": resize.map(|resize| resize.reserved),
        "reservedTodayBytes": resize.map(|resize| resize.reserved_today),
        "command": resize.and_then(|resize| remedy::command(hpa, resize)),
    })
}

fn console(console: &Result<Console, String>) -> Value {
    match console {
        Ok(console) => json!({
            "views": console.views,
            "replicasByRss": console.replicas_by_rss,
            "replicasByConsoleView": console.replicas_by_console_view,
            "podsLeftOut": console.unseen,
        }),
        Err(cause) => json!({"error": cause}),
    }
}

fn container((pod, container): &(String, ContainerReport)) -> Value {
    json!({
        "pod": pod,
        "container": container.container,
        "ooms": container.lifetime.known_ooms(),
        "restarts": container.lifetime.restarts,
        "down": container.lifetime.down,
        "peakBytes": container.memory.and_then(|memory| memory.peak_bytes),
        "swapBytes": container.memory.and_then(|memory| memory.swap_bytes),
    })
}

fn event(event: &HpaEvent) -> Value {
    json!({
        "time": event.time,
        "type": if event.is_warning { "Warning" } else { "Normal" },
        "reason": event.reason,
        "message": event.message,
        "count": event.count,
    })
}
