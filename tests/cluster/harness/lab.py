"""Starts a lab cluster and moves this process into its network, so that plain sockets and kubectl reach it."""

import json
import os
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from signal import SIGKILL

import yaml

REPO = Path(__file__).resolve().parents[3]
TOOLS = Path(os.environ.get("LAB_TOOLS") or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "k8s-lab"))
NODE = "lab-node"
POD_OR_NODE = re.compile(r'[{,]resource="(pods|nodes)"')
os.environ["PATH"] = f"{TOOLS}/k8s/bin:{TOOLS}/deb/usr/bin:{os.environ['PATH']}"
# conda-forge's Prometheus has Kubernetes discovery; Debian's promtool is the newer one.
PROMTOOL = TOOLS / "deb/usr/bin/promtool"

# This process's own network, and then that of each lab that runs.
NETWORKS = [os.open("/proc/thread-self/ns/net", os.O_RDONLY)]


def run(*command, stdin=None, **options):
    """Returns the command's standard output, and fails with its standard error."""
    done = subprocess.run([str(word) for word in command], input=stdin, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


def eventually(check, seconds=60, every=0.5):
    """Returns the first result of `check` that is true. Until the deadline, a failed assertion means "not yet"."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {seconds} s"
            return result
        except (AssertionError, OSError):
            if time.monotonic() > deadline:
                raise
        time.sleep(every)


def shipped_rules(role):
    """The rights that deploy/memgap.yaml gives an exporter."""
    objects = yaml.safe_load_all((REPO / "deploy/memgap.yaml").read_text())
    return next(each["rules"] for each in objects if (each["kind"], each["metadata"]["name"]) == ("ClusterRole", role))


class Lab:
    def __init__(self, name, env):
        self.env = {"LAB_NAME": name, **env}
        self.state = Path(tempfile.gettempdir(), name)
        self.kubeconfig = self.state / "kubeconfig"

    def script(self, *arguments, stdin=None):
        """Runs tests/lab/lab, as in `lab.script("node", "cat", "/proc/meminfo")`."""
        return run(REPO / "tests/lab/lab", *arguments, stdin=stdin or "", env=os.environ | self.env)

    def kubectl(self, *arguments, stdin=None):
        return run("kubectl", "--kubeconfig", self.kubeconfig, *arguments, stdin=stdin)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "-o", "json", *arguments))

    def apply(self, *objects):
        self.kubectl("apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def signal(self, program, number):
        """`program` is one that this lab started: apiserver, controllers or scheduler."""
        os.kill(int((self.state / f"{program}.pid").read_text()), number)

    def api_load(self):
        """How many watches on pods and nodes are open, and how many requests for them have ended."""
        lines = [line for line in self.kubectl("get", "--raw", "/metrics").splitlines() if POD_OR_NODE.search(line)]
        names = ("apiserver_longrunning_requests{", "apiserver_request_total{")
        return [sum(float(line.split()[-1]) for line in lines if line.startswith(name)) for name in names]

    def kill_apiserver(self):
        """After a write that no watcher sees, so that the next server's history begins after theirs."""
        self.kubectl("create", "configmap", f"unseen-{time.time_ns()}")
        self.signal("apiserver", SIGKILL)
        # A large process takes a moment to let go of its port.
        eventually(lambda: ":443 " not in run("ip", "netns", "exec", self.env["LAB_NAME"], "ss", "-ltn"), every=0.1)

    def expire_watches(self):
        self.kill_apiserver()
        self.script("apiserver")

    def account(self, name, *rules):
        """Makes a service account, or changes its rights. Returns a kubeconfig for it."""
        rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name}}
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name}
        subject = {"kind": "ServiceAccount", "name": name, "namespace": "default"}
        self.apply(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}},
            rbac | {"kind": "ClusterRole", "rules": rules},
            rbac | {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [subject]},
        )
        config = json.loads(self.kubectl("config", "view", "--raw", "-o", "json"))
        config["users"][0]["user"] = {"token": self.kubectl("create", "token", name).strip()}
        (self.state / f"{name}.kubeconfig").write_text(json.dumps(config))
        return self.state / f"{name}.kubeconfig"

    def kubelet(self, path):
        return self.kubectl("get", "--raw", f"/api/v1/nodes/{NODE}/proxy/{path}")


@contextmanager
def started(name, *mode, **env):
    """A lab in `mode`, as for `lab up`. With LAB_KEEP=1, a node is left running and is used again next time."""
    lab = Lab(os.environ.get("LAB_PREFIX", "memgap-") + name, env)
    keep = os.environ.get("LAB_KEEP") == "1" and mode != ("control-plane",)
    try:
        if not (keep and lab.kubeconfig.exists()):
            lab.script("up", *mode)
        with entered(lab.env["LAB_NAME"]):
            yield lab
    finally:
        if not keep:
            lab.script("down")


@contextmanager
def entered(network):
    """Labs can end in any order. While one runs, this process stays in it, or its address would be someone else's."""
    with open(f"/run/netns/{network}") as inside:
        os.setns(inside, os.CLONE_NEWNET)
        NETWORKS.append(inside.fileno())
        try:
            yield
        finally:
            NETWORKS.remove(inside.fileno())
            os.setns(NETWORKS[-1], os.CLONE_NEWNET)
