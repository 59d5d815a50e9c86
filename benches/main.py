"""Prints the figures of docs/performance.md."""

import os
import sys

import autoscalers
import exporter
import node
from harness import image

PARTS = {"exporter": exporter.measure, "autoscalers": autoscalers.measure, "node": node.measure}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(f"choose among: {', '.join(PARTS)}")
    os.environ["MEMGAP_BINARY"] = str(image.static_binary())
    print(f"image: {image.archive().stat().st_size / 1e6:.1f} MB", flush=True)
    for name in sys.argv[1:] or PARTS:
        for line in PARTS[name]():
            print(f"{name}: {line}", flush=True)
