"""What one run of a command costs, with today's binary and with the release's."""

import json
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import sleep

import baseline
from common import Json
from harness import memgap

ROUNDS = 3


@dataclass
class Cost:
    cpu_seconds: float
    peak_mebibytes: float

    def beside(self, release: "Cost") -> str:
        cpu = baseline.beside(self.cpu_seconds, release.cpu_seconds, "s of CPU", digits=2)
        return f"{cpu}, {baseline.beside(self.peak_mebibytes, release.peak_mebibytes, 'MiB')}"


def run(binary: Path, arguments: list[str]) -> tuple[Json, Cost]:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile("w+") as warnings:
        command = [str(binary), *arguments, "-o", "json"]
        process = subprocess.Popen(command, stdout=output, stderr=warnings, env={"HOME": "/nonexistent"})
        status = Path(f"/proc/{process.pid}/status")
        peak = 0
        # A child's own figure for its peak starts at this process's size.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status.read_text()))])
            sleep(0.005)
        output.seek(0)
        warnings.seek(0)
        assert ended[1] == 0, warnings.read()
        return json.load(output), Cost(ended[2].ru_utime + ended[2].ru_stime, peak / 1024)


def of_both(arguments: list[str], check: Callable[[Json], None]) -> tuple[Cost, Cost]:
    """Today's and the release's, each the median of runs that take turns. `check` sees that both did the work."""
    costs: tuple[list[Cost], list[Cost]] = [], []
    for _ in range(ROUNDS):
        for binary, own in zip((memgap.binary(), baseline.binary()), costs, strict=True):
            report, cost = run(binary, arguments)
            check(report)
            own.append(cost)
    return median(costs[0]), median(costs[1])


def median(costs: list[Cost]) -> Cost:
    seconds = statistics.median(each.cpu_seconds for each in costs)
    return Cost(seconds, statistics.median(each.peak_mebibytes for each in costs))
