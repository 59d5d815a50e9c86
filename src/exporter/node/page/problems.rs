//! What is wrong on the node, the most urgent first.

use jiff::Timestamp;

use super::trend::Trend;
use crate::memory::container::ContainerReport;
use crate::memory::node::{NodeReport, Outlook};
use crate::memory::oom::incident::Incident;
use crate::memory::oom::report::{OomReport, Risk, Subject};
use crate::memory::pod::PodReport;
use crate::report::node::{self as node_words};
use crate::report::{oom, units};

/// Something this near in time, in seconds, is happening now.
const HOUR: u64 = 3600;
/// After this a kill is no longer news, and shows only in its container's row.
const DAY: u64 = 24 * HOUR;

/// In the order of the page.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Evicting,
    NodeCondition,
    CrashLoop,
    Killed,
    HeadingForLimit,
    NearLimit,
    Cordoned,
    Growing,
    KilledEarlier,
    HeapTooLarge,
}

/// A container, a pod with no container's name, or with no name at all, the node.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Name {
    /// `namespace/pod`.
    pub pod: String,
    pub container: String,
}

pub struct Problem {
    pub kind: Kind,
    pub name: Name,
    pub what: String,
    pub remedy: String,
    pub trend: Option<Trend>,
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Evicting => "Evicting pods",
            Self::NodeCondition => "Node in trouble",
            Self::CrashLoop => "Crash loop",
            Self::Killed | Self::KilledEarlier => "OOM-killed",
            Self::HeadingForLimit => "Heading for its limit",
            Self::NearLimit => "Near its limit",
            Self::Cordoned => "Cordoned",
            Self::Growing => "Growing",
            Self::HeapTooLarge => "Heap too large",
        }
    }

    pub fn class(self) -> &'static str {
        if self <= Self::NearLimit {
            "urgent"
        } else {
            "caution"
        }
    }
}

impl Name {
    pub fn new(namespace: &str, pod: &str, container: &str) -> Self {
        let pod = if pod.is_empty() {
            String::new()
        } else {
            format!("{namespace}/{pod}")
        };
        Self {
            pod,
            container: container.to_owned(),
        }
    }

    fn of(subject: &Subject) -> Self {
        Self::new(&subject.namespace, &subject.pod, &subject.container)
    }

    /// What the page's script finds a row by, and what the filter searches.
    pub fn key(&self) -> String {
        format!("{} {}", self.pod, self.container).trim().to_owned()
    }
}

impl Problem {
    fn new(kind: Kind, name: Name, what: String, remedy: impl Into<String>) -> Self {
        Self {
            kind,
            name,
            what,
            remedy: remedy.into(),
            trend: None,
        }
    }
}

/// At most one for each container: its worst.
pub fn of(report: &NodeReport, ooms: &OomReport, now: Timestamp) -> Vec<Problem> {
    let mut found = kills(ooms, now);
    for (pod, container) in report.containers() {
        add_crash_loop(&mut found, pod, container);
    }
    found.extend(ooms.at_risk.iter().map(|risk| at_risk(report, risk, now)));
    for each in &ooms.survived {
        let remedy = "Raise the limit, and check that the program works without what it lost.";
        found.push(Problem::new(
            Kind::KilledEarlier,
            Name::of(&each.subject),
            oom::survived(each),
            remedy,
        ));
    }
    for each in &ooms.heap_findings {
        found.push(Problem::new(
            Kind::HeapTooLarge,
            Name::of(&each.subject),
            oom::heap(each),
            "",
        ));
    }
    found.sort_by_key(|problem| problem.kind);

    let mut problems = node_problems(report);
    for problem in found {
        if !problems.iter().any(|worse| worse.name == problem.name) {
            problems.push(problem);
        }
    }
    problems.sort_by_key(|problem| problem.kind);
    problems
}

