"""PromQL that the dashboards share. They repeat the recording rules' sums, so that they work without those."""

from grafana import Column, link

WORKLOAD = "namespace, workload_kind, workload"
CONSOLE_VIEW = "RSS / limit, as consoles show it. Only containers that have a limit count."
HPA_VIEW = "Kubelet working set / request, as the autoscaler computes it. Only containers that have a request count."
PARTS = (
    "The kubelet's working set less RSS. active_cache is page cache in recent use, shmem is tmpfs and shared memory, "
    "and kernel is slab, stacks and page tables. lazy_free is negative: it is in RSS but not in the working set."
)


class Series:
    """Selects memgap's series by the job and instance variables and by `matchers`."""

    def __init__(self, *matchers: str) -> None:
        self.matchers = ", ".join(['job=~"$job"', 'instance=~"$instance"', *matchers])

    def __call__(self, name: str) -> str:
        return f"memgap_{name}{{{self.matchers}}}"


def total(query: str, by: str = "") -> str:
    return f"sum by ({by}) ({query})" if by else f"sum({query})"


class Views:
    """Both views and the gap for each group of containers, as ratios of sums over those that have the divisor."""

    def __init__(self, series: Series, by: str = "") -> None:
        names = ("rss", "kubelet_wss", "request", "limit")
        rss, wss, request, limit = (series(f"container_{name}_bytes") for name in names)

        def ratio(used: str, divisor: str) -> str:
            return f"{total(f'{used} and {divisor}', by)} / {total(f'{divisor} and {rss}', by)}"

        self.console = ratio(rss, limit)
        self.hpa = ratio(wss, request)
        self.non_rss = ratio(f"({wss} - {rss})", request)
        self.skew = f"{ratio(rss, request)} - {self.console}"
        # With no limit there is no console view, and only the one cause.
        self.gap = f"{self.hpa} - {self.console} or {self.non_rss}"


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
