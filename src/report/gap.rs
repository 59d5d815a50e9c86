//! The gap between the two views, in words. The terminal and the page share them.

use std::collections::BTreeMap;

use super::units::{self, bytes, decimal, or_dash, percent, signed_points, whole_percent};
use crate::memory::container::{Absence, ContainerReport};
use crate::memory::figures::Part;
use crate::memory::pod::PodReport;
use crate::memory::totals::Totals;
use crate::memory::views::{GapCause, Views};
use crate::model::units::Bytes;

pub const RECORDING_NOTE: &str = "This is a recording of a test node, not live data.";
/// In percentage points.
const SMALLEST_GAP: i64 = 2;
/// With no request to measure it by.
const SMALLEST_PART: Bytes = Bytes::mib(4);

pub fn part_name(part: Part) -> &'static str {
    match part {
        Part::ActiveCache => "active page cache",
        Part::Shmem => "shared memory",
        Part::Kernel => "kernel memory",
        Part::Socket => "socket buffers",
        Part::HugePages => "huge pages",
        Part::Locked => "locked memory",
        Part::Zswap => "zswap",
        Part::LazyFree => "lazily freed pages",
        Part::Other => "other memory",
    }
}

/// The console view and the HPA view.
pub fn both_views(views: &Views) -> (String, String) {
    let console = match views.kubelet_wss_limit_ratio {
        Some(_) => or_dash(views.rss_limit_ratio, percent),
        None => "no limit".to_owned(),
    };
    let hpa = match views.kubelet_wss_request_ratio {
        Some(ratio) => percent(ratio),
        None => "no request".to_owned(),
    };
    (console, hpa)
}

/// The difference of the two percentages as they are shown.
pub fn points(views: &Views) -> Option<i64> {
    let hpa = whole_percent(views.kubelet_wss_request_ratio?);
    Some(hpa.saturating_sub(whole_percent(views.rss_limit_ratio?)))
}

/// None if the views all but agree, or where one is missing, if RSS and the working set do.
pub fn notable_cause(totals: &Totals) -> Option<GapCause> {
    let views = Views::from(totals);
    let is_notable = match points(&views).or(views.non_rss_memory_ratio.map(whole_percent)) {
        Some(points) => points.saturating_abs() >= SMALLEST_GAP,
        None => Bytes::of_difference(totals.used?.non_rss()?) >= SMALLEST_PART,
    };
    if !is_notable {
        return None;
    }
    views.main_cause
}

/// The main cause in a few words.
pub fn cause(totals: &Totals) -> Option<String> {
    Some(match notable_cause(totals)? {
        GapCause::Skew => skew(totals),
        GapCause::NonRss(part) => part_with_size(totals, part),
    })
}

fn skew(totals: &Totals) -> String {
    // Then the two views are of different containers, and no ratio of limit to request explains it.
    if totals.limit.is_partial {
        return "a container has no limit".to_owned();
    }
    if totals.request.is_partial {
        return "a container has no request".to_owned();
    }
    match Views::from(totals).limit_request_ratio {
        Some(times) if times >= 1.1 => format!("limit is {}x the request", decimal(times, 1)),
        Some(times) if times > 1.0 => format!("limit is {}x the request", decimal(times, 2)),
        _ => "limit differs from request".to_owned(),
    }
}

fn part_with_size(totals: &Totals, part: Part) -> String {
    let size = bytes(Bytes::of_difference(totals.parts.get(part).unwrap_or(0)));
    // The kubelet's summary has RSS and the working set, and nothing between them.
    if totals.parts.iter().all(|(known, _)| known == Part::Other) {
        return format!("{size} between RSS and the working set");
    }
    format!("{size} of {}", part_name(part))
}

/// The main cause as a sentence.
pub fn sentence(pod: &PodReport, container: &ContainerReport) -> String {
    let totals = container.totals();
    let wss = or_dash(totals.used.map(|used| used.kubelet_wss), bytes);
    let cause = notable_cause(&totals).map(|cause| cause_sentence(&totals, cause));
    if container.request_bytes.is_none() {
        let uses = if pod.has_pod_level_request {
            format!("It uses {wss}. The request is set on its pod.")
        } else {
            format!("It uses {wss}, with no request to divide by.")
        };
        return match cause {
            Some(cause) => format!("{uses} {cause}"),
            None => uses,
        };
    }
    match cause {
        Some(cause) => cause,
        None if container.limit_bytes.is_none() => {
            format!("It uses {wss}, with no limit to divide by.")
        }
        None => "The two views agree.".to_owned(),
    }
}

