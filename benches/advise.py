"""`memgap advise` against a real Prometheus: its cost for a large cluster, and its advice on real usage."""

import csv
import gzip
import json
import math
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import baseline
import cost
from common import Json
from harness import memgap, prometheus
from harness.lab import PROMTOOL, run

MIB = 1 << 20
DAY = 86_400
START = 1_767_225_600
# The traces' own interval.
STEP = 300
STEPS_IN_A_DAY = DAY // STEP
Samples = tuple[str, dict[str, str], Iterable[tuple[int, float]]]


def stamp(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat()


@contextmanager
def serving(all_series: Iterable[Samples]) -> Iterator[Any]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with (folder / "samples").open("w") as file:
            for metric, labels, samples in all_series:
                series = metric + "{" + ",".join(f'{key}="{value}"' for key, value in labels.items()) + "}"
                file.writelines(f"{series} {value:.0f} {time}\n" for time, value in samples)
            file.write("# EOF\n")
        blocks = ["tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h"]
        run(PROMTOOL, *blocks, "samples", "data", cwd=folder)
        (folder / "samples").unlink()
        with prometheus.running(folder, {}, flags=["--storage.tsdb.retention.time=100y"]) as server:
            yield server


def constant(value: float, days: int, step: int = 6 * 3600) -> list[tuple[int, float]]:
    return [(time, value) for time in range(START, START + days * DAY + 1, step)]


def pod_objects(namespace: str, name: str, pod: str, days: int) -> Iterator[Samples]:
    owner = {"owner_kind": "StatefulSet", "owner_name": name, "owner_is_controller": "true"}
    yield "kube_pod_owner", {"namespace": namespace, "pod": pod} | owner, constant(1, days)


def arguments(server: Any, days: int, *flags: str) -> list[str]:
    window = ["--since", stamp(START), "--until", stamp(START + days * DAY)]
    return ["advise", "-A", "--prometheus", server.url, *window, *flags]


def read_traces(path: str) -> dict[str, list[float]]:
    """The file has no unit. One of its percentage points is taken for 100Mi."""
    jobs = defaultdict(list)
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file):
            jobs[f"job-{row['job']}"].append(float(row["memory"]) * 100 * MIB)
    return jobs


def judge(settings: dict[str, tuple[float, float]], later: dict[str, list[float]]) -> tuple[float, float, float, int]:
    """The totals of requests and of limits, the share of time above the request, and the job-days over the limit."""
    above = sum(value > settings[job][0] for job, values in later.items() for value in values)
    days_over = sum(
        max(values[start : start + STEPS_IN_A_DAY]) > settings[job][1]
        for job, values in later.items()
        for start in range(0, len(values), STEPS_IN_A_DAY)
    )
    requests, limits = map(sum, zip(*settings.values(), strict=True))
    return requests, limits, above / sum(map(len, later.values())), days_over


def trace_series(jobs: dict[str, list[float]], today: dict[str, float]) -> Iterator[Samples]:
    for job, values in jobs.items():
        pod = {"namespace": "traces", "pod": f"{job}-0"}
        labels = pod | {"container": "app"}
        samples = [(START + STEP * (index + 1), value) for index, value in enumerate(values)]
        yield "container_memory_working_set_bytes", labels, samples
        yield from pod_objects("traces", job, f"{job}-0", days=10)
        for kind in ("requests", "limits"):
            yield f"kube_pod_container_resource_{kind}", labels | {"resource": "memory"}, constant(today[job], days=10)
        # The traces have neither starts nor kills, without which no limit is tightened.
        yield "kube_pod_start_time", pod, constant(START + STEP, days=10)
        yield "kube_pod_container_status_restarts_total", labels, constant(0, days=10)


