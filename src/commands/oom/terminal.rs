//! What `memgap oom` prints.

use jiff::Timestamp;

use super::tables::Tables;
use crate::memory::oom::incident::Incident;
use crate::memory::oom::report::OomReport;
use crate::memory::oom::subject::Subject;
use crate::report::screen::{BOLD, PLAIN, PROBLEM, Screen};
use crate::report::trend;
use crate::report::units::{count, or_dash};
use crate::report::{eviction, exit, oom, risk};

/// Past this many containers, the rest have only their row in the table.
const MAX_EXPLAINED: usize = 10;

#[derive(Clone, Copy)]
pub struct Layout {
    pub now: Timestamp,
    pub is_wide: bool,
    /// Whether one pod or workload was asked for, so that each of its deaths is told and not only the last.
    pub is_named: bool,
    /// Whether nothing told that a pod or a workload has the name that was asked for.
    pub is_name_unconfirmed: bool,
    /// The series for want of which a store may not show a kill.
    pub kills_lack: Option<&'static str>,
}

pub fn draw(screen: &mut Screen, report: &OomReport, layout: Layout) {
    let tables = Tables {
        report,
        now: layout.now,
        is_wide: layout.is_wide,
    };
    match layout.kills_lack {
        _ if report.has_deaths() => {}
        Some(series) => screen.paragraph(
            "",
            &format!("OOM kills are unknown, since the store has no {series}."),
        ),
        None if layout.is_name_unconfirmed => screen.paragraph(
            "",
            "No kill or eviction is known under that name. Check it, since this source can't tell whether it exists.",
        ),
        None => screen.line(
            PLAIN,
            "No recent OOM kills. No eviction for memory is known.",
        ),
    }
    if !report.ooms.is_empty() {
        screen.heading("Recent OOM kills");
        tables.kills().draw(screen, "");
        kills(screen, report, layout);
    }
    for each in &report.survived {
        screen.heading(&name(each.subject.key()));
        screen.paragraph("  ", &oom::survived(each));
    }
    if !report.evictions.is_empty() {
        screen.heading("Evictions for memory");
        tables.evictions().draw(screen, "");
        evictions(screen, report, layout);
    }
    if report.suspect_exits().next().is_some() {
        screen.heading("Other exits");
        tables.other_exits().draw(screen, "");
        for each in one_of_each_workload(report.suspect_exits(), |it| &it.subject, layout) {
            title(screen, each.subject.key(), each.time, layout, "");
            explain(screen, &exit::cause(each), &exit::remedy(each));
        }
    }
    if !report.at_risk.is_empty() {
        screen.heading("At risk");
        tables.risks().draw(screen, "");
        for each in report.at_risk.iter().take(MAX_EXPLAINED) {
            screen.heading(&name(each.subject.key()));
            explain(screen, &risk::cause(each), &risk::remedy(report, each));
        }
    }
    if !report.heap_findings.is_empty() {
        screen.heading("Heaps that don't fit their limit");
    }
    for finding in &report.heap_findings {
        let (name, cause) = (name(finding.subject.key()), oom::heap(finding));
        let text = format!("{name}: {cause} {}", oom::heap_remedy(finding));
        screen.paragraph("  ", &text);
    }
}

fn kills(screen: &mut Screen, report: &OomReport, layout: Layout) {
    let mut told: Vec<&Incident> = Vec::new();
    for incident in &report.ooms {
        let is_repeat = told.iter().any(|newer| newer.has_the_victim_of(incident));
        if is_repeat && !layout.is_named {
            continue;
        }
        if told.len() == MAX_EXPLAINED {
            screen.gap();
            screen.line(PLAIN, "For any of the others, run `memgap oom POD`.");
            return;
        }
        kill(screen, report, incident, layout);
        if !is_repeat && let Some(down) = report.down_after(incident) {
            let restarts = or_dash(down.restarts, |restarts| count(restarts, "restart"));
            let text = format!(
                "It is down now: {}, with {restarts}.",
                oom::down(&down.down)
            );
            screen.styled_paragraph(PROBLEM, "  ", &text);
        }
        told.push(incident);
    }
}

fn kill(screen: &mut Screen, report: &OomReport, incident: &Incident, layout: Layout) {
    let all = report.ooms.iter();
    let remark = match all.filter(|each| each.has_the_victim_of(incident)).count() {
        kills @ 2.. if !layout.is_named => format!(" (the last of the {kills} above)"),
        _ => String::new(),
    };
    title(
        screen,
        incident.subject.key(),
        Some(incident.kill.time),
        layout,
        &remark,
    );
    if let Some(plot) = incident.plot(trend::COLUMNS) {
        trend::before_a_kill(&plot, incident.kill.limit_bytes).draw(screen);
    }
    explain(
        screen,
        &oom::cause(incident),
        &oom::remedy(report, incident),
    );
}

fn evictions(screen: &mut Screen, report: &OomReport, layout: Layout) {
    for each in one_of_each_workload(report.evictions.iter(), |it| &it.subject, layout) {
        title(screen, each.subject.key(), each.time, layout, "");
        if let Some(plot) = each.plot(trend::COLUMNS) {
            trend::before_an_eviction(&plot).draw(screen);
        }
        explain(screen, &eviction::cause(each), &eviction::remedy(each));
    }
}

/// Replicas die alike, so the newest stands for the others.
fn one_of_each_workload<'a, T>(
    all: impl Iterator<Item = &'a T>,
    subject: impl Fn(&T) -> &Subject,
    layout: Layout,
) -> Vec<&'a T> {
    let mut told: Vec<&T> = Vec::new();
    for each in all {
        let is_repeat = told
            .iter()
            .any(|it| subject(it).is_replica_of(subject(each)));
        if told.len() < MAX_EXPLAINED && (layout.is_named || !is_repeat) {
            told.push(each);
        }
    }
    told
}

fn title(
    screen: &mut Screen,
    key: [&str; 3],
    time: Option<Timestamp>,
    layout: Layout,
    remark: &str,
) {
    let when = time.map(|time| format!(", {}", oom::ago(time, layout.now)));
    screen.gap();
    screen.line(
        BOLD,
        &format!("{}{}{remark}", name(key), when.unwrap_or_default()),
    );
}

fn explain(screen: &mut Screen, cause: &str, remedy: &str) {
    screen.paragraph("  ", cause);
    screen.paragraph("  ", remedy);
}

/// With no cluster there is only a container's, and for a pod-level limit there is none of that.
fn name(parts: [&str; 3]) -> String {
    let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join("/")
}
