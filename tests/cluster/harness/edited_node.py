"""A copy of the recorded v2 node, whose objects and cgroup files a test may change."""

import json
import re
import shutil
import time

from harness.hpa_cases import stamp
from harness.lab import REPO

RECORDING = REPO / "recordings/v2-systemd"
MIB = 1 << 20


class EditedNode:
    def __init__(self, folder):
        self.folder = folder
        shutil.copytree(RECORDING / "cgroup", folder / "cgroup")
        self.objects = json.loads((RECORDING / "objects.json").read_text())["items"]
        self.node = self.objects[0]

    def flags(self):
        """The exporter reads the objects once, and the cgroups at each request."""
        (self.folder / "objects.json").write_text(json.dumps(self.objects))
        return ["--path.cgroup", self.folder / "cgroup", "-f", self.folder / "objects.json"]

    def pod(self, name):
        return next(each for each in self.objects if each["metadata"]["name"].startswith(name))

    def status(self, pod):
        return self.pod(pod)["status"]["containerStatuses"][0]

    def cgroup(self, pod):
        identity = self.status(pod)["containerID"].partition("://")[2]
        [path] = self.folder.glob(f"cgroup/**/*{identity}*")
        return path

    def grow(self, pod, mib):
        """Adds anonymous memory to the pod's first container, and so to the pod."""
        for cgroup in (self.cgroup(pod), self.cgroup(pod).parent):
            add_to(cgroup / "memory.stat", r"^(anon |inactive_anon )(\d+)", int(mib * MIB))
            add_to(cgroup / "memory.current", r"^()(\d+)", int(mib * MIB))

    def fill(self, pod, mib):
        """As `grow`, and the node has that much less."""
        self.grow(pod, mib)
        add_to(self.folder / "cgroup/memory.stat", r"^(anon )(\d+)", int(mib * MIB))
        for cgroup in self.folder.glob("cgroup/kubepods.slice"):
            add_to(cgroup / "memory.current", r"^()(\d+)", int(mib * MIB))

    def was_killed(self, pod):
        """A minute ago, and it runs again."""
        ended = {"reason": "OOMKilled", "exitCode": 137, "finishedAt": stamp(time.time() - 60)}
        self.status(pod).update(lastState={"terminated": ended}, restartCount=1)

    def evict(self, pod, usage):
        message = f"The node was low on resource: memory. Container app was using {usage}, request is 0, has larger "
        condition = {"type": "DisruptionTarget", "status": "True", "lastTransitionTime": stamp(time.time() - 190)}
        self.pod(pod)["status"] |= {"phase": "Failed", "reason": "Evicted", "conditions": [condition]}
        self.pod(pod)["status"]["message"] = message + "consumption of memory. "

    def crash_loop(self, pod, reason="OOMKilled", exit_code=137):
        """As the kubelet reports one. The container's cgroup is gone between its runs."""
        shutil.rmtree(self.cgroup(pod))
        status = self.status(pod)
        ended = {"reason": reason, "exitCode": exit_code, "containerID": status["containerID"]}
        ended |= {"startedAt": stamp(time.time() - 200), "finishedAt": stamp(time.time() - 190)}
        status |= {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": ended}}
        status |= {"restartCount": 6, "ready": False, "started": False}


def add_to(file, pattern, amount):
    """With one write to the same file, as the exporter may hold it open. The text never gets shorter."""
    text = re.sub(pattern, lambda found: f"{found[1]}{int(found[2]) + amount}", file.read_text(), flags=re.MULTILINE)
    with file.open("r+") as in_place:
        in_place.write(text)
