"""TLS, client certificates and passwords, with a real Prometheus as the client."""

import base64
import json
import ssl
import time
from pathlib import Path

import pytest
import yaml

from harness import deploy, image, memgap, prometheus
from harness.certificates import HASH, PASSWORD, issue
from harness.lab import NODE, PROMTOOL, REPO, eventually, run

NAMESPACE = "with-tls"
SERVER_NAME = "memgap.test"


@pytest.fixture
def certificates(tmp_path):
    issue(tmp_path, "ca")
    issue(tmp_path, "server", f"DNS:{SERVER_NAME}")
    issue(tmp_path, "client", "DNS:prometheus")
    return tmp_path


def last_errors(server, count):
    """By job, once each of `count` targets has been tried."""
    targets = server.get("targets")["activeTargets"]
    assert len(targets) == count and all(target["health"] != "unknown" for target in targets), targets
    return {target["labels"]["job"]: target["lastError"] for target in targets}


def test_prometheus_gets_in_only_with_its_certificate_and_password(certificates):
    config = {
        "tls_server_config": {
            "cert_file": "server.crt",
            "key_file": "server.key",
            "client_ca_file": "ca.crt",
            "client_auth_type": "RequireAndVerifyClientCert",
            "min_version": "TLS12",
            "cipher_suites": ["TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", "TLS_AES_128_GCM_SHA256"],
            "curve_preferences": ["CurveP384"],
        },
        "basic_auth_users": {"prometheus": HASH},
        "http_server_config": {"http2": False, "headers": {"X-Frame-Options": "deny"}},
    }
    file = certificates / "web.yaml"
    file.write_text(yaml.safe_dump(config))
    # Prometheus reads the same format.
    run(PROMTOOL, "check", "web-config", file)

    trust = {"ca_file": "ca.crt", "server_name": SERVER_NAME}
    right = {
        "scheme": "https",
        "tls_config": trust | {"cert_file": "client.crt", "key_file": "client.key"},
        "basic_auth": {"username": "prometheus", "password": PASSWORD},
    }
    jobs = {
        "right": right,
        "no-certificate": right | {"tls_config": trust},
        "wrong-password": right | {"basic_auth": {"username": "prometheus", "password": "wrong"}},
        "plain": right | {"scheme": "http"},
    }
    with memgap.serving("serve", "--demo", "--web.config.file", file) as exporter:
        target = {"static_configs": [{"targets": [exporter.url.removeprefix("http://")]}]}
        scrape_configs = [job | target | {"job_name": name} for name, job in jobs.items()]
        with prometheus.running(certificates, {"scrape_configs": scrape_configs}) as server:
            eventually(lambda: server.query('memgap_container_rss_bytes{job="right"}'))
            errors = eventually(lambda: last_errors(server, len(jobs)))
            assert "401" in errors["no-certificate"] and "401" in errors["wrong-password"] and "400" in errors["plain"]
            eventually(lambda: server.query('memgap_http_refusals_total{reason="unauthorized"} >= 2'))
            assert {labels["job"] for labels, _ in server.query("memgap_build_info")} == {"right"}


def secret(name, contents):
    metadata = {"name": name, "namespace": NAMESPACE}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": contents}


def tls_secret(folder, name):
    files = {"tls.crt": f"{name}.crt", "tls.key": f"{name}.key", "ca.crt": "ca.crt"}
    return secret(name, {key: (folder / file).read_text() for key, file in files.items()})


