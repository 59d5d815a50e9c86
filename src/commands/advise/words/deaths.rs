//! A container's kills and evictions, each with its date.

use jiff::Timestamp;

use super::figures::{amount, moment, quantity};
use crate::commands::advise::sizing::deaths::Harm;
use crate::commands::advise::sizing::observed::{Cause, Death};
use crate::report::units::count;

/// The JSON has the others.
const MAX_DATES: usize = 4;

pub fn killed(kills: &[Death]) -> String {
    format!(
        "It was {}. Its true peak is unknown, and above that limit.",
        what_happened(kills)
    )
}

pub fn node_ran_out(deaths: &[Death]) -> String {
    format!(
        "It was {}. The node ran out of memory, so a higher limit would not have helped. Pods that use more than they \
         request go first.",
        what_happened(deaths)
    )
}

pub fn at_lower_limit(kills: &[Death]) -> String {
    format!(
        "It was {}. The limit is higher now, so that raises nothing.",
        what_happened(kills)
    )
}

pub fn stopped(deaths: &[Death]) -> String {
    format!(
        "It was {}. That has stopped, so it raises nothing.",
        what_happened(deaths)
    )
}

pub fn harmful_limit(harm: Harm) -> String {
    let (limit, times) = (amount(harm.after.limit), count(harm.deaths as u64, "time"));
    let deaths = if harm.are_exits {
        format!("exited {times}. A runtime that runs out of heap exits by itself, with no OOM kill")
    } else {
        format!("died {times} at it")
    };
    let since = moment(harm.since);
    match harm.before.limit {
        Some(before) => format!(
            "Go back to a limit of {}. It was lowered to {limit} at {since}, and the container has since {deaths}.",
            quantity(before)
        ),
        None => format!(
            "Go back to no limit, by taking it out of the manifest. One of {limit} was added at {since}, and the \
             container has since {deaths}."
        ),
    }
}

pub fn harmful_request(harm: Harm) -> String {
    format!(
        "Go back to a request of at least {}. It was lowered to {} at {}, and its pods have since been the ones to go \
         {} when their node ran out.",
        amount(harm.before.request),
        amount(harm.after.request),
        moment(harm.since),
        count(harm.deaths as u64, "time")
    )
}

/// As in "OOM killed 2 times, at a limit of 512Mi (2026-01-02 06:00, 2026-01-04 18:00 UTC)".
fn what_happened(deaths: &[Death]) -> String {
    let kinds = [Cause::KilledAtLimit, Cause::KilledByNode, Cause::Evicted];
    let phrases = kinds.into_iter().filter_map(|cause| {
        let own: Vec<&Death> = deaths.iter().filter(|each| each.cause == cause).collect();
        let times = count(own.len() as u64, "time");
        let what = match own.first()?.cause {
            Cause::Evicted => format!("evicted {times}"),
            Cause::KilledByNode => format!("OOM killed by its node {times}"),
            _ => format!("OOM killed {times}{}", at_limits(&own).unwrap_or_default()),
        };
        let times: Vec<Timestamp> = own.iter().map(|each| each.time).collect();
        Some(format!("{what} ({})", dates(&times)))
    });
    phrases.collect::<Vec<_>>().join(", and ")
}

fn at_limits(kills: &[&Death]) -> Option<String> {
    let limits = || kills.iter().filter_map(|kill| kill.limit);
    Some(match [limits().min()?, limits().max()?] {
        [lowest, highest] if lowest == highest => format!(", at a limit of {}", quantity(lowest)),
        [lowest, highest] => format!(
            ", at limits from {} to {}",
            quantity(lowest),
            quantity(highest)
        ),
    })
}

fn dates(times: &[Timestamp]) -> String {
    match *times {
        [first, .., last] if times.len() > MAX_DATES => {
            format!("from {} to {}", moment(first), moment(last))
        }
        _ => {
            let mut moments: Vec<String> = times.iter().copied().map(moment).collect();
            moments.dedup();
            moments.join(", ")
        }
    }
}
