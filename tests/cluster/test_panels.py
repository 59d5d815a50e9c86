"""What a user sees in each panel: real exporters, a real Prometheus, and Grafana's own transformations and units.

Two clusters have workloads and nodes of the same names. With SCREENSHOTS=FOLDER, previews of the dashboards are saved.
"""

import functools
import gzip
import json
import os
import threading
from contextlib import ExitStack, contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from harness import grafana, grafana_preview, memgap, prometheus
from harness.deploy import OVERVIEW_RULES, RULES
from harness.lab import NODE, REPO, eventually

RECORDINGS = {"east": REPO / "recordings/v2-systemd", "west": REPO / "recordings/v2-mglru"}
CATALOG = {"namespace": "shop", "workload": "catalog"}
CHOSEN = {"overview": {}, "workload": CATALOG, "hpa": CATALOG, "node": {"node": NODE}}


def with_awkward_sizes(objects):
    """The sizes for which an HPA's view is not that of each container on its own."""
    pods = {each["metadata"]["name"]: each["spec"] for each in objects["items"]}
    pods["sidecar"]["initContainers"][1]["resources"] = {"requests": {"memory": "0"}}
    pods["best-effort"]["resources"] = {"requests": {"memory": "50Mi"}, "limits": {"memory": "400Mi"}}
    return objects


def made_up_hpa(replicas, reasons):
    """What serve-hpa exports for an HPA on catalog."""
    hpa = 'namespace="shop",horizontalpodautoscaler="catalog",workload_kind="Deployment",workload="catalog"'
    metric = f'{hpa},metric_index="0",metric="memory",metric_type="Resource",target_type="Utilization"'
    of_hpa = {"min_replicas": 1, "max_replicas": 8, "current_replicas": replicas, "desired_replicas": replicas}
    of_metric = {"value": 1.14, "target": 0.8, "proposed_replicas": replicas + 1, "failed": 0}
    of_metric |= {"scale_in_threshold": 0.4, "scale_out_threshold": 0.89}
    lines = ["memgap_build_info 1", f"memgap_hpa_status_outside_range{{{hpa}}} 0"]
    lines += [f"memgap_hpa_{name}{{{hpa}}} {value}" for name, value in of_hpa.items()]
    lines += [f"memgap_hpa_metric_{name}{{{metric}}} {value}" for name, value in of_metric.items()]
    lines += [f'memgap_hpa_held{{{hpa},reason="{reason}"}} 1' for reason in reasons]
    return "\n".join(lines) + "\n"


