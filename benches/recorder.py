"""The flight recorder's budget, beside the release's: over copies of cgroups here, and over real ones on the node."""

import json
import shlex
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import baseline
import in_the_guest
from baseline import beside
from common import SCRAPE_HEADERS, compiled, cpu_seconds
from exporter import SIZES, made_up_nodes, scrape
from harness import guest, lab, memgap
from harness.made_up_node import MadeUpNode
from in_the_guest import RELEASED, TODAYS

# The recorder keeps 128 samples a second apart, and as many 30 s apart.
MOVING_SECONDS = 135
CLOCK_FACTOR = 30
TURNS = 3
TURN_SECONDS = 20
# An idle container is read in full once a minute, and that is part of the cost.
IDLE_SECONDS = 60
SCRAPES = 10
WGET_HEADERS = shlex.join(f"--header={name}: {value}" for name, value in SCRAPE_HEADERS.items())
# The kubelet looks at every cgroup, and thousands leave the emulated processor no time, so it is paused. Commands reach
# the node through it, so each measurement is one script.
WITHOUT_THE_KUBELET = """
now() { cut -d' ' -f1 /proc/uptime; }
rounds() { wget -qO- $1/metrics | sed -n 's/^memgap_sample_rounds_total.* //p'; }
cpu() { sed -n 's/^usage_usec //p' $1/cpu.stat; }
trap 'kill -CONT $(pidof kubelet)' EXIT
kill -STOP $(pidof kubelet)
sleep 10
"""
# Each line that it prints is rounds or microseconds of CPU, and the time.
MEASURE_IDLE = f"""{WITHOUT_THE_KUBELET}
echo $(rounds {TODAYS.url}) $(now)
echo $(cpu {TODAYS.cgroup}) $(now)
sleep {IDLE_SECONDS}
echo $(cpu {TODAYS.cgroup}) $(now)
for _ in $(seq {SCRAPES}); do wget -qO /dev/null {WGET_HEADERS} {TODAYS.url}/metrics; done
echo $(cpu {TODAYS.cgroup}) $(now)
echo $(rounds {TODAYS.url}) $(now)
"""
# They take turns, since the first to read a cgroup pays for the kernel's adding up. Prints microseconds of CPU.
MEASURE_MOVING = f"""{WITHOUT_THE_KUBELET}
for container in {guest.ROOT}/kubepods/pod*/0*; do
  sh -c "echo 0 >$container/cgroup.procs; exec /tmp/swing" {guest.DETACH}
done
turn() {{
  echo 1 >$2/cgroup.freeze; sleep 2
  before=$(cpu $1); sleep {TURN_SECONDS}; echo $(($(cpu $1) - before))
  echo 0 >$2/cgroup.freeze
}}
for _ in $(seq {TURNS}); do turn {TODAYS.cgroup} {RELEASED.cgroup}; turn {RELEASED.cgroup} {TODAYS.cgroup}; done
"""


def keep_moving(node: MadeUpNode) -> None:
    """Every container's usage changes each second, so that each round stores a sample for each."""
    usage_files = list(node.cgroups.glob("kubepods/pod*/*/memory.current"))
    started = time.monotonic()
    for second in range(MOVING_SECONDS):
        for file in usage_files:
            with file.open("r+") as usage:
                usage.write(f"{(400 + 6 * second) << 20}\n")
        time.sleep(max(0, started + second + 1 - time.monotonic()))


def traced_pid(exporter: memgap.Exporter) -> int:
    pid = exporter.process.pid
    return int(Path(f"/proc/{pid}/task/{pid}/children").read_text())


def peak_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def minutes_recorded(exporter: memgap.Exporter) -> float:
    reply = json.loads(memgap.fetch(f"{exporter.url}/api/v1/ooms")[1])
    return (datetime.fromisoformat(reply["time"]) - datetime.fromisoformat(reply["recordingSince"])).seconds / 60


def over_copies(cluster: lab.Lab, node: MadeUpNode, size: int, fast_clock: Path) -> Iterator[str]:
    with ExitStack() as stack:
        exporters = [
            stack.enter_context(memgap.serving("serve", *node.flags(), program=program, wrapper=wrapper))
            for wrapper in ((), (fast_clock, str(CLOCK_FACTOR)))
            for program in (memgap.binary(), baseline.binary())
        ]
        for exporter in exporters:
            exporter.wait_until_ready()
        plain, fast = exporters[:2], exporters[2:]
        pids = [each.process.pid for each in plain]
        before = [cpu_seconds(pid) for pid in pids]
        keep_moving(node)
        now, then = ((cpu_seconds(pid) - was) / MOVING_SECONDS * 1000 for pid, was in zip(pids, before, strict=True))
        yield f"CPU at {size} moving containers, over copies: {beside(now, then, 'millicores')}"

        cluster.expire_watches()
        for exporter in exporters:
            exporter.wait_until_listed_again()
            for _ in range(50):
                scrape(exporter.url)
        now, then = map(peak_mib, pids)
        yield f"peak at {size}, after {MOVING_SECONDS} s: {beside(now, then, 'MiB')}"
        now, then = (peak_mib(traced_pid(each)) for each in fast)
        yield f"peak at {size}, after {minutes_recorded(fast[0]):.0f} minutes by its clock: {beside(now, then, 'MiB')}"


def measure() -> Iterator[str]:
    with made_up_nodes() as (cluster, nodes), tempfile.TemporaryDirectory() as folder:
        fast_clock = compiled("fast_clock", Path(folder))
        for size, node in zip(SIZES, nodes, strict=True):
            yield from over_copies(cluster, node, size, fast_clock)


def moving_on_the_node(node: lab.Lab) -> Iterator[str]:
    in_the_guest.install(node, "swing")
    with in_the_guest.both_exporters(node, SIZES[0], descriptors=4096):
        turns = [int(line) / 1000 for line in guest.shell(node, MEASURE_MOVING).split()]
    now, then = (sum(turns[first::2]) / (TURNS * TURN_SECONDS) for first in (0, 1))
    yield f"CPU at {SIZES[0]} moving containers: {beside(now, then, 'millicores')}"


def idle_on_the_node(node: lab.Lab, size: int, descriptors: int) -> Iterator[str]:
    with guest.exporter_with_cgroups(node, size, descriptors=descriptors):
        lines = [map(float, line.split()) for line in guest.shell(node, MEASURE_IDLE).splitlines()]
        (first_round, first_at), (start, started), (rested, rested_at), (end, ended), (last_round, last_at) = lines
        idle = (rested - start) / (rested_at - started)
        busy = end - rested - idle * (ended - rested_at)
        per_second = (last_round - first_round) / (last_at - first_at)
        one_round, one_scrape = idle / per_second / 1000, busy / SCRAPES / 1000
        share = one_round / one_scrape
        yield f"CPU at {size} idle containers: a round {one_round:.1f} ms, a scrape {one_scrape:.0f} ms: {share:.1%}"

        last = memgap.scrape(guest.URL)
        sampled = len(last.find("memgap_container_kubelet_wss_recent_max_bytes"))
        errors = {each.labels["reason"]: each.value for each in last.find("memgap_scrape_errors_total")}
        used = len(guest.exporter_files(node).splitlines()) - 1
        yield f"{used} of {descriptors} descriptors, {sampled} containers served, and errors {errors}"


def on_the_node(node: lab.Lab) -> Iterator[str]:
    yield from moving_on_the_node(node)
    yield from idle_on_the_node(node, SIZES[0], descriptors=4096)
    yield from idle_on_the_node(node, SIZES[1], descriptors=1024)
