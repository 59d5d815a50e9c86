from grafana import BYTES, COUNT, RATIO, Column, Dashboard, graph, stat, table, variable, words
from queries import CONSOLE_VIEW, HPA_VIEW, PARTS, WORKLOAD, Series, Views, total, workload_columns

series = Series('namespace=~"$namespace"', 'workload=~"$workload"')
together, each = Views(series), Views(series, WORKLOAD)
wss, request = series("container_kubelet_wss_bytes"), series("container_request_bytes")
parts = series("container_non_rss_bytes")

headline = [
    stat("Console view", CONSOLE_VIEW, RATIO, together.console, absent="No limit"),
    stat("HPA view", HPA_VIEW, RATIO, together.hpa, absent="No request"),
    stat("Working set outside RSS", "What Kubernetes counts and a console doesn't.", BYTES, total(parts)),
    stat(
        "Containers above their request",
        "A pod whose working set is above its request is among the first to be evicted.",
        COUNT,
        total(f"{series('container_kubelet_wss_request_ratio')} > bool 1"),
    ),
]

gaps = table(
    "Largest gaps, and why",
    "The gap is the HPA view less the console view, and its two causes add up to it. A workload with no limit has only "
    "the first cause. Negative gaps, where the console shows more, are at the bottom.",
    [
        *workload_columns(),
        Column("Console view", RATIO, each.console),
        Column("HPA view", RATIO, each.hpa),
        Column("Gap", RATIO, each.gap),
        Column(
            "Main cause",
            query=f"abs({each.skew}) > bool abs({each.non_rss}) or 0 * {each.non_rss}",
            style=words("Non-RSS memory", "Request/limit skew") | {"custom.width": 160},
        ),
        Column("From non-RSS", RATIO, each.non_rss),
        Column("From skew", RATIO, each.skew),
        Column("Largest part", label="part"),
        Column("Part's size", BYTES, f"topk by ({WORKLOAD}) (1, {total(parts, WORKLOAD + ', part')})"),
    ],
    sort="Gap",
)

history = [
    graph(
        "Gap by workload",
        "The HPA view less the console view, for the ten largest gaps at each moment.",
        RATIO,
        {"{{namespace}}/{{workload}}": f"topk(10, {each.gap})"},
    ),
    graph("Working set outside RSS, by part", PARTS, BYTES, {"{{part}}": total(parts, "part")}, stacked=True),
]

unreclaimable = f"{series('container_unreclaimable_bytes')} / {series('container_limit_bytes')}"
risks = [
    table(
        "Closest to an OOM kill",
        "Memory that the kernel can't reclaim, divided by the limit, in the workload's fullest container. "
        "Neither view predicts an OOM kill; this does.",
        [*workload_columns(), Column("Unreclaimable", RATIO, f"topk(50, max by ({WORKLOAD}) ({unreclaimable}))")],
        sort="Unreclaimable",
        width=12,
    ),
    table(
        "Working set with no request",
        "These containers have no HPA view, and the scheduler leaves no room for them.",
        [*workload_columns(), Column("Working set", BYTES, total(f"{wss} unless {request}", WORKLOAD))],
        sort="Working set",
        width=12,
    ),
]

DASHBOARD = Dashboard(
    "Overview",
    "Which workloads have the largest gap between a console's view of memory and the autoscaler's, and why",
    "memgap_source_info",
    [
        variable("namespace", "Namespace", Series()("container_rss_bytes")),
        variable("workload", "Workload", Series('namespace=~"$namespace"')("container_rss_bytes")),
    ],
    [headline, [gaps], history, risks],
)
