//! What to read first.

use super::events::short_cause;
use super::phrases::{self, duration, times};
use crate::hpa::replay::report::Report;
use crate::hpa::scaling_events::summary::{Blocked, REVERSAL_SECONDS};
use crate::report::units;

pub fn sentences(report: &Report) -> Vec<String> {
    let (history, summary) = (&report.history, &report.scaling.summary);
    let mut sentences = vec![scaling(report)];
    if summary.seconds_at_maximum > 0 {
        let spec = history.last_spec();
        let is_still_there =
            spec.is_some_and(|spec| summary.last_replicas >= Some(spec.max_replicas));
        sentences.push(format!(
            "It sat at its maximum for {} of {}{}.",
            duration(summary.seconds_at_maximum),
            duration(summary.observed_seconds),
            if is_still_there {
                ", and was still there at the end"
            } else {
                ""
            }
        ));
    }
    sentences.extend(
        summary
            .blocked
            .iter()
            .map(|blocked| held_up(report, blocked)),
    );
    if summary.flaps {
        sentences.push(format!(
            "It flaps: {} it scaled out again within {} of scaling in.",
            times(summary.reversals),
            duration(REVERSAL_SECONDS)
        ));
    }
    if let Some(last) = summary.outages.last() {
        let when = phrases::time(history, history.grid.time(last.start));
        let lately = if summary.outages.len() > 1 {
            " in all, last"
        } else {
            ""
        };
        let length = duration(summary.outage_seconds);
        sentences.push(format!(
            "It had no metrics for {length}{lately} from {when}, and could not scale on them."
        ));
    }
    sentences
}

fn scaling(report: &Report) -> String {
    let (scaling, summary) = (&report.scaling, &report.scaling.summary);
    let (Some(low), Some(high)) = (summary.lowest_replicas, summary.highest_replicas) else {
        return "The store has no replicas of it in this window.".to_owned();
    };
    let scale_outs = scaling
        .events
        .iter()
        .filter(|event| event.is_scale_out())
        .count();
    let scale_ins = scaling.events.len() - scale_outs;
    let replicas = format!("between {low} and {high} replicas");
    let Some((main, count)) = scaling.main_scale_out() else {
        return match scaling.events.last() {
            None => format!(
                "It never scaled, and stayed at {}.",
                units::count(high, "replica")
            ),
            Some(_) => format!(
                "It never scaled out, and scaled in {}, {replicas}.",
                times(scale_ins)
            ),
        };
    };
    let mostly = if count < scale_outs { "mostly " } else { "" };
    let cause = short_cause(main);
    let scaled_in = match scale_ins {
        0 => "never scaled in".to_owned(),
        _ => format!("scaled in {}", times(scale_ins)),
    };
    format!(
        "It scaled out {}, {mostly}because of {cause}, and {scaled_in}. It ran {replicas}.",
        times(scale_outs)
    )
}

fn held_up(report: &Report, blocked: &Blocked) -> String {
    let history = &report.history;
    let last = blocked.periods.last().map_or(0..0, Clone::clone);
    let [from, to] = [last.start, last.end.saturating_sub(1)]
        .map(|frame| phrases::time(history, history.grid.time(frame)));
    let lately = if blocked.periods.len() > 1 {
        " in all, last"
    } else {
        ","
    };
    format!(
        "Only {} kept it from scaling in for {}{lately} from {from} to {to}. Without that metric it could have gone down to {}.",
        phrases::metric(&blocked.source),
        duration(blocked.seconds),
        units::count(blocked.others_wanted, "replica")
    )
}
