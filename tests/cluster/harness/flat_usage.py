"""A real Prometheus with eight days in which each container's usage never changes."""

from harness import prometheus
from harness.lab import PROMTOOL, run

MIB = 1 << 20
START = 1_767_225_600
TIMES = range(START, START + 8 * 86_400 + 1, 600)
WINDOW = ["--since", "2026-01-01T00:00:00Z", "--until", "2026-01-09T00:00:00Z"]


def serving(folder, usage):
    """`usage` gives each container's MiB by its name, for each `NAMESPACE/KIND/NAME`."""
    series = {}
    for workload, containers in usage.items():
        namespace, kind, name = workload.split("/")
        pod = f'namespace="{namespace}",pod="{name}-0"'
        series[f'kube_pod_owner{{{pod},owner_kind="{kind}",owner_name="{name}",owner_is_controller="true"}}'] = 1
        for container, mebibytes in containers.items():
            for metric in ("working_set_bytes", "rss"):
                series[f'container_memory_{metric}{{{pod},container="{container}"}}'] = mebibytes * MIB
    return serving_series(folder, series)


def serving_series(folder, series):
    """`series` gives each one's value, or a function of the time for a counter."""
    lines = (
        f"{name} {value(time) if callable(value) else value} {time}\n"
        for name, value in sorted(series.items())
        for time in TIMES
    )
    (folder / "samples").write_text("".join(lines) + "# EOF\n")
    run(PROMTOOL, "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h", "samples", cwd=folder)
    return prometheus.running(folder, {}, flags=["--storage.tsdb.retention.time=100y"])


def changed_fields(before, after, path=""):
    """The new value of each field that differs, by its path. None for one that is gone."""
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        before, after = dict(enumerate(before)), dict(enumerate(after))
    if not isinstance(after, dict) or not isinstance(before or {}, dict):
        return {} if before == after else {path: after}
    before = before or {}
    fields = (changed_fields(before.get(key), after.get(key), f"{path}/{key}") for key in before | after)
    return {path: value for each in fields for path, value in each.items()}
