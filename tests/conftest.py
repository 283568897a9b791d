import pytest
from hypothesis import settings

from evaluators.machine.hardware_id import usable_cores

pytest_plugins = [
    "tests.support.databases",
    "tests.support.docker",
    "tests.support.projects",
    "tests.support.sandboxes",
]

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait."""
    return usable_cores() + 1


def pytest_collection_modifyitems(items):
    """Those with a timeout of their own are slow. Started last, they would leave cores idle."""
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)
