"""Runs a real Prometheus."""

import json
import re
import socket
import subprocess
import tarfile
import urllib.parse
from contextlib import contextmanager

import yaml

from harness import state_metrics
from harness.api import ADDRESS
from harness.lab import NODE, REPO, eventually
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
def running(folder, config, host="127.0.0.1", flags=()):
    intervals = {"scrape_interval": "3s", "scrape_timeout": "3s", "evaluation_interval": "3s"}
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(config | {"global": intervals}))
    with socket.create_server((host, 0)) as free:
        address = f"{host}:{free.getsockname()[1]}"
    command = ["prometheus", "--config.file=prometheus.yaml", f"--web.listen-address={address}", *flags]
    with (folder / "prometheus.log").open("w") as log, subprocess.Popen(command, cwd=folder, stderr=log) as process:
        try:
            eventually(lambda: fetch(f"http://{address}/-/ready")[0] == 200)
            yield Prometheus(f"http://{address}")
        finally:
            process.kill()


def with_recorded_history(folder):
    return with_recording(folder, REPO / "recordings/history")


def with_recording(folder, recording):
    """As `running`, over the series of a folder in recordings/."""
    with tarfile.open(recording / "tsdb.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return running(folder, {}, flags=["--storage.tsdb.path=tsdb", "--storage.tsdb.retention.time=100y"])


@contextmanager
def behind_service(lab, url):
    """Gives the server at `url` the Service of the prometheus chart, so that the API server's proxy reaches it."""
    server = urllib.parse.urlsplit(url)
    labels = {"app.kubernetes.io/name": "prometheus", "app.kubernetes.io/component": "server"}
    meta = {"name": "prometheus-server", "namespace": "default", "labels": labels}
    # The proxy follows only an address that belongs to a pod.
    containers = [{"name": "server", "image": "none"}]
    pod = {"schedulerName": "none", "containers": containers}
    address = {"ip": server.hostname, "targetRef": {"kind": "Pod", "name": meta["name"], "namespace": "default"}}
    subsets = [{"addresses": [address], "ports": [{"name": "http", "port": server.port}]}]
    lab.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": meta, "spec": pod},
        {"apiVersion": "v1", "kind": "Service", "metadata": meta, "spec": {"ports": [{"name": "http", "port": 80}]}},
        {"apiVersion": "v1", "kind": "Endpoints", "metadata": meta, "subsets": subsets},
    )
    try:
        status = json.dumps({"status": {"podIP": server.hostname, "podIPs": [{"ip": server.hostname}]}})
        lab.kubectl("patch", "pod", meta["name"], "--subresource=status", "--type=merge", "-p", status)
        proxy = f"/api/v1/namespaces/default/services/{meta['name']}:80/proxy/-/ready"
        eventually(lambda: lab.kubectl("get", "--raw", proxy))
        yield
    finally:
        lab.kubectl("delete", "--ignore-not-found", "pod,service,endpoints", meta["name"])


@contextmanager
def on_node(lab, folder, namespace):
    """Scrapes the real kubelet's cAdvisor, and a stand-in for kube-state-metrics. It can be found in the cluster."""
    files = {"ca_file": "ca.crt", "cert_file": "admin.crt", "key_file": "admin.key"}
    kubelet = {
        "job_name": "kubernetes-nodes-cadvisor",
        "scheme": "https",
        "metrics_path": f"/api/v1/nodes/{NODE}/proxy/metrics/cadvisor",
        # The guest's processor is emulated, and this is a large page.
        "scrape_interval": "10s",
        "scrape_timeout": "10s",
        "tls_config": {key: str(lab.state / name) for key, name in files.items()},
        "static_configs": [{"targets": [f"{ADDRESS}:443"]}],
    }
    with state_metrics.serving(lab, namespace) as address:
        state = {"job_name": "kube-state-metrics", "static_configs": [{"targets": [address]}]}
        with running(folder, {"scrape_configs": [kubelet, state]}, ADDRESS) as server, behind_service(lab, server.url):
            yield server
