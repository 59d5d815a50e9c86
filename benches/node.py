"""`serve` on the lab's real node. Its processor is emulated, so only the ratios mean anything."""

import http.client
import json
import os
import ssl
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from common import SCRAPE_HEADERS, Json, median_seconds
from exporter import scrape
from harness import deploy, image, lab, memgap

NODE_ADDRESS = "10.96.0.2"
CONTAINERS = 250
ROOT = "/sys/fs/cgroup/bench"
URL = f"http://{NODE_ADDRESS}:10079"
# The files that a scrape reads, as `strace -e openat` shows them.
GROUP_FILES = ["stat", "current", "max", "events"]
CONTAINER_FILES = ["stat", "current", "swap.current", "peak", "pressure", "events"]

POPULATE = f"""
set -e
mkdir -p {ROOT}/kubepods; cd {ROOT}
echo +memory >cgroup.subtree_control; echo +memory >kubepods/cgroup.subtree_control
for n in $(seq {CONTAINERS}); do
  pod=kubepods/pod$(printf %032d $n); container=$pod/$(printf %064d $n)
  mkdir -p $container; echo +memory >$pod/cgroup.subtree_control
  sh -c "echo 0 >$container/cgroup.procs; exec sleep 9999" </dev/null >/dev/null 2>&1 &
done
mkdir -p exporter
sh -c 'echo 0 >exporter/cgroup.procs; exec /tmp/memgap serve -f /tmp/pods.json --web.listen-address :10079' \
  </dev/null >/dev/null 2>&1 &
"""
CLEAR = f"echo 1 >{ROOT}/cgroup.kill; sleep 10; find {ROOT} -depth -type d | xargs rmdir"


def pod(number: int) -> Json:
    resources = {"requests": {"memory": "64Mi"}, "limits": {"memory": "128Mi"}}
    status = {"name": "app", "containerID": f"containerd://{number:064}"}
    return {
        "kind": "Pod",
        "metadata": {"name": f"service-7d9c5b-{number:05}", "namespace": "bench", "uid": f"{number:032}"},
        "spec": {"nodeName": lab.NODE, "containers": [{"name": "app", "resources": resources}]},
        "status": {"phase": "Running", "containerStatuses": [status]},
    }


def copy_in(node: lab.Lab, name: str, content: bytes) -> None:
    command = [str(lab.REPO / "tests/lab/lab"), "node", "sh", "-c", f"cat >/tmp/{name}; chmod +x /tmp/{name}"]
    subprocess.run(command, input=content, env=os.environ | node.env, check=True)


def against_the_kubelet(node: lab.Lab) -> str:
    tls = ssl.create_default_context()
    # The kubelet's certificate is self-signed.
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    tls.load_cert_chain(node.state / "admin.crt", node.state / "admin.key")
    # Kept open, so that the kubelet's time has no handshake in it.
    kubelet = http.client.HTTPSConnection(NODE_ADDRESS, 10250, context=tls)

    def cadvisor() -> None:
        kubelet.request("GET", "/metrics/cadvisor", headers=SCRAPE_HEADERS)
        reply = kubelet.getresponse()
        assert reply.status == 200 and reply.read()

    url = deploy.exporter_url(node)
    containers = len(memgap.scrape(url).find("memgap_container_rss_bytes"))
    theirs, ours = median_seconds(cadvisor, partial(scrape, url), rounds=60)
    return f"{containers} containers: kubelet {theirs * 1000:.0f} ms, memgap {ours * 1000:.1f} ms, {theirs / ours:.0f}x"


@contextmanager
def populated(node: lab.Lab) -> Iterator[None]:
    with tempfile.TemporaryDirectory() as folder:
        lab.run("gcc", "-O2", "-static", "-o", f"{folder}/bare_loop", Path(__file__).with_name("bare_loop.c"))
        copy_in(node, "bare_loop", Path(folder, "bare_loop").read_bytes())
    copy_in(node, "memgap", image.static_binary().read_bytes())
    copy_in(node, "pods.json", json.dumps([pod(number) for number in range(1, CONTAINERS + 1)]).encode())
    try:
        node.script("node", "sh", "-s", stdin=POPULATE)
        lab.eventually(lambda: len(memgap.scrape(URL).find("memgap_container_rss_bytes")) == CONTAINERS, 120)
        # The kubelet takes a while over so many new cgroups.
        time.sleep(60)
        yield
    finally:
        node.script("node", "sh", "-c", CLEAR)


def against_a_bare_loop(node: lab.Lab) -> Iterator[str]:
    rounds = 20
    files = [f"{group}/memory.{file}" for group in ("kubepods", "kubepods/pod*") for file in GROUP_FILES]
    files += ["../memory.stat", *(f"kubepods/pod*/0*/memory.{file}" for file in CONTAINER_FILES)]

    def bare() -> float:
        return float(node.script("node", "sh", "-c", f"cd {ROOT}; /tmp/bare_loop {rounds} {' '.join(files)}"))

    def used() -> float:
        return int(node.script("node", "cat", f"{ROOT}/exporter/cpu.stat").split()[1]) / 1e6

    def ours(encoding: str) -> float:
        before = used()
        request = urllib.request.Request(f"{URL}/metrics", headers=SCRAPE_HEADERS | {"Accept-Encoding": encoding})
        for _ in range(rounds):
            memgap.direct.open(request).read()
        return (used() - before) / rounds

    runs = [(bare(), ours("identity"), ours("gzip")) for _ in range(5)]
    floor, plain, gzipped = (statistics.median(column) for column in zip(*runs, strict=True))
    yield f"{CONTAINERS} containers: the bare loop takes {floor * 1000:.0f} ms of CPU"
    for name, seconds in [("plain", plain), ("gzipped", gzipped)]:
        yield f"a {name} scrape takes {seconds * 1000:.0f} ms of CPU: {seconds / floor:.2f} times"

    [flat] = median_seconds(partial(scrape, URL), rounds=rounds)
    node.script("node", "sh", "-c", f"cd {ROOT}/kubepods/pod{1:032}/{1:064} && seq 3000 | xargs mkdir")
    time.sleep(120)
    [nested] = median_seconds(partial(scrape, URL), rounds=rounds)
    yield f"a scrape takes {flat * 1000:.0f} ms, and {nested * 1000:.0f} ms once a container has nested 3,000 cgroups"


def measure() -> Iterator[str]:
    with lab.started("v2", "v2", "systemd") as node:
        deploy.manifests(node)
        deploy.workloads(node)
        yield against_the_kubelet(node)
        with populated(node):
            yield from against_a_bare_loop(node)
