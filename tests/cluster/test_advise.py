"""Advice applied for real: to the API server, and on a node under the real HPA controller."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import pytest
import yaml

from harness import memgap, metrics_api, prometheus
from harness.deploy import PATIENCE
from harness.hpa_cases import autoscaler, pod_metrics, utilization
from harness.lab import REPO, eventually, run

on_v2 = pytest.mark.parametrize("node", ["v2"], indirect=True)
NAMESPACE = "advice"
MIB = 1 << 20
# Reads each file again, which makes its pages active, until the cache has reached whatever the limit is.
FILL_THE_LIMIT = """
for n in $(seq $(($(cat /sys/fs/cgroup/memory.max) >> 21))); do
  dd if=/dev/zero of=/$n bs=64k count=32 conv=fsync 2>/dev/null; cat /$n /$n /$n >/dev/null
done
echo holding; exec sleep 9999
"""
RECORDING = REPO / "recordings/history"
RECORDED = ["--since", "2026-12-26T08:36:07Z", "--until", "2026-12-26T09:21:10Z"]


def what_advice_sets(objects):
    """By kind and name. All else in a pod's containers is there too, to show that it is left alone."""
    specs = {(each["kind"], each["metadata"]["name"]): each["spec"] for each in objects}
    return {key: spec.get("metrics") or spec["template"]["spec"]["containers"] for key, spec in specs.items()}


def test_the_commands_and_the_kustomize_patch_give_the_same(control_plane, tmp_path):
    objects = json.loads((RECORDING / "objects.json").read_text())["items"]
    for each in objects:
        del each["status"]
        each["metadata"] = {key: each["metadata"][key] for key in ("name", "namespace")}
        if each["kind"] == "Deployment":
            each["spec"]["replicas"] = 0
    control_plane.kubectl("create", "namespace", "shop")
    control_plane.apply(*objects)

    with prometheus.with_recorded_history(tmp_path) as server:
        flags = ["--kubeconfig", control_plane.kubeconfig, "-n", "shop", "--prometheus", server.url, *RECORDED]
        first = by_name(memgap.report("advise", *flags))
        patch = run(memgap.binary(), "advise", "-o", "patch", *flags)
        run("sh", stdin=run(memgap.binary(), "advise", "-o", "kubectl", *flags))
        second = by_name(memgap.report("advise", *flags))

    assert first["catalog"]["changed"] and not any(each["changed"] for each in second.values())
    for name, advice in first.items():
        assert second[name]["hpa"]["metrics"] == advice["hpa"]["advisedMetrics"]
        requests = [each["requestBytes"] for each in second[name]["containers"]]
        assert requests == [each["advisedRequestBytes"] for each in advice["containers"]]

    (tmp_path / "objects.yaml").write_text(yaml.safe_dump_all(objects))
    (tmp_path / "advice.yaml").write_text(patch)
    (tmp_path / "kustomization.yaml").write_text("resources: [objects.yaml]\npatches: [{path: advice.yaml}]\n")
    built = yaml.safe_load_all(run("kubectl", "kustomize", tmp_path))
    applied = control_plane.get("-n", "shop", "deployments,hpa")["items"]
    assert what_advice_sets(built) == what_advice_sets(applied) != what_advice_sets(objects)


