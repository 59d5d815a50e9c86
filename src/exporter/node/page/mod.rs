//! The page at `/`: what is wrong on a node first, and then each container's memory seen two ways.

mod all_clear;
mod bar;
mod card;
mod node_problems;
mod problems;
mod row;

use askama::Template;
use jiff::Timestamp;

use crate::memory::node::{NodeReport, RECORDING};
use crate::memory::oom::report::OomReport;
use crate::report::node::{self as node_words};
use crate::report::{gap, units};
use crate::sources::kubernetes::watch::Health;
use all_clear::AllClear;
use bar::Bar;
use card::Problem;
use row::{Entry, Row};

/// More than this many problems would push the containers off the screen, so the rest are folded.
/// A countdown never is.
const PROBLEMS_SHOWN: usize = 4;

#[derive(Template)]
#[template(path = "exporter/node/page/page.html")]
pub struct Page<'a> {
    report: &'a NodeReport,
    time: Timestamp,
    notices: Vec<String>,
    problems: Vec<Problem>,
    all_clear: Option<AllClear>,
    entries: Vec<Entry<'a>>,
}

/// A pod in the eviction order.
struct Evicted {
    name: String,
    reason: String,
}

impl<'a> Page<'a> {
    /// `time` is when the report was read.
    pub fn at(report: &'a NodeReport, time: Timestamp, watches: &[Health]) -> Self {
        let problems = problems::of(report, &OomReport::of(report), time);
        let is_current = watches.iter().all(|watch| watch.down_since.is_none());
        Self {
            report,
            time,
            notices: notices(report, watches),
            all_clear: AllClear::of(report, time, is_current).filter(|_| problems.is_empty()),
            problems,
            entries: row::entries(report),
        }
    }

    /// Made as they are written, so that only one is in memory at a time.
    fn rows(&self) -> impl Iterator<Item = Row> {
        let entries = self.entries.iter();
        entries.map(|entry| Row::new(entry, &self.problems, self.time))
    }

    fn first_problems(&self) -> &[Problem] {
        let mut problems = self.problems.iter();
        let last_countdown = problems.rposition(|problem| problem.kind.is_countdown());
        let shown = PROBLEMS_SHOWN.max(last_countdown.map_or(0, |place| place + 1));
        &self.problems[..self.problems.len().min(shown)]
    }

    fn other_problems(&self) -> &[Problem] {
        &self.problems[self.first_problems().len()..]
    }

    fn has_cluster(&self) -> bool {
        self.report.source != "host"
    }

    /// Who goes by the working set over the request.
    fn second_view(&self) -> &'static str {
        if self.has_cluster() {
            "The autoscaler sees"
        } else {
            "The working set is"
        }
    }

    fn why_empty(&self) -> &'static str {
        match self.report.source.as_str() {
            "host" => {
                "This machine has no cgroup with processes in it. `memgap doctor` says where it looked."
            }
            "files" => "The files hold no running pod on this node.",
            _ => "No pod is running on this node.",
        }
    }

    /// What the bar of requests doesn't tell at a glance.
    fn room_remarks(&self) -> Vec<String> {
        let room = &self.report.room;
        let mut remarks = Vec::new();
        if let (Some(requested), Some(allocatable)) = (room.requested_bytes, room.allocatable_bytes)
            && requested > allocatable
        {
            remarks.push(format!(
                "The node is overcommitted: its pods request {}, and only {} is allocatable.",
                units::bytes(requested),
                units::bytes(allocatable)
            ));
        }
        if !room.takes_pods() {
            remarks.push("It takes no new pods, whatever is free.".to_owned());
        }
        remarks.extend(room.resizes.iter().map(node_words::resize));
        remarks
    }

    fn eviction_order(&self) -> Vec<Evicted> {
        let pods = self.report.eviction_order().into_iter();
        pods.map(|pod| Evicted {
            name: format!("{}/{}", pod.namespace, pod.pod),
            reason: node_words::reason_for_rank(&pod.into()),
        })
        .collect()
    }
}

/// What a reader must know to trust the rest.
fn notices(report: &NodeReport, watches: &[Health]) -> Vec<String> {
    let mut notices = Vec::new();
    notices.extend(source_note(&report.source).map(str::to_owned));
    notices.extend(watches.iter().filter_map(stale_note));
    let mut absences = gap::Absences::default();
    report.pods.iter().for_each(|pod| absences.add(pod));
    notices.extend(absences.sentences());
    if let Some(fault) = node_words::lacking_figures(&report.unranked()) {
        notices.push(format!("The eviction order is incomplete: {fault}."));
    }
    notices
}

fn source_note(source: &str) -> Option<&'static str> {
    match source {
        RECORDING => Some(gap::RECORDING_NOTE),
        "files" => Some(
            "Pods, requests and limits come from files, as they were when saved. No cluster is being watched.",
        ),
        "host" => Some(
            "No cluster was found, so these are this machine's own cgroups. A unit's request is its memory reservation.",
        ),
        _ => None,
    }
}

fn stale_note(watch: &Health) -> Option<String> {
    let age = units::roughly(watch.down_since?.elapsed().as_secs());
    Some(format!(
        "The watch on {} has been down for {age}. Memory figures are current, but pods and their sizes may be old.",
        watch.resource
    ))
}
