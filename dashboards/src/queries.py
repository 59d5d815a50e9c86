"""PromQL and words that the dashboards share. The sums repeat the recording rules, so that they work without those."""

from grafana import CLUSTER, Column, Json, annotation, color, link, variable

WORKLOAD = "namespace, workload_kind, workload"
CONSOLE, HPA = "Console view: RSS / limit", "HPA view: working set / request"
CONSOLE_VIEW = (
    "Resident set size (RSS) divided by the limit, as some cloud consoles show it. Kubernetes doesn't act on it. "
    "Only containers under a limit count."
)
HPA_VIEW = (
    "The kubelet's working set divided by the request, over whole pods. This is the figure that the autoscaler acts "
    "on. A workload has none if one of its containers lacks a request."
)
PARTS = (
    "The kubelet's working set less RSS. active_cache is page cache in recent use, shmem is tmpfs and shared memory, "
    "and kernel is slab, stacks and page tables. lazy_free is negative: the program has freed those pages, so they "
    "have left the working set, but they stay in RSS until the kernel needs them."
)
BOTH_VIEWS_STYLES = {
    HPA: color("orange") | {"custom.fillBelowTo": CONSOLE, "custom.fillOpacity": 25},
    CONSOLE: color("blue"),
}
PART_COLORS = {
    "active_cache": color("orange"),
    "shmem": color("green"),
    "kernel": color("purple"),
    "socket": color("light-blue"),
    "lazy_free": color("blue"),
    "other": color("text"),
}


class Series:
    """Selects memgap's series by the cluster, job and instance variables and by `matchers`."""

    def __init__(self, *matchers: str) -> None:
        self.matchers = ", ".join([CLUSTER, 'job=~"$job"', 'instance=~"$instance"', *matchers])

    def __call__(self, name: str) -> str:
        return f"memgap_{name}{{{self.matchers}}}"


def total(query: str, by: str = "") -> str:
    return f"sum by ({by}) ({query})" if by else f"sum({query})"


def workload_sums(series: Series) -> dict[str, str]:
    """By the name of the recording rule that holds the same, less `workload:memgap_`."""
    usage, request, missing = (
        series(f"pod_hpa_{name}") for name in ("usage_bytes", "request_bytes", "request_missing")
    )
    rss, wss, limit = (series(f"container_{name}_bytes") for name in ("rss", "kubelet_wss", "limit"))
    pod_limit = series("pod_level_limit_bytes")
    divisor = f"({total(f'{request} and {usage}', WORKLOAD)} > 0 unless on ({WORKLOAD}) {missing})"
    limits = f"({pod_limit} and ignoring (container) {rss}) or ignoring (container) {limit}"
    limited_rss = f"({rss} and {limit}) or ({rss} and ignoring (container) {pod_limit})"
    unrequested = f"{wss} and ignoring (container) {missing} unless {series('container_request_bytes')}"
    above_request = f"{series('pod_kubelet_wss_bytes')} > bool {series('pod_request_bytes')}"
    return {
        "hpa_request_bytes:sum": divisor,
        "hpa_usage_bytes:sum": f"({total(usage, WORKLOAD)} and {divisor})",
        "hpa_rss_bytes:sum": f"({total(f'{rss} and ignoring (container) {usage}', WORKLOAD)} and {divisor})",
        "limit_bytes:sum": total(limits, WORKLOAD),
        "limited_rss_bytes:sum": total(limited_rss, WORKLOAD),
        "non_rss_bytes:sum": f"({total(series('container_non_rss_bytes'), WORKLOAD + ', part')} != 0)",
        "unrequested_bytes:sum": total(unrequested, WORKLOAD),
        "pods_above_request:count": total(above_request, WORKLOAD),
        "unreclaimable_limit:max_ratio": f"max by ({WORKLOAD}) ({limit_fullness(series, series)})",
    }


def limit_fullness(containers: Series, pods: Series) -> str:
    """Unreclaimable memory as a share of each container's limit, and of each pod's that can be reached first."""
    return (
        f"{containers('container_unreclaimable_bytes')} / {containers('container_limit_bytes')}"
        f" or {pods('pod_unreclaimable_limit_ratio')}"
    )


