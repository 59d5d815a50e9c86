from collections.abc import Callable

from grafana import BYTES, COUNT, RATIO, Column, Dashboard, graph, stat, table, variable, words
from queries import (
    CONSOLE,
    CONSOLE_VIEW,
    HPA,
    HPA_VIEW,
    PART_COLORS,
    PARTS,
    WORKLOAD,
    RecordedViews,
    RuleGroup,
    Series,
    Views,
    recorded,
    total,
    workload_columns,
    workload_sums,
)

CHOSEN = ['namespace=~"$namespace"', 'workload=~"$workload"']
GRAPH_POINTS = 60
VIEW_RULES, OVERVIEW_RULES = RuleGroup("view_rules"), RuleGroup("overview_rules")


def raw_sums(rules: RuleGroup) -> dict[str, str]:
    return workload_sums(Series(*CHOSEN, rules.if_absent))


def from_sums(query: Callable[[dict[str, str]], str], rules: RuleGroup = OVERVIEW_RULES) -> str:
    """From the sums that `rules` record if they are loaded, and otherwise from the exporters' series."""
    raw = raw_sums(rules)
    return f"({query({name: recorded(name, *CHOSEN, rules.if_loaded) for name in raw})}) or ({query(raw)})"


def from_views(query: Callable[[Views | RecordedViews], str]) -> str:
    """The same, for each workload's views."""
    return (
        f"({query(RecordedViews(*CHOSEN, VIEW_RULES.if_loaded))}) or ({query(Views(raw_sums(VIEW_RULES), WORKLOAD))})"
    )


def added_up(name: str, by: str = "") -> str:
    return from_sums(lambda sums: total(sums[name], by))


def main_cause(views: Views | RecordedViews) -> str:
    return f"abs({views.skew}) > bool abs({views.non_rss}) or 0 * {views.non_rss}"


def largest_part(sums: dict[str, str]) -> str:
    return f"topk by ({WORKLOAD}) (1, abs({total(sums['non_rss_bytes:sum'], WORKLOAD + ', part')}))"


def fullest(sums: dict[str, str]) -> str:
    return f"topk(50, max by ({WORKLOAD}) ({sums['unreclaimable_limit:max_ratio']}))"


headline = [
    stat(HPA, HPA_VIEW, RATIO, from_sums(lambda sums: Views(sums).hpa, VIEW_RULES), absent="No request"),
    stat(CONSOLE, CONSOLE_VIEW, RATIO, from_sums(lambda sums: Views(sums).console, VIEW_RULES), absent="No limit"),
    stat(
        "Working set outside RSS", "What Kubernetes counts and a console doesn't.", BYTES, added_up("non_rss_bytes:sum")
    ),
    stat(
        "Pods above their request",
        "A pod whose working set is above its request is among the first to be evicted.",
        COUNT,
        added_up("pods_above_request:count"),
    ),
]

gaps = table(
    "Largest gaps between the two views, and why",
    "The gap is the HPA view less the console view, and its two causes add up to it. A workload with no limit has only "
    "the first cause. Negative gaps, where the console shows more, are at the bottom.",
    [
        *workload_columns(),
        Column("HPA view", RATIO, from_views(lambda views: views.hpa), style={"noValue": "no request"}),
        Column("Console view", RATIO, from_views(lambda views: views.console), style={"noValue": "no limit"}),
        Column("Gap", RATIO, from_views(lambda views: views.gap)),
        Column(
            "Main cause",
            query=from_views(main_cause),
            style=words("Memory outside RSS", "Limit above request") | {"custom.width": 170},
        ),
        Column("From memory outside RSS", RATIO, from_views(lambda views: views.non_rss), style={"custom.width": 200}),
        Column("From limit above request", RATIO, from_views(lambda views: views.skew), style={"custom.width": 200}),
        Column("Largest part", label="part"),
        Column("Part's size", BYTES, from_sums(largest_part)),
    ],
    sort="Gap",
)

history = [
    graph(
        "The ten largest gaps",
        "The HPA view less the console view, for the workloads with the largest gaps at each moment.",
        RATIO,
        {"{{namespace}}/{{workload}}": from_views(lambda views: f"topk(10, {views.gap})")},
        points=GRAPH_POINTS,
    ),
    graph(
        "Working set outside RSS, by part",
        PARTS,
        BYTES,
        {"{{part}}": added_up("non_rss_bytes:sum", "part")},
        stacked=True,
        styles=PART_COLORS,
        points=GRAPH_POINTS,
    ),
]

risks = [
    table(
        "Closest to an OOM kill",
        "Memory that the kernel can't reclaim, divided by the limit, in the workload's fullest container or pod. "
        "Neither view predicts an OOM kill; this does.",
        [*workload_columns(), Column("Unreclaimable / limit", RATIO, from_sums(fullest))],
        sort="Unreclaimable / limit",
        width=12,
    ),
    table(
        "Working set with no request",
        "These workloads have no HPA view, and the scheduler leaves no room for this memory.",
        [*workload_columns(), Column("Working set", BYTES, added_up("unrequested_bytes:sum", WORKLOAD))],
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
        variable("workload", "Workload", Series(*CHOSEN[:1])("container_rss_bytes")),
        VIEW_RULES.variable,
        OVERVIEW_RULES.variable,
    ],
    [headline, [gaps], history, risks],
)
