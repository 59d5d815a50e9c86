from grafana import BYTES, COUNT, RATIO, Column, Dashboard, color, dashed, graph, stat, table, variable
from queries import CONSOLE_VIEW, HPA_VIEW, PARTS, Series, Views, node_column, total

CHOSEN = ['namespace="$namespace"', 'workload="$workload"', 'workload_kind=~"$workload_kind"']
pods, series = Series(*CHOSEN), Series(*CHOSEN, 'container=~"$container"')
views = Views(series)
rss, request, limit = (series(f"container_{name}_bytes") for name in ("rss", "request", "limit"))


def per_pod(name: str, by: str = "") -> str:
    """A mean, so that the figures read like the pod's spec however many replicas there are."""
    return f"{total(series(f'container_{name}_bytes'), by)} / scalar(count(count by (pod) ({rss})))"


def per_container(query: str) -> str:
    return f"max by (pod, container) ({query})"


def column(title: str, unit: str, name: str) -> Column:
    return Column(title, unit, f"max by (node, pod, container) ({series(f'container_{name}')})")


headline = [
    stat("Console view", CONSOLE_VIEW, RATIO, views.console, absent="No limit"),
    stat("HPA view", HPA_VIEW, RATIO, views.hpa, absent="No request"),
    stat("Gap", "The HPA view less the console view.", RATIO, views.gap, absent="No request"),
    stat(
        "Limit / request",
        "How many times the request the limit is, over the containers that have both.",
        COUNT,
        f"sum({limit} and {request}) / sum({request} and {limit})",
        absent="Not both set",
    ),
]

gap = [
    graph(
        "Console view against HPA view",
        "The shaded band is the gap: what the autoscaler sees and a console doesn't.",
        RATIO,
        {"HPA view": views.hpa, "Console view": views.console},
        styles={
            "HPA view": color("orange") | {"custom.fillBelowTo": "Console view", "custom.fillOpacity": 25},
            "Console view": color("blue"),
        },
    ),
    graph(
        "The gap by cause",
        "Non-RSS memory is (kubelet working set - RSS) / request. Skew is RSS / request - RSS / limit.",
        RATIO,
        {"Non-RSS memory": views.non_rss, "Request/limit skew": views.skew},
        stacked=True,
    ),
]

figures = [
    graph(
        "The three figures against request and limit",
        "Means per pod. Kubernetes acts on kubelet WSS; WSS, the formula in vendors' manuals, leaves out kernel "
        "memory. The limit is drawn only while every chosen container has one.",
        BYTES,
        {
            "RSS": per_pod("rss"),
            "WSS": per_pod("wss"),
            "Kubelet WSS": per_pod("kubelet_wss"),
            "Request": per_pod("request"),
            "Limit": f"{per_pod('limit')} unless count({rss} unless {limit})",
        },
        styles={
            "RSS": color("blue"),
            "WSS": color("purple"),
            "Kubelet WSS": color("orange"),
            "Request": dashed("green"),
            "Limit": dashed("red"),
        },
    ),
    graph(
        "Working set outside RSS, by part",
        f"Means per pod. {PARTS}",
        BYTES,
        {"{{part}}": per_pod("non_rss", "part")},
        stacked=True,
    ),
]

risks = [
    graph(
        "OOM risk",
        "Memory that the kernel can't reclaim, divided by the limit. At 100% a process is killed. "
        "On cgroup v1 this is a lower bound.",
        RATIO,
        {"{{pod}} {{container}}": per_container(f"{series('container_unreclaimable_bytes')} / {limit}")},
        width=8,
    ),
    graph(
        "OOM kills",
        "Processes killed in each pod, whichever container they were in. One OOM on cgroup v2 can kill several.",
        COUNT,
        {"{{pod}}": f"round(sum by (pod) (increase({pods('pod_oom_kills_total')}[$__rate_interval])))"},
        width=8,
    ),
    graph(
        "Memory pressure",
        "The share of time in which some process (waiting) or every process (stalled) waits for memory, in the worst "
        "pod. Only cgroup v2 reports it.",
        RATIO,
        {
            f"{{{{container}}}} {state}": "max by (container) "
            f"(rate({series(f'container_pressure_{state}_seconds_total')}[$__rate_interval]))"
            for state in ("waiting", "stalled")
        },
        width=8,
    ),
]

containers = table(
    "Containers",
    "Each running container now. An empty cell means that it has no request or no limit.",
    [
        Column("Pod", label="pod"),
        Column("Container", label="container"),
        node_column(),
        column("RSS", BYTES, "rss_bytes"),
        column("Kubelet WSS", BYTES, "kubelet_wss_bytes"),
        column("Request", BYTES, "request_bytes"),
        column("Limit", BYTES, "limit_bytes"),
        column("Console view", RATIO, "rss_limit_ratio"),
        column("HPA view", RATIO, "kubelet_wss_request_ratio"),
    ],
    sort="Kubelet WSS",
)

DASHBOARD = Dashboard(
    "Workload",
    "One workload's two views of memory, the causes of the gap between them, and its risk of an OOM kill",
    "memgap_source_info",
    [
        variable("namespace", "Namespace", Series()("container_rss_bytes"), single=True),
        variable("workload", "Workload", Series(*CHOSEN[:1])("container_rss_bytes"), single=True),
        variable("workload_kind", "Kind", Series(*CHOSEN[:2])("container_rss_bytes")),
        variable("container", "Container", pods("container_rss_bytes")),
    ],
    [headline, gap, figures, risks, [containers]],
)
