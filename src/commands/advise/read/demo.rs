//! The built-in recording, through the same steps as a store's series.

use super::fold::Fold;
use super::namespace::{Namespace, Rules};
use super::recorded::{self, RecordedPods};
use super::signals::Signal;
use super::wanted::{Member, Wanted};
use crate::commands::advise::advised::Report;
use crate::commands::advise::error::AdviseError;
use crate::model::history::grid::Grid;
use crate::model::series::{Series, Window};
use crate::past::history::demo::Demo;

const NAMESPACE: &str = "shop";
/// The recording's time between scrapes.
const STEP_SECONDS: i64 = 30;

pub fn advise(
    demo: &Demo,
    wanted: &Wanted<'_>,
    window: Window,
    rules: Rules<'_>,
) -> Result<Report, AdviseError> {
    let grid = Grid::new(window.start, window.end, STEP_SECONDS);
    let owners = demo.owners();
    let members = wanted.members(&owners);

    let mut fold = Fold::new(grid, members.iter().map(Member::pod_names));
    fold.add(
        &Signal::ALL.map(|signal| answer(demo, signal)),
        grid.frames(),
    );
    let mut recorded = RecordedPods::default();
    for metric in recorded::METRICS {
        recorded.add(metric, &demo.series(metric));
    }
    let namespace = Namespace::new(NAMESPACE, grid, rules);
    let workloads = members.iter().map(|member| member.workload.clone());
    let subjects = namespace.subjects(workloads.zip(fold.finish(&[])), &recorded);

    let listed = demo.list();
    let mut advised = Vec::new();
    for subject in subjects {
        let hpa = namespace.hpa_to_load(&subject.workload, &listed);
        let histories = demo.load(hpa.as_slice(), window);
        advised.push(namespace.advise(subject, histories.first()));
    }
    let known = owners.workloads().map(|(_, workload, _)| workload.name);
    wanted.require_found(&advised, known.collect(), window)?;
    Ok(Report::new(window, rules.policy, advised))
}

/// The recording has neither a kill nor a refault.
fn answer(demo: &Demo, signal: Signal) -> Vec<Series> {
    if !signal.is_usage() {
        return Vec::new();
    }
    let all = signal
        .metrics()
        .iter()
        .flat_map(|metric| demo.series(metric));
    all.filter(|series| !series.label("container").is_empty())
        .collect()
}
