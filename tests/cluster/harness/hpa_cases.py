"""Random situations for the real HPA controller to decide. The usage is made up; every result is the controller's."""

import time
from datetime import UTC, datetime

# With no downscale window, history plays no part. With no workload controllers, the pods stay as they were made.
CONTROLLER_FLAGS = (
    "--controllers=horizontalpodautoscaling,serviceaccount --horizontal-pod-autoscaler-sync-period=10s "
    "--horizontal-pod-autoscaler-downscale-stabilization=0s --kube-api-qps=500 --kube-api-burst=500"
)
MEMORY = {"64Mi": 64 << 20, "512Mi": 512 << 20, "1.5Gi": 3 << 29, "500M": 5 * 10**8, "1e9": 10**9, "0.25Gi": 1 << 28}
CPU = {"100m": 100, "250m": 250, "1": 1000, "1.5": 1500}
TROUBLES = ["pending", "no-metrics", "unready", "starting", "failed", "terminating"]
LABELS = {"app": "web"}


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def workload(kind, name, replicas, labels):
    template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": "web"}]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def autoscaler(name, target, metrics, **spec):
    reference = {"apiVersion": target["apiVersion"], "kind": target["kind"], "name": target["metadata"]["name"]}
    spec = {"scaleTargetRef": reference, "maxReplicas": 10, "metrics": metrics} | spec
    return {"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec}


def utilization(resource, percent):
    target = {"type": "Utilization", "averageUtilization": percent}
    return {"type": "Resource", "resource": {"name": resource, "target": target}}


def pod_metrics(namespace, name, labels, usage):
    """`usage` is by container."""
    return {
        "apiVersion": "metrics.k8s.io/v1beta1",
        "kind": "PodMetrics",
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "timestamp": stamp(time.time()),
        "window": "15s",
        "containers": [{"name": container, "usage": amounts} for container, amounts in usage.items()],
    }


def average(value):
    return {"type": "AverageValue", "averageValue": value}


def random_metric(rng, kind):
    resource = rng.choice(["memory", "memory", "cpu"])
    target = {"type": "Utilization", "averageUtilization": rng.choice([50, 60, 70, 70, 80, 90, 200])}
    if rng.random() < 0.2:
        target = average(rng.choice(["300Mi", "1Gi"] if resource == "memory" else ["200m", "1"]))
    total = rng.choice([average(rng.choice(["1", "2", "500m"])), {"type": "Value", "value": rng.choice(["5", "10"])}])
    service = {"apiVersion": "v1", "kind": "Service", "name": "web"}
    source = {
        "Resource": {"name": resource, "target": target},
        "ContainerResource": {"name": resource, "container": rng.choice(["app", "app", "sidecar"]), "target": target},
        "Pods": {"metric": {"name": "sessions"}, "target": average(rng.choice(["10", "7500m"]))},
        "External": {"metric": {"name": "backlog"}, "target": total},
        "Object": {"metric": {"name": "hits"}, "describedObject": service, "target": total},
    }[kind]
    return {"type": kind, kind[0].lower() + kind[1:]: source}


def random_rules(rng):
    policies = [
        {"type": kind, "value": rng.choice(values), "periodSeconds": rng.choice([30, 60])}
        for kind, values in [("Pods", [1, 2, 4]), ("Percent", [10, 30, 80, 200])]
        if rng.random() < 0.7
    ]
    chosen = {"selectPolicy": rng.choice(["Max", "Max", "Min", "Min", "Disabled"])}
    return chosen | {"policies": policies} if policies else chosen


def random_pod(rng, containers, load, troubled):
    """Returns the pod's spec and status, its state, and its usage by container."""
    state = rng.choice(TROUBLES) if troubled and rng.random() < 0.3 else "ready"
    spec, usage = {"containers": [], "initContainers": [], "automountServiceAccountToken": False}, {}
    for name, memory, cpu in containers:
        if troubled and rng.random() < 0.15:
            memory = rng.choice(list(MEMORY))
        requests = {"cpu": cpu} if troubled and rng.random() < 0.02 else {"memory": memory, "cpu": cpu}
        container = {"name": name, "image": "web", "resources": {"requests": requests}}
        if name == "native-sidecar":
            spec["initContainers"].append(container | {"restartPolicy": "Always"})
        else:
            spec["containers"].append(container)
        share = load * rng.uniform(0.9, 1.1) * (1 if name == "app" else 0.5)
        usage[name] = {"memory": f"{int(MEMORY[memory] * share) >> 10}Ki", "cpu": f"{int(CPU[cpu] * share * 1e6)}n"}
    if troubled and rng.random() < 0.2:
        spec["initContainers"].append({"name": "setup", "image": "web", "resources": {"requests": {"memory": "4Gi"}}})
    if troubled and rng.random() < 0.15:
        spec["resources"] = {rng.choice(["requests", "limits"]): rng.choice([{"memory": "9Gi"}, {"cpu": "5"}])}
    started = time.time() - (20 if state == "starting" else 7200)
    ready = {
        "type": "Ready",
        "status": str(state in ("ready", "no-metrics", "starting", "terminating")),
        "lastTransitionTime": stamp(started + rng.choice([2, 15] if state == "starting" else [10, 600])),
    }
    phase = {"pending": "Pending", "failed": "Failed"}.get(state, "Running")
    return {"spec": spec, "status": {"phase": phase, "startTime": stamp(started), "conditions": [ready]}}, state, usage


def create_case(api, stand_in, rng, namespace):
    """Creates all but the HPA, in a namespace of its own. Returns the objects as a user would save them, HPA first."""
    api.namespace(namespace)
    replicas, troubled = rng.choice([1, 2, 2, 3, 3, 4, 5, 7, 10, 14]), rng.random() < 0.5
    load = rng.choice([0.1, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 1.1, 1.45, 2.2]) * rng.uniform(0.95, 1.05)
    names = ["app"] + [name for name in ["sidecar", "native-sidecar"] if rng.random() < 0.3]
    containers = [(name, rng.choice(list(MEMORY)), rng.choice(list(CPU))) for name in names]
    count = max(1, replicas + (rng.choice([0, 0, -1, 1, 2]) if troubled else 0))
    kind = rng.choice(["Deployment", "Deployment", "StatefulSet", "ReplicaSet"])
    target = workload(kind, "web", 0 if rng.random() < 0.015 else replicas, LABELS) | {"status": {"replicas": count}}
    objects = [api.create(f"/apis/apps/v1/namespaces/{namespace}/{kind.lower()}s", target)]

    def value_for(kind, name, metric, value):
        described = {"apiVersion": "v1", "kind": kind, "name": name, "namespace": namespace}
        return {
            "describedObject": described,
            "metric": {"name": metric},
            "timestamp": stamp(time.time()),
            "value": value,
        }

    pods, usages, sessions = f"/api/v1/namespaces/{namespace}/pods", [], []
    for name in (f"web-{index}" for index in range(count)):
        pod, state, usage = random_pod(rng, containers, load, troubled)
        pod = api.create(pods, pod | {"metadata": {"name": name, "labels": LABELS, "finalizers": ["lab.test/keep"]}})
        objects.append(api.call("DELETE", f"{pods}/{name}") if state == "terminating" else pod)
        if state not in ("pending", "no-metrics", "failed"):
            usages.append(pod_metrics(namespace, name, LABELS, usage))
            sessions.append(value_for("Pod", name, "sessions", f"{int(load * rng.uniform(9, 15) * 1000)}m"))
    if usages and rng.random() < 0.08:
        usages.append(pod_metrics(namespace, "web-deleted", LABELS, usage))
    stand_in.set_pod_metrics(namespace, usages)

    sources = ["Resource"] * 5 + ["ContainerResource", "Pods", "External", "Object"]
    kinds = sorted({rng.choice(sources) for _ in range(rng.choice([1, 1, 1, 2, 3]))})
    queue = {"metricName": "backlog", "metricLabels": {}, "timestamp": stamp(time.time())}
    backlog = [queue | {"value": str(rng.randint(0, 9))} for _ in range(rng.choice([1, 2]))]
    custom = {"apiVersion": "custom.metrics.k8s.io/v1beta2", "kind": "MetricValueList"}
    external = {"apiVersion": "external.metrics.k8s.io/v1beta1", "kind": "ExternalMetricValueList"}
    for source, reply, path, items in [
        ("Pods", custom, "pods/*/sessions", sessions),
        ("Object", custom, "services/web/hits", [value_for("Service", "web", "hits", str(rng.randint(0, 20)))]),
        ("External", external, "backlog", backlog),
    ]:
        if source in kinds and rng.random() < 0.92:
            objects.append(reply | {"metadata": {}, "items": items})
            stand_in.replies[f"/apis/{reply['apiVersion']}/namespaces/{namespace}/{path}"] = objects[-1]

    spec = {"minReplicas": rng.choice([1, 1, 1, 1, 2, 2, 3]), "maxReplicas": rng.choice([4, 10, 20, 20, 50, 50, 50])}
    if rng.random() < 0.35:
        spec["behavior"] = {way: random_rules(rng) for way in ["scaleUp", "scaleDown"] if rng.random() < 0.7}
    return [autoscaler("web", target, [random_metric(rng, kind) for kind in kinds], **spec), *objects, *usages]
