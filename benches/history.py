"""`memgap history` on one HPA over weeks. VictoriaMetrics holds the samples, since it takes them in the fastest."""

import json
import math
import socket
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import accumulate, groupby

import cost
from common import Json
from harness import memgap
from harness.lab import eventually

MIB = 1 << 20
DAY = 86_400
START = 1_767_225_600
SCRAPE = 30


def series(metric: str, labels: dict[str, str], times: Sequence[int], values: Sequence[float] | float) -> Json:
    return {
        "metric": {"__name__": metric, "namespace": "shop"} | labels,
        "timestamps": [time * 1000 for time in times],
        "values": values if isinstance(values, Sequence) else [values] * len(times),
    }


def demand(time: int, pods: int) -> float:
    """In pods: it swings by a third over the day, with a ripple every two hours."""
    days = (time - START) / DAY
    return pods * (1 + 0.3 * math.sin(days * math.tau) + 0.05 * math.sin(12 * days * math.tau)) - 0.5


def autoscaler(pods: int, times: range) -> Iterator[Json]:
    hpa = {"horizontalpodautoscaler": "web"}
    replicas = [math.ceil(demand(time, pods)) for time in times]
    target = {"scaletargetref_kind": "Deployment", "scaletargetref_name": "web"}
    yield series("kube_deployment_spec_replicas", {"deployment": "web"}, times, replicas)
    yield series("kube_horizontalpodautoscaler_info", hpa | target, times, 1)
    yield series("kube_horizontalpodautoscaler_spec_min_replicas", hpa, times, 2)
    yield series("kube_horizontalpodautoscaler_spec_max_replicas", hpa, times, 2 * pods)
    yield series("kube_horizontalpodautoscaler_status_current_replicas", hpa, times, [replicas[0], *replicas[:-1]])
    yield series("kube_horizontalpodautoscaler_status_desired_replicas", hpa, times, replicas)
    for name, value in [("cpu", 69), ("memory", 50)]:
        metric = hpa | {"metric_name": name, "metric_target_type": "utilization"}
        yield series("kube_horizontalpodautoscaler_spec_target_metric", metric, times, 70)
        yield series("kube_horizontalpodautoscaler_status_target_metric", metric, times, value)


def pod(name: str, replica_set: str, times: list[int], shares: list[float], step: int) -> Iterator[Json]:
    labels = {"pod": name}
    app = labels | {"container": "app", "id": f"/kubepods/{name}"}
    rss = [4096 * int(MIB / 4096 * (120 + 100 * share + time % 7)) for time, share in zip(times, shares, strict=True)]
    yield series("container_memory_rss", app, times, rss)
    yield series("container_memory_working_set_bytes", app, times, [each + 30 * MIB for each in rss])
    yield series(
        "container_cpu_usage_seconds_total", app, times, list(accumulate(0.35 * step * each for each in shares))
    )
    yield series("kube_pod_status_ready", labels | {"condition": "true"}, times, 1)
    yield series("kube_pod_owner", labels | {"owner_kind": "ReplicaSet", "owner_name": replica_set}, times, 1)
    for metric in ("kube_pod_created", "kube_pod_start_time"):
        yield series(metric, labels, times, times[0] - 40)
    for kind, name, value in [
        ("requests", "cpu", 0.5),
        ("requests", "memory", 512 * MIB),
        ("limits", "memory", 1 << 30),
    ]:
        yield series(
            f"kube_pod_container_resource_{kind}", labels | {"container": "app", "resource": name}, times, value
        )


def workload(pods: int, days: int, step: int) -> Iterator[Json]:
    """Rolled out every day. The pods' samples are `step` apart, which fills every step that is asked for."""
    yield from autoscaler(pods, range(START, START + days * DAY + 1, SCRAPE))
    for day in range(days):
        times = range(START + day * DAY, START + (day + 1) * DAY, step)
        load = {time: demand(time, pods) for time in times}
        replica_set = f"web-{day:05}"
        owner = {"replicaset": replica_set, "owner_kind": "Deployment", "owner_name": "web"}
        yield series("kube_replicaset_owner", owner, times, 1)
        for slot in range(2 * pods):
            for is_needed, run in groupby(times, lambda time: load[time] > slot):  # noqa: B023 It is used at once.
                life = list(run)
                if is_needed:
                    shares = [load[time] / math.ceil(load[time]) for time in life]
                    yield from pod(f"{replica_set}-{slot}x{life[0]}", replica_set, life, shares, step)


@contextmanager
def store(all_series: Iterator[Json]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = ["victoria-metrics", "-retentionPeriod=100y", f"-httpListenAddr={address}"]
    url = f"http://{address}"
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server,
    ):
        try:
            eventually(lambda: memgap.fetch(f"{url}/health")[0] == 200)
            lines = (json.dumps(each).encode() + b"\n" for each in all_series)
            memgap.direct.open(urllib.request.Request(f"{url}/api/v1/import", lines)).close()
            memgap.fetch(f"{url}/internal/force_flush", timeout=300)
            yield url
        finally:
            server.kill()


def compared(url: str, pods: int, days: int, *flags: str) -> str:
    def check(report: Json) -> None:
        entry = report["hpas"][0]
        assert len(entry["events"]) > 20 * days and not entry["gaps"]
        assert abs(entry["replay"]["meanReplicas"] / pods - 1) < 0.1, entry["replay"]["meanReplicas"]

    since, until = (datetime.fromtimestamp(time, UTC).isoformat() for time in (START, START + days * DAY))
    arguments = ["history", "web", "--prometheus", url, "--since", since, "--until", until, *flags]
    now, release = cost.of_both(arguments, check)
    return f"{days} days of {pods} pods{' with a what-if' if flags else ''}: {now.beside(release)}"


def measure() -> Iterator[str]:
    with store(workload(pods=20, days=14, step=60)) as url:
        yield compared(url, 20, 14)
        yield compared(url, 20, 14, "--target", "60%")
    for pods, days, step in [(200, 14, 60), (20, 140, 300)]:
        with store(workload(pods, days, step)) as url:
            yield compared(url, pods, days)
