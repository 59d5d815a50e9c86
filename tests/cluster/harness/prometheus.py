"""Runs a real Prometheus."""

import json
import re
import socket
import subprocess
import urllib.parse
from contextlib import contextmanager

import yaml

from harness.lab import eventually
from harness.memgap import fetch


class Prometheus:
    def __init__(self, url):
        self.url = url

    def get(self, route, **parameters):
        status, text = fetch(f"{self.url}/api/v1/{route}?{urllib.parse.urlencode(parameters)}")
        assert status == 200, f"{parameters}: {text}"
        return json.loads(text)["data"]

    def query(self, expression):
        """Pairs of labels and value."""
        return [(each["metric"], float(each["value"][1])) for each in self.get("query", query=expression)["result"]]

    def label_values(self, variable_query):
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable_query).groups()
        return {labels[label] for labels, _ in self.query(series) if label in labels}


@contextmanager
def running(folder, config):
    intervals = {"scrape_interval": "3s", "scrape_timeout": "3s", "evaluation_interval": "3s"}
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(config | {"global": intervals}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = ["prometheus", "--config.file=prometheus.yaml", f"--web.listen-address={address}"]
    with (folder / "prometheus.log").open("w") as log, subprocess.Popen(command, cwd=folder, stderr=log) as process:
        try:
            eventually(lambda: fetch(f"http://{address}/-/ready")[0] == 200)
            yield Prometheus(f"http://{address}")
        finally:
            process.kill()
