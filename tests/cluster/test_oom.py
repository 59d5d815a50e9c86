"""Real OOM kills on the lab's node, side by side, under the DaemonSet and a real Prometheus.

With MEMGAP_RECORD_DEMO=1, the run on cgroup v2 also writes the recording that `memgap oom --demo` shows, to which
recordings/make-demo then adds an eviction. The example in docs/oom.md then needs the new output.
"""

import json
import os
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from harness import deploy, guest, memgap, prometheus
from harness.lab import REPO, eventually

on_both = pytest.mark.parametrize("node", ["v1", "v2"], indirect=True)
on_v2 = pytest.mark.parametrize("node", ["v2"], indirect=True)
on_v1 = pytest.mark.parametrize("node", ["v1"], indirect=True)

NAMESPACE = "store"
MIB = 1 << 20
# In MiB a minute. The alert needs nearly four minutes of growth, and is tested on v2 alone.
LEAK = {"v2": 28, "v1": 140}
SLOW_SCRAPE = 45


def container(command, limit=None, name="app", **more):
    resources = {"requests": {"memory": "32Mi"}, "limits": {"memory": limit}} if limit else {}
    return {"name": name, "image": "lab.test/hog:1", "command": command.split(), "resources": resources, **more}


def pod(name, *containers, restart="Never", **more):
    spec = {"containers": containers, "restartPolicy": restart, "terminationGracePeriodSeconds": 0, **more}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": NAMESPACE}, "spec": spec}


def crash_loop(name, limit):
    return pod(name, container("hog anon 100", limit), restart="Always")


def pods(version):
    """The leak is first, since it takes longest."""
    yield pod("sessions", container(f"hog anon 12 leak {LEAK[version]}", "128Mi"))
    yield crash_loop("checkout", "64Mi")
    yield pod("reports", container("hog anon 60 wait 45 anon 200", "128Mi"))
    if version == "v1":
        yield pod("workers", container("hog anon 12 wait 45 child 200", "64Mi"))
        return
    shared = [container("hog anon 20", name="proxy"), container("hog anon 10 wait 45 shmem 4 anon 200")]
    yield pod("render", *shared, resources={"limits": {"memory": "96Mi"}})
    yield pod("search", container("hog anon 150 leak 8", "256Mi"))
    yield pod("gateway", container("hog anon 16 spike 80", "128Mi"))
    yield pod("batch", container("dd if=/dev/zero of=/dev/null bs=90M count=1", "128Mi"))
    scratch = [{"name": "scratch", "mountPath": "/scratch"}]
    unpack = container("dd if=/dev/zero of=/scratch/data bs=1M count=40", "64Mi", "unpack", volumeMounts=scratch)
    volumes = [{"name": "scratch", "emptyDir": {"medium": "Memory"}}]
    yield pod("importer", container("hog anon 40", "64Mi"), initContainers=[unpack], volumes=volumes)


def route(url):
    status, text = memgap.fetch(f"{url}/api/v1/ooms")
    assert status == 200, text
    return json.loads(text)


def kills_of(reply, name):
    return [each for each in reply["ooms"] if (each["namespace"], each["pod"]) == (NAMESPACE, name)]


def status_of(node, name):
    statuses = node.get("-n", NAMESPACE, "pod", name)["status"].get("containerStatuses", [])
    return next((each for each in statuses if each["name"] == "app"), {"state": {}})


def scraping(stack, folder, url, **job):
    job |= {"job_name": "memgap", "static_configs": [{"targets": [url.removeprefix("http://")]}]}
    rules = [] if "scrape_interval" in job else [str(REPO / "deploy/prometheus/rules.yaml")]
    return stack.enter_context(prometheus.running(folder, {"scrape_configs": [job], "rule_files": rules}))


def spike_between_scrapes(node, server):
    """Returns the highest scraped figure, and the highest recent maximum."""
    series = 'memgap_container_unreclaimable%s_bytes{pod="gateway"}'

    def scrapes():
        return sum(value for _, value in server.query(f"count_over_time({series % ''}[1h])"))

    before = scrapes()
    eventually(lambda: scrapes() > before, deploy.PATIENCE, every=0.3)
    node.kubectl("-n", NAMESPACE, "exec", "gateway", "--", "kill", "-USR1", "1")
    before = scrapes()
    eventually(lambda: scrapes() > before, 3 * SLOW_SCRAPE)
    return [server.query(f"max_over_time({series % kind}[1h])")[0][1] for kind in ("", "_recent_max")]