def made_up_eviction():
    """No recording has one."""
    labels = f'node="{NODE}",namespace="shop",pod="import-x7",workload_kind="Job",workload="import"'
    return f"memgap_pod_evictions_total{{{labels}}} 1\n"


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving_files(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(QuietFiles, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("panels")


@pytest.fixture(scope="module")
def sources(folder):
    """By cluster, the flags that name its node."""
    west = with_awkward_sizes(json.loads((RECORDINGS["west"] / "objects.json").read_text()))
    (folder / "west.json").write_text(json.dumps(west))
    objects = {"east": RECORDINGS["east"] / "objects.json", "west": folder / "west.json"}
    return {name: ["--path.cgroup", RECORDINGS[name] / "cgroup", "-f", objects[name]] for name in RECORDINGS}


@pytest.fixture(scope="module")
def servers(folder, sources):
    """`both` has the two clusters and the default rules, and `all-rules` the Overview's too.

    `east` and `west` have one cluster each, with no rules or cluster label.
    """
    (folder / "east.txt").write_text(made_up_hpa(2, ["window", "policy"]) + made_up_eviction())
    (folder / "west.txt").write_text(made_up_hpa(5, []))
    with ExitStack() as stack:
        files = stack.enter_context(serving_files(folder))
        nodes = {name: stack.enter_context(memgap.serving("serve", *flags)).url for name, flags in sources.items()}

        def start(name, labels_by_cluster, **config):
            node_targets, hpa_targets = [], []
            for cluster, labels in labels_by_cluster.items():
                address = nodes[cluster].removeprefix("http://")
                node_targets.append({"targets": [address], "labels": labels | {"instance": NODE}})
                hpa_targets.append({"targets": [files], "labels": labels | {"__metrics_path__": f"/{cluster}.txt"}})
            jobs = {"memgap": node_targets, "memgap-hpa": hpa_targets}
            config["scrape_configs"] = [{"job_name": job, "static_configs": each} for job, each in jobs.items()]
            (folder / name).mkdir()
            return stack.enter_context(prometheus.running(folder / name, config))

        labelled = {cluster: {"cluster": cluster} for cluster in sources}
        started = {cluster: start(cluster, {cluster: {}}) for cluster in sources}
        started["both"] = start("both", labelled, rule_files=[str(RULES)])
        started["all-rules"] = start("all-rules", labelled, rule_files=[str(RULES), str(OVERVIEW_RULES)])
        # Several scrapes give a rate, and leave time for the rules.
        for name, server in started.items():
            count = 2 if name in sources else 4
            eventually(lambda server=server, count=count: len(server.query("sum_over_time(up[5m]) >= 4")) == count, 120)
        yield started


def opened(server, name, **chosen):
    return grafana.open_dashboard(server, name, grafana.Window.last(60), **CHOSEN[name] | chosen)


def seen(panels):
    """All that is written in each panel, but for the length of its lines."""
    readers = {"stat": lambda panel: panel.text, "timeseries": lambda panel: panel.latest}
    readers["table"] = lambda panel: sorted(panel.rows, key=str)
    return {title: readers[panel.model["type"]](panel) for title, panel in panels.items()}


@pytest.mark.parametrize("name", grafana.DASHBOARDS)
def test_each_cluster_reads_as_if_it_were_alone_and_had_no_rules(servers, name):
    dashboard = grafana.DASHBOARDS[name]
    assert grafana.options(servers["both"], dashboard, "cluster") == {"east", "west"}
    assert grafana.options(servers["east"], dashboard, "cluster") == set()
    alone = {cluster: seen(opened(servers[cluster], name)) for cluster in RECORDINGS}
    assert alone["east"] != alone["west"]
    for cluster in RECORDINGS:
        window = grafana.Window.last(60)
        panels = grafana.open_dashboard(servers["both"], name, window, cluster=cluster, **CHOSEN[name])
        assert seen(panels) == alone[cluster]
        if "SCREENSHOTS" in os.environ:
            path = f"{os.environ['SCREENSHOTS']}/{name}-{cluster}.png"
            grafana_preview.save(path, dashboard["title"], panels.values(), window, [])
    for variable, value in CHOSEN[name].items():
        assert value in grafana.options(servers["east"], dashboard, variable, **CHOSEN[name])


def test_the_overview_uses_the_rules_that_are_loaded_unless_a_job_or_an_instance_is_chosen(servers):
    def used(server, **chosen):
        dashboard, names = grafana.DASHBOARDS["overview"], ("view_rules", "overview_rules")
        return [name for name in names if grafana.options(servers[server], dashboard, name, **chosen) == {"loaded"}]

    assert used("all-rules", cluster="east") == ["view_rules", "overview_rules"]
    assert used("both", cluster="east") == ["view_rules"]
    assert used("all-rules", cluster="east", instance=NODE) == used("east") == []


@pytest.mark.parametrize("cluster", RECORDINGS)
def test_the_overview_shows_the_same_with_its_own_rules(servers, cluster):
    without = seen(opened(servers[cluster], "overview"))
    assert seen(opened(servers["all-rules"], "overview", cluster=cluster)) == without


def test_the_rules_series_do_not_stand_in_for_a_chosen_instance(servers):
    elsewhere = seen(opened(servers["all-rules"], "overview", cluster="east", instance="another"))
    assert elsewhere["Largest gaps between the two views, and why"] == elsewhere["Closest to an OOM kill"] == []


@pytest.mark.parametrize("cluster", RECORDINGS)
def test_the_rules_give_the_views_of_top(servers, sources, cluster):
    rows = memgap.report("top", "-A", "--by", "workload", *sources[cluster])["rows"]
    for rule, key in [("kubelet_wss_request", "kubeletWssRequestRatio"), ("rss_limit", "rssLimitRatio")]:
        recorded = servers["both"].query(f'workload:memgap_{rule}:ratio{{cluster="{cluster}"}}')
        printed = {row["workload"]: row[key] for row in rows if row[key] is not None}
        assert len(printed) >= 6
        assert {labels["workload"]: value for labels, value in recorded} == pytest.approx(printed)


def test_the_overview_has_one_full_row_for_each_workload(servers):
    panels = opened(servers["east"], "overview")
    rows = panels["Largest gaps between the two views, and why"].rows
    assert [row["Workload"] for row in rows[:3]] == ["dentries", "skewed", "catalog"]
    assert len({row["Workload"] for row in rows}) == len(rows)
    assert list(rows[2].items()) == [
        ("Namespace", "shop"),
        ("Kind", "Deployment"),
        ("Workload", "catalog"),
        ("HPA view", "114%"),
        ("Console view", "20%"),
        ("Gap", "94%"),
        ("Main cause", "Memory outside RSS"),
        ("From memory outside RSS", "73%"),
        ("From limit above request", "20%"),
        ("Largest part", "active_cache"),
        ("Part's size", "180 MiB"),
    ]
    closest = panels["Closest to an OOM kill"].rows[0]
    assert (closest["Workload"], closest["Unreclaimable / limit"]) == ("shared-memory", "85%")
    assert panels["Working set with no request"].rows[0]["Workload"] == "best-effort"


def test_the_workload_shows_both_views_and_the_highest_sample_under_the_limit(servers):
    shown = seen(opened(servers["east"], "workload"))
    assert list(shown.values())[:4] == ["114%", "20%", "94%", "2"]
    assert shown["Memory that can't be reclaimed, against the limit"] == {
        "app when scraped": "52.3 MiB",
        "app highest sample": "52.3 MiB",
        "app limit": "256 MiB",
    }
    assert [(row["Request"], row["Working set / request"]) for row in shown["Containers"]] == [("128 MiB", "114%")] * 2
    assert [title for title, content in shown.items() if not content] == ["OOM kills"]


def test_a_pod_level_limit_is_drawn(servers):
    shown = seen(opened(servers["west"], "workload", workload="best-effort"))
    assert shown["Limit / request"] == "8"
    assert shown["Memory that can't be reclaimed, against the limit"]["Limit of the whole pod"] == "400 MiB"


def test_a_kill_is_listed_and_marked_at_its_time(servers, sources):
    chosen = CATALOG | {"workload": "oom-once"}
    [row] = opened(servers["east"], "workload", **chosen)["OOM kills"].rows
    assert (row["Pod"], row["Container"], row["Limit then"]) == ("oom-once", "app", "64 MiB")
    assert row["Last kill"].endswith(" ago") or row["Last kill"].startswith("in ")
    [(_, killed_at)] = servers["east"].query("memgap_container_last_oom_timestamp_seconds")
    marks = grafana.marks(servers["both"], "workload", grafana.Window.last(60), cluster="east", **chosen)
    assert marks == [(killed_at, "oom-once app was OOM-killed", "red")]


def test_an_hpa_with_two_reasons_has_one_full_row_and_both_reasons(servers):
    panels = opened(servers["east"], "hpa")
    [row] = panels["All autoscalers"].rows
    assert list(row.values()) == ["shop", "Deployment", "catalog", "catalog", "2", "3", "8", "0", "yes"]
    reasons = panels["What limits each autoscaler"]
    assert reasons.names == ["Namespace", "HPA", "Limited by"]
    assert {row["Limited by"] for row in reasons.rows} == {"Stabilization window", "A scaling policy"}
    assert all(panel.fields for panel in panels.values())


def test_the_node_lists_the_eviction_order_that_the_kubelet_logged(servers):
    panels = opened(servers["east"], "node")
    logged = (RECORDINGS["east"] / "eviction-order.txt").read_text().split()[:-1]
    assert [f"{row['Namespace']}/{row['Pod']}" for row in panels["Eviction order"].rows] == logged
    assert panels["Allocatable"].text == "2.99 GiB" and all(panel.fields for panel in panels.values())


def test_an_eviction_is_listed_and_marked(servers):
    [row] = opened(servers["east"], "node")["Evictions for memory"].rows
    assert (row["Pod"], row["Workload"], row["Evictions"]) == ("import-x7", "import", "1")
    marks = grafana.marks(servers["east"], "workload", grafana.Window.last(900), namespace="shop", workload="import")
    assert [(text, colour) for _, text, colour in marks] == [("import-x7 was evicted for memory", "purple")]


def test_scaling_is_marked_where_the_real_controller_scaled(tmp_path):
    with gzip.open(REPO / "recordings/history/scales.jsonl.gz") as lines:
        scales = [each for each in map(json.loads, lines) if each["name"] == "catalog"]
    window = grafana.Window(int(scales[0]["time"]) - 300, int(scales[-1]["time"]) + 600)
    with prometheus.with_recorded_history(tmp_path) as server:
        for name in ("hpa", "workload"):
            marks = grafana.marks(server, name, window, **CATALOG)
            assert [text for _, text, _ in marks] == [f"Scaled to {each['to']} replicas" for each in scales]
            # serve-hpa's interval, the scrape's and the marks' own step.
            assert all(0 <= mark[0] - each["time"] <= 15 + 30 + 60 for mark, each in zip(marks, scales, strict=True))