fn node_problems(report: &NodeReport) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut add =
        |kind, what, remedy| problems.push(Problem::new(kind, Name::default(), what, remedy));
    let filler = report.working_set.as_ref().map(node_words::largest_filler);
    if report.outlook() == Some(Outlook::Evicting) {
        let what = sentences([node_words::headroom(report), filler, first_evicted(report)]);
        add(
            Kind::Evicting,
            what,
            "Move or shrink the pods that are above their request, and then raise their requests.",
        );
    } else if report
        .room
        .conditions
        .iter()
        .any(|each| each == "MemoryPressure")
    {
        let lead = "The kubelet reports MemoryPressure, which lasts for some minutes after memory ran short.";
        let what = sentences([
            Some(lead.to_owned()),
            node_words::headroom(report),
            first_evicted(report),
        ]);
        add(
            Kind::NodeCondition,
            what,
            "Look for evicted pods with `kubectl get events -A`.",
        );
    }
    let conditions = report.room.conditions.iter();
    for condition in conditions.filter(|&each| each != "MemoryPressure") {
        let what = format!("The node has the condition {condition}, so it takes no new pods.");
        add(
            Kind::NodeCondition,
            what,
            "`kubectl describe node` says why.",
        );
    }
    if report.room.unschedulable {
        let what = "The node takes no new pods. Those that are here keep running.".to_owned();
        add(
            Kind::Cordoned,
            what,
            "If that isn't meant, run `kubectl uncordon`.",
        );
    }
    problems
}

fn first_evicted(report: &NodeReport) -> Option<String> {
    let pod = *report.eviction_order().first()?;
    Some(format!("{}/{} goes first.", pod.namespace, pod.pod))
}

fn sentences(each: [Option<String>; 3]) -> String {
    each.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The newest kill of each container, with a count of those before it.
fn kills(ooms: &OomReport, now: Timestamp) -> Vec<Problem> {
    let name = |each: &Incident| Name::new(&each.namespace, &each.pod, &each.container);
    let mut problems: Vec<Problem> = Vec::new();
    for incident in &ooms.ooms {
        let age = u64::try_from(now.duration_since(incident.kill.time).as_secs()).unwrap_or(0);
        let is_old = age > DAY && ooms.down_after(incident).is_none();
        if is_old || problems.iter().any(|newer| newer.name == name(incident)) {
            continue;
        }
        let ago = oom::ago(incident.kill.time, now);
        let when = match ooms
            .ooms
            .iter()
            .filter(|each| name(each) == name(incident))
            .count()
        {
            1 => format!("OOM-killed {ago}."),
            times => format!("OOM-killed at least {times} times, last {ago}."),
        };
        problems.push(Problem {
            kind: if age <= HOUR {
                Kind::Killed
            } else {
                Kind::KilledEarlier
            },
            name: name(incident),
            what: format!("{when} {}", oom::cause(incident)),
            remedy: oom::remedy(incident),
            trend: Trend::until_kill(&incident.samples, incident.kill.limit_bytes),
        });
    }
    problems
}

/// If its last run ended in a kill, the kill's cause and remedy are the loop's.
fn add_crash_loop(problems: &mut Vec<Problem>, pod: &PodReport, container: &ContainerReport) {
    let Some(down) = &container.lifetime.down else {
        return;
    };
    let restarts = container.lifetime.restarts.unwrap_or(0);
    let has_failed_again = restarts > 0 && down.exit_code.is_some_and(|code| code != 0);
    if down.reason != "CrashLoopBackOff" && !has_failed_again {
        return;
    }
    let name = Name::new(&pod.namespace, &pod.pod, &container.container);
    let state = format!(
        "Down after {}: {}.",
        units::count(restarts, "restart"),
        oom::down(down)
    );
    // Some runtimes report an OOM kill as Error, with the code of SIGKILL.
    let may_be_oom =
        down.last_reason.as_deref() == Some("OOMKilled") || down.exit_code == Some(137);
    match problems.iter_mut().find(|kill| kill.name == name) {
        Some(kill) if may_be_oom => {
            kill.kind = Kind::CrashLoop;
            kill.what = format!("{state} {}", kill.what);
        }
        _ => {
            let remedy = "No OOM kill is known to have ended its last run. `kubectl logs --previous` may say what did.";
            problems.push(Problem::new(Kind::CrashLoop, name, state, remedy));
        }
    }
}

fn at_risk(report: &NodeReport, risk: &Risk, now: Timestamp) -> Problem {
    let kind = match risk.seconds_to_limit {
        Some(..=HOUR) => Kind::HeadingForLimit,
        Some(_) => Kind::Growing,
        None => Kind::NearLimit,
    };
    let name = Name::of(&risk.subject);
    let container = report
        .containers()
        .find(|(pod, each)| Name::new(&pod.namespace, &pod.pod, &each.container) == name);
    let history = container.map_or(&[][..], |(_, each)| &each.lifetime.history);
    Problem {
        trend: Trend::until_now(history, Some(risk.limit_bytes), now),
        ..Problem::new(kind, name, oom::risk(risk), oom::risk_remedy(risk))
    }
}
