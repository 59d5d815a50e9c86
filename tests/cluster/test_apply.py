"""`advise -o kubectl` and `-o patch` on a real API server."""

import json
import subprocess

import pytest
import yaml

from harness import flat_usage, memgap
from harness.flat_usage import MIB, changed_fields
from harness.hpa_cases import autoscaler, utilization
from harness.lab import eventually, run

KINDS = "deployments,cronjobs,rollouts,hpa,scaledobjects"
RELEASED_APPLY = ["apply", "--server-side", "--force-conflicts", "--field-manager=memgap", "-f", "-"]
# Each is a namespace too.
WAYS = {"client-side": ["apply"], "server-side": ["apply", "--server-side", "--field-manager=gitops"]}
USAGE = {
    "Deployment/web": {"app": 400},
    "Deployment/bare": {"app": 300},
    "Deployment/queue": {"app": 400},
    "Deployment/charted": {"app": 400},
    "CronJob/report": {"app": 400},
    "Rollout/canary": {"app": 400, "injected": 30},
}
OVERSIZED = {"requests": {"memory": "1024Mi", "cpu": 0.5}, "limits": {"memory": "2Gi"}}


def template(name, resources=OVERSIZED, **pod):
    container = {"name": "app", "image": "app:1", "env": [{"name": "A", "value": "b"}], "resources": resources}
    return {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **pod}}


