//! What the store lacks, with the fix.

use super::phrases::{self, duration};
use crate::hpa::changes::ChangeError;
use crate::hpa::replay::report::Report;
use crate::model::history::{BehaviorOrigin, History};
use crate::model::hpa::Hpa;
use crate::report::units;

pub fn no_objects(cause: &str) -> String {
    format!("cannot read the HPAs from the cluster, so only the store's series count: {cause}")
}

pub fn no_what_if(history: &History, error: &ChangeError) -> String {
    format!(
        "no what-if for HPA {}/{}: {error}",
        history.namespace, history.name
    )
}

pub fn unknown_fields(hpa: &Hpa) -> Option<String> {
    let (name, fields) = (&hpa.name, units::names(&hpa.unknown_fields));
    (!fields.is_empty()).then(|| {
        format!(
            "the HPA {name} given with --with has fields that no HPA has, perhaps typos: {fields}"
        )
    })
}

pub fn of(report: &Report) -> Vec<String> {
    let mut notes: Vec<String> = [gaps(report), missing_series(report)]
        .into_iter()
        .flatten()
        .collect();
    if report.history.behavior_origin == BehaviorOrigin::Assumed {
        notes.push(
            "The store doesn't hold the HPA's `behavior`, so the default is assumed. If it has one, give its manifest with -f."
                .to_owned(),
        );
    }
    notes
}

fn gaps(report: &Report) -> Option<String> {
    let (history, gaps) = (&report.history, &report.scaling.summary.gaps);
    let grid = history.grid;
    let spans: Vec<String> = gaps
        .iter()
        .map(|gap| [gap.start, gap.end - 1].map(|frame| phrases::time(history, grid.time(frame))))
        .map(|[from, to]| format!("from {from} to {to}"))
        .collect();
    (!gaps.is_empty()).then(|| {
        format!(
            "The store has nothing of this HPA {}. That time is left out.",
            units::names(&spans)
        )
    })
}

fn missing_series(report: &Report) -> Option<String> {
    let history = &report.history;
    let target = format!("{} {}", history.target.kind, history.target.name);
    let ever_ran = history.frames.iter().any(|frame| frame.replicas > Some(0));
    let mut containers = history.containers.iter();
    if history.target.name.is_empty() {
        Some(
            "The store has no kube_horizontalpodautoscaler_info, which tells what the HPA scales. \
             Run kube-state-metrics 2.3 or later, or give the HPA's manifest with -f."
                .to_owned(),
        )
    } else if !ever_ran {
        None
    } else if report.pods_seen == 0 {
        Some(format!("The store has no pods of {target}."))
    } else if history.frames.iter().all(|frame| frame.ready_pods == 0) {
        Some(format!("The store has no ready pod of {target}."))
    } else if containers.all(|container| container.mean.working_set.is_empty()) {
        Some(format!(
            "The store has no usage of {target}. Scrape the kubelets' /metrics/cadvisor, and keep \
             container_memory_working_set_bytes, container_memory_rss and container_cpu_usage_seconds_total."
        ))
    } else if report.unmeasured_seconds > 0 {
        let length = duration(report.unmeasured_seconds);
        Some(format!(
            "For {length} the store has no usage of any ready pod. A replay keeps its replicas then."
        ))
    } else {
        None
    }
}
