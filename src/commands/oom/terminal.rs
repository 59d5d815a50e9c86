//! What `memgap oom` prints.

use jiff::Timestamp;

use crate::memory::oom::incident::Incident;
use crate::memory::oom::report::{OomReport, Risk, Subject};
use crate::memory::oom::sample::Plot;
use crate::model::units::Bytes;
use crate::report::oom::{self as words};
use crate::report::screen::{BOLD, PLAIN, PROBLEM, Screen, WARNING};
use crate::report::table::Table;
use crate::report::units::{bytes, count, or_dash, percent, roughly};

/// Past this many containers, the rest have only their row in the table.
const MAX_STORIES: usize = 10;
const CHART_COLUMNS: usize = 60;
const CHART_ROWS: usize = 4;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

#[derive(Clone, Copy)]
pub struct Layout {
    pub now: Timestamp,
    pub is_wide: bool,
    /// Whether one pod was asked for, so that each of its kills is told and not only the last.
    pub is_one_pod: bool,
}

pub fn draw(screen: &mut Screen, report: &OomReport, layout: Layout) {
    if report.ooms.is_empty() && report.survived.is_empty() {
        screen.line(PLAIN, "No recent OOM kills.");
    }
    if !report.ooms.is_empty() {
        screen.heading("Recent OOM kills");
        table_of_kills(report, layout).draw(screen, "");
        stories(screen, report, layout);
    }
    for each in &report.survived {
        screen.heading(&name_of(&each.subject));
        screen.paragraph("  ", &words::survived(each));
    }
    if !report.at_risk.is_empty() {
        screen.heading("At risk");
        table_of_risks(&report.at_risk, layout).draw(screen, "");
        for risk in report.at_risk.iter().take(MAX_STORIES) {
            screen.heading(&name_of(&risk.subject));
            screen.paragraph("  ", &words::risk(risk));
            screen.paragraph("  ", &words::risk_remedy(risk));
        }
    }
    if !report.heap_findings.is_empty() {
        screen.heading("Heaps that don't fit their limit");
    }
    for finding in &report.heap_findings {
        let (name, cause) = (name_of(&finding.subject), words::heap(finding));
        let text = format!("{name}: {cause} {}", words::heap_remedy(finding));
        screen.paragraph("  ", &text);
    }
}

fn table_of_kills(report: &OomReport, layout: Layout) -> Table {
    let mut titles = vec![
        "NAMESPACE",
        "POD",
        "CONTAINER",
        "WHEN",
        "SCOPE",
        "SHAPE",
        ">LIMIT",
    ];
    if layout.is_wide {
        titles.extend(["PART", ">RAN FOR", "TIME", "NODE"]);
    }
    let mut table = Table::new(&titles);
    for incident in &report.ooms {
        let kill = &incident.kill;
        let cells = [
            dash_if_empty(&incident.namespace),
            dash_if_empty(&incident.pod),
            dash_if_empty(&incident.container),
            words::ago(kill.time, layout.now),
            kill.scope.label().to_owned(),
            kill.shape.label().to_owned(),
            or_dash(kill.limit_bytes, bytes),
            or_dash(kill.part, |part| part.label().to_owned()),
            or_dash(kill.age_seconds, |age| roughly(age.into())),
            kill.time.to_string(),
            dash_if_empty(&incident.node),
        ];
        table.row(PLAIN, cells.into_iter().take(titles.len()));
    }
    table
}

fn table_of_risks(risks: &[Risk], layout: Layout) -> Table {
    let mut titles = vec![
        "NAMESPACE",
        "POD",
        "CONTAINER",
        ">UNRECLAIMABLE",
        ">LIMIT",
        ">USED",
        ">TIME LEFT",
    ];
    if layout.is_wide {
        titles.extend([">GROWTH", "NODE"]);
    }
    let mut table = Table::new(&titles);
    for risk in risks {
        let cells = [
            dash_if_empty(&risk.subject.namespace),
            dash_if_empty(&risk.subject.pod),
            dash_if_empty(&risk.subject.container),
            bytes(risk.unreclaimable_bytes),
            bytes(risk.limit_bytes),
            percent(risk.unreclaimable_limit_ratio),
            or_dash(risk.seconds_to_limit, roughly),
            or_dash(risk.bytes_per_second, words::rate),
            dash_if_empty(&risk.subject.node),
        ];
        table.row(WARNING, cells.into_iter().take(titles.len()));
    }
    table
}

fn stories(screen: &mut Screen, report: &OomReport, layout: Layout) {
    let mut told: Vec<&Incident> = Vec::new();
    for incident in &report.ooms {
        let is_repeat = told.iter().any(|newer| newer.has_the_victim_of(incident));
        if is_repeat && !layout.is_one_pod {
            continue;
        }
        if told.len() == MAX_STORIES {
            screen.gap();
            screen.line(PLAIN, "For any of the others, run `memgap oom POD`.");
            return;
        }
        story(screen, report, incident, layout);
        if !is_repeat && let Some(down) = report.down_after(incident) {
            let restarts = or_dash(down.restarts, |restarts| count(restarts, "restart"));
            let text = format!(
                "It is down now: {}, with {restarts}.",
                words::down(&down.down)
            );
            screen.styled_paragraph(PROBLEM, "  ", &text);
        }
        told.push(incident);
    }
}

fn story(screen: &mut Screen, report: &OomReport, incident: &Incident, layout: Layout) {
    let name = name([&incident.namespace, &incident.pod, &incident.container]);
    let ago = words::ago(incident.kill.time, layout.now);
    let same = report
        .ooms
        .iter()
        .filter(|each| each.has_the_victim_of(incident));
    screen.gap();
    match same.count() {
        kills @ 2.. if !layout.is_one_pod => {
            screen.line(
                BOLD,
                &format!("{name}, {ago} (the last of the {kills} above)"),
            );
        }
        _ => screen.line(BOLD, &format!("{name}, {ago}")),
    }
    if let Some(plot) = incident.plot(CHART_COLUMNS) {
        chart(screen, &plot);
    }
    screen.paragraph("  ", &words::cause(incident));
    screen.paragraph("  ", &words::remedy(incident));
}

/// Bars of unreclaimable memory, with a dotted line for the limit.
fn chart(screen: &mut Screen, plot: &Plot) {
    let steps = EIGHTHS.len() - 1;
    for row in (0..CHART_ROWS).rev() {
        let is_top = row == CHART_ROWS - 1;
        let bars: String = plot
            .shares
            .iter()
            .map(|share| (share * (CHART_ROWS * steps) as f64).ceil() as usize)
            .map(
                |height| match height.saturating_sub(row * steps).min(steps) {
                    0 if is_top && plot.top_is_limit => '·',
                    eighths => EIGHTHS[eighths],
                },
            )
            .collect();
        let label = match row {
            0 => bytes(Bytes::ZERO),
            _ if is_top => bytes(plot.top),
            _ => String::new(),
        };
        screen.line(PLAIN, format!("  {label:>7} ┤{bars}").trim_end());
    }
    let start = format!("unreclaimable, from {} before", roughly(plot.seconds));
    let width = CHART_COLUMNS - "the kill".len();
    screen.line(PLAIN, &format!("{:11}{start:width$}the kill", ""));
}

fn name_of(subject: &Subject) -> String {
    name([&subject.namespace, &subject.pod, &subject.container])
}

/// With no cluster there is only a container's, and for a pod-level limit there is none of that.
fn name(parts: [&str; 3]) -> String {
    let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    parts.join("/")
}

fn dash_if_empty(text: &str) -> String {
    if text.is_empty() { "-" } else { text }.to_owned()
}
