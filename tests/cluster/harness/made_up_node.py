"""A Node with no kubelet: real API objects, and plain files where its cgroups would be."""

import hashlib
import shutil

from harness.lab import REPO

RECORDED = REPO / "recordings/v2-systemd/cgroup"
# A real container's files, so that they are as many and as long as on a node.
CONTAINER_FILES = min(RECORDED.glob("kubepods.slice/*burstable.slice/*/cri-containerd-*"))
SIZES = {"requests": {"memory": "64Mi"}, "limits": {"memory": "128Mi"}}


class MadeUpNode:
    def __init__(self, api, name, folder):
        self.api, self.name, self.cgroups = api, name, folder / name
        self.pods = f"/api/v1/namespaces/{name}/pods"
        api.namespace(name)
        room = {"memory": "4Gi", "cpu": "64", "pods": "2000"}
        status = {"capacity": room, "allocatable": room | {"memory": "3000001Ki"}}
        status["conditions"] = [{"type": "Ready", "status": "True"}]
        api.create("/api/v1/nodes", {"metadata": {"name": name, "labels": {"name": name}}, "status": status})
        shutil.copytree(CONTAINER_FILES, self.cgroups / "kubepods")
        for file in ("cgroup.controllers", "memory.stat"):
            shutil.copy(RECORDED / file, self.cgroups)

    def flags(self, kubeconfig=None):
        kubeconfig = kubeconfig or self.api.lab.kubeconfig
        return ["--kubeconfig", kubeconfig, "--node-name", self.name, "--path.cgroup", self.cgroups]

    def add(self, name, manifest=None):
        """Runs a pod, as far as anyone can tell. Returns its cgroup."""
        manifest = manifest or {"spec": {"containers": [{"name": "app", "image": "app", "resources": SIZES}]}}
        metadata = manifest.get("metadata", {}) | {"name": name}
        pod = self.api.call(
            "POST", self.pods, {"metadata": metadata, "spec": manifest["spec"] | {"nodeName": self.name}}
        )
        cgroup = self.cgroups / "kubepods" / f"pod{pod['metadata']['uid']}"
        shutil.copytree(CONTAINER_FILES, cgroup)
        statuses = [self.start(cgroup, container) for container in pod["spec"]["containers"]]
        started = {"startTime": pod["metadata"]["creationTimestamp"]}
        status = started | manifest.get("status", {}) | {"phase": "Running", "containerStatuses": statuses}
        self.api.call("PATCH", f"{self.pods}/{name}/status", {"status": status})
        return cgroup

    def start(self, pod_cgroup, container):
        identity = hashlib.sha256(f"{pod_cgroup}{container['name']}".encode()).hexdigest()
        shutil.copytree(CONTAINER_FILES, pod_cgroup / identity)
        status = {"containerID": f"containerd://{identity}", "state": {"running": {}}, "ready": True, "restartCount": 0}
        return status | {"imageID": ""} | {key: container[key] for key in ("name", "image", "resources")}

    def remove(self, name):
        pod = self.api.call("DELETE", f"{self.pods}/{name}?gracePeriodSeconds=0")
        shutil.rmtree(self.cgroups / "kubepods" / f"pod{pod['metadata']['uid']}")
