"""A shape's objects, and what advice does to it."""

from collections.abc import Iterator
from dataclasses import replace

from shapes.model import MIB, NAMESPACE, Container, Json, Shape

#: What the small nodes and the large one can allocate.
NODES = {"small": 1400, "large": 60_000}


def hpa_name(shape: Shape) -> str:
    return f"keda-hpa-{shape.name}" if shape.hpa and shape.hpa.is_keda else shape.name


def container_manifest(shape: Shape, container: Container) -> Json:
    resources: Json = {"requests": {"cpu": "1"}, "limits": {"cpu": "2"}} if shape.hpa else {}
    for key, amount in (("requests", container.request), ("limits", container.limit)):
        if amount:
            resources.setdefault(key, {})["memory"] = f"{round(amount)}Mi"
    restart = {"restartPolicy": "Always"} if container.role == "sidecar" else {}
    return {"name": container.name, "image": shape.name, "resources": resources, **restart, **container.manifest}


def manifests(shape: Shape) -> Iterator[Json]:
    metadata, labels = {"name": shape.name, "namespace": NAMESPACE}, {"app": shape.name}
    pod: Json = {"restartPolicy": "Never" if shape.runs else "Always"}
    for container in shape.containers:
        pod.setdefault("containers" if container.role == "regular" else "initContainers", []).append(
            container_manifest(shape, container)
        )
    template = {"metadata": {"labels": labels}, "spec": pod}
    spec: Json = {"selector": {"matchLabels": labels}, "template": template}
    if shape.runs:
        spec = {
            "schedule": f"0 */{min(shape.runs[0] // 3600, 23)} * * *",
            "jobTemplate": {"spec": {"template": template}},
        }
    yield {
        "apiVersion": "batch/v1" if shape.runs else "apps/v1",
        "kind": shape.kind,
        "metadata": metadata | shape.metadata,
        "spec": spec,
    }
    if not (hpa := shape.hpa):
        return
    target = {"apiVersion": "apps/v1", "kind": shape.kind, "name": shape.name}
    metrics = [
        {
            "type": "Resource",
            "resource": {"name": name, "target": {"type": "Utilization", "averageUtilization": percent}},
        }
        for name, percent in hpa.targets.items()
    ]
    yield {
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": metadata | {"name": hpa_name(shape)},
        "spec": {"scaleTargetRef": target, "minReplicas": hpa.minimum, "maxReplicas": hpa.maximum, "metrics": metrics},
    }
    if hpa.is_keda:
        triggers = [
            {"type": name, "metricType": "Utilization", "metadata": {"value": str(percent)}}
            for name, percent in hpa.targets.items()
        ]
        yield {
            "apiVersion": "keda.sh/v1alpha1",
            "kind": "ScaledObject",
            "metadata": metadata,
            "spec": {
                "scaleTargetRef": target,
                "minReplicaCount": hpa.minimum,
                "maxReplicaCount": hpa.maximum,
                "triggers": triggers,
            },
        }


def objects(shapes: list[Shape]) -> Json:
    nodes = [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name},
            "status": {"allocatable": {"memory": f"{size}Mi"}},
        }
        for name, size in NODES.items()
    ]
    items = [manifest for shape in shapes for manifest in manifests(shape)]
    return {"apiVersion": "v1", "kind": "List", "items": items + nodes}


def applied(shape: Shape, advice: Json) -> Shape:
    by_name = {each["container"]: each for each in advice["containers"]}
    containers = []
    for container in shape.containers:
        request, limit = (by_name[container.name][key] for key in ("advisedRequestBytes", "advisedLimitBytes"))
        containers.append(replace(container, request=request and request / MIB, limit=limit and limit / MIB))
    hpa = shape.hpa
    if hpa and advice.get("hpa"):
        resources = [metric["resource"] for metric in advice["hpa"]["advisedMetrics"]]
        targets = {each["name"]: each["target"]["averageUtilization"] for each in resources}
        hpa = replace(hpa, targets=targets, minimum=advice["hpa"]["advisedMinReplicas"])
    return replace(shape, containers=containers, hpa=hpa)
