"""What the benchmarks share: clocks, and pods of a real size."""

import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Json = dict[str, Any]
# The recorded series that the alerts on leaks read.
RATIO = "cgroup:memgap_unreclaimable_limit:ratio"
COARSE_RATIO = "cgroup:memgap_unreclaimable_limit:max_ratio5m"
# What Prometheus sends.
SCRAPE_HEADERS = {"Accept": "application/openmetrics-text;version=1.0.0", "Accept-Encoding": "gzip"}


def median_seconds(*actions: Callable[[], object], rounds: int) -> list[float]:
    """Runs the actions in turn, so that whatever else the machine does falls on all alike."""

    def timed(action: Callable[[], object]) -> float:
        started = time.perf_counter()
        action()
        return time.perf_counter() - started

    times = [[timed(action) for action in actions] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def cpu_seconds(pid: int) -> float:
    """Of all the process's threads, those that have ended too. The clock's id is Linux's for a process."""
    return time.clock_gettime((~pid << 3) | 2)


def compiled(program: str, folder: Path) -> Path:
    """A static binary of a C file that is beside this one."""
    source = Path(__file__).with_name(f"{program}.c")
    subprocess.run(["gcc", "-O2", "-static", "-o", folder / program, source], check=True)
    return folder / program


def read_calls(pid: int) -> int:
    return int(Path(f"/proc/{pid}/io").read_text().split("syscr:")[1].split()[0])


def real_sized_pod(app: str) -> Json:
    """With what a service's pod usually carries. The API server adds defaults and managed fields."""
    probe = {"httpGet": {"path": "/healthz", "port": 8080}}
    container = {
        "name": "app",
        "image": f"registry.test/shop/{app}@sha256:{'5' * 64}",
        "args": [f"--option-{number}=value" for number in range(8)],
        "env": [{"name": f"SETTING_{number}", "value": "https://service.shop.svc:8443/v1"} for number in range(25)],
        "ports": [{"name": "http", "containerPort": 8080}],
        "resources": {"requests": {"memory": "64Mi", "cpu": "10m"}, "limits": {"memory": "128Mi"}},
        "livenessProbe": probe,
        "readinessProbe": probe,
        "volumeMounts": [{"name": f"config-{number}", "mountPath": f"/etc/app/{number}"} for number in range(4)],
    }
    labels = {f"app.kubernetes.io/{key}": app for key in ("name", "instance", "component", "part-of", "version")}
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": f"{app}-7d9c5b", "uid": "1", "controller": True}
    volumes = [{"name": f"config-{number}", "configMap": {"name": f"config-{number}"}} for number in range(4)]
    kinds = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
    since = "2026-01-01T00:00:00Z"
    conditions = [{"type": kind, "status": "True", "lastTransitionTime": since} for kind in kinds]
    return {
        "metadata": {
            "labels": labels | {"app": app, "pod-template-hash": "7d9c5b"},
            "annotations": {f"checksum/config-{number}": "c" * 64 for number in range(4)},
            "ownerReferences": [owner],
        },
        "spec": {"containers": [container], "volumes": volumes},
        "status": {"phase": "Running", "startTime": since, "conditions": conditions},
    }
