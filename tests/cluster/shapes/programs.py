"""How the shapes use memory."""

import math
from collections.abc import Callable

from shapes.model import Json, Moment, Use


def traffic(day: float) -> float:
    """From 0.25 at night to 1 in the afternoon."""
    return 0.625 - 0.375 * math.cos(2 * math.pi * (day - 0.1))


def during(day: float, start: float, hours: float) -> bool:
    return start <= day < start + hours / 24


def flat(rss: float) -> Callable[[Moment], Use]:
    return lambda now: Use(rss)


def weekdays(day: int) -> bool:
    return day % 7 < 5


def jvm(share: float, live: float) -> Callable[[Moment], Use]:
    """It fills a heap that is a share of its limit, and holds 200 beside it."""
    return lambda now: Use(now.limit * share + 200, is_starved=now.limit * share < live)


def page_cache(rss: float, hot: float, active_share: float) -> Callable[[Moment], Use]:
    """Its cache fills any limit, and it needs `hot` of it."""

    def use(now: Moment) -> Use:
        room = max(now.limit - rss * 1.02 - 20, 0)
        return Use(rss, room * active_share, room * (1 - active_share), is_starved=room < hot)

    return use


def leak_with_traffic(now: Moment) -> Use:
    """A leak for each request, in a service that has none from 20:00 to 06:00."""

    def busy_hours(day: float) -> float:
        return int(day) * 14 + min(max(day % 1 * 24 - 6, 0), 14)

    return Use(300 + 40 * (busy_hours(now.day + 99) - busy_hours(now.day + 99 - now.hours_old / 24)))


def shared(fixed: float, load: Callable[[float], float]) -> Callable[[Moment], Use]:
    return lambda now: Use(fixed + load(now.day) / now.replicas)


def env(name: str, value: str) -> Json:
    return {"env": [{"name": name, "value": value}]}


def owned_by(api_version: str, kind: str) -> Json:
    return {
        "ownerReferences": [{"apiVersion": api_version, "kind": kind, "name": "main", "uid": "1", "controller": True}]
    }


def always(count: int) -> Callable[[float], int]:
    return lambda day: count
