//! What is wrong on the node, the most urgent first.

use jiff::Timestamp;

use super::card::{Kind, Name, Problem};
use super::node_problems;
use crate::memory::container::ContainerReport;
use crate::memory::node::NodeReport;
use crate::memory::oom::report::OomReport;
use crate::memory::oom::risk::Risk;
use crate::memory::pod::PodReport;
use crate::model::units::{DAY_SECONDS, HOUR_SECONDS};
use crate::report::oom::age;
use crate::report::trend::{self, COLUMNS};
use crate::report::{eviction, exit, oom, risk, units};

/// Something this near in time, in seconds, is happening now.
const HOUR: u64 = HOUR_SECONDS.unsigned_abs();
/// After this a death is no longer news, and shows only in its container's row.
const DAY: u64 = DAY_SECONDS.unsigned_abs();

/// At most one for each container: its worst.
pub fn of(report: &NodeReport, ooms: &OomReport, now: Timestamp) -> Vec<Problem> {
    let mut found = kills(ooms, now);
    found.extend(other_exits(ooms, now));
    for (pod, container) in report.containers() {
        add_crash_loop(&mut found, pod, container);
    }
    found.extend(evictions(ooms, now));
    for each in &ooms.at_risk {
        add_risk(&mut found, at_risk(report, ooms, each));
    }
    for each in &ooms.survived {
        let remedy = "Raise the limit, and check that the program works without what it lost.";
        let (name, what) = (Name::new(each.subject.key()), oom::survived(each));
        found.push(Problem::new(Kind::KilledEarlier, name, what, remedy));
    }
    for each in &ooms.heap_findings {
        let (name, remedy) = (Name::new(each.subject.key()), oom::heap_remedy(each));
        let what = oom::heap(each);
        found.push(Problem::new(Kind::HeapTooLarge, name, what, remedy));
    }
    found.sort_by_key(Problem::place);

    let mut problems = node_problems::of(report);
    for mut problem in found {
        if !problems.iter().any(|worse| worse.name == problem.name) {
            find_its_pod(&mut problem, report);
            problems.push(problem);
        }
    }
    problems.sort_by_key(Problem::place);
    problems
}

fn find_its_pod(problem: &mut Problem, report: &NodeReport) {
    let mut pods = report.pods.iter();
    let pod = pods.find(|pod| Name::new([&pod.namespace, &pod.pod, ""]).pod == problem.name.pod);
    problem.is_gone = pod.is_none();
    problem.has_row = pod.is_some_and(|pod| !pod.containers.is_empty());
}

/// The newest kill of each container, with a count of those before it.
fn kills(ooms: &OomReport, now: Timestamp) -> Vec<Problem> {
    let mut problems: Vec<Problem> = Vec::new();
    for incident in &ooms.ooms {
        let (name, age) = (
            Name::new(incident.subject.key()),
            age(incident.kill.time, now),
        );
        let is_old = age > DAY && ooms.down_after(incident).is_none();
        if is_old || problems.iter().any(|newer| newer.name == name) {
            continue;
        }
        let ago = oom::ago(incident.kill.time, now);
        let all = ooms.ooms.iter();
        let when = match all.filter(|each| each.has_the_victim_of(incident)).count() {
            1 => format!("OOM-killed {ago}."),
            times => format!("OOM-killed at least {times} times, last {ago}."),
        };
        let kind = if age <= HOUR {
            Kind::Killed
        } else {
            Kind::KilledEarlier
        };
        let what = format!("{when} {}", oom::cause(incident));
        let plot = incident.plot(COLUMNS);
        problems.push(Problem {
            trend: plot.map(|plot| trend::until("killed", &plot, incident.kill.limit_bytes)),
            ..Problem::new(kind, name, what, oom::remedy(ooms, incident))
        });
    }
    problems
}

