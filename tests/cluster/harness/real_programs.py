"""The programs of recordings/real-programs: their past, stretched over a week, and themselves on the lab's node."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml

from harness import prometheus
from harness.lab import PROMTOOL, REPO, TOOLS, Lab, run

RECORDING = REPO / "recordings/real-programs"
IMAGES = TOOLS / "programs"
STEP = 120
STRETCHED = 8 * 86400
# The programs started after the first of these times. Between the other two, nothing happened to them.
FIRST, REPEAT_FROM, REPEAT_UNTIL = (
    int(datetime.fromisoformat(f"2026-12-29T{each}Z").timestamp()) for each in ("14:22", "14:34", "14:46")
)
# Ratios and the like are left out: no command reads them, and a week of them is slow to load.
METRICS = "container_.*|kube_.*|memgap_container_.*_(bytes|total)"


@contextmanager
def stretched_over_a_week(folder: Path, names: list[str], namespace: str) -> Iterator[prometheus.Prometheus]:
    """A Prometheus in which these workloads started just over a week ago, and have repeated 12 quiet minutes since."""
    (folder / "recorded").mkdir()
    with prometheus.with_recording(folder / "recorded", RECORDING) as recorded, (folder / "week").open("w") as week:
        shift = int(time.time()) // STEP * STEP - STRETCHED - FIRST
        for labels, values in recorded_series(recorded, names):
            metric = labels.pop("__name__")
            pairs = ",".join(f"{key}={json.dumps(value)}" for key, value in (labels | {"namespace": namespace}).items())
            week.writelines(f"{metric}{{{pairs}}} {value} {at}\n" for at, value in stretch(metric, values, shift))
        week.write("# EOF\n")
    run(PROMTOOL, "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=500h", "week", "data", cwd=folder)
    (folder / "week").unlink()
    with prometheus.running(folder, {}) as server:
        yield server


def recorded_series(
    server: prometheus.Prometheus, names: list[str]
) -> Iterator[tuple[dict[str, str], dict[int, float]]]:
    """The labels of each series, and its highest value in each step."""
    wanted = "|".join(names)
    owners = ("pod", "replicaset", "deployment", "statefulset", "job_name", "horizontalpodautoscaler")
    for metric in server.get("label/__name__/values", **{"match[]": f'{{__name__=~"{METRICS}"}}'}):
        each_owner = (f'max_over_time({metric}{{{owner}=~"({wanted})(-.*)?"}}[{STEP}s])' for owner in owners)
        window = {"start": FIRST, "end": REPEAT_UNTIL, "step": STEP}
        for series in server.get("query_range", query=" or ".join(each_owner), **window)["result"]:
            is_of_a_pods_cgroup = metric.startswith("container_") and "container" not in series["metric"]
            if not is_of_a_pods_cgroup:
                yield series["metric"] | {"__name__": metric}, {at: float(value) for at, value in series["values"]}


def stretch(metric: str, values: dict[int, float], shift: int) -> Iterator[tuple[int, float]]:
    """Counters go on counting, high-water marks stay up, and dates move with their samples."""
    repeated = [value for at, value in values.items() if at >= REPEAT_FROM] or [0]
    for at in range(FIRST, FIRST + STRETCHED + 1, STEP):
        rounds = max(0, (at - REPEAT_FROM) // (REPEAT_UNTIL - REPEAT_FROM))
        value = values.get(at - rounds * (REPEAT_UNTIL - REPEAT_FROM))
        if value is None:
            continue
        if metric.endswith("_total"):
            value += rounds * (repeated[-1] - repeated[0])
        elif metric.endswith(("_peak_bytes", "_max_usage_bytes")) and rounds:
            value = max(repeated)
        elif metric.endswith(("_time", "_time_seconds", "_created", "_timestamp")):
            value += shift
        yield at + shift, value


def manifests(names: list[str], namespace: str) -> list[dict[str, Any]]:
    recorded = yaml.safe_load_all((RECORDING / "workloads.yaml").read_text())
    wanted = [each for each in recorded if each["metadata"]["name"] in names]
    return [each | {"metadata": each["metadata"] | {"namespace": namespace}} for each in wanted]


def load_images(node: Lab) -> None:
    present = node.script("node", "ctr", "-n", "k8s.io", "images", "list", "--quiet").split()
    for name in ("postgres", "redis", "java"):
        if f"lab.test/{name}:1" not in present:
            node.script("image", f"lab.test/{name}:1", IMAGES / name)
