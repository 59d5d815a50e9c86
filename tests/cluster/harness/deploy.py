"""Puts memgap and the example workloads on the lab's real node. Doing either twice changes nothing."""

import json

from harness import image
from harness.lab import REPO, eventually

CHART = REPO / "deploy/helm/memgap"
RULES = REPO / "deploy/prometheus/rules.yaml"
OVERVIEW_RULES = REPO / "deploy/prometheus/overview-rules.yaml"
# Pods start slowly under emulation.
PATIENCE = 600


def alerts(rules):
    return {rule["alert"]: rule for group in rules["groups"] for rule in group["rules"] if "alert" in rule}


def workloads(node):
    node.kubectl("apply", "-f", REPO / "tests/lab/workloads.yaml")

    def all_hold_their_memory():
        pods = [pod["metadata"]["name"] for pod in node.get("-n", "shop", "pods")["items"]]
        return len(pods) == 9 and all("holding" in node.kubectl("-n", "shop", "logs", pod, "-c", "app") for pod in pods)

    eventually(all_hold_their_memory, PATIENCE, every=5)


def manifests(node):
    is_new = image.load(node)
    node.kubectl("apply", "-f", REPO / "deploy/memgap.yaml")
    if is_new:
        # A lab that was kept may run an older build under the same name.
        node.kubectl("-n", "memgap", "delete", "pods", "--field-selector=status.phase=Running")
    wait_until_ready(node, "memgap", "daemonset/memgap")


def wait_until_ready(node, namespace, workload):
    node.kubectl("-n", namespace, "rollout", "status", f"--timeout={PATIENCE}s", workload)
    eventually(lambda: all(is_ready(pod) for pod in exporters(node, namespace)), PATIENCE)


def is_ready(pod):
    return any(each["type"] == "Ready" and each["status"] == "True" for each in pod["status"].get("conditions", []))


def exporters(node, namespace="memgap", component="node-exporter"):
    pods = node.get("-n", namespace, "pods", "-l", f"app.kubernetes.io/component={component}")["items"]
    assert pods
    return pods


def exporter_url(node, namespace="memgap"):
    return f"http://{exporters(node, namespace)[0]['status']['podIP']}:10078"


def kubelet_figures(node, namespace="shop"):
    """The kubelet's memory figures by pod and container. The pods in shop are idle."""
    pods = json.loads(node.kubelet("stats/summary?only_cpu_and_memory=true"))["pods"]
    return {
        (pod["podRef"]["name"], container["name"]): container["memory"]
        for pod in pods
        if pod["podRef"]["namespace"] == namespace
        for container in pod["containers"]
    }
