"""The rules, the release's rules and the Overview's queries, timed by one real Prometheus at a large cluster's size.

The series are copies, under other names, of what a Prometheus with the rules stores for the demo node's lean set,
and of three HPAs in the recorded history. MEMGAP_RULES_CONTAINERS chooses another size than 150,000 containers.
"""

import functools
import json
import os
import random
import re
import struct
import tempfile
import time
import urllib.parse
import urllib.request
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from statistics import median
from typing import Any

import yaml

import baseline
from common import COARSE_RATIO, RATIO
from harness import grafana, memgap, prometheus
from harness.deploy import OVERVIEW_RULES, RULES
from harness.lab import eventually

CONTAINERS = int(os.environ.get("MEMGAP_RULES_CONTAINERS", "150000"))
NODES = CONTAINERS // 30
NAMESPACES = CONTAINERS // 100
STEP = 60
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
# The range with which it opens.
OVERVIEW_SECONDS = 3 * 3600
# How far back an instant's selector looks.
LOOKBACK = 5 * STEP
SELECTOR = re.compile(r"([\w:]*memgap_[\w:]+)(?:\{[^}]*\})?(?:\[(\w+)\])?(?: offset (\w+))?")
PASSES = 3
SLOWEST_SHOWN = 5
Series = list[tuple[dict[str, str], float]]


@dataclass(frozen=True)
class Query:
    """With a `step`, it is a graph's."""

    name: str
    text: str
    step: int = 0


def rule_queries(rules: str) -> dict[Query, float]:
    """With how often each runs in a minute, if Prometheus's own interval is a minute."""
    return {
        Query(rule.get("alert") or rule["record"], rule["expr"]): 60 / seconds_in(group.get("interval", "1m"))
        for group in yaml.safe_load(rules)["groups"]
        for rule in group["rules"]
    }


def overview_queries() -> Iterator[Query]:
    dashboard = grafana.DASHBOARDS["overview"]
    for panel in dashboard["panels"]:
        step = OVERVIEW_SECONDS // panel["maxDataPoints"] if panel["type"] == "timeseries" else 0
        for target in panel["targets"]:
            text = grafana.fill(target["expr"], dashboard, view_rules="loaded", overview_rules="loaded")
            yield Query(panel["title"], text, step)


def seconds_in(duration: str) -> int:
    return sum(int(amount) * SECONDS[unit] for amount, unit in re.findall(r"(\d+)(\w)", duration))


def ages_read(queries: set[Query]) -> dict[str, tuple[int, ...]]:
    """By the series' name, the age of each sample that some query reads, the oldest first."""
    ages: dict[str, set[int]] = defaultdict(set)
    for query in queries:
        for name, length, offset in SELECTOR.findall(query.text):
            # With the rules loaded, a graph reads only what they record.
            span = OVERVIEW_SECONDS if query.step and ":" in name else seconds_in(length) or LOOKBACK
            step = 5 * STEP if name == COARSE_RATIO else STEP
            ages[name].update(range(seconds_in(offset), seconds_in(offset) + span, step))
    return {name: tuple(sorted(each, reverse=True)) for name, each in ages.items()}


def series_of_the_demo(folder: Path, rule_files: list[str]) -> Series:
    groups = [group for text in rule_files for group in yaml.safe_load(text)["groups"]]
    # One group, so that no rule runs too seldom to wait for, or before one that it reads.
    steps = [rule for group in groups for rule in group["rules"] if "record" in rule]
    (folder / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "all", "rules": steps}]}))
    with memgap.serving("serve", "--demo", "--metrics.lean") as exporter:
        job = {"job_name": "memgap", "static_configs": [{"targets": [exporter.url.removeprefix("http://")]}]}
        with prometheus.running(folder, {"scrape_configs": [job], "rule_files": ["rules.yaml"]}) as server:
            eventually(lambda: server.query(f"count_over_time({RATIO}[1m]) >= 4"))
            return list(server.query('{__name__=~".*memgap_.*"}'))


def series_of_the_hpas(folder: Path) -> Series:
    with prometheus.with_recorded_history(folder) as server:
        return list(server.query('last_over_time({__name__=~"memgap_hpa_.*", workload=~"cart|catalog|feed"}[100y])'))


def varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    """A field of a protocol buffer."""
    return varint(number << 3 | 2) + varint(len(content)) + content


@functools.cache
def encoded_label(name: str, value: str) -> bytes:
    return field(1, field(1, name.encode()) + field(2, value.encode()))


def encoded_samples(value: float, times: list[int], varies: bool) -> bytes:
    """Values that vary take Prometheus longer to decode."""
    values = (value * random.uniform(0.99, 1.01) if varies else value for _ in times)
    pairs = zip(values, times, strict=True)
    return b"".join(field(2, b"\x09" + struct.pack("<d", each) + b"\x10" + varint(1000 * at)) for each, at in pairs)


