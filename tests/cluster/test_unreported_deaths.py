"""Deaths on the real node that are no plain OOM kill: an eviction, a full heap, and kills while the API is down.

The name puts this file last on its node, which it leaves under MemoryPressure.
"""

import json
import math
import re
import time
from contextlib import ExitStack
from datetime import datetime
from types import SimpleNamespace

import pytest

from harness import deploy, guest, memgap, prometheus, real_programs
from harness.lab import eventually

pytestmark = pytest.mark.parametrize("node", ["v2"], indirect=True)

NAMESPACE = "deaths"
MIB = 1 << 20
# The kubelet's figures are up to 30 s old. In that time the leak must not use up the threshold of 100Mi.
LEAK_MIB_A_MINUTE = 100
LEAK_SECONDS = 100


def pod(name, command, resources, restart):
    container = {"name": "app", "image": "lab.test/hog:1", "command": command.split(), "resources": resources}
    spec = {"containers": [container], "restartPolicy": restart, "terminationGracePeriodSeconds": 0}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec}


def route(url, name):
    status, text = memgap.fetch(f"{url}/api/v1/{name}")
    assert status == 200, text
    return json.loads(text)


def of_pod(entries, name):
    return [each for each in entries if (each["namespace"], each["pod"]) == (NAMESPACE, name)]


def status_of(node, name):
    return node.get("-n", NAMESPACE, "pod", name)["status"]


def delete(node, *what):
    node.kubectl("-n", NAMESPACE, "delete", *what)


def oom(*flags):
    return memgap.report("oom", "-n", NAMESPACE, *flags)


@pytest.fixture(scope="module")
def url(node):
    deploy.manifests(node)
    node.kubectl("create", "namespace", NAMESPACE)
    eventually(lambda: node.get("-n", NAMESPACE, "serviceaccount", "default"))
    yield deploy.exporter_url(node)
    node.kubectl("delete", "namespace", NAMESPACE, "--wait=false")


def test_a_crash_loop_while_the_api_is_down_has_the_kernels_count_and_its_own_scope(node, url):
    def counts():
        series = memgap.scrape(url).find("memgap_container_ooms_total", namespace=NAMESPACE, pod="checkout")
        return {each.labels["scope"]: each.value for each in series if each.value}

    def at_rest():
        """The kernel's log has a line for each kill. In a back-off, no other comes while the two are compared."""
        status = status_of(node, "checkout")["containerStatuses"][0]
        assert "waiting" in status["state"] and status["restartCount"] >= 2
        assert memgap.scrape(url).value("memgap_kube_watch_up", resource="pods") == 1
        in_log = guest.shell(node, f"dmesg | grep -c 'oom-kill:.*{uid.replace('-', '_')}'")
        assert counts() == {"container_limit": int(in_log)}
        return True

    node.apply(pod("checkout", "hog wait 4 anon 100", {"limits": {"memory": "64Mi"}}, "Always"))
    uid = node.get("-n", NAMESPACE, "pod", "checkout")["metadata"]["uid"]
    eventually(lambda: status_of(node, "checkout")["phase"] == "Running", deploy.PATIENCE)
    node.kill_apiserver()
    try:
        eventually(lambda: sum(counts().values()) >= 3, 300, every=2)
        assert set(counts()) == {"container_limit"}
    finally:
        node.script("apiserver")
    eventually(at_rest, 180, every=3)
    delete(node, "pod", "checkout")


def deployment(name, command, limit):
    spec = pod(name, command, {"requests": {"memory": "16Mi"}, "limits": {"memory": limit}}, "Always")["spec"]
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": spec}
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "namespace": NAMESPACE},
        "spec": {"selector": {"matchLabels": labels}, "strategy": {"type": "Recreate"}, "template": template},
    }


