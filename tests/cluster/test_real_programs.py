"""A JVM with no heap flag, Redis and PostgreSQL take the advice for a quiet week, and then do their hardest work."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import memgap, real_programs
from harness.deploy import PATIENCE
from harness.lab import eventually, run

pytestmark = pytest.mark.parametrize("node", ["v2"], indirect=True)
NAMESPACE = "programs"
WORKLOADS = {"postgres": "statefulset", "redis": "statefulset", "search": "deployment"}
CLIENTS = real_programs.IMAGES / "bin"
MIB = 1 << 20


@pytest.fixture(scope="module")
def flags(node, tmp_path_factory):
    real_programs.load_images(node)
    node.kubectl("create", "namespace", NAMESPACE)
    try:
        with real_programs.stretched_over_a_week(tmp_path_factory.mktemp("week"), list(WORKLOADS), NAMESPACE) as server:
            yield ["--kubeconfig", node.kubeconfig, "-n", NAMESPACE, "--prometheus", server.url]
    finally:
        node.kubectl("delete", "namespace", NAMESPACE, "--wait=false")


@pytest.fixture
def as_recorded(node, flags):
    """The workloads with the figures of the recording. The databases' files outlive them."""
    node.apply(*real_programs.manifests(list(WORKLOADS), NAMESPACE))
    yield
    node.kubectl("-n", NAMESPACE, "delete", "statefulsets,deployments,replicasets,pods", "--all")


def pod_of(node, name):
    node.kubectl("-n", NAMESPACE, "rollout", "status", f"--timeout={PATIENCE}s", f"{WORKLOADS[name]}/{name}")
    pods = node.get("-n", NAMESPACE, "pods", "-l", f"app={name}")["items"]
    [pod] = [each for each in pods if "deletionTimestamp" not in each["metadata"]]
    return pod


def update_every_row(address):
    """Touches far more of shared_buffers than the recording's load did."""

    def sql(statement):
        return run(CLIENTS / "psql", "-h", address, "-U", "postgres", "-Atc", statement).strip()

    eventually(lambda: sql("select 1"), PATIENCE, every=2)
    if not sql("select to_regclass('pgbench_accounts_pkey')"):
        run(CLIENTS / "pgbench", "-h", address, "-U", "postgres", "-i", "-I", "dtGp", "-s", "5", "postgres")
    assert sql("update pgbench_accounts set abalance = abalance") == "UPDATE 500000"


def add_keys(address):
    """The recording's 100 MB, and 20 MB more, which is still under maxmemory."""

    def redis(command):
        return run(CLIENTS / "redis-cli", "-h", address, *command.split()).strip()

    eventually(lambda: redis("FLUSHALL") == "OK", PATIENCE, every=2)
    assert [redis(f"DEBUG POPULATE {keys} 8000") for keys in ("12500 key", "2500 more")] == ["OK", "OK"]
    assert redis("DBSIZE") == "15000"


def open_sessions(address):
    """It answers only once its index of 150Mi is in the heap."""
    eventually(lambda: memgap.fetch(f"http://{address}:8080/40")[0] == 204, 180, every=2)


WORK = {"postgres": update_every_row, "redis": add_keys, "search": open_sessions}


@pytest.mark.parametrize("limits", ["raise", "tighten"])
def test_real_programs_start_and_survive_their_work_after_the_advice(node, flags, as_recorded, limits):
    flags = [*flags, "--limits", limits]
    print(memgap.call("advise", *flags).stdout)
    advice = {each["workload"]: each["containers"][0] for each in memgap.report("advise", *flags)["workloads"]}
    commands = run(memgap.binary(), "advise", "-o", "kubectl", *flags)
    subprocess.run(
        ["sh", "-e"], input=commands, text=True, check=True, env=os.environ | {"KUBECONFIG": str(node.kubeconfig)}
    )

    # Advice that changed nothing would prove nothing.
    assert all(advice[name]["advisedRequestBytes"] < advice[name]["requestBytes"] for name in ("postgres", "search"))
    lowered = [name for name, each in advice.items() if each["advisedLimitBytes"] < each["limitBytes"]]
    assert lowered == (["postgres"] if limits == "tighten" else [])

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: WORK[name](pod_of(node, name)["status"]["podIP"]), WORKLOADS))
    for name in WORKLOADS:
        [status] = pod_of(node, name)["status"]["containerStatuses"]
        assert (status["restartCount"], list(status["state"])) == (0, ["running"]), name
        in_force = [parse_quantity(status["resources"][kind]["memory"]) for kind in ("requests", "limits")]
        assert in_force == [advice[name]["advisedRequestBytes"], advice[name]["advisedLimitBytes"]], name


def parse_quantity(text):
    return int(text[:-2]) * {"Mi": MIB, "Gi": 1024 * MIB}[text[-2:]]
