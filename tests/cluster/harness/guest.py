"""Runs memgap in the lab's guest, over real cgroups that no kubelet made."""

import json
import os
import subprocess
from contextlib import contextmanager

from harness import image, memgap
from harness.lab import NODE, REPO, TOOLS, eventually

ADDRESS = "10.96.0.2"
URL = f"http://{ADDRESS}:10079"
ROOT = "/sys/fs/cgroup/made-up"
DETACH = "</dev/null >/dev/null 2>&1 &"
POPULATE = f"""
mkdir -p {ROOT}/kubepods {ROOT}/exporter; cd {ROOT}
echo +memory >cgroup.subtree_control; echo +memory >kubepods/cgroup.subtree_control
for n in $(seq $count); do
  pod=kubepods/pod$(printf %032d $n); container=$pod/$(printf %064d $n)
  mkdir -p $container; echo +memory >$pod/cgroup.subtree_control
  sh -c "echo 0 >$container/cgroup.procs; exec sleep 9999" {DETACH}
done
ulimit -n $descriptors
serve="/tmp/memgap serve -f /tmp/pods.json --web.listen-address :10079 $flags"
sh -c "echo 0 >exporter/cgroup.procs; exec $serve" {DETACH}
"""


def shell(node, script):
    return node.script("node", "sh", "-ec", script)


def copy_in(node, name, content):
    command = [REPO / "tests/lab/lab", "node", "sh", "-c", f"cat >/tmp/{name}; chmod +x /tmp/{name}"]
    subprocess.run(command, input=content, env=os.environ | node.env, check=True)


def pod_name(number):
    return f"service-7d9c5b-{number:05}"


def container_cgroup(number):
    return f"{ROOT}/kubepods/pod{number:032}/{number:064}"


def pod(number):
    resources = {"requests": {"memory": "64Mi"}, "limits": {"memory": "128Mi"}}
    status = {"name": "app", "containerID": f"containerd://{number:064}"}
    return {
        "kind": "Pod",
        "metadata": {"name": pod_name(number), "namespace": "made-up", "uid": f"{number:032}"},
        "spec": {"nodeName": NODE, "containers": [{"name": "app", "resources": resources}]},
        "status": {"phase": "Running", "containerStatuses": [status]},
    }


def exporter_files(node):
    """A heading, and a line for each open descriptor."""
    return shell(node, f"ls -l /proc/$(cat {ROOT}/exporter/cgroup.procs)/fd")


@contextmanager
def exporter_with_cgroups(node, count, *flags, descriptors=1024):
    """`count` pods, each with one container that has a process, and an exporter for them at URL."""
    copy_in(node, "memgap", image.static_binary().read_bytes())
    copy_in(node, "hog", (TOOLS / "hog").read_bytes())
    copy_in(node, "pods.json", json.dumps([pod(number + 1) for number in range(count)]).encode())
    try:
        shell(node, f"count={count} descriptors={descriptors} flags='{' '.join(flags)}'{POPULATE}")
        eventually(lambda: len(memgap.scrape(URL).find("memgap_container_rss_bytes")) == count, 120)
        yield
    finally:
        empty = f"echo 1 >{ROOT}/cgroup.kill; while grep -q 'populated 1' {ROOT}/cgroup.events; do sleep 1; done"
        shell(node, f"{empty}; find {ROOT} -depth -type d | xargs rmdir")
