"""The memory that one reply of a store can take, at just under its limit and in the most wasteful shapes."""

import gzip
import re
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from time import sleep

from harness import memgap

SIZE = 250 << 20
# What comes before, what is repeated, and what comes after.
SHAPES = {
    "empty rows": ('"data":{"result":[', "{},", "{}]}"),
    "rows of one sample": ('"data":{"result":[', '{"metric":{"a":""},"value":[1,"1"]},', "{}]}"),
    "samples of one row": ('"data":{"result":[{"values":[', '[1,"1"],', '[1,"1"]]}]}'),
    "warnings": ('"data":{},"warnings":[', '"",', '""]'),
}


def peak_mib(before: str, item: str, after: str) -> float:
    replies = [gzip.compress(f'{{"status":"success",{before}{item * (SIZE // len(item))}{after}}}'.encode(), 1)]

    class Store(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200 if replies else 404)
            if replies:
                self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            self.wfile.write(replies.pop() if replies else b"")

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever).start()
        command = [memgap.binary(), "advise", "--prometheus", f"127.0.0.1:{server.server_port}"]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL, env={"HOME": "/nonexistent"})
        status, peak = Path(f"/proc/{process.pid}/status"), 0
        while process.poll() is None:
            peak = max([peak, *map(int, re.findall(r"VmHWM:\s+(\d+)", status.read_text()))])
            sleep(0.01)
        server.shutdown()
    assert not replies
    return peak / 1024


def measure() -> Iterator[str]:
    for name, shape in SHAPES.items():
        yield f"{SIZE >> 20} MiB of {name}: {peak_mib(*shape):.0f} MiB at the peak"