def deployment(name, command, request, limit):
    resources = {"requests": {"cpu": "100m", "memory": request}, "limits": {"memory": limit}}
    container = {"name": "app", "image": "lab.test/hog:1", "command": command, "resources": resources}
    pod = {"terminationGracePeriodSeconds": 0, "automountServiceAccountToken": False, "containers": [container]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def apply(lab, *objects):
    lab.apply(*(each | {"metadata": each["metadata"] | {"namespace": NAMESPACE}} for each in objects))


def pods(lab, app=None):
    return lab.get("-n", NAMESPACE, "pods", *(["-l", f"app={app}"] if app else []))["items"]


@contextmanager
def kubelets_figures_served(node):
    """Does metrics-server's work: the controller gets what the real kubelet reports."""
    stop = threading.Event()

    def relay(stand_in):
        while not stop.wait(3):
            labels = {pod["metadata"]["name"]: pod["metadata"]["labels"] for pod in pods(node)}
            items = []
            for pod in json.loads(node.kubelet("stats/summary?only_cpu_and_memory=true"))["pods"]:
                name, containers = pod["podRef"]["name"], pod.get("containers") or []
                sizes = {each["name"]: each.get("memory", {}).get("workingSetBytes") for each in containers}
                if name in labels and sizes and all(sizes.values()):
                    cpu = {each["name"]: each.get("cpu", {}).get("usageNanoCores", 0) for each in containers}
                    usage = {own: {"cpu": f"{cpu[own]}n", "memory": str(size)} for own, size in sizes.items()}
                    items.append(pod_metrics(NAMESPACE, name, labels[name], usage))
            stand_in.set_pod_metrics(NAMESPACE, items)

    with metrics_api.registered(node) as stand_in:
        thread = threading.Thread(target=relay, args=[stand_in])
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


@dataclass
class Scenario:
    """What was seen before and after the patch. `flags` name the cluster, the namespace and the window."""

    flags: list
    first: dict
    second: dict
    second_patch: str
    notes: str
    pods: list
    filler_peak: float


def by_name(report):
    return {each["workload"]: each for each in report["workloads"]}


def wait_until_settled(node, server, catalog_pods):
    """Until just that many pods hold their memory, and Prometheus has seen them do so."""

    def settled():
        assert node.get("-n", NAMESPACE, "deploy/catalog")["spec"]["replicas"] == catalog_pods
        assert (len(pods(node, "catalog")), len(pods(node, "filler"))) == (catalog_pods, 1)
        for name in (pod["metadata"]["name"] for pod in pods(node)):
            assert "holding" in node.kubectl("-n", NAMESPACE, "logs", name)
            cache = server.query(f'container_memory_cache{{pod="{name}",container="app"}}')
            assert any(value >= 40 * MIB for _, value in cache), (name, cache)
        return True

    eventually(settled, PATIENCE, every=3)


@pytest.fixture(scope="module")
def scenario(node, tmp_path_factory):
    """A Deployment that cache holds at its maximum, and one whose cache fills any limit, are advised."""
    since = datetime.now(UTC).isoformat(timespec="seconds")
    flags = ["--kubeconfig", node.kubeconfig, "-n", NAMESPACE, "--since", since]
    catalog = deployment("catalog", ["hog", "anon", "8", "hot-cache", "40"], "32Mi", "128Mi")
    filler = deployment("filler", ["sh", "-c", FILL_THE_LIMIT], "16Mi", "48Mi")
    behavior = {"scaleDown": {"stabilizationWindowSeconds": 0}}
    # On an emulated processor, a start would go over any usual CPU target.
    metrics = [utilization("memory", 70), utilization("cpu", 5000)]
    hpa = autoscaler("catalog", catalog, metrics, maxReplicas=3, behavior=behavior)
    node.kubectl("create", "namespace", NAMESPACE)
    try:
        with (
            kubelets_figures_served(node),
            prometheus.on_node(node, tmp_path_factory.mktemp("prometheus"), NAMESPACE) as server,
        ):
            apply(node, catalog, filler)
            # So the HPA has metrics at its first sync, however slow the node is.
            wait_until_settled(node, server, catalog_pods=1)
            apply(node, hpa)
            wait_until_settled(node, server, catalog_pods=3)
            table = memgap.call("advise", *flags)
            print(table.stdout, table.stderr)
            first = by_name(memgap.report("advise", *flags))
            script = run(memgap.binary(), "advise", "-o", "kubectl", *flags)
            print(script)

            run("sh", stdin=script)
            for name in ("catalog", "filler"):
                node.kubectl("-n", NAMESPACE, "rollout", "status", f"--timeout={PATIENCE}s", f"deploy/{name}")
            wait_until_settled(node, server, catalog_pods=1)
            print(memgap.call("advise", *flags).stdout)
            series = f'container_memory_usage_bytes{{namespace="{NAMESPACE}",container="app",pod=~"filler.*"}}'
            yield Scenario(
                flags=flags,
                first=first,
                second=by_name(memgap.report("advise", *flags)),
                second_patch=run(memgap.binary(), "advise", "-o", "patch", *flags),
                notes=table.stderr,
                pods=pods(node),
                filler_peak=server.query(f"max(max_over_time({series}[1h]))")[0][1],
            )
    finally:
        node.kubectl("-n", NAMESPACE, "delete", "hpa,deployments,replicasets,pods", "--all")
        node.kubectl("delete", "namespace", NAMESPACE, "--wait=false")


@on_v2
def test_the_patch_brings_a_stuck_deployment_to_its_minimum_with_no_kill(node, scenario):
    assert "the Service default/prometheus-server" in scenario.notes
    [container] = scenario.first["catalog"]["containers"]
    [pod] = [pod for pod in scenario.pods if pod["metadata"]["labels"]["app"] == "catalog"]
    assert pod["spec"]["containers"][0]["resources"]["requests"]["memory"] == (
        f"{container['advisedRequestBytes'] // MIB}Mi"
    )
    assert (
        node.get("-n", NAMESPACE, "hpa/catalog")["spec"]["metrics"]
        == (scenario.first["catalog"]["hpa"]["advisedMetrics"])
    )
    assert [pod["status"]["containerStatuses"][0]["restartCount"] for pod in scenario.pods] == [0, 0]


@on_v2
def test_a_second_run_advises_no_change(node, scenario):
    assert {name: each["changed"] for name, each in scenario.first.items()} == {"catalog": True, "filler": False}
    assert {name: each["changed"] for name, each in scenario.second.items()} == {"catalog": False, "filler": False}
    assert "kind:" not in scenario.second_patch


@on_v2
def test_cache_that_fills_the_limit_does_not_raise_it(node, scenario):
    assert scenario.filler_peak > 0.9 * 48 * MIB
    assert any("Its cache fills the limit" in reason for reason in scenario.second["filler"]["reasons"])
    for advice in (scenario.first, scenario.second):
        assert advice["filler"]["containers"][0]["advisedLimitBytes"] == 48 * MIB


@on_v2
def test_history_tells_the_same_past_through_the_service_proxy(node, scenario):
    def told_to_its_end():
        done = memgap.call("history", "catalog", "-o", "json", *scenario.flags)
        assert done.returncode == 0 and "the Service default/prometheus-server" in done.stderr, done.stderr
        [entry] = json.loads(done.stdout)["hpas"]
        assert entry["events"][-1]["to"] == 1, entry["events"]
        return entry

    # The last scale-in can be younger than one step of the history.
    entry = eventually(told_to_its_end, seconds=60, every=5)
    print(memgap.call("history", "catalog", *scenario.flags).stdout)
    first = entry["events"][0]
    first_scale_in = next(event for event in entry["events"] if event["to"] < event["from"])
    assert (first["from"], first["cause"]) == (1, "usage")
    assert first_scale_in["cause"] in ("request_changed", "target_changed", "rollout")
    assert (entry["recorded"]["highestReplicas"], entry["behaviorFrom"]) == (3, "object")
    # The kubelet's rows for the pod and its pause container would double this.
    [container] = entry["recorded"]["containers"]
    assert 48 * MIB <= container["peakWorkingSetBytes"] <= 64 * MIB
    assert entry["replay"]["highestReplicas"] == 3
