"""The image and the manifests on a real node, against its kubelet and a real Prometheus."""

import pytest
import yaml

from harness import deploy, grafana, image, memgap, metrics_api, own_series, prometheus
from harness.hpa_cases import autoscaler, pod_metrics, utilization
from harness.lab import NODE, REPO, eventually, run

on_both = pytest.mark.parametrize("node", ["v1", "v2"], indirect=True)
on_v2 = pytest.mark.parametrize("node", ["v2"], indirect=True)


@pytest.fixture(scope="session")
def installed(node):
    deploy.manifests(node)
    deploy.workloads(node)
    return node


def test_the_image_is_small_and_holds_little_but_the_binary():
    files = {str(file.relative_to(image.root())) for file in image.root().rglob("*") if file.is_file()}
    assert files == {"usr/local/bin/memgap", "usr/share/doc/memgap/LICENSE", "etc/ssl/certs/ca-certificates.crt"}
    assert image.archive().stat().st_size < 20e6 and image.config()["User"] == "65534:65534"
    assert "catalog" in run("chroot", "--userspec=65534", image.root(), "/usr/local/bin/memgap", "top", "--demo")


def agree(node, value_of):
    """The kubelet's figures are up to 30 s old, so a pod that has just settled needs a few tries."""

    def compare():
        theirs = {
            key: (each["rssBytes"], each["workingSetBytes"]) for key, each in deploy.kubelet_figures(node).items()
        }
        figure = value_of()
        assert len(theirs) == 10
        assert {key: (figure("rss", *key), figure("kubelet_wss", *key)) for key in theirs} == theirs
        return theirs

    return eventually(compare, seconds=240, every=5)


@on_both
def test_the_daemonset_agrees_with_the_kubelet(installed):
    def scraped():
        scrape = memgap.scrape(deploy.exporter_url(installed))
        assert scrape.value("memgap_source_info", source="kubernetes", cgroup_version=installed.cgroup_version)
        assert scrape.value("memgap_unmatched_containers") == 0
        assert scrape.value("memgap_pod_oom_kills_total", pod="oom-once") >= 1
        return lambda name, pod, container: scrape.value(f"memgap_container_{name}_bytes", pod=pod, container=container)

    for (pod, container), (rss, wss) in sorted(agree(installed, scraped).items()):
        print(f"{installed.cgroup_version} {pod}/{container}: both say RSS {rss} and working set {wss}")


@on_both
def test_it_runs_unprivileged_under_its_own_account_and_doctor_passes_there(installed):
    [pod] = deploy.exporters(installed)
    assert pod["spec"]["serviceAccountName"] == "memgap" and pod["status"]["containerStatuses"][0]["restartCount"] == 0
    script = 'for p in $(pidof memgap); do grep -E "^(Uid|CapEff|Seccomp|NoNewPrivs):" /proc/$p/status; done'
    lines = {" ".join(line.split()) for line in installed.script("node", "sh", "-c", script).splitlines()}
    assert lines == {"Uid: 65534 65534 65534 65534", "CapEff: 0000000000000000", "Seccomp: 2", "NoNewPrivs: 1"}
    checks = installed.kubectl("-n", "memgap", "exec", "daemonset/memgap", "--", "memgap", "doctor")
    assert f"cgroup {installed.cgroup_version}" in checks and "may watch pods" in checks
    assert "threshold is 100Mi, by the limit" in checks and "MGLRU is off" in checks