class Release:
    """The chart on the lab's node, in a namespace of its own."""

    def __init__(self, node, folder):
        self.node = node
        self.folder = folder

    def helm(self, *arguments, stdin=None):
        return run("helm", "--kubeconfig", self.node.kubeconfig, "--namespace", NAMESPACE, *arguments, stdin=stdin)

    def install(self, values):
        self.helm("upgrade", "--install", "tls", deploy.CHART, "--values=-", stdin=json.dumps(values))

    def wait_until_ready(self):
        for workload in ("daemonset/tls-memgap", "deployment/tls-memgap-hpa"):
            deploy.wait_until_ready(self.node, NAMESPACE, workload)

    def pods(self):
        return self.node.get("-n", NAMESPACE, "pods")["items"]

    def hasten_secrets(self):
        """The kubelet refreshes a pod's Secrets once a minute, or when the pod changes."""
        self.node.kubectl("-n", NAMESPACE, "annotate", "pods", "--all", "--overwrite", f"test/time={time.time()}")

    def secret_file(self, reference):
        data = self.node.get("-n", NAMESPACE, "secret", reference["name"])["data"][reference["key"]]
        file = self.folder / f"{reference['name']}-{reference['key']}"
        file.write_bytes(base64.b64decode(data))
        return str(file)

    def scrape_configs(self, values):
        """The shipped jobs, with what the chart's PodMonitors say of TLS and passwords. No operator runs in the lab."""
        flags = ["--values=-", "--set=podMonitor.enabled=true", "--show-only=templates/monitors.yaml"]
        monitors = yaml.safe_load_all(self.helm("template", "tls", deploy.CHART, *flags, stdin=json.dumps(values)))
        jobs = yaml.safe_load((REPO / "deploy/prometheus/scrape.yaml").read_text())["scrape_configs"]
        for job, monitor in zip(jobs, monitors, strict=True):
            [endpoint] = monitor["spec"]["podMetricsEndpoints"]
            discovery = {"kubeconfig_file": str(self.node.kubeconfig), "namespaces": {"names": [NAMESPACE]}}
            job["kubernetes_sd_configs"][0] |= discovery
            job |= self.client_settings(endpoint)
        return jobs

    def client_settings(self, endpoint):
        tls, login = endpoint["tlsConfig"], endpoint["basicAuth"]
        return {
            "scheme": endpoint["scheme"],
            "tls_config": {
                "server_name": tls["serverName"],
                "ca_file": self.secret_file(tls["ca"]["secret"]),
                "cert_file": self.secret_file(tls["cert"]["secret"]),
                "key_file": self.secret_file(tls["keySecret"]),
            },
            "basic_auth": {
                "username": Path(self.secret_file(login["username"])).read_text(),
                "password_file": self.secret_file(login["password"]),
            },
        }

    def top(self):
        flags = ["--kubeconfig", self.node.kubeconfig, "--exporter-namespace", NAMESPACE, "--timeout", "60s"]
        return memgap.call("top", "-n", NAMESPACE, "-o", "json", *flags)


@pytest.fixture
def release(node, certificates):
    image.load(node)
    node.kubectl("create", "namespace", NAMESPACE)
    release = Release(node, certificates)
    try:
        login = secret("login", {"username": "prometheus", "password": PASSWORD})
        node.apply(tls_secret(certificates, "server"), tls_secret(certificates, "client"), login)
        yield release
    finally:
        release.helm("uninstall", "tls", "--ignore-not-found")
        # The commands would take a pod that is left for a second installation.
        eventually(lambda: not release.pods(), deploy.PATIENCE)
        node.kubectl("delete", "namespace", NAMESPACE, "--wait=false")


@pytest.mark.parametrize("node", ["v2"], indirect=True)
def test_the_chart_with_tls_is_scraped_and_takes_a_new_certificate_without_a_restart(release, certificates):
    tls = {"secretName": "server", "serverName": SERVER_NAME}
    release.install({"web": {"tls": tls}})
    release.wait_until_ready()
    url = deploy.exporter_url(release.node, NAMESPACE)
    assert memgap.fetch(f"{url}/metrics")[0] == 400
    # Only an exporter knows the parts of the gap, so these came over TLS through the pod proxy.
    through_proxy = release.top()
    assert '"active_cache"' in through_proxy.stdout, through_proxy

    tls |= {"clientSecretName": "client", "clientAllowedSans": ["prometheus"]}
    values = {"web": {"tls": tls, "basicAuth": {"users": {"prometheus": HASH}, "secretName": "login"}}}
    release.install(values)
    release.wait_until_ready()
    eventually(lambda: len(release.pods()) == 2, deploy.PATIENCE)
    issue(certificates, "server", f"DNS:{SERVER_NAME}")
    release.node.apply(tls_secret(certificates, "server"))
    release.hasten_secrets()

    def serves_the_new_certificate(pod):
        return ssl.get_server_certificate((pod["status"]["podIP"], 10078)) == (certificates / "server.crt").read_text()

    eventually(lambda: all(map(serves_the_new_certificate, release.pods())), deploy.PATIENCE, every=2)
    eventually(lambda: "--prometheus" in release.top().stderr, 180, every=2)
    exec_top = ["-n", NAMESPACE, "exec", "daemonset/tls-memgap", "--", "memgap", "top", "--local"]
    assert "tls-memgap" in release.node.kubectl(*exec_top)

    with prometheus.running(certificates, {"scrape_configs": release.scrape_configs(values)}) as server:
        eventually(lambda: last_errors(server, 2) == {"memgap": "", "memgap-hpa": ""}, 180)
        eventually(lambda: server.query(f'memgap_container_rss_bytes{{node="{NODE}",namespace="{NAMESPACE}"}}'))
        eventually(lambda: server.query('memgap_web_config_valid{job="memgap-hpa"} == 1'))
        eventually(lambda: server.query('memgap_http_refusals_total{job="memgap",reason="unauthorized"} > 0'))

    for pod in release.pods():
        assert deploy.is_ready(pod) and pod["status"]["containerStatuses"][0]["restartCount"] == 0