def crash_loop_at_rest(node, url):
    """The kubelet's count of the container's runs, and the exporter's replies, during one back-off."""
    status = status_of(node, "checkout")
    assert "waiting" in status["state"] and status["restartCount"] >= 2
    time.sleep(3)
    replies = memgap.scrape(url), json.loads(memgap.fetch(f"{url}/api/v1/node")[1]), route(url)
    command = memgap.call("oom", "-n", NAMESPACE, "--kubeconfig", node.kubeconfig)
    assert status_of(node, "checkout") == status
    return status["restartCount"] + 1, *replies, command


@pytest.fixture(scope="module")
def run(node, tmp_path_factory):
    deploy.manifests(node)
    url, seen = deploy.exporter_url(node), SimpleNamespace()
    with ExitStack() as stack:
        node.kubectl("create", "namespace", NAMESPACE)
        stack.callback(node.kubectl, "delete", "namespace", NAMESPACE, "--wait=false")
        eventually(lambda: node.get("-n", NAMESPACE, "serviceaccount", "default"))
        server = scraping(stack, tmp_path_factory.mktemp("fast"), url)
        seldom = scraping(stack, tmp_path_factory.mktemp("slow"), url, scrape_interval=f"{SLOW_SCRAPE}s")
        node.apply(*pods(node.cgroup_version))
        if node.cgroup_version == "v2":
            eventually(lambda: "running" in status_of(node, "gateway")["state"], deploy.PATIENCE, every=2)
            seen.scraped, seen.recent_max = spike_between_scrapes(node, seldom)
            node.apply(crash_loop("checkout-raised", "168Mi"))
        for name in ("reports", "sessions"):
            eventually(lambda name=name: kills_of(route(url), name), deploy.PATIENCE, every=2)
        # By now the status has told of each kill too, and a second report of one would be there.
        eventually(lambda: "terminated" in status_of(node, "sessions")["state"], every=2)
        at_rest = eventually(lambda: crash_loop_at_rest(node, url), 300, every=2)
        seen.runs, seen.scrape, seen.node, seen.reply, seen.command = at_rest
        seen.alerts = server.get("query", query=f'ALERTS{{alertstate="firing",namespace="{NAMESPACE}"}}[1h]')["result"]
        seen.peaks = server.query('max_over_time(memgap_container_peak_bytes{pod="batch"}[1h])')
        seen.log = node.kubectl("-n", "memgap", "logs", deploy.exporters(node)[0]["metadata"]["name"])
        if node.cgroup_version == "v2":
            seen.raised = status_of(node, "checkout-raised"), node.kubectl("-n", NAMESPACE, "logs", "checkout-raised")
        print(seen.command.stdout, seen.command.stderr, seen.log, guest.shell(node, "dmesg | grep oom-kill:"), sep="\n")
        if node.cgroup_version == "v2" and os.environ.get("MEMGAP_RECORD_DEMO") == "1":
            record_demo(seen.reply)

        node.kubectl("-n", NAMESPACE, "delete", "pod", "reports")
        eventually(lambda: '"pod":"reports"' not in memgap.fetch(f"{url}/api/v1/node")[1])
        seen.after_deletion = route(url), memgap.scrape(url)
    return seen


def record_demo(reply):
    lists = {key: value for key, value in reply.items() if isinstance(value, list)}
    ours = {key: [each for each in value if each["namespace"] == NAMESPACE] for key, value in lists.items()}
    (REPO / "src/commands/oom/demo-ooms.json").write_text(json.dumps(reply | ours, separators=(",", ":")) + "\n")


def the_one_kill(run, name):
    [kill] = kills_of(run.reply, name)
    assert sum(each.value for each in run.scrape.find("memgap_container_ooms_total", pod=name)) == 1
    assert run.log.count(f'OOM kill namespace="{NAMESPACE}" pod="{name}"') == 1
    assert kill["container"] == "app"
    return kill


@on_both
def test_each_kill_of_a_crash_loop_counts_once_and_the_container_stays_in_sight(node, run):
    counts = run.scrape.find("memgap_container_ooms_total", pod="checkout", container="app")
    assert sum(each.value for each in counts) == run.runs
    kills = kills_of(run.reply, "checkout")
    print(node.cgroup_version, [each["scope"] for each in kills])
    assert {each["shape"] for each in kills} == {"startup"}
    possible = {"container_limit"} if node.cgroup_version == "v2" else {"container_limit", "unknown"}
    assert {each.labels["scope"] for each in counts if each.value} <= possible
    assert run.scrape.value("memgap_container_last_oom_limit_bytes", pod="checkout") == 64 * MIB
    [[app]] = [each["containers"] for each in run.node["pods"] if each["pod"] == "checkout"]
    assert (app["down"]["reason"], app["restarts"]) == ("CrashLoopBackOff", run.runs - 1)


