"""Today's exporter and the release's, side by side over the same real cgroups in the lab's guest."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import baseline
from common import compiled
from harness import guest, lab, memgap


@dataclass
class Exporter:
    url: str
    cgroup: str

    def cpu_seconds(self, node: lab.Lab) -> float:
        return int(guest.shell(node, f"cat {self.cgroup}/cpu.stat").split()[1]) / 1e6


TODAYS = Exporter(guest.URL, f"{guest.ROOT}/exporter")
RELEASED = Exporter(f"http://{guest.ADDRESS}:10080", f"{guest.ROOT}/released")


def install(node: lab.Lab, program: str) -> None:
    """Compiles a C file of this folder into the guest's /tmp."""
    with tempfile.TemporaryDirectory() as folder:
        guest.copy_in(node, program, compiled(program, Path(folder)).read_bytes())


@contextmanager
def both_exporters(node: lab.Lab, containers: int, *flags: str, descriptors: int) -> Iterator[None]:
    with guest.exporter_with_cgroups(node, containers, *flags, descriptors=descriptors):
        guest.copy_in(node, "released", baseline.binary().read_bytes())
        serve = f"/tmp/released serve -f /tmp/pods.json --web.listen-address :10080 {' '.join(flags)}"
        start = f"sh -c 'echo 0 >{RELEASED.cgroup}/cgroup.procs; exec {serve}' {guest.DETACH}"
        guest.shell(node, f"mkdir {RELEASED.cgroup}; ulimit -n {descriptors}; {start}")
        lab.eventually(lambda: len(memgap.scrape(RELEASED.url).find("memgap_container_rss_bytes")) == containers, 120)
        yield