def manifest(api_version, kind, name, **spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": {"team": "a"}}, "spec": spec}


def workload(name, resources=OVERSIZED, kind=("apps/v1", "Deployment"), replicas=0, **spec):
    selector = {"matchLabels": {"app": name}}
    return manifest(*kind, name, replicas=replicas, selector=selector, template=template(name, resources), **spec)


def manifests():
    web = workload("web")
    job = {"spec": {"template": template("report", restartPolicy="Never")}}
    strategy = {"canary": {"steps": [{"setWeight": 20}, {"pause": {}}]}}
    triggers = [
        {"type": "prometheus", "metadata": {"query": "up", "threshold": "5"}},
        {"type": "memory", "metricType": "Utilization", "metadata": {"value": "70"}},
    ]
    resources = OVERSIZED | {"requests": {"memory": 1 << 30}}
    return [
        web,
        autoscaler("web", web, [utilization("cpu", 60), utilization("memory", 70)]),
        workload("bare", resources={}),
        workload("queue"),
        manifest("keda.sh/v1alpha1", "ScaledObject", "queue", scaleTargetRef={"name": "queue"}, triggers=triggers),
        manifest("batch/v1", "CronJob", "report", schedule="0 0 1 1 *", suspend=True, jobTemplate=job),
        workload("canary", resources, kind=("argoproj.io/v1alpha1", "Rollout"), strategy=strategy),
    ]


@pytest.fixture(scope="module")
def advise(control_plane, tmp_path_factory):
    """Like Argo's and KEDA's own, these schemas require nothing of `spec`."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}]
    for group, kind in [("argoproj.io", "Rollout"), ("keda.sh", "ScaledObject")]:
        names = {"kind": kind, "plural": f"{kind.lower()}s"}
        name = f"{names['plural']}.{group}"
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": versions}
        control_plane.apply(manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, **spec))
        control_plane.kubectl("wait", "--for=condition=Established", f"crd/{name}")

    usage = {f"{namespace}/{name}": each for namespace in [*WAYS, "stale"] for name, each in USAGE.items()}
    usage |= {f"quota/Deployment/{name}": {"app": 900} for name in "ab"}
    with flat_usage.serving(tmp_path_factory.mktemp("prometheus"), usage) as server:
        flags = ["--kubeconfig", control_plane.kubeconfig, "--prometheus", server.url, *flat_usage.WINDOW]
        yield lambda namespace, form: run(memgap.binary(), "advise", "-n", namespace, "-o", form, *flags)


def create(lab, namespace, objects, way=("apply",)):
    lab.kubectl("create", "namespace", namespace)
    lab.kubectl(*way, "-n", namespace, "-f", "-", stdin=yaml.safe_dump_all(objects))


def state(lab, namespace):
    objects = lab.get("-n", namespace, KINDS)["items"]
    return {
        f"{each['kind']}/{each['metadata']['name']}": [each["metadata"].get("labels"), each["spec"]] for each in objects
    }


def sh(script):
    return subprocess.run(["sh"], input=script, capture_output=True, text=True)


def advised_fields(report):
    fields = {}
    for each in report["workloads"]:
        name, app, hpa = each["workload"], each["containers"][0], each["hpa"]
        job = "/jobTemplate/spec" if each["workloadKind"] == "CronJob" else ""
        resources = f"/{each['workloadKind']}/{name}/1{job}/template/spec/containers/0/resources"
        for key, figure in [("requests", "Request"), ("limits", "Limit")]:
            if not each["managedBy"] and app[f"advised{figure}Bytes"] != app[f"{figure.lower()}Bytes"]:
                fields[f"{resources}/{key}/memory"] = f"{app[f'advised{figure}Bytes'] // MIB}Mi"
        if hpa and "scaledObject" in hpa:
            fields[f"/ScaledObject/{name}/1/triggers/1/metadata/value"] = hpa["advisedTriggers"][1]["metadata"]["value"]
        elif hpa:
            fields |= changed_fields(
                hpa["metrics"], hpa["advisedMetrics"], f"/HorizontalPodAutoscaler/{name}/1/metrics"
            )
    return fields


@pytest.mark.parametrize("way", WAYS)
def test_the_commands_change_only_the_advised_fields_and_their_undo_restores_them(control_plane, advise, way, tmp_path):
    create(control_plane, way, manifests(), WAYS[way])
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: charted\nversion: 1.0.0\n")
    chart = yaml.safe_dump(workload("charted")).replace("app:1", "app:{{ .Release.Revision }}")
    (tmp_path / "templates/all.yaml").write_text(chart)
    helm = ["helm", "--kubeconfig", control_plane.kubeconfig, "-n", way]
    run(*helm, "install", "shop", tmp_path)
    before = state(control_plane, way)
    report, script = json.loads(advise(way, "json")), advise(way, "kubectl")
    print(script)
    assert [each["changed"] for each in report["workloads"]] == [True] * len(USAGE)

    first = sh(script)
    assert first.returncode == 0, first.stderr
    after = state(control_plane, way)
    assert changed_fields(before, after) == advised_fields(report)
    assert {name for name in before if before[name] == after[name]} == {"Deployment/charted"}
    again = json.loads(advise(way, "json"))["workloads"]
    assert [(each["workload"], each["managedBy"]) for each in again if each["changed"]] == [
        ("charted", {"tool": "helm", "name": "shop"})
    ]

    assert "already applied" in sh(script).stderr
    assert state(control_plane, way) == after

    undo = "\n".join(line.removeprefix("# ") for line in script.splitlines() if line.startswith("# kubectl"))
    sh(undo)
    assert state(control_plane, way) == before

    # This is how 0.1.0 said to apply the patch. Validation may refuse it, but nothing may be lost.
    patch = advise(way, "patch")
    for _ in range(2):
        subprocess.run(
            ["kubectl", "--kubeconfig", control_plane.kubeconfig, *RELEASED_APPLY],
            input=without(patch, "charted"),
            text=True,
        )
    changed = changed_fields(before, state(control_plane, way))
    assert changed and changed.items() <= advised_fields(report).items()

    run(*helm, "upgrade", "shop", tmp_path)
    assert state(control_plane, way)["Deployment/charted"][1]["template"]["spec"]["containers"][0]["image"] == "app:2"


def without(patch, name):
    return yaml.safe_dump_all(each for each in yaml.safe_load_all(patch) if each["metadata"]["name"] != name)


def test_nothing_is_patched_where_a_figure_has_changed_since(control_plane, advise):
    create(control_plane, "stale", manifests())
    script = advise("stale", "kubectl")
    sidecar = {"name": "first", "image": "first:1", "resources": OVERSIZED}
    for name, operation, path, value in [
        ("hpa/web", "replace", "/spec/metrics/1/resource/target/averageUtilization", 75),
        ("deploy/queue", "replace", "/spec/template/spec/containers/0/resources/requests/memory", "900Mi"),
        ("deploy/bare", "add", "/spec/template/spec/containers/0/resources/requests", {"cpu": "1"}),
        ("cronjob/report", "add", "/spec/jobTemplate/spec/template/spec/containers/0", sidecar),
    ]:
        patch = json.dumps([{"op": operation, "path": path, "value": value}])
        control_plane.kubectl("-n", "stale", "patch", name, "--type=json", "-p", patch)
    before = state(control_plane, "stale")

    done = sh(script)
    assert done.returncode == 1 and all(f"stale/{name}" in done.stderr for name in ("web", "queue", "bare", "report"))
    after = state(control_plane, "stale")
    assert [name for name in before if before[name] != after[name]] == ["Rollout/canary"]


def test_raises_leave_the_quota_room_for_every_pod_of_their_rollouts(control_plane, advise):
    small = {"requests": {"memory": "256Mi"}, "limits": {"memory": "2Gi"}}
    quota = manifest("v1", "ResourceQuota", "team", hard={"requests.memory": "4Gi"})
    create(control_plane, "quota", [quota, *(workload(name, small, replicas=2) for name in "ab")])

    def used():
        return control_plane.get("-n", "quota", "quota/team")["status"].get("used", {}).get("requests.memory")

    def pods():
        return len(control_plane.get("-n", "quota", "pods")["items"])

    eventually(lambda: pods() == 4 and used() == "1Gi")
    advice = json.loads(advise("quota", "json"))["workloads"]
    requests = [each["containers"][0]["advisedRequestBytes"] // MIB for each in advice]
    assert min(requests) > 256 and max(requests) >= 900 and 4000 < 3 * sum(requests) <= 4096
    assert "ResourceQuota team" in str([each["reasons"] for each in advice])

    assert sh(advise("quota", "kubectl")).returncode == 0
    # With no node no pod gets ready, so each rollout stays at its surge.
    eventually(lambda: pods() == 6)
    assert "exceeded quota" not in control_plane.kubectl("-n", "quota", "get", "events")
