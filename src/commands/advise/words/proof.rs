//! A piece of advice's back-test, and what came of the last change.

use std::convert::identity;

use super::container::of_lack;
use super::figures::{amount, moment, span, target};
use crate::commands::advise::sizing::spec::Settings;
use crate::commands::advise::workload::last_change::{LastChange, Period};
use crate::commands::advise::workload::outcome::Outcome;
use crate::commands::advise::workload::result::{Advice, Backtest};
use crate::model::hpa::Metric;
use crate::report::screen::PLAIN;
use crate::report::table::Table;
use crate::report::table::columns::Columns;
use crate::report::units::{bytes, count};

pub fn kills_unseen(advice: &Advice) -> Option<String> {
    let sentence = "The store can't show its kills. That takes memgap_container_ooms_total, or \
                    kube_pod_container_status_restarts_total with kube_pod_container_status_last_terminated_reason, \
                    and for a Job kube_pod_container_status_terminated_reason.";
    (!advice.evidence.can_show_kills).then(|| sentence.to_owned())
}

/// Why the confidence is low.
pub fn doubt(advice: &Advice) -> Option<String> {
    if let Some(lack) = advice.evidence.lack {
        return Some(format!(
            "Confidence is low, and no request or limit is cut, since {}.",
            of_lack(lack)
        ));
    }
    let failed = advice.backtest.as_ref().filter(|it| it.has_failed())?;
    let fault = if failed.adds_kills() {
        "went over a limit in the later part, so no limit is lowered"
    } else {
        "were too low for the later part"
    };
    Some(format!(
        "The back-test failed: figures sized on the earlier part of the history {fault}. The advised ones allow for \
         all of it, but its use has changed once and may again, so don't take them as safe."
    ))
}

pub fn backtest_caption(backtest: &Backtest) -> String {
    let (sized, judged) = (backtest.sized_on.length(), backtest.judged_on.length());
    let (sized, judged) = (span(sized.as_secs()), span(judged.as_secs()));
    let how = if backtest.is_replayed {
        "replayed through the HPA over"
    } else {
        "judged on"
    };
    format!(
        "Back-test: today's figures, and those sized on the first {sized} alone, {how} the last {judged}."
    )
}

pub fn backtest_table(advice: &Advice, backtest: &Backtest) -> Table {
    let today: Vec<Settings> = advice.containers.iter().map(|each| each.today).collect();
    let (metrics, tested_metrics) = match &backtest.tested_hpa {
        Some(hpa) => (&hpa.today.metrics[..], &hpa.metrics[..]),
        None => Default::default(),
    };
    let tested = figures(&backtest.tested, tested_metrics);
    let rows = [
        ("today", figures(&today, metrics), backtest.today),
        ("tested", tested, backtest.advised),
    ];
    let mut all = Columns::<(&str, String, Outcome)>::new();
    all.add("", |(name, ..)| *name);
    all.add("REQUEST/LIMIT", |(_, figures, _)| figures.clone());
    all.add(">RESERVED", |(.., it)| bytes(it.mean_reserved));
    all.add(">REPLICAS", |(.., it)| format!("{:.1}", it.mean_replicas));
    all.add(">ABOVE REQUEST", |(.., it)| share(it.time_above_request));
    all.add(">OVER LIMIT", |(.., it)| {
        count(it.times_over_limit as u64, "time")
    });
    all.table(&rows, |_| PLAIN)
}

pub fn change_caption(change: &LastChange) -> String {
    let [before, after] = [&change.before, &change.after].map(|it| span(it.seconds.unsigned_abs()));
    let when = match [change.time, change.until].map(moment) {
        [first, last] if first == last => format!("at {first}"),
        [first, last] => format!("in steps from {first} to {last}"),
    };
    format!(
        "Its figures last changed {when}. These are the {before} before that, and the {after} since."
    )
}

pub fn change_table(change: &LastChange) -> Table {
    let rows = [("before", &change.before), ("after", &change.after)];
    let mut all = Columns::<(&str, &Period)>::new();
    all.add("", |(name, _)| *name);
    all.add("REQUEST/LIMIT", |(_, it)| {
        figures(&it.settings, &it.metrics)
    });
    all.add(">RESERVED", |(_, it)| bytes(it.mean_reserved));
    all.add(">REPLICAS", |(_, it)| format!("{:.1}", it.mean_replicas));
    all.optional(">ABOVE REQUEST", share, |(_, it)| it.time_above_request);
    all.optional(">KILLS", identity, |(_, it)| it.oom_kills);
    all.add(">EVICTIONS", |(_, it)| it.evictions);
    all.optional(">RESTARTS", identity, |(_, it)| it.restarts);
    all.table(&rows, |_| PLAIN)
}

/// As in "512Mi/1Gi, 64Mi/none, target 70%", with the containers in their order.
fn figures(settings: &[Settings], metrics: &[Metric]) -> String {
    let of_containers = settings
        .iter()
        .map(|each| format!("{}/{}", amount(each.request), amount(each.limit)));
    let memory = metrics.iter().filter(|metric| metric.source.is_memory());
    let targets = memory.map(|metric| format!("target {}", target(metric)));
    Vec::from_iter(of_containers.chain(targets)).join(", ")
}

fn share(ratio: f64) -> String {
    format!("{:.1}%", ratio * 100.0)
}
