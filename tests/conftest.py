import gc
import os
import signal
from types import SimpleNamespace

import pytest
import structlog
from hypothesis import settings

from evaluators.machine.hardware_id import usable_cores

pytest_plugins = [
    "tests.support.databases",
    "tests.support.disks",
    "tests.support.docker",
    "tests.support.projects",
    "tests.support.sandboxes",
    "tests.support.sql_reuse",
]

# A developer's own endpoint must not become a test's.
for variable in ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "ANTHROPIC_AUTH_TOKEN"):
    os.environ.pop(variable, None)

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

SLOW_FIXTURES = {"scratch", "postgres", "browser", "cli"}  # every sandbox needs `scratch`

# At Python's own thresholds, the garbage collector takes a tenth of the tests' time.
gc.set_threshold(20_000)

settings.register_profile("quick", derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def _default_logging():
    """Give each test the logging of a new process, whatever an earlier test has configured."""
    structlog.reset_defaults()


def pytest_xdist_auto_num_workers():
    """Two for each core, since many tests wait."""
    return 2 * usable_cores()


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """Mark the tests that `make test-fast` leaves out, and start the slowest first."""
    for item in items:
        on_postgres = "postgres" in getattr(item, "callspec", SimpleNamespace(id="")).id
        if on_postgres or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    # Those with a timeout of their own take longest. Started last, they would leave cores idle.
    items.sort(key=lambda item: item.get_closest_marker("timeout") is None)


def pytest_collection_finish():
    gc.freeze()  # the modules and the tests stay to the end, so no collection need visit them
