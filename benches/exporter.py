"""`serve` against a real API server, with a real container's cgroup files copied for each pod."""

import json
import socket
import statistics
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import baseline
from baseline import beside
from common import SCRAPE_HEADERS, cpu_seconds, read_calls, real_sized_pod
from harness import lab, memgap
from harness.api import Api, in_parallel
from harness.made_up_node import MadeUpNode

SIZES = (125, 1250)
IDLE_SECONDS = 30
SCRAPES = 100
# It has a benchmark of its own.
RECORDER_OFF = ("--sample.interval", "0")


def scrape(url: str) -> bytes:
    with memgap.direct.open(urllib.request.Request(f"{url}/metrics", headers=SCRAPE_HEADERS)) as reply:
        body: bytes = reply.read()
    return body


def populate(api: Api, folder: Path, containers: int) -> MadeUpNode:
    """One container for each pod, which costs the most."""
    node = MadeUpNode(api, f"node-{containers}", folder)
    in_parallel(
        lambda n: node.add(f"service-{n // 5}-7d9c5b-{n:05}", real_sized_pod(f"service-{n // 5}")), range(containers)
    )
    return node


@contextmanager
def made_up_nodes() -> Iterator[tuple[lab.Lab, list[MadeUpNode]]]:
    """One of each size."""
    flags = {"LAB_CONTROLLER_FLAGS": "--controllers=serviceaccount"}
    with lab.started("bench", "control-plane", **flags) as cluster, tempfile.TemporaryDirectory() as folder:
        yield cluster, [populate(Api(cluster), Path(folder), size) for size in SIZES]


def scrape_cpu_ms(exporter: memgap.Exporter) -> float:
    before = cpu_seconds(exporter.process.pid)
    scrape(exporter.url)
    return (cpu_seconds(exporter.process.pid) - before) * 1000


def peaks(exporters: list[memgap.Exporter]) -> str:
    now, then = (exporter.resident_kib("VmHWM") / 1024 for exporter in exporters)
    return beside(now, then, "MiB")


def load_test(exporter: memgap.Exporter) -> None:
    """Idle connections and slow readers, and then a hundred scrapers at once, several times over."""
    host, port = exporter.url.removeprefix("http://").split(":")
    with ExitStack() as held:
        for number in range(400):
            client = held.enter_context(socket.create_connection((host, int(port))))
            if number % 100 == 99:
                client.sendall(b"GET /metrics HTTP/1.1\r\nhost: bench\r\n\r\n")
        in_parallel(lambda _: memgap.fetch(f"{exporter.url}/metrics"), range(1000), threads=100)


def one_node(cluster: lab.Lab, node: MadeUpNode, size: int) -> Iterator[str]:
    with ExitStack() as stack:
        watches_before, _ = cluster.api_load()
        exporters = [
            stack.enter_context(memgap.serving("serve", *node.flags(), *RECORDER_OFF, program=program))
            for program in (memgap.binary(), baseline.binary())
        ]
        for exporter in exporters:
            exporter.wait_until_ready()
            assert len(exporter.scrape().find("memgap_container_rss_bytes")) == size

        watches, requests = cluster.api_load()
        turns = [[scrape_cpu_ms(exporter) for exporter in exporters] for _ in range(SCRAPES)]
        now, then = map(statistics.median, zip(*turns, strict=True))
        yield f"CPU for a scrape of {size} containers: {beside(now, then, 'ms')}"
        watches_each, requests_made = (watches - watches_before) / len(exporters), cluster.api_load()[1] - requests
        yield f"each has {watches_each:g} watches, and the scrapes made {requests_made:g} requests"

        pid = exporters[0].process.pid
        cpu, reads = cpu_seconds(pid), read_calls(pid)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(pid) - cpu) / IDLE_SECONDS
        yield f"idle for {IDLE_SECONDS} s: {share:.4%} of a core, and {read_calls(pid) - reads} reads of files"

        cluster.expire_watches()
        for exporter in exporters:
            exporter.wait_until_listed_again()
            scrape(exporter.url)
        now, then = (exporter.resident_kib("RssFile") / 1024 for exporter in exporters)
        yield f"peak after a relist: {peaks(exporters)}, of which program text is {beside(now, then, 'MiB')}"
        for exporter in exporters:
            load_test(exporter)
        yield f"peak in the load test: {peaks(exporters)}"


def measure() -> Iterator[str]:
    with made_up_nodes() as (cluster, nodes):
        pod = Api(cluster).call("GET", f"{nodes[0].pods}?limit=1")["items"][0]
        yield f"one pod is {len(json.dumps(pod))} bytes of JSON"
        for size, node in zip(SIZES, nodes, strict=True):
            yield from one_node(cluster, node, size)
