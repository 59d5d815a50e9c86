"""The few parts of Grafana's dashboard model that memgap uses, in the strict form of its schema."""

from dataclasses import dataclass, field
from string import ascii_uppercase
from typing import Any

Json = dict[str, Any]

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
GRID_WIDTH = 24
BYTES, RATIO, COUNT = "bytes", "percentunit", "none"


def link(title: str, board: str, **labels: str) -> Json:
    """To another dashboard, with each of its variables set from a label of the table's row."""
    values = "".join(f"&var-{variable}=${{__data.fields.{label}}}" for variable, label in labels.items())
    return {"title": title, "url": f"/d/memgap-{board}?${{datasource:queryparam}}&${{__url_time_range}}{values}"}


def variable(name: str, label: str, series: str, *, single: bool = False) -> Json:
    """Offers the values that the label `name` has in `series`."""
    model = {
        "name": name,
        "label": label,
        "type": "query",
        "datasource": DATASOURCE,
        "query": f"label_values({series}, {name})",
        "refresh": 2,
        "sort": 1,
    }
    if single:
        return model
    return model | {"multi": True, "includeAll": True, "allValue": ".+", "current": {"text": "All", "value": "$__all"}}


def override(name: str, properties: Json) -> Json:
    listed = [{"id": key, "value": value} for key, value in properties.items()]
    return {"matcher": {"id": "byName", "options": name}, "properties": listed}


def color(name: str) -> Json:
    return {"color": {"mode": "fixed", "fixedColor": name}}


def dashed(color_name: str) -> Json:
    return color(color_name) | {"custom.lineStyle": {"fill": "dash", "dash": [10, 10]}}


def words(*texts: str) -> Json:
    """Shows the values 0, 1, 2 and so on as these texts."""
    return {"mappings": [{"type": "value", "options": {str(n): {"text": text} for n, text in enumerate(texts)}}]}


def panel(kind: str, title: str, description: str, size: tuple[int, int], targets: list[Json], **rest: Any) -> Json:
    return {
        "type": kind,
        "title": title,
        "description": description,
        "gridPos": {"w": size[0], "h": size[1]},
        "datasource": DATASOURCE,
        "targets": [{"refId": ascii_uppercase[n], "datasource": DATASOURCE} | each for n, each in enumerate(targets)],
        **rest,
    }


def stat(title: str, description: str, unit: str, query: str, *, width: int = 6, absent: str = "No data") -> Json:
    options = {
        "colorMode": "none",
        "graphMode": "none",
        "justifyMode": "auto",
        "orientation": "auto",
        "percentChangeColorMode": "standard",
        "reduceOptions": {"calcs": ["lastNotNull"]},
        "showPercentChange": False,
        "textMode": "value",
        "wideLayout": True,
    }
    fields = {"defaults": {"unit": unit, "noValue": absent}, "overrides": []}
    target = {"expr": query, "instant": True, "range": False}
    return panel("stat", title, description, (width, 4), [target], options=options, fieldConfig=fields)


def graph(
    title: str,
    description: str,
    unit: str,
    queries: dict[str, str],
    *,
    width: int = 12,
    stacked: bool = False,
    styles: dict[str, Json] | None = None,
) -> Json:
    """`queries` and `styles` are keyed by the legend's text."""
    custom = {
        "axisSoftMin": 0,
        "fillOpacity": 60 if stacked else 0,
        "lineWidth": 1 if stacked else 2,
        "showPoints": "never",
        "stacking": {"mode": "normal" if stacked else "none"},
    }
    fields = {
        "defaults": {"unit": unit, "color": {"mode": "palette-classic"}, "custom": custom},
        "overrides": [override(name, style) for name, style in (styles or {}).items()],
    }
    options = {
        "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
        "tooltip": {"mode": "multi", "sort": "desc"},
    }
    targets = [{"expr": query, "legendFormat": legend, "range": True} for legend, query in queries.items()]
    return panel("timeseries", title, description, (width, 9), targets, options=options, fieldConfig=fields)


@dataclass
class Column:
    """A query's value, or with no query, the label `label`."""

    title: str
    unit: str = COUNT
    query: str = ""
    label: str = ""
    style: Json = field(default_factory=dict)


def table(
    title: str,
    description: str,
    columns: list[Column],
    *,
    sort: str,
    descending: bool = True,
    width: int = GRID_WIDTH,
) -> Json:
    """One row for each set of the labels that all the queries share."""
    queries = [column.query for column in columns if column.query]
    # Grafana's names for the queries' values.
    values = iter([f"Value #{letter}" for letter in ascii_uppercase] if len(queries) > 1 else ["Value"])
    named = {column.label or next(values): column for column in columns}
    organize = {
        "excludeByName": {"Time": True},
        "indexByName": {name: n for n, name in enumerate(named)},
        "renameByName": {name: column.title for name, column in named.items()},
    }
    styles = {column.title: ({"unit": column.unit} if column.query else {}) | column.style for column in columns}
    custom = {"align": "auto", "cellOptions": {"type": "auto"}, "inspect": False, "filterable": True, "minWidth": 90}
    return panel(
        "table",
        title,
        description,
        (width, 10),
        [{"expr": query, "format": "table", "instant": True, "range": False} for query in queries],
        transformations=[{"id": "merge", "options": {}}, {"id": "organize", "options": organize}],
        options={"frameIndex": 0, "showHeader": True, "sortBy": [{"displayName": sort, "desc": descending}]},
        fieldConfig={
            # Grafana would otherwise format a name that is all digits as a number.
            "defaults": {"unit": "string", "custom": custom},
            "overrides": [override(name, style) for name, style in styles.items() if style],
        },
    )


@dataclass
class Dashboard:
    """`health` is a metric that every target of the dashboard's job has. Each of `rows` is laid out left to right."""

    title: str
    description: str
    health: str
    variables: list[Json]
    rows: list[list[Json]]

    def panels(self) -> list[Json]:
        placed: list[Json] = []
        y = 0
        for row in self.rows:
            x = 0
            for each in row:
                placed.append({"id": len(placed) + 1} | each | {"gridPos": each["gridPos"] | {"x": x, "y": y}})
                x += each["gridPos"]["w"]
            y += max(each["gridPos"]["h"] for each in row)
        return placed

    def link(self, name: str) -> Json:
        # Of the variables only the data source is passed on: "All" means nothing where a dashboard shows just one.
        return {
            "type": "link",
            "title": self.title,
            "tooltip": self.description,
            "url": f"/d/memgap-{name}?${{datasource:queryparam}}",
            "icon": "dashboard",
            "keepTime": True,
            "includeVars": False,
            "asDropdown": False,
            "targetBlank": False,
            "tags": [],
        }

    def model(self, name: str, boards: dict[str, "Dashboard"]) -> Json:
        variables = [
            {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus", "refresh": 1},
            variable("job", "Job", self.health),
            variable("instance", "Instance", f'{self.health}{{job=~"$job"}}'),
            *self.variables,
        ]
        return {
            "uid": f"memgap-{name}",
            "title": f"memgap / {self.title}",
            "description": self.description,
            "tags": ["memgap", "kubernetes"],
            "schemaVersion": 39,
            "editable": False,
            "graphTooltip": 1,
            "refresh": "1m",
            "time": {"from": "now-3h", "to": "now"},
            "links": [board.link(other) for other, board in boards.items() if other != name],
            "templating": {"list": variables},
            "panels": self.panels(),
        }