@on_v2
def test_the_advised_limit_ends_the_crash_loop(node, run):
    assert "raise the limit to 168Mi" in " ".join(run.command.stdout.split("store/checkout/app")[1].split()[:200])
    status, log = run.raised
    assert status["restartCount"] == 0 and "holding" in log


@on_both
def test_a_spike_into_the_limit(node, run):
    kill = the_one_kill(run, "reports")
    possible = [("container_limit", "spike")]
    if node.cgroup_version == "v1":
        # The spike can be over, and the cgroups gone, between two samples.
        possible += [("unknown", "spike"), ("unknown", "unknown")]
    assert (kill["scope"], kill["shape"]) in possible
    assert kill["limitBytes"] == 128 * MIB
    assert any(60 * MIB <= each["unreclaimableBytes"] <= 62 * MIB for each in kill["samples"])


@on_both
def test_a_steady_leak(node, run):
    kill = the_one_kill(run, "sessions")
    assert (kill["scope"], kill["shape"], kill["part"]) == ("container_limit", "growth", "rss")
    assert kill["survived"] is False
    assert kill["bytesPerSecond"] == pytest.approx(LEAK[node.cgroup_version] * MIB / 60, rel=0.25)


@on_v2
def test_a_pod_level_limit(node, run):
    kill = the_one_kill(run, "render")
    assert (kill["scope"], kill["shape"], kill["limitBytes"]) == ("pod_limit", "spike", 96 * MIB)


@on_v2
def test_files_that_an_init_container_left_in_memory(node, run):
    kill = the_one_kill(run, "importer")
    assert (kill["scope"], kill["shape"], kill["leftoverBytes"]) == ("pod_limit", "startup", 40 * MIB)


@on_v2
def test_a_job_of_a_second_keeps_its_peak(node, run):
    [(_, peak)] = run.peaks
    assert 89 * MIB <= peak <= 100 * MIB


@on_v1
def test_a_kill_that_the_container_survives(node, run):
    kill = the_one_kill(run, "workers")
    assert (kill["scope"], kill["shape"]) == ("container_limit", "spike")


@on_v2
def test_a_slow_leak_is_at_risk_with_its_time_left(node, run):
    [risk] = [each for each in run.reply["atRisk"] if each["namespace"] == NAMESPACE]
    left = (256 * MIB - risk["unreclaimableBytes"]) / (8 * MIB / 60)
    assert risk["pod"] == "search" and risk["secondsToLimit"] == pytest.approx(left, rel=0.25)


@on_v2
def test_a_spike_of_three_seconds_between_two_scrapes_shows_in_prometheus(node, run):
    print(f"scraped {run.scraped / MIB:.1f}Mi, recent maximum {run.recent_max / MIB:.1f}Mi")
    assert run.scraped < 20 * MIB and 96 * MIB <= run.recent_max < 110 * MIB


@on_v2
def test_the_leaks_alert_fires_before_its_kill(node, run):
    def first_firing(alert):
        return {
            each["metric"]["pod"]: each["values"][0][0] for each in run.alerts if each["metric"]["alertname"] == alert
        }

    heading = first_firing("MemgapHeadingForLimit")
    killed = run.scrape.value("memgap_container_last_oom_timestamp_seconds", pod="sessions")
    print(f"it fired {killed - heading['sessions']:.0f} s before the kill")
    assert heading["sessions"] < killed and set(heading) <= {"sessions", "search"}
    assert {"checkout", "reports", "render"} <= set(first_firing("MemgapOOMKill"))


@on_both
def test_a_kill_outlives_its_pod_and_the_command_tells_of_it(node, run):
    reply, scrape = run.after_deletion
    assert kills_of(reply, "reports") == kills_of(run.reply, "reports")
    assert sum(each.value for each in scrape.find("memgap_container_ooms_total", pod="reports")) == 1
    assert run.command.returncode == 0 and "store/sessions/app" in run.command.stdout
    assert "It is down now: CrashLoopBackOff" in run.command.stdout


@on_v2
def test_a_kill_for_a_limit_above_the_pod_is_the_nodes(node):
    with guest.exporter_with_cgroups(node, 2):
        eventually(lambda: memgap.scrape(guest.URL).value("memgap_sample_rounds_total"))
        hog = f"sh -c 'echo 0 >{guest.container_cgroup(2)}/cgroup.procs; exec /tmp/hog anon 100' || true"
        guest.shell(node, f"echo 32M >{guest.ROOT}/kubepods/memory.max; {hog}")
        [kill] = eventually(lambda: route(guest.URL)["ooms"])
    assert (kill["pod"], kill["scope"]) == (guest.pod_name(2), "node")
