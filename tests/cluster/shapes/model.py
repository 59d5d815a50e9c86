"""What a shape is, and what became of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

MIB = 1 << 20
DAY = 86_400
WINDOW_DAYS = 14
NAMESPACE = "shapes"
Json = dict[str, Any]


@dataclass(frozen=True)
class Moment:
    day: float
    ordinal: int
    hours_old: float
    replicas: int
    limit: float


@dataclass(frozen=True)
class Use:
    rss: float
    active_cache: float = 0
    inactive_cache: float = 0
    #: What it holds for a moment on top of `rss`, which no scrape catches.
    spike: float = 0
    #: It runs, but can't do its work: a JVM whose heap is smaller than its live data, or a store without its cache.
    is_starved: bool = False


@dataclass(frozen=True)
class Container:
    request: float | None
    limit: float | None
    use: Callable[[Moment], Use]
    name: str = "app"
    #: "regular", "init" or "sidecar".
    role: str = "regular"
    manifest: Json = field(default_factory=dict)


@dataclass(frozen=True)
class Hpa:
    minimum: int
    maximum: int
    #: Utilization targets in percent, by resource.
    targets: dict[str, int]
    is_keda: bool = False


@dataclass
class Outcome:
    """What a stretch of days was like."""

    #: Scrapes at which it was above its limit. There is no back-off, so go by whether it is 0.
    kills: int = 0
    first_kill_day: float | None = None
    starved_share: float = 0
    above_request_share: float = 0
    #: The highest working set of a container, over its request.
    worst_over_request: float = 0
    #: The share of the time in which the pods had less CPU than the load needs.
    out_of_cpu_share: float = 0
    mean_replicas: float = 0
    mean_reserved: float = 0
    mean_used: float = 0


@dataclass(frozen=True)
class Result:
    """One workload's entry in the JSON, and the next 14 days with and without its advice."""

    advice: Json
    advised: Outcome
    unchanged: Outcome

    def amount(self, key: str) -> float:
        return (self.advice["containers"][-1][key] or math.inf) / MIB

    @property
    def request(self) -> float:
        return self.amount("advisedRequestBytes")

    @property
    def limit(self) -> float:
        return self.amount("advisedLimitBytes")

    def says(self, *words: str) -> bool:
        text = " ".join(self.advice["reasons"]).lower()
        return any(word.lower() in text for word in words)


Check = tuple[str, Callable[[Result], bool]]


@dataclass(frozen=True)
class Shape:
    name: str
    containers: list[Container]
    right: list[Check]
    kind: str = "Deployment"
    replicas: Callable[[float], int] = lambda day: 1
    hpa: Hpa | None = None
    #: The cores that all pods need together. Each pod requests one and is limited to two.
    cores: Callable[[float], float] | None = None
    #: Whether a day starts with a rollout, at 10:00.
    deploys_on: Callable[[int], bool] = lambda day: False
    #: The last container's request and limit until a day, where they weren't today's.
    before: tuple[float, float, float] | None = None
    #: A CronJob's period and the length of a run, in seconds.
    runs: tuple[int, int] | None = None
    metadata: Json = field(default_factory=dict)
    #: From and to, in days, in which nothing was scraped.
    gaps: tuple[tuple[float, float], ...] = ()
    #: It needs more in each round, so its figures may keep rising.
    grows: bool = False

    @property
    def scrape_seconds(self) -> int:
        return 60 if self.hpa or self.runs else 150