def test_deaths_under_a_lowered_limit_are_explained_and_going_back_ends_them(node, url):
    """The JVM of `search` exits when its heap is full, and the kernel kills `ledger`. They share the waits."""

    def set_limit(name, size):
        node.kubectl("-n", NAMESPACE, "set", "resources", f"deployment/{name}", f"--limits=memory={size}")

    def go_back(name, death):
        set_limit(name, re.search(r"Go back to a limit of (\w+)", death["remedy"])[1])

    def deaths(name, kind):
        return oom(name, "--kubeconfig", node.kubeconfig)[kind]

    def ledger_runs_under_its_old_limit():
        pods = node.get("-n", NAMESPACE, "pods", "--selector", "app=ledger")["items"]
        assert len(pods) == 1
        [running] = pods
        name = running["metadata"]["name"]
        held = memgap.scrape(url).value("memgap_container_rss_bytes", namespace=NAMESPACE, pod=name)
        assert held is not None and held >= 100 * MIB
        assert running["spec"]["containers"][0]["resources"]["limits"]["memory"] == "256Mi"
        return [each["restartCount"] for each in running["status"].get("containerStatuses", [])] == [0]

    def wait_for_index():
        logs = ("-n", NAMESPACE, "logs", "--selector", "app=search")
        eventually(lambda: "index loaded" in node.kubectl(*logs), deploy.PATIENCE, every=3)

    real_programs.load_images(node)
    [search] = real_programs.manifests(["search"], NAMESPACE)
    search["spec"]["strategy"] = {"type": "Recreate"}
    search["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"] = {"memory": "256Mi"}
    node.apply(search)
    node.apply(deployment("ledger", "hog anon 100", "256Mi"))
    wait_for_index()
    set_limit("search", "288Mi")
    set_limit("ledger", "64Mi")
    [told] = eventually(lambda: deaths("search", "otherExits"), deploy.PATIENCE, every=3)
    assert (told["suspect"], told["earlierLimitBytes"]) == ("lowered_limit", 1024 * MIB)
    eventually(lambda: "OutOfMemoryError" in node.kubectl("-n", NAMESPACE, "logs", told["pod"], "--previous"), 120)
    assert not of_pod(route(url, "ooms")["ooms"], told["pod"])
    assert "Go back to a limit of 1Gi." in memgap.fetch(url)[1]
    kill = eventually(lambda: deaths("ledger", "ooms"), deploy.PATIENCE, every=3)[0]
    assert (kill["limitBytes"], kill["earlierLimitBytes"], kill["laterLimitBytes"]) == (64 * MIB, 256 * MIB, None)

    go_back("search", told)
    go_back("ledger", kill)
    wait_for_index()
    eventually(ledger_runs_under_its_old_limit, deploy.PATIENCE, every=3)
    assert "has since been raised to 256Mi" in deaths("ledger", "ooms")[0]["remedy"]
    delete(node, "deployment", "search", "ledger", "--cascade=foreground")


def mib_before_eviction(url):
    signals = route(url, "node")["signals"]
    return min(each["availableBytes"] - each["thresholdBytes"] for each in signals) // MIB


