"""The chart, and the files that are made from it."""

import base64
import json
import re
import shutil
import subprocess

import pytest
import yaml

from harness import memgap
from harness.deploy import CHART, OVERVIEW_RULES, RULES, alerts
from harness.hpa_cases import LABELS, autoscaler, utilization, workload
from harness.lab import PROMTOOL, REPO, eventually, run

OPTIONS = ["scrapeAnnotations", "prometheusRule", "dashboards", "networkPolicy"]
WEB = ["web.tls.secretName=tls", "web.tls.serverName=memgap", "web.tls.clientSecretName=client"]
WEB += ["web.basicAuth.users.prometheus=hash", "web.basicAuth.secretName=password"]
VIEWER = ["rbac.viewer.create=true", "rbac.viewer.subjects[0].kind=ServiceAccount"]
VIEWER += ["rbac.viewer.subjects[0].name=reader", "rbac.viewer.subjects[0].namespace=default"]


def render(*settings):
    flags = [f"--set={setting}" for setting in settings]
    return [each for each in yaml.safe_load_all(run("helm", "template", "memgap", CHART, *flags)) if each]


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def pod_specs(objects):
    return [each["spec"]["template"]["spec"] for each in objects if each["kind"] in ("DaemonSet", "Deployment")]


def test_the_generated_files_have_not_drifted(tmp_path):
    for folder in ("deploy", "dashboards"):
        shutil.copytree(REPO / folder, tmp_path / folder)
    run(tmp_path / "deploy/render")
    for folder in ("deploy", "dashboards"):
        run("diff", "--recursive", REPO / folder, tmp_path / folder)


def test_the_chart_lints_and_has_the_crates_version():
    run("helm", "lint", "--strict", CHART)
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    assert f'\nversion = "{version}"' in (REPO / "Cargo.toml").read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["serviceMonitor.enabeld=true"], "enabeld"),
        (["nodeExporter.evictionThreshold=100mb"], "evictionThreshold"),
        (["serviceMonitor.enabled=true", "podMonitor.enabled=true"], "twice"),
        (["prometheusRule.enabled=true", "prometheusRule.alerts.Nothing.enabled=false"], "no alert Nothing"),
        (["web.tls.clientSecretName=client"], "needs web.tls.secretName"),
        (["web.tls.secretName=tls", "web.tls.clientAllowedSans={a}"], "needs web.tls.clientSecretName"),
        (["web.tls.secretName=tls", "podMonitor.enabled=true"], "needs web.tls.serverName"),
        (["web.basicAuth.users.prometheus=hash", "podMonitor.enabled=true"], "needs web.basicAuth.secretName"),
    ],
)
def test_wrong_values_are_refused(settings, message):
    command = ["helm", "template", CHART, *(f"--set={setting}" for setting in settings)]
    refusal = subprocess.run(command, capture_output=True, text=True)
    assert refusal.returncode == 1 and message in refusal.stderr


