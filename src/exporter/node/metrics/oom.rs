//! The families about OOM kills and evictions, which outlive the container and for a while its pod.

use crate::exporter::metrics::family::{Family, Label, counter, gauge};
use crate::memory::container::{Absence, ContainerReport};
use crate::memory::node::NodeReport;
use crate::memory::oom::incident::{Counts, Scope};
use crate::memory::oom::tally::Tally;
use crate::memory::pod::PodReport;
use crate::model::units::Bytes;

#[derive(Default)]
pub struct Kills {
    counts: Counts,
    last_limit: Option<Bytes>,
    /// A counter must be there at 0 for `increase()` to see its first step.
    starts_at_zero: bool,
    has_limit: bool,
    has_pod_level_limit: bool,
}

#[rustfmt::skip]
pub const FAMILIES: &[Family<Kills>] = &[
    counter("memgap_container_ooms", "OOM kills since the exporter started, by whose limit it was. Each counts once, whatever died.",
        |kills, out| Scope::ALL.iter().try_for_each(|&scope| out.put_with(&[("scope", scope.label())], kills.count(scope)))),
    gauge("memgap_container_last_oom_limit_bytes", "The limit at the last OOM kill: the pod's if that was reached, or else the container's.",
        |kills, out| out.put(kills.last_limit)),
];

/// With no zero beforehand, which would cost a series for every pod.
#[rustfmt::skip]
pub const EVICTION_FAMILIES: &[Family<Tally>] = &[
    counter("memgap_pod_evictions", "Evictions for memory. It appears with a pod's first, and stays for 15 minutes after the pod has gone.",
        |tally, out| out.put((tally.evictions > 0).then_some(u64::from(tally.evictions)))),
];

/// One for each container in the report, and one for each that has been killed and is no longer in it.
pub fn rows(report: &NodeReport) -> impl Iterator<Item = ([Label<'_>; 6], Kills)> + Clone {
    let is_recording = report.lifetime.recording_since.is_some();
    let present = report.containers().map(move |(pod, container)| {
        let labels = labels(&report.node, pod, &container.container);
        (labels, Kills::of(pod, container, is_recording))
    });
    let tallies = report.lifetime.tallies.iter();
    // Collected, so that the search for them isn't repeated for each family.
    let departed: Vec<&Tally> = tallies.filter(|tally| !is_in(report, tally)).collect();
    let departed = departed.into_iter();
    present.chain(departed.map(|tally| (labels_of(tally), Kills::of_departed(tally))))
}

pub fn eviction_rows(
    report: &NodeReport,
) -> impl Iterator<Item = ([Label<'_>; 6], &Tally)> + Clone {
    let tallies = report.lifetime.tallies.iter();
    tallies.map(|tally| (labels_of(tally), tally))
}

fn labels_of(tally: &Tally) -> [Label<'_>; 6] {
    let of = &tally.subject;
    let (kind, workload) = (&of.workload_kind, &of.workload);
    labelled([
        &of.node,
        &of.namespace,
        &of.pod,
        kind,
        workload,
        &of.container,
    ])
}

/// With an empty `container`, a pod's.
pub fn labels<'a>(node: &'a str, pod: &'a PodReport, container: &'a str) -> [Label<'a>; 6] {
    let (kind, workload) = (&pod.workload_kind, &pod.workload);
    labelled([node, &pod.namespace, &pod.pod, kind, workload, container])
}

fn labelled([node, namespace, pod, kind, workload, container]: [&str; 6]) -> [Label<'_>; 6] {
    [
        ("node", node),
        ("namespace", namespace),
        ("pod", pod),
        ("workload_kind", kind),
        ("workload", workload),
        ("container", container),
    ]
}

fn is_in(report: &NodeReport, tally: &Tally) -> bool {
    report.containers().any(|(pod, container)| {
        tally.subject.is_in_pod(&pod.namespace, &pod.pod)
            && container.container == tally.subject.container
    })
}

impl Kills {
    fn of(pod: &PodReport, container: &ContainerReport, is_recording: bool) -> Self {
        let lifetime = &container.lifetime;
        let is_followed = matches!(container.absence, None | Some(Absence::NotRunning));
        Self {
            counts: lifetime.ooms.unwrap_or_default(),
            last_limit: lifetime.last_oom.as_ref().and_then(|kill| kill.limit_bytes),
            starts_at_zero: is_recording && is_followed,
            has_limit: container.limit_bytes.is_some(),
            has_pod_level_limit: pod.lifetime.pod_level_limit_bytes.is_some(),
        }
    }

    fn of_departed(tally: &Tally) -> Self {
        Self {
            counts: tally.kills,
            last_limit: tally.last_kill.and_then(|kill| kill.limit_bytes),
            ..Self::default()
        }
    }

    fn count(&self, scope: Scope) -> Option<u64> {
        let is_likely = match scope {
            Scope::ContainerLimit => self.has_limit,
            Scope::PodLimit => self.has_pod_level_limit,
            Scope::Node | Scope::Unknown => true,
        };
        let count = self.counts.get(scope);
        (count > 0 || (self.starts_at_zero && is_likely)).then_some(count.into())
    }
}
