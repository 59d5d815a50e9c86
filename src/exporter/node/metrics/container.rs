//! `memgap_container_*`, in the groups that `--metrics.omit` can leave out.

use clap::ValueEnum;

use crate::exporter::metrics::family::{Family, counter, gauge};
use crate::memory::container::ContainerReport;
use crate::memory::figures::{Figures, Part};
use crate::memory::views::SKEW_LABEL;

type Families = &'static [Family<ContainerReport>];

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Group {
    /// Every ratio, and the gap
    Ratios,
    /// WSS, cache, inactive and unwritten file pages, peak and swap
    Details,
    /// Pressure, limit hits and refaults
    Pressure,
    /// The recent maxima
    Recent,
    /// Counts of OOM kills, and their limit
    OomDetails,
}

/// In the order of a scrape. Those with no group are always there.
pub const GROUPS: &[(Option<Group>, Families)] = &[
    (None, CORE),
    (Some(Group::Ratios), RATIOS),
    (Some(Group::Details), DETAILS),
    (Some(Group::Pressure), PRESSURE),
    (Some(Group::Recent), RECENT),
    (Some(Group::OomDetails), OOM_DETAILS),
];

fn read<T>(container: &ContainerReport, figure: fn(&Figures) -> Option<T>) -> Option<T> {
    figure(container.memory.as_ref()?)
}

#[rustfmt::skip]
const CORE: Families = &[
    gauge("memgap_container_rss_bytes", "Anonymous memory, which consoles show.",
        |c, out| out.put(read(c, |memory| memory.rss_bytes))),
    gauge("memgap_container_kubelet_wss_bytes", "Usage less inactive file pages, which the HPA and eviction go by.",
        |c, out| out.put(read(c, |memory| Some(memory.kubelet_wss_bytes)))),
    gauge("memgap_container_request_bytes", "The memory request in the pod's spec.",
        |c, out| out.put(c.memory.and(c.request_bytes))),
    gauge("memgap_container_limit_bytes", "The memory limit in effect.",
        |c, out| out.put(c.memory.and(c.limit_bytes))),
    gauge("memgap_container_non_rss_bytes", "Kubelet WSS less RSS, by part.", |c, out| {
        let parts = read(c, |memory| Some(memory.non_rss_bytes)).unwrap_or_default();
        Part::ALL.iter().try_for_each(|&part| out.put_with(&[("part", part.label())], parts.get(part)))
    }),
    gauge("memgap_container_unreclaimable_bytes", "Memory that only swap or an OOM kill can free.",
        |c, out| out.put(read(c, |memory| memory.unreclaimable_bytes))),
    gauge("memgap_container_start_timestamp_seconds", "When the container last started.", |c, out| {
        c.start.iter().try_for_each(|start| {
            let labels = [("role", start.role), ("pod_state", start.pod_state), ("revision", &*start.revision)];
            out.put_with(&labels, Some(start.time.as_second()))
        })
    }),
    gauge("memgap_container_last_oom_timestamp_seconds", "When the container last ended as OOMKilled, by the pod's status.",
        |c, out| out.put(c.last_oom_timestamp_seconds)),
];

#[rustfmt::skip]
const RATIOS: Families = &[
    gauge("memgap_container_rss_request_ratio", "RSS / request.",
        |c, out| out.put(c.views.rss_request_ratio)),
    gauge("memgap_container_rss_limit_ratio", "RSS / limit: the console view.",
        |c, out| out.put(c.views.rss_limit_ratio)),
    gauge("memgap_container_wss_request_ratio", "WSS / request.",
        |c, out| out.put(c.views.wss_request_ratio)),
    gauge("memgap_container_wss_limit_ratio", "WSS / limit.",
        |c, out| out.put(c.views.wss_limit_ratio)),
    gauge("memgap_container_kubelet_wss_request_ratio", "Kubelet WSS / request: the HPA view.",
        |c, out| out.put(c.views.kubelet_wss_request_ratio)),
    gauge("memgap_container_kubelet_wss_limit_ratio", "Kubelet WSS / limit.",
        |c, out| out.put(c.views.kubelet_wss_limit_ratio)),
    gauge("memgap_container_limit_request_ratio", "Limit / request.",
        |c, out| out.put(c.memory.and(c.views.limit_request_ratio))),
    gauge("memgap_container_gap_ratio", "The HPA view less the console view, by cause.", |c, out| {
        out.put_with(&[("cause", "non_rss_memory")], c.views.non_rss_memory_ratio)?;
        out.put_with(&[("cause", SKEW_LABEL)], c.views.request_limit_skew_ratio)
    }),
];

#[rustfmt::skip]
const DETAILS: Families = &[
    gauge("memgap_container_wss_bytes", "Cache plus RSS less inactive file pages: the working set of vendors' manuals.",
        |c, out| out.put(read(c, |memory| memory.wss_bytes))),
    gauge("memgap_container_cache_bytes", "Page cache, with tmpfs and shared memory.",
        |c, out| out.put(read(c, |memory| memory.cache_bytes))),
    gauge("memgap_container_inactive_file_bytes", "File pages that are reclaimed first and are in no working set.",
        |c, out| out.put(read(c, |memory| memory.inactive_file_bytes))),
    gauge("memgap_container_unwritten_bytes", "Dirty pages and those under writeback, which can't be freed until the disk has them.",
        |c, out| out.put(read(c, |memory| memory.unwritten_bytes))),
    gauge("memgap_container_peak_bytes", "The highest usage since the container started, cache included.",
        |c, out| out.put(read(c, |memory| memory.peak_bytes).or(c.lifetime.ended_peak_bytes))),
    gauge("memgap_container_swap_bytes", "Memory that is swapped out.",
        |c, out| out.put(read(c, |memory| memory.swap_bytes))),
];

#[rustfmt::skip]
const PRESSURE: Families = &[
    counter("memgap_container_pressure_waiting_seconds", "Time in which some process waited for memory.",
        |c, out| out.put(read(c, |memory| memory.pressure_waiting_seconds))),
    counter("memgap_container_pressure_stalled_seconds", "Time in which every busy process waited for memory.",
        |c, out| out.put(read(c, |memory| memory.pressure_stalled_seconds))),
    counter("memgap_container_limit_hits", "Times that the container's limit, its pod's, or memory.high forced the kernel to reclaim.",
        |c, out| out.put(c.lifetime.limit_hits)),
    counter("memgap_container_refaults", "File pages that were read back after they had been reclaimed.",
        |c, out| out.put(c.lifetime.refaults)),
];

#[rustfmt::skip]
const RECENT: Families = &[
    gauge("memgap_container_kubelet_wss_recent_max_bytes", "The highest kubelet WSS that was sampled in --sample.window.",
        |c, out| out.put(c.lifetime.kubelet_wss_recent_max_bytes)),
    gauge("memgap_container_unreclaimable_recent_max_bytes", "The most unreclaimable memory that was sampled in --sample.window.",
        |c, out| out.put(c.lifetime.unreclaimable_recent_max_bytes)),
];

/// The rest of this group is in `oom`, since it outlives the container.
#[rustfmt::skip]
const OOM_DETAILS: Families = &[
    counter("memgap_container_oom_kills", "Processes killed for memory since the container started.",
        |c, out| out.put(read(c, |memory| memory.oom_kills))),
];