@pytest.fixture(scope="module")
def eviction(node, url, tmp_path_factory):
    """A pod with no limit takes nearly all that is left, and then leaks."""
    seen = SimpleNamespace(warnings=[])

    def is_evicted():
        risks = of_pod(route(url, "ooms")["atRisk"], "importer")
        seen.warnings.append((time.time(), risks[0] if risks else None))
        if risks and risks[0]["secondsToEviction"] and risks[0]["evictionHeadroomBytes"] < 150 * MIB:
            seen.top = getattr(seen, "top", None) or memgap.report("top", "-A", "--sort-by", "risk", "--exporter", url)
        return status_of(node, "importer")["phase"] == "Failed"

    def alerts():
        firing = [each for each in server.get("alerts")["alerts"] if each["state"] == "firing"]
        return [each for each in firing if each["labels"].items() >= {("namespace", NAMESPACE), ("pod", "importer")}]

    with ExitStack() as stack:
        job = {"job_name": "memgap", "static_configs": [{"targets": [url.removeprefix("http://")]}]}
        config = {"scrape_configs": [job], "rule_files": [str(deploy.RULES)]}
        server = stack.enter_context(prometheus.running(tmp_path_factory.mktemp("store"), config))
        ballast = mib_before_eviction(url) - math.ceil(LEAK_MIB_A_MINUTE * LEAK_SECONDS / 60)
        command = f"hog anon {ballast} leak {LEAK_MIB_A_MINUTE}"
        node.apply(pod("importer", command, {"requests": {"memory": "64Mi"}}, "Never"))
        eventually(is_evicted, deploy.PATIENCE, every=3)

        seen.status = status_of(node, "importer")
        # Until the recorder's next round, the exporter has only what the status says.
        eventually(lambda: memgap.scrape(url).value("memgap_pod_evictions_total", pod="importer"))
        seen.live = oom("importer", "--kubeconfig", node.kubeconfig)
        print(memgap.call("oom", "-n", NAMESPACE, "--exporter", url).stdout, seen.status["message"])
        seen.alerts = eventually(alerts)
        delete(node, "pod", "importer")
        seen.page = eventually(lambda: (page := memgap.fetch(url)[1]) and "The pod is gone" in page and page)
        seen.stored = memgap.call("oom", "-n", NAMESPACE, "-o", "json", "--prometheus", server.url)
    # The kubelet writes the event when it chooses the pod, and the status only once that has stopped.
    [event] = node.get("-n", NAMESPACE, "events", "--field-selector=reason=Evicted")["items"]
    seen.time = datetime.fromisoformat(event["firstTimestamp"]).timestamp()
    return seen


def test_a_pod_with_no_limit_is_at_risk_a_minute_before_the_kubelet_evicts_it(node, eviction):
    assert eviction.status["reason"] == "Evicted"
    ahead = [(eviction.time - at, risk) for at, risk in eviction.warnings]
    print([(round(left), risk and risk["secondsToEviction"]) for left, risk in ahead])
    last_minute = [risk for left, risk in ahead if 2 < left <= 65]
    assert last_minute and all(last_minute)
    # The kubelet acts up to 40 s after the threshold is crossed, and other pods move too.
    before = [(left, risk) for left, risk in ahead if left > 2 and risk]
    countdowns = [left - risk["secondsToEviction"] for left, risk in before if risk["secondsToEviction"]]
    assert abs(countdowns[-1]) < 50
    running = [row["pod"] for row in eviction.top["rows"] if not row["downContainers"]]
    assert running[0] == "importer"


def test_the_eviction_is_explained_once_by_the_command_the_page_and_the_alert(node, eviction):
    [told] = eviction.live["evictions"]
    assert eviction.live["ooms"] == eviction.live["otherExits"] == []
    assert f"was using {told['usageBytes'] >> 10}Ki, request is 64Mi" in eviction.status["message"]
    assert told["samples"][-1]["kubeletWssBytes"] == pytest.approx(told["usageBytes"], abs=60 * MIB)
    assert "It went first because" in told["cause"] and f"the largest being {NAMESPACE}/importer" in told["cause"]
    assert eviction.page.count(f"{NAMESPACE}/importer <small>") == 1 and "It went first because" in eviction.page
    [alert] = eviction.alerts
    assert alert["labels"]["alertname"] == "MemgapPodEvicted"
    assert alert["annotations"]["description"].endswith("against a request of 64MiB.")


def test_the_store_explains_the_eviction_after_its_pod_is_deleted(node, eviction):
    assert eviction.stored.returncode == 0, eviction.stored.stderr
    report = json.loads(eviction.stored.stdout)
    [live], [stored] = eviction.live["evictions"], report["evictions"]
    assert (stored["pod"], stored["container"], stored["requestBytes"]) == ("importer", "app", 64 * MIB)
    assert stored["usageBytes"] == pytest.approx(live["usageBytes"], abs=60 * MIB)
    assert datetime.fromisoformat(stored["time"]).timestamp() == pytest.approx(eviction.time + 45, abs=50)
    assert stored["samples"] and not of_pod(report["ooms"], "importer")
