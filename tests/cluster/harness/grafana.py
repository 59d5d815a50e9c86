"""The shipped dashboards, and their queries as Grafana would send them."""

import json
import re

from harness.lab import REPO

DASHBOARDS = {file.stem: json.loads(file.read_text()) for file in sorted(REPO.glob("dashboards/*.json"))}


def variables(dashboard):
    return dashboard["templating"]["list"]


def fill(query, dashboard, **chosen):
    """Variables that aren't chosen are set to All."""
    values = {each["name"]: each.get("allValue") for each in variables(dashboard)} | chosen | {"__rate_interval": "1m"}
    return re.sub(r"\$(\w+)", lambda found: values[found[1]], query)
