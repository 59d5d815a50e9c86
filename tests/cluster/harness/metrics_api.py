"""A stand-in for metrics-server and the two kinds of adapter, behind the real API server's aggregation layer."""

import json
import ssl
import threading
import urllib.parse
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

GROUPS = {"metrics.k8s.io": "v1beta1", "external.metrics.k8s.io": "v1beta1", "custom.metrics.k8s.io": "v1beta2"}
NOT_FOUND = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": 404, "message": "no such metric"}


class MetricsApi(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies = {}
        self.requests = []

    def set_pod_metrics(self, namespace, items):
        reply = {"apiVersion": "metrics.k8s.io/v1beta1", "kind": "PodMetricsList", "items": items}
        self.replies[f"/apis/metrics.k8s.io/v1beta1/namespaces/{namespace}/pods"] = reply

    def handle_error(self, *_):
        """The API server drops connections that it no longer needs."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urllib.parse.urlsplit(self.path)
        self.server.requests.append((url.path, self.headers["User-Agent"] or ""))
        reply = self.server.replies.get(urllib.parse.unquote(url.path))
        selector = urllib.parse.parse_qs(url.query).get("labelSelector")
        if reply and selector and reply["kind"] == "PodMetricsList":
            wanted = dict(term.split("=") for term in selector[0].split(",")).items()
            reply = reply | {"items": [each for each in reply["items"] if wanted <= each["metadata"]["labels"].items()]}
        body = json.dumps(reply or NOT_FOUND).encode()
        self.send_response(200 if reply else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def registered(lab):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(lab.state / "server.crt", lab.state / "server.key")
    server = MetricsApi()
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    spec = {"type": "ExternalName", "externalName": "localhost"}
    lab.apply({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "metrics"}, "spec": spec})
    names = [f"apiservice/{version}.{group}" for group, version in GROUPS.items()]
    for group, version in GROUPS.items():
        resources = [{"name": "pods", "singularName": "", "namespaced": True, "kind": "PodMetrics", "verbs": ["get"]}]
        listing = {"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": f"{group}/{version}"}
        server.replies[f"/apis/{group}/{version}"] = listing | {"resources": resources}
        service = {"namespace": "default", "name": "metrics", "port": server.server_port}
        spec = {"group": group, "version": version, "service": service, "insecureSkipTLSVerify": True}
        spec |= {"groupPriorityMinimum": 100, "versionPriority": 100}
        kind = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
        lab.apply(kind | {"metadata": {"name": f"{version}.{group}"}, "spec": spec})
    lab.kubectl("wait", "--for=condition=Available", "--timeout=90s", *names)
    try:
        yield server
    finally:
        lab.kubectl("delete", *names)
        server.shutdown()
        server.server_close()