class RuleGroup:
    """A group of recording rules, which a hidden variable finds: it is "loaded" if they are, and otherwise empty.

    No series but the group's flag has the variable's label. So one of the matchers `if_loaded` and `if_absent` matches
    every series, and the other matches none and costs nothing.
    """

    def __init__(self, name: str) -> None:
        self.if_loaded, self.if_absent = f'{name}!="${name}"', f'{name}="${name}"'
        # Recorded series have no job or instance, so they don't serve when one is chosen: only All matches "loaded".
        flag = f'cluster:memgap_{name}:info{{{CLUSTER}, {name}=~"$job", {name}=~"$instance"}}'
        # label_values would still find the flag while the range of time reaches back to before the rules were removed.
        at_the_end = {"query": f"query_result({flag})", "regex": '/"(loaded)"/', "hide": 2}
        self.variable = variable(name, name.replace("_", " ").capitalize(), flag, single=True) | at_the_end


def recorded(name: str, *matchers: str) -> str:
    return f"workload:memgap_{name}{{{', '.join([CLUSTER, *matchers])}}}"


class Views:
    """Both views and the causes of the gap, from `workload_sums`: for each workload, or for all together."""

    def __init__(self, sums: dict[str, str], by: str = "") -> None:
        names = ("hpa_usage", "hpa_rss", "hpa_request", "limited_rss", "limit")
        usage, rss, request, limited_rss, limit = (total(sums[f"{name}_bytes:sum"], by) for name in names)
        self.console = f"{limited_rss} / {limit}"
        self.hpa = f"{usage} / {request}"
        self.limit_request = f"{limit} / {request}"
        self.non_rss = f"({usage} - {rss}) / {request}"
        self.skew = f"{rss} / {request} - {self.console}"
        # With no limit there is no console view, and only the one cause.
        self.gap = f"{self.hpa} - {self.console} or {self.non_rss}"


class RecordedViews:
    """What `Views` gives for each workload, as the rules have worked it out."""

    def __init__(self, *matchers: str) -> None:
        self.console = total(recorded("rss_limit:ratio", *matchers), WORKLOAD)
        self.hpa = total(recorded("kubelet_wss_request:ratio", *matchers), WORKLOAD)
        self.non_rss = total(recorded("gap:ratio", *matchers, 'cause="non_rss_memory"'), WORKLOAD)
        self.skew = total(recorded("gap:ratio", *matchers, 'cause="request_limit_skew"'), WORKLOAD)
        self.gap = total(recorded("gap:ratio", *matchers), WORKLOAD)


def scaling_marks(matchers: list[str]) -> Json:
    """From serve-hpa, whichever job and instance are chosen."""
    replicas = f"memgap_hpa_current_replicas{{{', '.join([CLUSTER, *matchers])}}}"
    query = f'count_values("replicas", max({replicas}) != max({replicas} offset 1m))'
    return annotation("Scaling", "blue", query, "Scaled to {{replicas}} replicas")


def kill_marks(series: Series) -> Json:
    query = f"1000 * max by (pod, container) ({series('container_last_oom_timestamp_seconds')})"
    return annotation("OOM kills", "red", query, "{{pod}} {{container}} was OOM-killed", value_is_time=True)


def eviction_marks(pods: Series) -> Json:
    """The counter has no zero: it appears with a pod's first eviction."""
    now, before = (f"max by (pod) ({pods('pod_evictions_total')}{offset})" for offset in ("", " offset 1m"))
    return annotation("Evictions", "purple", f"{now} unless {now} == {before}", "{{pod}} was evicted for memory")


def evictions(pods: Series, by: str) -> str:
    """In the dashboard's range of time, since the counter goes soon after its pod."""
    return f"max by ({by}) (max_over_time({pods('pod_evictions_total')}[$__range]))"


def workload_columns(board: str = "workload") -> list[Column]:
    """The labels of WORKLOAD, the last as a link to the workload on `board`."""
    target = link("Workload", board, namespace="namespace", workload_kind="workload_kind", workload="workload")
    return [
        Column("Namespace", label="namespace"),
        Column("Kind", label="workload_kind"),
        Column("Workload", label="workload", style={"links": [target]}),
    ]


def node_column() -> Column:
    return Column("Node", label="node", style={"links": [link("Node", "node", node="node")]})
