"""Writes one JSON file for each module in boards/. deploy/render runs this."""

import importlib
import json
import sys
from pathlib import Path

from grafana import Dashboard


def main(readable: Path, compact: Path) -> None:
    modules = sorted(path.stem for path in (Path(__file__).parent / "boards").glob("*.py"))
    boards: dict[str, Dashboard] = {name: importlib.import_module(f"boards.{name}").DASHBOARD for name in modules}
    for name, board in boards.items():
        model = board.model(name, boards)
        (readable / f"{name}.json").write_text(json.dumps(model, indent=2) + "\n")
        # Helm can read only files inside the chart.
        (compact / f"{name}.json").write_text(json.dumps(model, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
