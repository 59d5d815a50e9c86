//! What to do about an HPA's troubles.

use super::phrases::{self, duration};
use crate::hpa::replay::difference::Difference;
use crate::hpa::replay::held::{self, HeldByMemory};
use crate::hpa::replay::remedy::{Remedy, Window};
use crate::hpa::replay::report::Report;
use crate::hpa::scaling_events::event::Event;
use crate::model::hpa::Hpa;
use crate::report::freeing;

/// Never empty: it ends with where to get the pods' sizes.
pub fn sentences(report: &Report) -> Vec<String> {
    let (history, scaling) = (&report.history, &report.scaling);
    let subject = format!("{} -n {}", history.name, history.namespace);
    let mut sentences = Vec::new();
    if let Some(hpa) = history.last_spec() {
        sentences.extend(report.remedies.iter().map(|each| remedy(each, hpa)));
    }
    if !scaling.summary.outages.is_empty() {
        sentences.push(format!(
            "If it loses its metrics again, `memgap explain {subject}` gives the cause. Look for pods that aren't ready, a \
             container with no request, or a metrics API that is down."
        ));
    }
    if scaling.events.iter().any(Event::is_correction) {
        sentences.push(
            "Leave the replicas to the HPA, which undoes any other change. If a deployment sets them, take `replicas` out of \
             the workload's manifest."
                .to_owned(),
        );
    }
    if sentences.is_empty() {
        let verdict = match (&report.replay, scaling.summary.troubled_seconds) {
            (_, 0) => "Nothing here calls for a change of the HPA.",
            (Ok(_), _) => {
                "The replay finds no change of the HPA that is sure to help. Try one with a flag such as --target."
            }
            (Err(_), _) => "With no replay, no change of the HPA can be tested.",
        };
        sentences.push(verdict.to_owned());
    }
    if !history.target.name.is_empty() {
        sentences.push(format!(
            "`memgap advise {} -n {}` sizes the pods' requests, together with the HPA's target.",
            history.target.name, history.namespace
        ));
    }
    sentences
}

fn remedy(remedy: &Remedy, hpa: &Hpa) -> String {
    match remedy {
        Remedy::Free(held, difference) => free(held, hpa, difference.as_ref()),
        Remedy::Calm(windows) => calm(windows),
        Remedy::FlapsUnexplained => {
            "Its latest settings don't flap in the replay. If they are not new, try a `behavior` with --with.".to_owned()
        }
        Remedy::RaiseMaximum(replicas, difference) => format!(
            "Raise `maxReplicas` to {replicas}, which is the most that the load asked for. In the replay it then runs {}.",
            pods(difference)
        ),
        Remedy::RunsAway => {
            "Don't raise `maxReplicas`: in the replay more pods don't bring the metric to its target, and it fills any \
             maximum. Raise the target, or scale on a metric that falls as pods are added."
                .to_owned()
        }
    }
}

fn free(held: &HeldByMemory, hpa: &Hpa, difference: Option<&Difference>) -> String {
    let name = phrases::metric(&held.source);
    let why = match held.cause {
        Some(held::Cause::Cache) => "each new pod fills a cache of its own",
        Some(held::Cause::FixedMemory) => "more pods didn't lower it",
        None => {
            return "Don't raise `maxReplicas` yet. Memory holds it there, and the history can't tell whether more pods \
                    lower that. `memgap advise` tests a higher target both ways."
                .to_owned();
        }
    };
    let freed = match held.freeing {
        Ok(freed) => freed,
        Err(why) => return freeing::not_freed(why),
    };
    let change = match freed.point {
        None => format!("Take the metric {name} out of the HPA"),
        Some(point) => {
            let target = phrases::target(&held.source, held.target_at(point));
            format!("Raise the target for {name} to {target}, with today's request")
        }
    };
    let effect = difference.map(|each| format!(" In the replay it then runs {}.", pods(each)));
    format!(
        "{change}, since {why}. {}{}",
        freeing::guard(freed.guard, hpa),
        effect.unwrap_or_default()
    )
}

fn calm(windows: &[Window]) -> String {
    let Some((best, others)) = windows.split_first() else {
        return "No stabilization window ends the flapping in the replay. Raise `minReplicas` to what the bursts need."
            .to_owned();
    };
    let (field, price) = match best.is_scale_up {
        true => ("scaleUp", "It then sits out short bursts, and adds pods"),
        false => (
            "scaleDown",
            "It then keeps its pods between bursts, and removes them",
        ),
    };
    let mut text = format!(
        "Give it a {}: set `behavior.{field}.stabilizationWindowSeconds` to {}. {price} only after {}. In the replay that \
         ends the flapping, with {}.",
        name(best),
        best.seconds,
        duration(best.seconds),
        pods(&best.difference)
    );
    for other in others {
        text += &format!(" A {} would run {}.", name(other), pods(&other.difference));
    }
    text
}

fn name(window: &Window) -> String {
    let direction = if window.is_scale_up { "up" } else { "down" };
    format!("scale-{direction} window of {}", duration(window.seconds))
}

fn pods(difference: &Difference) -> String {
    let change = phrases::relative(difference.pod_hours, ["as many", "fewer", "more"]);
    format!("{change} pods on average")
}
