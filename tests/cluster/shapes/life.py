"""Lives a shape's days, and notes what cAdvisor and kube-state-metrics would have shown."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass, field, replace

from shapes.manifests import hpa_name
from shapes.model import DAY, MIB, NAMESPACE, WINDOW_DAYS, Container, Hpa, Moment, Outcome, Shape, Use


@dataclass
class Pod:
    name: str
    ordinal: int
    owner: str
    created: float
    containers: list[Container]
    started: dict[str, float] = field(default_factory=dict)
    restarts: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    highest: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    cpu_seconds: float = 0


class Life:
    """Runs a shape for 14 days from `first_day`. Samples are kept if `origin`, the Unix time of day 0, is given."""

    def __init__(self, shape: Shape, first_day: float, origin: int | None = None, starts_with_rollout: bool = False):
        self.shape, self.origin, self.first_day = shape, origin, first_day
        self.series: dict[str, list[str]] = defaultdict(list)
        self.outcome = Outcome()
        self.replicas = max(shape.replicas(first_day), shape.hpa.minimum if shape.hpa else 0)
        self.random = random.Random(f"{shape.name}{first_day}")
        self.pods: list[Pod] = []
        self.made = self.revision = 0
        self.wishes: list[tuple[float, int]] = []
        self.stamp = ""
        start = int(first_day * DAY)
        if not shape.runs:
            self.resize(start if starts_with_rollout else start - (14 * 3600 if shape.deploys_on(-1) else 30 * DAY))
        moments = range(start, start + WINDOW_DAYS * DAY + 1, shape.scrape_seconds)
        for second in moments:
            self.scrape(second, 1 / len(moments))

    def containers_at(self, second: float) -> list[Container]:
        *others, main = self.shape.containers
        if self.shape.before and max(second, self.first_day * DAY) < self.shape.before[0] * DAY:
            main = replace(main, request=self.shape.before[1], limit=self.shape.before[2])
        return [*others, main]

    def resize(self, second: float) -> None:
        del self.pods[self.replicas :]
        while len(self.pods) < self.replicas:
            shape, ordinal = self.shape, len(self.pods)
            self.made += 1
            owner = f"{shape.name}-r{self.revision}" if shape.kind in ("Deployment", "CronJob") else shape.name
            name = f"{shape.name}-{ordinal}" if shape.kind == "StatefulSet" else f"{owner}-p{self.made}"
            self.pods.append(Pod(name, ordinal, owner, second, self.containers_at(second)))

    def roll(self, second: float) -> None:
        self.revision += 1
        self.pods.clear()
        self.resize(second)

    def place_pods(self, second: int) -> None:
        shape, day = self.shape, second / DAY
        if shape.runs:
            period, length = shape.runs
            start = second // period * period + random.Random(second // period).uniform(1, 60)
            self.replicas = int(start <= second < start + length)
            if len(self.pods) != self.replicas:
                self.roll(start)
            return
        if not shape.hpa:
            self.replicas = shape.replicas(day)
        if (second % DAY == 10 * 3600 and shape.deploys_on(int(day))) or (
            shape.before and second == shape.before[0] * DAY
        ):
            self.roll(second)
        self.resize(second)

    def scrape(self, second: int, weight: float) -> None:
        shape, day, outcome = self.shape, second / DAY, self.outcome
        self.place_pods(second)
        is_scraped = self.origin is not None and not any(start <= day < end for start, end in shape.gaps)
        self.stamp = str((self.origin or 0) + second) if is_scraped else ""
        ready = max(sum(pod.created < second for pod in self.pods), 1)
        if all(pod.created == second for pod in self.pods):
            ready = max(len(self.pods), 1)
        needed = shape.cores(day) * self.random.gauss(1, 0.02) if shape.cores else 0.1
        cores = min(needed / ready, 2)
        used = reserved = over = 0.0
        is_starved = False
        for pod in self.pods:
            is_ready = pod.ordinal < ready
            pod.cpu_seconds += cores * shape.scrape_seconds * is_ready
            self.note_pod(pod, is_ready)
            for container in pod.containers:
                if container.role == "init" and second != pod.created:
                    continue
                use = self.run(pod, container, second, ready if is_ready else 10**6)
                if container.role != "init":
                    working_set = use.rss + use.active_cache
                    used += working_set * is_ready
                    reserved += container.request or 0
                    over = max(over, working_set / (container.request or 1))
                    is_starved |= use.is_starved
        outcome.starved_share += weight * is_starved
        outcome.above_request_share += weight * (over > 1)
        outcome.worst_over_request = max(outcome.worst_over_request, over)
        outcome.out_of_cpu_share += weight * (needed > 2 * ready)
        outcome.mean_replicas += weight * len(self.pods)
        outcome.mean_reserved += weight * reserved
        outcome.mean_used += weight * used
        if shape.hpa:
            self.autoscale(
                shape.hpa,
                second,
                {"cpu": cores * 100, "memory": used / ready / (reserved / len(self.pods)) * 100},
                ready,
            )

    def run(self, pod: Pod, container: Container, second: int, replicas: int) -> Use:
        name, limit = container.name, container.limit or math.inf
        age = (second - pod.started.get(name, pod.created)) / 3600
        use = container.use(Moment(second / DAY, pod.ordinal, age, replicas, limit))
        use = replace(use, rss=use.rss * self.random.uniform(0.99, 1.01))
        if use.rss + use.spike > limit:
            self.outcome.kills += 1
            if self.outcome.first_kill_day is None:
                self.outcome.first_kill_day = second / DAY - self.first_day
            pod.restarts[name] += 1
            pod.started[name], pod.highest[name] = second, 0
            use = Use(min(use.rss, limit * 0.6))
        if self.stamp:
            self.note_container(pod, container, use)
        return use

    def autoscale(self, hpa: Hpa, second: int, values: dict[str, float], ready: int) -> None:
        def proposal(resource: str) -> int:
            ratio = int(values[resource]) / hpa.targets[resource]
            return self.replicas if abs(ratio - 1) <= 0.1 or ready < self.replicas else math.ceil(ratio * ready)

        self.wishes = [(then, wish) for then, wish in self.wishes if then > second - 300]
        self.wishes.append((second, max(map(proposal, hpa.targets))))
        wish = self.wishes[-1][1]
        if wish < self.replicas:
            wish = min(self.replicas, max(each for _, each in self.wishes))
        desired = max(hpa.minimum, min(wish, hpa.maximum, max(2 * self.replicas, 4)))
        labels = f'horizontalpodautoscaler="{hpa_name(self.shape)}"'
        prefix = "kube_horizontalpodautoscaler"
        self.note(
            f"{prefix}_info", f'{labels},scaletargetref_kind="Deployment",scaletargetref_name="{self.shape.name}"', 1
        )
        for metric, value in (
            ("spec_min", hpa.minimum),
            ("spec_max", hpa.maximum),
            ("status_current", self.replicas),
            ("status_desired", desired),
        ):
            self.note(f"{prefix}_{metric}_replicas", labels, value)
        for resource, target in hpa.targets.items():
            of_metric = f'{labels},metric_name="{resource}",metric_target_type="utilization"'
            self.note(f"{prefix}_spec_target_metric", of_metric, target)
            self.note(f"{prefix}_status_target_metric", of_metric, int(values[resource]))
        self.note("kube_deployment_spec_replicas", f'deployment="{self.shape.name}"', desired)
        self.replicas = desired

    def note(self, metric: str, labels: str, value: float) -> None:
        if self.stamp:
            self.series[f'{metric}{{namespace="{NAMESPACE}",{labels}}}'].append(f"{value} {self.stamp}")

    def note_pod(self, pod: Pod, is_ready: bool) -> None:
        if not self.stamp:
            return
        shape, labels = self.shape, f'pod="{pod.name}"'
        kind = {"Deployment": "ReplicaSet", "CronJob": "Job"}.get(shape.kind, shape.kind)
        self.note(
            "kube_pod_owner", f'{labels},owner_kind="{kind}",owner_name="{pod.owner}",owner_is_controller="true"', 1
        )
        self.note("kube_pod_start_time", labels, int((self.origin or 0) + pod.created))
        if kind != shape.kind and pod.ordinal == 0:
            metric, label = ("kube_job_owner", "job_name") if shape.runs else ("kube_replicaset_owner", "replicaset")
            self.note(
                metric,
                f'{label}="{pod.owner}",owner_kind="{shape.kind}",owner_name="{shape.name}",owner_is_controller="true"',
                1,
            )
        if shape.hpa:
            main = f'{labels},container="{pod.containers[-1].name}"'
            self.note("kube_pod_created", labels, int((self.origin or 0) + pod.created) - 20)
            self.note("kube_pod_status_ready", f'{labels},condition="true"', int(is_ready))
            self.note("kube_pod_container_resource_requests", f'{main},resource="cpu",unit="core"', 1)
            self.note("container_cpu_usage_seconds_total", main, round(pod.cpu_seconds, 1))

    def note_container(self, pod: Pod, container: Container, use: Use) -> None:
        labels = f'pod="{pod.name}",container="{container.name}"'
        cache = use.active_cache + use.inactive_cache
        self.note("container_memory_working_set_bytes", labels, int((use.rss + use.active_cache) * MIB))
        self.note("container_memory_rss", labels, int(use.rss * MIB))
        if cache:
            self.note("container_memory_cache", labels, int(cache * MIB))
        pod.highest[container.name] = max(pod.highest[container.name], use.rss + use.spike + cache)
        if self.shape.name == "redis":
            self.note("container_memory_max_usage_bytes", labels, int(pod.highest[container.name] * MIB))
        prefix = "kube_pod_container" if container.role == "regular" else "kube_pod_init_container"
        for metric, amount in (("requests", container.request), ("limits", container.limit)):
            if amount:
                self.note(f"{prefix}_resource_{metric}", f'{labels},resource="memory",unit="byte"', int(amount * MIB))
        self.note(f"{prefix}_status_restarts_total", labels, pod.restarts[container.name])
        if pod.restarts[container.name]:
            self.note(f"{prefix}_status_last_terminated_reason", f'{labels},reason="OOMKilled"', 1)
