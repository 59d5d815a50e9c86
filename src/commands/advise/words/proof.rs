//! A piece of advice's back-test, and what came of the last change.

use super::container::of_lack;
use super::figures::{amount, moment, span, target};
use crate::commands::advise::sizing::spec::Settings;
use crate::commands::advise::workload::last_change::{LastChange, Period};
use crate::commands::advise::workload::outcome::Outcome;
use crate::commands::advise::workload::result::{Advice, Backtest};
use crate::model::hpa::Metric;
use crate::report::screen::PLAIN;
use crate::report::table::Table;
use crate::report::units::{bytes, count, or_dash};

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
    let mut table = Table::new(&[
        "",
        "REQUEST/LIMIT",
        ">RESERVED",
        ">REPLICAS",
        ">ABOVE REQUEST",
        ">OVER LIMIT",
    ]);
    let today: Vec<Settings> = advice.containers.iter().map(|each| each.today).collect();
    let hpa = backtest.tested_hpa.as_ref();
    let rows = [
        (
            "today",
            &today,
            hpa.map(|hpa| &hpa.today.metrics),
            backtest.today,
        ),
        (
            "tested",
            &backtest.tested,
            hpa.map(|hpa| &hpa.metrics),
            backtest.advised,
        ),
    ];
    for (name, settings, metrics, outcome) in rows {
        let mut row = vec![
            name.to_owned(),
            figures(settings, metrics.map_or(&[], Vec::as_slice)),
        ];
        row.extend(outcome_cells(outcome));
        table.row(PLAIN, row);
    }
    table
}

fn outcome_cells(outcome: Outcome) -> [String; 4] {
    [
        bytes(outcome.mean_reserved),
        format!("{:.1}", outcome.mean_replicas),
        share(outcome.time_above_request),
        count(outcome.times_over_limit as u64, "time"),
    ]
}

pub fn change_caption(change: &LastChange) -> String {
    let [before, after] = [&change.before, &change.after].map(|it| span(it.seconds.unsigned_abs()));
    format!(
        "Its figures last changed at {}. These are the {before} before that, and the {after} since.",
        moment(change.time)
    )
}

pub fn change_table(change: &LastChange) -> Table {
    let mut table = Table::new(&[
        "",
        "REQUEST/LIMIT",
        ">RESERVED",
        ">REPLICAS",
        ">ABOVE REQUEST",
        ">KILLS",
        ">EVICTIONS",
        ">RESTARTS",
    ]);
    table.row(PLAIN, period_cells("before", &change.before));
    table.row(PLAIN, period_cells("after", &change.after));
    table
}

fn period_cells(name: &str, period: &Period) -> Vec<String> {
    vec![
        name.to_owned(),
        figures(&period.settings, &period.metrics),
        bytes(period.mean_reserved),
        format!("{:.1}", period.mean_replicas),
        or_dash(period.time_above_request, share),
        or_dash(period.oom_kills, |kills| kills.to_string()),
        period.evictions.to_string(),
        or_dash(period.restarts, |restarts| restarts.to_string()),
    ]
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
