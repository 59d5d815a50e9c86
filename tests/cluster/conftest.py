import pytest

from harness import lab

DRIVERS = {"v2": "systemd", "v1": "cgroupfs"}


@pytest.fixture(scope="module")
def control_plane():
    """A fresh API server, controllers and scheduler, with no node."""
    with lab.started("api", "control-plane") as cluster:
        yield cluster


@pytest.fixture(scope="session")
def node(request):
    """A cluster with a real node. Ask for it with `@pytest.mark.parametrize("node", ["v2"], indirect=True)`."""
    with lab.started(request.param, request.param, DRIVERS[request.param]) as cluster:
        cluster.cgroup_version = request.param
        yield cluster


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Tests with no node come first, then each node's, so that each guest boots once and slows nothing else."""

    def node_of(item):
        return item.callspec.params.get("node", "") if hasattr(item, "callspec") else ""

    items.sort(key=lambda item: (node_of(item), item.path, item.location[1]))
