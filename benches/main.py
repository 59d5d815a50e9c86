"""Prints the figures of docs/performance.md."""

import os
import sys

import advise
import alerts
import autoscalers
import diff
import explain
import exporter
import fleet
import history
import node
import recorder
import replies
import rules
from harness import image

MODULES = (exporter, autoscalers, explain, fleet, history, advise, diff, replies, alerts, rules, recorder, node)
PARTS = {part.__name__: part.measure for part in MODULES}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(f"choose among: {', '.join(PARTS)}")
    os.environ["MEMGAP_BINARY"] = str(image.static_binary())
    print(f"image: {image.archive().stat().st_size / 1e6:.1f} MB", flush=True)
    for name in sys.argv[1:] or PARTS:
        for line in PARTS[name]():
            print(f"{name}: {line}", flush=True)