def test_the_api_server_accepts_every_option_and_the_pod_is_restricted_but_for_its_mount(control_plane):
    options = [f"{option}.enabled=true" for option in OPTIONS if option != "prometheusRule"]
    objects = render(*options, *WEB, *VIEWER)
    control_plane.kubectl(
        "apply", "--dry-run=server", "--validate=strict", "-f", "-", stdin=yaml.safe_dump_all(objects)
    )
    assert sum(each["kind"] == "ConfigMap" for each in objects) == len(list(REPO.glob("dashboards/*.json"))) == 4

    control_plane.kubectl("label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
    command = ["kubectl", "--kubeconfig", control_plane.kubeconfig, "apply", "--dry-run=server", "-f", "-"]
    warnings = subprocess.run(command, input=yaml.safe_dump_all(objects), capture_output=True, text=True).stderr
    [warning] = warnings.splitlines()
    assert warning.endswith(': restricted volume types (volume "cgroup" uses restricted volume type "hostPath")')
    verbs = {
        verb for each in objects if each["kind"] == "ClusterRole" for rule in each["rules"] for verb in rule["verbs"]
    }
    assert verbs == {"get", "list", "watch"}


def test_kustomize_sets_the_image(tmp_path):
    folder = shutil.copytree(REPO / "deploy", tmp_path / "deploy")
    file = folder / "kustomization.yaml"
    file.write_text(file.read_text().replace("newName: localhost/memgap", "newName: registry.test/memgap"))
    assert re.findall(r"image: (\S+):", run("kubectl", "kustomize", folder)) == ["registry.test/memgap"] * 2


@pytest.mark.parametrize("option", ["serviceMonitor", "podMonitor"])
def test_monitors_keep_the_measured_pods_labels(option):
    monitors = [each for each in render(f"{option}.enabled=true") if each["kind"].endswith("Monitor")]
    assert len(monitors) == 2
    for monitor in monitors:
        [endpoint] = monitor["spec"].get("endpoints") or monitor["spec"]["podMetricsEndpoints"]
        [dropped] = [step["regex"] for step in endpoint["relabelings"] if step["action"] == "labeldrop"]
        assert endpoint["honorLabels"] and {"namespace", "pod", "container"} <= set(dropped.split("|"))


def test_thresholds_and_single_alerts_are_values():
    changes = ["thresholds.skewLimitRequestRatio=7", "alerts.MemgapOOMKill.severity=critical"]
    changes += ["alerts.MemgapOOMKill.labels.team=shop", "runbookUrl=https://wiki.test/memgap"]
    changes += ["enabled=true", "alerts.MemgapViewsDiverge.enabled=false"]
    [rule] = [each for each in render(*(f"prometheusRule.{each}" for each in changes)) if each["kind"].endswith("Rule")]
    changed = alerts(rule["spec"])
    steps = {each.get("record"): each["expr"] for group in rule["spec"]["groups"] for each in group["rules"]}
    step = "cgroup:memgap_kubelet_wss_skewed_request:ratio"
    assert steps[step].count("limit_bytes / 7") == 2 and step in changed["MemgapRequestLimitSkew"]["expr"]
    assert "MemgapViewsDiverge" not in changed
    assert changed["MemgapOOMKill"]["labels"] == {"severity": "critical", "team": "shop"}
    assert changed["MemgapHPABlind"]["labels"] == {"severity": "warning"}
    assert changed["MemgapOOMKill"]["annotations"]["runbook_url"] == "https://wiki.test/memgap#memgapoomkill"


def test_the_overviews_rules_are_a_value_and_a_file_of_their_own():
    def groups(*values):
        [rule] = of_kind(render("prometheusRule.enabled=true", *values), "PrometheusRule")
        return rule["spec"]["groups"]

    default = groups()
    added = [group for group in groups("prometheusRule.overviewRules=true") if group not in default]
    assert added and added == yaml.safe_load(OVERVIEW_RULES.read_text())["groups"]


@pytest.mark.parametrize(
    ("off", "left", "dropped"),
    [("nodeExporter", "Deployment", "MemgapExporterAbsent"), ("hpaExporter", "DaemonSet", "MemgapHPAExporterAbsent")],
)
def test_an_exporter_that_is_off_leaves_no_object_or_alert(off, left, dropped):
    objects = render(f"{off}.enabled=false", "podMonitor.enabled=true", "prometheusRule.enabled=true")
    kinds = [left, "ClusterRole", "ClusterRoleBinding", "PodMonitor", "PrometheusRule", "ServiceAccount"]
    assert sorted(each["kind"] for each in objects) == sorted(kinds)
    [rule] = of_kind(objects, "PrometheusRule")
    assert set(alerts(yaml.safe_load(RULES.read_text()))) - set(alerts(rule["spec"])) == {dropped}


def test_accounts_roles_and_volumes_can_be_ones_own():
    own = ["serviceAccount.create=false", "serviceAccount.name=own", "extraVolumes[0].name=ca"]
    own += ["extraVolumeMounts[0].name=ca", "extraVolumeMounts[0].mountPath=/ca"]
    settings = [f"nodeExporter.{each}" for each in own] + ["hpaExporter.serviceAccount.name=scaler"]
    objects = render(*settings)
    node, hpa = pod_specs(objects)
    assert (node["serviceAccountName"], hpa["serviceAccountName"]) == ("own", "scaler")
    assert [each["metadata"]["name"] for each in of_kind(objects, "ServiceAccount")] == ["scaler"]
    assert {each["subjects"][0]["name"] for each in of_kind(objects, "ClusterRoleBinding")} == {"own", "scaler"}
    assert [each["name"] for each in node["volumes"] + node["containers"][0]["volumeMounts"]] == ["cgroup", "ca"] * 2
    assert not [each for each in render("rbac.create=false", *VIEWER) if "Role" in each["kind"]]


def test_the_binary_takes_every_flag_that_a_value_sets():
    settings = ["sampleInterval=0", "sampleWindow=2m", "metrics.lean=true", "metrics.omit={ratios,details}"]
    objects = render(*(f"nodeExporter.{each}" for each in settings), "hpaExporter.adapterValuesFromStatus=all")
    node, hpa = (spec["containers"][0]["args"] for spec in pod_specs(objects))
    assert "--sample.interval=0" in node and len(node) == 7 and len(hpa) == 4
    with memgap.serving(*node, "--demo") as exporter:
        assert not exporter.scrape().find("memgap_container_rss_limit_ratio")
    assert memgap.call(*hpa, "--help").returncode == 0


def test_web_values_reach_the_file_the_pods_and_the_monitors():
    objects = render(*WEB, "podMonitor.enabled=true")
    [secret] = of_kind(objects, "Secret")
    config = yaml.safe_load(base64.b64decode(secret["data"]["web.yaml"]))
    assert config["basic_auth_users"] == {"prometheus": "hash"}
    assert config["tls_server_config"]["client_auth_type"] == "RequireAndVerifyClientCert"
    for spec in pod_specs(objects):
        assert "--web.config.file=/etc/memgap/web/web.yaml" in spec["containers"][0]["args"]
        assert {each["secret"]["secretName"] for each in spec["volumes"] if "secret" in each} == {"tls", "memgap-web"}
    for monitor in of_kind(objects, "PodMonitor"):
        [endpoint] = monitor["spec"]["podMetricsEndpoints"]
        assert (endpoint["scheme"], endpoint["tlsConfig"]["keySecret"]["name"]) == ("https", "client")
        assert endpoint["basicAuth"]["password"] == {"name": "password", "key": "password"}


def test_dropping_a_protection_rolls_the_pods_and_a_new_user_does_not():
    def templates(*settings):
        objects = render(*settings, "nodeExporter.podAnnotations.own=kept")
        return [each["spec"]["template"] for each in objects if each["kind"] in ("DaemonSet", "Deployment")]

    every = [*WEB, "web.tls.clientAllowedSans={a}"]
    before = templates(*every)
    assert "kept" in [each["metadata"]["annotations"].get("own") for each in before]
    assert templates(*every, "web.basicAuth.users.other=hash") == before
    for dropped in ("basicAuth", "clientAllowedSans", "tls.client"):
        after = templates(*(each for each in every if dropped not in each))
        assert all(old != new for old, new in zip(before, after, strict=True)), dropped


def test_the_narrow_rules_and_the_viewer_role_are_enough_for_a_deployment(control_plane, api):
    objects = render("rbac.wildcards=false", *VIEWER)
    assert "*" not in json.dumps([each["rules"] for each in objects if "rules" in each])
    reader = control_plane.account("reader")
    control_plane.apply(*(each for each in objects if "Role" in each["kind"] and "viewer" in each["metadata"]["name"]))
    target = api.create("/apis/apps/v1/namespaces/default/deployments", workload("Deployment", "web", 2, LABELS))
    control_plane.apply(autoscaler("web", target, [utilization("memory", 80)]))
    explained = eventually(lambda: memgap.call("explain", "web", "--kubeconfig", reader).stdout)
    assert "stays at 2 replicas" in explained and "RBAC" not in explained

    def may(*request):
        command = ["kubectl", "--kubeconfig", reader, "auth", "can-i", *request]
        return subprocess.run(command, capture_output=True).returncode == 0

    proxy = ["get", "pods", "--subresource=proxy", "-n"]
    assert may(*proxy, "default") and not may(*proxy, "kube-system") and not may("get", "secrets")
    assert may("list", "resourcequotas") and may("list", "cronjobs")

    [role] = [each for each in of_kind(objects, "ClusterRole") if each["metadata"]["name"] == "memgap-hpa"]
    with memgap.serving("serve-hpa", "--kubeconfig", control_plane.account("narrow", *role["rules"])) as exporter:
        eventually(lambda: exporter.scrape().value("memgap_hpa_current_replicas", workload="web") == 2)


def test_openshifts_values_give_rules_that_pass_the_same_cases_under_its_label(tmp_path):
    text = run("helm", "template", CHART, "-f", CHART / "values-openshift.yaml", "--set=dashboards.enabled=true")
    objects = [each for each in yaml.safe_load_all(text) if each]
    [rule] = of_kind(objects, "PrometheusRule")
    (tmp_path / "rules.yaml").write_text(yaml.safe_dump(rule["spec"]))
    (tmp_path / "tests").mkdir()
    for name in ("ooms.yaml", "views.yaml", "hpas.yaml"):
        cases = (REPO / "deploy/prometheus/tests" / name).read_text()
        (tmp_path / "tests" / name).write_text(re.sub(r"\bnamespace(?=[=:][ \"])", "exported_namespace", cases))
    run(PROMTOOL, "test", "rules", *tmp_path.glob("tests/*"))
    for each in of_kind(objects, "ConfigMap"):
        [dashboard] = each["data"].values()
        assert "exported_namespace=" in dashboard and not re.search(r"\bnamespace=", dashboard)


@pytest.mark.parametrize("values", ["--reuse-values", "--reset-then-reuse-values"])
def test_helm_upgrades_the_first_release(control_plane, values):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    names = {"kind": "PrometheusRule", "plural": "prometheusrules"}
    spec = {"group": "monitoring.coreos.com", "scope": "Namespaced", "names": names}
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    kind = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    control_plane.apply(kind | {"metadata": {"name": "prometheusrules.monitoring.coreos.com"}, "spec": spec})
    control_plane.kubectl("wait", "--for=condition=Established", "crd/prometheusrules.monitoring.coreos.com")

    helm = ["helm", "--kubeconfig", control_plane.kubeconfig, "--namespace", "upgraded"]
    settings = [f"--set={option}.enabled=true" for option in OPTIONS] + ["--set=log.level=debug"]
    run(*helm, "install", "old", REPO / "recordings/first-chart.tgz", "--create-namespace", *settings)
    try:
        kinds = "daemonsets,deployments,serviceaccounts,services,configmaps"
        before = {each["metadata"]["uid"] for each in control_plane.get("-n", "upgraded", kinds)["items"]}
        run(*helm, "upgrade", "old", CHART, values)
        after = control_plane.get("-n", "upgraded", kinds)["items"]
        assert before <= {each["metadata"]["uid"] for each in after}
        assert ["--log.level=debug" in spec["containers"][0]["args"] for spec in pod_specs(after)] == [True, True]
        [rule] = control_plane.get("-n", "upgraded", "prometheusrules")["items"]
        assert rule["spec"] == yaml.safe_load(RULES.read_text())
    finally:
        run(*helm, "uninstall", "old")
