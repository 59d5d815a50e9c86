//! What is wrong with the node itself.

use super::card::{Kind, Name, Problem};
use crate::memory::node::{NodeReport, Outlook};
use crate::report::node::{self as node_words};

pub fn of(report: &NodeReport) -> Vec<Problem> {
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
            "It takes no new pods meanwhile. Raise the requests of the pods that are far above theirs.",
        );
    }
    if report.is_near_oom() {
        add(
            Kind::NodeCondition,
            sentences([node_words::headroom(report), None, None]),
            "Move pods off the node, or set aside fewer huge pages.",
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
