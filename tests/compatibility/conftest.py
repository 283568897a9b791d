import pytest
import structlog


@pytest.fixture(autouse=True)
def _restore_logging():
    """Undo the logging setup of commands that ran in this process."""
    yield
    structlog.reset_defaults()