def trace_manifests(today: dict[str, float]) -> Json:
    def stateful_set(job: str) -> Json:
        amounts = {"memory": str(round(today[job]))}
        container = {"name": "app", "resources": {"requests": amounts, "limits": amounts}}
        spec = {"template": {"spec": {"containers": [container]}}}
        return {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": job}, "spec": spec}

    return {"apiVersion": "v1", "kind": "List", "items": [stateful_set(job) for job in today]}


def on_traces(path: str, times_the_peak: int) -> Iterator[str]:
    """Seven days in and the next three out, beside KRR's rule: request = limit = 1.15 times the peak."""
    jobs = read_traces(path)
    week = 7 * STEPS_IN_A_DAY
    # Generous settings, so that a job that gets no advice counts against it.
    today = {job: times_the_peak * max(values[:week]) for job, values in jobs.items()}
    later = {job: values[week:] for job, values in jobs.items()}
    theirs = judge({job: (max(1.15 * max(values[:week]), 100 * MIB),) * 2 for job, values in jobs.items()}, later)
    yield f"{len(jobs)} jobs at {times_the_peak} times the peak. KRR: {theirs[2]:.2%} above, {theirs[3]} job-days over"
    with serving(trace_series(jobs, today)) as server, tempfile.NamedTemporaryFile("w") as manifests:
        json.dump(trace_manifests(today), manifests)
        manifests.flush()
        for rule in ("raise", "tighten"):
            report, _ = cost.run(memgap.binary(), arguments(server, 7, "--limits", rule, "-f", manifests.name))
            containers = {each["workload"]: each["containers"][0] for each in report["workloads"]}
            ours = {job: (each["advisedRequestBytes"], each["advisedLimitBytes"]) for job, each in containers.items()}
            requests, limits, above, over = judge(ours, later)
            leaks = sum(each["leakBytesPerDay"] is not None for each in containers.values())
            yield (
                f"--limits {rule}: requests {requests / theirs[0]:.3f} of KRR's, exceeded {above:.2%} of the time; "
                f"limits {limits / theirs[1]:.3f} of KRR's, {over} job-days over them; {leaks} called a leak"
            )


def cluster(workloads: int, namespaces: int, pods: int, days: int) -> Iterator[Samples]:
    """Every tenth workload has a memory HPA. Scrapes are 10 minutes apart, which fills every step that is asked for."""
    times = range(START, START + days * DAY + 1, 2 * STEP)
    for number in range(workloads):
        namespace, name = f"team-{number // 10 % namespaces}", f"app-{number}"
        base = (100 + number % 37 * 20) * MIB
        usage = [(time, base * (1 + 0.3 * math.sin(time / DAY * math.tau + number))) for time in times]
        # The series of an HPA's pods are read more often than those of others.
        step = 2 * STEP if number % 10 == 0 else 6 * 3600
        for pod in (f"{name}-{index}" for index in range(pods)):
            labels = {"namespace": namespace, "pod": pod, "container": "app"}
            for metric, share in [("working_set_bytes", 1), ("rss", 0.8), ("cache", 0.25)]:
                yield f"container_memory_{metric}", labels, ((time, value * share) for time, value in usage)
            yield from pod_objects(namespace, name, pod, days)
            for kind, factor in [("requests", 2), ("limits", 4)]:
                setting = constant(base * factor, days, step)
                yield f"kube_pod_container_resource_{kind}", labels | {"resource": "memory"}, setting
            if number % 10 == 0:
                ready = {"namespace": namespace, "pod": pod, "condition": "true"}
                yield "kube_pod_status_ready", ready, constant(1, days, step)
                yield "container_cpu_usage_seconds_total", labels, ((time, (time - START) / 10) for time in times)
        if number % 10 == 0:
            yield from hpa_objects(namespace, name, pods, days)


def hpa_objects(namespace: str, name: str, pods: int, days: int) -> Iterator[Samples]:
    memory = {"metric_name": "memory", "metric_target_type": "utilization"}
    for metric, labels, value in [
        ("info", {"scaletargetref_kind": "StatefulSet", "scaletargetref_name": name}, 1),
        ("spec_min_replicas", {}, 1),
        ("spec_max_replicas", {}, 10),
        ("spec_target_metric", memory, 70),
        ("status_target_metric", memory, 50),
        ("status_current_replicas", {}, pods),
        ("status_desired_replicas", {}, pods),
    ]:
        identity = {"namespace": namespace, "horizontalpodautoscaler": name}
        yield f"kube_horizontalpodautoscaler_{metric}", identity | labels, constant(value, days, 2 * STEP)
    yield "kube_statefulset_replicas", {"namespace": namespace, "statefulset": name}, constant(pods, days, 2 * STEP)


def cron_jobs(count: int, days: int) -> Iterator[Samples]:
    """Each starts a pod every minute, which two scrapes catch."""
    for number in range(count):
        for start in range(START, START + days * DAY, 60):
            job = f"job-{number}-{start // 60}"
            pod = {"namespace": "jobs", "pod": f"{job}-a"}
            app = pod | {"container": "app"}
            for metric, labels, value in [
                (
                    "kube_job_owner",
                    {"namespace": "jobs", "job_name": job, "owner_kind": "CronJob", "owner_name": f"job-{number}"},
                    1,
                ),
                ("kube_pod_owner", pod | {"owner_kind": "Job", "owner_name": job}, 1),
                ("kube_pod_container_resource_requests", app | {"resource": "memory"}, 512 * MIB),
                ("kube_pod_container_resource_limits", app | {"resource": "memory"}, 1024 * MIB),
                ("container_memory_working_set_bytes", app, 120 * MIB),
                ("container_memory_rss", app, 100 * MIB),
            ]:
                yield metric, labels, [(start + 10, value), (start + 40, value)]


def with_many_pods(count: int, days: int) -> str:
    def check(report: Json) -> None:
        assert len(report["workloads"]) == count

    with serving(cron_jobs(count, days)) as server:
        now, release = cost.of_both(arguments(server, days), check)
    return f"{count * days * DAY // 60} pods of CronJobs over {days} days: {now.beside(release)}"


def queries(server: Any, binary: Path, days: int) -> int:
    def so_far() -> int:
        samples = memgap.scrape(server.url).find("prometheus_http_requests_total")
        return int(sum(each.value for each in samples if each.labels["handler"].startswith("/api/v1/query")))

    before = so_far()
    cost.run(binary, arguments(server, days))
    return so_far() - before


def at_scale(workloads: int, namespaces: int, pods: int, days: int) -> str:
    def check(report: Json) -> None:
        assert len(report["workloads"]) == workloads
        assert sum(each["backtest"]["replayed"] for each in report["workloads"]) == workloads // 10

    with serving(cluster(workloads, namespaces, pods, days)) as server:
        now, release = cost.of_both(arguments(server, days), check)
        asked, asked_before = (queries(server, binary, days) for binary in (memgap.binary(), baseline.binary()))
    shape = f"{workloads} workloads of {pods} pods in {namespaces} namespaces over {days} days"
    return f"{shape}: {now.beside(release)}, {baseline.beside(asked, asked_before, 'queries', digits=0)}"


def measure() -> Iterator[str]:
    """MEMGAP_TRACES is the path of the traces, which are not in the repository."""
    if "MEMGAP_TRACES" in os.environ:
        for times_the_peak in (2, 4):
            yield from on_traces(os.environ["MEMGAP_TRACES"], times_the_peak)
    else:
        yield "traces: skipped, since MEMGAP_TRACES is not set"
    yield at_scale(workloads=1000, namespaces=10, pods=3, days=14)
    yield at_scale(workloads=1000, namespaces=1, pods=3, days=14)
    yield at_scale(workloads=10, namespaces=1, pods=3, days=14)
    yield at_scale(workloads=10, namespaces=1, pods=30, days=14)
    yield with_many_pods(count=2, days=14)
