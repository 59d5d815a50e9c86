"""What the commands must say of the lab's workloads, from a Prometheus that scrapes nothing but memgap's exporters."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from harness.lab import eventually
from harness.prometheus import Prometheus

MIB = 1 << 20


def check_answers(program: list[str | Path], server: Prometheus, hpa_status: dict[str, Any]) -> None:
    """`hpa_status` is the real controller's, of the HPA catalog."""

    def ask(*command: str) -> Any:
        line = [*program, *command, "-n", "shop", "--prometheus", server.url, "-o", "json"]
        # With no kubeconfig, so that no object can make up for a series.
        environment = {"PATH": os.environ["PATH"], "HOME": "/nonexistent"}
        done = subprocess.run(line, capture_output=True, text=True, env=environment)
        assert done.returncode == 0 and "Prometheus has no" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    assert not server.query('{__name__=~"kube_.*|container_memory_.*"}')
    eventually(lambda: server.query("count_over_time(memgap_hpa_metric_value[1h]) >= 30"), 240, every=3)
    replicas = hpa_status["currentReplicas"]

    [history] = ask("history", "catalog", "--since", "10m")["hpas"]
    assert (history["workloadKind"], history["behaviorFrom"]) == ("Deployment", "series")
    assert [step["replicas"] for step in history["replay"]["steps"]][-1] == replicas
    [memory] = history["replay"]["containers"]
    assert memory["container"] == "app" and memory["peakWorkingSetBytes"] > 140 * MIB

    advice = {each["workload"]: each for each in ask("advise", "--since", "10m")["workloads"]}
    [app] = advice["catalog"]["containers"]
    assert (app["requestBytes"], app["limitBytes"]) == (128 * MIB, 256 * MIB)
    assert advice["catalog"]["hpa"]["name"] == "catalog" and advice["skewed"]["workloadKind"] == "StatefulSet"

    assert "oom-once" in {kill["pod"] for kill in ask("oom")["ooms"]}