def remote_write(server: Any, message: bytes) -> None:
    # Snappy's format, with all of the message as one literal.
    body = varint(len(message)) + b"\xfc" + struct.pack("<I", len(message) - 1) + message
    headers = {"Content-Encoding": "snappy", "Content-Type": "application/x-protobuf"}
    memgap.direct.open(urllib.request.Request(f"{server.url}/api/v1/write", body, headers)).close()


def encoded_copies(labels: dict[str, str], count: int) -> set[bytes]:
    """A node's series, and a workload's, come out once however many copies share them."""
    found = set()
    for copy in range(count):
        names = {"pod": f"{labels.get('pod')}-{copy}", "namespace": f"{labels.get('namespace')}-{copy % NAMESPACES}"}
        if "node" in labels:
            names["node"] = names["instance"] = f"node-{copy % NODES}"
        found.add(b"".join(encoded_label(key, names.get(key, text)) for key, text in sorted(labels.items())))
    return found


def store(server: Any, originals: Series, ages: dict[str, tuple[int, ...]], end: int) -> int:
    """Writes only the samples that are read, and returns the number of series."""
    containers = sum(labels["__name__"] == "memgap_container_rss_bytes" for labels, _ in originals)
    written = 0
    for labels, value in originals:
        name = labels["__name__"]
        if name in ages:
            varies = ":" in name and not name.startswith("cluster:")
            samples = encoded_samples(value, [end - age for age in ages[name]], varies)
            for batch in batched(encoded_copies(labels, -(-CONTAINERS // containers)), 5000):
                remote_write(server, b"".join(field(1, each + samples) for each in batch))
                written += len(batch)
    return written


def seconds_for(url: str, query: Query, end: int) -> float:
    """By Prometheus's own clock."""
    route = "query_range" if query.step else "query"
    window = {"start": end - OVERVIEW_SECONDS, "end": end, "step": query.step} if query.step else {"time": end}
    parameters = urllib.parse.urlencode({"query": query.text, "stats": "all"} | window)
    reply = json.loads(memgap.fetch(f"{url}/api/v1/{route}?{parameters}", timeout=300)[1])
    if reply["status"] != "success":
        raise RuntimeError(f"Prometheus could not answer {query.name}: {reply['error']}")
    return float(reply["data"]["stats"]["timings"]["execTotalTime"])


def one_pass(url: str, queries: set[Query], end: int) -> dict[Query, float]:
    """In a new order each time, or Prometheus's garbage collector would meet the same queries in every pass."""
    return {query: seconds_for(url, query, end) for query in random.sample(list(queries), len(queries))}


def total(queries: Iterable[Query], passes: list[dict[Query, float]]) -> float:
    return median(sum(each[query] for query in queries) for each in passes)


def in_a_minute(runs: dict[Query, float], passes: list[dict[Query, float]]) -> float:
    return median(sum(each[query] * count for query, count in runs.items()) for each in passes)


def described(what: str, queries: Collection[Query], passes: list[dict[Query, float]]) -> Iterator[str]:
    """The best try is what a query itself costs. The others can share the cores with a garbage collection."""
    yield f"{len(queries)} {what} take {total(queries, passes):.1f} s in all"
    for name, pick in (("best", min), ("worst", max)):
        times = sorted(((pick(each[query] for each in passes), query.name) for query in queries), reverse=True)
        slowest = ", ".join(f"{query} {seconds:.2f} s" for seconds, query in times[:SLOWEST_SHOWN])
        yield f"  the slowest by its {name} try: {slowest}"


def measure() -> Iterator[str]:
    files = [RULES.read_text(), baseline.file("deploy/prometheus/rules.yaml"), OVERVIEW_RULES.read_text()]
    default, released, optional = map(rule_queries, files)
    sets: dict[str, Collection[Query]] = {
        "default rules": default,
        f"rules of {baseline.VERSION}": released,
        "optional rules of the Overview": optional,
        "queries of the Overview, with those rules,": list(overview_queries()),
    }
    # A rule that has not changed is tried once in a pass, and counts on both sides.
    queries = {query for each in sets.values() for query in each}
    with tempfile.TemporaryDirectory() as demo, tempfile.TemporaryDirectory() as hpas:
        originals = series_of_the_demo(Path(demo), files) + series_of_the_hpas(Path(hpas))
    # With blocks this long, Prometheus takes old samples in any order, and compacts nothing during the passes.
    flags = ["--web.enable-remote-write-receiver", "--storage.tsdb.min-block-duration=3d"]
    with tempfile.TemporaryDirectory() as folder, prometheus.running(Path(folder), {}, flags=flags) as server:
        end = int(time.time())
        written = store(server, originals, ages_read(queries), end)
        counted = server.get("query", query="count(memgap_container_rss_bytes)", time=end)["result"]
        yield f"{written:,} series of {int(counted[0]['value'][1]):,} containers"
        passes = [one_pass(server.url, queries, end) for _ in range(PASSES)]
    for what, each in sets.items():
        yield from described(what, each, passes)
    for what, cost in (("one after another", total), ("in each minute, at their groups' intervals", in_a_minute)):
        yield f"the default rules, {what}: {baseline.beside(cost(default, passes), cost(released, passes), 's')}"
