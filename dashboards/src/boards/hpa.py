from grafana import COUNT, RATIO, Column, Dashboard, color, dashed, graph, stat, table, variable
from queries import WORKLOAD, Series, Views, workload_columns

HPA = "horizontalpodautoscaler"
CHOSEN = ['namespace="$namespace"', 'workload="$workload"', 'workload_kind=~"$workload_kind"']
every, chosen = Series(), Series(*CHOSEN)
views = Views(chosen)


def replicas(name: str) -> str:
    return f"max({chosen(f'hpa_{name}_replicas')})"


def against_target(name: str) -> str:
    return f"max by (metric, container) ({chosen(f'hpa_metric_{name}')} / {chosen('hpa_metric_target')})"


def per_hpa(query: str, also: str = "") -> str:
    return f"max by ({WORKLOAD}, {HPA}{also}) ({query})"


headline = [
    stat("Replicas", "The replicas in the workload's spec.", COUNT, replicas("current")),
    stat(
        "After the next pass",
        "What the controller will set, if usage has been steady for its whole window and nothing scaled lately.",
        COUNT,
        replicas("desired"),
    ),
    stat(
        "Asked for",
        "The largest proposal of any metric, before windows, policies, the minimum and the maximum.",
        COUNT,
        replicas("metric_proposed"),
    ),
    stat(
        "Failed metrics",
        "While a metric has no value, the HPA never scales in.",
        COUNT,
        f"sum({chosen('hpa_metric_failed')})",
    ),
]

history = [
    graph(
        "Replicas against what each metric asks for",
        "The largest proposal wins.",
        COUNT,
        {
            "Replicas": replicas("current"),
            "{{metric}} asks for": f"max by (metric) ({chosen('hpa_metric_proposed_replicas')})",
            "Minimum": replicas("min"),
            "Maximum": replicas("max"),
        },
        styles={"Replicas": color("blue"), "Minimum": dashed("green"), "Maximum": dashed("red")},
    ),
    graph(
        "How far each metric is from scaling",
        "As shares of the target. The thresholds allow for tolerance and rounding up. There is none for scaling in at "
        "the minimum, and none for scaling out at the maximum.",
        RATIO,
        {
            "{{metric}} {{container}}": against_target("value"),
            "{{metric}} {{container}} scales out": against_target("scale_out_threshold"),
            "{{metric}} {{container}} scales in": against_target("scale_in_threshold"),
        },
    ),
]

memory_target = Series(*CHOSEN, 'metric="memory"', 'target_type="Utilization"')("hpa_metric_target")
causes = [
    graph(
        "What holds it",
        "A reason is drawn while it keeps the replicas from following the metrics. `memgap explain` puts it in words.",
        COUNT,
        {"{{reason}}": f"max by (reason) ({chosen('hpa_held')} > 0)"},
        stacked=True,
    ),
    graph(
        "Memory: both views against the target",
        "From the node exporters. If only the HPA view is near the target, the gap is what sets the replicas.",
        RATIO,
        {"HPA view": views.hpa, "Console view": views.console, "Target": f"max({memory_target})"},
        styles={
            "HPA view": color("orange") | {"custom.fillBelowTo": "Console view", "custom.fillOpacity": 25},
            "Console view": color("blue"),
            "Target": dashed("red"),
        },
    ),
]

autoscalers = table(
    "All autoscalers",
    "Every HPA, whichever is chosen above, with one row for each reason that holds it. A status outside memgap's range "
    "for long means that the controller's flags are not those that serve-hpa was given.",
    [
        *workload_columns("hpa"),
        Column("HPA", label=HPA),
        Column("Replicas", COUNT, per_hpa(every("hpa_current_replicas"))),
        Column("Asked for", COUNT, per_hpa(every("hpa_metric_proposed_replicas"))),
        Column("Maximum", COUNT, per_hpa(every("hpa_max_replicas"))),
        Column("Failed metrics", COUNT, f"sum by ({WORKLOAD}, {HPA}) ({every('hpa_metric_failed')})"),
        Column("Status outside range", COUNT, per_hpa(every("hpa_status_outside_range"))),
        Column("Held by", label="reason"),
        Column("Held", COUNT, per_hpa(f"{every('hpa_held')} > 0", ", reason"), style={"custom.hidden": True}),
    ],
    sort="Failed metrics",
)

DASHBOARD = Dashboard(
    "Autoscaler",
    "What an HPA's metrics ask for, what holds it, and whether the gap in memory is what drives it",
    "memgap_build_info",
    [
        variable("namespace", "Namespace", every("hpa_max_replicas"), single=True),
        variable("workload", "Workload", Series(*CHOSEN[:1])("hpa_max_replicas"), single=True),
        variable("workload_kind", "Kind", Series(*CHOSEN[:2])("hpa_max_replicas")),
    ],
    [headline, history, causes, [autoscalers]],
)
