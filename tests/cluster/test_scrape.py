"""What memgap writes, through Prometheus's own parsers."""

import json
import random
import shutil

import pytest

from harness import memgap, prometheus
from harness.lab import PROMTOOL, REPO, eventually, run


@pytest.mark.parametrize("recording", ["v1-cgroupfs", "v2-systemd"])
def test_promtool_accepts_a_whole_scrape(recording):
    folder = REPO / "recordings" / recording
    with memgap.serving("serve", "--path.cgroup", folder / "cgroup", "-f", folder / "objects.json") as exporter:
        scrape = exporter.scrape()
    assert len(scrape.samples) > 250
    run(PROMTOOL, "check", "metrics", stdin=scrape.text)


def test_any_label_text_survives_both_formats(tmp_path):
    rng = random.Random(10078)
    pieces = ['"', "\\", "\n", "\\n", "}", "{", ",", "=", " ", "#", "\t", "é", "名", "🙂", "\x7f", "# EOF\n", "a"]
    names = {"a" + "".join(rng.choices(pieces, k=rng.randint(1, 8))) for _ in range(300)}
    pods = [
        {"kind": "Pod", "metadata": {"name": name}, "spec": {"resources": {"requests": {"memory": "1Mi"}}}}
        for name in names
        if "{{" not in name
    ]
    names = {pod["metadata"]["name"] for pod in pods}
    (tmp_path / "pods.json").write_text(json.dumps(pods))
    cgroups = shutil.copytree(REPO / "recordings/v2-systemd/cgroup", tmp_path / "cgroup")
    with memgap.serving("serve", "--path.cgroup", cgroups, "-f", tmp_path / "pods.json") as exporter:
        text = exporter.scrape()
        run(PROMTOOL, "check", "metrics", stdin=text.text)
        assert {sample.labels["pod"] for sample in text.find("memgap_pod_request_bytes")} == names

        # Prometheus asks for OpenMetrics, and for gzip.
        job = {"job_name": "memgap", "static_configs": [{"targets": [exporter.url.removeprefix("http://")]}]}
        with prometheus.running(tmp_path, {"scrape_configs": [job]}) as server:
            found = eventually(lambda: server.query("memgap_pod_request_bytes"))
    assert {labels["pod"] for labels, _ in found} == names
