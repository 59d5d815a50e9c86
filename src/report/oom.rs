//! Why a container was killed, and what to change.

use jiff::Timestamp;

use super::heap;
use super::units::{bytes, bytes_at_least, roughly};
use crate::memory::oom::Down;
use crate::memory::oom::incident::{Incident, Part, Scope, Shape};
use crate::memory::oom::report::{HeapFinding, OomReport, Survived};
use crate::memory::thresholds::size_after_kill;
use crate::model::units::Bytes;

/// Growth that kills a container younger than this, in seconds, may be no more than a long start-up.
const YOUNG: u32 = 300;

pub const SLOW_DISK: &str = "It writes faster than the disk takes it. Have it sync as it goes, or give it a faster \
                             disk. A higher limit may only let more pile up.";

pub fn cause(incident: &Incident) -> String {
    let how = how_it_got_there(incident);
    match incident.survived {
        Some(true) => format!("{how} The container ran on without the process that was killed."),
        Some(false) | None => how,
    }
}

/// One sentence.
fn how_it_got_there(incident: &Incident) -> String {
    let kill = &incident.kill;
    let when = match kill.age_seconds {
        Some(0) => "as soon as it started".to_owned(),
        Some(age) => format!("{} after it started", roughly(age.into())),
        None => "at start-up".to_owned(),
    };
    let Some(limit) = limit_reached(incident) else {
        return cause_without_a_limit(incident, &when);
    };
    let who = if kill.scope == Scope::PodLimit {
        "The pod"
    } else {
        "It"
    };
    let mostly = kill
        .part
        .map_or_else(String::new, |each| format!(", mostly in {}", part(each)));
    let from = incident
        .before_bytes
        .map_or_else(String::new, |before| format!(" from {}", bytes(before)));
    let sentence = match (kill.shape, incident.bytes_per_second) {
        (Shape::Startup, _) if kill.scope == Scope::PodLimit => {
            format!("It took the pod to {limit} {when}{mostly}")
        }
        (Shape::Startup, _) => format!("It reached {limit} {when}{mostly}"),
        (Shape::Spike, _) => format!("{who} jumped{from} to {limit} within seconds{mostly}"),
        (Shape::Growth, Some(speed)) => {
            format!(
                "{who} grew steadily by {} until it reached {limit}{mostly}",
                rate(speed)
            )
        }
        (Shape::Growth | Shape::Unknown, _) => format!("{who} reached {limit}{mostly}"),
    };
    match incident.leftover_bytes {
        Some(leftover) => format!(
            "{sentence}, because files in memory from earlier containers held {} of it.",
            bytes(leftover)
        ),
        None if incident.may_swap => format!("{sentence}, and swap could take no more."),
        None => format!("{sentence}."),
    }
}

fn limit_reached(incident: &Incident) -> Option<String> {
    let whose = match incident.kill.scope {
        Scope::ContainerLimit => "its own limit",
        Scope::PodLimit => "its shared limit",
        Scope::Node | Scope::Unknown => return None,
    };
    Some(match incident.kill.limit_bytes {
        Some(limit) => format!("{whose} of {}", bytes(limit)),
        None => whose.to_owned(),
    })
}

fn cause_without_a_limit(incident: &Incident, when: &str) -> String {
    let kill = &incident.kill;
    let held = match (incident.samples.last(), kill.limit_bytes) {
        (Some(last), Some(limit)) => format!(
            ", last seen at {} of its limit of {}",
            bytes(last.unreclaimable_bytes),
            bytes(limit)
        ),
        (Some(last), None) => format!(", last seen at {}", bytes(last.unreclaimable_bytes)),
        (None, Some(limit)) => format!(", with a limit of {}", bytes(limit)),
        (None, None) => ", with no limit of its own".to_owned(),
    };
    if kill.scope == Scope::Node {
        return format!("The node ran out of memory, and the kernel chose this container{held}.");
    }
    let how = match (kill.shape, incident.bytes_per_second) {
        (Shape::Startup, _) => format!(" {when}"),
        (Shape::Spike, _) => " in a spike".to_owned(),
        (Shape::Growth, Some(speed)) => format!(" after growing steadily by {}", rate(speed)),
        (Shape::Growth | Shape::Unknown, _) => String::new(),
    };
    let doubt = if incident.is_recorded {
        "the kernel's counters don't tell whose limit it was"
    } else {
        "only the pod's status knows of it, which doesn't say whose limit it was"
    };
    format!("It was killed{how}{held}; {doubt}.")
}

/// What to change.
pub fn remedy(report: &OomReport, incident: &Incident) -> String {
    let telling = report.telling_kill(incident.subject.key());
    let telling = telling.filter(|_| incident.kill.scope != Scope::Node);
    remedy_of_one(telling.unwrap_or(incident))
}

