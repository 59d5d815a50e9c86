//! How well the replay matches what happened, and what it assumes.

use super::phrases::{self, duration};
use crate::hpa::replay::report::{MemoryModel, Replays, Report};
use crate::hpa::replay::settings::LeftOut;
use crate::hpa::replay::start_up::StartUp;
use crate::hpa::replay::totals::{Match, Trust};
use crate::hpa::spread::Spread;
use crate::model::hpa::Target;
use crate::report::units;

pub fn sentences(report: &Report) -> Vec<String> {
    let (replays, fit) = match &report.replay {
        Ok(replay) => replay,
        Err(nothing) => return impossible(&nothing.0),
    };
    let mut sentences = vec![matched(replays, fit)];
    sentences.extend(replays.main.left_out.iter().map(left_out));
    sentences.extend(report.memory.iter().map(memory));
    sentences.push(start_up(report.start_up));
    for metric in &report.scaling.metrics {
        if matches!(metric.last_target, Target::Value(_)) && !metric.value.is_empty() {
            let name = phrases::metric(&metric.source);
            sentences.push(format!("The values of {name} are taken as recorded, though other replicas may have moved them."));
        }
    }
    sentences
}

pub fn impossible(lacks: &[LeftOut]) -> Vec<String> {
    let mut sentences =
        vec!["There is no replay, because none of the HPA's metrics has a history.".to_owned()];
    sentences.extend(lacks.iter().map(left_out));
    sentences
}

pub fn left_out(left_out: &LeftOut) -> String {
    match left_out {
        LeftOut::NoValues(source) => {
            format!(
                "The store has no history of {}, so a replay leaves that metric out.",
                phrases::metric(source)
            )
        }
        LeftOut::NoRequest(source) => format!(
            "The store has no request for {} in kube_pod_container_resource_requests, so a replay leaves that metric out.",
            phrases::metric(source)
        ),
    }
}

pub fn trust(trust: Trust) -> &'static str {
    match trust {
        Trust::Good => "good",
        Trust::Rough => "rough",
        Trust::Poor => "poor",
    }
}

/// How far to trust a what-if, to stand beside it.
pub fn caveat(report: &Report) -> String {
    let outcomes = report.outcomes();
    let difference = outcomes.first().and_then(|outcome| outcome.difference);
    let (Ok((_, fit)), Some(difference)) = (&report.replay, difference) else {
        return "The real settings can't be replayed, so nothing tells how far to trust that."
            .to_owned();
    };
    format!(
        "That is against the replay of the real settings, whose match is {}: it is off by {:.0}% on average, and a smaller \
         difference counts as none.{}",
        trust(fit.trust),
        (difference.error * 100.0).ceil(),
        advice(fit.trust)
    )
}

fn advice(trust: Trust) -> &'static str {
    match trust {
        Trust::Good => "",
        Trust::Rough => " Take a what-if as a direction, not as a forecast.",
        Trust::Poor => {
            " Don't rely on a what-if: something that the store doesn't show moves this HPA."
        }
    }
}

fn matched(replays: &Replays, fit: &Match) -> String {
    let advice = advice(fit.trust);
    let assumption = match &replays.other_extreme {
        Some((extreme, other)) if other.steps != replays.main.steps => {
            format!(", {}", phrases::extreme(extreme.opposite()))
        }
        _ => String::new(),
    };
    format!(
        "The match with what happened is {}{assumption}: the same replicas {} of the time, within one replica {}, and {:.2} replicas off on average.{advice}",
        trust(fit.trust),
        units::percent(fit.exact_ratio),
        units::percent(fit.within_one_ratio),
        fit.mean_error
    )
}

fn memory(model: &MemoryModel) -> String {
    let MemoryModel {
        container,
        estimate,
        ..
    } = model;
    let usual = units::bytes(estimate.usual);
    let basis = format!(
        "Judging by {}",
        units::count(estimate.changes as u64, "scaling event")
    );
    let split = match estimate.spread {
        Some(Spread::Fixed) => {
            format!(
                "{basis}, the memory of {container} is fixed, at about {usual} a pod: more pods don't lower it."
            )
        }
        Some(Spread::Shared { fixed_per_pod }) => format!(
            "{basis}, about {} of the memory of {container} is fixed, of a usual {usual} a pod. The rest is load that the pods share.",
            units::bytes(fixed_per_pod.bytes().min(estimate.usual))
        ),
        None => format!(
            "The history can't tell whether more pods lower the memory of {container}, usually {usual} a pod. \
             Where it matters, both extremes are shown: all of it fixed, and all of it shared."
        ),
    };
    match model.warm_up_seconds {
        Some(seconds) => format!(
            "{split} A new pod uses less for its first {}.",
            duration(seconds)
        ),
        None => split,
    }
}

fn start_up(start_up: StartUp) -> String {
    let delay = duration(start_up.ready_seconds);
    match start_up.pods {
        0 => format!(
            "No pod started in this window, so a new one is taken to be ready after {delay}."
        ),
        pods => format!(
            "A new pod is ready after {delay}, judging by {}.",
            units::count(pods as u64, "start")
        ),
    }
}
