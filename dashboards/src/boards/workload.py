from grafana import AGO, BYTES, COUNT, RATIO, Column, Dashboard, color, dashed, graph, stat, table, variable
from queries import (
    BOTH_VIEWS_STYLES,
    CONSOLE,
    CONSOLE_VIEW,
    HPA,
    HPA_VIEW,
    PART_COLORS,
    PARTS,
    Series,
    Views,
    eviction_marks,
    kill_marks,
    limit_fullness,
    node_column,
    scaling_marks,
    total,
    workload_sums,
)

CHOSEN = ['namespace="$namespace"', 'workload="$workload"', 'workload_kind=~"$workload_kind"']
pods, series = Series(*CHOSEN), Series(*CHOSEN, 'container=~"$container"')
sums = workload_sums(pods)
views = Views(sums)
rss, wss, request, limit = (series(f"container_{name}_bytes") for name in ("rss", "kubelet_wss", "request", "limit"))
every_rss, pod_limit = pods("container_rss_bytes"), pods("pod_level_limit_bytes")


def per_pod(query: str, by: str = "") -> str:
    """A mean, so that the figures read like the pod's spec however many replicas there are."""
    return f"{total(query, by)} / scalar(count(count by (pod) ({every_rss})))"


def column(title: str, unit: str, query: str) -> Column:
    return Column(title, unit, f"max by (node, pod, container) ({query})")


headline = [
    stat(HPA, HPA_VIEW, RATIO, views.hpa, absent="No request"),
    stat(CONSOLE, CONSOLE_VIEW, RATIO, views.console, absent="No limit"),
    stat("Gap between them", "The HPA view less the console view.", RATIO, views.gap, absent="No request"),
    stat(
        "Limit / request",
        "How many times the request the limit is, when every container has both.",
        COUNT,
        f"{views.limit_request} unless count({every_rss} unless {pods('container_limit_bytes')} "
        f"unless ignoring (container) {pod_limit})",
        absent="Not both set",
    ),
]

gap = [
    graph(
        "What the autoscaler sees, and what a console shows",
        "The shaded band is the gap. Both views cover whole pods, whichever container is chosen.",
        RATIO,
        {HPA: views.hpa, CONSOLE: views.console},
        styles=BOTH_VIEWS_STYLES,
    ),
    graph(
        "The gap by cause",
        "Memory outside RSS is (working set - RSS) / request. Limit above request is RSS / request - RSS / limit.",
        RATIO,
        {"Memory outside RSS": views.non_rss, "Limit above request": views.skew},
        stacked=True,
    ),
]

# The highest of each step, since a step is often longer than the exporter's window.
recent_max = f"max_over_time({series('container_unreclaimable_recent_max_bytes')}[$__interval])"
risks = [
    graph(
        "Memory that can't be reclaimed, against the limit",
        "For each container, the highest of all pods. At the limit a process is OOM-killed. The exporter samples every "
        "second, so its highest sample shows spikes that fall between scrapes. On cgroup v1 these are lower bounds.",
        BYTES,
        {
            "{{container}} when scraped": f"max by (container) ({series('container_unreclaimable_bytes')})",
            "{{container}} highest sample": f"max by (container) ({recent_max} or "
            f"{series('container_unreclaimable_recent_max_bytes')})",
            "{{container}} limit": f"max by (container) ({limit})",
            "Whole pod": f"max({pods('pod_unreclaimable_bytes')} and {pod_limit})",
            "Limit of the whole pod": f"max({pod_limit})",
        },
        styles={
            "{{container}} highest sample": {"custom.lineWidth": 1, "custom.fillOpacity": 15},
            "{{container}} limit": dashed("red"),
            "Limit of the whole pod": dashed("dark-red"),
        },
    ),
    table(
        "OOM kills",
        "Each container that was killed, while its pod exists and for a while after. The count is of incidents since "
        "the node's exporter started. `memgap oom POD` says why.",
        [
            Column("Pod", label="pod"),
            Column("Container", label="container"),
            Column(
                "Last kill", AGO, f"1000 * max by (pod, container) ({series('container_last_oom_timestamp_seconds')})"
            ),
            Column("Kills", COUNT, f"sum by (pod, container) ({series('container_ooms_total')}) > 0"),
            Column("Limit then", BYTES, f"max by (pod, container) ({series('container_last_oom_limit_bytes')})"),
        ],
        sort="Last kill",
        width=12,
        height=9,
        absent="No OOM kills",
    ),
]

figures = [
    graph(
        "RSS and working set, against request and limit",
        "Means per pod, over all of its containers. Kubernetes acts on the working set. The limit is drawn only while "
        "every container is under one.",
        BYTES,
        {
            "RSS": per_pod(every_rss),
            "Working set": per_pod(pods("container_kubelet_wss_bytes")),
            "Working set, highest sample": per_pod(pods("container_kubelet_wss_recent_max_bytes")),
            "Request": f"avg({pods('pod_hpa_request_bytes')})",
            "Limit": f"avg({pods('pod_limit_bytes')})",
        },
        styles={
            "RSS": color("blue"),
            "Working set": color("orange"),
            "Working set, highest sample": color("yellow") | {"custom.lineWidth": 1},
            "Request": dashed("green"),
            "Limit": dashed("red"),
        },
    ),
    graph(
        "Working set outside RSS, by part",
        f"Means per pod. {PARTS}",
        BYTES,
        {"{{part}}": per_pod(series("container_non_rss_bytes"), "part")},
        stacked=True,
        styles=PART_COLORS,
    ),
]

strain = [
    graph(
        "How full each pod's limit is",
        "Memory that the kernel can't reclaim, divided by the limit. At 100% a process is OOM-killed. A line with no "
        "container's name is the limit of the whole pod.",
        RATIO,
        {"{{pod}} {{container}}": f"max by (pod, container) ({limit_fullness(series, pods)})"},
    ),
    graph(
        "Time spent waiting for memory",
        "Memory pressure (PSI): the share of time in which some process (waiting) or every process (stalled) waits for "
        "memory, in the worst pod. Only cgroup v2 reports it.",
        RATIO,
        {
            f"{{{{container}}}} {state}": "max by (container) "
            f"(rate({series(f'container_pressure_{state}_seconds_total')}[$__rate_interval]))"
            for state in ("waiting", "stalled")
        },
    ),
]

containers = table(
    "Containers",
    "Each running container now. An empty cell means that it has no request or no limit of its own.",
    [
        Column("Pod", label="pod"),
        Column("Container", label="container"),
        node_column(),
        column("RSS", BYTES, rss),
        column("Working set", BYTES, wss),
        column("Request", BYTES, request),
        column("Limit", BYTES, limit),
        column("Working set / request", RATIO, f"{wss} / {request}"),
        column("RSS / limit", RATIO, f"{rss} / {limit}"),
    ],
    sort="Working set",
)

DASHBOARD = Dashboard(
    "Workload",
    "One workload's two views of memory, the causes of the gap between them, and its risk of an OOM kill",
    "memgap_source_info",
    [
        # A pod's series stay while its containers are down, so a workload in a crash loop can be chosen.
        variable("namespace", "Namespace", Series()("pod_kubelet_wss_bytes"), single=True),
        variable("workload", "Workload", Series(*CHOSEN[:1])("pod_kubelet_wss_bytes"), single=True),
        variable("workload_kind", "Kind", Series(*CHOSEN[:2])("pod_kubelet_wss_bytes")),
        variable("container", "Container", every_rss),
    ],
    [headline, gap, risks, figures, strain, [containers]],
    [kill_marks(series), eviction_marks(pods), scaling_marks(CHOSEN)],
)