fn remedy_of_one(incident: &Incident) -> String {
    let kill = &incident.kill;
    if kill.scope == Scope::Node {
        return "Set its request to what it uses, since the kernel picks those furthest above theirs. \
                `memgap node` shows what fills the node."
            .to_owned();
    }
    if incident.leftover_bytes.is_some() {
        return "Add that much to the limit, or remove those files from the emptyDir with `medium: Memory`. \
                They outlive a container, and go only with the pod."
            .to_owned();
    }
    let Some(limit) = kill.limit_bytes else {
        return "With no limit, it was the node that ran short: `memgap node` shows what fills it. \
                Set its request to what it uses."
            .to_owned();
    };
    if let Some(remedy) = after_a_change(incident) {
        return remedy;
    }
    if let Some(remedy) = heap::remedy(incident.heap, incident.hidden_settings, limit)
        && kill.part.is_none_or(|part| part == Part::Rss)
    {
        return remedy;
    }
    let raise = raise(kill.scope, limit);
    match (kill.part, kill.shape) {
        (Some(Part::Unwritten), _) => return SLOW_DISK.to_owned(),
        (Some(Part::Shmem), _) => {
            return format!(
                "Shared memory and files in /dev/shm or in an emptyDir with `medium: Memory` count against the limit \
                 until they are removed. Bound them or move them to disk, or {raise}."
            );
        }
        (Some(Part::Kernel | Part::Socket), Shape::Spike) => {
            return format!("Look for {}, or {raise}.", leak(kill.part));
        }
        _ => {}
    }
    let is_young = kill.age_seconds.is_some_and(|age| age < YOUNG);
    match kill.shape {
        Shape::Startup => format!("It needs more to start, and how much more is unknown: {raise}."),
        Shape::Spike if kill.scope == Scope::Unknown => {
            format!("If the node had room then, {raise}.")
        }
        Shape::Spike => format!(
            "Cap the memory of the query or job that ran then, or {raise}. A graph of scrapes can miss a spike like this."
        ),
        Shape::Growth if is_young => format!(
            "It may have been starting still: {raise}. If it grows on to that too, look for {}.",
            leak(kill.part)
        ),
        Shape::Growth => format!(
            "Look for {}: a higher limit only delays the next kill.",
            leak(kill.part)
        ),
        Shape::Unknown if kill.scope == Scope::Unknown => {
            format!("If the node had room then, {raise}.")
        }
        Shape::Unknown if kill.scope == Scope::PodLimit && kill.part.is_none() => format!(
            "Look for files in an emptyDir with `medium: Memory`, which outlive a container, or {raise}."
        ),
        Shape::Unknown => format!("It had too little room: {raise}."),
    }
}

/// None unless the container's limit was changed, and the higher of its limits has room for its heap.
fn after_a_change(incident: &Incident) -> Option<String> {
    let higher = incident
        .later_limit_bytes
        .or(incident.earlier_limit_bytes)?;
    if incident.heap.is_some_and(|heap| !heap.fits(higher)) {
        return None;
    }
    let size = bytes_at_least(higher);
    let go_back = format!(
        "Its limit was lowered less than a day before this kill. Go back to a limit of {size}."
    );
    match (incident.later_limit_bytes, incident.kill.shape) {
        (Some(_), Shape::Growth) => None,
        (Some(_), _) => Some(format!(
            "Its limit has since been raised to {size}. `memgap advise` says whether that is enough."
        )),
        (None, Shape::Growth) => Some(format!(
            "{go_back} If it grows on to that too, look for {}.",
            leak(incident.kill.part)
        )),
        (None, _) => Some(go_back),
    }
}

fn raise(scope: Scope, limit: Bytes) -> String {
    let which = if scope == Scope::PodLimit {
        "the pod's limit (its containers' together, unless it has one in spec.resources)"
    } else {
        "the limit"
    };
    format!(
        "raise {which} to {} and see where it peaks",
        bytes_at_least(size_after_kill(limit))
    )
}

fn part(part: Part) -> &'static str {
    match part {
        Part::Rss => "RSS (heap and stacks)",
        Part::Shmem => "shared memory and tmpfs",
        Part::Kernel => "kernel memory",
        Part::Socket => "socket buffers",
        Part::Unwritten => "unwritten pages (dirty or under writeback)",
        Part::Other => "locked memory or huge pages",
    }
}

fn leak(part: Option<Part>) -> &'static str {
    match part {
        Some(Part::Kernel) => "processes, threads or open files that pile up",
        Some(Part::Socket) => "connections that pile up, or that nothing reads from",
        Some(_) => "a leak, or a cache with no bound",
        None => "a leak, or a cache or heap that may outgrow the limit",
    }
}

pub fn heap(finding: &HeapFinding) -> String {
    heap::too_large(finding.heap, finding.limit_bytes)
}

pub fn heap_remedy(finding: &HeapFinding) -> String {
    heap::make_it_fit(finding.heap)
}

pub fn survived(survived: &Survived) -> String {
    let processes = match survived.processes {
        1 => "1 of its processes was".to_owned(),
        many => format!("{many} of its processes were"),
    };
    format!(
        "{processes} killed for memory since it started, and it ran on. Nothing recorded when or why."
    )
}

/// A phrase, such as "CrashLoopBackOff after OOMKilled".
pub fn down(down: &Down) -> String {
    let last = down.last_reason.as_deref().unwrap_or_default();
    let ending = match down.exit_code {
        Some(code) if last.is_empty() => format!("exit code {code}"),
        Some(code) if last == "Error" => format!("Error (exit code {code})"),
        Some(_) | None => last.to_owned(),
    };
    match (down.reason.as_str(), ending.as_str()) {
        ("", "") => "not running".to_owned(),
        (reason, "") => reason.to_owned(),
        (reason, _) if reason.is_empty() || reason == last => ending,
        (reason, _) => format!("{reason} after {ending}"),
    }
}

/// In seconds. A time that is yet to come has none.
pub fn age(time: Timestamp, now: Timestamp) -> u64 {
    u64::try_from(now.duration_since(time).as_secs()).unwrap_or(0)
}

pub fn ago(time: Timestamp, now: Timestamp) -> String {
    format!("{} ago", roughly(age(time, now)))
}

pub fn rate(bytes_per_second: f64) -> String {
    let per_minute = Bytes((60.0 * bytes_per_second) as u64);
    if per_minute >= Bytes::mib(1) {
        return format!("{} a minute", bytes(per_minute));
    }
    format!(
        "{} an hour",
        bytes(Bytes((3600.0 * bytes_per_second) as u64))
    )
}
