"""`advise -o diff`, applied by Git and rendered by the real Helm and kustomize."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import flat_usage, memgap
from harness.flat_usage import changed_fields
from harness.hpa_cases import utilization
from harness.lab import REPO, run

UNITS = {"Mi": 1 << 20, "Gi": 1 << 30}
RESOURCES = {"requests": {"memory": "1Gi"}, "limits": {"memory": "2Gi"}}
USAGE = {
    "created/Deployment/web": {"web": 400},
    "live/Deployment/site": {"app": 600},
    "live/Deployment/alike": {"app": 300},
    "live/Deployment/unlike": {"app": 200},
    "preview/Deployment/new-site": {"app": 100},
    "preview/Deployment/new-alike": {"app": 300},
    "preview/Deployment/new-unlike": {"app": 500},
}
for more, release in enumerate(["shop", "flux", "argo"]):
    USAGE[f"{release}/Deployment/{release}-api"] = {"app": 400 + 64 * more, "proxy": 50}
    USAGE[f"{release}/Deployment/{release}-worker"] = {"app": 700 - 64 * more}
# They share a base, and want different figures.
LEFT_ALONE = {"unlike", "new-unlike"}


def helm(release, chart, namespace=None, values="", **marks):
    text = run("helm", "template", release, chart, "--skip-tests", "-f", "-", stdin=values)
    objects = [each for each in yaml.safe_load_all(text) if each]
    for each in objects:
        each["metadata"]["namespace"] = namespace or release
        for key, more in marks.items():
            each["metadata"][key] = each["metadata"].get(key, {}) | more
    return objects


def render(repository):
    shop = repository / "charts/shop"
    flux, argo = (
        yaml.safe_load((repository / f"releases/{name}.yaml").read_bytes().expandtabs()) for name in ("flux", "argo")
    )
    tracked = {"argocd.argoproj.io/tracking-id": "argo:apps/Deployment:argo/any"}
    objects = [
        *helm("web", repository / "charts/web", "created"),
        *helm("shop", shop),
        *helm("flux", shop, values=json.dumps(flux["spec"]["values"]), labels={"helm.toolkit.fluxcd.io/name": "flux"}),
        *helm("argo", shop, values=argo["spec"]["source"]["helm"]["values"], annotations=tracked),
    ]
    for overlay in ("live", "preview"):
        objects += yaml.safe_load_all(run("kubectl", "kustomize", repository / "overlays" / overlay))
    return objects


def create_chart(folder, **values):
    run("helm", "create", folder)
    text = (folder / "values.yaml").read_text()
    for key, value in values.items():
        text = re.sub(rf"(?m)^{key}:.*\n(  \w.*\n)*", yaml.safe_dump({key: value}), text)
    (folder / "values.yaml").write_text(text)


def autoscaling(**targets):
    return {"enabled": True, "minReplicas": 1, "maxReplicas": 10} | {
        f"target{name}UtilizationPercentage": percent for name, percent in targets.items()
    }


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with flat_usage.serving(tmp_path_factory.mktemp("prometheus"), USAGE) as server:
        yield ["--prometheus", server.url, *flat_usage.WINDOW]


@pytest.fixture
def repository(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "repository", tmp_path / "deploy")
    create_chart(folder / "charts/web", resources=RESOURCES, autoscaling=autoscaling(CPU=80, Memory=80))
    # The folder is not the root of its repository.
    run("git", "init", "-q", tmp_path)
    return folder


def apply_diff(repository, objects, flags):
    """Returns the advice as JSON has it, and the warnings."""
    manifests = json.dumps({"kind": "List", "items": objects})
    report = memgap.report("advise", *flags, "-f", "-", stdin=manifests)
    command = [memgap.binary(), "advise", *flags, "-f", "-", "-o", "diff", "--repo", repository]
    # As bytes, since a text pipe would drop carriage returns.
    done = subprocess.run(command, input=manifests.encode(), capture_output=True, check=True)
    print(done.stdout.decode(), done.stderr.decode())
    (repository.parent / "advice.diff").write_bytes(done.stdout)
    run("git", "apply", "--whitespace=nowarn", "../advice.diff", cwd=repository)
    return report["workloads"], done.stderr.decode()


def by_name(objects):
    """With memory in bytes, as the advice has it."""
    named = {(each["kind"], each["metadata"]["namespace"], each["metadata"]["name"]): each for each in objects}
    named = json.loads(json.dumps({"/".join(key): each for key, each in named.items()}))
    for container in (each for one in named.values() for each in containers(one)):
        for amounts in container["resources"].values():
            text = str(amounts["memory"])
            amounts["memory"] = int(text[:-2]) * UNITS[text[-2:]] if text[-2:] in UNITS else int(text)
    return named


def containers(workload):
    return workload.get("spec", {}).get("template", {}).get("spec", {}).get("containers", [])


def with_advice(objects, advice):
    named = by_name(objects)
    for each in advice:
        own = containers(named[f"Deployment/{each['namespace']}/{each['workload']}"])
        for container, figures in zip(own, each["containers"], strict=True):
            container["resources"]["requests"]["memory"] = figures["advisedRequestBytes"]
            container["resources"]["limits"]["memory"] = figures["advisedLimitBytes"]
        if hpa := each["hpa"]:
            spec = named[f"HorizontalPodAutoscaler/{each['namespace']}/{hpa['name']}"]["spec"]
            spec["metrics"] = hpa["advisedMetrics"]
    return named


def texts(repository):
    return {path: path.read_bytes() for path in repository.rglob("*.yaml")}


def without_figures(files):
    return {path: text.translate(None, b"0123456789").replace(b"Gi", b"Mi") for path, text in files.items()}


def check(repository, store):
    before, files = render(repository), texts(repository)
    advice, warnings = apply_diff(repository, before, store)
    assert [each["changed"] for each in advice] == [True] * len(USAGE)
    expected = with_advice(before, [each for each in advice if each["workload"] not in LEFT_ALONE])
    assert changed_fields(expected, by_name(render(repository))) == {}
    assert without_figures(texts(repository)) == without_figures(files)
    return warnings


def test_helm_and_kustomize_give_the_advised_figures_and_no_other_change(repository, store):
    warnings = check(repository, store)
    assert warnings.count("is not in the diff") == len(LEFT_ALONE)
    assert "base/workloads.yaml:43 is shared" in warnings and "name: unlike" in warnings


def reformat(path, chance):
    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data):
            return True

    def text(dumper, value):
        style = "|" if "\n" in value else chance.choice([None, None, "'", '"'])
        return dumper.represent_scalar("tag:yaml.org,2002:str", value, style)

    def mapping(dumper, value):
        entries = chance.sample(list(value.items()), len(value))
        is_flow = "\\n" not in repr(value) and chance.random() < 0.3
        return dumper.represent_mapping("tag:yaml.org,2002:map", entries, flow_style=is_flow)

    Dumper.add_representer(str, text)
    Dumper.add_representer(dict, mapping)
    documents = list(yaml.safe_load_all(path.read_text()))
    if len(documents) == 1 and "\\n" not in repr(documents) and chance.random() < 0.2:
        written = json.dumps(documents[0], indent=chance.choice([None, 2, "\t"]))
    else:
        options = {"indent": chance.choice([2, 4]), "width": chance.choice([40, 200])}
        written = yaml.dump_all(documents, Dumper=Dumper, explicit_start=chance.random() < 0.5, **options)
        # Helm and kustomize refuse text on a separator's line.
        written = written.replace("--- ", "---\n")
        written = chance.choice(["", "# Größe: memory: 1Gi\n", "\ufeff"]) + written
    written = written.rstrip("\n") + chance.choice(["", "\n", "\n\n"])
    path.write_text(written, newline=chance.choice(["\n", "\r\n"]))


@pytest.mark.parametrize("seed", range(6))
def test_that_holds_however_the_files_are_formatted(repository, store, seed):
    chance = random.Random(seed)
    for path in sorted(repository.rglob("*.yaml")):
        if "templates" not in path.parts and path.name != "Chart.yaml":
            reformat(path, chance)
    check(repository, store)


@pytest.mark.parametrize("is_flow", [False, True])
def test_metrics_are_replaced_and_taken_out_in_manifests(tmp_path, is_flow):
    """The demo's HPAs are advised more than a new target."""
    objects = json.loads((REPO / "recordings/history/objects.json").read_text())["items"]
    objects = [{key: each[key] for key in ("apiVersion", "kind", "metadata", "spec")} for each in objects]
    # With a metric after it, the memory metric is taken out and the CPU metric is added at the end.
    [gateway] = [each for each in objects if each["metadata"]["name"] == "gateway" and "metrics" in each["spec"]]
    target = {"type": "AverageValue", "averageValue": "100"}
    gateway["spec"]["metrics"].append({"type": "Pods", "pods": {"metric": {"name": "requests"}, "target": target}})
    folder = tmp_path / "deploy"
    folder.mkdir()
    (folder / "all.yaml").write_text(yaml.safe_dump_all(objects, default_flow_style=is_flow))
    advice, warnings = apply_diff(folder, objects, ["--demo", "-n", "shop"])
    assert any(len(each["hpa"]["metrics"]) > len(each["hpa"]["advisedMetrics"]) for each in advice)
    assert any(
        "cpu" in str(each["hpa"]["advisedMetrics"]) and "cpu" not in str(each["hpa"]["metrics"]) for each in advice
    )
    assert "not in the diff" not in warnings
    after = list(yaml.safe_load_all((folder / "all.yaml").read_text()))
    again = memgap.report(
        "advise", "--demo", "-n", "shop", "-f", "-", stdin=json.dumps({"kind": "List", "items": after})
    )
    today = {each["workload"]: each["hpa"]["metrics"] for each in again["workloads"]}
    assert today == {each["workload"]: each["hpa"]["advisedMetrics"] for each in advice}


def test_a_memory_metric_is_taken_out_of_what_helm_create_makes(tmp_path):
    chart = tmp_path / "app"
    resources = {"requests": {"memory": "512Mi", "cpu": "500m"}, "limits": {"memory": "4Gi"}}
    create_chart(chart, resources=resources, autoscaling=autoscaling(CPU=70, Memory=70), fullnameOverride="orders")
    apply_diff(chart, helm("shop", chart), ["--demo", "shop/orders"])
    [hpa] = [each for each in helm("shop", chart) if each["kind"] == "HorizontalPodAutoscaler"]
    assert hpa["spec"]["metrics"] == [utilization("cpu", 70)]
