"""Advice for simulated workloads, from a real Prometheus. Each is applied and lived with, three rounds in a row."""

import json
import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from multiprocessing import get_context

import pytest

from harness import memgap, prometheus
from harness.lab import PROMTOOL, run
from shapes.catalogue import SHAPES
from shapes.life import Life
from shapes.manifests import applied, objects
from shapes.model import DAY, NAMESPACE, WINDOW_DAYS, Result

END = 1_780_272_000
# Real scrapes don't fall on the ends of a query's steps.
SCRAPE_OFFSET = 23
BY_NAME = {shape.name: shape for shape in SHAPES}
each_shape = pytest.mark.parametrize("name", BY_NAME)


def following(name, earlier):
    """The shape after the advice of each earlier round."""
    shape = BY_NAME[name]
    for advice in earlier:
        shape = applied(shape, advice[name])
    return shape


def live(name, earlier, folder=None):
    """The round after those in `earlier`. Its series are written to `folder`, if one is given."""
    first_day = WINDOW_DAYS * len(earlier)
    origin = END - SCRAPE_OFFSET - (first_day + WINDOW_DAYS) * DAY
    has_changed = bool(earlier) and earlier[-1][name]["changed"]
    life = Life(following(name, earlier), first_day, folder and origin, starts_with_rollout=has_changed)
    if folder:
        lines = (f"{series} " + f"\n{series} ".join(values) + "\n" for series, values in life.series.items())
        (folder / f"{name}.part").write_text("".join(lines))
    return life.outcome


def live_unchanged(name, advice):
    return Life(BY_NAME[name], WINDOW_DAYS, starts_with_rollout=advice[name]["changed"]).outcome


def in_parallel(function, names, **arguments):
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return dict(zip(names, pool.map(partial(function, **arguments), names), strict=True))


def advise(folder, shapes, *all_flags):
    """One set of advice for each list of flags, from the series in `folder`."""
    with (folder / "samples").open("w") as samples:
        for part in folder.glob("*.part"):
            samples.write(part.read_text())
        samples.write("# EOF\n")
    run(PROMTOOL, "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=2000h", "samples", cwd=folder)
    (folder / "objects.json").write_text(json.dumps(objects(shapes)))
    until = datetime.fromtimestamp(END, UTC).isoformat()
    with prometheus.running(folder, {}, flags=["--storage.tsdb.retention.time=100y"]) as server:
        source = ["-n", NAMESPACE, "-f", folder / "objects.json", "--prometheus", server.url, "--until", until]
        reports = [memgap.report("advise", *source, *flags) for flags in all_flags]
    shutil.rmtree(folder)
    return [{each["workload"]: each for each in report["workloads"]} for report in reports]


@dataclass
class Rounds:
    #: Each round's, by name. The third has only the shapes that the second changed.
    advice: list
    tightened: dict
    #: What the 14 days after the first round were like.
    advised: dict
    unchanged: dict
    with_tighten: dict


@pytest.fixture(scope="module")
def rounds(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("shapes") for _ in range(3)]
    in_parallel(live, BY_NAME, earlier=[], folder=folders[0])
    first, tightened = advise(folders[0], SHAPES, [], ["--limits", "tighten"])
    advised = in_parallel(live, BY_NAME, earlier=[first], folder=folders[1])
    [second] = advise(folders[1], [following(name, [first]) for name in BY_NAME], [])
    moving = [name for name in BY_NAME if second[name]["changed"]]
    in_parallel(live, moving, earlier=[first, second], folder=folders[2])
    [third] = advise(folders[2], [following(name, [first, second]) for name in moving], [])

    changed = [name for name in BY_NAME if first[name]["changed"]]
    tighter = [name for name in BY_NAME if figures(tightened[name]) != figures(first[name])]
    return Rounds(
        advice=[first, second, third],
        tightened=tightened,
        advised=advised,
        unchanged=advised | in_parallel(live_unchanged, changed, advice=first),
        with_tighten=advised | in_parallel(live, tighter, earlier=[tightened]),
    )


def figures(advice, keys=("advisedRequestBytes", "advisedLimitBytes")):
    return [container[key] or 0 for container in advice["containers"] for key in keys]


@each_shape
def test_the_advice_is_right(rounds, name):
    result = Result(rounds.advice[0][name], rounds.advised[name], rounds.unchanged[name])
    assert [words for words, holds in BY_NAME[name].right if not holds(result)] == [], result


def test_no_limit_falls_or_is_added(rounds):
    for advice in (each for by_name in rounds.advice for each in by_name.values()):
        for container in advice["containers"]:
            today, advised = container["limitBytes"], container["advisedLimitBytes"]
            assert advised is None if today is None else advised >= today, advice


def test_nothing_ratchets(rounds):
    """A figure that the second round moved is not moved the same way by the third."""
    _, second, third = rounds.advice
    for name, advice in third.items():
        steps = zip(
            figures(second[name], ("requestBytes", "limitBytes")), figures(second[name]), figures(advice), strict=True
        )
        assert BY_NAME[name].grows or all((b - a) * (c - b) <= 0 for a, b, c in steps), (second[name], advice)


def test_a_steady_workload_needs_one_round(rounds):
    steady = [
        "steady",
        "jvm-default",
        "go-memlimit",
        "postgres",
        "kafka",
        "limit-lowered",
        "hpa-cpu",
        "hpa-memory-daily",
    ]
    assert [name for name in steady if rounds.advice[1][name]["changed"]] == []


def test_tighter_limits_kill_and_starve_nothing(rounds):
    lowered = [
        name
        for name, advice in rounds.tightened.items()
        if figures(advice, ["advisedLimitBytes"]) < figures(advice, ["limitBytes"])
    ]
    assert {"steady", "native-sidecar", "hpa-cpu"} <= set(lowered)
    for name, outcome in rounds.with_tighten.items():
        assert outcome.kills <= rounds.unchanged[name].kills, rounds.tightened[name]
        assert outcome.starved_share == 0, rounds.tightened[name]
