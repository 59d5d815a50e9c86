"""`serve` on the lab's real node. Its processor is emulated, so only the ratios mean anything."""

import http.client
import ssl
import statistics
import time
from collections.abc import Iterator
from functools import partial

import in_the_guest
import recorder
from baseline import beside
from common import SCRAPE_HEADERS, median_seconds
from exporter import RECORDER_OFF, scrape
from harness import deploy, guest, lab, memgap
from in_the_guest import RELEASED, TODAYS

CONTAINERS = 250
ROUNDS = 20
# The files that a scrape reads, as `strace -e openat` shows them.
GROUP_FILES = ["stat", "current", "max", "peak", "events"]
CONTAINER_FILES = ["stat", "current", "swap.current", "peak", "pressure", "events"]


def against_the_kubelet(node: lab.Lab) -> Iterator[str]:
    tls = ssl.create_default_context()
    # The kubelet's certificate is self-signed.
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    tls.load_cert_chain(node.state / "admin.crt", node.state / "admin.key")
    # Kept open, so that the kubelet's time has no handshake in it.
    kubelet = http.client.HTTPSConnection(guest.ADDRESS, 10250, context=tls)

    def cadvisor() -> None:
        kubelet.request("GET", "/metrics/cadvisor", headers=SCRAPE_HEADERS)
        reply = kubelet.getresponse()
        assert reply.status == 200 and reply.read()

    url = deploy.exporter_url(node)
    containers = len(memgap.scrape(url).find("memgap_container_rss_bytes"))
    actions = (cadvisor, partial(scrape, url), partial(memgap.fetch, f"{url}/healthz"))
    theirs, ours, empty = (seconds * 1000 for seconds in median_seconds(*actions, rounds=100))
    yield f"{containers} containers: kubelet {theirs:.0f} ms, memgap {ours:.1f} ms: {theirs / ours:.0f} times"
    reading = statistics.median(memgap.scrape(url).value("memgap_scrape_duration_seconds") for _ in range(50))
    yield f"of memgap's time, {reading * 1000:.1f} ms is reading, and an empty request takes {empty:.1f} ms"
    _, own = max((pod, each) for (pod, _), each in deploy.kubelet_figures(node, "memgap").items() if "hpa" not in pod)
    yield f"the kubelet gives the exporter a working set of {own['workingSetBytes'] / 2**20:.1f} MiB"


def against_a_bare_loop(node: lab.Lab) -> Iterator[str]:
    in_the_guest.install(node, "bare_loop")
    files = [f"{group}/memory.{file}" for group in ("kubepods", "kubepods/pod*") for file in GROUP_FILES]
    files += ["../memory.stat", *(f"kubepods/pod*/0*/memory.{file}" for file in CONTAINER_FILES)]

    def bare() -> float:
        return float(guest.shell(node, f"cd {guest.ROOT}; /tmp/bare_loop {ROUNDS} {' '.join(files)}"))

    def scrapes(exporter: in_the_guest.Exporter) -> float:
        before = exporter.cpu_seconds(node)
        for _ in range(ROUNDS):
            scrape(exporter.url)
        return (exporter.cpu_seconds(node) - before) / ROUNDS

    runs = [(bare(), scrapes(TODAYS), scrapes(RELEASED)) for _ in range(7)]
    floor, now, then = (statistics.median(column) * 1000 for column in zip(*runs, strict=True))
    yield f"CPU for a scrape of {CONTAINERS} containers: {beside(now, then, 'ms')}"
    yield f"the bare loop takes {floor:.0f} ms, and a scrape {beside(now / floor, then / floor, 'times that', 2)}"


def with_nested_cgroups(node: lab.Lab) -> Iterator[str]:
    [flat] = median_seconds(partial(scrape, guest.URL), rounds=3 * ROUNDS)
    guest.shell(node, f"cd {guest.container_cgroup(1)}; seq 3000 | xargs mkdir")
    let_the_kubelet_settle()
    [nested] = median_seconds(partial(scrape, guest.URL), rounds=3 * ROUNDS)
    yield f"a scrape takes {flat * 1000:.0f} ms, and {nested * 1000:.0f} ms once a container has nested 3,000 cgroups"


def let_the_kubelet_settle() -> None:
    """It looks at every new cgroup."""
    time.sleep(45)


def measure() -> Iterator[str]:
    with lab.started("v2", "v2", "systemd") as node:
        deploy.manifests(node)
        deploy.workloads(node)
        let_the_kubelet_settle()
        yield from against_the_kubelet(node)
        with in_the_guest.both_exporters(node, CONTAINERS, *RECORDER_OFF, descriptors=4096):
            let_the_kubelet_settle()
            yield from against_a_bare_loop(node)
            yield from with_nested_cgroups(node)
        yield from recorder.on_the_node(node)
