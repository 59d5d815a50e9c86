"""`memgap advise -o diff` on a large repository."""

import json
import resource
import tempfile
from collections.abc import Iterator
from pathlib import Path

import yaml

from common import real_sized_pod
from harness import memgap
from harness.lab import REPO, run

FILES_OF_AN_APP = 10
RELEASE = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "NAME-cache"}}


def files_of_an_app() -> dict[str, str]:
    """A base with two overlays, a HelmRelease and a values file."""
    pod = real_sized_pod("NAME")
    identity = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "NAME"}}
    resources = pod["spec"]["containers"][0]["resources"]
    patch = identity | {"spec": {"template": {"spec": {"containers": [{"name": "app", "resources": resources}]}}}}
    settings = {f"setting{number}": {"enabled": True, "timeout": number} for number in range(30)}
    documents = {
        "base/deployment": identity | {"spec": {"template": {"spec": pod["spec"]}}},
        "base/service": {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "NAME"}, "spec": {"ports": [80]}},
        "base/config": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "NAME"}, "data": settings},
        "base/release": RELEASE | {"spec": {"values": {"resources": resources}}},
        "base/kustomization": {
            "resources": [f"{name}.yaml" for name in ("deployment", "service", "config", "release")]
        },
        "values": settings | {"resources": resources},
    }
    for stage in ("staging", "production"):
        documents[f"{stage}/kustomization"] = {
            "namespace": stage,
            "resources": ["../base"],
            "patches": [{"path": "size.yaml"}],
        }
        documents[f"{stage}/size"] = patch
    assert len(documents) == FILES_OF_AN_APP
    return {f"{name}.yaml": yaml.safe_dump(document) for name, document in documents.items()}


def seconds_of_cpu(files: int) -> float:
    with tempfile.TemporaryDirectory() as name:
        folder, texts = Path(name), files_of_an_app()
        for app in (f"app-{number}" for number in range(files // FILES_OF_AN_APP)):
            for path, text in texts.items():
                (folder / app / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / app / path).write_text(text.replace("NAME", app))
        objects = json.loads((REPO / "recordings/history/objects.json").read_text())["items"]
        (folder / "shop.yaml").write_text(yaml.safe_dump_all(objects))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert "+++ b/shop.yaml" in run(
            memgap.binary(), "advise", "--demo", "-n", "shop", "-o", "diff", "--repo", folder
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure() -> Iterator[str]:
    small, large = seconds_of_cpu(10_000), seconds_of_cpu(100_000)
    yield f"10,000 files: {small:.1f} s of CPU. 100,000 files: {large:.1f} s, or {large / small:.1f} times that"
