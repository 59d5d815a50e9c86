"""The alerts and recording rules, evaluated by Prometheus's own promtool."""

import re
import shutil

import yaml

from harness.deploy import OVERVIEW_RULES, RULES, alerts
from harness.lab import PROMTOOL, REPO, run

CLUSTERS = ("east", "west")


def test_the_rules_pass_their_cases():
    run(PROMTOOL, "check", "rules", RULES, OVERVIEW_RULES)
    run(PROMTOOL, "test", "rules", *REPO.glob("deploy/prometheus/tests/*.yaml"))


def test_the_rules_pass_their_cases_where_ranges_leave_out_their_left_edge(tmp_path):
    """As in Prometheus 3. A range that is a millisecond shorter does the same in any version."""
    seconds = {"s": 1, "m": 60, "h": 3600, "d": 86400}

    def shorter(match):
        length = sum(int(amount) * seconds[unit] for amount, unit in re.findall(r"(\d+)(\w)", match[1]))
        return f"[{length * 1000 - 1}ms"

    shutil.copytree(RULES.parent / "tests", tmp_path / "tests")
    rules, ranges = re.subn(r"\[((?:\d+[smhd])+)(?=[]:])", shorter, RULES.read_text())
    assert ranges > 20
    (tmp_path / RULES.name).write_text(rules)
    run(PROMTOOL, "test", "rules", *tmp_path.glob("tests/*.yaml"))


def test_every_alert_has_a_runbook_section_and_cases_that_fire_and_that_do_not():
    files = [yaml.safe_load(file.read_text()) for file in REPO.glob("deploy/prometheus/tests/*.yaml")]
    cases = [case for file in files for test in file["tests"] for case in test.get("alert_rule_test", [])]
    shipped = alerts(yaml.safe_load(RULES.read_text()))
    assert set(re.findall(r"^## (\w+)$", (REPO / "docs/runbook.md").read_text(), re.MULTILINE)) == set(shipped)
    for name, alert in shipped.items():
        assert alert["labels"]["severity"] and set(alert["annotations"]) == {"summary", "description"}
        assert {bool(case["exp_alerts"]) for case in cases if case["alertname"] == name} == {True, False}, name


def test_rules_and_dashboards_use_only_metrics_that_exist():
    manual = "".join(page.read_text() for page in REPO.glob("docs/*.md"))
    documented = set(re.findall(r"^\| `(memgap_\w+)", manual, re.MULTILINE))
    for file in [RULES, OVERVIEW_RULES, *REPO.glob("dashboards/*.json")]:
        used = set(re.findall(r"(?<![:\w])memgap_\w+", file.read_text()))
        assert used and used <= documented, file


def in_both_clusters(test):
    """The same case, with every series and every expected alert once in each cluster."""
    series = [
        each | {"series": each["series"].replace("{", f'{{cluster="{cluster}",', 1)}
        for each in test["input_series"]
        for cluster in CLUSTERS
    ]

    def twice(expected):
        return [each | {"exp_labels": each["exp_labels"] | {"cluster": name}} for each in expected for name in CLUSTERS]

    cases = [case | {"exp_alerts": twice(case["exp_alerts"])} for case in test["alert_rule_test"]]
    return test | {"input_series": series, "alert_rule_test": cases}


def test_every_alert_fires_for_each_of_two_clusters_as_if_it_were_alone(tmp_path):
    fired = set()
    for file in REPO.glob("deploy/prometheus/tests/*.yaml"):
        # As text, since values such as 0x20 are no numbers.
        cases = yaml.load(file.read_text(), yaml.BaseLoader)
        tests = [test | {"promql_expr_test": []} for test in cases["tests"] if "alert_rule_test" in test]
        # An alert about a cluster that is absent names it, and has cases of its own with two.
        tests = [in_both_clusters(test) if not re.search("cluster=|Absent", str(test)) else test for test in tests]
        (tmp_path / file.name).write_text(yaml.safe_dump(cases | {"rule_files": [str(RULES)], "tests": tests}))
        for case in (case for test in tests for case in test["alert_rule_test"]):
            if any("cluster" in each["exp_labels"] for each in case["exp_alerts"]):
                fired.add(case["alertname"])
    run(PROMTOOL, "test", "rules", *tmp_path.iterdir())
    assert fired == set(alerts(yaml.safe_load(RULES.read_text())))


def test_no_rule_joins_or_adds_up_across_clusters():
    groups = [group for file in (RULES, OVERVIEW_RULES) for group in yaml.safe_load(file.read_text())["groups"]]
    rules = [rule for group in groups for rule in group["rules"]]
    # With no exporter at all, there is no cluster to name.
    expressions = [rule["expr"].replace("or on () absent(", "or absent(") for rule in rules]
    for expression in expressions:
        assert not re.search(r"\b(sum|min|max|avg|count|group|topk|bottomk) ?\(", expression), expression
        for word, labels in re.findall(r"\b(by|on|without|ignoring) \(([^)]*)\)", expression):
            assert ("cluster" in labels.split(", ")) == (word in ("by", "on")), expression
