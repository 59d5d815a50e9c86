"""Builds the Dockerfile with no registry, over a base made of this machine's own compilers.

With MEMGAP_STATIC_BINARY, that file takes the place of the Dockerfile's build stage.
"""

import functools
import hashlib
import json
import os
import shutil
import subprocess
import tarfile
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.lab import REPO, TOOLS, run

VERSION = tomllib.loads((REPO / "Cargo.toml").read_text())["package"]["version"]
NAME = f"localhost/memgap:{VERSION}"
WORK = TOOLS / "image"
BASE_PACKAGES = ["coreutils", "dash", "gcc", "libc6-dev"]
CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


def buildah(*arguments):
    (WORK / "tmp").mkdir(parents=True, exist_ok=True)
    storage = ["--root", WORK / "storage", "--runroot", WORK / "run", "--storage-driver", "vfs"]
    # TMPDIR is where buildah keeps the Dockerfile's cache mount.
    return run("buildah", *storage, *arguments, env=os.environ | {"TMPDIR": str(WORK / "tmp")})


def debian_files():
    """The files of BASE_PACKAGES and of all that they depend on, less the manuals."""
    skipped = [f"--no-{kind}" for kind in ("recommends", "suggests", "conflicts", "breaks", "replaces", "enhances")]
    needed = set(run("apt-cache", "depends", "--recurse", "--installed", *skipped, *BASE_PACKAGES).splitlines())
    installed = set(run("dpkg-query", "--show", "--showformat", "${Package}\n").split())
    listed = map(Path, run("dpkg-query", "--listfiles", *needed & installed).splitlines())
    files = {path.parent.resolve() / path.name for path in listed if path.is_absolute() and os.path.lexists(path)}
    return sorted(path for path in files if not path.is_relative_to("/usr/share"))


def build_base():
    """Stands in for the official Rust image, and is kept until the compiler changes."""
    name = "localhost/rust-with-certificates:" + run("rustc", "--version").split()[1]
    if name in buildah("images", "--format", "{{.Name}}:{{.Tag}}").split():
        return name
    toolchain = Path(run("rustc", "--print", "sysroot").strip())
    container = buildah("from", "scratch").strip()
    root = Path(buildah("mount", container).strip())
    for folder in ("bin", "lib", "lib64"):
        (root / "usr" / folder).mkdir(parents=True)
        (root / folder).symlink_to(f"usr/{folder}")
    run("cp", "--no-dereference", "--parents", "-t", root, *(path for path in debian_files() if not path.is_dir()))
    run("cp", "--parents", CERTIFICATES, root)
    (root / "usr/bin/cc").symlink_to("gcc")
    (root / "tmp").mkdir(exist_ok=True)
    for folder in ("bin", "lib"):
        shutil.copytree(toolchain / folder, root / "opt/rust" / folder, symlinks=True)
    settings = ["PATH=/opt/rust/bin:/usr/bin", "CARGO_HOME=/cargo", "CARGO_NET_OFFLINE=true"]
    buildah("config", *(f"--env={setting}" for setting in settings), container)
    buildah("commit", "--rm", container, name)
    return name


def build(context, name, *options):
    buildah("bud", "--isolation=chroot", "--pull-never", "--timestamp=0", "--tag", name, *options, context)


def build_from_source(context, name):
    run("cargo", "fetch", "--locked", cwd=context)
    crates = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo", "registry")
    volumes = [f"--volume={crates / folder}:/cargo/registry/{folder}:ro" for folder in ("cache", "index")]
    build(context, name, f"--build-arg=BUILD_IMAGE={build_base()}", *volumes)


def build_from_binary(binary, name):
    with tempfile.TemporaryDirectory() as stage:
        shutil.copy(binary, Path(stage, "memgap"))
        run("cp", "--parents", CERTIFICATES, stage)
        build(REPO, name, "--build-arg=BUILD_IMAGE=scratch", f"--build-context=build={stage}")


def build_archive():
    if "MEMGAP_STATIC_BINARY" in os.environ:
        build_from_binary(os.environ["MEMGAP_STATIC_BINARY"], NAME)
    else:
        build_from_source(REPO, NAME)
    path = WORK / "memgap.tar"
    path.unlink(missing_ok=True)
    buildah("push", NAME, f"docker-archive:{path}:{NAME}")
    buildah("rmi", NAME)
    return path


@functools.cache
def building():
    """Starts the build, which keeps one core busy for minutes."""
    return ThreadPoolExecutor(1).submit(build_archive)


def archive():
    """The image, as a file that `docker load` or `ctr images import` takes."""
    return building().result()


@functools.cache
def root():
    """A folder with the image's files."""
    folder = WORK / "root"
    shutil.rmtree(folder, ignore_errors=True)
    with tarfile.open(archive()) as image:
        for layer in json.load(image.extractfile("manifest.json"))[0]["Layers"]:
            tarfile.open(fileobj=image.extractfile(layer)).extractall(folder, filter="tar")
    return folder


def config():
    """The image's user, entry point and the like."""
    with tarfile.open(archive()) as image:
        name = json.load(image.extractfile("manifest.json"))[0]["Config"]
        return json.load(image.extractfile(name))["config"]


def static_binary():
    """The binary that is in the image."""
    return root() / "usr/local/bin/memgap"


def load(node):
    """Puts the image on the lab's node. Returns whether it was new there."""
    loaded = node.state / "memgap-image"
    digest = hashlib.sha256(archive().read_bytes()).hexdigest()
    if loaded.exists() and loaded.read_text() == digest:
        return False
    with archive().open("rb") as image:
        command = [REPO / "tests/lab/lab", "node", "ctr", "-n", "k8s.io", "images", "import", "-"]
        subprocess.run(command, stdin=image, env=os.environ | node.env, check=True)
    loaded.write_text(digest)
    return True
