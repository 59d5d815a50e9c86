//! What `serve` exports: `memgap_pod_*`, `memgap_node_*` and the health of a scrape, with the containers' families.

use std::fmt;
use std::iter::once;

use prometheus_client::encoding::DescriptorEncoder;

use super::container::{self, Group};
use super::oom::{self, labels};
use crate::exporter::metrics::family::{Family, counter, encode, gauge, info};
use crate::exporter::metrics::health;
use crate::exporter::node::reader::Snapshot;
use crate::memory::pod::PodReport;
use crate::sources::kubernetes::watch::Health;

#[rustfmt::skip]
pub const POD_FAMILIES: &[Family<PodReport>] = &[
    gauge("memgap_pod_kubelet_wss_bytes", "The working set of the pod's cgroup, which eviction goes by.",
        |pod, out| out.put(pod.kubelet_wss_bytes)),
    gauge("memgap_pod_limit_bytes", "The limit of the pod's cgroup.",
        |pod, out| out.put(pod.limit_bytes)),
    gauge("memgap_pod_level_limit_bytes", "The limit in the pod's spec.resources, which its containers share.",
        |pod, out| out.put(pod.kubelet_wss_bytes.and(pod.lifetime.pod_level_limit_bytes))),
    gauge("memgap_pod_unreclaimable_bytes", "Memory in the pod's cgroup that only swap or an OOM kill can free.",
        |pod, out| out.put(pod.lifetime.unreclaimable_bytes)),
    gauge("memgap_pod_unreclaimable_limit_ratio", "Unreclaimable memory / the pod's limit, where that limit can be reached before its containers' limits.",
        |pod, out| out.put(pod.unreclaimable_limit_ratio())),
    gauge("memgap_pod_peak_bytes", "The highest usage of the pod's cgroup, with cache and with containers that have ended.",
        |pod, out| out.put(pod.lifetime.peak_bytes)),
    gauge("memgap_pod_request_bytes", "The request that eviction compares the working set with.",
        |pod, out| out.put(pod.request_bytes)),
    gauge("memgap_pod_hpa_usage_bytes", "The pod's working set as an HPA counts it: its running containers'.",
        |pod, out| out.put(pod.hpa.as_ref().and_then(|hpa| hpa.usage_bytes))),
    gauge("memgap_pod_hpa_request_bytes", "What an HPA divides the pod's usage by. It can be 0.",
        |pod, out| out.put(pod.hpa.as_ref().and_then(|hpa| hpa.request_bytes))),
    gauge("memgap_pod_hpa_request_missing", "A container has no memory request, which fails a Utilization target for the whole workload.",
        |pod, out| out.put(pod.hpa.as_ref().and_then(|hpa| hpa.missing_request.as_ref()).map(|_| true))),
    gauge("memgap_pod_unowned_bytes", "The part of the pod's working set that is in no running container.",
        |pod, out| out.put(pod.unowned_bytes)),
    counter("memgap_pod_oom_kills", "Processes killed for memory in the pod, in containers that have ended too.",
        |pod, out| out.put(pod.oom_kills)),
    gauge("memgap_pod_eviction_rank", "The pod's place in the kubelet's eviction order for memory. 1 goes first.",
        |pod, out| out.put(pod.eviction.map(|standing| standing.rank as u64))),
];

#[rustfmt::skip]
pub const FAMILIES: &[Family<Snapshot>] = &[
    gauge("memgap_node_capacity_bytes", "The node's memory.",
        |node, out| out.put(node.report.room.capacity_bytes)),
    gauge("memgap_node_allocatable_bytes", "Capacity less what is reserved: what the scheduler hands out.",
        |node, out| out.put(node.report.room.allocatable_bytes)),
    gauge("memgap_node_requested_bytes", "The sum of the pods' requests, as the scheduler counts them.",
        |node, out| out.put(node.report.room.requested_bytes)),
    gauge("memgap_node_kubelet_wss_bytes", "The working set of the root cgroup.",
        |node, out| out.put(node.report.kubelet_wss_bytes)),
    gauge("memgap_node_available_bytes", "The value of each of the kubelet's eviction signals for memory.", |node, out| {
        let mut signals = node.report.signals.iter();
        signals.try_for_each(|each| out.put_with(&[("signal", &each.signal)], Some(each.available_bytes)))
    }),
    gauge("memgap_node_eviction_threshold_bytes", "Where each signal fires: derived from the node's sizes, or from --eviction-threshold.", |node, out| {
        let mut signals = node.report.signals.iter();
        signals.try_for_each(|each| out.put_with(&[("signal", &each.signal)], Some(each.threshold_bytes)))
    }),

    info("memgap_source", "Where the figures come from. The source of --demo is a recording.", |node, out| {
        out.put_with(&[("source", &node.report.source), ("cgroup_version", &node.report.cgroup_version)], Some(1))
    }),
    gauge("memgap_unmatched_containers", "Running containers with no cgroup, or only an empty one. They have no series.",
        |node, out| out.put(node.report.room.requested_bytes.map(|_| node.report.unmatched().count() as u64))),
    gauge("memgap_scrape_duration_seconds", "How long this scrape took to read the cgroups.",
        |node, out| out.put(Some(node.duration.as_secs_f64()))),
    gauge("memgap_scrape_success", "Whether the cgroups were read in time. If not, this scrape has no figures.",
        |node, out| out.put(Some(node.is_complete))),
    counter("memgap_scrape_errors", "Cgroups that could not be read or parsed, and scrapes that timed out.", |node, out| {
        out.put_with(&[("reason", "parse")], Some(node.errors.parse))?;
        out.put_with(&[("reason", "read")], Some(node.errors.read))?;
        out.put_with(&[("reason", "timeout")], Some(node.errors.timeout))
    }),
    counter("memgap_sample_rounds", "Rounds of sampling that the flight recorder has finished.",
        |node, out| out.put(node.report.lifetime.rounds)),
];

pub fn write(
    encoder: &mut DescriptorEncoder<'_>,
    snapshot: &Snapshot,
    watches: &[Health],
    omitted: &[Group],
) -> fmt::Result {
    let (report, node) = (&snapshot.report, snapshot.report.node.as_str());
    let containers = report.pods.iter().flat_map(|pod| {
        let all = pod.containers.iter().chain(&pod.completed);
        all.map(move |container| (labels(node, pod, &container.container), container))
    });
    for (group, families) in container::GROUPS {
        if group.is_none_or(|group| !omitted.contains(&group)) {
            encode(encoder, families, containers.clone())?;
        }
    }
    if !omitted.contains(&Group::OomDetails) {
        encode(encoder, oom::FAMILIES, oom::rows(report))?;
    }
    let pods = report.pods.iter().map(|pod| (labels(node, pod, ""), pod));
    encode(encoder, POD_FAMILIES, pods)?;
    encode(encoder, oom::EVICTION_FAMILIES, oom::eviction_rows(report))?;
    encode(encoder, FAMILIES, once(([("node", node)], snapshot)))?;
    health::write(encoder, node, watches)
}
