"""Builds and runs memgap, and reads what it exports."""

import functools
import json
import os
import re
import subprocess
import tempfile
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from harness.lab import REPO, eventually, run

direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@functools.cache
def binary():
    """The debug build, which `cargo test` has already made, or the one that MEMGAP_BINARY names."""
    if "MEMGAP_BINARY" in os.environ:
        return Path(os.environ["MEMGAP_BINARY"])
    run("cargo", "build", "--locked", cwd=REPO)
    return REPO / "target/debug/memgap"


def call(*arguments, stdin=""):
    """Runs a command, whatever its exit status."""
    return subprocess.run([binary(), *map(str, arguments)], input=stdin, capture_output=True, text=True)


def report(*arguments, stdin=""):
    return json.loads(run(binary(), *arguments, "-o", "json", stdin=stdin))


def fetch(url, timeout=30, **headers):
    """Returns the status and the body, whatever the status is."""
    try:
        with direct.open(urllib.request.Request(url, headers=headers), timeout=timeout) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


class Scrape:
    def __init__(self, text):
        self.text = text
        self.samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]

    def find(self, name, **labels):
        return [sample for sample in self.samples if sample.name == name and labels.items() <= sample.labels.items()]

    def value(self, name, **labels):
        """The value of the one series that matches, or None if there is none."""
        found = self.find(name, **labels)
        assert len(found) <= 1, found
        return found[0].value if found else None


def scrape(url):
    status, text = fetch(f"{url}/metrics")
    assert status == 200, text
    return Scrape(text)


class Exporter:
    def __init__(self, process, log_file):
        self.process = process
        self.log_file = log_file
        self.relists = 0
        self.url = "http://" + eventually(self.address, seconds=30, every=0.05)

    def address(self):
        found = re.search(r"listening address=(\S+)", self.log())
        assert found, self.log()
        return found[1]

    def log(self):
        return Path(self.log_file.name).read_text()

    def status(self, route):
        return fetch(self.url + route)[0]

    def wait_until_ready(self, seconds=60):
        eventually(lambda: self.status("/readyz") == 200, seconds, every=0.1)

    def scrape(self):
        return scrape(self.url)

    def wait_until_listed_again(self):
        """After `Lab.expire_watches`."""
        self.relists += 1
        eventually(lambda: self.log().count("listed resource=pods") > self.relists, seconds=300)

    def resident_kib(self, field="VmRSS"):
        return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1])

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))


@contextmanager
def serving(*arguments, program=None, wrapper=(), address="127.0.0.1:0"):
    """Runs `memgap ARGUMENTS` on a free port, as in `serving("serve", "--demo")`."""
    command = [*wrapper, program or binary(), *arguments, "--web.listen-address", address]
    with tempfile.NamedTemporaryFile() as log, subprocess.Popen(command, stderr=log) as process:
        try:
            yield Exporter(process, log)
        finally:
            process.kill()
