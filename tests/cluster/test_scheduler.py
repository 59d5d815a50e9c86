"""`memgap node` against the real scheduler."""

from harness import memgap
from harness.lab import eventually
from harness.made_up_node import MadeUpNode


def asks(name, memory, **more):
    return {"name": name, "image": "app", "resources": {"requests": {"memory": memory}}} | more


def test_the_largest_request_is_scheduled_and_one_mebibyte_more_is_not(control_plane, api, tmp_path):
    worker = MadeUpNode(api, "worker", tmp_path)
    kind = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "heavy"}}
    control_plane.apply(kind | {"handler": "heavy", "overhead": {"podFixed": {"memory": "33Mi"}}})
    sidecar = asks("sidecar", "70Mi", restartPolicy="Always")
    for name, spec in {
        "init-after-sidecar": {"initContainers": [sidecar, asks("init", "300Mi")], "containers": [asks("app", "50M")]},
        "init-before-sidecar": {
            "initContainers": [asks("init", "90Mi"), sidecar],
            "containers": [asks("app", "0.1Gi")],
        },
        "overhead": {"runtimeClassName": "heavy", "containers": [asks("app", "1e8")]},
        "pod-level": {"resources": {"requests": {"memory": "211Mi"}}, "containers": [asks("app", "10Mi")]},
        "finished": {"containers": [asks("app", "500Mi")]},
        "shrinking": {"containers": [asks("app", "400Mi")]},
        "too-large": {"containers": [asks("app", "20Mi")]},
        "terminating": {"containers": [asks("app", "17Mi")]},
    }.items():
        worker.add(name, {"spec": spec})
    api.call("PATCH", f"{worker.pods}/finished/status", {"status": {"phase": "Succeeded"}})
    api.call("DELETE", f"{worker.pods}/terminating")
    for name, memory in [("shrinking", "100Mi"), ("too-large", "64Gi")]:
        pod = api.call("GET", f"{worker.pods}/{name}")
        pod["spec"]["containers"][0]["resources"]["requests"]["memory"] = memory
        api.call("PUT", f"{worker.pods}/{name}/resize", pod)
    infeasible = {"type": "PodResizePending", "status": "True", "reason": "Infeasible"}
    api.call("PATCH", f"{worker.pods}/too-large/status", {"status": {"conditions": [infeasible]}})

    [node] = memgap.report("node", "--kubeconfig", control_plane.kubeconfig)["nodes"]
    largest = node["largestRequestBytes"]
    assert 0 < largest < node["allocatableBytes"] and "no memgap exporter" in node["evictionOrderError"]

    def verdict_on(name, memory):
        spec = {"containers": [asks("app", str(memory))], "tolerations": [{"operator": "Exists"}]}
        api.call("POST", worker.pods, {"metadata": {"name": name}, "spec": spec})
        return eventually(lambda: api.call("GET", f"{worker.pods}/{name}")["status"].get("conditions"))[0]

    for name, extra in [("a-mebibyte-more", 1 << 20), ("a-byte-more", 1)]:
        assert "Insufficient memory" in verdict_on(name, largest + extra)["message"]
    assert verdict_on("exact", largest)["status"] == "True"
