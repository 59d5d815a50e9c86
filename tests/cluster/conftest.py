import functools

import pytest
from playwright.sync_api import sync_playwright

from harness import image, lab, memgap, node_page
from harness.api import Api
from harness.edited_node import EditedNode

DRIVERS = {"v2": "systemd", "v1": "cgroupfs"}


@pytest.fixture(scope="session", autouse=True)
def built(request):
    """Before any lab starts, since its network has no route to the crates."""
    memgap.binary()
    if any("node" in item.fixturenames for item in request.session.items):
        image.building()


@pytest.fixture(scope="module")
def control_plane(request):
    """A fresh API server, controllers and scheduler, with no node. A module may set CONTROLLER_FLAGS."""
    flags = getattr(request.module, "CONTROLLER_FLAGS", "")
    with lab.started("api", "control-plane", LAB_CONTROLLER_FLAGS=flags) as cluster:
        yield cluster


@pytest.fixture
def api(control_plane):
    return Api(control_plane)


@pytest.fixture(scope="session")
def node(request):
    """A cluster with a real node. Ask for it with `@pytest.mark.parametrize("node", ["v2"], indirect=True)`."""
    image.archive()
    with lab.started(request.param, request.param, DRIVERS[request.param]) as cluster:
        cluster.cgroup_version = request.param
        yield cluster


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path="/usr/bin/chromium")


@pytest.fixture
def opened(browser):
    return functools.partial(node_page.opened, browser)


@pytest.fixture
def edited(tmp_path):
    """With no kill in its past, so that nothing is wrong until a test makes it so."""
    node = EditedNode(tmp_path)
    node.status("oom-once").pop("lastState")
    return node


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Tests with no node come first, then each node's, so that each guest boots once and slows nothing else."""

    def node_of(item):
        return item.callspec.params.get("node", "") if hasattr(item, "callspec") else ""

    items.sort(key=lambda item: (node_of(item), item.path, item.location[1]))
