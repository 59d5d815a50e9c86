"""An HPA that cache holds at its maximum, whose pods request no CPU, is freed under the real controller."""

import json

import pytest

from harness import flat_usage, memgap, metrics_api
from harness.flat_usage import MIB, START
from harness.hpa_cases import autoscaler, pod_metrics, stamp, utilization, workload
from harness.lab import eventually, run

CONTROLLER_FLAGS = (
    "--controllers=horizontalpodautoscaling,serviceaccount,deployment,replicaset "
    "--horizontal-pod-autoscaler-sync-period=2s --horizontal-pod-autoscaler-downscale-stabilization=0s"
)
NAMESPACE = "freed"
LABELS = {"app": "catalog"}
PODS = 8
RSS, CACHE, REQUEST, LIMIT = (size * MIB for size in (200, 300, 512, 2048))
CORES_OF_ALL_PODS = 2.5


def history():
    hpa = f'namespace="{NAMESPACE}",horizontalpodautoscaler="catalog"'
    series = {f'kube_deployment_spec_replicas{{namespace="{NAMESPACE}",deployment="catalog"}}': PODS}
    for metric, labels, value in [
        ("info", ',scaletargetref_kind="Deployment",scaletargetref_name="catalog"', 1),
        ("spec_min_replicas", "", 1),
        ("spec_max_replicas", "", PODS),
        ("spec_target_metric", ',metric_name="memory",metric_target_type="utilization"', 70),
        ("status_current_replicas", "", PODS),
        ("status_desired_replicas", "", PODS),
    ]:
        series[f"kube_horizontalpodautoscaler_{metric}{{{hpa}{labels}}}"] = value
    for number in range(PODS):
        pod = f'namespace="{NAMESPACE}",pod="catalog-{number}"'
        app = f'{pod},container="app"'
        series |= {
            f'kube_pod_owner{{{pod},owner_kind="Deployment",owner_name="catalog"}}': 1,
            f'kube_pod_status_ready{{{pod},condition="true"}}': 1,
            f'kube_pod_container_resource_requests{{{app},resource="memory"}}': REQUEST,
            f'kube_pod_container_resource_limits{{{app},resource="memory"}}': LIMIT,
            f"container_memory_working_set_bytes{{{app}}}": RSS + CACHE,
            f"container_memory_rss{{{app}}}": RSS,
            f"container_memory_cache{{{app}}}": CACHE,
            f"container_cpu_usage_seconds_total{{{app}}}": lambda time: (time - START) * CORES_OF_ALL_PODS / PODS,
        }
    return series


@pytest.fixture
def held_by(control_plane):
    """Waits until the controller gives this reason for not following its metric, and returns the replicas then."""
    deployment = workload("Deployment", "catalog", PODS, LABELS)
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    container["resources"] = {"requests": {"memory": str(REQUEST)}, "limits": {"memory": str(LIMIT)}}
    hpa = autoscaler("catalog", deployment, [utilization("memory", 70)], minReplicas=1, maxReplicas=PODS)
    control_plane.kubectl("create", "namespace", NAMESPACE)
    control_plane.apply(
        *(each | {"metadata": {"name": "catalog", "namespace": NAMESPACE}} for each in (deployment, hpa))
    )

    def run_the_pods(stand_in):
        """There is no node, so this does the work of the kubelet and of metrics-server."""
        pods = control_plane.get("-n", NAMESPACE, "pods")["items"]
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": stamp(START)}
        patch = json.dumps({"status": {"phase": "Running", "startTime": stamp(START), "conditions": [ready]}})
        if pending := [pod["metadata"]["name"] for pod in pods if pod["status"]["phase"] == "Pending"]:
            control_plane.kubectl("-n", NAMESPACE, "patch", "pod", *pending, "--subresource=status", "-p", patch)
        usage = {"app": {"cpu": "300m", "memory": str(RSS + CACHE)}}
        metrics = [pod_metrics(NAMESPACE, pod["metadata"]["name"], LABELS, usage) for pod in pods]
        stand_in.set_pod_metrics(NAMESPACE, metrics)
        return len(pods) - len(pending)

    def replicas_if_held(stand_in, reason):
        running = run_the_pods(stand_in)
        status = control_plane.get("-n", NAMESPACE, "hpa/catalog")["status"]
        assert reason in [each["reason"] for each in status.get("conditions", [])], status
        assert running == status["currentReplicas"] == status["desiredReplicas"], status
        return running

    with metrics_api.registered(control_plane) as stand_in:
        yield lambda reason: eventually(lambda: replicas_if_held(stand_in, reason), seconds=120, every=1)


def test_it_scales_in_as_far_as_the_advised_minimum_which_has_the_cpu_for_the_load(control_plane, held_by, tmp_path):
    assert held_by("TooManyReplicas") == PODS
    with flat_usage.serving_series(tmp_path, history()) as server:
        source = ["--kubeconfig", control_plane.kubeconfig, "--prometheus", server.url, *flat_usage.WINDOW]
        [advice] = memgap.report("advise", "-n", NAMESPACE, *source)["workloads"]
        run("sh", stdin=run(memgap.binary(), "advise", "-n", NAMESPACE, "-o", "kubectl", *source))

    replicas = held_by("TooFewReplicas")
    assert replicas == advice["hpa"]["advisedMinReplicas"] < PODS
    assert replicas > CORES_OF_ALL_PODS