fn cause_sentence(totals: &Totals, cause: GapCause) -> String {
    match cause {
        GapCause::Skew => format!("Its {}.", skew(totals)),
        GapCause::NonRss(part) if totals.parts.get(part) < Some(0) => {
            format!(
                "The working set leaves out {}.",
                part_with_size(totals, part)
            )
        }
        GapCause::NonRss(part) => format!("RSS leaves out {}.", part_with_size(totals, part)),
    }
}

/// What each of the two causes adds to the gap. A cause that can't be worked out is left out.
pub fn both_causes(totals: &Totals) -> Vec<String> {
    let views = Views::from(totals);
    let mut causes = Vec::new();
    if let (Some(ratio), Some(used)) = (views.non_rss_memory_ratio, totals.used) {
        let difference = used.non_rss().unwrap_or(0);
        let side = if difference < 0 { "below" } else { "above" };
        causes.push(format!(
            "{} because the working set is {} {side} RSS.",
            signed_points(whole_percent(ratio)),
            bytes(Bytes::of_difference(difference))
        ));
    }
    match views.request_limit_skew_ratio.map(whole_percent) {
        Some(0) => causes.push("+0 points from the difference of limit and request.".to_owned()),
        Some(points) => causes.push(format!("{}: {}.", signed_points(points), skew(totals))),
        None => {}
    }
    causes
}

/// What usually helps against the main cause.
pub fn remedy(totals: &Totals) -> Option<&'static str> {
    let GapCause::NonRss(part) = notable_cause(totals)? else {
        return Some(
            "Kubernetes scales and evicts by the request, so set the request to what it really uses.",
        );
    };
    Some(match part {
        Part::ActiveCache => {
            "The kernel can free this cache, but the HPA counts it. Count it in the request, or don't scale on memory."
        }
        Part::Shmem => {
            "Files in tmpfs or in an emptyDir in memory stay until they are deleted. Count them in the request and the limit."
        }
        Part::Kernel => {
            "This is often the kernel's cache of file names. Look for lookups of many files that don't exist."
        }
        Part::Socket => "Data is waiting in sockets. Look for slow peers.",
        Part::HugePages => {
            "This node charges huge pages to memory too. Count them in the request and the limit."
        }
        Part::Locked => {
            "The kernel can't free files that are locked with mlock. Count them in the request and the limit."
        }
        Part::Zswap => {
            "These are its swapped pages, compressed. Raise the limit if it shouldn't swap."
        }
        Part::LazyFree => {
            "Nothing is needed: the program has given these pages back, and RSS overstates."
        }
        Part::Other => return None,
    })
}

pub fn absence(absence: Absence) -> &'static str {
    match absence {
        Absence::NotRunning => "it is not running",
        Absence::NoCgroup => "no cgroup carries the container's id",
        Absence::EmptyCgroup => "the cgroup is empty, as under gVisor or Kata",
        Absence::NoSample => "there is no recent sample",
        Absence::Unreadable => "the cgroup can't be read",
    }
}

/// Running containers that have no figures, by the reason.
#[derive(Default)]
pub struct Absences(BTreeMap<&'static str, Vec<String>>);

impl Absences {
    pub fn add(&mut self, pod: &PodReport) {
        for container in pod.containers.iter().filter(|each| each.is_running()) {
            if let Some(reason) = container.absence {
                let name = format!("{}/{}/{}", pod.namespace, pod.pod, container.container);
                self.0.entry(absence(reason)).or_default().push(name);
            }
        }
    }

    /// One for each reason.
    pub fn sentences(self) -> Vec<String> {
        let mut sentences = Vec::new();
        for (reason, mut names) in self.0 {
            names.sort();
            let names = units::names(&names);
            let mut sentence = format!("No figures for {names}: {reason}.");
            if reason != absence(Absence::NoSample) {
                sentence += " `memgap doctor` on the node says more.";
            }
            sentences.push(sentence);
        }
        sentences
    }
}
