"""`cargo install`, as a user with no clone runs it."""

import shutil

from harness import memgap
from harness.lab import REPO, run


def test_installed_from_git_the_demo_works_from_any_folder(tmp_path):
    clone = shutil.copytree(REPO, tmp_path / "memgap", ignore=shutil.ignore_patterns("target", ".git", ".*_cache"))
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@lab.test"]
    for step in (["init"], ["add", "--all"], ["commit", "--message", "test"]):
        run(*git, *step)
    # The debug profile and this folder, so that the dependencies need no second build.
    quickly = ["--debug", "--target-dir", REPO / "target"]
    # Cargo moves the binary out of that folder, so later tests must link it again.
    memgap.binary.cache_clear()
    run("cargo", "install", "--locked", "--git", f"file://{clone}", "--root", tmp_path, *quickly)
    shutil.rmtree(clone)
    assert "skewed-0" in run(tmp_path / "bin/memgap", "top", "--demo", cwd="/")
