"""A direct client for the lab's API server, for when starting kubectl for each request is too slow."""

import http.client
import json
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor

from harness.lab import eventually

ADDRESS = "10.96.0.1"


class Api:
    def __init__(self, lab):
        self.lab = lab
        self.tls = ssl.create_default_context(cafile=lab.state / "ca.crt")
        self.tls.load_cert_chain(lab.state / "admin.crt", lab.state / "admin.key")
        self.local = threading.local()

    def connect(self):
        return http.client.HTTPSConnection(ADDRESS, context=self.tls, timeout=90)

    def call(self, method, path, body=None):
        if not hasattr(self.local, "connection"):
            self.local.connection = self.connect()
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        self.local.connection.request(method, path, body and json.dumps(body), {"Content-Type": kind})
        reply = self.local.connection.getresponse()
        text = reply.read().decode()
        assert reply.status < 300, f"{method} {path}: {reply.status} {text}"
        return json.loads(text)

    def create(self, path, item):
        """Creates the object, and then gives it its status as a controller or a kubelet would."""
        created = self.call("POST", path, item)
        if "status" in item:
            return self.call("PATCH", f"{path}/{item['metadata']['name']}/status", {"status": item["status"]})
        return created

    def namespace(self, name):
        """Returns once pods can be made in it."""
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        eventually(lambda: self.call("GET", f"/api/v1/namespaces/{name}/serviceaccounts/default"), every=0.05)

    def watch(self, path):
        connection = self.connect()
        connection.request("GET", f"{path}?watch=true&resourceVersion=0")
        return (json.loads(line)["object"] for line in connection.getresponse())


def in_parallel(work, items, threads=8):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))
