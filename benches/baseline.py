"""Release 0.1.0, which the benchmarks run beside today's code so that both meet the same machine."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

from harness import image
from harness.lab import REPO, TOOLS, run

COMMIT = "1c50956"
VERSION = "0.1.0"


def file(path: str) -> str:
    text: str = run("git", "show", f"{COMMIT}:{path}", cwd=REPO)
    return text


@functools.cache
def binary() -> Path:
    """The one in its image, which is built once, or the one that MEMGAP_BASELINE_BINARY names."""
    if "MEMGAP_BASELINE_BINARY" in os.environ:
        return Path(os.environ["MEMGAP_BASELINE_BINARY"])
    kept: Path = TOOLS / f"memgap-{COMMIT}"
    if not kept.exists():
        name = f"localhost/memgap:{COMMIT}"
        with tempfile.TemporaryDirectory() as folder:
            run("sh", "-c", f"git archive {COMMIT} | tar -x -C {folder}", cwd=REPO)
            image.build_from_source(Path(folder), name)
        container = image.buildah("from", name).strip()
        shutil.copy(Path(image.buildah("mount", container).strip(), "usr/local/bin/memgap"), kept)
        image.buildah("rm", container)
        image.buildah("rmi", name)
    return kept


def beside(now: float, before: float, unit: str, digits: int = 1) -> str:
    """A figure, the release's, and their ratio."""
    return f"{now:,.{digits}f} {unit} ({VERSION}: {before:,.{digits}f}, ratio {now / before:.2f})"
