from grafana import BYTES, COUNT, Column, Dashboard, color, dashed, graph, stat, table, variable
from queries import WORKLOAD, Series, eviction_marks, evictions, kill_marks, node_column, total, workload_columns

everywhere, node = Series(), Series('node="$node"')
pods = Series('node="$node"', 'namespace=~"$namespace"', 'workload=~"$workload"')


def figure(name: str, series: Series = node) -> str:
    return f"max by (node) ({series(f'node_{name}_bytes')})"


def unrequested(series: Series) -> str:
    return f"clamp_min({figure('allocatable', series)} - {figure('requested', series)}, 0)"


def headroom(series: Series) -> str:
    return f"min by (node) ({series('node_available_bytes')} - {series('node_eviction_threshold_bytes')})"


def per_pod(query: str) -> str:
    return f"max by ({WORKLOAD}, pod) ({query} and {pods('pod_eviction_rank')})"


headline = [
    stat("Allocatable", "The node's capacity less what is reserved for the system.", BYTES, figure("allocatable")),
    stat("Requested", "The sum of its pods' requests, as the scheduler counts them.", BYTES, figure("requested")),
    stat(
        "Largest request that fits",
        "Allocatable less requested. The scheduler goes by this alone: usage plays no part.",
        BYTES,
        unrequested(node),
    ),
    stat(
        "Left before eviction",
        "Available memory less the eviction threshold, for the nearer of the two signals. The exporter works out "
        "the threshold from the node, unless it was given --eviction-threshold.",
        BYTES,
        headroom(node),
    ),
]

history = [
    graph(
        "Used against requested",
        "The scheduler goes by requests and the kubelet evicts by working set, so a node can be full in either way.",
        BYTES,
        {
            "Node's working set": figure("kubelet_wss"),
            "Pods' working set": total(node("pod_kubelet_wss_bytes")),
            "Requested": figure("requested"),
            "Allocatable": figure("allocatable"),
            "Capacity": figure("capacity"),
        },
        styles={
            "Node's working set": color("purple"),
            "Pods' working set": color("orange"),
            "Requested": color("green"),
            "Allocatable": dashed("yellow"),
            "Capacity": dashed("red"),
        },
    ),
    graph(
        "Eviction signals",
        "The kubelet evicts when either signal falls below its threshold. memory.available is for the whole machine, "
        "and allocatableMemory.available for the pods together.",
        BYTES,
        {
            "{{signal}}": f"min by (signal) ({node('node_available_bytes')})",
            "{{signal}} threshold": f"max by (signal) ({node('node_eviction_threshold_bytes')})",
        },
    ),
]

wss, request = pods("pod_kubelet_wss_bytes"), pods("pod_request_bytes")
order = table(
    "Eviction order",
    "1 goes first: pods above their request before the others, then lower priority, then further above the request. "
    "Pods that are never evicted are left out.",
    [
        Column("Rank", COUNT, f"max by ({WORKLOAD}, pod) ({pods('pod_eviction_rank')})", style={"custom.width": 90}),
        Column("Pod", label="pod"),
        *workload_columns(),
        Column("Working set", BYTES, per_pod(wss)),
        Column("Request", BYTES, per_pod(request)),
        Column("Above request", BYTES, per_pod(f"({wss} - {request} or {wss})")),
        Column("In no container", BYTES, per_pod(pods("pod_unowned_bytes"))),
    ],
    sort="Rank",
    descending=False,
)

evicted = table(
    "Evictions for memory",
    "The pods that the kubelet evicted in this range of time. `memgap oom POD` says why.",
    [Column("Pod", label="pod"), *workload_columns(), Column("Evictions", COUNT, evictions(pods, f"{WORKLOAD}, pod"))],
    sort="Evictions",
    height=6,
    absent="No evictions",
)

nodes = table(
    "All nodes",
    "Every node, whichever is chosen above. The one closest to eviction is first.",
    [
        node_column(),
        Column("Left before eviction", BYTES, headroom(everywhere)),
        Column("Largest request that fits", BYTES, unrequested(everywhere)),
        Column("Working set", BYTES, figure("kubelet_wss", everywhere)),
        Column("Requested", BYTES, figure("requested", everywhere)),
        Column("Allocatable", BYTES, figure("allocatable", everywhere)),
    ],
    sort="Left before eviction",
    descending=False,
)

DASHBOARD = Dashboard(
    "Node",
    "What still fits on a node, how close it is to evicting, and which pod goes first",
    "memgap_source_info",
    [
        variable("node", "Node", everywhere("source_info"), single=True),
        variable("namespace", "Namespace", node("pod_kubelet_wss_bytes")),
        variable("workload", "Workload", Series('node="$node"', 'namespace=~"$namespace"')("pod_kubelet_wss_bytes")),
    ],
    [headline, history, [order], [evicted], [nodes]],
    [kill_marks(pods), eviction_marks(pods)],
)