fn evictions(ooms: &OomReport, now: Timestamp) -> impl Iterator<Item = Problem> {
    ooms.evictions.iter().filter_map(move |each| {
        let kind = match each.time.map(|time| age(time, now)) {
            Some(..=HOUR) => Kind::Evicted,
            Some(..=DAY) | None => Kind::EvictedEarlier,
            Some(_) => return None,
        };
        let when = each
            .time
            .map(|time| format!("Evicted {}. ", oom::ago(time, now)));
        let what = when.unwrap_or_default() + &eviction::cause(each);
        let plot = each.plot(COLUMNS);
        Some(Problem {
            trend: plot.map(|plot| trend::until("evicted", &plot, each.limit_bytes)),
            ..Problem::new(
                kind,
                Name::new(each.subject.key()),
                what,
                eviction::remedy(each),
            )
        })
    })
}

fn other_exits(ooms: &OomReport, now: Timestamp) -> impl Iterator<Item = Problem> {
    ooms.suspect_exits().filter_map(move |each| {
        let time = each.time.filter(|&time| age(time, now) <= DAY)?;
        let what = format!(
            "Its last run ended {}. {}",
            oom::ago(time, now),
            exit::cause(each)
        );
        let name = Name::new(each.subject.key());
        Some(Problem::new(Kind::Failed, name, what, exit::remedy(each)))
    })
}

/// If what ended its last run is known, that cause and remedy are the loop's.
fn add_crash_loop(problems: &mut Vec<Problem>, pod: &PodReport, container: &ContainerReport) {
    let Some(down) = &container.lifetime.down else {
        return;
    };
    let restarts = container.lifetime.restarts.unwrap_or(0);
    let has_failed_again = restarts > 0 && down.exit_code.is_some_and(|code| code != 0);
    if down.reason != "CrashLoopBackOff" && !has_failed_again {
        return;
    }
    let name = Name::new([&pod.namespace, &pod.pod, &container.container]);
    let state = format!(
        "Down after {}: {}.",
        units::count(restarts, "restart"),
        oom::down(down)
    );
    // Some runtimes report an OOM kill as Error, with the code of SIGKILL.
    let may_be_oom =
        down.last_reason.as_deref() == Some("OOMKilled") || down.exit_code == Some(137);
    match problems.iter_mut().rfind(|death| death.name == name) {
        Some(death) if death.kind == Kind::Failed || may_be_oom => {
            death.kind = Kind::CrashLoop;
            death.what = format!("{state} {}", death.what);
        }
        _ => {
            let remedy = "No OOM kill is known to have ended its last run. `kubectl logs --previous` may say what did.";
            problems.push(Problem::new(Kind::CrashLoop, name, state, remedy));
        }
    }
}

/// One card tells of both the next death and the last, and the next comes first.
fn add_risk(problems: &mut Vec<Problem>, mut risk: Problem) {
    for past in problems.extract_if(.., |past| past.name == risk.name) {
        risk.what = format!("{} {}", risk.what, past.what);
        risk.kind = risk.kind.min(past.kind);
    }
    problems.push(risk);
}

fn at_risk(report: &NodeReport, ooms: &OomReport, of: &Risk) -> Problem {
    let kind = match (of.seconds_left(), of.is_of_eviction()) {
        (Some(..=HOUR), true) => Kind::HeadingForEviction,
        (Some(..=HOUR), false) => Kind::HeadingForLimit,
        (Some(_), _) => Kind::Growing,
        (None, true) => Kind::NearEviction,
        (None, false) => Kind::NearLimit,
    };
    let mut containers = report.containers();
    let container = containers
        .find(|(pod, each)| [&*pod.namespace, &pod.pod, &each.container] == of.subject.key());
    let history = container.and_then(|(_, each)| each.lifetime.history.as_deref());
    let name = Name::new(of.subject.key());
    Problem {
        trend: history.map(|plot| trend::until_now(plot, of.limit_bytes)),
        seconds_left: of.seconds_left(),
        ..Problem::new(kind, name, risk::cause(of), risk::remedy(ooms, of))
    }
}