@on_v2
def test_top_node_and_the_page_work_from_outside(installed):
    cluster = ["--kubeconfig", installed.kubeconfig]

    def through_the_proxy():
        rows = {(row["pod"], row["container"]): row for row in memgap.report("top", "-n", "shop", *cluster)["rows"]}
        return lambda name, *key: rows[key][{"rss": "rssBytes", "kubelet_wss": "kubeletWssBytes"}[name]]

    agree(installed, through_the_proxy)
    checked = memgap.call("doctor", *cluster).stdout
    assert "exporters answer for 1 of 1 node" in checked and "may list horizontalpodautoscalers" in checked
    [node] = memgap.report("node", *cluster)["nodes"]
    assert [pod["pod"] for pod in node["evictionOrder"][:3]] == ["dentries", "skewed-0", "best-effort"]
    assert node["allocatableBytes"] == int(installed.get("node", NODE)["status"]["allocatable"]["memory"][:-2]) << 10
    name = deploy.exporters(installed)[0]["metadata"]["name"]
    page = installed.kubectl("get", "--raw", f"/api/v1/namespaces/memgap/pods/{name}:10078/proxy/")
    assert "shop/skewed-0" in page and 'href="metrics"' in page and "applySort()" in page

    installed.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "silent"}})
    try:
        partial = memgap.call("top", "-A", *cluster)
    finally:
        installed.kubectl("delete", "node", "silent")
    assert partial.returncode == 0 and "skewed-0" in partial.stdout and "silent is left out" in partial.stderr
    lister = installed.account("lister", {"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]})
    assert 'resources: ["pods/proxy"]' in memgap.call("top", "--kubeconfig", lister).stderr


@on_v2
def test_top_reads_the_kubelet_where_it_finds_no_exporter(installed):
    def views(*flags):
        rows = memgap.report("top", "-n", "shop", "--by=workload", "--kubeconfig", installed.kubeconfig, *flags)["rows"]
        return {row["workload"]: (row["wssBytes"], row["rssLimitRatio"], row["kubeletWssRequestRatio"]) for row in rows}

    def compare():
        cgroups, kubelet = views()["catalog"], views("--exporter-namespace", "default")["catalog"]
        # Only an exporter has WSS.
        assert cgroups[0] and kubelet == (None, *cgroups[1:])
        return True

    eventually(compare, seconds=240, every=5)


@pytest.fixture(scope="session")
def autoscaled(installed):
    """Two HPAs that the real controller runs on the kubelet's own figures, and that leave the pods as they are."""
    with metrics_api.registered(installed) as stand_in:
        labels = {
            pod["metadata"]["name"]: pod["metadata"].get("labels")
            for pod in installed.get("-n", "shop", "pods")["items"]
        }
        figures = deploy.kubelet_figures(installed).items()
        usage = {pod: {name: {"memory": str(each["workingSetBytes"])}} for (pod, name), each in figures if labels[pod]}
        stand_in.set_pod_metrics("shop", [pod_metrics("shop", pod, labels[pod], each) for pod, each in usage.items()])
        hpa = autoscaler("catalog", installed.get("-n", "shop", "deploy/catalog"), [utilization("memory", 110)])
        installed.apply(hpa | {"metadata": {"name": "catalog", "namespace": "shop"}})
        deploy.wait_until_ready(installed, "memgap", "deployment/memgap-hpa")
        yield installed


@on_v2
def test_explain_joins_the_controllers_figure_with_the_cgroups(autoscaled):
    def reported():
        metrics = autoscaled.get("-n", "shop", "hpa/catalog")["status"]["currentMetrics"]
        return metrics and metrics[0].get("resource")

    theirs = eventually(reported, seconds=120)["current"]
    [hpa] = memgap.report("explain", "catalog", "-n", "shop", "--kubeconfig", autoscaled.kubeconfig)["hpas"]
    assert (hpa["metrics"][0]["current"], hpa["heldBy"]) == (theirs, ["tolerance"])
    assert hpa["console"]["views"]["mainCause"] == "active_cache" and hpa["console"]["replicasByRss"] == 1


@pytest.fixture(scope="session")
def server(autoscaled, tmp_path_factory):
    config = yaml.safe_load((REPO / "deploy/prometheus/scrape.yaml").read_text())
    for job in config["scrape_configs"]:
        job["kubernetes_sd_configs"][0]["kubeconfig_file"] = str(autoscaled.kubeconfig)
    folder = tmp_path_factory.mktemp("prometheus")
    # Some groups run minutes apart, which is too long to wait.
    groups = [group | {"interval": "3s"} for group in yaml.safe_load(deploy.RULES.read_text())["groups"]]
    (folder / "rules.yaml").write_text(yaml.safe_dump({"groups": groups}))
    with prometheus.running(folder, config | {"rule_files": ["rules.yaml"]}) as server:
        eventually(lambda: server.query("memgap_hpa_metric_value") and server.query("memgap_container_rss_bytes"), 180)
        yield server


@on_v2
def test_prometheus_finds_it_and_agrees_with_the_kubelet(installed, server):
    def stored(name, pod, container):
        [(_, value)] = server.query(f'memgap_container_{name}_bytes{{pod="{pod}",container="{container}"}}')
        return value

    agree(installed, lambda: stored)
    [(labels, _)] = server.query("memgap_node_allocatable_bytes")
    assert labels == {"__name__": "memgap_node_allocatable_bytes", "job": "memgap", "instance": NODE, "node": NODE}


@on_v2
def test_the_stock_edit_role_gives_the_hpa_view_and_with_prometheus_both_views(autoscaled, server):
    # metrics-server's manifests add this to the stock roles.
    labels = {"rbac.authorization.k8s.io/aggregate-to-edit": "true"}
    rules = [{"apiGroups": ["metrics.k8s.io"], "resources": ["pods"], "verbs": ["get", "list", "watch"]}]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "rules": rules}
    autoscaled.apply(role | {"metadata": {"name": "pod-metrics", "labels": labels}})
    autoscaled.kubectl("-n", "shop", "create", "rolebinding", "dev", "--clusterrole=edit", "--user=dev")
    dev = ["--kubeconfig", autoscaled.kubeconfig, "--as", "dev", "-n", "shop"]

    def views(*flags):
        """From `top` and then from `explain`, in percent."""
        [row] = (
            row for row in memgap.report("top", "--by=workload", *dev, *flags)["rows"] if row["workload"] == "catalog"
        )
        [hpa] = memgap.report("explain", "catalog", *dev, *flags)["hpas"]
        ratios = [row["rssLimitRatio"], ((hpa["console"] or {}).get("views") or {}).get("rssLimitRatio")]
        return {
            "hpa": [int(100 * row["kubeletWssRequestRatio"]), hpa["metrics"][0]["current"]["averageUtilization"]],
            "console": [ratio and int(100 * ratio) for ratio in ratios],
        }

    [status] = autoscaled.get("-n", "shop", "hpa/catalog")["status"]["currentMetrics"]
    hpa_view = status["resource"]["current"]["averageUtilization"]
    figures = deploy.kubelet_figures(autoscaled).items()
    rss = [each["rssBytes"] for (pod, _), each in figures if pod.startswith("catalog")]
    console_view = 100 * sum(rss) // (len(rss) * (256 << 20))
    eventually(lambda: memgap.report("top", *dev)["rows"])
    assert views() == {"hpa": [hpa_view] * 2, "console": [None] * 2}
    assert views("--prometheus", server.url) == {"hpa": [hpa_view] * 2, "console": [console_view] * 2}


@on_v2
def test_the_skew_alert_is_active_for_the_skewed_pod_alone(server):
    def active(name):
        return {
            alert["labels"].get("workload")
            for alert in server.get("alerts")["alerts"]
            if alert["labels"]["alertname"] == name
        }

    assert eventually(lambda: active("MemgapRequestLimitSkew")) == {"skewed"}
    assert eventually(lambda: active("MemgapHPAScaledByCache")) == {"catalog"}
    assert {rule["health"] for group in server.get("rules")["groups"] for rule in group["rules"]} == {"ok"}


@on_v2
@pytest.mark.parametrize("name", grafana.DASHBOARDS)
def test_every_query_of_a_dashboard_returns_data(server, name):
    chosen = {"overview": {}, "node": {"node": NODE}}.get(name, {"namespace": "shop", "workload": "catalog"})

    def check():
        panels = grafana.open_dashboard(server, name, grafana.Window.last(60), **chosen)
        assert {title for title, panel in panels.items() if not panel.fields} <= {"OOM kills", "Evictions for memory"}
        return True

    # A rate needs two scrapes.
    eventually(check, seconds=30)


@on_v2
def test_a_prometheus_that_scrapes_only_memgap_answers_every_command_in_full(autoscaled, server):
    status = autoscaled.get("-n", "shop", "hpa/catalog")["status"]
    in_the_image = ["chroot", "--userspec=65534", image.root(), "/usr/local/bin/memgap"]
    for program in ([memgap.binary()], in_the_image):
        own_series.check_answers(program, server, status)


@on_v2
def test_helm_installs_it(installed):
    helm = ["helm", "--kubeconfig", installed.kubeconfig, "--namespace", "by-helm"]
    values = ["hpaExporter.enabled=false", "nodeExporter.evictionThreshold=200Mi", "dashboards.enabled=true"]
    run(*helm, "install", "second", deploy.CHART, "--create-namespace", *(f"--set={value}" for value in values))
    try:
        deploy.wait_until_ready(installed, "by-helm", "daemonset/second-memgap")
        scrape = memgap.scrape(deploy.exporter_url(installed, "by-helm"))
        assert scrape.value("memgap_node_eviction_threshold_bytes", signal="memory.available") == 200 << 20
        assert scrape.value("memgap_container_rss_bytes", pod="skewed-0") > 100 << 20
    finally:
        run(*helm, "uninstall", "second")
