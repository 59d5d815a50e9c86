"""The shipped dashboards, their queries as Grafana would send them, and the replies as it would show them."""

import json
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

from harness.lab import REPO, TOOLS, run

DASHBOARDS = {file.stem: json.loads(file.read_text()) for file in sorted(REPO.glob("dashboards/*.json"))}
# About as many steps as a half-width graph has pixels.
GRAPH_POINTS = 720


def variables(dashboard):
    return dashboard["templating"]["list"]


def fill(query, dashboard, **chosen):
    """Variables that aren't chosen are set to All, or left empty if they have no All."""
    values = {each["name"]: each.get("allValue", "") for each in variables(dashboard)}
    values |= {"__rate_interval": "1m", "__interval": "15s", "__range": "1h"} | chosen
    return re.sub(r"\$(\w+)", lambda found: values[found[1]], query)


def options(server, dashboard, name, **chosen):
    """What the variable offers."""
    [variable] = [each for each in variables(dashboard) if each["name"] == name]
    query = fill(variable["query"], dashboard, **chosen)
    if not query.startswith("query_result("):
        return server.label_values(query)
    # Grafana writes each series as text, and keeps what the variable's pattern captures.
    texts = [json.dumps(labels) for labels, _ in server.query(query.removeprefix("query_result"))]
    return {found[1] for text in texts if (found := re.search(variable["regex"].strip("/"), text))}


@dataclass
class Window:
    start: float
    end: float

    @classmethod
    def last(cls, seconds):
        now = int(time.time())
        return cls(now - seconds, now)


def ask(server, panel, query, window):
    if panel["type"] != "timeseries":
        return server.get("query", query=query, time=window.end)["result"]
    step = max(1, (window.end - window.start) // panel.get("maxDataPoints", GRAPH_POINTS))
    return server.get("query_range", query=query, start=window.start, end=window.end, step=step)["result"]


@dataclass
class Panel:
    """`fields` are a table's columns or a graph's lines, after Grafana's transformations, overrides and units."""

    model: dict
    fields: list
    frames: int
    ticks: list

    @property
    def names(self):
        return [field["name"] for field in self.fields]

    @property
    def text(self):
        """Of a stat."""
        assert len(self.fields) <= 1, self.fields
        return self.fields[0]["texts"][-1] if self.fields else self.model["fieldConfig"]["defaults"]["noValue"]

    @property
    def latest(self):
        """Of a graph, each line's last value."""
        return {field["name"]: field["texts"][-1] for field in self.fields}

    @property
    def rows(self):
        """Of a table, in the order in which it opens."""
        assert self.frames <= 1, "Grafana would show only the first frame"
        rows = [
            dict(zip(self.names, row, strict=True))
            for row in zip(*(each["texts"] for each in self.fields), strict=True)
        ]
        [sort] = self.model["options"]["sortBy"]
        keys = next((field["values"] for field in self.fields if field["name"] == sort["displayName"]), [])
        known = sorted(
            (index for index, key in enumerate(keys) if key is not None), key=keys.__getitem__, reverse=sort["desc"]
        )
        return [rows[index] for index in known] + [row for index, row in enumerate(rows) if index not in known]


def open_dashboard(server, name, window, **chosen):
    """Its panels by title."""
    dashboard = DASHBOARDS[name]
    hidden = [each["name"] for each in variables(dashboard) if each.get("hide")]
    chosen = {each: min(options(server, dashboard, each, **chosen), default="") for each in hidden} | chosen
    replies = [
        {
            "panel": panel,
            "results": [
                ask(server, panel, fill(each["expr"], dashboard, **chosen), window) for each in panel["targets"]
            ],
        }
        for panel in dashboard["panels"]
    ]
    env = os.environ | {"NODE_PATH": str(TOOLS / "grafana/node_modules")}
    shown = json.loads(run("node", Path(__file__).with_name("grafana-frames.cjs"), stdin=json.dumps(replies), env=env))
    return {model["title"]: Panel(model, **each) for model, each in zip(dashboard["panels"], shown, strict=True)}


def marks(server, name, window, **chosen):
    """The dashboard's annotations, as sorted triples of a time in seconds, a text and a colour."""
    found = set()
    for annotation in DASHBOARDS[name]["annotations"]["list"]:
        query = fill(annotation["expr"], DASHBOARDS[name], **chosen)
        # Back from the end, so that the last step is the newest moment.
        start = window.end - (window.end - window.start) // 60 * 60
        for series in server.get("query_range", query=query, start=start, end=window.end, step=60)["result"]:
            text = annotation["titleFormat"].replace("{{", "{").replace("}}", "}").format(**series["metric"])
            for moment, value in series["values"]:
                found.add(
                    (float(value) / 1000 if annotation["useValueForTime"] else moment, text, annotation["iconColor"])
                )
    return sorted(found)
