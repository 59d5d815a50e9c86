"""The dashboards against Grafana's published schema and its linter's rules. test_panels.py runs their queries."""

import json
import re

import pytest
from jsonschema import Draft7Validator

from harness.grafana import DASHBOARDS, variables
from harness.lab import TOOLS

each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=DASHBOARDS)
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
PROMETHEUS_KEYS = {"expr", "step", "titleFormat", "useValueForTime"}


def faults(dashboard):
    schemas = json.loads((TOOLS / "grafana/schemas.json").read_text())
    # The schema leaves an annotation's query to the data source.
    marks = [{key: each[key] for key in each.keys() - PROMETHEUS_KEYS} for each in dashboard["annotations"]["list"]]
    parts = [("dashboard", dashboard | {"annotations": {"list": marks}})]
    for panel in dashboard["panels"]:
        parts.append((f"{panel['type']}_options", panel["options"]))
        if "custom" in panel["fieldConfig"]["defaults"]:
            parts.append((f"{panel['type']}_custom", panel["fieldConfig"]["defaults"]["custom"]))
    return [error.message[:300] for name, part in parts for error in Draft7Validator(schemas[name]).iter_errors(part)]


@each_dashboard
def test_it_fits_the_schema(dashboard):
    assert faults(dashboard) == []


@pytest.mark.parametrize(("right", "wrong"), [('"gridPos"', '"gridPoss"'), ('"mode": "multi"', '"mode": "many"')])
def test_the_schema_catches_a_fault(right, wrong):
    assert faults(json.loads(json.dumps(DASHBOARDS["workload"]).replace(right, wrong)))


@each_dashboard
def test_its_variables_follow_the_linters_rules(dashboard):
    source, cluster, job, instance, *others = variables(dashboard)
    assert (source["name"], source["label"], source["query"]) == ("datasource", "Data source", "prometheus")
    for variable, name in [(job, "job"), (instance, "instance")]:
        assert (variable["name"], variable["label"]) == (name, name.title())
        assert variable["multi"] and variable["allValue"] == ".+"
    assert all(each["datasource"] == DATASOURCE and each["refresh"] == 2 for each in [cluster, job, instance, *others])
    assert cluster["name"] == "cluster" and "multi" not in cluster, "clusters must never be added together"
    assert {"namespace", "workload"} <= {each["name"] for each in others} and dashboard["editable"] is False


@each_dashboard
def test_its_panels_follow_the_linters_rules(dashboard):
    for panel in dashboard["panels"]:
        assert panel["title"] and panel["description"] and panel["targets"] and panel["datasource"] == DATASOURCE
        assert panel["gridPos"]["x"] + panel["gridPos"]["w"] <= 24
        overrides = [each for override in panel["fieldConfig"]["overrides"] for each in override["properties"]]
        units = {
            panel["fieldConfig"]["defaults"]["unit"],
            *(each["value"] for each in overrides if each["id"] == "unit"),
        }
        assert units <= {"bytes", "percentunit", "none", "string", "dateTimeFromNow"}
        for query in (target["expr"] for target in panel["targets"]):
            selectors = re.findall(r"(\w*\(?)(?<!:)(memgap_\w+)(\{.*?\})?(\[.*?\])?", query)
            assert selectors
            for function, name, matchers, span in selectors:
                assert 'job=~"$job"' in matchers and 'instance=~"$instance"' in matchers
                # Counts of deaths are shown as they are: increase() would extrapolate them.
                if name.endswith("_total") and not name.endswith(("_ooms_total", "_evictions_total")):
                    assert function in ("rate(", "increase(") and span == "[$__rate_interval]"


@each_dashboard
def test_every_selector_names_the_cluster(dashboard):
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries += [each["expr"] for each in dashboard["annotations"]["list"]]
    queries += [each["query"] for each in variables(dashboard)[2:]]
    for query in queries:
        selectors = re.findall(r"memgap_[\w:]+(\{.*?\})?", query)
        assert selectors and all('cluster="$cluster"' in matchers for matchers in selectors), query


@each_dashboard
def test_its_links_lead_to_all_the_others_and_set_variables_that_exist(dashboard):
    links = re.findall(r'"/d/memgap-(\w+)\?([^"]*)"', json.dumps(dashboard))
    assert {name for name, _ in links} | {dashboard["uid"].removeprefix("memgap-")} == set(DASHBOARDS)
    for name, parameters in links:
        assert set(re.findall(r"var-(\w+)", parameters)) <= {each["name"] for each in variables(DASHBOARDS[name])}
