"""The whole loop on a real node: a Helm release is advised, changed by the diff and upgraded, and advised again."""

import json
from datetime import UTC, datetime

import pytest
import yaml

from harness import memgap, prometheus
from harness.deploy import PATIENCE
from harness.lab import eventually, run

pytestmark = pytest.mark.parametrize("node", ["v2"], indirect=True)
NAMESPACE = "outcome"
MIB = 1 << 20
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: ledger}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: app
          image: lab.test/hog:1
          command: [hog, anon, "60"]
          resources: {{ toJson .Values.resources }}
"""
VALUES = """resources:
  requests:
    memory: 16Mi # a guess
  limits:
    memory: 128Mi
"""


@pytest.fixture
def chart(tmp_path):
    folder = tmp_path / "ledger"
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text("apiVersion: v2\nname: ledger\nversion: 1.0.0\n")
    (folder / "values.yaml").write_text(VALUES)
    (folder / "templates/deployment.yaml").write_text(DEPLOYMENT)
    run("git", "init", folder)
    return folder


@pytest.fixture
def server(node, tmp_path):
    node.kubectl("create", "namespace", NAMESPACE)
    try:
        with prometheus.on_node(node, tmp_path, NAMESPACE) as server:
            yield server
    finally:
        node.kubectl("-n", NAMESPACE, "delete", "deployments,replicasets,pods", "--all")
        node.kubectl("delete", "namespace", NAMESPACE, "--wait=false")


@pytest.fixture
def flags(node, server):
    since = datetime.now(UTC).isoformat(timespec="seconds")
    return ["--kubeconfig", node.kubeconfig, "-n", NAMESPACE, "--prometheus", server.url, "--since", since]


def advice_once(flags, holds):
    """The workload's advice, as soon as Prometheus has enough for `holds` to be true of it."""

    def advice():
        workloads = memgap.report("advise", *flags)["workloads"]
        assert workloads and holds(workloads[0]), json.dumps(workloads, indent=1)
        return workloads[0]

    found = eventually(advice, PATIENCE, every=5)
    print(memgap.call("advise", "ledger", *flags).stdout)
    return found


def request_of(period):
    return period["containers"][0]["requestBytes"]


def test_a_release_takes_the_diff_and_a_harmful_limit_is_raised_again(node, server, flags, chart):
    def upgrade():
        run("helm", "--kubeconfig", node.kubeconfig, "-n", NAMESPACE, "upgrade", "--install", "ledger", chart)

    upgrade()
    # A change shows only if a whole step of the history comes before it.
    held = f'container_memory_rss{{namespace="{NAMESPACE}",container="app"}}'
    eventually(lambda: server.query(f"count_over_time({held}[1h]) >= 5"), PATIENCE, every=5)
    first = advice_once(flags, lambda it: it["containers"][0]["advisedRequestBytes"] >= 60 * MIB)
    assert (first["managedBy"]["tool"], first["lastChange"]) == ("helm", None)

    run("git", "-C", chart, "apply", stdin=run(memgap.binary(), "advise", "-o", "diff", "--repo", chart, *flags))
    request = yaml.safe_load((chart / "values.yaml").read_text())["resources"]["requests"]["memory"]
    assert (chart / "values.yaml").read_text() == VALUES.replace("16Mi", request)
    upgrade()
    second = advice_once(flags, lambda it: it["lastChange"] and it["lastChange"]["after"]["aboveRequestRatio"] == 0)
    before, after = second["lastChange"]["before"], second["lastChange"]["after"]
    assert (request_of(before), f"{request_of(after) // MIB}Mi") == (16 * MIB, request)
    assert after["oomKills"] == 0 and not second["changed"]

    by_hand = ["--requests=memory=40Mi", "--limits=memory=40Mi"]
    node.kubectl("-n", NAMESPACE, "set", "resources", "deployment/ledger", *by_hand)
    third = advice_once(flags, lambda it: it["lastChange"] and it["lastChange"]["after"]["oomKills"])
    [container] = third["containers"]
    assert (container["limitBytes"], container["advisedLimitBytes"]) == (40 * MIB, 128 * MIB), third
    assert container["advisedRequestBytes"] >= request_of(after) and third["risk"] == "harmful_change"
